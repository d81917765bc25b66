//! The proxy and the server on real sockets, with a real server as the judge.

mod clients;
mod compare;
mod deployment;
mod sequences;

use std::path::PathBuf;
use std::pin::Pin;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use resplan_net::real::raise_open_file_limit;

use crate::repo;
use crate::servers::Server;

/// Far longer than any check takes, so that only a hang reaches it.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Check the proxy and the server against real Redis and real clients
#[derive(clap::Args)]
pub struct Args {
    /// Run only the checks whose names contain one of these
    names: Vec<String>,
    /// The judge: a Redis or Valkey server program
    #[arg(long, value_name = "PROGRAM", default_value = "redis-server")]
    server: String,
    /// A Python that has redis-py
    #[arg(long, value_name = "PROGRAM", env = "PYTHON", default_value = "python3")]
    python: PathBuf,
    /// How many command sequences to generate for each comparison
    #[arg(long, default_value_t = 200)]
    sequences: u64,
}

/// What every check starts its processes from.
struct Setup {
    args: Args,
    binary: PathBuf,
}

/// Says what it saw, if all was well.
type Check<'a> = Pin<Box<dyn Future<Output = Result<String>> + 'a>>;

impl Args {
    pub fn run(self) -> Result<()> {
        raise_open_file_limit();
        let setup = &Setup { args: self, binary: repo::binary()? };
        // Without the judge, each check would fail with the same message.
        setup.judge(&[])?;
        let checks: [(_, Check<'_>); _] = [
            ("proxy-replies", Box::pin(compare::proxy(setup))),
            ("server-replies", Box::pin(compare::server(setup))),
            ("bad-input", Box::pin(compare::bad_input(setup))),
            ("command-table", Box::pin(compare::command_table(setup))),
            ("users", Box::pin(deployment::users(setup))),
            ("wait", Box::pin(deployment::wait(setup))),
            ("many-clients", Box::pin(deployment::many_clients(setup))),
            ("redis-cli", Box::pin(clients::cli(setup))),
            ("redis-benchmark", Box::pin(clients::benchmark(setup))),
            ("redis-py", Box::pin(clients::python(setup))),
            ("redis-crate", Box::pin(clients::rust(setup))),
        ];
        let names = &setup.args.names;
        let is_wanted = |name: &str| names.is_empty() || names.iter().any(|it| name.contains(it));
        ensure!(checks.iter().any(|(name, _)| is_wanted(name)), "no check has such a name");

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut failed = Vec::new();
        for (name, check) in checks.into_iter().filter(|(name, _)| is_wanted(name)) {
            let outcome = runtime.block_on(async { tokio::time::timeout(TIME_LIMIT, check).await });
            match outcome.unwrap_or_else(|_| Err(anyhow!("it hangs"))) {
                Ok(seen) => println!("{name}: {seen}"),
                Err(error) => {
                    println!("{name} FAILED: {error:#}");
                    failed.push(name);
                }
            }
        }
        ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
        Ok(())
    }
}

impl Setup {
    fn judge(&self, options: &[&str]) -> Result<Server> {
        Server::redis(&self.args.server, options)
    }

    fn proxy(&self, backend: &Server, mode: &str) -> Result<Server> {
        let backend = backend.port.to_string();
        let args = ["proxy", "--backend", &backend, "--mode", mode];
        Server::resplan(Command::new(&self.binary).args(args))
    }

    fn double(&self, options: &[&str]) -> Result<Server> {
        Server::resplan(Command::new(&self.binary).arg("serve").args(options))
    }
}
