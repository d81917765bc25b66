//! One database: its keys, their expiry, and who watches or waits for them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use indexmap::{IndexMap, IndexSet};
use resplan_resp::io::ConnId;

use crate::commands::{Error, SortedSet, Stream};

pub(crate) type Bytes = Vec<u8>;
pub(crate) type List = VecDeque<Bytes>;
pub(crate) type Hash = IndexMap<Bytes, Bytes>;
pub(crate) type Set = IndexSet<Bytes>;

const WRONG_TYPE: &str = "WRONGTYPE Operation against a key holding the wrong kind of value";

/// A type that a key can hold.
pub(crate) trait Kind: Default {
    fn of(data: &mut Data) -> Option<&mut Self>;
    fn into_data(self) -> Data;
}

macro_rules! kinds {
    ($($variant:ident($type:ty) = $name:literal),*) => {
        pub(crate) enum Data {
            $($variant($type)),*
        }

        impl Data {
            pub fn type_name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name),*
                }
            }
        }

        $(impl Kind for $type {
            fn of(data: &mut Data) -> Option<&mut Self> {
                if let Data::$variant(value) = data { Some(value) } else { None }
            }

            fn into_data(self) -> Data {
                Data::$variant(self)
            }
        })*
    };
}

kinds!(
    String(Bytes) = "string",
    List(List) = "list",
    Hash(Hash) = "hash",
    Set(Set) = "set",
    SortedSet(SortedSet) = "zset",
    Stream(Stream) = "stream"
);

impl Data {
    /// A collection without elements is no key at all.
    fn is_hollow(&self) -> bool {
        match self {
            Self::String(_) | Self::Stream(_) => false,
            Self::List(list) => list.is_empty(),
            Self::Hash(hash) => hash.is_empty(),
            Self::Set(set) => set.is_empty(),
            Self::SortedSet(set) => set.is_empty(),
        }
    }
}

pub(crate) struct Entry {
    pub data: Data,
    /// Unix milliseconds.
    pub expires_at: Option<i64>,
}

#[derive(Default)]
struct Watch {
    watchers: usize,
    changes: u64,
}

#[derive(Default)]
pub(crate) struct Db {
    /// Unix milliseconds. No key here has expired by then.
    pub now: i64,
    entries: IndexMap<Bytes, Entry>,
    expiries: BTreeSet<(i64, Bytes)>,
    watches: BTreeMap<Bytes, Watch>,
    /// The clients that are blocked on each key, in order of arrival.
    pub waiters: BTreeMap<Bytes, VecDeque<ConnId>>,
    /// Keys with waiters that have changed.
    pub signalled: VecDeque<Bytes>,
}

impl Db {
    pub fn advance_to(&mut self, now: i64) {
        self.now = now;
        while let Some((_, key)) = self.expiries.first().filter(|(at, _)| *at < now).cloned() {
            self.remove(&key);
        }
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = &Bytes> {
        self.entries.keys()
    }

    pub fn expiring(&self) -> usize {
        self.expiries.len()
    }

    pub fn entry(&self, key: &[u8]) -> Option<&Entry> {
        self.entries.get(key)
    }

    /// For reading. Changes go through [`Self::update`], which tells watchers and waiters.
    pub fn get<T: Kind>(&mut self, key: &[u8]) -> Result<Option<&mut T>, Error> {
        self.entries
            .get_mut(key)
            .map(|entry| T::of(&mut entry.data).ok_or(WRONG_TYPE.into()))
            .transpose()
    }

    /// Lets `change` at the key's value, or at an empty one. It says whether it changed anything.
    pub fn update<T: Kind>(
        &mut self,
        key: &[u8],
        change: impl FnOnce(&mut T) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let changed = if let Some(value) = self.get(key)? {
            change(value)?
        } else {
            let mut value = T::default();
            let changed = change(&mut value)?;
            if changed {
                self.entries
                    .insert(key.to_vec(), Entry { data: value.into_data(), expires_at: None });
            }
            changed
        };
        if changed {
            self.changed(key);
        }
        Ok(())
    }

    pub fn set(&mut self, key: &[u8], value: &[u8], expires_at: Option<i64>) {
        let data = Data::String(value.to_vec());
        match self.entries.get_mut(key) {
            Some(entry) => entry.data = data,
            None => drop(self.entries.insert(key.to_vec(), Entry { data, expires_at: None })),
        }
        self.set_expiry(key, expires_at);
    }

    pub fn set_expiry(&mut self, key: &[u8], expires_at: Option<i64>) {
        let Some(entry) = self.entries.get_mut(key) else { return };
        if let Some(old) = std::mem::replace(&mut entry.expires_at, expires_at) {
            self.expiries.remove(&(old, key.to_vec()));
        }
        self.expiries.extend(expires_at.map(|at| (at, key.to_vec())));
        self.signal(key);
    }

    pub fn remove(&mut self, key: &[u8]) -> bool {
        self.set_expiry(key, None);
        self.entries.swap_remove(key).is_some()
    }

    pub fn clear(&mut self) {
        for (key, watch) in &mut self.watches {
            watch.changes += u64::from(self.entries.contains_key(key));
        }
        self.entries = IndexMap::new();
        self.expiries.clear();
    }

    /// Returns the mark that [`Self::unwatch`] takes.
    pub fn watch(&mut self, key: &[u8]) -> u64 {
        let watch = self.watches.entry(key.to_vec()).or_default();
        watch.watchers += 1;
        watch.changes
    }

    /// Says whether the key has changed since it was marked.
    pub fn unwatch(&mut self, key: &[u8], mark: u64) -> bool {
        let watch = self.watches.get_mut(key).expect("the key is watched");
        let changed = watch.changes != mark;
        watch.watchers -= 1;
        if watch.watchers == 0 {
            self.watches.remove(key);
        }
        changed
    }

    fn changed(&mut self, key: &[u8]) {
        if self.entries[key].data.is_hollow() {
            self.remove(key);
        } else {
            self.signal(key);
        }
    }

    fn signal(&mut self, key: &[u8]) {
        if let Some(watch) = self.watches.get_mut(key) {
            watch.changes += 1;
        }
        if self.waiters.contains_key(key) {
            self.signalled.push_back(key.to_vec());
        }
    }
}
