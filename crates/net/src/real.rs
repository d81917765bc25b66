//! Real sockets, signals and CPU time.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;
use std::{fmt, fs, io};

use rustix::net::sockopt;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket, TcpStream, UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::timeout;

use crate::{Listener, Meter, Step, Stream};

/// Long enough for thousands of clients that connect at once. The kernel may lower it.
const BACKLOG: u32 = 4096;
/// Redis's default `tcp-keepalive`.
const KEEPALIVE: Duration = Duration::from_secs(300);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Where to listen or connect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// `host:port`.
    Tcp(String),
    Unix(PathBuf),
}

/// It does not quote the text, which could be a URL with a password.
#[derive(Debug, thiserror::Error)]
#[error("expected PORT, HOST:PORT, or a Unix socket as unix:PATH or a path with a slash")]
pub struct BadAddress;

impl FromStr for Address {
    type Err = BadAddress;

    /// A port without a host is on loopback.
    fn from_str(text: &str) -> Result<Self, BadAddress> {
        if let Some(path) = text.strip_prefix("unix://").or_else(|| text.strip_prefix("unix:")) {
            return if path.is_empty() { Err(BadAddress) } else { Ok(Self::Unix(path.into())) };
        }
        if text.contains("://") || text.contains('@') && !text.starts_with(['/', '.']) {
            return Err(BadAddress);
        }
        if text.contains('/') {
            return Ok(Self::Unix(text.into()));
        }
        let (host, port) = text.rsplit_once(':').unwrap_or(("", text));
        let port: u16 = port.parse().map_err(|_| BadAddress)?;
        Ok(Self::Tcp(format!("{}:{port}", if host.is_empty() { "127.0.0.1" } else { host })))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => formatter.write_str(address),
            Self::Unix(path) => write!(formatter, "unix:{}", path.display()),
        }
    }
}

impl Address {
    /// Connects, with `TCP_NODELAY`.
    pub async fn connect(self) -> io::Result<Box<dyn Stream>> {
        match self {
            Self::Tcp(address) => {
                tuned(timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await??)
            }
            Self::Unix(path) => Ok(Box::new(UnixStream::connect(path).await?)),
        }
    }

    pub async fn bind(&self) -> io::Result<Bound> {
        match self {
            Self::Tcp(address) => {
                let address = tokio::net::lookup_host(address)
                    .await?
                    .next()
                    .ok_or(io::ErrorKind::AddrNotAvailable)?;
                let socket =
                    if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
                socket.set_reuseaddr(true)?;
                socket.bind(address)?;
                Ok(Bound::Tcp(socket.listen(BACKLOG)?))
            }
            Self::Unix(path) => {
                if is_abandoned_socket(path).await {
                    fs::remove_file(path)?;
                }
                Ok(Bound::Unix(UnixListener::bind(path)?, path.clone()))
            }
        }
    }
}

async fn is_abandoned_socket(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket())
        && UnixStream::connect(path)
            .await
            .is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
}

fn tuned(stream: TcpStream) -> io::Result<Box<dyn Stream>> {
    stream.set_nodelay(true)?;
    // Without it, a peer that vanishes would hold its socket, and any link pinned to it, for ever.
    sockopt::set_socket_keepalive(&stream, true)?;
    sockopt::set_tcp_keepidle(&stream, KEEPALIVE)?;
    Ok(Box::new(stream))
}

/// A listening socket. A Unix socket's file is removed with it.
pub enum Bound {
    Tcp(TcpListener),
    Unix(UnixListener, PathBuf),
}

impl Bound {
    /// With the port that the system chose, if 0 was asked for.
    pub fn address(&self) -> io::Result<Address> {
        Ok(match self {
            Self::Tcp(listener) => Address::Tcp(listener.local_addr()?.to_string()),
            Self::Unix(_, path) => Address::Unix(path.clone()),
        })
    }
}

impl Listener for Bound {
    async fn accept(&self) -> io::Result<(Box<dyn Stream>, String)> {
        match self {
            Self::Tcp(listener) => {
                let (stream, peer) = listener.accept().await?;
                Ok((tuned(stream)?, peer.to_string()))
            }
            Self::Unix(listener, path) => {
                Ok((Box::new(listener.accept().await?.0), format!("{}:0", path.display())))
            }
        }
    }
}

impl Drop for Bound {
    fn drop(&mut self) {
        if let Self::Unix(_, path) = self {
            // A file that is left behind is removed by the next bind.
            let _ = fs::remove_file(path);
        }
    }
}

/// The meter for real sockets: steps take the time that they take.
pub struct RealTime;

impl Meter for RealTime {
    async fn step(&mut self, _: Step<'_>) {}

    #[expect(unsafe_code, reason = "neither std nor rustix wraps getrusage")]
    fn cpu_seconds(&self) -> (f64, f64) {
        // SAFETY: `rusage` holds only integers, so zeros are valid, and the pointer is to one.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
            usage
        };
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        (seconds(usage.ru_utime), seconds(usage.ru_stime))
    }
}

/// Lets the process open as many sockets as its hard limit allows.
pub fn raise_open_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    // Where this is refused, the old limit stands.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}

/// Ready at the next SIGINT or SIGTERM. Must be called inside a tokio runtime.
pub fn watch_signals() -> io::Result<tokio::task::JoinHandle<()>> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    // As a task of its own, the wait for a signal costs a pass next to nothing.
    Ok(tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }))
}

/// Listens on `address` and runs a loop on this thread, until SIGINT or SIGTERM.
pub fn run_until_signal(
    address: &Address,
    run: impl AsyncFnOnce(Bound, Address),
) -> io::Result<()> {
    raise_open_file_limit();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let signalled = watch_signals()?;
        let listener = address.bind().await?;
        let address = listener.address()?;
        tokio::select! {
            biased;
            () = run(listener, address) => {}
            _ = signalled => {}
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_default_to_loopback() {
        let read = |text: &str| text.parse::<Address>().ok().map(|address| address.to_string());
        let good = [
            ("7000", "127.0.0.1:7000"),
            (":0", "127.0.0.1:0"),
            ("[::1]:80", "[::1]:80"),
            ("./a", "unix:./a"),
            ("unix:///a", "unix:/a"),
        ];
        for (text, shown) in good {
            assert_eq!(read(text).as_deref(), Some(shown));
        }
        for text in ["", "host", "host:70000", "redis://host:1", "user:secret@host:1", "unix:"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
