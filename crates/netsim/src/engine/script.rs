//! The commands that clients send, and the answers that servers give.
//!
//! A call's sizes and times are drawn at the client. Its keys carry the number of a ticket, by which
//! the server finds them, whatever a proxy did with the bytes on the way.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use resplan_model::{Batch, CallKind, KEY_BYTES, Observer, Payload, Role, Timing};
use resplan_net::{ConnId, Script};
use resplan_proxy::Access;
use resplan_resp::command::{Class, Keys, lookup};
use resplan_resp::{encode, key_slot, shard_of_slot};
use resplan_server::StandIn;
use slab::Slab;

use super::Refusal;
use super::kernel::Shared;
use super::limits::{MOST_BYTES_UNDER_WAY, MOST_TICKETS};

/// A key is a hash tag that leads to its shard, and a ticket's number.
type Key = [u8; KEY_BYTES as usize];
const TAG_BYTES: usize = KEY_BYTES as usize - size_of::<u64>();

/// One batch of a call's own commands.
pub(super) struct Ticket {
    batch: Cell<Batch>,
    /// How many values each reply holds, if it holds any.
    values: Option<u32>,
    commands_left: Cell<u32>,
    left_client: Cell<u64>,
    outward_transit: Cell<u64>,
    reached_server: Cell<u64>,
    left_server: Cell<u64>,
}

impl Ticket {
    pub fn stamp(&self, is_request: bool, leaves: u64, arrives: u64) {
        if is_request {
            self.left_client.set(leaves);
            self.outward_transit.set(arrives - leaves);
        } else {
            self.left_server.set(leaves);
        }
    }
}

/// What a client awaits on a socket.
#[derive(Default)]
pub(super) struct Job {
    /// Its last; pings have none.
    ticket: Option<Rc<Ticket>>,
    bytes: u64,
}

pub(super) struct Tickets {
    /// Those with commands that have not run.
    open: Slab<Rc<Ticket>>,
    /// By shard.
    tags: Vec<Key>,
    /// The requests and replies of all jobs.
    bytes_under_way: u64,
    /// When the command that a server is about to run reached it.
    pub command_arrived: u64,
    /// The stuff of values.
    filler: Vec<u8>,
}

impl Tickets {
    pub fn new(shards: u32) -> Self {
        let mut tags = vec![None; shards as usize];
        let mut missing = shards;
        for number in 0.. {
            let mut key = Key::default();
            key[..TAG_BYTES].copy_from_slice(format!("{{{number:06}}}").as_bytes());
            let tag = &mut tags[shard_of_slot(key_slot(&key), shards as usize)];
            missing -= u32::from(tag.replace(key).is_none());
            if missing == 0 {
                break;
            }
        }
        Self {
            open: Slab::new(),
            tags: tags.into_iter().flatten().collect(),
            bytes_under_way: 0,
            command_arrived: 0,
            filler: Vec::new(),
        }
    }

    pub fn end(&mut self, job: &Job) {
        self.bytes_under_way -= job.bytes;
    }

    fn filler(&mut self, size: usize) -> &[u8] {
        self.filler.resize(self.filler.len().max(size), b'0');
        &self.filler[..size]
    }

    fn issue(&mut self, kind: &CallKind, batch: Batch) -> (Key, Rc<Ticket>) {
        let ticket = Rc::new(Ticket {
            batch: Cell::new(batch),
            values: (kind.payload == Payload::Returned).then_some(kind.keys),
            commands_left: Cell::new(batch.commands),
            left_client: Cell::new(0),
            outward_transit: Cell::new(0),
            reached_server: Cell::new(0),
            left_server: Cell::new(0),
        });
        let mut key = self.tags[usize::from(batch.shard)];
        let number = self.open.insert(ticket.clone()) as u64;
        key[TAG_BYTES..].copy_from_slice(&number.to_le_bytes());
        (key, ticket)
    }

    /// Appends one of a batch's commands.
    fn encode(&mut self, kind: &CallKind, batch: &Batch, key: &Key, out: &mut Vec<u8>) {
        let values = if kind.payload == Payload::Sent { kind.keys } else { 0 };
        let is_exclusive = batch.access == Access::Exclusive;
        if is_exclusive || !is_plain(kind) {
            // Another command of the same size, which a proxy treats as the model expects.
            let start = out.len();
            encode::array(out, 3);
            encode::bulk(out, if is_exclusive { b"BLPOP" } else { b"SET" });
            encode::bulk(out, key);
            let framed = out.len() - start + "$10\r\n\r\n".len();
            let rest = (batch.request_bytes as usize).saturating_sub(framed);
            return encode::bulk(out, self.filler(rest.max(1)));
        }
        encode::array(out, (1 + kind.named_keys + values) as usize);
        encode::bulk(out, kind.command.as_bytes());
        for index in 0..kind.named_keys.max(values) {
            if index < kind.named_keys {
                encode::bulk(out, key);
            }
            if index < values {
                encode::bulk(out, self.filler(batch.value as usize));
            }
        }
    }
}

/// Whether a proxy would share the command, and find its keys where they are written.
fn is_plain(kind: &CallKind) -> bool {
    let known = lookup(kind.command.as_bytes()).filter(|command| command.class == Class::Plain);
    known.is_some_and(|command| match command.keys {
        Keys::Fixed { first: 1, count: 1 } => true,
        Keys::Rest { first: 1, step, .. } => (step == 2) == (kind.payload == Payload::Sent),
        _ => false,
    })
}

/// What one client instance sends.
pub(super) struct Requests {
    kernel: Shared,
    host: usize,
    kinds: Vec<CallKind>,
    /// From the proxy to the server and back, if there is a proxy.
    proxy_rtt: Option<u64>,
    /// The job whose batches are being written.
    job: Job,
}

impl Requests {
    pub fn new(kernel: Shared, host: usize, kinds: Vec<CallKind>, proxy_rtt: Option<u64>) -> Self {
        Self { kernel, host, kinds, proxy_rtt, job: Job::default() }
    }
}

impl Script for Requests {
    fn on_dial(&mut self, conn: ConnId) {
        let host = &mut self.kernel.borrow_mut().hosts[self.host];
        host.name(conn, host.current.expect("it has just dialled"));
    }

    fn write(&mut self, conn: ConnId, batch: &Batch, out: &mut Vec<u8>) {
        let kernel = &mut *self.kernel.borrow_mut();
        let (tickets, job) = (&mut kernel.tickets, &mut self.job);
        let each = u64::from(batch.request_bytes) + u64::from(batch.reply_bytes);
        let bytes = u64::from(batch.commands) * each;
        tickets.bytes_under_way += bytes;
        job.bytes += bytes;
        if tickets.bytes_under_way > MOST_BYTES_UNDER_WAY || tickets.open.len() > MOST_TICKETS {
            return kernel.refusal = Some(Refusal::Memory);
        }

        let start = out.len();
        match batch.role {
            Role::Ping => encode::command(out, &["PING"]),
            Role::Multi => encode::command(out, &["MULTI"]),
            Role::Command | Role::Queued => {
                let kind = &self.kinds[usize::from(batch.kind)];
                let (key, ticket) = tickets.issue(kind, *batch);
                tickets.encode(kind, batch, &key, out);
                job.ticket = Some(ticket);
            }
            Role::Exec => {
                encode::command(out, &["EXEC"]);
                // The model prices the EXEC, but the server runs the commands that it holds.
                let queued = &job.ticket.as_ref().expect("a transaction has commands").batch;
                let exec = batch.exec / f64::from(queued.get().commands);
                queued.set(Batch { exec, write: batch.write, ..queued.get() });
            }
        }
        let first = start..out.len();
        (1..batch.commands).for_each(|_| out.extend_from_within(first.clone()));

        if batch.ends_job {
            let id = kernel.hosts[self.host].sockets[conn].expect("it has been dialled");
            let socket = &mut kernel.sockets[id];
            socket.leaving.extend(job.ticket.clone());
            socket.jobs.push_back(std::mem::take(job));
        }
    }

    fn on_reply(&mut self, conn: ConnId, timing: &mut Timing) {
        let kernel = &mut *self.kernel.borrow_mut();
        let id = kernel.hosts[self.host].sockets[conn].expect("it has been dialled");
        let socket = &mut kernel.sockets[id];
        let job = socket.jobs.pop_front().expect("each reply has its job");
        kernel.tickets.end(&job);
        let Some(ticket) = job.ticket else { return };
        let (arrived, transit) = socket.latest;
        let away = arrived.saturating_sub(ticket.left_client.get());
        timing.server = ticket.left_server.get().saturating_sub(ticket.reached_server.get());
        timing.network = away.saturating_sub(timing.server);
        if let Some(rtt) = self.proxy_rtt {
            timing.proxy =
                timing.network.saturating_sub(ticket.outward_transit.get() + rtt + transit);
            timing.network -= timing.proxy;
        }
    }
}

/// What one server answers.
pub(super) struct Answers {
    pub kernel: Shared,
    pub host: usize,
    pub observer: Rc<RefCell<Observer>>,
}

impl StandIn for Answers {
    fn answer(&mut self, args: &[&[u8]], reply: &mut Vec<u8>) -> Option<u64> {
        const OK: &[u8] = b"+OK\r\n";
        let kernel = &mut *self.kernel.borrow_mut();
        let (host, tickets) = (&mut kernel.hosts[self.host], &mut kernel.tickets);
        let Some(number) = args[0].get(TAG_BYTES..).and_then(|number| number.try_into().ok())
        else {
            // The proxy asks whether the server wants a password.
            reply.extend_from_slice(OK);
            return None;
        };
        let number = u64::from_le_bytes(number) as usize;
        let ticket = tickets.open[number].clone();
        let (batch, start) = (ticket.batch.get(), reply.len());
        host.cpu.execute(&mut host.clock, &batch, 1);
        match ticket.values {
            None => reply.extend_from_slice(OK),
            Some(values) => {
                if values > 1 {
                    encode::array(reply, values as usize);
                }
                (0..values).for_each(|_| encode::bulk(reply, tickets.filler(batch.value as usize)));
            }
        }

        let socket = &mut kernel.sockets[host.current.expect("a command is running")];
        let size = (reply.len() - start) as u64;
        socket.unsent += size;
        host.unsent += size;
        let left = ticket.commands_left.replace(ticket.commands_left.get() - 1);
        if left == batch.commands {
            ticket.reached_server.set(tickets.command_arrived);
        }
        if left == 1 {
            socket.leaving.push(tickets.open.remove(number));
            batch.write.inspect(|write| self.observer.borrow_mut().calls.executed(*write));
        }
        (batch.block > 0).then(|| host.clock + batch.block)
    }
}
