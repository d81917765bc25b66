//! What a server's counters gained between two dumps, or since it started.

use indexmap::IndexMap;
use resplan_scenario::Time;

use super::Dump;

const COMMANDS: &str = "total_commands_processed";

pub struct Window {
    /// `None` stands for the server's start.
    pub earlier: Option<Dump>,
    pub later: Dump,
    pub seconds: Option<f64>,
    /// Why several dumps were not subtracted.
    pub doubt: Option<&'static str>,
}

/// One window for each server process among the dumps.
pub fn windows(dumps: Vec<Dump>, interval: Option<Time>) -> Vec<Window> {
    let mut whole = Vec::<Dump>::new();
    for mut dump in dumps {
        if !whole.last_mut().is_some_and(|last| last.absorb(&mut dump)) {
            whole.push(dump);
        }
    }
    let mut by_process = IndexMap::<_, Vec<_>>::new();
    for dump in whole {
        by_process.entry(dump.text("run_id").map(str::to_owned)).or_default().push(dump);
    }
    by_process.into_values().filter_map(|dumps| Window::over(dumps, interval)).collect()
}

fn clock(dump: &Dump) -> Option<f64> {
    dump.number("server_time_usec").map(|micros| micros / 1e6).or(dump.number("uptime_in_seconds"))
}

fn commands(dump: &Dump) -> Option<f64> {
    let calls = dump.starting("cmdstat_").filter_map(|name| dump.part(name, "calls"));
    dump.number(COMMANDS).or(calls.reduce(|a, b| a + b))
}

impl Window {
    fn over(mut dumps: Vec<Dump>, interval: Option<Time>) -> Option<Self> {
        let order = |dump: &Dump| clock(dump).or(commands(dump)).unwrap_or(0.0);
        dumps.sort_by(|a, b| order(a).total_cmp(&order(b)));
        let later = dumps.pop()?;
        let steps = dumps.len() as f64;
        let earlier = dumps.into_iter().next();
        let seconds = earlier.as_ref().and_then(|earlier| {
            let by_clock =
                clock(&later).zip(clock(earlier)).map(|(later, earlier)| later - earlier);
            by_clock
                .filter(|seconds| *seconds > 0.0)
                .or(interval.map(|each| each.as_secs() * steps))
        });
        let doubt = earlier.as_ref().and_then(|earlier| match () {
            () if commands(&later) < commands(earlier) => {
                Some("the counters were reset between the dumps")
            }
            () if seconds.is_none() && clock(&later).is_some() => {
                Some("the dumps are of the same moment")
            }
            () => None,
        });
        Some(match earlier.filter(|_| doubt.is_none()) {
            None => Self {
                earlier: None,
                seconds: later.number("uptime_in_seconds").map(|up| up.max(1.0)),
                later,
                doubt,
            },
            earlier => Self { earlier, later, seconds, doubt },
        })
    }

    pub fn gain_of(&self, figure: impl Fn(&Dump) -> Option<f64>) -> Option<f64> {
        Some(
            (figure(&self.later)? - self.earlier.as_ref().and_then(&figure).unwrap_or(0.0))
                .max(0.0),
        )
    }

    pub fn gain(&self, name: &str) -> Option<f64> {
        self.gain_of(|dump| dump.number(name))
    }

    pub fn commands(&self) -> Option<f64> {
        self.gain_of(commands)
    }

    pub fn mean_rate(&self) -> Option<f64> {
        Some(self.commands()? / self.seconds?)
    }

    /// Commands a second, and how that is known. One dump gives two figures, and a plan needs the higher.
    pub fn rate(&self) -> Option<(f64, &'static str)> {
        let (mean, now) = (self.mean_rate(), self.later.number("instantaneous_ops_per_sec"));
        match mean {
            Some(mean) if self.earlier.is_some() => {
                Some((mean, "commands between the dumps, over the time between them"))
            }
            Some(mean) if Some(mean) > now => Some((mean, "the mean since the server started")),
            _ => now.map(|now| (now, "instantaneous_ops_per_sec")),
        }
    }

    /// The cores' worth of CPU time.
    pub fn cpu(&self) -> Option<f64> {
        Some((self.gain("used_cpu_sys")? + self.gain("used_cpu_user")?) / self.seconds?)
    }

    pub fn source(&self) -> String {
        match &self.earlier {
            Some(earlier) if earlier.source != self.later.source => {
                format!("{}, {}", earlier.source, self.later.source)
            }
            _ => self.later.source.clone(),
        }
    }
}
