//! Any bytes as a script for the proxy's clients, and what must hold whatever they send.
//!
//! The first byte picks the proxy's settings. After it, a letter is an action, a byte past ASCII
//! is a command or a word, and any other byte is sent as it is. So no script can spell `CONFIG`,
//! with which it could rightly lock the bystander out.

use std::io::ErrorKind;
use std::time::Duration;

use resplan_proxy::{Config, Mode, Settings};
use resplan_resp::Value;
use tokio::time::{sleep, timeout};

use crate::{Bed, Client, run};

/// Keys `a` and `b` are on different shards.
const COMMANDS: &str = "GET a; GET b; SET a 1; INCR b; MGET a b; RPUSH b 1; PING; FLUSHALL; MULTI; \
    EXEC; DISCARD; WATCH a; WATCH b; UNWATCH; BLPOP b 0; BLPOP b 0.1; WAIT 0 0; WAIT 1 100; \
    XREAD BLOCK 0 STREAMS a 0; SUBSCRIBE a b; UNSUBSCRIBE; PUBLISH a 1; SELECT 0; SELECT 1; \
    SELECT 99; HELLO; HELLO 2; HELLO 3; HELLO 3 AUTH default a SETNAME b; AUTH a; AUTH default a; \
    RESET; QUIT; INFO; CLIENT SETNAME a; CLIENT GETNAME; CLIENT INFO; CLIENT KILL TYPE normal; \
    CLIENT REPLY OFF; CLIENT ODD; SCRIPT DEBUG YES; ODD a; POST; PROXY MODE private; \
    PROXY MODE shared; PROXY DRAIN on; PROXY DRAIN off";
const WORDS: &str = "a b GET SET EXEC MULTI DISCARD WATCH HELLO AUTH SELECT CLIENT SETNAME ID \
    SETINFO MAINT_NOTIFICATIONS INFO PROXY RESET WAIT BLPOP SUBSCRIBE PSUBSCRIBE EVAL ZUNIONSTORE \
    XREADGROUP GROUP STREAMS BLOCK MSET EXPIRE PX LRANGE LPOP ZADD ZRANGE SPOP SADD HINCRBY KEYS";
/// Only the bystander sends it, and only to be echoed.
const SECRET: &str = "bystander";
/// Time enough for everything that is not waiting on a timer.
const MOMENT: Duration = Duration::from_millis(1);

/// Plays a script. Panics if a bystander suffers, a reply is garbled or a link leaks.
pub fn check(script: &[u8]) {
    let Some((&options, script)) = script.split_first() else { return };
    let option = |bit: u8| options >> bit & 1 == 1;
    let defaults = Settings::default();
    let router = Config {
        mode: if option(0) { Mode::Private } else { Mode::Shared },
        backends: if option(1) { 2 } else { 1 },
        max_private: if option(2) { Some(2) } else { None },
        ..defaults.router
    };
    let window = if option(3) { 2 } else { defaults.window };
    run(Settings { router, window, ..defaults }, async |bed| play(bed, script).await);
}

async fn play(bed: &Bed, script: &[u8]) {
    let mut vocabulary: Vec<_> = COMMANDS.split("; ").map(|line| format!("{line}\n")).collect();
    vocabulary.extend(WORDS.split(' ').map(String::from));
    let (mut clients, mut bystander) = ([bed.proxy(), bed.proxy(), bed.proxy()], bed.proxy());
    bystander.check("PING", "+PONG").await;
    let mut unsent = Vec::new();
    for &byte in script.iter().chain(b"a") {
        if !byte.is_ascii() {
            unsent.extend(unsent.last().is_some_and(u8::is_ascii_alphanumeric).then_some(b' '));
            unsent.extend(vocabulary[usize::from(byte & 0x7f) % vocabulary.len()].bytes());
        } else if byte.is_ascii_alphabetic() {
            // The proxy may have closed the connection.
            let _ = clients[0].0.send(std::mem::take(&mut unsent)).await;
            act(byte, bed, &mut clients, &mut bystander).await;
        } else {
            unsent.push(byte);
        }
    }
    for mut client in clients {
        read_all(&mut client).await;
    }
    sleep(Duration::from_secs(600)).await;

    assert_eq!(bystander.counter("proxy_clients").await, 1);
    let private = bystander.counter("proxy_private_links").await;
    assert_eq!(bystander.counter("proxy_idle_links").await, private);
    for index in 0..2 {
        let list = bed.server(index).0.text("CLIENT LIST").await.expect("the server is up");
        assert!(list.lines().all(|line| line.contains(" flags=N ")), "{list}");
    }
}

async fn act(letter: u8, bed: &Bed, clients: &mut [Client], bystander: &mut Client) {
    match letter % 8 {
        0 => clients.rotate_left(1),
        1 => {
            let reply = bystander.0.ask(&format!("ECHO {SECRET}")).await.expect("it is connected");
            let is_crowded_out = reply.to_string().starts_with("-ERR proxy: all private links");
            assert!(is_crowded_out || reply == Value::Bulk(SECRET.into()), "{reply}");
        }
        2 => clients[0] = bed.proxy(),
        3 => drop(clients[0].0.stop_sending().await),
        4 => {
            bed.server(0).check("CLIENT KILL TYPE normal", ":…").await;
            sleep(MOMENT).await;
        }
        5 => sleep(Duration::from_millis(600)).await,
        6 => read_all(&mut clients[0]).await,
        _ => tokio::task::yield_now().await,
    }
}

async fn read_all(client: &mut Client) {
    while let Ok(reply) = timeout(MOMENT, client.0.reply()).await {
        match reply {
            Ok(reply) => assert!(!reply.to_string().contains(SECRET), "{reply}"),
            Err(error) => return assert_eq!(error.kind(), ErrorKind::UnexpectedEof, "{error}"),
        }
    }
}
