//! Database, protocol and login: the state that decides which clients may share a link.

use std::collections::{BTreeMap, VecDeque};

use resplan_resp::{Protocol, encode};
use slab::Slab;

/// How many identities keep their links after their last client has left.
const KEPT_UNUSED: usize = 64;
/// How long it may take a backend's new password to bind new clients.
const TRUSTED_FOR: u64 = 1_000_000_000;

/// It has no `Debug`, since it holds a password.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Identity {
    pub db: i64,
    pub protocol: Protocol,
    /// The arguments of `AUTH`; none for a client that has not logged in.
    pub login: Vec<Vec<u8>>,
    /// For a client that has not logged in: see [`Identities::era`].
    pub era: u64,
}

impl Identity {
    /// Writes the commands that give a new link this identity, and counts them.
    pub fn handshake(&self, out: &mut Vec<u8>) -> usize {
        let steps = [
            (!self.login.is_empty()).then(|| [vec![b"AUTH".to_vec()], self.login.clone()].concat()),
            (self.protocol == Protocol::Resp3).then(|| vec!["HELLO".into(), "3".into()]),
            (self.db != 0).then(|| vec!["SELECT".into(), self.db.to_string().into()]),
        ];
        steps.iter().flatten().map(|step| encode::command(out, step)).count()
    }
}

/// Numbers the identities in use, for the router's lanes.
#[derive(Default)]
pub(super) struct Identities {
    keys: BTreeMap<Identity, usize>,
    /// With how many clients hold each.
    table: Slab<(Identity, usize)>,
    /// Oldest first.
    unused: VecDeque<usize>,
    /// A link that predates a password needs none, so those who come later must not share it.
    /// A new era begins whenever the backend is found to want a password.
    era: u64,
    /// When the era's links were last known to grant no more than a new connection would.
    vetted_at: Option<u64>,
}

impl Identities {
    pub fn get(&self, key: usize) -> &Identity {
        &self.table[key].0
    }

    /// The identity of a client that has just connected.
    pub fn acquire_anonymous(&mut self) -> usize {
        self.acquire(Identity { era: self.era, ..Identity::default() })
    }

    /// Whether a newcomer may use an identity's links without a check on the backend.
    pub fn is_trusted(&mut self, now: u64, key: usize) -> bool {
        let is_fresh = now < *self.vetted_at.get_or_insert(now) + TRUSTED_FOR;
        let identity = self.get(key);
        !identity.login.is_empty() || identity.era == self.era && is_fresh
    }

    /// Takes the result of a newcomer's check, and returns the key that replaces its own.
    pub fn vetted(&mut self, asked_at: u64, key: usize, wants_password: bool) -> usize {
        if self.get(key).era == self.era {
            self.era += u64::from(wants_password);
            self.vetted_at = Some(asked_at);
        }
        self.release(key);
        self.acquire_anonymous()
    }

    pub fn acquire(&mut self, mut identity: Identity) -> usize {
        if !identity.login.is_empty() {
            identity.era = 0;
        }
        let key = *self
            .keys
            .entry(identity)
            .or_insert_with_key(|identity| self.table.insert((identity.clone(), 0)));
        self.table[key].1 += 1;
        self.unused.retain(|&unused| unused != key);
        key
    }

    pub fn release(&mut self, key: usize) {
        self.table[key].1 -= 1;
        if self.table[key].1 == 0 {
            self.unused.push_back(key);
        }
    }

    /// Forgets an identity if too many are unused. Its links must be closed before the next
    /// [`Self::acquire`], which may give its key to another.
    pub fn evict(&mut self) -> Option<usize> {
        let is_crowded = self.unused.len() > KEPT_UNUSED;
        let key = self.unused.pop_front_if(|_| is_crowded)?;
        self.keys.remove(&self.table.remove(key).0);
        Some(key)
    }
}
