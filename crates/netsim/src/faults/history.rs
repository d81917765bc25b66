//! What clients and servers saw in one run.

use std::collections::BTreeMap;
use std::iter::Sum;

use resplan_resp::Value;

/// Hash tags whose slots are on the first and on the second of two shards.
pub(super) const TAGS: [&str; 2] = ["{b}", "{a}"];
pub(super) const DATABASES: usize = 3;
pub(super) const PASSWORD: &str = "sesame";

/// A command. Tokens are unique in the run, and start with their connection's number.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Command {
    Echo(String),
    /// Appends a token to a shard's journal, and so learns its position there.
    Append {
        shard: usize,
        token: String,
    },
    /// Of a key that does not exist, whose null shows the link's protocol.
    GetNothing,
    Watch {
        shard: usize,
    },
    Multi,
    Exec,
    Discard,
    /// Onto the connection's own queue.
    Enqueue(String),
    BlockingPop,
    Wait,
    Unknown(String),
    Subscribe(String),
    Select(usize),
    Hello(u8),
    Auth {
        correct: bool,
    },
    GetName,
    SetName(String),
}

impl Command {
    pub fn words(&self, connection: usize) -> String {
        let queue = format!("{}queue{connection}", TAGS[connection % 2]);
        match self {
            Self::Echo(token) => format!("ECHO {token}"),
            Self::Append { shard, token } => format!("RPUSH {}journal {token}", TAGS[*shard]),
            Self::GetNothing => format!("GET {queue}-nothing"),
            Self::Watch { shard } => format!("WATCH {}journal", TAGS[*shard]),
            Self::Multi => "MULTI".into(),
            Self::Exec => "EXEC".into(),
            Self::Discard => "DISCARD".into(),
            Self::Enqueue(token) => format!("RPUSH {queue} {token}"),
            Self::BlockingPop => format!("BLPOP {queue} 0.004"),
            Self::Wait => "WAIT 1 2".into(),
            Self::Unknown(token) => format!("MODULE.COMMAND {token}"),
            Self::Subscribe(token) => format!("SUBSCRIBE {token}"),
            Self::Select(db) => format!("SELECT {db}"),
            Self::Hello(version) => format!("HELLO {version}"),
            Self::Auth { correct } => format!("AUTH {}", if *correct { PASSWORD } else { "guess" }),
            Self::GetName => "CLIENT GETNAME".into(),
            Self::SetName(token) => format!("CLIENT SETNAME {token}"),
        }
    }
}

/// One client connection. It may have left before its last replies.
#[derive(Default)]
pub(super) struct Conversation {
    pub commands: Vec<Command>,
    pub replies: Vec<Value>,
}

#[derive(Default)]
pub(super) struct History {
    pub has_password: bool,
    /// By connection number.
    pub conversations: Vec<Conversation>,
    /// At the end, by shard and database.
    pub journals: BTreeMap<(usize, usize), Vec<String>>,
    /// Each server's `CLIENT LIST`, once every client has long left.
    pub client_lists: Vec<String>,
    /// The most links that a server may have by then.
    pub link_allowance: usize,
    /// The proxy's `INFO` at that time.
    pub proxy_info: String,
}

/// Shows that a run met the cases that it is there for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub replies: u64,
    pub transactions: u64,
    pub link_failures: u64,
    pub orphaned_replies: u64,
    pub pool_timeouts: u64,
}

impl History {
    pub fn proxy_counter(&self, name: &str) -> u64 {
        let value =
            self.proxy_info.lines().find_map(|line| line.strip_prefix(&format!("proxy_{name}:")));
        value.and_then(|value| value.parse().ok()).expect("INFO has the counter")
    }

    pub fn coverage(&self) -> Coverage {
        let exchanges =
            || self.conversations.iter().flat_map(|talk| talk.commands.iter().zip(&talk.replies));
        Coverage {
            replies: exchanges().count() as u64,
            transactions: exchanges()
                .filter(|exchange| matches!(exchange, (Command::Exec, Value::Array(_))))
                .count() as u64,
            link_failures: self.proxy_counter("link_failures"),
            orphaned_replies: self.proxy_counter("orphaned_replies"),
            pool_timeouts: self.proxy_counter("pool_timeouts"),
        }
    }
}

impl Sum for Coverage {
    fn sum<I: Iterator<Item = Self>>(runs: I) -> Self {
        runs.fold(Self::default(), |sum, run| Self {
            replies: sum.replies + run.replies,
            transactions: sum.transactions + run.transactions,
            link_failures: sum.link_failures + run.link_failures,
            orphaned_replies: sum.orphaned_replies + run.orphaned_replies,
            pool_timeouts: sum.pool_timeouts + run.pool_timeouts,
        })
    }
}
