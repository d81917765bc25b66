//! RESP2, RESP3 and inline codec, the command table and key slots.

pub mod command;
mod slot;

pub use slot::{SLOTS, key_slot, shard_of_slot};
