//! Warms the caches for calls that are about to start. It changes no result.
//!
//! In a large fleet a call's pool, connection and socket are all cold, and each leads to the next.
//! Looking them up for many calls at once lets the processor wait for the misses together.

use std::hint::black_box;

use crate::client::Client;
use crate::network::Network;
use crate::socket::SocketId;

/// Fewer sockets than this stay in the caches anyway.
const COLD_SOCKETS: usize = 20_000;
const MOST_EVENTS: usize = 8;
const HORIZON: u64 = 100_000;

#[derive(Default)]
pub(crate) struct Scout {
    pub next_visit: u64,
    hosts: Vec<usize>,
    /// Each is a client, and one of its endpoints or connections.
    endpoints: Vec<(usize, u32)>,
    connections: Vec<(usize, u32)>,
    sockets: Vec<SocketId>,
}

impl Scout {
    pub fn look_ahead(&mut self, now: u64, net: &Network, clients: &[Client]) {
        let (until, first) = (now + HORIZON, net.topology.proxies.end);
        self.next_visit = until;
        if net.sockets.peak() < COLD_SOCKETS {
            return;
        }
        let Self { hosts, endpoints, connections, sockets, .. } = self;
        net.agenda.each_due_before(until, &mut |host| hosts.push(host));
        for host in hosts.drain(..) {
            // A host that is far behind would have its whole backlog read at every visit.
            sockets.extend(net.hosts[host].inbox.sockets_before(until).take(MOST_EVENTS));
            if let Some(client) = host.checked_sub(first) {
                let endpoint = clients[client].application.next_endpoint(until);
                endpoints.extend(endpoint.map(|endpoint| (client, endpoint)));
            }
        }
        for (client, endpoint) in endpoints.drain(..) {
            let connection = clients[client].application.client().next_lent(endpoint);
            connections.extend(connection.map(|connection| (client, connection)));
        }
        for (client, connection) in connections.drain(..) {
            sockets.push(clients[client].sockets[connection as usize]);
        }
        for &id in sockets.iter() {
            black_box(net.sockets.glance_at(id));
        }
        connections.extend(sockets.drain(..).filter_map(|id| {
            let socket = &net.sockets[id];
            Some(((socket.host as usize).checked_sub(first)?, socket.token))
        }));
        for (client, connection) in connections.drain(..) {
            black_box(clients[client].application.client().glance_at(connection));
        }
    }
}
