//! The subcommands of `CLIENT`.

use resplan_resp::command::session::client_name;
use resplan_resp::parse_integer;

use super::{Call, Error, Outcome, Spec, Words, keyword, pairs, server, syntax_error};
use crate::client::Client;

pub(super) const COMMANDS: &[Spec] = &[
    server("CLIENT|ID", 2, id),
    server("CLIENT|GETNAME", 2, get_name),
    server("CLIENT|SETNAME", 3, set_name),
    server("CLIENT|SETINFO", 4, set_info),
    server("CLIENT|INFO", 2, info),
    server("CLIENT|LIST", -2, list),
    server("CLIENT|KILL", -3, kill),
];

fn id(call: &mut Call<'_>, _: Words<'_>) -> Outcome {
    call.reply.integer(call.server.client(call.conn).id);
    Ok(())
}

fn get_name(call: &mut Call<'_>, _: Words<'_>) -> Outcome {
    call.reply.optional(Some(&call.server.client(call.conn).name).filter(|name| !name.is_empty()));
    Ok(())
}

fn set_name(call: &mut Call<'_>, args: Words<'_>) -> Outcome {
    call.client().name = client_name(args[0])?.to_vec();
    call.reply.ok();
    Ok(())
}

fn set_info(call: &mut Call<'_>, _: Words<'_>) -> Outcome {
    call.reply.ok();
    Ok(())
}

fn info(Call { server, reply, io, now, conn, .. }: &mut Call<'_>, _: Words<'_>) -> Outcome {
    reply.verbatim(&server.client(*conn).describe(*now, io.unsent(*conn)));
    Ok(())
}

fn list(Call { server, reply, io, now, .. }: &mut Call<'_>, filters: Words<'_>) -> Outcome {
    if !filters.is_empty() {
        return Err(syntax_error());
    }
    let lines = server.clients.iter().map(|(&conn, client)| client.describe(*now, io.unsent(conn)));
    reply.verbatim(&lines.collect::<String>());
    Ok(())
}

fn kill(call: &mut Call<'_>, args: Words<'_>) -> Outcome {
    if let [address] = args {
        if close_matching(call, &[[b"ADDR", address], [b"SKIPME", b"no"]])? == 0 {
            return Err("ERR No such client".into());
        }
        call.reply.ok();
    } else {
        let closed = close_matching(call, pairs("", args).map_err(|_| syntax_error())?)?;
        call.reply.integer(closed);
    }
    Ok(())
}

/// Closes the clients that pass every filter, and counts them.
fn close_matching(call: &mut Call<'_>, filters: &[[&[u8]; 2]]) -> Result<usize, Error> {
    let (mut id, mut address, mut subscribed, mut spared) = (None, None, None, true);
    for &[filter, value] in filters {
        match (keyword(filter).as_str(), keyword(value).as_str()) {
            ("ID", _) => {
                id = Some(
                    parse_integer(value)
                        .filter(|&id| id > 0)
                        .ok_or("ERR client-id should be greater than 0")?,
                );
            }
            ("ADDR", _) => address = Some(value),
            ("TYPE", kind @ ("NORMAL" | "PUBSUB")) => subscribed = Some(kind == "PUBSUB"),
            ("SKIPME", answer @ ("YES" | "NO")) => spared = answer == "YES",
            _ => return Err(syntax_error()),
        }
    }
    let spared = spared.then_some(call.client().id);
    let victims = call.server.clients_where(|client: &Client| {
        spared != Some(client.id)
            && id.is_none_or(|id| id.cast_unsigned() == client.id)
            && address.is_none_or(|address| address == client.peer.as_bytes())
            && subscribed.is_none_or(|subscribed| subscribed == (client.subscription_count() > 0))
    });
    for &conn in &victims {
        if conn == call.conn {
            call.client().leaving = true;
        } else {
            call.server.drop_client(conn, call.io);
        }
    }
    Ok(victims.len())
}
