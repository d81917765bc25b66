//! What takes more than one plain server: ACL users, a replica, thousands of clients.

use std::time::Duration;

use anyhow::{Result, ensure};
use resplan_net::Peer;
use resplan_resp::Value;
use rustix::process::Signal;

use super::Setup;

const CLIENTS: usize = 5000;
const HANDFUL: usize = 5;

async fn expect(peer: &mut Peer, command: &str, start: &str) -> Result<()> {
    let reply = peer.ask(command).await?.to_string();
    ensure!(reply.starts_with(start), "{command} got {reply}, not {start}");
    Ok(())
}

/// Nobody gets the rights of another user, or of a link that predates the password.
pub async fn users(setup: &Setup) -> Result<String> {
    let judge = setup.judge(&[])?;
    let proxy = setup.proxy(&judge, "shared")?;
    let mut early = proxy.connect().await?;
    expect(&mut early, "ACL SETUSER writer on >one ~* +@all", "+OK").await?;
    expect(&mut early, "ACL SETUSER reader on >two ~* +@read", "+OK").await?;
    expect(&mut early, "CONFIG SET requirepass three", "+OK").await?;
    tokio::time::sleep(Duration::from_secs(1)).await;

    let (mut writer, mut reader) = (proxy.connect().await?, proxy.connect().await?);
    expect(&mut writer, "AUTH writer one", "+OK").await?;
    expect(&mut writer, "SET a 1", "+OK").await?;
    expect(&mut reader, "AUTH writer two", "-WRONGPASS").await?;
    expect(&mut reader, "GET a", "-NOAUTH").await?;
    expect(&mut reader, "AUTH reader two", "+OK").await?;
    expect(&mut reader, "SET a 2", "-NOPERM").await?;
    expect(&mut reader, "PROXY MODE private", "-NOPERM").await?;
    expect(&mut reader, "GET a", "$1 1").await?;
    expect(&mut early, "GET a", "$1 1").await?;
    expect(&mut writer, "ACL SETUSER reader resetpass >four", "+OK").await?;

    // The judge reads a stale login between two commands of a link, all at once.
    let mut late = proxy.connect().await?;
    judge.signal(Signal::STOP)?;
    for (is_late, command) in [(false, "GET a\n"), (true, "AUTH reader two\n"), (false, "GET a\n")]
    {
        if is_late { &mut late } else { &mut reader }.send(command).await?;
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    judge.signal(Signal::CONT)?;
    let reply = late.reply().await?.to_string();
    ensure!(reply.starts_with("-WRONGPASS"), "a stale login got {reply}");
    Ok("each client has its own user's rights".into())
}

/// With the only replica paused, `WAIT` must not count it.
pub async fn wait(setup: &Setup) -> Result<String> {
    // Its own pings to the replica would hide a wait on the wrong link.
    let primary =
        setup.judge(&["--repl-diskless-sync-delay", "0", "--repl-ping-replica-period", "3600"])?;
    let replica = setup.judge(&["--replicaof", "127.0.0.1", &primary.port.to_string()])?;
    let proxy = setup.proxy(&primary, "shared")?;
    let (mut client, mut other_link) = (proxy.connect().await?, primary.connect().await?);
    // Before the replica is attached, a write advances no offset.
    expect(&mut other_link, "WAIT 1 0", ":1").await?;
    expect(&mut client, "SET a 1", "+OK").await?;
    expect(&mut client, "WAIT 1 0", ":1").await?;

    replica.signal(Signal::STOP)?;
    expect(&mut client, "SET a 2", "+OK").await?;
    other_link.ask("PING").await?;
    let is_telling = other_link.ask("WAIT 1 200").await? == Value::Integer(1);
    expect(&mut client, "WAIT 1 200", ":0").await?;
    replica.signal(Signal::CONT)?;
    expect(&mut client, "WAIT 1 0", ":1").await?;
    expect(&mut replica.connect().await?, "GET a", "$1 2").await?;
    expect(&mut client, "DBSIZE", ":1").await?;
    Ok(match is_telling {
        true => "no false success, though a plain WAIT on another link gave one".into(),
        false => "no false success, but this server hides the fault: try Valkey".into(),
    })
}

pub async fn many_clients(setup: &Setup) -> Result<String> {
    let judge = setup.judge(&[])?;
    let proxy = setup.proxy(&judge, "shared")?;
    let mut clients = Vec::new();
    for number in 0..CLIENTS {
        let mut client = proxy.connect().await?;
        let protocol = 2 + number % 2;
        client.send(format!("HELLO {protocol}\nINCRBY n{number} {number}\n")).await?;
        clients.push(client);
    }
    for (number, client) in clients.iter_mut().enumerate() {
        client.reply().await?;
        let reply = client.reply().await?;
        ensure!(reply == Value::Integer(number as i64), "client {number} got {reply}");
    }
    let connected = clients[0].info("proxy_clients").await?;
    let links: usize = clients[0].info("connected_clients").await?.parse()?;
    ensure!(connected == CLIENTS.to_string(), "only {connected} clients are left");
    ensure!(links <= HANDFUL, "they hold {links} connections");
    Ok(format!("{connected} clients, in RESP2 and RESP3, hold {links} connections to the server"))
}
