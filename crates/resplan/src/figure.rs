//! The figures of a run that reports name, plot and compare.

use resplan_metrics::CallResults;
use resplan_report::{Axis, Unit};
use resplan_scenario::{Metric, Service, Slo};

use crate::study::Run;

/// A metric of one service, or of all together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figure<'a> {
    pub metric: Metric,
    pub service: Option<&'a str>,
}

impl From<Metric> for Figure<'_> {
    fn from(metric: Metric) -> Self {
        Self { metric, service: None }
    }
}

impl<'a> Figure<'a> {
    /// A figure of the servers or the proxies belongs to no service.
    pub fn of(metric: Metric, service: Option<&'a str>) -> Self {
        let path = Self::from(metric).own_path();
        let is_shared = path.starts_with("server.") || path.starts_with("proxy.");
        Self { metric, service: service.filter(|_| !is_shared) }
    }

    fn own_path(self) -> String {
        serde_json::json!(self.metric).as_str().unwrap_or_default().into()
    }

    /// As `result.json` and a measurement CSV name it.
    pub fn path(self) -> String {
        let prefix = self.service.map(|service| format!("services.{service}."));
        prefix.unwrap_or_default() + &self.own_path()
    }

    fn describe(self) -> (&'static str, Unit) {
        match self.metric {
            Metric::Throughput => ("throughput", Unit::Rate),
            Metric::KeysPerSecond => ("key rate", Unit::Rate),
            Metric::LatencyMean => ("mean latency", Unit::Micros),
            Metric::LatencyP50 => ("median latency", Unit::Micros),
            Metric::LatencyP99 => ("p99 latency", Unit::Micros),
            Metric::LatencyP999 => ("p99.9 latency", Unit::Micros),
            Metric::RoundTripMean => ("mean round trip", Unit::Micros),
            Metric::RoundTripP50 => ("median round trip", Unit::Micros),
            Metric::RoundTripP99 => ("p99 round trip", Unit::Micros),
            Metric::PoolWaitMean => ("mean pool wait", Unit::Micros),
            Metric::PoolWaitP99 => ("p99 pool wait", Unit::Micros),
            Metric::ErrorRate => ("error rate", Unit::Share),
            Metric::PoolInUse => ("peak pool use", Unit::Count),
            Metric::Dials => ("dial count", Unit::Count),
            Metric::DuplicateWrites => ("duplicate-write count", Unit::Count),
            Metric::ClientCpu => ("client CPU", Unit::Share),
            Metric::ProxyCpu => ("proxy CPU", Unit::Share),
            Metric::ProxyCpuTotal => ("total proxy CPU", Unit::Share),
            Metric::ServerCpu => ("server CPU", Unit::Share),
            Metric::Connections => ("peak connection count", Unit::Count),
            Metric::CommandsPerRead => ("server batch size", Unit::Count),
            Metric::OutputBuffer => ("peak reply-buffer memory", Unit::Bytes),
            Metric::Memory => ("peak server memory", Unit::Bytes),
        }
    }

    /// For the middle of a sentence.
    pub fn noun(self) -> String {
        let owner = self.service.map(|service| format!(" of {service}"));
        format!("{}{}", self.describe().0, owner.unwrap_or_default())
    }

    /// For a heading, or the start of a sentence.
    pub fn title(self) -> String {
        let noun = self.noun();
        if noun.starts_with("p99") { noun } else { noun[..1].to_uppercase() + &noun[1..] }
    }

    pub fn unit(self) -> Unit {
        self.describe().1
    }

    pub fn axis(self) -> Axis {
        let label = match self.metric {
            Metric::Throughput => "Commands a second",
            Metric::KeysPerSecond => "Keys a second",
            Metric::LatencyMean | Metric::LatencyP50 | Metric::LatencyP99 | Metric::LatencyP999 => {
                "From a call's start to its last reply"
            }
            Metric::RoundTripMean | Metric::RoundTripP50 | Metric::RoundTripP99 => {
                "From the write to the first reply"
            }
            Metric::PoolWaitMean | Metric::PoolWaitP99 => "Wait for a connection",
            Metric::ErrorRate => "Share of calls that fail",
            Metric::PoolInUse => "Connections in use in one instance",
            Metric::Dials => "Connections that clients tried to open",
            Metric::DuplicateWrites => "Writes that ran twice",
            Metric::ClientCpu | Metric::ProxyCpu | Metric::ProxyCpuTotal | Metric::ServerCpu => {
                "Share of one core"
            }
            Metric::Connections => "Connections to the busiest shard",
            Metric::CommandsPerRead => "Commands in each read",
            Metric::OutputBuffer => "Unsent replies on one shard",
            Metric::Memory => "Data, connections and unsent replies",
        };
        let axis = Axis::new(label, self.unit());
        if self.unit() == Unit::Share { axis.linear() } else { axis }
    }

    /// A value for a sentence.
    pub fn say(self, value: f64) -> String {
        let of_what = match self.metric {
            _ if value.is_nan() => return "unknown".into(),
            Metric::Throughput => " commands/s",
            Metric::KeysPerSecond => " keys/s",
            _ => "",
        };
        self.unit().format(value) + of_what
    }

    pub fn more_is_better(self) -> bool {
        self.unit() == Unit::Rate || self.metric == Metric::CommandsPerRead
    }

    /// Grows as the figure gets better.
    pub fn merit(self, value: f64) -> f64 {
        if self.more_is_better() { value } else { -value }
    }

    /// NaN where the run has no such figure.
    pub fn value(self, run: &Run) -> f64 {
        let is_only_service = self.service.is_some() && run.point.services.is_empty();
        match run.calls(self.service) {
            None => f64::NAN,
            Some(calls) if calls.counts.succeeded == 0 && self.unit() == Unit::Micros => f64::NAN,
            Some(_) if is_only_service => run.figure(&self.own_path()),
            Some(_) => run.figure(&self.path()),
        }
    }

    /// Half the width of the 95% confidence interval, or zero if none is kept. With events there
    /// is none, since batches then differ by more than chance.
    pub fn interval(self, run: &Run) -> f64 {
        let steady = run.calls(self.service).filter(|_| run.scenario.events.is_empty());
        steady.map_or(0.0, |calls| interval(self.metric, calls))
    }

    /// The bound that a service's objective puts on this figure.
    pub fn objective(self, service: &Service) -> Option<f64> {
        let slo: &Slo = service.slo.as_ref()?;
        let micros = |time: Option<resplan_scenario::Time>| Some(time?.0 as f64 / 1e3);
        match self.metric {
            Metric::Throughput => slo.throughput,
            Metric::LatencyMean => micros(slo.mean),
            Metric::LatencyP50 => micros(slo.p50),
            Metric::LatencyP99 => micros(slo.p99),
            Metric::LatencyP999 => micros(slo.p999),
            Metric::ErrorRate => Some(slo.error_rate).filter(|&rate| rate > 0.0),
            _ => None,
        }
    }
}

pub fn interval(metric: Metric, calls: &CallResults) -> f64 {
    match metric {
        Metric::Throughput => calls.interval.throughput,
        Metric::KeysPerSecond if calls.throughput > 0.0 => {
            calls.interval.throughput * calls.keys_per_second / calls.throughput
        }
        Metric::ErrorRate => calls.interval.error_rate,
        Metric::LatencyMean => calls.interval.latency_mean_us,
        Metric::LatencyP99 => calls.interval.latency_p99_us,
        Metric::RoundTripMean => calls.interval.round_trip_mean_us,
        Metric::RoundTripP99 => calls.interval.round_trip_p99_us,
        _ => 0.0,
    }
}

/// The interval of a difference between two independent figures.
pub fn combined([a, b]: [f64; 2]) -> f64 {
    (a * a + b * b).sqrt()
}

/// `+4.2%`: how far `value` lies from `reference`.
pub fn deviation(value: f64, reference: f64) -> String {
    let share = value / reference - 1.0;
    let sign = if share < 0.0 { "−" } else { "+" };
    match share.abs() {
        size if size < 0.0005 => "0%".into(),
        size if size.is_finite() => format!("{sign}{}", Unit::Share.format(size)),
        _ => "–".into(),
    }
}
