//! As much of streams as Redis 8's `redis-benchmark` needs: entries are counted, not kept.

use super::{Outcome, Spec, Words, data, pairs, syntax_error};
use crate::reply::Reply;
use crate::store::Db;

pub(super) const COMMANDS: &[Spec] = &[data("XADD", -5, add), data("XLEN", 2, length)];

#[derive(Default)]
pub(crate) struct Stream {
    length: u64,
    last_id: (i64, u64),
}

fn add(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    if args[1] != b"*" {
        return Err(syntax_error());
    }
    pairs("xadd", &args[2..])?;
    let now = db.now;
    db.update(args[0], |stream: &mut Stream| {
        let (time, sequence) = (now, 0).max((stream.last_id.0, stream.last_id.1 + 1));
        *stream = Stream { length: stream.length + 1, last_id: (time, sequence) };
        reply.bulk(format!("{time}-{sequence}"));
        Ok(true)
    })
}

fn length(db: &mut Db, args: Words<'_>, reply: &mut Reply) -> Outcome {
    reply.integer(db.get::<Stream>(args[0])?.map_or(0, |stream| stream.length));
    Ok(())
}
