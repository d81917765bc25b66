//! The lines above a measurement file's header: what was measured, where and how.

use std::fs;

use resplan_net::KEY_PREFIX;
use resplan_scenario::ScenarioFile;

use super::Session;
use super::job::Job;
use super::summary::{Sample, halves_differ, median};

pub(super) fn lines(
    session: &Session<'_>,
    file: &ScenarioFile,
    points: &[(&Job, Vec<Sample>)],
) -> Vec<String> {
    let Some((first, _)) = points.first() else { return Vec::new() };
    let info = &session.fleets[first.fleet].shards[0].info;
    let (version, product) = (env!("CARGO_PKG_VERSION"), info.product());
    let mut lines = vec![
        format!("{}: measured by resplan {version} on {}.", file.title, machine()),
        match (session.options.targets.is_empty(), session.cores.are_pinned()) {
            (true, true) => format!(
                "{product}, started for this run without persistence. \
                 The generator is one thread, pinned to a core of its own."
            ),
            (true, false) => {
                format!("{product}, started for this run without persistence. Nothing is pinned.")
            }
            (false, _) => format!(
                "{product} on {}, already running. The generator is one thread; nothing is \
                 pinned. Keys start with {KEY_PREFIX} and expire, so SET is sent with EX.",
                info.text("os").unwrap_or("an unknown system")
            ),
        },
    ];
    let windows = points.iter().flat_map(|(_, samples)| samples).map(|sample| sample.seconds);
    let repetitions = median(points.iter().map(|(_, samples)| samples.len() as f64));
    lines.push(format!(
        "Medians of {} of about {:.0} ms, in rounds over {}. \
         spread.* is a median's standard error, as a share of it.",
        counted(repetitions.unwrap_or(0.0) as usize, "repetition"),
        median(windows).unwrap_or(0.0) * 1e3,
        counted(session.jobs.len(), "point"),
    ));
    lines.extend(session.drift.range().map(|[low, usual, high]| {
        format!(
            "A reference load between them ran at {usual:.0} commands a second \
             ({:+.0}% to {:+.0}% in eight runs of ten); that drift is taken out.",
            (low / usual - 1.0) * 100.0,
            (high / usual - 1.0) * 100.0,
        )
    }));
    let noise = |path| median(points.iter().filter_map(|(_, each)| halves_differ(each, path)));
    if let [Some(throughput), Some(mean), Some(p99)] =
        ["throughput", "round_trip_us.mean", "round_trip_us.p99"].map(noise)
    {
        lines.push(format!(
            "Odd and even repetitions differ by {:.1}% in throughput, {:.1}% in mean round trip \
             and {:.1}% in its p99, at the median point.",
            throughput * 100.0,
            mean * 100.0,
            p99 * 100.0,
        ));
    }
    lines.push(
        "Latency runs from a call's intended start to its last reply; \
         a round trip, from the write to the first reply read."
            .into(),
    );
    if points.iter().any(|(job, _)| job.is_emulated) {
        lines.push(format!(
            "An emulated round trip is a relay on this machine that holds bytes back, \
             less the {} that it took by itself when idle.",
            session.fleets[0].relay_overhead
        ));
    }
    if points.iter().any(|(job, _)| job.scenario.proxy.is_some()) {
        lines.push("The proxy is resplan's own.".into());
    }
    lines
}

/// Such as `2 cores of AMD EPYC, linux`.
fn machine() -> String {
    let cpus = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let model = model.map_or(std::env::consts::ARCH, |(_, model)| model);
    let cores = counted(std::thread::available_parallelism().map_or(1, usize::from), "core");
    format!("{cores} of {model}, {}", std::env::consts::OS)
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
