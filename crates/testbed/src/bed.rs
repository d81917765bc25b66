//! A proxy and two servers on in-memory streams, under a clock that jumps when all are idle.

use std::cell::Cell;
use std::io;
use std::time::Duration;

use resplan_net::{Connections, Listener, Options, Peer, Stream, Unmetered, run_proxy, run_server};
use resplan_proxy::{Proxy, Settings};
use resplan_server::Server;
use tokio::io::{DuplexStream, duplex};
use tokio::sync::{Mutex, mpsc};
use tokio::time::timeout;

/// What a stream holds in each direction, as a socket's buffers would.
const STREAM_BYTES: usize = 16 << 10;
const TIME_LIMIT: Duration = Duration::from_secs(86_400);

struct Inbox(Mutex<mpsc::UnboundedReceiver<DuplexStream>>);

impl Listener for Inbox {
    async fn accept(&self) -> io::Result<(Box<dyn Stream>, String)> {
        let stream = self.0.lock().await.recv().await.ok_or(io::ErrorKind::NotConnected)?;
        Ok((Box::new(stream), "memory:0".into()))
    }
}

struct Door(mpsc::UnboundedSender<DuplexStream>);

impl Door {
    fn new() -> (Self, Connections<Unmetered>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let mut connections = Connections::new(Options::default(), Unmetered);
        connections.listen(Inbox(Mutex::new(receiver)));
        (Self(sender), connections)
    }

    fn connect(&self) -> Box<dyn Stream> {
        let (near, far) = duplex(STREAM_BYTES);
        self.0.send(far).expect("the loop is running");
        Box::new(near)
    }
}

pub struct Bed {
    proxy: Door,
    servers: [Door; 2],
    next_link: Cell<Option<Box<dyn Stream>>>,
}

impl Bed {
    /// A new client of the proxy.
    pub fn proxy(&self) -> Client {
        Client(Peer::new(self.proxy.connect()))
    }

    /// The far end of the proxy's next link, for a test that plays the backend.
    pub fn intercept(&self) -> Client {
        let (near, far) = duplex(STREAM_BYTES);
        self.next_link.set(Some(Box::new(near)));
        Client(Peer::new(Box::new(far)))
    }

    /// A new client of a server.
    pub fn server(&self, index: usize) -> Client {
        Client(Peer::new(self.servers[index].connect()))
    }
}

/// Runs a test. The second server is behind the proxy only if `settings` asks for two.
pub fn run(settings: Settings, test: impl AsyncFnOnce(&Bed)) {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.expect("it needs no resources").block_on(async {
        let [(proxy, mut front), (first, first_back), (second, second_back)] =
            std::array::from_fn(|_| Door::new());
        let bed = Bed { proxy, servers: [first, second], next_link: Cell::new(None) };
        let connect = |backend: usize| {
            let link = bed.next_link.take().unwrap_or_else(|| bed.servers[backend].connect());
            std::future::ready(Ok(link))
        };
        let serve =
            async |mut connections| run_server(&mut Server::default(), &mut connections).await;
        let mut proxy = Proxy::new(settings);
        tokio::select! {
            biased;
            outcome = timeout(TIME_LIMIT, test(&bed)) => outcome.expect("the test is stuck"),
            () = run_proxy(&mut proxy, &mut front, connect) => {}
            () = serve(first_back) => {}
            () = serve(second_back) => {}
        }
    });
}

/// A connection whose methods panic on a surprise.
pub struct Client(pub Peer);

impl Client {
    /// Sends inline commands, separated by `; `, as one pipeline.
    pub async fn send(&mut self, commands: &str) {
        self.0.send(commands.replace("; ", "\n") + "\n").await.expect("it is connected");
    }

    /// Reads replies, given as they display and separated by `; `. A final `…` matches any rest.
    pub async fn expect(&mut self, replies: &str) {
        for expected in replies.split("; ") {
            let reply = self.0.reply().await.expect(expected).to_string();
            match expected.strip_suffix('…') {
                Some(start) => assert!(reply.starts_with(start), "{reply} is not {expected}"),
                None => assert_eq!(reply, expected),
            }
        }
    }

    pub async fn check(&mut self, commands: &str, replies: &str) {
        self.send(commands).await;
        self.expect(replies).await;
    }

    /// Requires that the connection closes with no further reply.
    pub async fn expect_end(&mut self) {
        let outcome = self.0.reply().await.map_err(|error| error.kind());
        assert_eq!(outcome, Err(io::ErrorKind::UnexpectedEof));
    }

    /// A whole number from `INFO`.
    pub async fn counter(&mut self, field: &str) -> u64 {
        self.0.info(field).await.expect("INFO works").parse().expect("it is a whole number")
    }
}
