//! Hashes.

use resplan_resp::parse_integer;

use super::{Outcome, Spec, Words, add, data, integer, pairs};
use crate::reply::Reply;
use crate::store::{Db, Hash};

pub(super) const COMMANDS: &[Spec] = &[
    data("HSET", -4, set),
    data("HGET", 3, get),
    data("HMGET", -3, get_many),
    data("HGETALL", 2, get_all),
    data("HDEL", -3, delete),
    data("HLEN", 2, length),
    data("HINCRBY", 4, increment),
];

fn set(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    let fields = pairs("hset", &args[1..])?;
    db.update(args[0], |hash: &mut Hash| {
        reply.integer(
            fields
                .iter()
                .filter(|[field, value]| hash.insert(field.to_vec(), value.to_vec()).is_none())
                .count(),
        );
        Ok(true)
    })
}

fn get(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    reply.optional(db.get::<Hash>(args[0])?.and_then(|hash| hash.get(args[1])));
    Ok(())
}

fn get_many(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    let hash = db.get::<Hash>(args[0])?;
    reply.array(args.len() - 1);
    args[1..]
        .iter()
        .for_each(|&field| reply.optional(hash.as_ref().and_then(|hash| hash.get(field))));
    Ok(())
}

fn get_all(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    let hash = db.get::<Hash>(args[0])?;
    reply.map(hash.as_ref().map_or(0, |hash| hash.len()));
    for (field, value) in hash.into_iter().flatten() {
        reply.bulk(field);
        reply.bulk(value);
    }
    Ok(())
}

fn delete(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    db.update(args[0], |hash: &mut Hash| {
        let removed = args[1..].iter().filter(|&&field| hash.swap_remove(field).is_some()).count();
        reply.integer(removed);
        Ok(removed > 0)
    })
}

fn length(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    reply.integer(db.get::<Hash>(args[0])?.map_or(0, |hash| hash.len()));
    Ok(())
}

fn increment(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    let by = integer(args[2])?;
    db.update(args[0], |hash: &mut Hash| {
        let old = hash.get(args[1]).map_or(Some(0), |value| parse_integer(value));
        let sum = add(old.ok_or("ERR hash value is not an integer")?, by)?;
        hash.insert(args[1].to_vec(), sum.to_string().into());
        reply.integer(sum);
        Ok(true)
    })
}
