//! Sorted sets.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::{
    Outcome, Spec, Words, count, data, float, integer, keyword, pairs, positions, syntax_error,
};
use crate::reply::Reply;
use crate::store::{Bytes, Db};

pub(super) const COMMANDS: &[Spec] = &[
    data("ZADD", -4, add),
    data("ZREM", -3, remove),
    data("ZCARD", 2, size),
    data("ZSCORE", 3, score),
    data("ZRANGE", -4, range),
    data("ZPOPMIN", -2, pop_lowest),
];

#[derive(Default)]
pub(crate) struct SortedSet {
    scores: IndexMap<Bytes, f64>,
    order: BTreeSet<(i64, Bytes)>,
}

/// An integer that sorts as the score does, with both zeros alike.
fn rank(score: f64) -> i64 {
    let magnitude = score.abs().to_bits().cast_signed();
    if score < 0.0 { -magnitude } else { magnitude }
}

impl SortedSet {
    pub fn is_empty(&self) -> bool {
        self.scores.is_empty()
    }

    /// Returns the member's old score.
    fn insert(&mut self, member: &[u8], score: f64) -> Option<f64> {
        let old = self.remove(member);
        self.scores.insert(member.to_vec(), score);
        self.order.insert((rank(score), member.to_vec()));
        old
    }

    fn remove(&mut self, member: &[u8]) -> Option<f64> {
        let (member, score) = self.scores.swap_remove_entry(member)?;
        self.order.remove(&(rank(score), member));
        Some(score)
    }

    fn ascending(&self) -> impl ExactSizeIterator<Item = (&Bytes, f64)> {
        self.order.iter().map(|(_, member)| (member, self.scores[member]))
    }
}

fn add(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    let members = pairs("zadd", &args[1..]).map_err(|_| syntax_error())?;
    let scores: Option<Vec<_>> = members.iter().map(|[score, _]| float(score)).collect();
    let scores = scores.ok_or("ERR value is not a valid float")?;
    db.update(args[0], |set: &mut SortedSet| {
        let (mut added, mut changed) = (0, false);
        for ([_, member], score) in members.iter().zip(scores) {
            let old = set.insert(member, score);
            added += usize::from(old.is_none());
            changed |= old != Some(score);
        }
        reply.integer(added);
        Ok(changed)
    })
}

fn remove(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    db.update(args[0], |set: &mut SortedSet| {
        let removed = args[1..].iter().filter_map(|member| set.remove(member)).count();
        reply.integer(removed);
        Ok(removed > 0)
    })
}

fn size(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    reply.integer(db.get::<SortedSet>(args[0])?.map_or(0, |set| set.scores.len()));
    Ok(())
}

fn score(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    match db.get::<SortedSet>(args[0])?.and_then(|set| set.scores.get(args[1])) {
        Some(&score) => reply.double(score),
        None => reply.null(),
    }
    Ok(())
}

fn range(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    if args[3..].iter().any(|option| keyword(option) != "WITHSCORES") {
        return Err(syntax_error());
    }
    let (start, stop) = (integer(args[1])?, integer(args[2])?);
    let empty = &mut SortedSet::default();
    let set = db.get(args[0])?.unwrap_or(empty);
    let positions = positions(start, stop, set.scores.len());
    let members = set.ascending().skip(positions.start).take(positions.len());
    if args.len() > 3 {
        with_scores(members, reply.is_resp3(), reply);
    } else {
        reply.bulks(members.map(|(member, _)| member));
    }
    Ok(())
}

fn pop_lowest(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    let wanted = match args {
        [_] => 1,
        [_, text] => count(text)?,
        _ => return Err(syntax_error()),
    };
    db.update(args[0], |set: &mut SortedSet| {
        with_scores(set.ascending().take(wanted), reply.is_resp3() && args.len() > 1, reply);
        let popped: Vec<_> =
            set.ascending().take(wanted).map(|(member, _)| member.clone()).collect();
        Ok(popped.iter().filter_map(|member| set.remove(member)).count() > 0)
    })
}

/// Members and scores, in pairs if `nested` and otherwise in one flat array.
fn with_scores<'a>(
    members: impl ExactSizeIterator<Item = (&'a Bytes, f64)>,
    nested: bool,
    reply: &mut Reply,
) {
    reply.array(members.len() * if nested { 1 } else { 2 });
    for (member, score) in members {
        if nested {
            reply.array(2);
        }
        reply.bulk(member);
        reply.double(score);
    }
}
