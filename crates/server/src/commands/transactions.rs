//! `MULTI`, `EXEC` and `WATCH`.

use resplan_resp::io::ConnId;

use super::{Call, Outcome, Spec, Words, server};
use crate::Server;
use crate::client::Transaction;
use crate::server::DATABASES;

pub(super) const COMMANDS: &[Spec] = &[
    server("MULTI", 1, multi),
    server("EXEC", 1, exec),
    server("DISCARD", 1, discard),
    server("WATCH", -2, watch),
    server("UNWATCH", 1, unwatch),
];

/// Queues a command if a transaction is open and the command is not one that acts at once.
pub(super) fn try_queue(call: &mut Call<'_>, spec: &'static Spec, args: Words<'_>) -> bool {
    let Some(transaction) = &mut call.client().transaction else { return false };
    if matches!(spec.name, "MULTI" | "EXEC" | "DISCARD" | "WATCH" | "QUIT" | "RESET") {
        return false;
    }
    transaction.queued.push((spec, args.iter().map(|arg| arg.to_vec()).collect()));
    call.reply.simple("QUEUED");
    true
}

/// Answers a command that may not run. That dooms an open transaction, or for `EXEC` ends it.
pub(super) fn reject(call: &mut Call<'_>, spec: Option<&Spec>, error: &str) {
    if spec.is_some_and(|spec| spec.name == "EXEC") {
        call.client().transaction = None;
        unwatch_all(call.server, call.conn);
        let cause = error.strip_prefix("ERR ").unwrap_or(error);
        return call.reply.error(&format!("EXECABORT Transaction discarded because of: {cause}"));
    }
    if let Some(transaction) = &mut call.client().transaction {
        transaction.doomed = true;
    }
    call.reply.error(error);
}

/// Says whether any of the client's watched keys has changed.
pub(super) fn unwatch_all(server: &mut Server, conn: ConnId) -> bool {
    let watches = std::mem::take(&mut server.client(conn).watches);
    watches
        .into_iter()
        .fold(false, |changed, ((db, key), mark)| server.dbs[db].unwatch(&key, mark) | changed)
}

fn multi(call: &mut Call<'_>, _: Words<'_>) -> Outcome {
    if call.client().transaction.is_some() {
        return Err("ERR MULTI calls can not be nested".into());
    }
    call.client().transaction = Some(Transaction::default());
    call.reply.ok();
    Ok(())
}

fn exec(call: &mut Call<'_>, _: Words<'_>) -> Outcome {
    let transaction = call.client().transaction.take().ok_or("ERR EXEC without MULTI")?;
    // A watched key that has expired counts as changed.
    for db in 0..DATABASES {
        call.server.db(call.now, db);
    }
    let changed = unwatch_all(call.server, call.conn);
    if transaction.doomed {
        return Err("EXECABORT Transaction discarded because of previous errors.".into());
    }
    if changed {
        call.reply.null_array();
        return Ok(());
    }
    call.reply.array(transaction.queued.len());
    call.may_block = false;
    for (spec, args) in transaction.queued {
        call.run(spec, &args.iter().map(Vec::as_slice).collect::<Vec<_>>());
    }
    Ok(())
}

fn discard(call: &mut Call<'_>, args: Words<'_>) -> Outcome {
    call.client().transaction.take().ok_or("ERR DISCARD without MULTI")?;
    unwatch(call, args)
}

fn watch(call: &mut Call<'_>, keys: Words<'_>) -> Outcome {
    if call.client().transaction.is_some() {
        return Err("ERR WATCH inside MULTI is not allowed".into());
    }
    let db = call.client().db;
    for key in keys {
        let watched = (db, key.to_vec());
        if !call.client().watches.contains_key(&watched) {
            let mark = call.server.db(call.now, db).watch(key);
            call.client().watches.insert(watched, mark);
        }
    }
    call.reply.ok();
    Ok(())
}

fn unwatch(call: &mut Call<'_>, _: Words<'_>) -> Outcome {
    unwatch_all(call.server, call.conn);
    call.reply.ok();
    Ok(())
}
