//! The loop of one client instance.

use resplan_model::{Application, Batch, Calls, ConnectionId, Failure, NEVER, Timing, Wire};

use crate::pass::Pass;
use crate::pipe::Parcel;
use crate::socket::{Path, SocketId};

pub(crate) struct Client {
    pub application: Application,
    pub service: u16,
    /// By the application's ids.
    pub sockets: Vec<SocketId>,
}

struct Port<'a, 'b> {
    pass: &'a mut Pass<'b>,
    calls: &'a mut Calls,
    sockets: &'a mut Vec<SocketId>,
    link: u16,
}

impl Client {
    pub fn new(application: Application, service: usize) -> Self {
        Self { application, service: service as u16, sockets: Vec::new() }
    }

    /// Returns its next deadline. Timers come first: a process that was paused times out its calls
    /// before it sees their replies.
    #[inline]
    pub fn run(&mut self, pass: &mut Pass, calls: &mut Calls) -> u64 {
        let application = &mut self.application;
        let polled = pass.clock;
        let mut port = Port { pass, calls, sockets: &mut self.sockets, link: self.service };
        if port.pass.host().deadline <= polled {
            application.on_timer(polled, &mut port);
            port.pass.cpu.timer(&mut port.pass.clock);
        }
        // The only notice that a client gets is that a dial has succeeded.
        while let Some((id, _)) = port.pass.next_notice(polled) {
            port.pass.connected(id);
            application.on_connected(port.pass.clock, port.pass.socket(id).token, &mut port);
        }
        for _ in 0..port.pass.host().ready.len() {
            if let Some(id) = port.pass.next_ready() {
                port.read_replies(id, application);
            }
        }
        application.deadline()
    }
}

impl Port<'_, '_> {
    #[inline]
    fn read_replies(&mut self, id: SocketId, application: &mut Application) {
        let (began, connection) = (self.pass.clock, self.pass.socket(id).token);
        if let Err(why) = self.pass.read(id) {
            return application.on_closed(self.pass.clock, connection, why, self);
        }
        while let Some(&Parcel { sent, .. }) = self.pass.peek(id) {
            let socket = self.pass.socket(id);
            if socket.round_trip == NEVER {
                socket.round_trip = began - sent;
            }
            let Some(parcel) = self.pass.take(id, u32::MAX) else { break };
            self.pass.parse(id, parcel.batch.commands);
            if parcel.batch.ends_job {
                let timing = Timing {
                    round_trip: std::mem::replace(&mut self.pass.socket(id).round_trip, NEVER),
                    network: parcel.on_network,
                    proxy: parcel.in_proxy,
                    server: parcel.in_server,
                };
                application.on_reply(self.pass.clock, connection, timing, self);
            }
        }
    }
}

impl Wire for Port<'_, '_> {
    fn dial(&mut self, connection: ConnectionId, endpoint: u32) {
        let host = self.pass.net.topology.first_hop(endpoint);
        let id = self.pass.dial(host, Path { link: self.link, shard: endpoint as u16 }, connection);
        self.sockets.resize(self.sockets.len().max(connection as usize + 1), SocketId::default());
        self.sockets[connection as usize] = id;
    }

    #[inline(always)]
    fn send(&mut self, connection: ConnectionId, batch: Batch) {
        self.pass.send(self.sockets[connection as usize], Parcel::new(batch), batch.request_bytes);
    }

    fn close(&mut self, connection: ConnectionId) {
        self.pass.close(self.sockets[connection as usize], Failure::Connection);
    }

    #[inline]
    fn calls(&mut self) -> &mut Calls {
        self.calls
    }
}
