//! What the loops share: the time, the hosts and their cores.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::task::{Poll, Waker};

use resplan_model::{Fault, Interface, Link, Processor, ServerSample, Topology};
use resplan_net::ConnId;
use resplan_scenario::Scenario;

use super::Refusal;
use super::agenda::Agenda;
use super::script::Tickets;
use super::socket::{SocketId, Sockets};

pub(super) type Shared = Rc<RefCell<Kernel>>;

pub(super) struct Kernel {
    pub now: u64,
    pub agenda: Agenda,
    pub topology: Topology,
    pub hosts: Vec<Host>,
    /// By host, though a proxy may use its shard's.
    pub cores: Vec<Core>,
    pub links: Vec<Link>,
    pub sockets: Sockets,
    pub tickets: Tickets,
    /// How often turmoil has delivered what was written.
    pub tick: u64,
    /// A loop waits for it to do so again.
    pub needs_tick: bool,
    /// Connections that have no turmoil streams yet.
    pub unplugged: Vec<SocketId>,
    pub refusal: Option<Refusal>,
}

/// The system call that a loop has announced. One call may poll its stream several times.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Call {
    Read(ConnId),
    Write,
}

pub(super) struct Host {
    pub cpu: Processor,
    /// When its latest step ends, which may be after the kernel's `now`.
    pub clock: u64,
    pub core: usize,
    pub call: Option<Call>,
    /// By its loop's ids, as far as they are known.
    pub sockets: Vec<Option<SocketId>>,
    /// The socket that it last dialled or worked on.
    pub current: Option<SocketId>,
    pub backlog: VecDeque<SocketId>,
    pub acceptor: Option<Waker>,
    pub connections: u32,
    pub unsent: u64,
    pub interface: Interface,
    /// It takes no connection before then: it refuses them, or if silent does not answer.
    pub down_until: u64,
    pub is_silent: bool,
    pub sample: ServerSample,
    pub clients: u32,
}

#[derive(Default)]
pub(super) struct Core {
    /// The hosts that want it. The first has it, or gets it at `free_at`.
    pub queue: VecDeque<usize>,
    pub free_at: u64,
    is_in_pass: bool,
    /// `None` once a fault has taken it.
    last_user: Option<usize>,
    /// What faults take once the pass has ended.
    stolen: u64,
}

impl Host {
    fn new(cpu: Processor, core: usize) -> Self {
        Self {
            cpu,
            clock: 0,
            core,
            call: None,
            sockets: Vec::new(),
            current: None,
            backlog: VecDeque::new(),
            acceptor: None,
            connections: 0,
            unsent: 0,
            interface: Interface::default(),
            down_until: 0,
            is_silent: false,
            sample: ServerSample::default(),
            clients: 0,
        }
    }

    /// Notes what its loop calls a socket, and makes that the current one.
    pub fn name(&mut self, conn: ConnId, socket: SocketId) {
        self.sockets.resize(self.sockets.len().max(conn + 1), None);
        self.sockets[conn] = Some(socket);
        self.current = Some(socket);
    }

    pub fn count_connections(&mut self, change: i32) {
        self.connections = self.connections.strict_add_signed(change);
        self.cpu.set_connections(self.connections);
    }

    pub fn note_unsent(&mut self) {
        self.sample.output_buffer_peak = self.sample.output_buffer_peak.max(self.unsent);
    }
}

impl Kernel {
    pub fn new(scenario: &Scenario, faults: &[(u64, Fault)]) -> Self {
        let topology = Topology::new(scenario, faults);
        let processors = topology.processors(scenario).into_iter();
        let mut hosts: Vec<_> = processors.zip(0..).map(|(cpu, at)| Host::new(cpu, at)).collect();
        topology.partners().for_each(|(shard, proxy)| hosts[proxy].core = shard);
        Self {
            now: 0,
            agenda: Agenda::new(hosts.len()),
            cores: hosts.iter().map(|_| Core::default()).collect(),
            hosts,
            topology,
            links: Link::all(scenario),
            sockets: Sockets::default(),
            tickets: Tickets::new(scenario.server.shards),
            tick: 0,
            needs_tick: false,
            unplugged: Vec::new(),
            refusal: None,
        }
    }

    /// The time as a host sees it.
    pub fn time_at(&self, host: usize) -> u64 {
        self.hosts[host].clock.max(self.now)
    }

    /// Ready once it is `at`.
    pub fn poll_until(&mut self, host: usize, at: u64) -> Poll<()> {
        if at <= self.now {
            return Poll::Ready(());
        }
        self.agenda.summon(host, at);
        Poll::Pending
    }

    /// Whether a host waits for a socket or a deadline, rather than for its core or a step's end.
    pub fn is_asleep(&self, host: usize) -> bool {
        !self.cores[self.hosts[host].core].queue.contains(&host)
    }

    /// Ready once the host has its core, and has been charged for starting a pass.
    pub fn poll_pass(&mut self, index: usize, slept: bool) -> Poll<()> {
        let core = self.hosts[index].core;
        if self.is_asleep(index) {
            self.cores[core].queue.push_back(index);
        }
        if self.cores[core].queue[0] != index {
            return Poll::Pending;
        }
        std::task::ready!(self.poll_until(index, self.cores[core].free_at));
        let (host, core) = (&mut self.hosts[index], &mut self.cores[core]);
        (host.clock, core.is_in_pass) = (self.now, true);
        let last_user = core.last_user.replace(index);
        if last_user != Some(index) || slept {
            host.cpu.wake(&mut host.clock, self.now - core.free_at);
        }
        if last_user.is_some_and(|last| last != index) {
            host.cpu.switch(&mut host.clock);
        }
        host.cpu.pass(&mut host.clock);
        Poll::Ready(())
    }

    /// The host no longer has its core, nor wants it.
    pub fn leave_core(&mut self, host: usize) {
        let core = &mut self.cores[self.hosts[host].core];
        if core.queue.front() == Some(&host) && std::mem::take(&mut core.is_in_pass) {
            core.free_at = self.now.saturating_add(std::mem::take(&mut core.stolen));
        }
        core.queue.retain(|other| *other != host);
        if let Some(&next) = core.queue.front() {
            self.agenda.summon(next, self.now);
        }
    }

    /// Takes a host's core for `length`, once any pass on it has ended. Returns when that starts.
    pub fn occupy(&mut self, host: usize, length: u64) -> u64 {
        let core = &mut self.cores[self.hosts[host].core];
        let start = core.free_at.max(self.now);
        core.last_user = None;
        if core.is_in_pass {
            core.stolen = core.stolen.saturating_add(length);
        } else {
            core.free_at = start.saturating_add(length);
        }
        start
    }
}
