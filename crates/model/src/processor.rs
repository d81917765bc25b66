//! The price of each step that one process takes, and the CPU time that it has used.

use std::sync::LazyLock;

use resplan_scenario::{Costs, Host, Scenario, Service, Tls, Transport, Unix};

use crate::calls::Batch;
use crate::random::Stream;

const DEFAULT_READ_SIZE: u64 = 16 << 10;

/// After a system call, this many commands run before the caches are warm again.
const RAMP: f64 = 16.0;

const QUANTILE_BITS: u32 = 10;
/// An exponential distribution with mean 1, as a table, which is far faster than a logarithm.
static EXPONENTIAL: LazyLock<[f32; 1 << QUANTILE_BITS]> = LazyLock::new(|| {
    let count = f64::from(1u32 << QUANTILE_BITS);
    std::array::from_fn(|index| -libm::log((index as f64 + 0.5) / count) as f32)
});

/// CPU time, in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct CpuUsage {
    pub reading: f64,
    pub writing: f64,
    pub executing: f64,
    pub connecting: f64,
    /// Passes, wake-ups and timers.
    pub looping: f64,
    /// The time for which its fullest thread was busy.
    pub load: f64,
}

impl CpuUsage {
    pub fn total(&self) -> f64 {
        self.reading + self.writing + self.executing + self.connecting + self.looping
    }

    /// Adds `weight` times `other`.
    pub(crate) fn add(&mut self, other: Self, weight: f64) {
        self.reading += weight * other.reading;
        self.writing += weight * other.writing;
        self.executing += weight * other.executing;
        self.connecting += weight * other.connecting;
        self.looping += weight * other.looping;
        self.load += weight * other.load;
    }
}

/// What a read or a write costs over one transport.
#[derive(Clone, Copy)]
struct Io {
    read: f64,
    write: f64,
    byte_read: f64,
    byte_written: f64,
    connect: f64,
}

/// Threads that do a loop's socket work: a client's cores, or a server's I/O threads.
struct Helpers {
    /// One over their number.
    share: f64,
    /// What the loop itself pays to hand over a read or a write.
    handoff: f64,
    free_at: u64,
    worked: f64,
}

/// Each method takes the loop's clock and moves it past the step.
///
/// With helper threads the loop is not held up by its sockets. What they cost gathers in the
/// socket's `debt` instead, and delays that socket's next write.
pub struct Processor {
    io: [Io; 3],
    pass: f64,
    command: f64,
    deep_wake: f64,
    ramp: f64,
    commands_since_read: f64,
    /// The noise on the latest read's commands. They share it, as a host's speed drifts slowly.
    tempo: f64,
    read_size: u64,
    /// In 256ths, to keep a read in whole numbers.
    read_growth: u64,
    crowding: f64,
    host: Host,
    helpers: Option<Helpers>,
    /// What crowding and the time set aside for pauses make of a listed price.
    warm_scale: f64,
    /// The same for the pass under way, which is slower after a deep sleep.
    scale: f64,
    chill: f64,
    until_pause: f64,
    exponential: &'static [f32; 1 << QUANTILE_BITS],
    noise: u64,
    /// Apart from the noise, so that runs which differ in their steps still share their pauses.
    pauses: Stream,
    usage: CpuUsage,
    busy_until: u64,
}

impl Processor {
    pub fn client(scenario: &Scenario, name: &str, service: &Service, instance: u32) -> Self {
        let mut costs = scenario.profile.client.clone();
        costs.connect.0 = service.client.dial.map_or(costs.connect.0, |dial| dial.0 as f64);
        let stream = Stream::new(scenario.seed, "client noise", name, instance);
        let cores = service.client.cores.map_or(f64::INFINITY, f64::from);
        let processor = Self::new(scenario, &costs, &scenario.profile.tls, stream);
        if cores > 1.0 { processor.helped_by(cores, 0.0) } else { processor }
    }

    pub fn proxy(scenario: &Scenario, instance: u32) -> Self {
        let stream = Stream::new(scenario.seed, "proxy noise", "", instance);
        Self::new(scenario, &scenario.profile.proxy, &scenario.profile.tls, stream)
    }

    pub fn server(scenario: &Scenario, shard: u32) -> Self {
        let mut tls = scenario.profile.tls.clone();
        tls.handshake.0 =
            scenario.server.tls_handshake.map_or(tls.handshake.0, |time| time.0 as f64);
        let stream = Stream::new(scenario.seed, "server noise", "", shard);
        let mut processor = Self::new(scenario, &scenario.profile.server, &tls, stream);
        processor.ramp = scenario.profile.exec.ramp.0;
        match scenario.server.io_threads {
            0 | 1 => processor,
            threads => processor.helped_by((threads - 1).into(), scenario.profile.exec.handoff.0),
        }
    }

    fn new(scenario: &Scenario, costs: &Costs, tls: &Tls, mut stream: Stream) -> Self {
        let host = &scenario.profile.host;
        let Unix { write_saving, read_saving } = scenario.profile.unix;
        let tcp = Io {
            read: costs.read.0,
            write: costs.write.0,
            byte_read: costs.byte_read.0,
            byte_written: costs.byte_written.0,
            connect: costs.connect.0,
        };
        let unix = Io {
            read: tcp.read * (1.0 - read_saving),
            write: tcp.write * (1.0 - write_saving),
            ..tcp
        };
        let tls = Io {
            read: tcp.read + tls.record.0,
            write: tcp.write + tls.record.0,
            byte_read: tcp.byte_read + tls.byte.0,
            byte_written: tcp.byte_written + tls.byte.0,
            connect: tcp.connect + tls.handshake.0,
        };
        let mut processor = Self {
            io: [tcp, unix, tls],
            pass: costs.pass.0,
            command: costs.command.0,
            ramp: 0.0,
            commands_since_read: 0.0,
            tempo: 1.0,
            deep_wake: costs.deep_wake.0,
            read_size: costs.read_size.map_or(DEFAULT_READ_SIZE, |size| size.0.max(1)),
            read_growth: (costs.read_growth.clamp(1.0, 1e6) * 256.0) as u64,
            crowding: costs.crowding,
            // More noise than this would make some steps take less than no time.
            host: Host { noise: host.noise.min(1.0), ..host.clone() },
            helpers: None,
            warm_scale: 1.0,
            scale: 1.0,
            chill: 0.0,
            until_pause: 0.0,
            exponential: &EXPONENTIAL,
            noise: stream.bits(),
            pauses: stream,
            usage: CpuUsage::default(),
            busy_until: 0,
        };
        processor.set_connections(0);
        processor.until_pause = processor.gap_between_pauses();
        processor
    }

    fn helped_by(self, threads: f64, handoff: f64) -> Self {
        Self {
            helpers: Some(Helpers { share: 1.0 / threads, handoff, free_at: 0, worked: 0.0 }),
            ..self
        }
    }

    /// Call it whenever the number of open connections changes.
    pub fn set_connections(&mut self, open: u32) {
        let [cubed, half] = [open.into(), self.host.crowded_at].map(|count| count * count * count);
        let crowded = 1.0 + self.crowding * cubed / (cubed + half).max(1.0);
        let unpaused = if self.has_pauses() { 1.0 - self.host.pause_share } else { 1.0 };
        (self.warm_scale, self.scale) = (crowded * unpaused, crowded * unpaused);
    }

    /// The most that one read takes when the next command or reply has `size` bytes.
    #[inline(always)]
    pub fn read_limit(&self, size: u32) -> u64 {
        self.read_size.max(self.read_growth * u64::from(size) / 256)
    }

    /// From 0 to 1: how deep the sleep is of a core that has been idle for `idle`.
    #[inline(always)]
    pub fn sleep_depth(&self, idle: u64) -> f64 {
        let (idle, half) = (idle as i64 as f64, self.host.deep_after.0);
        if idle <= 0.3 * half {
            return 0.0;
        }
        let cubed = idle * idle * idle;
        cubed / (cubed + half * half * half)
    }

    /// Starts on a core that was idle for `idle`, or that another process has just left.
    #[inline(always)]
    pub fn wake(&mut self, clock: &mut u64, idle: u64) {
        let depth = self.sleep_depth(idle);
        *clock += nanos(depth * self.host.deep_delay.0 * self.draw());
        self.usage.looping += self.spend(clock, self.host.wake.0 + depth * self.deep_wake);
        self.chill = depth * self.host.cold;
    }

    /// Whether waking a reader that has been idle for `idle` would cost this process anything.
    #[inline(always)]
    pub fn may_signal(&self, idle: u64) -> bool {
        self.helpers.is_none() && self.host.deep_signal.0 > 0.0 && self.sleep_depth(idle) > 0.0
    }

    /// Follows a write that ends a sleep of that `depth` on the same host.
    #[inline(always)]
    pub fn signal(&mut self, clock: &mut u64, depth: f64) {
        if self.helpers.is_none() {
            self.usage.looping += self.spend(clock, depth * self.host.deep_signal.0);
        }
    }

    /// Follows [`Self::wake`] when the process that shares the core had it last.
    pub fn switch(&mut self, clock: &mut u64) {
        self.usage.looping += self.spend(clock, self.host.switch.0);
    }

    /// A timer has fallen due. With more cores, another thread keeps the time.
    #[inline]
    pub fn timer(&mut self, clock: &mut u64) {
        if self.helpers.is_none() {
            self.usage.looping += self.spend(clock, self.host.timer.0);
        }
    }

    #[inline(always)]
    pub fn pass(&mut self, clock: &mut u64) {
        self.scale = self.warm_scale * (1.0 + std::mem::take(&mut self.chill));
        self.usage.looping += self.spend(clock, self.pass);
    }

    /// Returns when the first packet leaves, which is later with helpers.
    pub fn dial(&mut self, clock: &mut u64, transport: Transport) -> u64 {
        let mut debt = 0.0;
        self.usage.connecting +=
            self.delegate(clock, self.io[transport as usize].connect, &mut debt);
        self.settle(*clock, &mut debt)
    }

    /// Even with I/O threads, a server accepts on its main one.
    pub fn accept(&mut self, clock: &mut u64, transport: Transport) {
        self.usage.connecting += self.spend(clock, self.io[transport as usize].connect);
    }

    #[inline(always)]
    pub fn read(&mut self, clock: &mut u64, transport: Transport, bytes: u64, debt: &mut f32) {
        (self.commands_since_read, self.tempo) = (0.0, self.draw_tempo());
        let io = &self.io[transport as usize];
        self.usage.reading +=
            self.transfer(clock, io.read + io.byte_read * bytes as i64 as f64, debt);
    }

    /// Returns when the bytes leave.
    #[inline(always)]
    pub fn write(
        &mut self,
        clock: &mut u64,
        transport: Transport,
        bytes: u64,
        debt: &mut f32,
    ) -> u64 {
        let io = &self.io[transport as usize];
        self.usage.writing +=
            self.transfer(clock, io.write + io.byte_written * bytes as i64 as f64, debt);
        self.settle(*clock, debt)
    }

    /// Parses or encodes `count` commands and their replies. A client pays as it reads the replies.
    #[inline(always)]
    pub fn commands(&mut self, clock: &mut u64, count: u32, debt: &mut f32) {
        let before = self.commands_since_read;
        self.commands_since_read += f64::from(count);
        let ramp = self.ramp * (self.commands_since_read.min(RAMP) - before.min(RAMP));
        let time = self.paced(self.command * f64::from(count) + ramp, self.tempo);
        self.assign(clock, time, debt);
        self.usage.executing += time;
    }

    /// Runs `count` of a batch's commands on a server.
    #[inline(always)]
    pub fn execute(&mut self, clock: &mut u64, batch: &Batch, count: u32) {
        let time = batch.exec * f64::from(count);
        if batch.exec_is_priced {
            let time = self.paced(time, self.tempo);
            self.advance(clock, time);
            self.usage.executing += time;
        } else {
            self.work(clock, time);
        }
    }

    /// Executes for exactly `time`.
    #[inline(always)]
    pub fn work(&mut self, clock: &mut u64, time: f64) {
        self.usage.executing += time;
        *clock = clock.saturating_add(nanos(time)).min(u64::MAX / 4);
        self.busy_until = *clock;
    }

    /// The CPU time used since this was last called. Steps that end after `now` are split.
    pub fn take_usage(&mut self, now: u64) -> CpuUsage {
        let helped = self.helpers.as_ref().map_or(0.0, |helpers| helpers.worked);
        let own = self.usage.total() - helped;
        let ahead = self.busy_until.saturating_sub(now) as f64;
        let done = if own > ahead { 1.0 - ahead / own } else { f64::from(ahead == 0.0) };
        let mut taken = CpuUsage::default();
        taken.add(self.usage, done);
        self.usage.add(taken, -1.0);
        taken.load = own * done;
        if let Some(helpers) = &mut self.helpers {
            let by_helpers = helped * done * helpers.share;
            // A client's loop only stands in for its many threads.
            taken.load =
                if helpers.handoff > 0.0 { taken.load.max(by_helpers) } else { by_helpers };
            helpers.worked -= helped * done;
        }
        taken
    }

    #[inline(always)]
    fn transfer(&mut self, clock: &mut u64, price: f64, debt: &mut f32) -> f64 {
        let handoff = match &self.helpers {
            Some(helpers) if helpers.handoff > 0.0 => self.spend(clock, helpers.handoff),
            _ => 0.0,
        };
        handoff + self.delegate(clock, price, debt)
    }

    #[inline(always)]
    fn delegate(&mut self, clock: &mut u64, price: f64, debt: &mut f32) -> f64 {
        let time = self.waver(price);
        self.assign(clock, time, debt);
        time
    }

    /// Gives work to the helpers, or without any to the loop.
    #[inline(always)]
    fn assign(&mut self, clock: &mut u64, time: f64, debt: &mut f32) {
        match &mut self.helpers {
            Some(helpers) => {
                helpers.worked += time;
                *debt += time as f32;
            }
            None => self.advance(clock, time),
        }
    }

    /// When the helpers have worked off a socket's debt.
    #[inline(always)]
    fn settle(&mut self, now: u64, debt: &mut f32) -> u64 {
        let Some(helpers) = &mut self.helpers else { return now };
        let (start, time) = (helpers.free_at.max(now), f64::from(std::mem::take(debt)));
        helpers.free_at = start + nanos(time * helpers.share);
        start + nanos(time)
    }

    #[inline(always)]
    fn spend(&mut self, clock: &mut u64, price: f64) -> f64 {
        let time = self.waver(price);
        self.advance(clock, time);
        time
    }

    #[inline(always)]
    fn advance(&mut self, clock: &mut u64, time: f64) {
        *clock += nanos(time);
        self.busy_until = *clock;
    }

    /// What a step really takes: its price on average, with noise and now and then a pause.
    #[inline(always)]
    fn waver(&mut self, price: f64) -> f64 {
        let tempo = self.draw_tempo();
        self.paced(price, tempo)
    }

    #[inline(always)]
    fn draw_tempo(&mut self) -> f64 {
        1.0 + self.host.noise * (self.draw() - 1.0)
    }

    #[inline(always)]
    fn paced(&mut self, price: f64, tempo: f64) -> f64 {
        let time = price * self.scale * tempo;
        self.until_pause -= time;
        if self.until_pause < 0.0 { time + self.pause() } else { time }
    }

    #[cold]
    fn pause(&mut self) -> f64 {
        let mut time = 0.0;
        while self.until_pause < 0.0 {
            time += self.host.pause.0 * self.pauses.exponential();
            self.until_pause += self.gap_between_pauses();
        }
        time
    }

    fn has_pauses(&self) -> bool {
        self.host.pause_share > 0.0 && self.host.pause.0 >= 1.0
    }

    fn gap_between_pauses(&mut self) -> f64 {
        let working = self.host.pause.0 * (1.0 - self.host.pause_share) / self.host.pause_share;
        if self.has_pauses() { working.max(1.0) * self.pauses.exponential() } else { f64::INFINITY }
    }

    #[inline(always)]
    fn draw(&mut self) -> f64 {
        // Knuth's 64-bit congruential generator: its top bits are plenty for a table index.
        self.noise = self.noise.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        self.exponential[(self.noise >> (64 - QUANTILE_BITS)) as usize].into()
    }
}

#[inline(always)]
fn nanos(time: f64) -> u64 {
    (time + 0.5) as i64 as u64
}
