//! The proxy and the server in memory, for their tests and fuzzers. No part of the product.

mod bed;
pub mod codec;
pub mod script;

pub use bed::{Bed, Client, run};
