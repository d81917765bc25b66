//! The server's state, and what its driver calls.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use resplan_resp::io::{ConnId, Io};
use resplan_resp::{Args, ProtocolError, encode};

use crate::client::{Blocked, Client};
use crate::commands::{self, Call};
use crate::reply::Reply;
use crate::store::{Bytes, Db};
use crate::{Limits, MILLISECOND, SECOND, SlowLog, StandIn, trace};

pub(crate) const DATABASES: usize = 16;

/// A slow command's arguments, and its client's address and name.
pub(crate) type SlowCommand = (Vec<Bytes>, String, Bytes);

#[derive(Default)]
pub(crate) struct Stats {
    pub connections: u64,
    pub rejected_connections: u64,
    pub output_disconnections: u64,
    pub commands: u64,
    /// Calls and nanoseconds, by command.
    pub by_command: BTreeMap<&'static str, (u64, u64)>,
}

/// How many clients a server has, and running totals of its troubles.
#[derive(Clone, Copy, Debug, Default)]
pub struct Census {
    pub clients: usize,
    pub rejected_connections: u64,
    pub output_disconnections: u64,
    pub slow_commands: u64,
}

/// A single-threaded server. Times are nanoseconds since it started.
///
/// Run a client's requests only while it [`is_runnable`](Self::is_runnable). After a pass's reads,
/// call [`Self::handle_timeout`] and then run the clients that [`Self::pop_unblocked`] names.
#[derive(Default)]
pub struct Server {
    pub limits: Limits,
    /// The Unix time at which it started, in nanoseconds.
    pub epoch: u64,
    pub stand_in: Option<Box<dyn StandIn>>,
    /// Of the default user, the only one. Empty means none.
    pub(crate) password: Bytes,
    pub(crate) slow_log: SlowLog<SlowCommand>,
    pub(crate) dbs: [Db; DATABASES],
    pub(crate) clients: BTreeMap<ConnId, Client>,
    /// Who subscribes to each channel, then to each pattern.
    pub(crate) subscribers: [BTreeMap<Bytes, BTreeSet<ConnId>>; 2],
    pub(crate) stats: Stats,
    timeouts: BTreeSet<(u64, ConnId)>,
    unblocked: VecDeque<ConnId>,
    next_idle_check: u64,
    spare_reply: Vec<u8>,
}

impl Server {
    /// Sets a parameter as `CONFIG SET` would.
    pub fn configure(&mut self, name: &str, value: &str) -> Result<(), String> {
        commands::set_parameter(self, name.as_bytes(), value.as_bytes()).map_err(Into::into)
    }

    pub fn census(&self) -> Census {
        Census {
            clients: self.clients.len(),
            rejected_connections: self.stats.rejected_connections,
            output_disconnections: self.stats.output_disconnections,
            slow_commands: self.slow_log.count(),
        }
    }

    /// A client connected. Past `maxclients` it is told so and closed.
    pub fn open(&mut self, now: u64, conn: ConnId, peer: String, io: &mut dyn Io) {
        if !self.limits.admits(self.clients.len()) {
            self.stats.rejected_connections += 1;
            encode::error(io.output(conn), "ERR max number of clients reached");
            return io.finish(conn);
        }
        self.stats.connections += 1;
        let (id, authenticated) = (self.stats.connections, self.password.is_empty());
        self.clients.insert(
            conn,
            Client {
                id,
                peer,
                authenticated,
                opened_at: now,
                last_active: now,
                ..Client::default()
            },
        );
    }

    /// A client is gone. Closing its connection is up to the caller.
    pub fn forget(&mut self, conn: ConnId) {
        if self.clients.contains_key(&conn) {
            self.end_block(conn);
            commands::release_all(self, conn);
            self.unblocked.retain(|&other| other != conn);
            self.clients.remove(&conn);
        }
    }

    /// Every client is gone, as after a restart that keeps the data.
    pub fn forget_all(&mut self) {
        self.clients_where(|_| true).into_iter().for_each(|conn| self.forget(conn));
    }

    /// Whether a client is connected and not blocked.
    pub fn is_runnable(&self, conn: ConnId) -> bool {
        self.clients.get(&conn).is_some_and(|client| client.blocked.is_none())
    }

    pub fn needs_auth(&self, conn: ConnId) -> bool {
        !self.password.is_empty() && !self.clients[&conn].authenticated
    }

    /// Runs one request of a runnable client.
    pub fn execute(&mut self, now: u64, conn: ConnId, args: Args<'_>, io: &mut dyn Io) {
        if args.is(0, "POST") || args.is(0, "HOST:") {
            // A web page can be made to send HTTP here.
            return self.drop_client(conn, io);
        }
        let client = self.client(conn);
        client.last_active = now;
        let reply =
            Reply { protocol: client.protocol, bytes: std::mem::take(&mut self.spare_reply) };
        let mut call = Call { server: self, io, conn, now, reply, may_block: true };
        call.dispatch(&args.iter().collect::<Vec<_>>());
        let mut bytes = call.reply.bytes;

        self.send(now, conn, &bytes, io);
        bytes.clear();
        bytes.shrink_to(1 << 20);
        self.spare_reply = bytes;
        if self.clients.get(&conn).is_some_and(|client| client.leaving) {
            self.forget(conn);
            io.finish(conn);
        }
        self.serve_waiters(now, io);
    }

    /// Says how long the request that was just executed took, for the slow log and `INFO`.
    pub fn record_duration(&mut self, started: u64, duration: u64, conn: ConnId, args: Args<'_>) {
        let Some(client @ Client { last_command: Some(spec), .. }) = self.clients.get(&conn) else {
            return;
        };
        if client.transaction.as_ref().is_some_and(|transaction| !transaction.queued.is_empty()) {
            return;
        }
        self.stats.by_command.entry(spec.name).or_default().1 += duration;
        self.slow_log.record(started, duration, || {
            (trace::abridge(args), client.peer.clone(), client.name.clone())
        });
    }

    /// A client sent something that is not RESP.
    pub fn reject(&mut self, conn: ConnId, error: ProtocolError, io: &mut dyn Io) {
        encode::error(io.output(conn), &error.reply());
        self.forget(conn);
        io.finish(conn);
    }

    /// When to call [`Self::handle_timeout`].
    pub fn deadline(&self) -> Option<u64> {
        let idle_check = self.limits.idle_timeout.map(|_| self.next_idle_check);
        self.timeouts.first().map(|&(at, _)| at).into_iter().chain(idle_check).min()
    }

    /// Times out blocked clients, and drops idle ones.
    pub fn handle_timeout(&mut self, now: u64, io: &mut dyn Io) {
        while let Some(&(_, conn)) = self.timeouts.first().filter(|(at, _)| *at <= now) {
            let client = &self.clients[&conn];
            let mut reply = Reply::new(client.protocol);
            match &client.blocked {
                Some(Blocked { reply: Some(held), .. }) => reply.bytes.clone_from(held),
                Some(Blocked { end: None, .. }) => reply.integer(0),
                _ => reply.null_array(),
            }
            self.unblock(now, conn, &reply, io);
        }
        if self.limits.idle_timeout.is_some() && now >= self.next_idle_check {
            self.next_idle_check = now + SECOND;
            let is_idle = |client: &Client| {
                client.blocked.is_none()
                    && client.subscription_count() == 0
                    && self.limits.is_idle(now, client.last_active)
            };
            for conn in self.clients_where(is_idle) {
                self.drop_client(conn, io);
            }
        }
    }

    /// A client that was blocked, and may have more requests waiting.
    pub fn pop_unblocked(&mut self) -> Option<ConnId> {
        self.unblocked.pop_front()
    }

    pub(crate) fn client(&mut self, conn: ConnId) -> &mut Client {
        self.clients.get_mut(&conn).expect("the client is connected")
    }

    pub(crate) fn clients_where(&self, test: impl Fn(&Client) -> bool) -> Vec<ConnId> {
        self.clients.iter().filter(|(_, client)| test(client)).map(|(&conn, _)| conn).collect()
    }

    /// A database, rid of the keys that have expired.
    pub(crate) fn db(&mut self, now: u64, index: usize) -> &mut Db {
        self.dbs[index].advance_to(((self.epoch + now) / MILLISECOND) as i64);
        &mut self.dbs[index]
    }

    pub(crate) fn drop_client(&mut self, conn: ConnId, io: &mut dyn Io) {
        self.forget(conn);
        io.close(conn);
    }

    /// Queues output for a client, and drops the client if that takes it past its limit.
    pub(crate) fn send(&mut self, now: u64, conn: ConnId, bytes: &[u8], io: &mut dyn Io) {
        let Some(client) = self.clients.get_mut(&conn).filter(|_| !bytes.is_empty()) else {
            return;
        };
        io.output(conn).extend_from_slice(bytes);
        let limit = if client.subscription_count() > 0 {
            self.limits.pubsub_output
        } else {
            self.limits.output
        };
        if limit.is_exceeded(now, io.unsent(conn) as u64, &mut client.output_watch) {
            self.stats.output_disconnections += 1;
            self.drop_client(conn, io);
        }
    }

    pub(crate) fn block(&mut self, conn: ConnId, blocked: Blocked) {
        let db = self.clients[&conn].db;
        for key in &blocked.keys {
            self.dbs[db].waiters.entry(key.clone()).or_default().push_back(conn);
        }
        self.timeouts.extend(blocked.deadline.map(|at| (at, conn)));
        self.client(conn).blocked = Some(blocked);
    }

    fn end_block(&mut self, conn: ConnId) {
        let client = self.client(conn);
        let (db, Some(blocked)) = (client.db, client.blocked.take()) else { return };
        for key in blocked.keys {
            let waiters = &mut self.dbs[db].waiters;
            if let Some(queue) = waiters.get_mut(&key) {
                queue.retain(|&waiter| waiter != conn);
                if queue.is_empty() {
                    waiters.remove(&key);
                }
            }
        }
        if let Some(at) = blocked.deadline {
            self.timeouts.remove(&(at, conn));
        }
    }

    fn unblock(&mut self, now: u64, conn: ConnId, reply: &Reply, io: &mut dyn Io) {
        self.end_block(conn);
        self.client(conn).last_active = now;
        self.unblocked.push_back(conn);
        self.send(now, conn, &reply.bytes, io);
    }

    /// Hands what the last command pushed to those who wait for it, first come first served.
    fn serve_waiters(&mut self, now: u64, io: &mut dyn Io) {
        for db in 0..DATABASES {
            while let Some(key) = self.dbs[db].signalled.pop_front() {
                while let Some(&conn) = self.dbs[db].waiters.get(&key).and_then(VecDeque::front) {
                    let client = &self.clients[&conn];
                    let end = client
                        .blocked
                        .as_ref()
                        .and_then(|blocked| blocked.end)
                        .expect("a waiter pops");
                    let mut reply = Reply::new(client.protocol);
                    if commands::pop_with_key(&mut self.dbs[db], &key, end, &mut reply) != Ok(true)
                    {
                        break;
                    }
                    self.unblock(now, conn, &reply, io);
                }
            }
        }
    }
}
