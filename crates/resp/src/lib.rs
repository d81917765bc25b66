//! RESP2, RESP3 and inline codec, the command table and key slots.
//!
//! Both decoders are incremental: any split of a stream parses alike and in linear time, and a
//! declared length allocates nothing. What they return borrows the input.
//!
//! ```
//! use resplan_resp::{RequestReader, Value, encode};
//!
//! let mut wire = Vec::new();
//! encode::command(&mut wire, &["GET", "greeting"]);
//! let mut reader = RequestReader::default();
//! reader.push(&wire);
//! assert_eq!(&reader.next_request()?.unwrap()[1], b"greeting");
//!
//! assert_eq!(Value::decode(b":7\r\n")?, Some((Value::Integer(7), 4)));
//! # Ok::<(), resplan_resp::ProtocolError>(())
//! ```

pub mod command;
pub mod encode;
mod error;
mod frame;
mod inline;
pub mod io;
mod number;
mod queue;
mod request;
mod slot;
mod token;
mod value;

pub use error::ProtocolError;
pub use frame::{Decoder, Frame};
pub use number::parse_integer;
pub use queue::ByteQueue;
pub use request::{Args, RequestParser, RequestReader};
pub use slot::{SLOTS, key_slot, shard_of_slot};
pub use token::Token;
pub use value::Value;

/// The longest string: Redis's default `proto-max-bulk-len`.
pub const MAX_BULK: usize = 512 << 20;
/// The longest request: Redis's default `client-query-buffer-limit`.
pub const MAX_REQUEST: usize = 1 << 30;
/// The longest inline request, or length line of a request.
pub const MAX_LINE: usize = 64 << 10;
/// The deepest nesting of a [`Value`], and of streamed aggregates.
pub const MAX_DEPTH: usize = 128;

/// The version that a connection speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protocol {
    #[default]
    Resp2 = 2,
    Resp3 = 3,
}
