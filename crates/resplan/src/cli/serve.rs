use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, anyhow};
use resplan_net::real::{Address, RealTime, run_until_signal};
use resplan_net::{Connections, Meter, Options, Step, run_server};
use resplan_server::{Server, annotate};

use super::{Status, print};

const EXAMPLES: &str = "\
Examples:
  resplan serve --listen 7000
  resplan serve --listen 7000 --trace          show what each client sends
  resplan serve --listen unix:/tmp/cache.sock --config maxclients=100";

/// Run a Redis test double, which keeps its data in memory only
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// PORT (on loopback), HOST:PORT or unix:PATH
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:6380")]
    listen: String,
    /// Print each request's RESP frames, annotated
    #[arg(long)]
    trace: bool,
    /// The password that clients must give
    #[arg(long, value_name = "PASSWORD", env = "RESPLAN_REQUIREPASS", hide_env_values = true)]
    requirepass: Option<String>,
    /// Set a parameter as CONFIG SET would
    #[arg(long, value_name = "NAME=VALUE")]
    config: Vec<String>,
}

impl Args {
    #[expect(clippy::disallowed_methods, reason = "real clients expire keys by the date")]
    pub fn run(self) -> Result<Status> {
        let mut server = Server::default();
        server.epoch = SystemTime::now().duration_since(UNIX_EPOCH)?.as_nanos().try_into()?;
        let password = self.requirepass.map(|password| format!("requirepass={password}"));
        for setting in self.config.iter().chain(&password) {
            let (name, value) = setting.split_once('=').context("--config takes NAME=VALUE")?;
            server.configure(name, value).map_err(|cause| anyhow!("--config {name}: {cause}"))?;
        }
        listen(
            &self.listen,
            Options::default(),
            Tracer { enabled: self.trace },
            async |connections| {
                run_server(&mut server, connections).await;
            },
        )
    }
}

/// Says where it listens, and runs a loop there until a signal stops it.
pub(super) fn listen<M: Meter>(
    address: &str,
    options: Options,
    meter: M,
    run: impl AsyncFnOnce(&mut Connections<M>),
) -> Result<Status> {
    let address: Address = address.parse().context("--listen")?;
    run_until_signal(&address, async |listener, bound| {
        let mut connections = Connections::new(options, meter);
        connections.listen(listener);
        // Serving goes on even if nobody reads the output.
        let _ = print(format!("Listening on {bound}"));
        run(&mut connections).await;
    })
    .with_context(|| format!("cannot listen on {address}"))?;
    Ok(Status::Done)
}

struct Tracer {
    enabled: bool,
}

impl Meter for Tracer {
    async fn step(&mut self, step: Step<'_>) {
        if self.enabled
            && let Step::Command { conn, args } = step
        {
            self.enabled = print(format!("connection {conn}\n{}", annotate(args))).is_ok();
        }
    }

    fn cpu_seconds(&self) -> (f64, f64) {
        RealTime.cpu_seconds()
    }
}
