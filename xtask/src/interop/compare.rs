//! The same input to the judge and to resplan, and their replies side by side.

use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use resplan_resp::command::{self, Class};
use resplan_resp::{MAX_LINE, Value, encode};
use tokio::time::timeout;

use super::Setup;
use super::sequences::{
    self, COMMON, CONNECTIONS, LIFETIME, PASSWORD, Pipeline, REDIS_ONLY, WRONG_LOGINS,
};
use crate::servers::Server;

/// The release whose wording resplan's own errors follow.
const IMITATED: &str = "7.0.";
/// How long a reply may take before it counts as missing.
const PATIENCE: Duration = Duration::from_secs(15);
/// Blocked commands time out on the server's tick.
const FAST_TICK: [&str; 2] = ["--hz", "500"];
const WITH_AND_WITHOUT_PASSWORD: [&[&str]; 2] = [&[], &["--requirepass", PASSWORD]];

pub async fn proxy(setup: &Setup) -> Result<String> {
    let logins = if other_release(setup).await?.is_none() { WRONG_LOGINS } else { "" };
    let (templates, mut replies) = (format!("{COMMON}{REDIS_ONLY}{logins}"), 0);
    for options in WITH_AND_WITHOUT_PASSWORD {
        let judge = setup.judge(&[options, &FAST_TICK].concat())?;
        for mode in ["shared", "private"] {
            let proxy = setup.proxy(&judge, mode)?;
            replies += compare(setup, [&judge, &proxy], &templates)
                .await
                .with_context(|| format!("{mode} links, {options:?}"))?;
        }
    }
    Ok(format!("{replies} replies alike"))
}

/// Why the judge cannot vouch for resplan's own replies, if it cannot.
async fn other_release(setup: &Setup) -> Result<Option<String>> {
    let version = setup.judge(&[])?.connect().await?.info("redis_version").await?;
    Ok((!version.starts_with(IMITATED)).then(|| format!("skipped: it takes Redis {IMITATED}x")))
}

pub async fn server(setup: &Setup) -> Result<String> {
    if let Some(excuse) = other_release(setup).await? {
        return Ok(excuse);
    }
    let (templates, mut replies) = (format!("{COMMON}{WRONG_LOGINS}"), 0);
    for options in WITH_AND_WITHOUT_PASSWORD {
        let (judge, double) =
            (setup.judge(&[options, &FAST_TICK].concat())?, setup.double(options)?);
        replies +=
            compare(setup, [&judge, &double], &templates).await.context(format!("{options:?}"))?;
    }
    Ok(format!("{replies} replies alike"))
}

async fn compare(setup: &Setup, [judge, ours]: [&Server; 2], templates: &str) -> Result<usize> {
    let mut replies = 0;
    for seed in 0..setup.args.sequences {
        let pipelines = sequences::generate(seed, templates);
        let expected =
            transcript(judge, &pipelines).await.context(format!("judge, seed {seed}"))?;
        let actual = transcript(ours, &pipelines).await.context(format!("resplan, seed {seed}"))?;
        if expected != actual {
            let diff = similar::TextDiff::from_lines(&expected, &actual);
            let mut diff = diff.unified_diff();
            bail!("seed {seed}\n{}", diff.context_radius(4).header("judge", "resplan"));
        }
        replies += actual.lines().count();
    }
    Ok(replies)
}

/// A line for each reply, and for each message that a subscriber got meanwhile.
async fn transcript(server: &Server, pipelines: &[Pipeline]) -> Result<String> {
    let mut listener = server.connect().await?;
    for command in [&format!("AUTH default {PASSWORD}"), "FLUSHALL", "SUBSCRIBE news"] {
        listener.ask(command).await?;
    }
    let mut peers = Vec::new();
    for _ in 0..CONNECTIONS {
        peers.push((server.connect().await?, Vec::new()));
    }
    let mut text = String::new();
    for Pipeline { connection, commands } in pipelines {
        let ((peer, queued), mut wire) = (&mut peers[*connection], Vec::new());
        commands.iter().for_each(|words| encode::command(&mut wire, words));
        peer.send(wire).await?;
        for words in commands {
            let reply =
                timeout(PATIENCE, peer.reply()).await.unwrap_or_else(|late| Err(late.into()));
            let mut reply = reply.with_context(|| format!("no reply in {commands:?}"))?;
            match (words[0].as_str(), &mut reply) {
                ("MULTI", Value::Simple(_)) => queued.clear(),
                ("EXEC", Value::Array(results)) => {
                    queued.drain(..).zip(results).for_each(|(name, result)| settle(name, result));
                }
                (name, Value::Simple(status)) if status == b"QUEUED" => queued.push(name),
                (name, reply) => settle(name, reply),
            }
            text += &format!("{connection}: {words:?} {reply}\n");
        }
    }
    listener.send("UNSUBSCRIBE\r\n").await?;
    while !text.ends_with("unsubscribe $4 news :0\n") {
        text += &format!("listener: {}\n", listener.reply().await?);
    }
    Ok(text)
}

/// Removes what two right answers may differ in: hash order, time passed and the client's id.
fn settle(command: &str, reply: &mut Value) {
    match (command, reply) {
        ("KEYS" | "SMEMBERS" | "SPOP", Value::Array(items) | Value::Set(items)) => {
            items.sort_by_key(Value::to_string);
        }
        ("HGETALL", Value::Array(items)) => {
            items.as_chunks_mut::<2>().0.sort_by_key(|[field, _]| field.to_string());
        }
        ("HGETALL", Value::Map(pairs)) => pairs.sort_by_key(|(field, _)| field.to_string()),
        ("TTL", Value::Integer(left)) if (LIFETIME / 2..LIFETIME).contains(left) => {
            *left = LIFETIME;
        }
        // The patch level, too.
        ("HELLO", Value::Array(fields)) => (fields[3], fields[7]) = (Value::Null, Value::Null),
        ("HELLO", Value::Map(fields)) => (fields[1].1, fields[3].1) = (Value::Null, Value::Null),
        _ => {}
    }
}

/// Each stream must get the judge's replies and then a close, and leave the shared link alone.
pub async fn bad_input(setup: &Setup) -> Result<String> {
    if let Some(excuse) = other_release(setup).await? {
        return Ok(excuse);
    }
    let long = "1".repeat(MAX_LINE + 1);
    let streams = [
        long.as_str(),
        &format!("*{long}"),
        "GET \"a\n",
        "GET 'a'b\n",
        "*01\r\n",
        "*2147483648\r\n",
        "*1\r\n*1\r\n*1\r\n",
        "*1\r\n$-1\r\n",
        "*1\r\n$536870913\r\n",
        "\r\n*0\r\n*-1\r\nECHO \"\\x41 \\q\"\nQUIT\nPING\n",
    ];
    let judge = setup.judge(&[])?;
    let (proxy, double) = (setup.proxy(&judge, "shared")?, setup.double(&[])?);
    for stream in streams {
        let expected = until_closed(&judge, stream).await?;
        for server in [&proxy, &double] {
            let actual = until_closed(server, stream).await?;
            ensure!(actual == expected, "{stream:.40?} got {actual:?}, not {expected:?}");
        }
    }
    let links = proxy.connect().await?.info("proxy_links_dialled").await?;
    ensure!(links == "1", "the proxy has needed {links} links");
    Ok(format!("{} streams answered alike, and the shared link survived", streams.len()))
}

async fn until_closed(server: &Server, stream: &str) -> Result<Vec<String>> {
    let (mut peer, mut replies) = (server.connect().await?, Vec::new());
    peer.send(format!("PING\r\n{stream}")).await?;
    loop {
        match peer.reply().await {
            Ok(reply) => replies.push(reply.to_string()),
            Err(error) if error.kind() == ErrorKind::InvalidData => return Err(error.into()),
            Err(_) => return Ok(replies),
        }
    }
}

/// Whatever the judge says may block or write, the table must say so too.
pub async fn command_table(setup: &Setup) -> Result<String> {
    let Value::Array(rows) = setup.judge(&[])?.connect().await?.ask("COMMAND").await? else {
        bail!("COMMAND gave no array")
    };
    let (mut unknown, mut wrong) = (Vec::new(), Vec::new());
    for row in &rows {
        let Value::Array(row) = row else { bail!("COMMAND gave {row}") };
        let name = String::from_utf8_lossy(row[0].text().unwrap_or_default());
        let has_flag = |flag| row[2].to_string().split(' ').any(|word| word == flag);
        match command::lookup(name.as_bytes()) {
            None => unknown.push(name),
            Some(ours) => {
                let may_block = ours.is_exclusive() || ours.class == Class::StreamRead;
                let is_wrong =
                    has_flag("+blocking") && !may_block || has_flag("+write") && !ours.writes;
                wrong.extend(is_wrong.then_some(name));
            }
        }
    }
    ensure!(wrong.is_empty(), "the table is wrong about {wrong:?}");
    unknown.sort();
    Ok(format!(
        "{} commands agree; unknown, and so private: {unknown:?}",
        rows.len() - unknown.len()
    ))
}
