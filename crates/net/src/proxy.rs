//! The proxy's loop.

use std::io;

use resplan_proxy::{Network, Proxy};
use resplan_resp::io::{ConnId, Io};

use crate::{Connections, Event, Meter, Step, Stream};

struct Dialler<'a, M, C> {
    connections: &'a mut Connections<M>,
    connect: C,
}

impl<M: Meter, C, F> Network for Dialler<'_, M, C>
where
    C: FnMut(usize) -> F,
    F: Future<Output = io::Result<Box<dyn Stream>>> + 'static,
{
    fn io(&mut self) -> &mut impl Io {
        self.connections
    }

    fn dial(&mut self, backend: usize) -> ConnId {
        self.connections.dial((self.connect)(backend))
    }
}

/// Serves the clients that `connections` accepts, until the future is dropped.
///
/// `connect` opens a connection to the backend with the given index.
pub async fn run_proxy<M: Meter, F>(
    proxy: &mut Proxy,
    connections: &mut Connections<M>,
    connect: impl FnMut(usize) -> F,
) where
    F: Future<Output = io::Result<Box<dyn Stream>>> + 'static,
{
    let network = &mut Dialler { connections, connect };
    loop {
        network.connections.begin_pass(proxy.deadline()).await;
        // The proxy's timeouts are far longer than a pass, so one reading of the clock will do.
        let now = network.connections.now();
        while let Some(event) = network.connections.next_event().await {
            let before = proxy.traffic();
            match event {
                Event::Accepted(conn, peer) => proxy.open(conn, peer),
                Event::Received(conn) => {
                    proxy.buffer(conn, network.connections.received());
                    proxy.process(now, conn, network);
                }
                Event::Drained(conn) => proxy.process(now, conn, network),
                Event::Ended(conn) => proxy.ended(now, conn, network),
                Event::Failed(conn, error) => proxy.failed(now, conn, &error.to_string(), network),
                Event::Connected(_) => {}
            }
            let after = proxy.traffic();
            if after != before {
                let step = Step::Routed {
                    commands: after.commands - before.commands,
                    replies: after.replies - before.replies,
                };
                network.connections.meter.step(step).await;
            }
        }
        proxy.handle_timeout(now, network);
        network.connections.end_pass().await;
    }
}
