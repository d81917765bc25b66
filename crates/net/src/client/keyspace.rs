//! The keys that generated commands use, and what must be stored under them beforehand.

use std::rc::Rc;

use resplan_model::KEY_BYTES;
use resplan_resp::{encode, key_slot, shard_of_slot};

/// Every key starts with this. Four characters then name its shelf, and four its place there.
pub const KEY_PREFIX: &str = "resplan:";
const DIGITS: &[u8; 32] = b"0123456789abcdefghijklmnopqrstuv";
pub(super) const MOST_KEYS: u32 = 1 << 20;

pub(super) type Key = [u8; KEY_BYTES as usize];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stored {
    Nothing,
    Text,
    Counter,
    Hash,
    List,
    Set,
    SortedSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Contents {
    pub stored: Stored,
    /// Bytes of each element.
    pub size: u32,
    pub elements: u32,
    pub keys: u32,
    pub shards: u32,
}

/// Keys that all hold the same.
pub struct Shelf {
    pub(super) contents: Contents,
    /// A key without its place.
    pub(super) stem: Key,
    /// The last four characters of the keys on each shard.
    pub(super) places: Vec<Vec<[u8; 4]>>,
    lifetime_s: Option<u32>,
}

/// The shelves of any number of scenarios.
pub struct Keyspace {
    first_shelf: u32,
    lifetime_s: Option<u32>,
    shelves: Vec<Rc<Shelf>>,
}

fn digits(number: u32) -> [u8; 4] {
    [15, 10, 5, 0].map(|shift| DIGITS[(number >> shift) as usize % DIGITS.len()])
}

/// The `index`th element of a key: distinct from the others, and of `size` bytes if they allow it.
pub(super) fn element(index: u32, size: u32) -> Vec<u8> {
    let mut bytes = format!("x{index}").into_bytes();
    bytes.resize((size as usize).max(if index == 0 { 0 } else { bytes.len() }), b'x');
    bytes
}

pub(super) fn field(index: u32) -> Vec<u8> {
    format!("field:{index:010}").into_bytes()
}

impl Keyspace {
    /// For a server that holds nothing else and is thrown away afterwards: keys need not expire.
    pub fn disposable() -> Self {
        Self { first_shelf: 0, lifetime_s: None, shelves: Vec::new() }
    }

    /// Every key expires, and `salt` keeps the names apart from those of other runs.
    pub fn expiring(lifetime_s: u32, salt: u32) -> Self {
        Self { first_shelf: salt % MOST_KEYS, lifetime_s: Some(lifetime_s), shelves: Vec::new() }
    }

    pub fn shelves(&self) -> &[Rc<Shelf>] {
        &self.shelves
    }

    pub(super) fn lifetime_s(&self) -> Option<u32> {
        self.lifetime_s
    }

    pub(super) fn shelf(&mut self, contents: Contents) -> Rc<Shelf> {
        if let Some(shelf) = self.shelves.iter().find(|shelf| shelf.contents == contents) {
            return shelf.clone();
        }
        let mut stem = Key::default();
        stem[..8].copy_from_slice(KEY_PREFIX.as_bytes());
        stem[8..12].copy_from_slice(&digits(self.first_shelf + self.shelves.len() as u32));
        let places = vec![Vec::new(); contents.shards as usize];
        let mut shelf = Shelf { contents, stem, places, lifetime_s: self.lifetime_s };
        let mut bare_shards = contents.shards;
        for index in 0..MOST_KEYS {
            let place = digits(index);
            let shard = shard_of_slot(key_slot(&shelf.key(place)), contents.shards as usize);
            let is_first = shelf.places[shard].is_empty();
            if index < contents.keys || is_first {
                shelf.places[shard].push(place);
                bare_shards -= u32::from(is_first);
            } else if bare_shards == 0 {
                break;
            }
        }
        self.shelves.push(Rc::new(shelf));
        self.shelves[self.shelves.len() - 1].clone()
    }
}

impl Shelf {
    fn key(&self, place: [u8; 4]) -> Key {
        let mut key = self.stem;
        key[12..].copy_from_slice(&place);
        key
    }

    /// The keys that a shard must hold.
    pub fn keys(&self, shard: usize) -> impl Iterator<Item = [u8; KEY_BYTES as usize]> {
        let places = self.places.get(shard).filter(|_| self.contents.stored != Stored::Nothing);
        places.into_iter().flatten().map(|place| self.key(*place))
    }

    /// Roughly what one key takes of a server's memory.
    pub fn bytes_per_key(&self) -> u64 {
        100 + u64::from(self.contents.elements) * (u64::from(self.contents.size) + 20)
    }

    /// Appends the commands that store one of its keys, and returns their number.
    pub fn store(&self, key: &[u8], out: &mut Vec<u8>) -> usize {
        let Contents { stored, size, elements, .. } = self.contents;
        let value = |index| element(index, size);
        let each = 0..elements;
        let (name, values): (_, Vec<_>) = match stored {
            Stored::Nothing => return 0,
            Stored::Text => ("SET", vec![value(0)]),
            Stored::Counter => ("SET", vec![b"0".into()]),
            Stored::Hash => ("HSET", each.flat_map(|index| [field(index), value(index)]).collect()),
            Stored::List => ("RPUSH", each.map(value).collect()),
            Stored::Set => ("SADD", each.map(value).collect()),
            Stored::SortedSet => {
                ("ZADD", each.flat_map(|index| [b"1".into(), value(index)]).collect())
            }
        };
        let mut args = vec![name.as_bytes(), key];
        args.extend(values.iter().map(Vec::as_slice));
        let Some(lifetime) = self.lifetime_s.map(|seconds| seconds.to_string()) else {
            encode::command(out, &args);
            return 1;
        };
        if name == "SET" {
            args.extend([b"EX", lifetime.as_bytes()]);
            encode::command(out, &args);
            return 1;
        }
        // In one transaction, so that the key is never there without its expiry.
        let expire = [b"EXPIRE", key, lifetime.as_bytes()];
        let commands = [&[&b"MULTI"[..]][..], &[b"DEL", key], &args, &expire, &[b"EXEC"]];
        commands.iter().for_each(|args| encode::command(out, args));
        commands.len()
    }
}
