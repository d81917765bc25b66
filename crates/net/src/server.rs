//! The server's loop.

use resplan_resp::io::{ConnId, Io};
use resplan_resp::{MAX_REQUEST, RequestReader};
use resplan_server::Server;

use crate::{Connections, Event, Meter, Step};

/// Serves the clients that `connections` accepts, until the future is dropped.
pub async fn run_server<M: Meter>(server: &mut Server, connections: &mut Connections<M>) {
    let mut readers: Vec<RequestReader> = Vec::new();
    loop {
        connections.begin_pass(server.deadline()).await;
        while let Some(event) = connections.next_event().await {
            match event {
                Event::Accepted(conn, peer) => {
                    readers.resize_with(readers.len().max(conn + 1), RequestReader::default);
                    readers[conn] = RequestReader::default();
                    server.open(connections.now(), conn, peer, connections);
                }
                Event::Received(conn) => {
                    readers[conn].push(connections.received());
                    run_commands(server, conn, &mut readers[conn], connections).await;
                }
                Event::Ended(conn) => {
                    server.forget(conn);
                    connections.finish(conn);
                }
                Event::Failed(conn, _) => server.forget(conn),
                Event::Connected(_) | Event::Drained(_) => {}
            }
        }
        server.handle_timeout(connections.now(), connections);
        while let Some(conn) = server.pop_unblocked() {
            run_commands(server, conn, &mut readers[conn], connections).await;
        }
        connections.meter.step(Step::Served(server.census())).await;
        connections.end_pass().await;
    }
}

/// Runs a client's complete commands back to back, unless one blocks or closes it.
async fn run_commands<M: Meter>(
    server: &mut Server,
    conn: ConnId,
    reader: &mut RequestReader,
    connections: &mut Connections<M>,
) {
    let mut now = connections.now();
    while server.is_runnable(conn) {
        reader.parser.unauthenticated = server.needs_auth(conn);
        match reader.next_request() {
            Ok(Some(args)) => {
                connections.meter.step(Step::Command { conn, args }).await;
                server.execute(connections.now(), conn, args, connections);
                let started = std::mem::replace(&mut now, connections.now());
                server.record_duration(started, now - started, conn, args);
            }
            Ok(None) => return,
            Err(error) => return server.reject(conn, error, connections),
        }
    }
    if reader.buffered() > MAX_REQUEST {
        server.forget(conn);
        connections.close(conn);
    }
}
