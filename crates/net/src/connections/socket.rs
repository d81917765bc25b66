//! One connection of a loop: its socket, its output and what it is waiting for.

use std::io;
use std::pin::Pin;
use std::task::{Poll, Waker};

use resplan_resp::ByteQueue;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::wakeups::poll_now;

/// Any byte stream: TCP, Unix, TLS or simulated.
pub trait Stream: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}

pub(super) type Pending<T> = Pin<Box<dyn Future<Output = io::Result<T>>>>;

pub(super) enum State {
    Dialling(Pending<Box<dyn Stream>>),
    Open(Box<dyn Stream>),
    /// Its id is kept from reuse until the pass ends.
    Closed,
}

pub(super) struct Socket {
    pub state: State,
    pub waker: Waker,
    pub output: ByteQueue,
    pub dialled: bool,
    /// In the list of this pass's reads.
    pub ready: bool,
    /// In the list of this pass's writes.
    pub queued: bool,
    /// Takes no more output until it wakes.
    pub full: bool,
    pub paused: bool,
    pub ended: bool,
    pub finishing: bool,
    pub drain_watched: bool,
}

/// How a read ended.
pub(super) enum ReadEnd {
    Empty,
    /// The buffer is full, so the socket may hold more.
    Capped,
    Eof,
    Failed(io::Error),
}

impl Socket {
    pub fn new(state: State, waker: Waker) -> Self {
        Self {
            dialled: matches!(state, State::Dialling(_)),
            state,
            waker,
            output: ByteQueue::default(),
            ready: false,
            queued: false,
            full: false,
            paused: false,
            ended: false,
            finishing: false,
            drain_watched: false,
        }
    }

    /// Takes all that has arrived and fits.
    ///
    /// On a real socket that is one system call: after a short read tokio only arms the waker.
    pub fn read(&mut self, buffer: &mut [u8]) -> (usize, ReadEnd) {
        let State::Open(stream) = &mut self.state else { return (0, ReadEnd::Empty) };
        let mut buffer = ReadBuf::new(buffer);
        let end = poll_now(&self.waker, |context| {
            while buffer.remaining() > 0 {
                let before = buffer.filled().len();
                match std::task::ready!(Pin::new(&mut *stream).poll_read(context, &mut buffer)) {
                    Ok(()) if buffer.filled().len() == before => return Poll::Ready(ReadEnd::Eof),
                    Ok(()) => {}
                    Err(error) => return Poll::Ready(ReadEnd::Failed(error)),
                }
            }
            Poll::Ready(ReadEnd::Capped)
        });
        (buffer.filled().len(), if let Poll::Ready(end) = end { end } else { ReadEnd::Empty })
    }

    /// Offers the first `bytes` of the output, and returns how many were taken.
    pub fn write(&mut self, bytes: usize) -> io::Result<usize> {
        let State::Open(stream) = &mut self.state else { return Ok(0) };
        let mut taken = 0;
        let outcome = poll_now(&self.waker, |context| {
            while taken < bytes {
                match std::task::ready!(
                    Pin::new(&mut *stream).poll_write(context, &self.output[taken..bytes])
                )? {
                    0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                    count => taken += count,
                }
            }
            Pin::new(&mut *stream).poll_flush(context)
        });
        self.output.consume(taken);
        self.full = outcome?.is_pending();
        Ok(taken)
    }
}
