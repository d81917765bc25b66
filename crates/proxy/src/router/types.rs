//! What goes into the router and what comes out.

/// Chosen by the driver. Keep ids small: they index a table. An id may be reused once it has left.
pub type ClientId = usize;
/// Chosen by the router, small and dense. An id may be reused once it is closed or has failed.
pub type LinkId = usize;

/// Where shareable requests go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Over a few links that all clients use.
    Shared,
    /// Over one pooled link per client with requests in flight.
    Private,
}

/// Times are nanoseconds. Every bound is per backend.
#[derive(Clone, Debug)]
pub struct Config {
    pub mode: Mode,
    pub backends: usize,
    /// Shared links per lane. Clients are assigned to them in turn.
    pub shared_links: usize,
    /// Private links, idle ones included.
    pub max_private: Option<usize>,
    /// How long a request waits at that bound before it fails.
    pub max_wait: u64,
    /// Idle private links that never time out.
    pub keep_idle: usize,
    /// How long any further private link may stay idle.
    pub idle_timeout: Option<u64>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            mode: Mode::Shared,
            backends: 1,
            shared_links: 1,
            max_private: None,
            max_wait: 500_000_000,
            keep_idle: 4,
            idle_timeout: None,
        }
    }
}

/// Links in one lane are interchangeable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lane {
    pub backend: usize,
    /// A small number that stands for the link's state: database, protocol and user.
    pub key: usize,
}

/// What kind of link a request needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Any link. A client that is pinned in this lane stays so.
    Shared,
    /// A private link, given back once its replies are in. This ends a pin.
    Exclusive,
    /// A private link that the client keeps, as after `MULTI`.
    Pinned,
}

/// A run of commands that travel together.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub lane: Lane,
    pub access: Access,
    /// How many replies it gets. Only a pinned request may expect none.
    pub commands: u32,
}

/// Why commands have no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// No private link came free in time. The commands were not sent.
    NoLink,
    /// The link failed. Each command may or may not have run.
    LinkLost,
}

/// Receives the router's actions. `Q` is a request's payload and `R` a reply's.
pub trait Sink<Q: ?Sized, R: ?Sized> {
    /// Open a link. Sends follow at once, so buffer them until it is up.
    fn dial(&mut self, link: LinkId, lane: Lane);
    /// Queue a run of commands on a link.
    fn send(&mut self, link: LinkId, client: ClientId, commands: u32, payload: &Q);
    /// Close a link. The router has forgotten it.
    fn close(&mut self, link: LinkId);
    /// The replies to the client's next `commands` commands.
    fn reply(&mut self, client: ClientId, commands: u32, payload: &R);
    /// The client's next `commands` commands failed.
    fn fail(&mut self, client: ClientId, commands: u32, failure: Failure);
    /// Disconnect a client that lost or never got the link that it was to be pinned to, since its
    /// next commands would run outside their transaction. The router has forgotten the client.
    fn disconnect(&mut self, client: ClientId);
}

/// Gauges and running totals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub shared_links: usize,
    /// Idle ones included.
    pub private_links: usize,
    pub dials: u64,
    pub link_failures: u64,
    pub shared_commands: u64,
    pub private_commands: u64,
    /// Replies dropped because their client had left.
    pub orphaned_replies: u64,
    /// Requests that found no private link in time.
    pub pool_timeouts: u64,
}
