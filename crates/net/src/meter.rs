//! The hook through which a simulation prices a loop's work.

use resplan_resp::Args;
use resplan_resp::io::ConnId;
use resplan_server::Census;

/// Something that costs a loop time. Each is reported before the outside can see its effect.
#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    /// A pass begins. `slept` says that the loop had run out of work before it.
    Pass {
        slept: bool,
    },
    /// A client has handled the timers that were due.
    Timer,
    Accept,
    /// A connection is about to be read, and may turn out to be empty.
    Look {
        conn: ConnId,
    },
    Read {
        conn: ConnId,
        bytes: usize,
    },
    /// The server is about to run a command.
    Command {
        conn: ConnId,
        args: Args<'a>,
    },
    /// The server has run all of this pass's commands.
    Served(Census),
    /// The proxy has routed this many commands and replies.
    Routed {
        commands: u64,
        replies: u64,
    },
    /// A client has parsed this many replies.
    Parsed {
        replies: u64,
    },
    /// `bytes` are about to be offered to the socket, which may take fewer.
    Write {
        conn: ConnId,
        bytes: usize,
    },
    /// The pass is over.
    Done,
}

/// Sees every step of one loop, which does nothing else until the future is ready.
pub trait Meter {
    fn step(&mut self, step: Step<'_>) -> impl Future<Output = ()>;

    /// The process's user and system CPU time, in seconds, for `INFO`.
    fn cpu_seconds(&self) -> (f64, f64) {
        (0.0, 0.0)
    }
}

/// Every step is free.
pub struct Unmetered;

impl Meter for Unmetered {
    async fn step(&mut self, _: Step<'_>) {}
}
