//! One connection driven by hand, for control commands and tests.

use std::io;

use resplan_resp::{ByteQueue, Decoder, Value};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::Stream;

/// A plain client that sends what it is given and reads one reply at a time.
pub struct Peer {
    stream: Box<dyn Stream>,
    input: ByteQueue,
    decoder: Decoder,
}

impl Peer {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream, input: ByteQueue::default(), decoder: Decoder::default() }
    }

    pub fn into_stream(self) -> Box<dyn Stream> {
        self.stream
    }

    pub async fn send(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        self.stream.write_all(bytes.as_ref()).await?;
        self.stream.flush().await
    }

    /// Closes the sending side only.
    pub async fn stop_sending(&mut self) -> io::Result<()> {
        self.stream.shutdown().await
    }

    /// The next reply or push. Nothing is lost if the future is dropped.
    pub async fn reply(&mut self) -> io::Result<Value> {
        let garbled = |error| io::Error::new(io::ErrorKind::InvalidData, error);
        loop {
            if let Some(frame) = self.decoder.decode(&self.input).map_err(garbled)? {
                let value = Value::from_frame(frame).map_err(garbled);
                let size = frame.bytes().len();
                self.input.consume(size);
                return value;
            }
            if self.stream.read_buf(self.input.tail()).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
    }

    /// Sends an inline command and reads its reply.
    pub async fn ask(&mut self, inline: &str) -> io::Result<Value> {
        self.send(format!("{inline}\r\n")).await?;
        self.reply().await
    }

    /// As [`Self::ask`], for a reply that must be a string.
    pub async fn text(&mut self, inline: &str) -> io::Result<String> {
        let reply = self.ask(inline).await?;
        let text = reply.text().ok_or_else(|| io::Error::other(format!("unexpected {reply}")))?;
        Ok(String::from_utf8_lossy(text).into())
    }

    /// One field of `INFO`.
    pub async fn info(&mut self, field: &str) -> io::Result<String> {
        let info = self.text("INFO").await?;
        let value = info.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.map(Into::into).ok_or_else(|| io::Error::other(format!("INFO has no {field}")))
    }
}
