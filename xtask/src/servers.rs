//! Servers and proxies that a task starts on loopback, and that end when it drops them.

use std::any::Any;
use std::fs;
use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use resplan_lab::measure::Throwaway;
use resplan_net::Peer;
use resplan_net::real::Address;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

pub struct Server {
    pub port: u16,
    id: u32,
    /// Ends the process when it is dropped.
    _owner: Box<dyn Any>,
}

struct Owned(Child);

impl Drop for Owned {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Server {
    /// Redis or Valkey, saving nothing.
    pub fn redis(program: &str, options: &[&str]) -> Result<Self> {
        let options: Vec<_> = options.iter().map(ToString::to_string).collect();
        let server = Throwaway::start(Some(Path::new(program)), &options, false, &[])
            .context("this needs Redis (on Debian or Ubuntu: apt-get install redis-server)")?;
        Ok(Self { port: server.port(), id: server.id(), _owner: Box::new(server) })
    }

    /// `resplan serve` or `resplan proxy`.
    pub fn resplan(command: &mut Command) -> Result<Self> {
        command.args(["--listen", "0"]).env_remove("RESPLAN_REQUIREPASS").stdout(Stdio::piped());
        let (mut child, mut line) = (Owned(command.spawn()?), String::new());
        BufReader::new(child.0.stdout.take().expect("it is piped")).read_line(&mut line)?;
        let port = line.trim().rsplit(':').next().and_then(|port| port.parse().ok());
        let port = port.context("resplan did not start listening")?;
        Ok(Self { port, id: child.0.id(), _owner: Box::new(child) })
    }

    /// twemproxy with one link to `backend`, and otherwise its defaults.
    pub fn twemproxy(backend: &Self) -> Result<Self> {
        let (folder, port) = (TempDir::new()?, free_port()?);
        let pool = format!(
            "pool:\n  listen: 127.0.0.1:{port}\n  redis: true\n  servers:\n   - 127.0.0.1:{}:1\n",
            backend.port
        );
        fs::write(folder.path().join("pool.yml"), pool)?;
        let args = format!("-c pool.yml -o log -a 127.0.0.1 -s {}", free_port()?);
        let child = Command::new("nutcracker").args(args.split(' ')).current_dir(&folder).spawn();
        let advice = "this needs twemproxy on PATH (on Debian: nutcracker, in /usr/sbin)";
        let mut child = Owned(child.context(advice)?);
        for _ in 0..100 {
            std::thread::sleep(Duration::from_millis(200));
            ensure!(child.0.try_wait()?.is_none(), "twemproxy ended at once");
            if TcpStream::connect(("127.0.0.1", port)).is_ok() {
                return Ok(Self { port, id: child.0.id(), _owner: Box::new((child, folder)) });
            }
        }
        bail!("twemproxy did not start listening")
    }

    pub async fn connect(&self) -> Result<Peer> {
        Ok(Peer::new(Address::Tcp(format!("127.0.0.1:{}", self.port)).connect().await?))
    }

    /// `redis-cli` or `redis-benchmark`, aimed at this server.
    pub fn tool(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.args(["-h", "127.0.0.1", "-p", &self.port.to_string()]).env_remove("REDISCLI_AUTH");
        command
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_raw(self.id.try_into()?).context("no process")?, signal)?)
    }

    /// How long its main thread has run, in user and kernel mode together.
    pub fn cpu_nanos(&self) -> Result<u64> {
        let stat = fs::read_to_string(format!("/proc/{}/schedstat", self.id))?;
        Ok(stat.split(' ').next().unwrap_or_default().parse()?)
    }
}

fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}
