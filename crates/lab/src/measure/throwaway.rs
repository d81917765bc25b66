//! A real server that lives only as long as its owner.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use resplan_net::real::Address;
use resplan_scenario::{Server, Transport};
use tempfile::TempDir;

use super::cores::pin;
use crate::Target;

const PROGRAMS: [&str; 2] = ["redis-server", "valkey-server"];
const START_TIMEOUT: Duration = Duration::from_secs(20);

/// Listens on loopback and on a Unix socket, and saves nothing.
pub(super) struct Throwaway {
    process: Child,
    port: u16,
    tls_port: Option<u16>,
    folder: TempDir,
}

impl Throwaway {
    /// The scenario's server settings, as the program's arguments.
    pub fn arguments(server: &Server) -> Vec<String> {
        let seconds = server.idle_timeout.map_or(0, |timeout| timeout.0.div_ceil(1_000_000_000));
        let limit = server.output_buffer_limit.map_or(0, |limit| limit.0);
        let threads = server.io_threads.max(1);
        // One connection is the measurer's own.
        let clients = u64::from(server.maxclients) + 1;
        let reads = if threads > 1 { "--io-threads-do-reads yes" } else { "" };
        let line = format!(
            "--maxclients {clients} --timeout {seconds} --io-threads {threads} {reads} \
             --client-output-buffer-limit normal {limit} 0 0"
        );
        line.split_whitespace().map(String::from).collect()
    }

    /// Starts `program`, or else the first server on PATH, confined to `cores` if there are any.
    pub fn start(
        program: Option<&Path>,
        arguments: &[String],
        tls: bool,
        cores: &[usize],
    ) -> Result<Self> {
        let program = program.map_or_else(on_path, |program| Ok(program.to_owned()))?;
        let folder = tempfile::Builder::new().prefix("resplan-").tempdir()?;
        let file = |name: &str| folder.path().join(name);
        let listeners = [TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?];
        let (port, tls_port) =
            (listeners[0].local_addr()?.port(), listeners[1].local_addr()?.port());
        let log = File::create(file("log"))?;
        let mut command = Command::new(&program);
        command.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""]);
        command.arg("--dir").arg(folder.path()).arg("--unixsocket").arg(file("socket"));
        command.args(["--tcp-backlog", "4096"]).args(arguments);
        if tls {
            certify(folder.path())?;
            command.args(["--tls-port", &tls_port.to_string(), "--tls-auth-clients", "no"]);
            command.arg("--tls-cert-file").arg(file("certificate.pem"));
            command.arg("--tls-key-file").arg(file("key.pem"));
        }
        // In a group of its own, it is spared the Ctrl-C that its owner handles.
        command.stdin(Stdio::null()).stderr(log.try_clone()?).stdout(log).process_group(0);
        confine(&mut command, cores.to_vec());
        drop(listeners);
        let process =
            command.spawn().with_context(|| format!("cannot run {}", program.display()))?;
        let mut server = Self { process, port, tls_port: tls.then_some(tls_port), folder };
        server.wait().with_context(|| format!("{} did not start", program.display()))?;
        Ok(server)
    }

    fn wait(&mut self) -> Result<()> {
        let started = Instant::now();
        loop {
            let log = fs::read_to_string(self.folder.path().join("log"))?;
            if log.to_lowercase().contains("ready to accept connections") {
                return Ok(());
            }
            if self.process.try_wait()?.is_some() || started.elapsed() > START_TIMEOUT {
                let lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
                bail!("it said:\n{}", lines[lines.len().saturating_sub(4)..].join("\n"));
            }
            thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn target(&self, transport: Transport) -> Result<Target> {
        let file = |name| self.folder.path().join(name);
        match (transport, self.tls_port) {
            (Transport::Tcp, _) => Ok(Target::at(Address::Tcp(format!("127.0.0.1:{}", self.port)))),
            (Transport::Unix, _) => Ok(Target::at(Address::Unix(file("socket")))),
            (Transport::Tls, port) => {
                let port = port.context("the server was started without TLS")?;
                Target::read(&format!("rediss://127.0.0.1:{port}"), Some(&file("certificate.pem")))
            }
        }
    }
}

impl Drop for Throwaway {
    fn drop(&mut self) {
        // It may have ended by itself.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn on_path() -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let within = |name| env::split_paths(&path).map(move |folder| folder.join(name));
    PROGRAMS.into_iter().flat_map(within).find(|program| program.is_file()).context(
        "neither redis-server nor valkey-server is on PATH: install one, \
         name one with --server, or measure a running one with --target URL",
    )
}

/// Writes a key and a certificate for loopback that vouches for itself.
fn certify(folder: &Path) -> Result<()> {
    let request = "req -x509 -newkey rsa:2048 -nodes -days 7 -keyout key.pem -out certificate.pem \
                   -subj /CN=resplan -addext subjectAltName=IP:127.0.0.1 \
                   -addext basicConstraints=critical,CA:FALSE";
    let openssl =
        Command::new("openssl").args(request.split_whitespace()).current_dir(folder).output();
    let openssl = openssl.context("a throwaway TLS server needs openssl on PATH")?;
    ensure!(openssl.status.success(), "openssl: {}", String::from_utf8_lossy(&openssl.stderr));
    Ok(())
}

#[expect(unsafe_code, reason = "only a hook in the child can tie its life to its parent's")]
fn confine(command: &mut Command, cores: Vec<usize>) {
    let hook = move || {
        pin(&cores);
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        Ok(())
    };
    // SAFETY: the hook makes two system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(hook) };
}
