use anyhow::{Context, Result, ensure};
use resplan_plan::pool::{Demand, SizedPool};
use resplan_report::Unit;
use resplan_scenario::{Quantity, Time, parse_value};
use serde_json::json;

use super::{Status, print, print_json, print_table};
use crate::pages::FORMAT;

const EXAMPLES: &str = "\
Examples:
  resplan pool --qps 100000 --latency 1ms
  resplan pool --qps 100k --latency 1ms --instances 40 --wait 500us";

/// Size a connection pool from a rate and a latency, beside the rule of thumb
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Calls a second at the peak, over all instances
    #[arg(long, value_parser = positive)]
    qps: f64,
    /// The whole time for which a call holds its connection
    #[arg(long, value_parser = time)]
    latency: Time,
    /// The wait for a connection that 99% of calls must stay within [default: a tenth of the latency]
    #[arg(long, value_parser = time)]
    wait: Option<Time>,
    /// Application processes that share the load, each with its own pool
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    instances: u32,
    /// The multiplier in the rule of thumb
    #[arg(long, default_value = "2", value_parser = positive)]
    safety_factor: f64,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

fn time(text: &str) -> Result<Time> {
    Ok(serde_json::from_value(text.into())?)
}

fn positive(text: &str) -> Result<f64> {
    let quantity = Quantity::of(&parse_value(text));
    let plain = quantity.filter(|quantity| quantity.unit == resplan_scenario::Unit::Plain);
    let number =
        plain.map(|quantity| quantity.number).filter(|number| (1e-3..=1e10).contains(number));
    number.context("use a number from 0.001 to 10,000,000,000, such as 100k")
}

impl Args {
    pub fn run(self) -> Result<Status> {
        ensure!(
            (Time::micros(1)..=Time::secs(60)).contains(&self.latency),
            "--latency must be from 1us to 60s"
        );
        let demand = Demand::new(self.qps / f64::from(self.instances), self.latency)?;
        let wait = self.wait.unwrap_or(Time(self.latency.0 / 10));
        // Rounding error must not add a connection to a product that is whole.
        let by_rule =
            resplan_report::round(demand.erlangs() * self.safety_factor, 12).ceil() as u32;
        let sizes = [by_rule.max(1), demand.simulated_size(wait), demand.erlang_size(wait)];
        let [formula, simulated, erlang] = sizes.map(|size| demand.with_size(size));
        if self.json {
            let document = json!({ "format": FORMAT, "formula": formula, "simulated": simulated, "erlang_c": erlang });
            print_json(&document)?;
            return Ok(Status::Done);
        }
        let each = if self.instances > 1 { " in each instance" } else { "" };
        print(format!(
            "A pool of {}{each} keeps 99% of waits within {}; QPS × latency × {} gives {}.\n",
            simulated.size,
            Unit::Seconds.format(wait.as_secs()),
            self.safety_factor,
            formula.size,
        ))?;
        let header =
            ["Sized by", "Pool", "In use", "Mean wait", "p99 wait", "Lost if none may wait"];
        let rows =
            [row("Rule of thumb", formula), row("Simulation", simulated), row("Erlang C", erlang)];
        print_table(&header.map(String::from), &rows)?;
        print(
            "\nCalls arrive at random and hold a connection for exactly the latency; Erlang C lets that vary.\n\
             For bursts, stalls and the server's own limits, use `resplan init` and `resplan plan`.",
        )?;
        Ok(Status::Done)
    }
}

fn row(name: &str, pool: SizedPool) -> Vec<String> {
    let wait = |us: f64| if us.is_finite() { Unit::Micros.format(us) } else { "∞".into() };
    let loss = if pool.loss < 1e-6 { "<0.0001%".into() } else { Unit::Share.format(pool.loss) };
    let in_use = Unit::Share.format(pool.utilisation);
    vec![
        name.into(),
        pool.size.to_string(),
        in_use,
        wait(pool.wait_mean_us),
        wait(pool.wait_p99_us),
        loss,
    ]
}
