//! Keys of any type, and their expiry.

use super::{
    Call, Error, Outcome, Spec, Words, data, integer, keyword, quote, server, syntax_error,
};
use crate::glob;
use crate::reply::Reply;
use crate::store::Db;

pub(super) const COMMANDS: &[Spec] = &[
    data("DEL", -2, delete),
    data("UNLINK", -2, delete),
    data("EXISTS", -2, exists),
    data("TYPE", 2, type_of),
    data("EXPIRE", -3, |db, args, reply| expire(db, args, reply, "expire", 1000)),
    data("PEXPIRE", -3, |db, args, reply| expire(db, args, reply, "pexpire", 1)),
    data("TTL", 2, |db, args, reply| time_to_live(db, args, reply, 1000)),
    data("PTTL", 2, |db, args, reply| time_to_live(db, args, reply, 1)),
    data("PERSIST", 2, persist),
    data("KEYS", 2, keys),
    data("DBSIZE", 1, size),
    data("FLUSHDB", -1, |db, args, reply| flush(std::slice::from_mut(db), args, reply)),
    server("FLUSHALL", -1, |Call { server, reply, .. }, args| flush(&mut server.dbs, args, reply)),
];

/// `amount` units of `unit` milliseconds after `origin`, unless that overflows.
pub(super) fn moment(amount: i64, unit: i64, origin: i64) -> Option<i64> {
    amount.checked_mul(unit)?.checked_add(origin)
}

pub(super) fn invalid_expiry(command: &str) -> Error {
    format!("ERR invalid expire time in '{command}' command").into()
}

fn delete(db: &mut Db, keys: Words<'_>, reply: &mut Reply) -> Outcome {
    reply.integer(keys.iter().filter(|key| db.remove(key)).count());
    Ok(())
}

fn exists(db: &mut Db, keys: Words<'_>, reply: &mut Reply) -> Outcome {
    reply.integer(keys.iter().filter(|key| db.entry(key).is_some()).count());
    Ok(())
}

fn type_of(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    reply.simple(db.entry(args[0]).map_or("none", |entry| entry.data.type_name()));
    Ok(())
}

fn expire(db: &mut Db, args: Words<'_>, reply: &mut Reply, command: &str, unit: i64) -> Outcome {
    if let Some(option) = args.get(2) {
        return Err(format!("ERR Unsupported option {}", quote(option, 128)).into());
    }
    let at = moment(integer(args[1])?, unit, db.now).ok_or_else(|| invalid_expiry(command))?;
    reply.integer(db.entry(args[0]).is_some());
    if at <= db.now {
        db.remove(args[0]);
    } else {
        db.set_expiry(args[0], Some(at));
    }
    Ok(())
}

fn time_to_live(db: &mut Db, args: Words<'_>, reply: &mut Reply, unit: i64) -> Outcome {
    let rounded = |at: i64| (at - db.now).saturating_add(unit / 2) / unit;
    reply.integer(db.entry(args[0]).map_or(-2, |entry| entry.expires_at.map_or(-1, rounded)));
    Ok(())
}

fn persist(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    let expires = db.entry(args[0]).is_some_and(|entry| entry.expires_at.is_some());
    if expires {
        db.set_expiry(args[0], None);
    }
    reply.integer(expires);
    Ok(())
}

fn keys(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    let found: Vec<_> = db.keys().filter(|key| glob::matches(args[0], key)).collect();
    reply.bulks(found.into_iter());
    Ok(())
}

fn size(db: &mut Db, _: Words<'_>, reply: &mut Reply) -> Outcome {
    reply.integer(db.keys().len());
    Ok(())
}

fn flush(dbs: &mut [Db], args: Words<'_>, reply: &mut Reply) -> Outcome {
    match args {
        [] => {}
        [mode] if matches!(keyword(mode).as_str(), "SYNC" | "ASYNC") => {}
        _ => return Err(syntax_error()),
    }
    dbs.iter_mut().for_each(Db::clear);
    reply.ok();
    Ok(())
}
