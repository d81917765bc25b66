//! Strings and counters.

use resplan_resp::MAX_BULK;

use super::keys::{invalid_expiry, moment};
use super::{Error, Outcome, Spec, Words, add, data, integer, keyword, pairs, syntax_error};
use crate::reply::Reply;
use crate::store::{Bytes, Db};

pub(super) const COMMANDS: &[Spec] = &[
    data("GET", 2, get),
    data("SET", -3, set),
    data("SETNX", 3, set_if_absent),
    data("SETEX", 4, |db, args, reply| set_expiring(db, args, reply, "setex", 1000)),
    data("PSETEX", 4, |db, args, reply| set_expiring(db, args, reply, "psetex", 1)),
    data("GETDEL", 2, get_and_delete),
    data("MGET", -2, get_many),
    data("MSET", -3, set_many),
    data("APPEND", 3, append),
    data("STRLEN", 2, length),
    data("INCR", 2, |db, args, reply| increment(db, args[0], 1, reply)),
    data("DECR", 2, |db, args, reply| increment(db, args[0], -1, reply)),
    data("INCRBY", 3, |db, args, reply| increment(db, args[0], integer(args[1])?, reply)),
    data("DECRBY", 3, |db, args, reply| {
        increment(
            db,
            args[0],
            integer(args[1])?.checked_neg().ok_or("ERR decrement would overflow")?,
            reply,
        )
    }),
];

fn get(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    reply.optional(db.get::<Bytes>(args[0])?);
    Ok(())
}

fn set(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    let (key, value) = (args[0], args[1]);
    let (mut must_exist, mut returns_old, mut expiry) = (None, false, None::<(String, &[u8])>);
    let mut options = args[2..].iter();
    while let Some(option) = options.next().map(|option| keyword(option)) {
        let repeats_expiry = expiry.as_ref().is_none_or(|(earlier, _)| *earlier == option);
        match option.as_str() {
            "NX" if must_exist != Some(true) => must_exist = Some(false),
            "XX" if must_exist != Some(false) => must_exist = Some(true),
            "GET" => returns_old = true,
            "KEEPTTL" if repeats_expiry => expiry = Some((option, b"")),
            "EX" | "PX" | "EXAT" | "PXAT" if repeats_expiry => {
                expiry = Some((option, options.next().ok_or_else(syntax_error)?));
            }
            _ => return Err(syntax_error()),
        }
    }
    let expires_at = match expiry {
        None => None,
        Some((option, _)) if option == "KEEPTTL" => {
            db.entry(key).and_then(|entry| entry.expires_at)
        }
        Some((option, amount)) => {
            let unit = if option.starts_with('E') { 1000 } else { 1 };
            Some(positive_moment(
                "set",
                amount,
                unit,
                if option.ends_with("AT") { 0 } else { db.now },
            )?)
        }
    };
    let applies = must_exist.is_none_or(|must_exist| must_exist == db.entry(key).is_some());
    match (returns_old, applies) {
        (true, _) => get(db, args, reply)?,
        (false, true) => reply.ok(),
        (false, false) => reply.null(),
    }
    if applies {
        db.set(key, value, expires_at);
    }
    Ok(())
}

fn positive_moment(command: &str, amount: &[u8], unit: i64, origin: i64) -> Result<i64, Error> {
    let amount = integer(amount)?;
    moment(amount, unit, origin).filter(|_| amount > 0).ok_or_else(|| invalid_expiry(command))
}

fn set_if_absent(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    let is_absent = db.entry(args[0]).is_none();
    if is_absent {
        db.set(args[0], args[1], None);
    }
    reply.integer(is_absent);
    Ok(())
}

fn set_expiring(
    db: &mut Db,
    args: Words<'_>,
    reply: &mut Reply,
    command: &str,
    unit: i64,
) -> Outcome {
    db.set(args[0], args[2], Some(positive_moment(command, args[1], unit, db.now)?));
    reply.ok();
    Ok(())
}

fn get_and_delete(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    get(db, args, reply)?;
    db.remove(args[0]);
    Ok(())
}

fn get_many(db: &mut Db, keys: Words<'_>, reply: &mut Reply) -> Outcome {
    reply.array(keys.len());
    keys.iter().for_each(|key| reply.optional(db.get::<Bytes>(key).ok().flatten()));
    Ok(())
}

fn set_many(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    pairs("mset", args)?.iter().for_each(|[key, value]| db.set(key, value, None));
    reply.ok();
    Ok(())
}

fn append(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    db.update(args[0], |value: &mut Bytes| {
        if value.len() + args[1].len() > MAX_BULK {
            return Err("ERR string exceeds maximum allowed size (proto-max-bulk-len)".into());
        }
        value.extend_from_slice(args[1]);
        reply.integer(value.len());
        Ok(true)
    })
}

fn length(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    reply.integer(db.get::<Bytes>(args[0])?.map_or(0, |value| value.len()));
    Ok(())
}

fn increment(db: &mut Db, key: &[u8], by: i64, reply: &mut Reply) -> Outcome {
    let sum = add(db.get::<Bytes>(key)?.map_or(Ok(0), |value| integer(value))?, by)?;
    reply.integer(sum);
    db.update(key, |value: &mut Bytes| {
        *value = sum.to_string().into();
        Ok(true)
    })
}
