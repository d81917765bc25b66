//! What the server does over time and across clients. `cargo xtask interop` checks its replies.

use std::time::Duration;

use resplan_proxy::Settings;
use resplan_testbed::{Bed, Client, run};
use tokio::time::sleep;

fn with_clients(test: impl AsyncFnOnce(&Bed, [Client; 2])) {
    run(Settings::default(), async |bed| test(bed, [bed.server(0), bed.server(0)]).await);
}

#[test]
fn a_key_expires_and_that_breaks_its_watch() {
    with_clients(async |_, [mut client, _]| {
        client.check("SET a 1 PX 100; WATCH a", "+OK; +OK").await;
        sleep(Duration::from_millis(60)).await;
        client.check("PTTL a", ":40").await;
        sleep(Duration::from_millis(60)).await;
        client.check("MULTI; PING; EXEC; GET a", "+OK; +QUEUED; *-1; $-1").await;
    });
}

#[test]
fn blocked_pops_are_served_in_order_or_time_out() {
    with_clients(async |bed, [mut first, mut second]| {
        first.send("BLPOP jobs 0; PING").await;
        sleep(Duration::from_millis(1)).await;
        second.send("BRPOP jobs 5").await;
        sleep(Duration::from_millis(1)).await;
        bed.server(0).check("RPUSH jobs x", ":1").await;
        first.expect("*2 $4 jobs $1 x; +PONG").await;
        second.expect("*-1").await;
    });
}

#[test]
fn clients_past_maxclients_are_turned_away() {
    with_clients(async |bed, [mut client, _other]| {
        client.check("CONFIG SET maxclients 2", "+OK").await;
        let mut third = bed.server(0);
        third.expect("-ERR max number of clients reached").await;
        third.expect_end().await;
        assert_eq!(client.counter("rejected_connections").await, 1);
    });
}

#[test]
fn idle_clients_time_out_but_subscribers_stay() {
    with_clients(async |bed, [mut idle, mut subscriber]| {
        subscriber.check("HELLO 3; SUBSCRIBE news", "%7…; >3 $9 subscribe $4 news :1").await;
        idle.check("CONFIG SET timeout 10", "+OK").await;
        idle.expect_end().await;
        bed.server(0).check("PUBLISH news x", ":1").await;
        subscriber.expect(">3 $7 message $4 news $1 x").await;
    });
}

#[test]
fn a_client_past_its_output_limit_is_dropped() {
    with_clients(async |_, [mut greedy, mut other]| {
        other.check("CONFIG SET client-output-buffer-limit 'normal 10kb 0 0'", "+OK").await;
        greedy.send(&format!("ECHO {}", "x".repeat(11_000))).await;
        greedy.expect_end().await;
        assert_eq!(other.counter("client_output_buffer_limit_disconnections").await, 1);
    });
}

#[test]
fn client_kill_closes_the_client_that_the_list_names() {
    with_clients(async |_, [mut victim, mut other]| {
        victim.check("CLIENT SETNAME victim; CLIENT ID", "+OK; :1").await;
        let list = other.0.text("CLIENT LIST").await.unwrap();
        assert!(list.starts_with("id=1 addr=memory:0 name=victim "), "{list}");
        other.check("CLIENT KILL ID 1", ":1").await;
        victim.expect_end().await;
    });
}

#[test]
fn the_slow_log_obeys_its_threshold_and_length_and_hides_passwords() {
    with_clients(async |_, [mut client, _]| {
        client.check("PING; SLOWLOG LEN", "+PONG; :0").await;
        client.check("CONFIG SET slowlog-max-len 2 slowlog-log-slower-than 0", "+OK").await;
        client.check("PING; AUTH default sesame", "+PONG; +OK").await;
        let entry = "*6 :2 :0 :0 *3 $4 AUTH $10 (redacted) $10 (redacted) $8 memory:0 $0 ";
        client.check("SLOWLOG GET 1; SLOWLOG LEN", &format!("*1 {entry}; :2")).await;
        client.check("SLOWLOG RESET; SLOWLOG LEN", "+OK; :1").await;
    });
}

#[test]
fn the_manual_lists_every_command() {
    let manual = include_str!("../../../docs/server.md");
    for name in resplan_server::supported_commands() {
        assert!(manual.contains(&format!("`{}`", name.replace('|', " "))), "{name}");
    }
}
