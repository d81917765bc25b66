//! Routing over shared and private backend links, without I/O.

pub mod router;

pub use router::{Access, ClientId, Config, Failure, Lane, LinkId, Mode, Request, Router, Sink};
