//! Kinds of call, and the batches of commands that they put on the wire.

use std::num::NonZeroU32;

use resplan_proxy::Access;
use resplan_resp::command::lookup;
use resplan_scenario::{Call, Profile};

use crate::random::{Sampler, Stream};

/// The length of every key, as in redis-benchmark.
pub const KEY_BYTES: u32 = 16;
const LARGEST_VALUE: f64 = (512u64 << 20) as f64;
/// Keeps a command's size within a `u32`, and its times far from overflow.
const LARGEST_COMMAND: u64 = 1 << 30;
const LONGEST_STEP: f64 = 1e14;
/// Larger values miss the caches more often, but once each: the rest of a value streams in.
const HALF_CACHED_VALUE: f64 = 512.0;

const RETURN_A_VALUE: [&str; 12] = [
    "LPOP",
    "RPOP",
    "SPOP",
    "ZPOPMIN",
    "ZPOPMAX",
    "BLPOP",
    "BRPOP",
    "BZPOPMIN",
    "BZPOPMAX",
    "GETDEL",
    "GETEX",
    "XREADGROUP",
];
const CARRY_NO_VALUE: [&str; 11] = [
    "PING", "INCR", "INCRBY", "DECR", "DECRBY", "HINCRBY", "DEL", "UNLINK", "EXPIRE", "EXISTS",
    "TTL",
];
const NAME_EACH_KEY: [&str; 8] =
    ["MGET", "MSET", "MSETNX", "HMGET", "HSET", "DEL", "UNLINK", "EXISTS"];

/// Which way a command's values travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payload {
    Sent,
    Returned,
    None,
}

impl Payload {
    /// `command` is in upper case.
    pub fn of(command: &str) -> Self {
        let writes = lookup(command.as_bytes()).is_some_and(|known| known.writes);
        match () {
            () if CARRY_NO_VALUE.contains(&command) => Self::None,
            () if writes && !RETURN_A_VALUE.contains(&command) => Self::Sent,
            () => Self::Returned,
        }
    }
}

/// A `[calls.NAME]` table, ready to draw from.
#[derive(Clone, Debug)]
pub struct CallKind {
    pub command: String,
    pub payload: Payload,
    pub keys: u32,
    /// How many of them a command names.
    pub named_keys: u32,
    pub pipeline: u32,
    pub(crate) writes: bool,
    /// Whether all its commands go to one shard.
    pub(crate) one_slot: bool,
    pub(crate) value: Sampler,
    transaction: bool,
    exclusive: bool,
    exec: Sampler,
    exec_is_priced: bool,
    /// The most that its values add to `exec`.
    value_price: f64,
    block: Sampler,
    /// A request's size without its values.
    request_frame: u64,
}

/// What chance decided for one call.
#[derive(Clone, Copy)]
pub(crate) struct Draw {
    pub kind: u16,
    pub value: u32,
    pub exec: f64,
    pub block: u64,
}

/// What a batch's commands are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The call's own command.
    Command,
    Multi,
    /// The call's own command, inside a transaction.
    Queued,
    Exec,
    /// A handshake, a test, or a command that is answered with a redirect.
    Ping,
}

/// Identifies a write that may be sent more than once.
#[derive(Clone, Copy, Debug)]
pub struct Write {
    pub id: NonZeroU32,
    pub service: u16,
    pub commands: u32,
}

/// A run of like commands for one shard. Sizes and times are for each command.
#[derive(Clone, Copy, Debug)]
pub struct Batch {
    pub role: Role,
    /// Its last reply completes what the client machine sent.
    pub ends_job: bool,
    /// What it needs of a proxy.
    pub access: Access,
    /// `exec` comes from the profile, and so varies as the host does.
    pub exec_is_priced: bool,
    /// Indexes [`Application::kinds`](crate::Application::kinds).
    pub kind: u16,
    pub shard: u16,
    pub commands: u32,
    /// Bytes for each key.
    pub value: u32,
    pub request_bytes: u32,
    pub reply_bytes: u32,
    pub exec: f64,
    pub block: u64,
    /// Pass it to [`Calls::executed`](crate::Calls::executed) once the batch has run.
    pub write: Option<Write>,
}

impl Batch {
    pub(crate) fn pings(shard: u16, commands: u32) -> Self {
        Self {
            role: Role::Ping,
            ends_job: true,
            access: Access::Shared,
            exec_is_priced: true,
            kind: 0,
            shard,
            commands,
            value: 0,
            request_bytes: "*1\r\n$4\r\nPING\r\n".len() as u32,
            reply_bytes: "+PONG\r\n".len() as u32,
            exec: 0.0,
            block: 0,
            write: None,
        }
    }
}

/// The size of a RESP header that holds `number`.
#[inline]
fn header_bytes(number: u32) -> u64 {
    u64::from(number.checked_ilog10().unwrap_or(0)) + 4
}

#[inline]
fn bulk_bytes(length: u32) -> u64 {
    header_bytes(length) + u64::from(length) + 2
}

impl CallKind {
    pub(crate) fn new(call: &Call, profile: &Profile) -> Self {
        let name = call.command.as_str();
        let known = lookup(name.as_bytes());
        let writes = known.is_some_and(|command| command.writes);
        let payload = Payload::of(name);
        let named_keys =
            if NAME_EACH_KEY.contains(&name) { call.keys } else { u32::from(name != "PING") };
        let values = if payload == Payload::Sent { call.keys } else { 0 };
        let by_class = if writes { profile.exec.write } else { profile.exec.read };
        let priced = profile.commands.get(name).unwrap_or(&by_class).0
            + profile.exec.key.0 * f64::from(call.keys - 1);
        let time =
            |distribution| Sampler::new(distribution, |time: &resplan_scenario::Time| time.0);
        Self {
            command: call.command.clone(),
            payload,
            keys: call.keys,
            named_keys,
            pipeline: call.pipeline,
            writes,
            one_slot: call.hash_tag || call.transaction || call.pipeline == 1,
            value: Sampler::new(&call.value, |size| size.0),
            transaction: call.transaction,
            exclusive: call.block.is_some() || known.is_none_or(|command| command.is_exclusive()),
            exec: call.exec.as_ref().map_or(Sampler::Fixed(priced), time),
            exec_is_priced: call.exec.is_none(),
            value_price: match payload {
                Payload::Sent if call.exec.is_none() => profile.exec.store.0,
                Payload::Returned if call.exec.is_none() => profile.exec.fetch.0,
                _ => 0.0,
            } * f64::from(call.keys),
            block: call.block.as_ref().map_or(Sampler::Fixed(0.0), time),
            request_frame: header_bytes(named_keys.saturating_add(values).saturating_add(1))
                + bulk_bytes(name.len() as u32)
                + u64::from(named_keys) * bulk_bytes(KEY_BYTES),
        }
    }

    #[inline(always)]
    pub(crate) fn draw(&self, kind: u16, stream: &mut Stream) -> Draw {
        let value = self.value.draw(stream).min(LARGEST_VALUE);
        let missed = value / (value + HALF_CACHED_VALUE);
        let exec = self.exec.draw_mean(self.pipeline, stream) + self.value_price * missed;
        Draw {
            kind,
            value: value as u32,
            exec: exec.min(LONGEST_STEP),
            block: self.block.draw(stream).min(LONGEST_STEP) as u64,
        }
    }

    /// Gives `send` the batches that carry `commands` commands of a call to `shard`.
    #[inline(always)]
    pub(crate) fn batches(
        &self,
        draw: &Draw,
        shard: u16,
        commands: u32,
        mut send: impl FnMut(Batch),
    ) {
        let values = u64::from(self.keys) * bulk_bytes(draw.value);
        let array = if self.keys > 1 { header_bytes(self.keys) } else { 0 };
        let ok = "+OK\r\n".len() as u64;
        let (request, reply) = match self.payload {
            Payload::Sent => (self.request_frame + values, ok),
            Payload::Returned => (self.request_frame, array + values),
            Payload::None => (self.request_frame, ok),
        };
        let size = |bytes: u64| bytes.min(LARGEST_COMMAND) as u32;
        let plain = Batch {
            role: Role::Command,
            ends_job: true,
            access: if self.exclusive { Access::Exclusive } else { Access::Shared },
            exec_is_priced: self.exec_is_priced,
            kind: draw.kind,
            shard,
            commands,
            value: draw.value,
            request_bytes: size(request),
            reply_bytes: size(reply),
            exec: draw.exec,
            block: draw.block,
            write: None,
        };
        if !self.transaction {
            return send(plain);
        }
        // Nothing runs or blocks until EXEC, whose one reply holds all the others.
        let queued =
            Batch { ends_job: false, access: Access::Pinned, exec: 0.0, block: 0, ..plain };
        let multi = "*1\r\n$5\r\nMULTI\r\n".len() as u32;
        send(Batch {
            role: Role::Multi,
            commands: 1,
            request_bytes: multi,
            reply_bytes: size(ok),
            ..queued
        });
        send(Batch { role: Role::Queued, reply_bytes: "+QUEUED\r\n".len() as u32, ..queued });
        send(Batch {
            role: Role::Exec,
            access: Access::Exclusive,
            commands: 1,
            request_bytes: "*1\r\n$4\r\nEXEC\r\n".len() as u32,
            reply_bytes: size(
                header_bytes(commands) + u64::from(commands) * reply.min(LARGEST_COMMAND),
            ),
            exec: draw.exec * f64::from(commands),
            block: 0,
            ..plain
        });
    }
}
