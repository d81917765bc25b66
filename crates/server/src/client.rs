//! What the server remembers of each connection.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use resplan_resp::Protocol;

use crate::commands::{End, Spec};
use crate::store::Bytes;
use crate::{OutputWatch, SECOND};

#[derive(Default)]
pub(crate) struct Client {
    pub id: u64,
    pub peer: String,
    pub name: Bytes,
    pub db: usize,
    pub protocol: Protocol,
    pub authenticated: bool,
    pub opened_at: u64,
    pub last_active: u64,
    pub last_command: Option<&'static Spec>,
    pub transaction: Option<Transaction>,
    /// By database and key, with the mark that the database gave.
    pub watches: BTreeMap<(usize, Bytes), u64>,
    /// Channels, then patterns.
    pub subscriptions: [IndexSet<Bytes>; 2],
    pub blocked: Option<Blocked>,
    /// Closes once the reply to the current command is out.
    pub leaving: bool,
    pub output_watch: OutputWatch,
}

#[derive(Default)]
pub(crate) struct Transaction {
    pub queued: Vec<(&'static Spec, Vec<Bytes>)>,
    /// A command was rejected, so `EXEC` will fail.
    pub doomed: bool,
}

#[derive(Default)]
pub(crate) struct Blocked {
    pub keys: Vec<Bytes>,
    /// The end to pop from; `None` for `WAIT`.
    pub end: Option<End>,
    pub deadline: Option<u64>,
    /// A stand-in's reply, which is sent at the deadline.
    pub reply: Option<Vec<u8>>,
}

impl Client {
    pub fn subscription_count(&self) -> usize {
        self.subscriptions.iter().map(IndexSet::len).sum()
    }

    /// In RESP2, a subscriber may send only a few commands.
    pub fn is_listening_only(&self) -> bool {
        self.protocol == Protocol::Resp2 && self.subscription_count() > 0
    }

    /// Its line of `CLIENT LIST`.
    pub fn describe(&self, now: u64, unsent: usize) -> String {
        let flags = [
            (self.subscription_count() > 0, 'P'),
            (self.transaction.is_some(), 'x'),
            (self.blocked.is_some(), 'b'),
        ];
        let flags: String =
            flags.iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag).collect();
        format!(
            "id={} addr={} name={} age={} idle={} flags={} db={} sub={} psub={} multi={} \
             omem={unsent} cmd={} user=default resp={}\n",
            self.id,
            self.peer,
            String::from_utf8_lossy(&self.name),
            (now - self.opened_at) / SECOND,
            (now - self.last_active) / SECOND,
            if flags.is_empty() { "N" } else { &flags },
            self.db,
            self.subscriptions[0].len(),
            self.subscriptions[1].len(),
            self.transaction.as_ref().map_or(-1, |transaction| transaction.queued.len() as i64),
            self.last_command.map_or("NULL".into(), |spec| spec.name.to_ascii_lowercase()),
            self.protocol as u8,
        )
    }
}
