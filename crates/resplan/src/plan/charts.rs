//! A plan's capacity charts.

use rayon::prelude::*;
use resplan_plan::sizing::{Check, Constraint, Limit, Plan, Trial, rule_of_thumb};
use resplan_report::{Axis, Cell, Chart, Datum, Flag, Heat, Level, Lines, Mark, Series, Unit};

use super::words;

/// Each chart that applies to the plan.
pub fn charts(plan: &Plan) -> Vec<Chart> {
    let charts = [against_load, feasible_region, pool_needed, against_growth, scale_out];
    charts.par_iter().filter_map(|chart| chart(plan)).collect()
}

/// The objective that the charts show: the tightest on latency, or else the one on errors.
fn objective<'a>(plan: &Plan, trial: &'a Trial) -> Option<&'a Check> {
    let rank = |check: &Check| match words::unit(check) {
        Unit::Micros => 1.0 + check.ratio(),
        _ => f64::from(check.constraint == Constraint::ErrorRate),
    };
    let shown = plan.chosen.checks.iter().max_by(|a, b| rank(a).total_cmp(&rank(b)))?;
    let is_shown =
        |check: &&Check| (check.constraint, &check.service) == (shown.constraint, &shown.service);
    trial.checks.iter().find(is_shown)
}

fn load_of(trial: &Trial) -> f64 {
    let (rate, callers) = words::offered(trial);
    if rate > 0.0 { rate } else { callers }
}

fn load_axis(plan: &Plan, label: &str) -> Axis {
    match words::offered(&plan.chosen) {
        (rate, _) if rate > 0.0 => Axis::new(format!("{label} (commands a second)"), Unit::Rate),
        _ => Axis::new(format!("{label} (callers)"), Unit::Count),
    }
    .linear()
}

fn capitalised(text: &str) -> String {
    match text.split_at_checked(1) {
        Some((first, rest)) if !rest.starts_with(char::is_numeric) => first.to_uppercase() + rest,
        _ => text.into(),
    }
}

fn against_load(plan: &Plan) -> Option<Chart> {
    let goal = objective(plan, &plan.chosen)?;
    let (subject, unit) = (capitalised(&words::subject(goal)), words::unit(goal));
    let mut y = Axis::new(&subject, unit).linear();
    y.max = Some(goal.limit.max(goal.value) * 2.0).filter(|&max| max > 0.0);
    let mut lines = Lines::new(load_axis(plan, "Load"), y);
    let datum = |trial: &Trial| {
        let (check, calls) = (objective(plan, trial)?, &trial.point.as_ref()?.calls);
        let interval = match (check.constraint, &check.service) {
            _ if !trial.scenario.events.is_empty() => 0.0,
            (Constraint::P99, None) => calls.interval.latency_p99_us,
            (Constraint::Mean, None) => calls.interval.latency_mean_us,
            (Constraint::ErrorRate, None) => calls.interval.error_rate,
            _ => 0.0,
        };
        let flag = calls.saturated.then_some(Flag::Saturated);
        Some(Datum { x: load_of(trial), y: check.value, interval, flag })
    };
    let planned = if plan.is_feasible() { "as recommended" } else { "the nearest miss" };
    let (own, roomy) = rayon::join(|| plan.load_curve(), || plan.roomy_load_curve());
    for (name, curve, limit) in
        [(planned, own, &plan.limit), ("with larger pools", roomy, &plan.roomy_limit)]
    {
        if !curve.is_empty() {
            lines.series.push(Series::simulated(name, curve.iter().filter_map(datum)));
        }
        let knee = limit.as_ref().filter(|limit| limit.breach.is_some());
        if let Some(Datum { x, y, .. }) = knee.and_then(|limit| datum(&limit.last_pass)) {
            lines.marks.push(Mark { x, y, label: format!("knee: {}", Unit::Rate.format(x)) });
        }
    }
    lines
        .levels
        .push(Level { y: goal.limit, label: format!("objective: {}", unit.format(goal.limit)) });
    let caption = format!(
        "The plan is for {}. A knee is the highest load that meets every constraint, of which this is one.",
        words::load(&plan.chosen)
    );
    Some(lines.titled(format!("{subject} against load")).captioned(caption))
}

fn feasible_region(plan: &Plan) -> Option<Chart> {
    let region = plan.region()?;
    let cell = |trial: &Option<Trial>, chosen| {
        let Some(trial) = trial else {
            return Cell { class: "contradictory settings".into(), ..Cell::default() };
        };
        let class = match trial.tightest() {
            _ if trial.passes() => "meets every constraint".into(),
            check if check.constraint == Constraint::Maxclients => "over maxclients".into(),
            _ if trial.point.as_ref().is_some_and(|point| point.calls.saturated) => {
                "saturated".into()
            }
            check => format!("misses on {}", words::subject(check)),
        };
        let is_steady = trial.point.as_ref().is_some_and(|point| !point.calls.saturated);
        let figure = objective(plan, trial).filter(|_| is_steady);
        let text = figure.map(|check| words::unit(check).format(check.value)).unwrap_or_default();
        Cell { text, class, good: trial.passes(), chosen }
    };
    let cells = region.cells.iter().enumerate().map(|(row, trials)| {
        let cells = trials.iter().enumerate();
        cells.map(|(column, trial)| cell(trial, (row, column) == region.chosen)).collect()
    });
    let column = |value| match region.column_key {
        Some(_) => words::value(value),
        None => Unit::Times.format(value.as_f64().unwrap_or(1.0)),
    };
    let heat = Heat {
        cells: cells.collect(),
        columns: region.columns.iter().map(column).collect(),
        rows: region.rows.iter().map(words::value).collect(),
        x_label: region.column_key.clone().unwrap_or_else(|| "Multiple of the planned load".into()),
        y_label: region.row_key.clone(),
    };
    let caption = format!(
        "Each cell gives the {} of one short run, with the other keys as planned. The outlined cell is the plan's.",
        words::subject(objective(plan, &plan.chosen)?)
    );
    Some(heat.titled("The feasible region").captioned(caption))
}

fn pool_needed(plan: &Plan) -> Option<Chart> {
    let key = plan.pool_key().filter(|_| plan.is_feasible())?;
    let mut lines = Lines::new(load_axis(plan, "Load"), Axis::new(key, Unit::Count).linear());
    for curve in plan.pool_curves().iter().filter(|curve| !curve.smallest.is_empty()) {
        let group = format!("RTT {}", Unit::Seconds.format(curve.rtt.as_secs()));
        let against_load = |size: &dyn Fn(&Trial) -> Option<f64>| -> Vec<_> {
            curve.smallest.iter().filter_map(|trial| Some((load_of(trial), size(trial)?))).collect()
        };
        lines
            .series
            .push(Series::simulated(&group, against_load(&|trial| trial.settings[key].as_f64())));
        let by_rule = against_load(&|trial| rule_of_thumb(trial, key));
        lines.series.push(Series::rule("QPS × latency × safety factor", &group, by_rule));
    }
    let caption = "The smallest pool that meets the objective in a short run of steady traffic. A longer round trip moves the latency objective by as much. A line ends where no pool will do.";
    (!lines.series.is_empty())
        .then(|| lines.titled("Pool size against load and RTT").captioned(caption))
}

fn against_growth(plan: &Plan) -> Option<Chart> {
    let path = Some(plan).filter(|plan| plan.is_feasible())?.growth_path();
    let &(furthest, _) = path.last().filter(|_| path.len() > 1)?;
    let growth = Axis::new("Multiple of the planned load and data", Unit::Times).linear();
    let mut lines = Lines::new(growth, Axis::new("Processes needed", Unit::Count).linear());
    let shards =
        path.iter().map(|(growth, trial)| (*growth, f64::from(trial.scenario.server.shards)));
    lines.series.push(Series::simulated("shards", shards));
    let proxies = path.iter().filter_map(|(growth, trial)| {
        Some((*growth, f64::from(trial.scenario.proxy.as_ref()?.instances)))
    });
    let has_proxy = plan.chosen.scenario.proxy.is_some();
    lines.series.extend(has_proxy.then(|| Series::simulated("proxies", proxies)));
    let caption = format!(
        "Short runs of steady traffic, with pools that grow with the load, up to {} the plan. Each step adds to the busier tier until the objective is met.",
        Unit::Times.format(furthest)
    );
    let title =
        if has_proxy { "Shards and proxies against growth" } else { "Shards against growth" };
    Some(lines.titled(title).captioned(caption))
}

fn scale_out(plan: &Plan) -> Option<Chart> {
    let scale_out = plan.scale_out()?;
    let added = Axis::new("Processes added to the plan", Unit::Count).linear();
    let mut lines = Lines::new(added, load_axis(plan, "Highest load"));
    for (name, limits) in
        [("adding shards", &scale_out.shards), ("adding proxies", &scale_out.proxies)]
    {
        let load = |limit: &Option<Limit>| {
            limit.as_ref().map_or(f64::NAN, |limit| load_of(&limit.last_pass))
        };
        lines
            .series
            .push(Series::simulated(name, (0..).map(f64::from).zip(limits.iter().map(load))));
    }
    let caption = "The highest load that meets the objective in a short run of steady traffic, with pools that grow with the load. A line flattens once the other tier is the limit.";
    Some(lines.titled("Adding proxies against adding shards").captioned(caption))
}
