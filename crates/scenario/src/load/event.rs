//! An event as it is written: one table, whose `kind` decides which keys apply.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Fault;
use crate::{Event, EventKind, Server, Time};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct EventTable {
    /// What happens.
    kind: Option<Kind>,
    /// From the start of the measured window. Default 0s.
    at: Time,
    /// How long it lasts. Unset: `drop_idle` and `restart` happen at once, and the rest last to the end.
    #[serde(rename = "for")]
    length: Option<Time>,
    /// Repeats the event at this period.
    every: Option<Time>,
    /// The service that it hits, for the kinds that hit clients or links. Default: all.
    service: Option<String>,
    /// The shard that it hits, from 0. Default: all, but 0 for `crash`, `slow_command` and `reshard`.
    shard: Option<u32>,
    /// `surge`, `ramp`: what the rate is multiplied by.
    factor: Option<f64>,
    /// `crash`: the host vanishes without resetting its connections. Default false.
    silent: Option<bool>,
    /// `reshard`: the shard that takes the slots. Default: the last.
    to: Option<u32>,
    /// `reshard`: the share of the slots that move (default 0.5). `client_pause`: of the instances (default 1).
    share: Option<f64>,
    /// `reshard`: the share of both shards' cores that the move takes. Default 0.2.
    cpu: Option<f64>,
    /// `slow_link`: added to the round trip.
    rtt: Option<Time>,
    /// `drop_idle`: connections idle for at least this long are dropped. Default 0s.
    idle: Option<Time>,
    /// `proxies`: the number in service from now on.
    instances: Option<u32>,
    /// `proxies`: instead of `instances`, how many fewer than `proxy.instances` are in service.
    lose: Option<u32>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "EventKind")]
enum Kind {
    Surge,
    Ramp,
    Stall,
    SlowCommand,
    Crash,
    Reshard,
    Blackhole,
    SlowLink,
    DropIdle,
    ClientPause,
    Restart,
    Proxies,
}

fn required<T>(value: &mut Option<T>, name: &str, example: &str) -> Result<T, Fault> {
    value.take().ok_or_else(|| {
        Fault::new(format!("this event needs `{name}`"))
            .help(format!("add a line like {name} = {example}"))
    })
}

impl EventTable {
    pub fn into_event(mut self, server: &Server, proxies: u32) -> Result<Event, Fault> {
        // Each kind takes its own keys, so that whatever is left does not apply.
        let kind = match required(&mut self.kind, "kind", "\"stall\"")? {
            Kind::Surge => EventKind::Surge { factor: required(&mut self.factor, "factor", "3")? },
            Kind::Ramp => EventKind::Ramp { factor: required(&mut self.factor, "factor", "3")? },
            Kind::Stall => EventKind::Stall,
            Kind::SlowCommand => EventKind::SlowCommand,
            Kind::Crash => EventKind::Crash { silent: self.silent.take().unwrap_or(false) },
            Kind::Reshard => EventKind::Reshard {
                to: self.to.take().unwrap_or(server.shards.saturating_sub(1)),
                share: self.share.take().unwrap_or(0.5),
                cpu: self.cpu.take().unwrap_or(0.2),
            },
            Kind::Blackhole => EventKind::Blackhole,
            Kind::SlowLink => {
                EventKind::SlowLink { rtt: required(&mut self.rtt, "rtt", "\"20ms\"")? }
            }
            Kind::DropIdle => EventKind::DropIdle { idle: self.idle.take().unwrap_or_default() },
            Kind::ClientPause => EventKind::ClientPause { share: self.share.take().unwrap_or(1.0) },
            Kind::Restart => EventKind::Restart,
            Kind::Proxies => match self.lose.take() {
                Some(lose) if lose >= proxies => {
                    return Err(Fault::at(&["lose"], "this leaves no proxy")
                        .help("lose fewer, or raise `proxy.instances`"));
                }
                Some(lose) => EventKind::Proxies { instances: proxies - lose },
                None => EventKind::Proxies {
                    instances: required(&mut self.instances, "instances", "4")?,
                },
            },
        };
        let hits_no_service = matches!(
            kind,
            EventKind::Stall
                | EventKind::SlowCommand
                | EventKind::Crash { .. }
                | EventKind::Reshard { .. }
                | EventKind::Proxies { .. }
        );
        let left_over = [
            ("factor", self.factor.is_some()),
            ("silent", self.silent.is_some()),
            ("to", self.to.is_some()),
            ("share", self.share.is_some()),
            ("cpu", self.cpu.is_some()),
            ("rtt", self.rtt.is_some()),
            ("idle", self.idle.is_some()),
            ("instances", self.instances.is_some()),
            ("lose", self.lose.is_some()),
            ("service", self.service.is_some() && hits_no_service),
        ];
        if let Some((name, _)) = left_over.into_iter().find(|(_, is_set)| *is_set) {
            return Err(Fault::at(&[name], "this does not apply to this kind of event")
                .help("remove it, or change `kind`"));
        }
        let Self { at, length, every, service, shard, .. } = self;
        Ok(Event { kind, at, length, every, service, shard })
    }
}
