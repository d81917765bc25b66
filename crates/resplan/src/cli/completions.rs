use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Status, print};

const EXAMPLES: &str = "\
Examples:
  resplan completions bash > ~/.local/share/bash-completion/completions/resplan
  resplan completions zsh > ~/.zfunc/_resplan
  resplan completions fish > ~/.config/fish/completions/resplan.fish";

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "resplan", &mut script);
        print(String::from_utf8(script)?)?;
        Ok(Status::Done)
    }
}
