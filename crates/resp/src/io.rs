//! What the server and the proxy ask of whatever holds their sockets.

/// A small dense number that names a connection. It may be reused once the connection is closed.
pub type ConnId = usize;

/// What a process has done so far, for `INFO`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub passes: u64,
    pub reads: u64,
    pub writes: u64,
    /// Those of the writes that were to connections which this process opened.
    pub dialled_writes: u64,
    pub bytes_read: u64,
    pub bytes_written: u64,
    pub cpu_user_seconds: f64,
    pub cpu_system_seconds: f64,
}

/// A set of buffered connections. No method blocks.
pub trait Io {
    /// The buffer to append a connection's output to. It is written at the end of the pass.
    fn output(&mut self, conn: ConnId) -> &mut Vec<u8>;
    /// Bytes of output that the socket has not taken yet.
    fn unsent(&self, conn: ConnId) -> usize;
    /// Closes a connection now, dropping its output. Nothing more is heard of it.
    fn close(&mut self, conn: ConnId);
    /// Closes a connection once its output is written. Nothing more is heard of it.
    fn finish(&mut self, conn: ConnId);
    /// Stops or restarts reading from a connection.
    fn set_paused(&mut self, conn: ConnId, paused: bool);
    /// Asks to be told, once, when all of a connection's output has been written.
    fn watch_drain(&mut self, conn: ConnId);
    fn usage(&self) -> Usage;
}
