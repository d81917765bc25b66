//! A Redis and Valkey simulator and capacity planner.
