//! The smallest pool that will do, against calls a second × hold time × safety factor.

use anyhow::Result;
use resplan_plan::queueing::{Mmc, servers_for_loss, servers_for_wait};
use resplan_report::{Axis, Chart, Datum, Lines, Series, Table, Unit};
use resplan_scenario::{ClientMode, Metric, Time};

use super::{Answer, MOST_LINES};
use crate::Runner;
use crate::pages::charts::Overlay;
use crate::pages::{Evidence, sentence};
use crate::runner::try_each;
use crate::study::{Line, Run};

/// Without an objective, a pool will do if it adds less than this share of a hold to the p99 wait.
const BEARABLE_WAIT: f64 = 0.1;

/// What one line of the sweep needs. Every size is that of one pool.
struct Need<'a> {
    line: &'a Line,
    /// The line's scenario with an unlimited pool.
    roomy: Run,
    /// Calls a second × hold time.
    erlangs: f64,
    /// `None` if no size will do.
    smallest: Option<u32>,
}

pub fn answer(evidence: &Evidence, runner: &Runner) -> Result<Option<Answer>> {
    let has_one_pool = |run: &Run| {
        run.scenario.services.len() == 1 && run.scenario.services[0].client.mode == ClientMode::Pool
    };
    let sweeps_size = evidence.layout.x.as_deref().is_none_or(|x| x.ends_with("pool.max"));
    if !sweeps_size || !evidence.runs.iter().all(has_one_pool) {
        return Ok(None);
    }
    let lines: Vec<_> = evidence.layout.lines.iter().take(MOST_LINES).collect();
    let needs = try_each(&lines, |line| Need::search(evidence, line, runner))?;
    if needs.iter().any(|need| need.erlangs == 0.0) {
        return Ok(None);
    }
    let mut answer = Answer::led_by_first(needs.iter().map(Need::describe));
    if !evidence.runs[0].has_objective() {
        let share = Unit::Share.format(BEARABLE_WAIT);
        answer.findings.push(format!(
            "A pool will do when no call fails and its limit adds less than {share} of the hold time to the p99 wait. Each size comes from a search by further runs."
        ));
    }
    answer.charts.extend(chart(&needs));
    answer.tables.push(table(&needs));
    answer
        .overlays
        .extend(needs.iter().enumerate().map(|(line, need)| need.erlang_c(evidence, line)));
    Ok(Some(answer))
}

impl<'a> Need<'a> {
    fn search(evidence: &Evidence, line: &'a Line, runner: &Runner) -> Result<Self> {
        let first = &evidence.runs[line.points[0]];
        let with_pool = |max: Option<u32>| {
            let mut scenario = first.scenario.clone();
            let pool = &mut scenario.services[0].client.pool;
            (pool.max, pool.min_idle) = (max, pool.min_idle.min(max.unwrap_or(u32::MAX)));
            let point = runner.run(&scenario)?;
            anyhow::Ok(Run::new(first.point.params.clone(), scenario, point))
        };
        let roomy = with_pool(None)?;
        let scenario = &roomy.scenario;
        let pools = if scenario.proxy.is_some() { 1 } else { scenario.server.shards };
        let usage = roomy.point.calls.pool;
        let erlangs = usage.formula / scenario.services[0].safety_factor / f64::from(pools);
        let mut need = Self { line, roomy, erlangs, smallest: None };
        if need.will_do(&need.roomy) {
            let (mut too_few, mut plenty) = (0, usage.in_use_peak.max(1));
            while plenty - too_few > 1 {
                let middle = too_few.midpoint(plenty);
                if need.will_do(&with_pool(Some(middle))?) {
                    plenty = middle
                } else {
                    too_few = middle
                }
            }
            need.smallest = Some(plenty);
        }
        Ok(need)
    }

    fn hold_us(&self) -> f64 {
        self.roomy.point.calls.pool.hold_us
    }

    fn will_do(&self, run: &Run) -> bool {
        let calls = &run.point.calls;
        if run.has_objective() {
            return run.missed().is_empty();
        }
        // Dials and tests on borrow make a call wait even for an unlimited pool.
        let added_wait = calls.pool_wait_p99_us - self.roomy.point.calls.pool_wait_p99_us;
        !calls.saturated && calls.error_rate == 0.0 && added_wait <= self.bearable_wait_us()
    }

    fn bearable_wait_us(&self) -> f64 {
        let slo = self.roomy.scenario.services[0].slo.as_ref();
        let slack = |limit: Time| limit.0 as f64 / 1e3 - self.roomy.point.calls.latency_us.p99;
        slo.and_then(|slo| slo.p99).map_or(BEARABLE_WAIT * self.hold_us(), slack).max(0.0)
    }

    fn safety_factor(&self) -> f64 {
        self.roomy.scenario.services[0].safety_factor
    }

    fn formula(&self) -> f64 {
        (self.erlangs * self.safety_factor()).round().max(1.0)
    }

    /// Erlang B for a pool that fails at once, and otherwise Erlang C.
    fn theory(&self) -> f64 {
        let service = &self.roomy.scenario.services[0];
        let loss = service.slo.as_ref().map_or(0.0, |slo| slo.error_rate);
        let hold = self.hold_us();
        f64::from(match service.client.pool.max_wait {
            Some(Time(0)) if loss > 0.0 => servers_for_loss(self.erlangs, loss),
            _ => servers_for_wait(self.erlangs / hold, hold, 0.99, self.bearable_wait_us()),
        })
    }

    fn size(&self) -> f64 {
        self.smallest.map_or(f64::NAN, f64::from)
    }

    fn describe(&self) -> String {
        let formula = format!(
            "rate × hold time × {} says {}",
            self.safety_factor(),
            Unit::Count.format(self.formula())
        );
        let is_per_shard =
            self.roomy.scenario.proxy.is_none() && self.roomy.scenario.server.shards > 1;
        let each = if is_per_shard { " for each shard" } else { "" };
        let clause = match self.smallest {
            None => format!("not even an unlimited pool will do, though {formula}"),
            Some(_) => format!(
                "a pool of {}{each} will do, where {formula}: the safety factor really needed is {}",
                Unit::Count.format(self.size()),
                Unit::Count.format(self.size() / self.erlangs),
            ),
        };
        sentence(&self.line.label, &clause)
    }

    fn erlang_c(&self, evidence: &Evidence, line: usize) -> Overlay {
        let hold = self.hold_us();
        let wait = |run: &Run| {
            let size = evidence.x(run);
            (
                size,
                Mmc { rate: self.erlangs / hold, hold, servers: size as u32 }.wait_quantile(0.99),
            )
        };
        let points = evidence.runs_of(self.line).into_iter().map(wait).collect();
        Overlay::Rule { metric: Metric::PoolWaitP99, line, name: "Erlang C", points }
    }
}

fn chart(needs: &[Need]) -> Option<Chart> {
    let mut needs: Vec<_> = needs.iter().collect();
    needs.sort_by(|a, b| a.erlangs.total_cmp(&b.erlangs));
    let along = |size: fn(&Need) -> f64| -> Vec<Datum> {
        needs.iter().map(|need| (need.erlangs, size(need) / need.erlangs).into()).collect()
    };
    let x = Axis::new("Connections busy on average: rate × hold time", Unit::Count);
    let mut plot = Lines::new(x, Axis::new("Pool size ÷ connections busy", Unit::Times).linear());
    plot.series = vec![
        Series::simulated("", along(|need| need.size())),
        Series::rule("the rule of thumb", "", along(|need| need.erlangs * need.safety_factor())),
        Series::rule("Erlang's formula", "", along(|need| need.theory())),
    ];
    (needs.len() > 1).then(|| plot.titled("The safety factor really needed"))
}

fn table(needs: &[Need]) -> Table {
    let header = [
        "Setting",
        "Hold time",
        "Busy on average",
        "Rule of thumb",
        "Erlang",
        "Simulated",
        "Factor needed",
    ];
    let row = |need: &Need| {
        let sizes =
            [need.erlangs, need.formula(), need.theory(), need.size(), need.size() / need.erlangs];
        let first = [need.line.label.clone(), Unit::Micros.format(need.hold_us())];
        [&first[..], &sizes.map(|size| Unit::Count.format(size))].concat()
    };
    Table { rows: needs.iter().map(row).collect(), ..Table::new("The size of each pool", header) }
}
