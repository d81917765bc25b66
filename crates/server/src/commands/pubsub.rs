//! Channels and patterns.

use resplan_resp::io::ConnId;

use super::{Call, Outcome, Spec, Words, server};
use crate::reply::Reply;
use crate::{Server, glob};

/// Index the tables of subscriptions.
const CHANNELS: usize = 0;
const PATTERNS: usize = 1;

pub(super) const COMMANDS: &[Spec] = &[
    server("SUBSCRIBE", -2, |call, names| subscribe(call, names, CHANNELS, "subscribe")),
    server("PSUBSCRIBE", -2, |call, names| subscribe(call, names, PATTERNS, "psubscribe")),
    server("UNSUBSCRIBE", -1, |call, names| unsubscribe(call, names, CHANNELS, "unsubscribe")),
    server("PUNSUBSCRIBE", -1, |call, names| unsubscribe(call, names, PATTERNS, "punsubscribe")),
    server("PUBLISH", 3, publish),
];

fn subscribe(call: &mut Call<'_>, names: Words<'_>, table: usize, verb: &str) -> Outcome {
    for name in names {
        call.client().subscriptions[table].insert(name.to_vec());
        call.server.subscribers[table].entry(name.to_vec()).or_default().insert(call.conn);
        confirm(call, verb, Some(name));
    }
    Ok(())
}

fn unsubscribe(call: &mut Call<'_>, names: Words<'_>, table: usize, verb: &str) -> Outcome {
    let names: Vec<_> = match names {
        [] => call.client().subscriptions[table].iter().cloned().collect(),
        _ => names.iter().map(|name| name.to_vec()).collect(),
    };
    if names.is_empty() {
        confirm(call, verb, None);
    }
    for name in names {
        if call.client().subscriptions[table].swap_remove(&name) {
            remove_subscriber(call.server, table, &name, call.conn);
        }
        confirm(call, verb, Some(&name));
    }
    Ok(())
}

pub(super) fn unsubscribe_all(server: &mut Server, conn: ConnId) {
    for (table, names) in
        std::mem::take(&mut server.client(conn).subscriptions).into_iter().enumerate()
    {
        names.iter().for_each(|name| remove_subscriber(server, table, name, conn));
    }
}

fn remove_subscriber(server: &mut Server, table: usize, name: &[u8], conn: ConnId) {
    let subscribers = server.subscribers[table].get_mut(name).expect("the client subscribes");
    subscribers.remove(&conn);
    if subscribers.is_empty() {
        server.subscribers[table].remove(name);
    }
}

fn confirm(call: &mut Call<'_>, verb: &str, name: Option<&[u8]>) {
    let count = call.client().subscription_count();
    call.reply.push(3);
    call.reply.bulk(verb);
    call.reply.optional(name);
    call.reply.integer(count);
}

fn publish(call: &mut Call<'_>, args: Words<'_>) -> Outcome {
    let [channels, patterns] = &call.server.subscribers;
    let direct = channels.get(args[0]).into_iter().flatten().map(|&conn| (conn, None));
    let matching = patterns.iter().filter(|(pattern, _)| glob::matches(pattern, args[0]));
    let indirect = matching
        .flat_map(|(pattern, conns)| conns.iter().map(|&conn| (conn, Some(pattern.clone()))));
    let receivers: Vec<_> = direct.chain(indirect).collect();

    for (conn, pattern) in &receivers {
        let Some(client) = call.server.clients.get(conn) else { continue };
        let heading: &[&[u8]] = match pattern {
            None => &[b"message"],
            Some(pattern) => &[b"pmessage", pattern],
        };
        let mut message = Reply::new(client.protocol);
        message.push(heading.len() + 2);
        heading.iter().chain(args).for_each(|part| message.bulk(part));
        if *conn == call.conn {
            // The caller's limit is checked with its reply, since it must outlive this call.
            call.io.output(*conn).extend(message.bytes);
        } else {
            call.server.send(call.now, *conn, &message.bytes, call.io);
        }
    }
    call.reply.integer(receivers.len());
    Ok(())
}
