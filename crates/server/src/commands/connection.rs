//! Commands about connections.

use resplan_resp::command::session::{Hello, client_name, wrong_arity};
use resplan_resp::{Protocol, parse_integer};

use super::{
    Call, Error, Outcome, Spec, Words, integer, keyword, pairs, release_all, server, syntax_error,
    unknown_subcommand,
};
use crate::MILLISECOND;
use crate::client::{Blocked, Client};
use crate::server::DATABASES;

/// The release whose replies this server imitates.
pub(super) const REDIS_VERSION: &str = "7.0.15";

pub(super) const COMMANDS: &[Spec] = &[
    server("PING", -1, ping),
    server("ECHO", 2, echo),
    server("HELLO", -1, hello),
    server("AUTH", -2, auth),
    server("SELECT", 2, select),
    server("RESET", 1, reset),
    server("QUIT", -1, quit),
    server("WAIT", 3, wait),
    server("CLIENT", -2, client),
];

fn ping(call: &mut Call<'_>, args: Words<'_>) -> Outcome {
    match args {
        [_, _, ..] => return Err(wrong_arity("ping").into()),
        _ if call.client().is_listening_only() => {
            call.reply.bulks([b"pong", args.first().copied().unwrap_or_default()].into_iter());
        }
        [message] => call.reply.bulk(message),
        [] => call.reply.simple("PONG"),
    }
    Ok(())
}

fn echo(call: &mut Call<'_>, args: Words<'_>) -> Outcome {
    call.reply.bulk(args[0]);
    Ok(())
}

fn hello(call: &mut Call<'_>, args: Words<'_>) -> Outcome {
    let hello = Hello::parse(args)?;
    if let Some([user, password]) = hello.login {
        log_in(call, user, password)?;
    }
    if call.server.needs_auth(call.conn) {
        return Err("NOAUTH HELLO must be called with the client already authenticated, otherwise the \
                    HELLO AUTH <user> <pass> option can be used to authenticate the client and select \
                    the RESP protocol version at the same time"
            .into());
    }
    let (client, reply) = (call.server.client(call.conn), &mut call.reply);
    if let Some(name) = hello.name {
        client.name = name.to_vec();
    }
    client.protocol = hello.protocol.unwrap_or(client.protocol);
    reply.protocol = client.protocol;
    reply.map(7);
    ["server", "redis", "version", REDIS_VERSION, "proto"].iter().for_each(|word| reply.bulk(word));
    reply.integer(client.protocol as u8);
    reply.bulk("id");
    reply.integer(client.id);
    ["mode", "standalone", "role", "master", "modules"].iter().for_each(|word| reply.bulk(word));
    reply.array(0);
    Ok(())
}

fn auth(call: &mut Call<'_>, args: Words<'_>) -> Outcome {
    match args {
        [_] if call.server.password.is_empty() => {
            return Err(
                "ERR AUTH <password> called without any password configured for the default user. \
                        Are you sure your configuration is correct?"
                    .into(),
            );
        }
        [password] => log_in(call, b"default", password)?,
        [user, password] => log_in(call, user, password)?,
        _ => return Err(syntax_error()),
    }
    call.reply.ok();
    Ok(())
}

fn log_in(call: &mut Call<'_>, user: &[u8], password: &[u8]) -> Outcome {
    if user != b"default" || !call.server.password.is_empty() && call.server.password != password {
        return Err("WRONGPASS invalid username-password pair or user is disabled.".into());
    }
    call.client().authenticated = true;
    Ok(())
}

fn select(call: &mut Call<'_>, args: Words<'_>) -> Outcome {
    let db = usize::try_from(integer(args[0])?).ok().filter(|&db| db < DATABASES);
    call.client().db = db.ok_or("ERR DB index is out of range")?;
    call.reply.ok();
    Ok(())
}

fn reset(call: &mut Call<'_>, _: Words<'_>) -> Outcome {
    release_all(call.server, call.conn);
    let authenticated = call.server.password.is_empty();
    let client = call.client();
    (client.db, client.protocol, client.authenticated) = (0, Protocol::Resp2, authenticated);
    client.name.clear();
    call.reply.simple("RESET");
    Ok(())
}

fn quit(call: &mut Call<'_>, _: Words<'_>) -> Outcome {
    call.client().leaving = true;
    call.reply.ok();
    Ok(())
}

/// There are no replicas, so a wait for any runs out.
fn wait(call: &mut Call<'_>, args: Words<'_>) -> Outcome {
    let replicas = integer(args[0])?;
    let timeout = parse_integer(args[1]).ok_or("ERR timeout is not an integer or out of range")?;
    let timeout = u64::try_from(timeout).map_err(|_| "ERR timeout is negative")?;
    if replicas > 0 && call.may_block {
        let deadline =
            (timeout > 0).then(|| call.now.saturating_add(timeout.saturating_mul(MILLISECOND)));
        call.server.block(call.conn, Blocked { deadline, ..Blocked::default() });
    } else {
        call.reply.integer(0);
    }
    Ok(())
}

fn client(call: &mut Call<'_>, args: Words<'_>) -> Outcome {
    let Call { server, reply, io, now, conn, .. } = call;
    let subcommand = keyword(args[0]);
    match (subcommand.as_str(), &args[1..]) {
        ("ID", []) => reply.integer(server.client(*conn).id),
        ("GETNAME", []) => {
            reply.optional(Some(&server.client(*conn).name).filter(|name| !name.is_empty()))
        }
        ("SETNAME", [name]) => {
            server.client(*conn).name = client_name(name)?.to_vec();
            reply.ok();
        }
        ("SETINFO", [_, _]) => reply.ok(),
        ("INFO", []) => reply.verbatim(&server.client(*conn).describe(*now, io.unsent(*conn))),
        ("LIST", []) => {
            let lines =
                server.clients.iter().map(|(&conn, client)| client.describe(*now, io.unsent(conn)));
            reply.verbatim(&lines.collect::<String>());
        }
        ("LIST", _) => return Err(syntax_error()),
        ("KILL", [address]) => match kill(call, &[[b"ADDR", address], [b"SKIPME", b"no"]])? {
            0 => return Err("ERR No such client".into()),
            _ => call.reply.ok(),
        },
        ("KILL", filters @ [_, ..]) => {
            let killed = kill(call, pairs("client|kill", filters).map_err(|_| syntax_error())?)?;
            call.reply.integer(killed);
        }
        ("ID" | "GETNAME" | "SETNAME" | "SETINFO" | "INFO" | "KILL", _) => {
            return Err(wrong_arity(&format!("client|{subcommand}")).into());
        }
        _ => return Err(unknown_subcommand("CLIENT", args[0])),
    }
    Ok(())
}

/// Closes the clients that pass every filter, and counts them.
fn kill(call: &mut Call<'_>, filters: &[[&[u8]; 2]]) -> Result<usize, Error> {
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
