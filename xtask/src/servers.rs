//! Servers and proxies that a task starts on loopback, and that end when it drops them.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use resplan_net::Peer;
use resplan_net::real::Address;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

pub struct Server {
    pub port: u16,
    child: Child,
    _folder: TempDir,
}

impl Server {
    /// Redis or Valkey, saving nothing.
    pub fn redis(program: &str, options: &[&str]) -> Result<Self> {
        let (mut command, port) = (Command::new(program), free_port()?);
        command.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""]);
        Self::spawn(command.args(options).stdout(Stdio::null()), port, TempDir::new()?)
            .context("on Debian or Ubuntu: apt-get install redis-server redis-tools")?
            .once_listening()
    }

    /// `resplan serve` or `resplan proxy`.
    pub fn resplan(command: &mut Command) -> Result<Self> {
        command.args(["--listen", "0"]).env_remove("RESPLAN_REQUIREPASS").stdout(Stdio::piped());
        let mut server = Self::spawn(command, 0, TempDir::new()?)?;
        let mut line = String::new();
        BufReader::new(server.child.stdout.take().expect("it is piped")).read_line(&mut line)?;
        let port = line.trim().rsplit(':').next().and_then(|port| port.parse().ok());
        server.port = port.context("resplan did not start listening")?;
        Ok(server)
    }

    /// twemproxy with one link to `backend`, and otherwise its defaults.
    pub fn twemproxy(backend: &Self) -> Result<Self> {
        let (folder, port) = (TempDir::new()?, free_port()?);
        let pool = format!(
            "pool:\n  listen: 127.0.0.1:{port}\n  redis: true\n  servers:\n   - 127.0.0.1:{}:1\n",
            backend.port
        );
        fs::write(folder.path().join("pool.yml"), pool)?;
        let mut command = Command::new("nutcracker");
        command.args(["-c", "pool.yml", "-o", "log", "-a", "127.0.0.1"]);
        Self::spawn(command.args(["-s", &free_port()?.to_string()]), port, folder)
            .context("on Debian or Ubuntu: apt-get install nutcracker")?
            .once_listening()
    }

    fn spawn(command: &mut Command, port: u16, folder: TempDir) -> Result<Self> {
        let program = command.get_program().display().to_string();
        let child = command.current_dir(&folder).spawn();
        let child = child.with_context(|| format!("cannot run {program}"))?;
        Ok(Self { port, child, _folder: folder })
    }

    fn once_listening(mut self) -> Result<Self> {
        for _ in 0..600 {
            std::thread::sleep(Duration::from_millis(50));
            ensure!(self.child.try_wait()?.is_none(), "the server ended at once");
            if TcpStream::connect(("127.0.0.1", self.port)).is_ok() {
                return Ok(self);
            }
        }
        bail!("the server did not start listening")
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
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    /// How long its main thread has run, in user and kernel mode together.
    pub fn cpu_nanos(&self) -> Result<u64> {
        let stat = fs::read_to_string(format!("/proc/{}/schedstat", self.child.id()))?;
        Ok(stat.split(' ').next().unwrap_or_default().parse()?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}
