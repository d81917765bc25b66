//! A client instance's loop.

mod commands;
mod keyspace;
mod links;

use std::cell::RefCell;
use std::io;

pub use commands::{Commands, Unsupported};
pub use keyspace::{KEY_PREFIX, Keyspace, Shelf};
use links::Links;
use resplan_model::{
    Application, Batch, Calls, ConnectionId, Failure, NEVER, Observer, Timing, Wire,
};
use resplan_resp::io::{ConnId, Io};

use crate::{Connections, Event, Meter, Step, Stream};

const MAXCLIENTS: &str = "max number of clients";

/// The bytes that a client sends.
pub trait Script {
    /// Appends the batch's commands, each of which must get one reply.
    fn write(&mut self, conn: ConnId, batch: &Batch, out: &mut Vec<u8>);

    /// Follows each call to `connect`.
    fn on_dial(&mut self, _conn: ConnId) {}

    /// A job's last reply has come. A script that knows where the time went can say so.
    fn on_reply(&mut self, _conn: ConnId, _timing: &mut Timing) {}

    /// A connection is lost, for a reason other than `maxclients`: an error reply, or the system's.
    fn on_error(&mut self, _message: &str) {}
}

/// What one instance is made of. Nothing stays borrowed while its loop waits, so another task
/// can sample it.
pub struct Instance<'a, S, C> {
    pub application: &'a RefCell<Application>,
    pub observer: &'a RefCell<Observer>,
    pub script: S,
    /// Opens a connection to an endpoint: a shard, or 0 for a proxy.
    pub connect: C,
}

struct Sockets<'a, M, S, C> {
    connections: &'a mut Connections<M>,
    links: Links,
    script: S,
    connect: C,
}

/// The sockets, for the length of one input to the application.
struct Turn<'a, 'b, M, S, C> {
    sockets: &'a mut Sockets<'b, M, S, C>,
    calls: &'a mut Calls,
}

impl<M: Meter, S: Script, C, F> Wire for Turn<'_, '_, M, S, C>
where
    C: FnMut(u32) -> F,
    F: Future<Output = io::Result<Box<dyn Stream>>> + 'static,
{
    fn dial(&mut self, connection: ConnectionId, endpoint: u32) {
        let sockets = &mut *self.sockets;
        let conn = sockets.connections.dial((sockets.connect)(endpoint));
        sockets.links.open(connection, conn);
        sockets.script.on_dial(conn);
    }

    #[inline]
    fn send(&mut self, connection: ConnectionId, batch: Batch) {
        let sockets = &mut *self.sockets;
        let conn = sockets.links.expect(connection, &batch);
        sockets.script.write(conn, &batch, sockets.connections.output(conn));
    }

    fn close(&mut self, connection: ConnectionId) {
        if let Some(conn) = self.sockets.links.close(connection) {
            self.sockets.connections.close(conn);
        }
    }

    fn calls(&mut self) -> &mut Calls {
        self.calls
    }
}

/// Runs an application over `connections`, until the future is dropped.
///
/// An error reply ends its connection and fails the calls on it.
pub async fn run_client<M: Meter, S: Script, C, F>(
    instance: Instance<'_, S, C>,
    connections: &mut Connections<M>,
) where
    C: FnMut(u32) -> F,
    F: Future<Output = io::Result<Box<dyn Stream>>> + 'static,
{
    let Instance { application, observer, script, connect } = instance;
    let sockets = &mut Sockets { connections, links: Links::default(), script, connect };
    macro_rules! tell {
        ($input:ident($($argument:expr),*)) => {{
            let now = sockets.connections.now();
            let turn = &mut Turn { sockets, calls: &mut observer.borrow_mut().calls };
            application.borrow_mut().$input(now, $($argument,)* turn)
        }};
    }
    let mut finished = Vec::new();
    loop {
        let deadline = application.borrow_mut().deadline();
        let is_running = deadline != NEVER && !observer.borrow().calls.is_overwhelmed();
        sockets.connections.begin_pass(is_running.then_some(deadline)).await;
        // A process that was paused times out its calls before it sees their replies.
        if deadline != NEVER && deadline <= sockets.connections.now() {
            tell!(on_timer());
            sockets.connections.meter.step(Step::Timer).await;
        }
        loop {
            let before_read = sockets.connections.now();
            let Some(event) = sockets.connections.next_event().await else { break };
            let (conn, error) = match event {
                Event::Connected(conn) => {
                    if let Some(connection) = sockets.links.owner(conn) {
                        tell!(on_connected(connection));
                    }
                    continue;
                }
                Event::Received(conn) => {
                    let bytes = sockets.connections.received();
                    let (replies, error) =
                        sockets.links.receive(conn, before_read, bytes, &mut finished);
                    sockets.connections.meter.step(Step::Parsed { replies }).await;
                    for mut timing in finished.drain(..) {
                        // An earlier reply may have closed it.
                        if let Some(connection) = sockets.links.owner(conn) {
                            sockets.script.on_reply(conn, &mut timing);
                            tell!(on_reply(connection, timing));
                        }
                    }
                    let Some(error) = error else { continue };
                    (conn, error)
                }
                Event::Ended(conn) => (conn, "the peer closed the connection".to_owned()),
                Event::Failed(conn, error) => (conn, error.to_string()),
                Event::Accepted(..) | Event::Drained(_) => continue,
            };
            if let Some(connection) = sockets.links.owner(conn) {
                sockets.links.close(connection);
                sockets.connections.close(conn);
                let why = if error.contains(MAXCLIENTS) {
                    Failure::Maxclients
                } else {
                    sockets.script.on_error(&error);
                    Failure::Connection
                };
                tell!(on_closed(connection, why));
            }
        }
        let links = &mut sockets.links;
        sockets.connections.end_pass_noting(|conn, clock| links.writing(conn, clock.now())).await;
    }
}
