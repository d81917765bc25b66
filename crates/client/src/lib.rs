//! Pool, multiplexer, timeout and retry decisions, without I/O.
