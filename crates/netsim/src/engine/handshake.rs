//! How connections begin and end.

use resplan_model::{Link, NEVER};
use resplan_scenario::Transport;

use super::Refusal;
use super::agenda::News;
use super::kernel::{Host, Kernel};
use super::limits::MOST_CONNECTIONS;
use super::socket::{Socket, SocketId, State};

impl Kernel {
    /// Charges for a dial and sends its first packet. Returns the dialler's end.
    pub fn dial(&mut self, from: usize, to: usize, link: usize, shard: u32) -> SocketId {
        if self.sockets.connections() >= MOST_CONNECTIONS {
            self.refusal = Some(Refusal::Connections);
        }
        let (host, path) = (&mut self.hosts[from], &mut self.links[link]);
        let leaves = host.cpu.dial(&mut host.clock, path.transport);
        let end = |host, state| Socket {
            host,
            link,
            shard,
            state,
            last_active: leaves,
            ..Socket::default()
        };
        let near = self.sockets.insert(end(from, State::Dialling), end(to, State::Backlogged));
        host.current = Some(near);
        host.count_connections(1);

        let Host { down_until, is_silent, .. } = self.hosts[to];
        let far = &mut self.sockets[near.peer()];
        let (answered, confirmed) = match path.handshake(leaves, shard, down_until, is_silent) {
            Ok(times) => times,
            Err(fails) => {
                far.state = State::Closed;
                self.agenda.post(fails, near, News::Ended);
                return near;
            }
        };
        // The kernel completes a plain handshake by itself, however busy the process is.
        if path.transport != Transport::Tls {
            self.agenda.post(answered, near, News::Connected);
        }
        far.last_arrival = confirmed;
        self.agenda.post(confirmed, near.peer(), News::Incoming);
        self.unplugged.push(near);
        near
    }

    /// Charges for accepting the next connection, if there is one.
    pub fn accept(&mut self, index: usize) -> Option<SocketId> {
        let host = &mut self.hosts[index];
        let id = host.backlog.pop_front()?;
        let socket = &mut self.sockets[id];
        let transport = self.links[socket.link].transport;
        socket.state = State::Open;
        host.cpu.accept(&mut host.clock, transport);
        host.count_connections(1);
        if transport == Transport::Tls {
            self.tell_peer(id, News::Connected);
        }
        Some(id)
    }

    /// Closes one end, unless it is closed already, and lets the other know.
    pub fn close(&mut self, id: SocketId) {
        let Some(socket) = self.sockets.open(id) else { return };
        let host = &mut self.hosts[socket.host];
        if std::mem::replace(&mut socket.state, State::Closed) != State::Backlogged {
            host.count_connections(-1);
        }
        host.note_unsent();
        host.unsent -= socket.unsent;
        socket.jobs.drain(..).for_each(|job| self.tickets.end(&job));
        let at = match self.arrival(id) {
            NEVER => self.now + Link::KEEPALIVE,
            at => at,
        };
        self.agenda.post(at, id.peer(), News::Ended);
        self.sockets.release(id);
    }

    /// The process dies. If `silent`, so does its kernel, and no peer is told.
    pub fn crash(&mut self, index: usize, silent: bool, until: u64) {
        for id in self.sockets.select(|socket| socket.host == index) {
            if silent {
                self.sockets.sever(id);
            }
            self.close(id);
        }
        self.leave_core(index);
        let host = &mut self.hosts[index];
        host.backlog.clear();
        (host.down_until, host.is_silent, host.clients) = (until, silent, 0);
    }
}
