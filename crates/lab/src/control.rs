//! One connection to a server, for asking it questions.

use std::io;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use resplan_net::Stream;
use resplan_resp::{ByteQueue, Decoder, Value, encode};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::{Builder, Runtime};

use crate::Target;

const REPLY_TIMEOUT: Duration = Duration::from_secs(30);
/// Well above the CLIENT LIST of a server with 100,000 clients.
const LARGEST_REPLY: usize = 256 << 20;

/// What a server said: a value, or the text of its error.
pub type Reply = Result<Value, String>;

pub(crate) struct Conversation {
    stream: Box<dyn Stream>,
    input: ByteQueue,
}

impl Conversation {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream, input: ByteQueue::default() }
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
        self.stream
    }

    pub async fn call(&mut self, args: &[impl AsRef<[u8]>]) -> io::Result<Reply> {
        let mut request = Vec::new();
        encode::command(&mut request, args);
        self.send(&request).await?;
        self.reply().await
    }

    pub async fn send(&mut self, requests: &[u8]) -> io::Result<()> {
        let write = async {
            self.stream.write_all(requests).await?;
            self.stream.flush().await
        };
        tokio::time::timeout(REPLY_TIMEOUT, write).await?
    }

    pub async fn reply(&mut self) -> io::Result<Reply> {
        let not_resp = |error| io::Error::other(format!("its reply is not RESP: {error}"));
        let mut decoder = Decoder::default();
        loop {
            if let Some(frame) = decoder.decode(&self.input).map_err(not_resp)? {
                let (value, size) = (Value::from_frame(frame), frame.bytes().len());
                self.input.consume(size);
                return Ok(match value.map_err(not_resp)? {
                    Value::Error(text) => Err(String::from_utf8_lossy(&text).into()),
                    value => Ok(value),
                });
            }
            if self.input.len() > LARGEST_REPLY {
                return Err(io::Error::other("its reply is larger than 256 MiB"));
            }
            let buffer = self.input.tail();
            buffer.reserve(16 << 10);
            let read = tokio::time::timeout(REPLY_TIMEOUT, self.stream.read_buf(buffer)).await;
            if read.map_err(|_| io::Error::other("it gave no reply for 30 s"))?? == 0 {
                return Err(io::Error::other("it closed the connection"));
            }
        }
    }
}

/// A connection whose calls block, for code outside a runtime.
pub struct Control {
    conversation: Conversation,
    runtime: Runtime,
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
pub(crate) fn runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}
