//! Things that happen during a run.

use crate::Time;

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub kind: EventKind,
    /// From the start of the measured window.
    pub at: Time,
    /// `for`. Unset: `drop_idle` and `restart` happen at once, and the rest last to the end.
    pub length: Option<Time>,
    /// Repeats the event at this period.
    pub every: Option<Time>,
    /// The service that it hits, for the kinds that hit clients or links. Default: all.
    pub service: Option<String>,
    /// The shard that it hits, from 0. Default: all, but 0 for `crash`, `slow_command` and `reshard`.
    pub shard: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum EventKind {
    /// The rate is multiplied by `factor`.
    Surge { factor: f64 },
    /// The rate climbs evenly to `factor` times itself, and stays there.
    Ramp { factor: f64 },
    /// The server does nothing, as during a fork.
    Stall,
    /// The server runs one command for this long, and logs it.
    SlowCommand,
    /// The server dies, and a replica takes over once `for` (detection and promotion) has passed.
    /// `silent` (default false): the host vanishes without resetting its connections.
    Crash { silent: bool },
    /// `share` (default 0.5) of the shard's slots move to shard `to` (default: the last), one at a
    /// time, which takes `cpu` (default 0.2) of both cores.
    Reshard { to: u32, share: f64, cpu: f64 },
    /// The clients' links lose every packet.
    Blackhole,
    /// `rtt` is added to the clients' links.
    SlowLink { rtt: Time },
    /// Connections idle for at least `idle` (default 0s: all of them) are dropped without a reset.
    DropIdle { idle: Time },
    /// `share` (default 1) of the instances do nothing while their timers run.
    ClientPause { share: f64 },
    /// Every instance restarts with empty pools, one after another over `for`.
    Restart,
    /// The number of proxies in service becomes `instances`; one that leaves resets its connections.
    Proxies { instances: u32 },
}
