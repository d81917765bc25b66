//! Routing over shared and private backend links, without I/O.
//!
//! The [`Router`] decides where requests go, whatever their payload. The [`Proxy`] puts it between
//! real RESP streams, and knows what each command does to a connection.

mod relay;
pub mod router;

pub use relay::{Network, Proxy, Settings, Traffic};
pub use router::{Access, ClientId, Config, Failure, Lane, LinkId, Mode, Request, Router, Sink};
