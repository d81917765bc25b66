//! A Redis and Valkey simulator and capacity planner.

#![deny(clippy::print_stdout, reason = "`println!` panics on a closed pipe: use `cli::print`")]

pub mod cli;
