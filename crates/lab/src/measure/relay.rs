//! Emulates a round trip by holding bytes back.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::time::Instant;

use resplan_net::real::Address;
use resplan_net::{Clock, ConnId, Connections, Event, ExactClock, Io, Meter, Stream};

/// One end of a relayed connection. `turn` tells it from later users of its id.
#[derive(Clone, Copy, PartialEq)]
struct End {
    conn: ConnId,
    turn: u64,
}

struct Delivery {
    due: u64,
    to: End,
    /// `None` closes the connection.
    bytes: Option<Vec<u8>>,
}

/// Carries each client's bytes to a connection of its own to `server` and back, each way in half
/// of `rtt`. A client's first bytes wait for one more round trip, as TCP's handshake would.
pub(super) async fn run_relay<M: Meter>(
    connections: &mut Connections<M>,
    server: &Address,
    rtt: u64,
) {
    // By id: the connection's turn, and its other end.
    let mut open: Vec<Option<(u64, End)>> = Vec::new();
    let mut in_flight: VecDeque<Delivery> = VecDeque::new();
    let mut turn = 0;
    loop {
        connections.begin_pass(in_flight.front().map(|next| next.due)).await;
        // What is read in this pass had arrived when it began.
        let due = connections.now() + rtt / 2;
        while let Some(event) = connections.next_event().await {
            match event {
                Event::Accepted(client, _) => {
                    let link = connections.dial(connect_after(rtt, server.clone()));
                    turn += 1;
                    open.resize(open.len().max(client.max(link) + 1), None);
                    open[client] = Some((turn, End { conn: link, turn }));
                    open[link] = Some((turn, End { conn: client, turn }));
                }
                Event::Received(conn) => {
                    let bytes = Some(connections.received().to_vec());
                    in_flight.extend(open[conn].map(|(_, to)| Delivery { due, to, bytes }));
                }
                Event::Ended(conn) | Event::Failed(conn, _) => {
                    connections.close(conn);
                    let other = open[conn].take();
                    in_flight.extend(other.map(|(_, to)| Delivery { due, to, bytes: None }));
                }
                Event::Connected(_) | Event::Drained(_) => {}
            }
        }
        let now = connections.now();
        while let Some(Delivery { to, bytes, .. }) = in_flight.pop_front_if(|next| next.due <= now)
        {
            match bytes {
                _ if open[to.conn].is_none_or(|(turn, _)| turn != to.turn) => {}
                Some(bytes) => connections.output(to.conn).extend(bytes),
                None => {
                    open[to.conn] = None;
                    connections.finish(to.conn);
                }
            }
        }
        connections.end_pass().await;
    }
}

/// The handshake, and the first bytes' way to the server.
async fn connect_after(rtt: u64, server: Address) -> io::Result<Box<dyn Stream>> {
    let mut clock = ExactClock::since(Instant::now())?;
    poll_fn(|context| clock.poll_until(context, rtt + rtt / 2)).await;
    server.connect().await
}
