//! The loop of one proxy.

use resplan_model::{Failure, NEVER};
use resplan_proxy::{ClientId, Config, Lane, LinkId, Request, Router, Sink};
use slab::Slab;

use crate::inbox::Notice;
use crate::pass::Pass;
use crate::pipe::Parcel;
use crate::socket::{Path, SocketId};

pub(crate) struct Proxy {
    router: Router<Parcel, Parcel>,
    ends: Ends,
}

/// The proxy's sockets, by the router's ids.
struct Ends {
    clients: Slab<SocketId>,
    links: Vec<SocketId>,
    /// Why the link that is failing now has failed.
    cause: Failure,
    /// Clients to disconnect, which is how a failure reaches an application.
    failed: Vec<ClientId>,
}

struct Port<'a, 'b> {
    pass: &'a mut Pass<'b>,
    ends: &'a mut Ends,
}

impl Proxy {
    pub fn new(config: Config) -> Self {
        let (clients, links) = (Slab::new(), Vec::new());
        let ends = Ends { clients, links, cause: Failure::Connection, failed: Vec::new() };
        Self { router: Router::new(config), ends }
    }

    /// Returns its next deadline.
    #[inline]
    pub fn run(&mut self, pass: &mut Pass) -> u64 {
        let (router, polled) = (&mut self.router, pass.clock);
        let mut port = Port { pass, ends: &mut self.ends };
        if router.deadline().is_some_and(|deadline| deadline <= polled) {
            router.handle_timeout(polled, &mut port);
            port.drop_failed(router);
        }
        let mut incoming = Vec::new();
        while let Some((id, notice)) = port.pass.next_notice(polled) {
            match notice {
                Notice::Incoming => incoming.push(id),
                _ => port.pass.connected(id),
            }
        }
        let ready = port.pass.host().ready.len();
        for id in incoming {
            port.pass.accept(id);
            port.pass.socket(id).token = port.ends.clients.insert(id) as u32;
        }
        for _ in 0..ready {
            let Some(id) = port.pass.next_ready() else { continue };
            let token = port.pass.socket(id).token as usize;
            if port.ends.links.get(token) == Some(&id) {
                port.read_replies(id, token, router);
            } else {
                port.read_requests(id, token, router);
            }
        }
        router.deadline().unwrap_or(NEVER)
    }
}

impl Port<'_, '_> {
    #[inline]
    fn read_requests(
        &mut self,
        id: SocketId,
        client: ClientId,
        router: &mut Router<Parcel, Parcel>,
    ) {
        if self.pass.read(id).is_err() {
            self.ends.clients.remove(client);
            return router.client_left(self.pass.clock, client, self);
        }
        while let Some(parcel) = self.pass.take(id, u32::MAX) {
            let batch = &parcel.batch;
            self.pass.parse(id, batch.commands);
            let lane = Lane { backend: batch.shard.into(), key: 0 };
            let request = Request { lane, access: batch.access, commands: batch.commands };
            router.request(self.pass.clock, client, request, &parcel, self);
        }
    }

    #[inline]
    fn read_replies(&mut self, id: SocketId, link: LinkId, router: &mut Router<Parcel, Parcel>) {
        if let Err(why) = self.pass.read(id) {
            self.ends.cause = why;
            router.link_failed(self.pass.clock, link, self);
        }
        while let Some(parcel) = self.pass.take(id, u32::MAX) {
            router.replies(self.pass.clock, link, parcel.batch.commands, &parcel, self);
        }
        self.drop_failed(router);
    }

    #[inline]
    fn drop_failed(&mut self, router: &mut Router<Parcel, Parcel>) {
        while let Some(client) = self.ends.failed.pop() {
            if let Some(id) = self.ends.clients.try_remove(client) {
                self.pass.close(id, self.ends.cause);
                router.client_left(self.pass.clock, client, self);
            }
        }
    }
}

impl Sink<Parcel, Parcel> for Port<'_, '_> {
    fn dial(&mut self, link: LinkId, lane: Lane) {
        let path = Path { link: self.pass.net.links.len() as u16 - 1, shard: lane.backend as u16 };
        let links = &mut self.ends.links;
        links.resize(links.len().max(link + 1), SocketId::default());
        links[link] = self.pass.dial(lane.backend, path, link as u32);
    }

    #[inline]
    fn send(&mut self, link: LinkId, _: ClientId, _: u32, parcel: &Parcel) {
        self.pass.send(self.ends.links[link], *parcel, parcel.batch.request_bytes);
    }

    fn close(&mut self, link: LinkId) {
        self.pass.close(self.ends.links[link], Failure::Connection);
    }

    #[inline]
    fn reply(&mut self, client: ClientId, _: u32, parcel: &Parcel) {
        self.pass.send(self.ends.clients[client], *parcel, parcel.batch.reply_bytes);
    }

    fn fail(&mut self, client: ClientId, _: u32, _: resplan_proxy::Failure) {
        self.ends.failed.push(client);
    }

    fn disconnect(&mut self, client: ClientId) {
        self.ends.failed.push(client);
    }
}
