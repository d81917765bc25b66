//! Commands about connections.

use resplan_resp::command::session::{Hello, wrong_arity};
use resplan_resp::{Protocol, parse_integer};

use super::{Call, Outcome, Spec, Words, integer, release_all, server, syntax_error};
use crate::MILLISECOND;
use crate::client::Blocked;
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
