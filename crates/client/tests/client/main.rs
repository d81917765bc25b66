//! The client machine against a make-believe server, in virtual time.

mod chaos;
mod multiplexer;
mod pool;
mod world;
