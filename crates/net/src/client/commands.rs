//! Real commands for a service's calls.

use std::rc::Rc;

use resplan_model::{Batch, Role};
use resplan_resp::encode;
use resplan_resp::io::ConnId;
use resplan_scenario::{Call, Distribution, Service, Size};

use super::Script;
use super::keyspace::{Contents, Keyspace, MOST_KEYS, Shelf, Stored, element, field};

/// What the keys of one kind of call may hold together. Large values get fewer keys.
const STORED_BYTES: u64 = 16 << 20;
/// Values of varying size are stored in sizes that are this factor apart.
const SIZE_STEP: f64 = 1.1;
const LARGEST_VALUE: f64 = resplan_resp::MAX_BULK as f64;

/// How some commands are written.
struct Form {
    names: &'static str,
    stored: Stored,
    /// The arguments that come once, and those that come once for each of the call's `keys`.
    once: &'static str,
    each: &'static str,
}

const fn form(names: &'static str, stored: Stored, once: &'static str, each: &'static str) -> Form {
    Form { names, stored, once, each }
}

const FORMS: &[Form] = &[
    form("PING", Stored::Nothing, "", ""),
    form("GET GETEX STRLEN TTL PTTL TYPE", Stored::Text, "key", ""),
    form("MGET EXISTS", Stored::Text, "", "key"),
    form("SET", Stored::Text, "key value", ""),
    form("SETEX", Stored::Text, "key lifetime value", ""),
    form("MSET", Stored::Text, "", "key value"),
    form("EXPIRE", Stored::Text, "key lifetime", ""),
    form("DEL UNLINK", Stored::Nothing, "", "key"),
    form("INCR DECR", Stored::Counter, "key", ""),
    form("INCRBY DECRBY", Stored::Counter, "key 2", ""),
    form("HGET", Stored::Hash, "key field", ""),
    form("HMGET", Stored::Hash, "key", "field"),
    form("HGETALL HVALS", Stored::Hash, "key", ""),
    form("HSET HMSET", Stored::Hash, "key", "field value"),
    form("HINCRBY", Stored::Hash, "key count 1", ""),
    form("LPUSH RPUSH", Stored::List, "key", "value"),
    form("LRANGE", Stored::List, "key 0 last", ""),
    form("LINDEX", Stored::List, "key 0", ""),
    form("SADD", Stored::Set, "key", "value"),
    form("SISMEMBER", Stored::Set, "key value", ""),
    form("SMEMBERS", Stored::Set, "key", ""),
    form("ZADD", Stored::SortedSet, "key", "1 value"),
    form("ZSCORE", Stored::SortedSet, "key value", ""),
    form("ZRANGE ZREVRANGE", Stored::SortedSet, "key 0 last", ""),
];
/// Any call that blocks waits on a list to which nothing comes.
const BLOCKING: Form = form("BLPOP", Stored::Nothing, "key timeout", "");
/// These take a key's expiry away, or fill the server's memory.
const LEAVE_TRACES: [&str; 3] = ["MSET", "LPUSH", "RPUSH"];

/// A call that cannot be sent for real.
#[derive(Debug, thiserror::Error)]
pub enum Unsupported {
    #[error("calls.{call}: {command} cannot be generated; these can: {}", known_commands())]
    Command { call: String, command: String },
    #[error(
        "calls.{call}: {command} would leave keys that never expire or keep growing, \
         so it is only sent to a throwaway server"
    )]
    LeavesTraces { call: String, command: String },
}

fn known_commands() -> String {
    FORMS.iter().flat_map(|form| form.names.split(' ')).collect::<Vec<_>>().join(", ")
}

/// One kind of call, and the bytes of its latest command.
#[derive(Clone)]
struct Kind {
    /// The name, then the arguments, each with its index among the call's `keys`.
    words: Rc<[(&'static str, u32)]>,
    elements: u32,
    /// From the smallest values to the largest.
    shelves: Rc<[Rc<Shelf>]>,
    /// The value size and blocking time that the fields below are for.
    prepared: Option<(u32, u64)>,
    shelf: usize,
    bytes: Vec<u8>,
    /// Where in `bytes` each key's place goes.
    blanks: Vec<usize>,
}

/// Writes a service's calls over random keys of a [`Keyspace`].
#[derive(Clone)]
pub struct Commands {
    kinds: Vec<Kind>,
    lifetime_s: u32,
    luck: u64,
}

impl Commands {
    /// Adds the shelves that the service needs to `keyspace`.
    pub fn new(
        service: &Service,
        shards: u32,
        keyspace: &mut Keyspace,
    ) -> Result<Self, Unsupported> {
        let keys = service.workload.keys.min(MOST_KEYS.into());
        let kinds =
            service.calls.iter().map(|(name, call)| Kind::new(name, call, keys, shards, keyspace));
        let kinds = kinds.collect::<Result<_, _>>()?;
        Ok(Self { kinds, lifetime_s: keyspace.lifetime_s().unwrap_or(86_400), luck: 0 })
    }

    /// The same commands over other random keys.
    pub fn seeded(&self, seed: u64) -> Self {
        Self { luck: seed, ..self.clone() }
    }
}

impl Script for Commands {
    #[inline]
    fn write(&mut self, _: ConnId, batch: &Batch, out: &mut Vec<u8>) {
        let bare = match batch.role {
            Role::Ping => "PING",
            Role::Multi => "MULTI",
            Role::Exec => "EXEC",
            Role::Command | Role::Queued => {
                let kind = &mut self.kinds[usize::from(batch.kind)];
                if kind.prepared != Some((batch.value, batch.block)) {
                    kind.prepare(batch, self.lifetime_s);
                }
                return kind.write(batch, &mut self.luck, out);
            }
        };
        (0..batch.commands).for_each(|_| encode::command(out, &[bare]));
    }
}

/// The sizes in which to store values of a distribution.
fn stored_sizes(value: &Distribution<Size>) -> Vec<u32> {
    let bytes = |size: &Size| size.0 as f64;
    let (low, high) = match value {
        Distribution::Fixed(size) => return vec![bytes(size).min(LARGEST_VALUE) as u32],
        Distribution::Uniform(low, high) => (bytes(low), bytes(high)),
        Distribution::Exponential(mean) => (bytes(mean) / 20.0, bytes(mean) * 8.0),
        Distribution::LogNormal { median, p99 } => {
            let ratio = bytes(p99) / bytes(median).max(1.0);
            (bytes(median) / ratio, bytes(p99) * ratio.sqrt())
        }
    };
    let high = high.min(LARGEST_VALUE);
    let steps = std::iter::successors(Some(low.max(1.0)), |size| Some((size * SIZE_STEP).ceil()));
    steps.take_while(|size| *size < high).chain([high]).map(|size| size as u32).collect()
}

impl Kind {
    fn new(
        name: &str,
        call: &Call,
        keys: u64,
        shards: u32,
        keyspace: &mut Keyspace,
    ) -> Result<Self, Unsupported> {
        let named = |form: &'static Form| {
            form.names.split(' ').find(|name| *name == call.command).map(|name| (name, form))
        };
        let found = match call.block {
            Some(_) => Some((BLOCKING.names, &BLOCKING)),
            None => FORMS.iter().find_map(named),
        };
        let Some((command, form)) = found else {
            return Err(Unsupported::Command { call: name.into(), command: call.command.clone() });
        };
        let expires = keyspace.lifetime_s().is_some();
        if expires && LEAVE_TRACES.contains(&command) {
            return Err(Unsupported::LeavesTraces { call: name.into(), command: command.into() });
        }
        let expiry = if expires && command == "SET" { "EX lifetime" } else { "" };
        let split = |words: &'static str, index| words.split_whitespace().map(move |w| (w, index));
        let each = (0..call.keys).flat_map(|index| split(form.each, index));
        let words =
            split(command, 0).chain(split(form.once, 0)).chain(each).chain(split(expiry, 0));

        let (sizes, elements) = match form.stored {
            Stored::Nothing | Stored::Counter => (vec![0], 1),
            Stored::Text => (stored_sizes(&call.value), 1),
            _ => (stored_sizes(&call.value), call.keys),
        };
        let bytes: u64 = sizes.iter().map(|size| u64::from(*size) * u64::from(elements)).sum();
        let keys = (keys / sizes.len() as u64).min(STORED_BYTES / bytes.max(1)).max(1) as u32;
        let contents = |size| Contents { stored: form.stored, size, elements, keys, shards };
        Ok(Self {
            words: words.collect(),
            elements,
            shelves: sizes.into_iter().map(|size| keyspace.shelf(contents(size))).collect(),
            prepared: None,
            shelf: 0,
            bytes: Vec::new(),
            blanks: Vec::new(),
        })
    }

    fn prepare(&mut self, batch: &Batch, lifetime_s: u32) {
        self.prepared = Some((batch.value, batch.block));
        let nearest = self.shelves.partition_point(|shelf| {
            f64::from(shelf.contents.size) * SIZE_STEP.sqrt() < f64::from(batch.value)
        });
        self.shelf = nearest.min(self.shelves.len() - 1);
        let shelf = &self.shelves[self.shelf];
        // A set that was offered members of every size would keep growing.
        let is_set = matches!(shelf.contents.stored, Stored::Set | Stored::SortedSet);
        let size = if is_set { shelf.contents.size } else { batch.value };
        self.bytes.clear();
        self.blanks.clear();
        encode::array(&mut self.bytes, self.words.len());
        for &(word, index) in self.words.iter() {
            let argument = match word {
                "key" => shelf.stem.into(),
                "value" => element(index, size),
                "field" => field(index),
                "last" => (self.elements - 1).to_string().into(),
                "lifetime" => lifetime_s.to_string().into(),
                // To Redis, a timeout that rounds to no milliseconds means for ever.
                "timeout" => format!("{:.6}", (batch.block as f64 / 1e9).max(0.001_001)).into(),
                literal => literal.into(),
            };
            encode::bulk(&mut self.bytes, &argument);
            if word == "key" {
                self.blanks.push(self.bytes.len() - "0000\r\n".len());
            }
        }
    }

    #[inline]
    fn write(&self, batch: &Batch, luck: &mut u64, out: &mut Vec<u8>) {
        let places = &self.shelves[self.shelf].places[usize::from(batch.shard)];
        for _ in 0..batch.commands {
            let start = out.len();
            out.extend_from_slice(&self.bytes);
            for blank in &self.blanks {
                // Knuth's 64-bit congruential generator.
                *luck = luck.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                let place = &places[(((*luck >> 32) * places.len() as u64) >> 32) as usize];
                out[start + blank..][..place.len()].copy_from_slice(place);
            }
        }
    }
}
