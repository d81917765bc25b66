//! Sets. `SPOP` takes the newest member, not a random one, so that runs repeat.

use super::{Outcome, Spec, Words, count, data, syntax_error};
use crate::reply::Reply;
use crate::store::{Db, Set};

pub(super) const COMMANDS: &[Spec] = &[
    data("SADD", -3, |db, args, reply| {
        change(db, args, reply, |set, member| set.insert(member.to_vec()))
    }),
    data("SREM", -3, |db, args, reply| {
        change(db, args, reply, |set, member| set.swap_remove(member))
    }),
    data("SCARD", 2, size),
    data("SISMEMBER", 3, contains),
    data("SMEMBERS", 2, members),
    data("SPOP", -2, pop),
];

/// Replies with the number of members for which `apply` changed the set.
fn change(
    db: &mut Db,
    args: Words<'_>,
    reply: &mut Reply,
    apply: fn(&mut Set, &[u8]) -> bool,
) -> Outcome {
    db.update(args[0], |set: &mut Set| {
        let changed = args[1..].iter().filter(|member| apply(set, member)).count();
        reply.integer(changed);
        Ok(changed > 0)
    })
}

fn size(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    reply.integer(db.get::<Set>(args[0])?.map_or(0, |set| set.len()));
    Ok(())
}

fn contains(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    reply.integer(db.get::<Set>(args[0])?.is_some_and(|set| set.contains(args[1])));
    Ok(())
}

fn members(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    let set = db.get::<Set>(args[0])?;
    reply.set(set.as_ref().map_or(0, |set| set.len()));
    set.iter().flat_map(|set| set.iter()).for_each(|member| reply.bulk(member));
    Ok(())
}

fn pop(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    let wanted = match args {
        [_] => None,
        [_, text] => Some(count(text)?),
        _ => return Err(syntax_error()),
    };
    db.update(args[0], |set: &mut Set| {
        let before = set.len();
        if let Some(wanted) = wanted {
            reply.set(wanted.min(before));
            set.drain(before.saturating_sub(wanted)..).for_each(|member| reply.bulk(member));
        } else {
            reply.optional(set.pop());
        }
        Ok(set.len() < before)
    })
}
