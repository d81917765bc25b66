//! The loop of one shard.

use std::collections::VecDeque;

use resplan_model::{Batch, Calls, CpuUsage, Failure, NEVER, Role, ServerSample, server_limits};
use resplan_server::{Limits, OutputWatch};

use crate::inbox::{Happening, Notice};
use crate::network::Host;
use crate::pass::Pass;
use crate::socket::SocketId;

const REJECTION_BYTES: u64 = "-ERR max number of clients reached\r\n".len() as u64;

pub(crate) struct Server {
    limits: Limits,
    accepts_per_pass: usize,
    slowlog_threshold: f64,
    backlog: VecDeque<SocketId>,
    sample: ServerSample,
}

impl Server {
    pub fn new(settings: &resplan_scenario::Server) -> Self {
        Self {
            limits: server_limits(settings),
            accepts_per_pass: settings.accepts_per_pass as usize,
            slowlog_threshold: settings.slowlog_threshold.0 as f64,
            backlog: VecDeque::new(),
            sample: ServerSample::default(),
        }
    }

    /// Returns its next deadline.
    #[inline]
    pub fn run(&mut self, pass: &mut Pass, calls: &mut Calls) -> u64 {
        let polled = pass.clock;
        while let Some((id, notice)) = pass.next_notice(polled) {
            match notice {
                Notice::Incoming => self.backlog.push_back(id),
                Notice::Unblocked => self.unblock(pass, id, calls),
                Notice::IdleCheck => self.check_idle(pass, id),
                Notice::Connected => unreachable!("a server dials nobody"),
            }
        }
        let ready = pass.host().ready.len();
        if !self.backlog.is_empty() {
            self.accept(pass);
        }
        for _ in 0..ready {
            if let Some(id) = pass.next_ready() {
                self.sample.reads += 1;
                if pass.read(id).is_ok() && !pass.socket(id).is_blocked {
                    self.run_commands(pass, id, calls);
                }
            }
        }
        self.sample.output_buffer_peak = self.sample.output_buffer_peak.max(pass.host().unsent);
        if self.backlog.is_empty() { NEVER } else { 0 }
    }

    /// Counts `commands` that each took `time` toward the slow log.
    #[inline]
    pub fn log(&mut self, commands: u32, time: f64) {
        if time >= self.slowlog_threshold {
            self.sample.slowlog_entries += u64::from(commands);
        }
    }

    pub fn take_sample(&mut self, host: &Host, cpu: CpuUsage) -> ServerSample {
        let fresh = ServerSample {
            connections_peak: host.connections,
            output_buffer_peak: host.unsent,
            ..ServerSample::default()
        };
        ServerSample { cpu, ..std::mem::replace(&mut self.sample, fresh) }
    }

    fn accept(&mut self, pass: &mut Pass) {
        for _ in 0..self.accepts_per_pass {
            let Some(id) = self.backlog.pop_front() else { break };
            if !pass.is_open(id) {
                continue;
            }
            let is_admitted = self.limits.admits(pass.host().connections as usize);
            pass.accept(id);
            if is_admitted {
                self.sample.connections_peak =
                    self.sample.connections_peak.max(pass.host().connections);
                self.check_idle(pass, id);
            } else {
                self.sample.rejected_connections += 1;
                pass.pay_for_write(id, REJECTION_BYTES);
                pass.close(id, Failure::Maxclients);
            }
        }
    }

    fn check_idle(&mut self, pass: &mut Pass, id: SocketId) {
        let Some(timeout) = self.limits.idle_timeout else { return };
        let now = pass.clock;
        let socket = pass.socket(id);
        let active = if socket.is_blocked || socket.is_ready { now } else { socket.last_active };
        if self.limits.is_idle(now, active) {
            pass.close(id, Failure::Connection);
        } else {
            let at = active.saturating_add(timeout).saturating_add(1);
            pass.net.post_timer(at, id, Happening::Notice(Notice::IdleCheck));
        }
    }

    /// Runs the complete commands in a socket's buffer, up to one that blocks.
    #[inline]
    fn run_commands(&mut self, pass: &mut Pass, id: SocketId, calls: &mut Calls) {
        while let Some(parcel) = pass.peek(id) {
            let Batch { block, request_bytes, .. } = parcel.batch;
            if block > 0 && pass.socket(id).inbound.buffered >= request_bytes.into() {
                pass.socket(id).is_blocked = true;
                return pass.net.post_timer(
                    pass.clock + block,
                    id,
                    Happening::Notice(Notice::Unblocked),
                );
            }
            if !self.execute(pass, id, u32::MAX, calls) {
                return;
            }
        }
    }

    fn unblock(&mut self, pass: &mut Pass, id: SocketId, calls: &mut Calls) {
        pass.socket(id).is_blocked = false;
        self.execute(pass, id, 1, calls);
        self.run_commands(pass, id, calls);
    }

    /// Runs up to `most` commands of one parcel. False if none was complete.
    #[inline]
    fn execute(&mut self, pass: &mut Pass, id: SocketId, most: u32, calls: &mut Calls) -> bool {
        let Some(parcel) = pass.take(id, most) else { return false };
        let batch = &parcel.batch;
        pass.parse(id, batch.commands);
        pass.cpu.execute(&mut pass.clock, batch, batch.commands);
        self.sample.commands += u64::from(batch.commands);
        match batch.role {
            Role::Command => self.log(batch.commands, batch.exec),
            Role::Queued => pass.socket(id).queued += batch.commands,
            // The slow log sees a transaction's commands, not its EXEC.
            Role::Exec => {
                let queued = std::mem::take(&mut pass.socket(id).queued);
                self.log(queued, batch.exec / f64::from(queued));
            }
            Role::Multi | Role::Ping => {}
        }
        if let Some(write) = batch.write {
            calls.executed(write);
        }
        let unsent = pass.send(id, parcel, batch.reply_bytes);
        if self.limits.output.is_exceeded(pass.clock, unsent, &mut OutputWatch::default()) {
            self.sample.output_buffer_peak = self.sample.output_buffer_peak.max(pass.host().unsent);
            self.sample.output_buffer_disconnects += 1;
            pass.close(id, Failure::Connection);
        }
        true
    }
}
