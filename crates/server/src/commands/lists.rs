//! Lists, and the pops that block.

use resplan_resp::command::session::wrong_arity;

use super::{Call, Error, Outcome, Spec, Words, count, data, float, integer, positions, server};
use crate::SECOND;
use crate::client::Blocked;
use crate::reply::Reply;
use crate::store::{Bytes, Db, List};

pub(super) const COMMANDS: &[Spec] = &[
    data("LPUSH", -3, |db, args, reply| push(db, args, reply, End::Left)),
    data("RPUSH", -3, |db, args, reply| push(db, args, reply, End::Right)),
    data("LPOP", -2, |db, args, reply| pop(db, args, reply, End::Left)),
    data("RPOP", -2, |db, args, reply| pop(db, args, reply, End::Right)),
    data("LLEN", 2, length),
    data("LRANGE", 4, range),
    server("BLPOP", -3, |call, args| blocking_pop(call, args, End::Left)),
    server("BRPOP", -3, |call, args| blocking_pop(call, args, End::Right)),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Left,
    Right,
}

impl End {
    fn pop(self, list: &mut List) -> Option<Bytes> {
        match self {
            Self::Left => list.pop_front(),
            Self::Right => list.pop_back(),
        }
    }
}

fn push(db: &mut Db, args: Words<'_>, reply: &mut Reply, end: End) -> Outcome {
    db.update(args[0], |list: &mut List| {
        for item in &args[1..] {
            match end {
                End::Left => list.push_front(item.to_vec()),
                End::Right => list.push_back(item.to_vec()),
            }
        }
        reply.integer(list.len());
        Ok(true)
    })
}

fn pop(db: &mut Db, args: Words<'_>, reply: &mut Reply, end: End) -> Outcome {
    if args.len() > 2 {
        return Err(wrong_arity(if end == End::Left { "lpop" } else { "rpop" }).into());
    }
    let wanted = args.get(1).map(|text| count(text)).transpose()?;
    db.update(args[0], |list: &mut List| {
        let before = list.len();
        match wanted {
            None => reply.optional(end.pop(list)),
            Some(_) if before == 0 => reply.null_array(),
            Some(wanted) => {
                reply.bulks((0..wanted.min(before)).map(|_| end.pop(list).unwrap_or_default()))
            }
        }
        Ok(list.len() < before)
    })
}

fn length(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    reply.integer(db.get::<List>(args[0])?.map_or(0, |list| list.len()));
    Ok(())
}

fn range(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    let (start, stop) = (integer(args[1])?, integer(args[2])?);
    match db.get::<List>(args[0])? {
        Some(list) => reply.bulks(list.range(positions(start, stop, list.len()))),
        None => reply.array(0),
    }
    Ok(())
}

/// Replies as `BLPOP` does if the list has an item, and says whether it had.
pub(crate) fn pop_with_key(
    db: &mut Db,
    key: &[u8],
    end: End,
    reply: &mut Reply,
) -> Result<bool, Error> {
    let mut popped = false;
    db.update(key, |list: &mut List| {
        popped = end.pop(list).map(|item| reply.bulks([key, &item].into_iter())).is_some();
        Ok(popped)
    })?;
    Ok(popped)
}

fn blocking_pop(call: &mut Call<'_>, args: Words<'_>, end: End) -> Outcome {
    let (timeout, keys) = args.split_last().expect("the arity was checked");
    let seconds = float(timeout)
        .filter(|seconds| seconds.is_finite())
        .ok_or("ERR timeout is not a float or out of range")?;
    if seconds < 0.0 {
        return Err("ERR timeout is negative".into());
    }
    let db = call.client().db;
    for key in keys {
        if pop_with_key(call.server.db(call.now, db), key, end, &mut call.reply)? {
            return Ok(());
        }
    }
    if call.may_block {
        let deadline =
            (seconds > 0.0).then(|| call.now.saturating_add((seconds * SECOND as f64) as u64));
        let keys = keys.iter().map(|key| key.to_vec()).collect();
        call.server.block(call.conn, Blocked { keys, end: Some(end), deadline, reply: None });
    } else {
        call.reply.null_array();
    }
    Ok(())
}
