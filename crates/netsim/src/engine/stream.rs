//! turmoil's streams as the loops see them: with latency, bandwidth and partial writes.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use resplan_net::{Listener, Stream};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::kernel::{Call, Shared};
use super::socket::{SocketId, State};

struct ShapedStream {
    kernel: Shared,
    id: SocketId,
}

impl Drop for ShapedStream {
    fn drop(&mut self) {
        self.kernel.borrow_mut().close(self.id);
    }
}

impl AsyncRead for ShapedStream {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let kernel = &mut *self.kernel.borrow_mut();
        let socket = &mut kernel.sockets[self.id];
        let host = &mut kernel.hosts[socket.host];
        let call = host.call.take();
        if let Some(Call::Read(conn)) = call {
            host.name(conn, self.id);
        }
        if socket.readable == 0 && !socket.has_ended {
            socket.reader = Some(context.waker().clone());
            return Poll::Pending;
        }
        if call.is_none() {
            // What is left is for the next pass.
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        let count = kernel.read(self.id, buffer.remaining());
        let stream = kernel.sockets[self.id].stream.as_mut().expect("it is plugged in");
        let mut part = ReadBuf::new(buffer.initialize_unfilled_to(count));
        while part.remaining() > 0 {
            let polled = Pin::new(&mut *stream).poll_read(context, &mut part)?;
            assert!(polled.is_ready(), "turmoil has delivered all that has arrived");
        }
        buffer.advance(count);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for ShapedStream {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        output: &[u8],
    ) -> Poll<io::Result<usize>> {
        let kernel = &mut *self.kernel.borrow_mut();
        let host = kernel.sockets[self.id].host;
        let taken = kernel.hosts[host].call.take().map_or(0, |_| kernel.write(self.id, output));
        let socket = &mut kernel.sockets[self.id];
        if taken > 0 {
            Poll::Ready(Ok(taken))
        } else if socket.has_ended {
            Poll::Ready(Err(io::ErrorKind::BrokenPipe.into()))
        } else {
            socket.writer = Some(context.waker().clone());
            Poll::Pending
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// The loops close a connection by dropping it.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Err(io::ErrorKind::Unsupported.into()))
    }
}

/// Waits for the handshake of a socket that the kernel has dialled.
pub(super) fn connected(
    kernel: Shared,
    id: SocketId,
) -> impl Future<Output = io::Result<Box<dyn Stream>>> {
    let stream = ShapedStream { kernel, id };
    async move {
        poll_fn(|context| {
            let socket = &mut stream.kernel.borrow_mut().sockets[id];
            match socket.state {
                State::Open => Poll::Ready(Ok(())),
                _ if socket.has_ended => Poll::Ready(Err(io::ErrorKind::ConnectionRefused)),
                _ => {
                    socket.reader = Some(context.waker().clone());
                    Poll::Pending
                }
            }
        })
        .await?;
        Ok(Box::new(stream) as _)
    }
}

/// The connections that come to one host.
pub(super) struct Backlog {
    pub kernel: Shared,
    pub host: usize,
}

impl Listener for Backlog {
    async fn accept(&self) -> io::Result<(Box<dyn Stream>, String)> {
        let id = poll_fn(|context| {
            let mut kernel = self.kernel.borrow_mut();
            let accepted = kernel.accept(self.host);
            kernel.hosts[self.host].acceptor = accepted.is_none().then(|| context.waker().clone());
            accepted.map_or(Poll::Pending, Poll::Ready)
        })
        .await;
        Ok((Box::new(ShapedStream { kernel: self.kernel.clone(), id }), String::new()))
    }
}
