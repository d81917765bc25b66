use anyhow::Result;

use super::{Status, print_json};

const EXAMPLES: &str = "\
Examples:
  resplan schema > scenario.schema.json

An editor that uses Taplo or Tombi then completes a scenario that starts with this line:
  #:schema ./scenario.schema.json";

/// Print the JSON Schema of a scenario, for editors
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<Status> {
        print_json(&resplan_scenario::schema::json_schema())?;
        Ok(Status::Done)
    }
}
