//! Decides which link carries each request, and whose each reply is.
//!
//! The router knows nothing of RESP. Payloads are borrowed, and copied only when a request must
//! wait or a reply comes before its turn, so they can be bytes (`[u8]`) or just sizes.
//!
//! After any call, ask [`Router::deadline`] when to call [`Router::handle_timeout`].

mod links;
mod order;
mod types;

use std::borrow::Borrow;
use std::collections::VecDeque;

use links::{InFlight, Links, Role};
use order::{Order, Piece};
pub use types::*;

/// A request that waits for a link, or for the client's earlier replies.
struct Held<P> {
    request: Request,
    run: u64,
    payload: P,
}

struct Client<Q: ?Sized + ToOwned, R: ?Sized + ToOwned> {
    order: Order<R>,
    /// Which of a lane's shared links it uses.
    turn: Option<usize>,
    shared_runs: u32,
    private_runs: u32,
    leases: Vec<LinkId>,
    held: VecDeque<Held<Q::Owned>>,
    /// Its place in a backend's queue for a private link.
    ticket: Option<u64>,
}

/// Stale once its client holds another ticket, or none.
struct Waiter {
    client: ClientId,
    ticket: u64,
    deadline: u64,
}

/// The routing machine, for requests of type `Q` and replies of type `R`.
pub struct Router<Q: ?Sized + ToOwned, R: ?Sized + ToOwned> {
    links: Links,
    clients: Vec<Client<Q, R>>,
    /// Per backend.
    waiters: Vec<VecDeque<Waiter>>,
    tickets: u64,
    turns: usize,
    deadline: Option<u64>,
}

impl<Q: ?Sized + ToOwned, R: ?Sized + ToOwned> Router<Q, R> {
    pub fn new(config: Config) -> Self {
        let waiters = (0..config.backends).map(|_| VecDeque::new()).collect();
        Self {
            links: Links::new(config),
            clients: Vec::new(),
            waiters,
            tickets: 0,
            turns: 0,
            deadline: None,
        }
    }

    pub fn counters(&self) -> Counters {
        self.links.counters
    }

    /// Private links that no client is using.
    pub fn idle_links(&self) -> usize {
        self.links.idle()
    }

    /// When to call [`Self::handle_timeout`]. It may be early, never late.
    pub fn deadline(&self) -> Option<u64> {
        self.deadline
    }

    /// How many replies the oldest run on a link still awaits.
    #[inline]
    pub fn expected(&self, link: LinkId) -> u32 {
        self.links.table[link].in_flight.front().map_or(0, |run| run.commands)
    }

    /// A client sent a run of commands.
    #[inline]
    pub fn request(
        &mut self,
        now: u64,
        id: ClientId,
        request: Request,
        payload: &Q,
        sink: &mut impl Sink<Q, R>,
    ) {
        debug_assert!(request.commands > 0 || request.access == Access::Pinned);
        let client = self.client(id);
        let run = if request.commands > 0 { client.order.begin_run() } else { 0 };
        if !client.held.is_empty() || !self.dispatch(now, id, request, run, payload, sink) {
            self.clients[id].held.push_back(Held { request, run, payload: payload.to_owned() });
        }
    }

    /// The driver answers a client's next command itself. The reply keeps its place in the order.
    pub fn answer(&mut self, id: ClientId, payload: &R, sink: &mut impl Sink<Q, R>) {
        let order = &mut self.client(id).order;
        let run = order.begin_run();
        order.deliver(id, run, Piece { commands: 1, ends_run: true, outcome: Ok(payload) }, sink);
    }

    /// A link answered `commands` commands: at least one, and at most [`Self::expected`].
    #[inline]
    pub fn replies(
        &mut self,
        now: u64,
        link_id: LinkId,
        commands: u32,
        payload: &R,
        sink: &mut impl Sink<Q, R>,
    ) {
        let link = &mut self.links.table[link_id];
        let oldest = link.in_flight.front_mut().expect("replies were expected");
        oldest.commands -= commands;
        let (id, run, ends_run, role) =
            (oldest.client, oldest.run, oldest.commands == 0, link.role);
        if ends_run {
            link.in_flight.pop_front();
        }
        let drained = link.in_flight.is_empty();

        let client = &mut self.clients[id];
        if client.order.is_orphan(run) {
            self.links.counters.orphaned_replies += u64::from(commands);
        } else {
            client.order.deliver(id, run, Piece { commands, ends_run, outcome: Ok(payload) }, sink);
            *client.runs_on(role) -= u32::from(ends_run);
        }
        let has_held = !client.held.is_empty();
        if drained {
            self.release(now, link_id, sink);
        }
        if has_held {
            self.resume(now, id, sink);
        }
    }

    /// Ends a client's pins, for drivers that learn from the replies that a transaction is over.
    pub fn unpin(&mut self, now: u64, id: ClientId, sink: &mut impl Sink<Q, R>) {
        for link in self.client(id).leases.clone() {
            self.links.table[link].pinned = false;
            if self.links.table[link].in_flight.is_empty() {
                self.release(now, link, sink);
            }
        }
    }

    /// A client is gone. What it has in flight is orphaned, and what was held is dropped.
    pub fn client_left(&mut self, now: u64, id: ClientId, sink: &mut impl Sink<Q, R>) {
        let client = self.client(id);
        client.order.orphan_all();
        client.held.clear();
        (client.turn, client.ticket, client.shared_runs, client.private_runs) = (None, None, 0, 0);
        for link_id in std::mem::take(&mut client.leases) {
            let link = &mut self.links.table[link_id];
            if link.exclusive {
                // Only closing it stops a blocked pop, or discards an open transaction.
                let backend = link.lane.backend;
                self.links.close(link_id, sink);
                self.serve_waiters(now, backend, sink);
            } else {
                link.role = Role::Orphaned;
            }
        }
    }

    /// A link broke or could not be opened. Its requests fail, and are never sent again.
    pub fn link_failed(&mut self, now: u64, link_id: LinkId, sink: &mut impl Sink<Q, R>) {
        let link = self.links.remove(link_id);
        self.links.counters.link_failures += 1;
        for &InFlight { client: id, run, commands } in &link.in_flight {
            let client = &mut self.clients[id];
            if !client.order.is_orphan(run) {
                let piece = Piece { commands, ends_run: true, outcome: Err(Failure::LinkLost) };
                client.order.deliver(id, run, piece, sink);
                *client.runs_on(link.role) -= 1;
            }
        }
        if let Role::Leased { client } = link.role {
            self.clients[client].leases.retain(|&lease| lease != link_id);
            if link.pinned {
                self.disconnect(now, client, sink);
            }
        }
        self.serve_waiters(now, link.lane.backend, sink);
        for run in &link.in_flight {
            self.resume(now, run.client, sink);
        }
    }

    /// Switches mode. Each client changes links once its replies in flight are in.
    pub fn set_mode(&mut self, now: u64, mode: Mode, sink: &mut impl Sink<Q, R>) {
        self.links.config.mode = mode;
        let unused = |link: &links::Link| {
            matches!(link.role, Role::Shared { .. }) && link.in_flight.is_empty()
        };
        let unused: Vec<_> =
            self.links.table.iter().filter(|(_, link)| unused(link)).map(|(id, _)| id).collect();
        for link in unused {
            self.release(now, link, sink);
        }
    }

    /// Fails the requests that have waited too long, and closes the links that have idled too long.
    pub fn handle_timeout(&mut self, now: u64, sink: &mut impl Sink<Q, R>) {
        self.deadline = None;
        for backend in 0..self.waiters.len() {
            while let Some(waiter) =
                self.waiters[backend].pop_front_if(|waiter| waiter.deadline <= now)
            {
                if self.redeem(&waiter) {
                    self.give_up(now, waiter.client, sink);
                }
            }
            while let Some((link, _)) = self.links.next_expiry(backend).filter(|&(_, at)| at <= now)
            {
                self.links.close(link, sink);
            }
            self.wake_by(self.waiters[backend].front().map(|waiter| waiter.deadline));
            self.wake_by(self.links.next_expiry(backend).map(|(_, at)| at));
        }
    }

    #[inline]
    fn client(&mut self, id: ClientId) -> &mut Client<Q, R> {
        if id >= self.clients.len() {
            self.clients.resize_with(id + 1, Client::new);
        }
        &mut self.clients[id]
    }

    /// Sends a request unless it has to wait.
    #[inline]
    fn dispatch(
        &mut self,
        now: u64,
        id: ClientId,
        request: Request,
        run: u64,
        payload: &Q,
        sink: &mut impl Sink<Q, R>,
    ) -> bool {
        let Request { lane, access, commands } = request;
        let client = &mut self.clients[id];
        let lease = client.leases.iter().copied().find(|&link| self.links.table[link].lane == lane);
        let shares = access == Access::Shared
            && self.links.config.mode == Mode::Shared
            && !lease.is_some_and(|link| self.links.table[link].pinned);

        // Two links have no mutual order, so one kind must drain before the other is used.
        let undrained = if shares { client.private_runs } else { client.shared_runs };
        if undrained > 0 {
            return false;
        }
        let link_id = if shares {
            let turn = *client.turn.get_or_insert_with(|| {
                self.turns += 1;
                (self.turns - 1) % self.links.config.shared_links
            });
            self.links.counters.shared_commands += u64::from(commands);
            self.links.shared(lane, turn, sink)
        } else {
            let Some(link_id) = lease.or_else(|| self.lease(now, id, lane, sink)) else {
                return false;
            };
            let link = &mut self.links.table[link_id];
            if access != Access::Shared {
                link.exclusive = true;
                link.pinned = access == Access::Pinned;
            }
            self.links.counters.private_commands += u64::from(commands);
            link_id
        };
        if commands > 0 {
            let link = &mut self.links.table[link_id];
            link.in_flight.push_back(InFlight { client: id, run, commands });
            *self.clients[id].runs_on(link.role) += 1;
        }
        sink.send(link_id, id, commands, payload);
        true
    }

    /// Leases a private link, or joins the queue for one.
    fn lease(
        &mut self,
        now: u64,
        id: ClientId,
        lane: Lane,
        sink: &mut impl Sink<Q, R>,
    ) -> Option<LinkId> {
        let link = self.links.lease(lane, id, sink);
        if let Some(link) = link {
            self.clients[id].leases.push(link);
        } else {
            self.tickets += 1;
            self.clients[id].ticket = Some(self.tickets);
            let deadline = now.saturating_add(self.links.config.max_wait);
            self.waiters[lane.backend].push_back(Waiter {
                client: id,
                ticket: self.tickets,
                deadline,
            });
            self.wake_by(Some(deadline));
        }
        link
    }

    /// Sends as many of a client's held requests as can go now.
    fn resume(&mut self, now: u64, id: ClientId, sink: &mut impl Sink<Q, R>) {
        while self.clients[id].ticket.is_none()
            && let Some(held) = self.clients[id].held.pop_front()
        {
            if !self.dispatch(now, id, held.request, held.run, held.payload.borrow(), sink) {
                return self.clients[id].held.push_front(held);
            }
        }
    }

    /// Decides what becomes of a link with nothing in flight.
    #[inline]
    fn release(&mut self, now: u64, link_id: LinkId, sink: &mut impl Sink<Q, R>) {
        let link = &self.links.table[link_id];
        let backend = link.lane.backend;
        match link.role {
            Role::Shared { .. } if self.links.config.mode == Mode::Shared => return,
            Role::Shared { .. } => return self.links.close(link_id, sink),
            Role::Leased { .. } if link.pinned => return,
            Role::Leased { client } => {
                self.clients[client].leases.retain(|&lease| lease != link_id)
            }
            Role::Idle | Role::Orphaned => {}
        }
        self.links.give_back(now, link_id);
        self.serve_waiters(now, backend, sink);
        self.wake_by(self.links.next_expiry(backend).map(|(_, at)| at));
    }

    fn serve_waiters(&mut self, now: u64, backend: usize, sink: &mut impl Sink<Q, R>) {
        while let Some(waiter) =
            self.waiters[backend].pop_front_if(|_| self.links.can_lease(backend))
        {
            if self.redeem(&waiter) {
                self.resume(now, waiter.client, sink);
            }
        }
    }

    /// Ends a client's wait, unless this waiter is stale.
    fn redeem(&mut self, waiter: &Waiter) -> bool {
        self.clients[waiter.client].ticket.take_if(|ticket| *ticket == waiter.ticket).is_some()
    }

    /// Fails the request that a client was waiting with.
    fn give_up(&mut self, now: u64, id: ClientId, sink: &mut impl Sink<Q, R>) {
        let client = &mut self.clients[id];
        let Held { request, run, .. } = client.held.pop_front().expect("a waiter holds a request");
        self.links.counters.pool_timeouts += 1;
        if request.commands > 0 {
            let piece =
                Piece { commands: request.commands, ends_run: true, outcome: Err(Failure::NoLink) };
            client.order.deliver(id, run, piece, sink);
        }
        if request.access == Access::Pinned {
            self.disconnect(now, id, sink);
        } else {
            self.resume(now, id, sink);
        }
    }

    fn disconnect(&mut self, now: u64, id: ClientId, sink: &mut impl Sink<Q, R>) {
        self.client_left(now, id, sink);
        sink.disconnect(id);
    }

    fn wake_by(&mut self, time: Option<u64>) {
        if let Some(time) = time {
            self.deadline = Some(self.deadline.map_or(time, |deadline| deadline.min(time)));
        }
    }
}

impl<Q: ?Sized + ToOwned, R: ?Sized + ToOwned> Client<Q, R> {
    fn new() -> Self {
        Self {
            order: Order::new(),
            turn: None,
            shared_runs: 0,
            private_runs: 0,
            leases: Vec::new(),
            held: VecDeque::new(),
            ticket: None,
        }
    }

    /// Its count of runs in flight on links of this kind.
    fn runs_on(&mut self, role: Role) -> &mut u32 {
        match role {
            Role::Shared { .. } => &mut self.shared_runs,
            _ => &mut self.private_runs,
        }
    }
}
