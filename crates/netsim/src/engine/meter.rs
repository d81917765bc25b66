//! Makes a loop's steps take their price, and gives it the time.

use std::future::poll_fn;
use std::task::{Context, Poll};

use resplan_net::{Clock, ConnId, Meter, Step};
use resplan_server::Census;

use super::kernel::{Call, Shared};

pub(super) struct HostClock {
    pub kernel: Shared,
    pub host: usize,
}

impl Clock for HostClock {
    fn now(&self) -> u64 {
        self.kernel.borrow().time_at(self.host)
    }

    fn poll_until(&mut self, _: &mut Context<'_>, deadline: u64) -> Poll<()> {
        self.kernel.borrow_mut().poll_until(self.host, deadline)
    }

    fn needs_yields(&self) -> bool {
        false
    }
}

/// Steps move the host's own clock ahead. The loop sleeps that off before it next uses a socket.
pub(super) struct HostMeter {
    kernel: Shared,
    host: usize,
    census: Census,
    /// Connections accepted in this pass, before any was read or closed.
    accepted: u64,
}

impl Meter for HostMeter {
    async fn step(&mut self, step: Step<'_>) {
        match step {
            Step::Pass { slept } => {
                poll_fn(|_| self.kernel.borrow_mut().poll_pass(self.host, slept)).await;
                self.catch_up().await;
            }
            Step::Timer => {
                let host = &mut self.kernel.borrow_mut().hosts[self.host];
                host.cpu.timer(&mut host.clock);
            }
            Step::Look { conn } => {
                self.catch_up().await;
                self.await_delivery(conn).await;
                self.kernel.borrow_mut().hosts[self.host].call = Some(Call::Read(conn));
            }
            Step::Write { .. } => {
                self.catch_up().await;
                self.kernel.borrow_mut().hosts[self.host].call = Some(Call::Write);
            }
            Step::Done => {
                self.catch_up().await;
                self.kernel.borrow_mut().leave_core(self.host);
            }
            Step::Command { conn, args } => self.begin_command(conn, args.wire().len()),
            Step::Routed { commands, .. } => self.parse(commands),
            Step::Parsed { replies } => self.parse(replies),
            Step::Served(census) => self.count(census),
            // The kernel has charged for these two.
            Step::Accept => self.accepted += 1,
            Step::Read { .. } => {}
        }
    }
}

impl HostMeter {
    pub fn new(kernel: Shared, host: usize) -> Self {
        Self { kernel, host, census: Census::default(), accepted: 0 }
    }

    fn catch_up(&self) -> impl Future<Output = ()> {
        poll_fn(|_| {
            let mut kernel = self.kernel.borrow_mut();
            let clock = kernel.hosts[self.host].clock;
            kernel.poll_until(self.host, clock)
        })
    }

    /// Lets turmoil tick if it may still hold bytes that have arrived for `conn`.
    fn await_delivery(&self, conn: ConnId) -> impl Future<Output = ()> {
        let tick = self.kernel.borrow().tick;
        poll_fn(move |_| {
            let kernel = &mut *self.kernel.borrow_mut();
            let id = kernel.hosts[self.host].sockets.get(conn).copied().flatten();
            let socket = id.and_then(|id| kernel.sockets.open(id));
            kernel.needs_tick = kernel.tick == tick
                && socket.is_none_or(|socket| socket.readable > 0 && socket.newest_tick == tick);
            if kernel.needs_tick { Poll::Pending } else { Poll::Ready(()) }
        })
    }

    fn begin_command(&self, conn: ConnId, size: usize) {
        {
            let kernel = &mut *self.kernel.borrow_mut();
            let host = &mut kernel.hosts[self.host];
            host.current = host.sockets[conn];
            host.sample.commands += 1;
            let socket = &mut kernel.sockets[host.current.expect("it has been read")];
            kernel.tickets.command_arrived = socket.take_arrival(size as u64);
        }
        self.parse(1);
    }

    fn parse(&self, count: u64) {
        let kernel = &mut *self.kernel.borrow_mut();
        let host = &mut kernel.hosts[self.host];
        if let Some(socket) = host.current.and_then(|id| kernel.sockets.open(id)) {
            host.cpu.commands(&mut host.clock, count as u32, &mut socket.debt);
        }
    }

    fn count(&mut self, census: Census) {
        let before = std::mem::replace(&mut self.census, census);
        let host = &mut self.kernel.borrow_mut().hosts[self.host];
        host.clients = census.clients as u32;
        host.note_unsent();
        let sample = &mut host.sample;
        let rejected = census.rejected_connections - before.rejected_connections;
        let most = before.clients as u64 + std::mem::take(&mut self.accepted) - rejected;
        sample.connections_peak = sample.connections_peak.max(most as u32);
        sample.rejected_connections += rejected;
        sample.output_buffer_disconnects +=
            census.output_disconnections - before.output_disconnections;
        sample.slowlog_entries += census.slow_commands - before.slow_commands;
    }
}
