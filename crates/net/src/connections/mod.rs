//! The connections of one process, served in passes.

mod socket;

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::Duration;

use resplan_resp::io::{ConnId, Io, Usage};
use slab::Slab;

use crate::clock::{Clock, RuntimeClock};
use crate::wakeups::{Wakeups, poll_now};
use crate::{Meter, Step};
pub use socket::Stream;
use socket::{Pending, ReadEnd, Socket, State};

/// The listener's place among the woken connections.
const LISTENER: usize = usize::MAX;
/// How long to leave a listener that failed, as it does when descriptors run out.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(10);

/// A source of incoming connections.
pub trait Listener: 'static {
    /// The next connection, and its peer's address.
    fn accept(&self) -> impl Future<Output = io::Result<(Box<dyn Stream>, String)>>;
}

/// How much a loop does in one pass. The defaults are those of Redis 7.0.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Bytes read from one connection.
    pub read_size: usize,
    /// Bytes written to one connection.
    pub write_size: usize,
    pub accepts: usize,
    /// Writes first to the connection whose output was queued last.
    pub write_newest_first: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { read_size: 16 << 10, write_size: 64 << 10, accepts: 1000, write_newest_first: true }
    }
}

impl Options {
    /// A proxy's shared link carries the traffic of many clients, so its turns are longer.
    pub fn for_proxy() -> Self {
        Self {
            read_size: 64 << 10,
            write_size: 1 << 20,
            write_newest_first: false,
            ..Self::default()
        }
    }
}

/// What happened to a connection.
#[derive(Debug)]
pub enum Event {
    /// With the peer's address.
    Accepted(ConnId, String),
    /// A dial succeeded.
    Connected(ConnId),
    /// The bytes are in [`Connections::received`] until the next event.
    Received(ConnId),
    /// The peer will send no more. The connection stays until it is closed or finished.
    Ended(ConnId),
    /// A dial, read or write failed, and the connection is gone.
    Failed(ConnId, io::Error),
    /// Answers [`Io::watch_drain`].
    Drained(ConnId),
}

type Accepting = Pending<(Box<dyn Stream>, String)>;

struct Acceptor {
    start: Box<dyn Fn(Option<Duration>) -> Accepting>,
    next: Accepting,
    waker: Waker,
}

/// Connections that one task serves. A process is this loop:
///
/// ```no_run
/// # use resplan_net::{Connections, Event, Io, Unmetered};
/// # async fn echo(mut connections: Connections<Unmetered>) {
/// loop {
///     connections.begin_pass(None).await;
///     while let Some(event) = connections.next_event().await {
///         match event {
///             Event::Received(conn) => {
///                 let bytes = connections.received().to_vec();
///                 connections.output(conn).extend(bytes);
///             }
///             Event::Ended(conn) => connections.finish(conn),
///             _ => {}
///         }
///     }
///     connections.end_pass().await;
/// }
/// # }
/// ```
pub struct Connections<M> {
    pub meter: M,
    options: Options,
    sockets: Slab<Socket>,
    acceptor: Option<Acceptor>,
    accepts_left: usize,
    wakeups: Wakeups,
    reads: VecDeque<usize>,
    writes: VecDeque<ConnId>,
    /// Events that wait for their turn, with whose they are.
    events: VecDeque<(ConnId, Event)>,
    closed: Vec<ConnId>,
    buffer: Box<[u8]>,
    received: usize,
    clock: Box<dyn Clock>,
    usage: Usage,
}

impl<M: Meter> Connections<M> {
    /// Must be called inside a tokio runtime. The loop's clock starts now.
    pub fn new(options: Options, meter: M) -> Self {
        Self::with_clock(options, meter, Box::new(RuntimeClock::new()))
    }

    pub fn with_clock(options: Options, meter: M, clock: Box<dyn Clock>) -> Self {
        Self {
            meter,
            options,
            sockets: Slab::new(),
            acceptor: None,
            accepts_left: 0,
            wakeups: Wakeups::default(),
            reads: VecDeque::new(),
            writes: VecDeque::new(),
            events: VecDeque::new(),
            closed: Vec::new(),
            buffer: vec![0; options.read_size].into(),
            received: 0,
            clock,
            usage: Usage::default(),
        }
    }

    /// Nanoseconds on the loop's clock.
    pub fn now(&self) -> u64 {
        self.clock.now()
    }

    pub fn listen(&mut self, listener: impl Listener) {
        let listener = Rc::new(listener);
        let start = move |delay| -> Accepting {
            let listener = Rc::clone(&listener);
            Box::pin(async move {
                if let Some(delay) = delay {
                    tokio::time::sleep(delay).await;
                }
                listener.accept().await
            })
        };
        let waker = self.wakeups.waker(LISTENER);
        waker.wake_by_ref();
        self.acceptor = Some(Acceptor { next: start(None), start: Box::new(start), waker });
    }

    /// Starts a connection. Output for it is kept until `connecting` has finished.
    pub fn dial(
        &mut self,
        connecting: impl Future<Output = io::Result<Box<dyn Stream>>> + 'static,
    ) -> ConnId {
        self.insert(State::Dialling(Box::pin(connecting)))
    }

    /// The bytes of the latest [`Event::Received`].
    pub fn received(&self) -> &[u8] {
        &self.buffer[..self.received]
    }

    /// Sleeps until a connection is ready or the loop's clock reaches `deadline`.
    pub async fn begin_pass(&mut self, deadline: Option<u64>) {
        let has_work = !self.events.is_empty()
            || !self.writes.is_empty()
            || deadline.is_some_and(|at| at <= self.now());
        let mut slept = false;
        poll_fn(|context| {
            if has_work || self.wakeups.poll_any(context).is_ready() {
                return Poll::Ready(());
            }
            if deadline.is_some_and(|at| self.clock.poll_until(context, at).is_ready()) {
                return Poll::Ready(());
            }
            slept = true;
            Poll::Pending
        })
        .await;
        if !slept && self.clock.needs_yields() {
            // Lets the runtime poll the sockets, which a busy loop would otherwise starve.
            tokio::task::yield_now().await;
        }
        self.usage.passes += 1;
        self.meter.step(Step::Pass { slept }).await;
        self.accepts_left = self.options.accepts;
        self.wakeups.drain(|token| {
            let is_listed = self
                .sockets
                .get_mut(token)
                .map(|socket| std::mem::replace(&mut socket.ready, true));
            if token == LISTENER {
                self.reads.push_front(token);
            } else if is_listed == Some(false) {
                self.reads.push_back(token);
            }
        });
    }

    /// The next event of this pass. Each ready connection is read when its turn comes.
    pub async fn next_event(&mut self) -> Option<Event> {
        loop {
            if let Some((conn, event)) = self.events.pop_front() {
                if matches!(event, Event::Failed(..)) {
                    self.close(conn);
                }
                return Some(event);
            }
            let event = match self.reads.pop_front()? {
                LISTENER => self.accept().await,
                conn => self.serve(conn).await,
            };
            if event.is_some() {
                return event;
            }
        }
    }

    /// Writes each connection's output once.
    pub async fn end_pass(&mut self) {
        self.end_pass_noting(|_, _| {}).await;
    }

    /// The same, with a call just before each write.
    pub async fn end_pass_noting(&mut self, mut writing: impl FnMut(ConnId, &dyn Clock)) {
        if self.options.write_newest_first {
            self.writes.make_contiguous().reverse();
        }
        for _ in 0..self.writes.len() {
            let conn = self.writes.pop_front().expect("the length was just read");
            writing(conn, &*self.clock);
            self.write(conn).await;
        }
        for conn in self.closed.drain(..) {
            if self.sockets.remove(conn).queued {
                self.writes.retain(|&queued| queued != conn);
            }
        }
        self.meter.step(Step::Done).await;
    }

    fn insert(&mut self, state: State) -> ConnId {
        let waker = self.wakeups.waker(self.sockets.vacant_key());
        waker.wake_by_ref();
        self.sockets.insert(Socket::new(state, waker))
    }

    async fn accept(&mut self) -> Option<Event> {
        let acceptor = self.acceptor.as_mut()?;
        if self.accepts_left == 0 {
            acceptor.waker.wake_by_ref();
            return None;
        }
        let Poll::Ready(accepted) =
            poll_now(&acceptor.waker, |context| acceptor.next.as_mut().poll(context))
        else {
            return None;
        };
        acceptor.next = (acceptor.start)(accepted.is_err().then_some(ACCEPT_BACKOFF));
        self.accepts_left -= 1;
        self.reads.push_front(LISTENER);
        let (stream, peer) = accepted.ok()?;
        self.meter.step(Step::Accept).await;
        Some(Event::Accepted(self.insert(State::Open(stream)), peer))
    }

    async fn serve(&mut self, conn: ConnId) -> Option<Event> {
        let socket = &mut self.sockets[conn];
        socket.ready = false;
        if let State::Dialling(connecting) = &mut socket.state {
            match poll_now(&socket.waker, |context| connecting.as_mut().poll(context)) {
                Poll::Pending => return None,
                Poll::Ready(Ok(stream)) => socket.state = State::Open(stream),
                Poll::Ready(Err(error)) => {
                    *connecting = Box::pin(std::future::pending());
                    self.fail(conn, error);
                    return None;
                }
            }
            socket.waker.wake_by_ref();
            let is_wanted = !socket.finishing;
            self.queue_write(conn);
            return is_wanted.then_some(Event::Connected(conn));
        }
        if std::mem::take(&mut socket.full) {
            // As in Redis, output that had to wait goes out ahead of this pass's own.
            self.write(conn).await;
        }
        self.read(conn).await
    }

    async fn read(&mut self, conn: ConnId) -> Option<Event> {
        let socket = &mut self.sockets[conn];
        if socket.paused || socket.ended || socket.finishing {
            return None;
        }
        self.meter.step(Step::Look { conn }).await;
        let (bytes, end) = socket.read(&mut self.buffer);
        socket.ended = matches!(end, ReadEnd::Eof | ReadEnd::Failed(_));
        match end {
            ReadEnd::Empty => {}
            ReadEnd::Capped => socket.waker.wake_by_ref(),
            ReadEnd::Eof => self.events.push_back((conn, Event::Ended(conn))),
            ReadEnd::Failed(error) => self.fail(conn, error),
        }
        if bytes == 0 {
            return None;
        }
        self.received = bytes;
        self.usage.reads += 1;
        self.usage.bytes_read += bytes as u64;
        self.meter.step(Step::Read { conn, bytes }).await;
        Some(Event::Received(conn))
    }

    async fn write(&mut self, conn: ConnId) {
        let socket = &mut self.sockets[conn];
        socket.queued = false;
        if socket.full || !matches!(socket.state, State::Open(_)) {
            return;
        }
        let bytes = socket.output.len().min(self.options.write_size);
        if bytes > 0 {
            self.usage.writes += 1;
            self.usage.dialled_writes += u64::from(socket.dialled);
            self.meter.step(Step::Write { conn, bytes }).await;
        }
        match socket.write(bytes) {
            Ok(taken) => self.usage.bytes_written += taken as u64,
            Err(error) => return self.fail(conn, error),
        }
        if socket.full {
            return;
        }
        if !socket.output.is_empty() {
            self.queue_write(conn);
        } else if socket.finishing {
            self.close(conn);
        } else if std::mem::take(&mut socket.drain_watched) {
            self.events.push_back((conn, Event::Drained(conn)));
        }
    }

    /// The owner hears of the failure before the id can be reused.
    fn fail(&mut self, conn: ConnId, error: io::Error) {
        if self.sockets[conn].finishing {
            self.close(conn);
        } else {
            self.events.push_back((conn, Event::Failed(conn, error)));
        }
    }

    #[inline]
    fn queue_write(&mut self, conn: ConnId) {
        if !std::mem::replace(&mut self.sockets[conn].queued, true) {
            self.writes.push_back(conn);
        }
    }
}

impl<M: Meter> Io for Connections<M> {
    #[inline]
    fn output(&mut self, conn: ConnId) -> &mut Vec<u8> {
        self.queue_write(conn);
        self.sockets[conn].output.tail()
    }

    #[inline]
    fn unsent(&self, conn: ConnId) -> usize {
        self.sockets[conn].output.len()
    }

    fn close(&mut self, conn: ConnId) {
        if !matches!(std::mem::replace(&mut self.sockets[conn].state, State::Closed), State::Closed)
        {
            self.events.retain(|(owner, _)| *owner != conn);
            self.closed.push(conn);
        }
    }

    fn finish(&mut self, conn: ConnId) {
        if self
            .events
            .iter()
            .any(|event| matches!(event, (owner, Event::Failed(..)) if *owner == conn))
        {
            return self.close(conn);
        }
        self.sockets[conn].finishing = true;
        self.events.retain(|(owner, _)| *owner != conn);
        self.queue_write(conn);
    }

    fn set_paused(&mut self, conn: ConnId, paused: bool) {
        let socket = &mut self.sockets[conn];
        if std::mem::replace(&mut socket.paused, paused) && !paused {
            socket.waker.wake_by_ref();
        }
    }

    fn watch_drain(&mut self, conn: ConnId) {
        self.sockets[conn].drain_watched = true;
        self.queue_write(conn);
    }

    fn usage(&self) -> Usage {
        let (cpu_user_seconds, cpu_system_seconds) = self.meter.cpu_seconds();
        Usage { cpu_user_seconds, cpu_system_seconds, ..self.usage }
    }
}
