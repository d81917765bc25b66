//! One connection to a server, for asking it questions.

use std::io;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use resplan_net::{Peer, Stream};
use resplan_resp::{Value, encode};
use tokio::runtime::{Builder, LocalRuntime};

use crate::Target;

const REPLY_TIMEOUT: Duration = Duration::from_secs(30);

/// What a server said: a value, or the text of its error.
pub type Reply = Result<Value, String>;

/// A connection that gives up on a silent server, and tells refusals from values.
pub(crate) struct Conversation(Peer);

impl Conversation {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self(Peer::new(stream))
    }

    /// Connects, and checks that commands are accepted.
    pub async fn open(target: &Target) -> Result<Self> {
        let greet = async {
            let mut server = Self::new(target.clone().connect().await?);
            match server.call(&["PING"]).await? {
                Err(refusal) if refusal.starts_with("NOAUTH") => {
                    bail!("it needs a password: put it in the URL, or set RESPLAN_PASSWORD")
                }
                Err(refusal) if !refusal.starts_with("NOPERM") => Err(anyhow!(refusal)),
                _ => Ok(server),
            }
        };
        greet.await.with_context(|| format!("cannot connect to {target}"))
    }

    pub fn into_stream(self) -> Box<dyn Stream> {
        self.0.into_stream()
    }

    pub async fn call(&mut self, args: &[impl AsRef<[u8]>]) -> io::Result<Reply> {
        let mut request = Vec::new();
        encode::command(&mut request, args);
        self.send(&request).await?;
        self.reply().await
    }

    pub async fn send(&mut self, requests: &[u8]) -> io::Result<()> {
        patiently(self.0.send(requests)).await
    }

    pub async fn reply(&mut self) -> io::Result<Reply> {
        Ok(match patiently(self.0.reply()).await? {
            Value::Error(text) => Err(String::from_utf8_lossy(&text).into()),
            value => Ok(value),
        })
    }
}

async fn patiently<T>(exchange: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    let outcome = tokio::time::timeout(REPLY_TIMEOUT, exchange).await;
    outcome.map_err(|_| io::Error::other("it gave no reply for 30 s"))?.map_err(|error| match error
        .kind()
    {
        io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset => {
            io::Error::other("it closed the connection (if it expects TLS, write rediss://)")
        }
        io::ErrorKind::InvalidData => io::Error::other(format!("it is not Redis: {error}")),
        _ => error,
    })
}

/// A connection whose calls block, for code outside a runtime.
pub struct Control {
    conversation: Conversation,
    runtime: LocalRuntime,
    shown: String,
}

impl Control {
    pub fn open(target: &Target) -> Result<Self> {
        let runtime = runtime()?;
        let conversation = runtime.block_on(Conversation::open(target))?;
        Ok(Self { conversation, runtime, shown: target.to_string() })
    }

    /// The outer error is the connection's; the inner one is the server's refusal.
    pub fn call(&mut self, args: &[impl AsRef<[u8]>]) -> Result<Reply> {
        let reply = self.runtime.block_on(self.conversation.call(args));
        reply.with_context(|| format!("lost {}", self.shown))
    }
}

/// Runs its tasks on the calling thread.
pub(crate) fn runtime() -> io::Result<LocalRuntime> {
    Builder::new_current_thread().enable_all().build_local(Default::default())
}
