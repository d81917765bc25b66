//! What the proxy promises, one case at a time.

use std::time::Duration;

use resplan_proxy::{Config, Settings};
use resplan_resp::encode;
use resplan_testbed::{Bed, Client, run};
use tokio::time::sleep;

fn with_defaults(test: impl AsyncFnOnce(&Bed)) {
    run(Settings::default(), test);
}

fn with_router(change: impl FnOnce(&mut Config), test: impl AsyncFnOnce(&Bed)) {
    let mut settings = Settings::default();
    change(&mut settings.router);
    run(settings, test);
}

async fn settle() {
    sleep(Duration::from_millis(1)).await;
}

async fn set_large(client: &mut Client, bytes: usize) {
    let mut request = Vec::new();
    encode::command(&mut request, &["SET", "large", &"x".repeat(bytes)]);
    client.0.send(request).await.unwrap();
    client.expect("+OK").await;
}

#[test]
fn resp3_clients_with_the_usual_greeting_share_one_link() {
    with_defaults(async |bed| {
        let mut clients: Vec<_> = (0..20).map(|_| bed.proxy()).collect();
        for client in &mut clients {
            let greeting = "HELLO 3; CLIENT MAINT_NOTIFICATIONS ON; CLIENT SETINFO LIB-NAME x";
            client.check(greeting, "%7…; -ERR…; +OK").await;
            client.check("GET nothing", "_").await;
        }
        assert_eq!(bed.server(0).counter("total_connections_received").await, 2);
    });
}

#[test]
fn a_client_shares_again_after_its_transaction() {
    with_defaults(async |bed| {
        let (mut client, mut other) = (bed.proxy(), bed.proxy());
        client.check("INCR n; MULTI; INCR n; DISCARD x", ":1; +OK; +QUEUED; -ERR wrong…").await;
        other.check("GET n", "$1 1").await;
        client.check("DISCARD; MULTI; INCR n; EXEC; INCR n", "+OK; +OK; +QUEUED; *1 :2; :3").await;
        assert_eq!(other.counter("proxy_private_commands").await, 7);
        assert_eq!(other.counter("proxy_idle_links").await, 1);
    });
}

#[test]
fn database_protocol_name_and_login_stay_with_their_client() {
    with_defaults(async |bed| {
        bed.server(0).check("CONFIG SET requirepass sesame", "+OK").await;
        let (mut first, mut second) = (bed.proxy(), bed.proxy());
        first.check("AUTH sesame; SELECT 1; HELLO 3 SETNAME one", "+OK; +OK; %7…").await;
        first.check("SET a 1; MULTI; EXEC", "+OK; +OK; *0").await;
        for command in ["GET a", "MULTI", "SELECT 1", "CLIENT ID", "PROXY MODE private", "INFO"] {
            second.check(command, "-NOAUTH…").await;
        }
        second.check("AUTH guess; GET a", "-WRONGPASS…; -NOAUTH…").await;
        second.check("AUTH sesame; GET a; CLIENT GETNAME", "+OK; $-1; $-1").await;
        first.check("CLIENT GETNAME; RESET; GET a", "$3 one; +RESET; -NOAUTH…").await;
    });
}

#[test]
fn a_password_set_later_binds_new_clients() {
    with_defaults(async |bed| {
        let mut early = bed.proxy();
        early.check("SET a 1; MULTI; EXEC", "+OK; +OK; *0").await;
        bed.server(0).check("CONFIG SET requirepass sesame", "+OK").await;
        let mut waiting = bed.proxy();
        sleep(Duration::from_secs(1)).await;
        bed.proxy().check("GET a; MULTI", "-NOAUTH…; -NOAUTH…").await;
        waiting.check("AUTH guess; GET a", "-WRONGPASS…; -NOAUTH…").await;
        early.check("GET a; RESET; GET a", "$1 1; +RESET; -NOAUTH…").await;
    });
}

#[test]
fn a_login_that_the_backend_leaves_unanswered_shifts_no_reply() {
    with_defaults(async |bed| {
        let (mut backend, mut first, mut second) = (bed.intercept(), bed.proxy(), bed.proxy());
        let marker = "-ERR wrong number of arguments for 'echo' command\r\n";
        first.send("AUTH old").await;
        backend.expect("*2 $4 AUTH $3 old").await;
        backend.0.send("+OK\r\n").await.unwrap();
        backend.expect("*2 $4 AUTH $3 old; *1 $4 ECHO").await;
        backend.0.send(format!("+OK\r\n{marker}")).await.unwrap();
        first.expect("+OK").await;

        second.send("AUTH old").await;
        backend.expect("*2 $4 AUTH $3 old; *1 $4 ECHO").await;
        first.send("GET secret").await;
        backend.expect("*2 $3 GET $6 secret").await;
        backend.0.send(format!("{marker}$1\r\nx\r\n")).await.unwrap();
        second.expect("-WRONGPASS…").await;
        first.expect("$1 x").await;
    });
}

#[test]
fn a_backend_that_breaks_the_protocol_loses_its_link() {
    with_defaults(async |bed| {
        let (mut backend, mut client) = (bed.intercept(), bed.proxy());
        client.send("INCR n").await;
        backend.expect("*2 $4 INCR $1 n").await;
        backend.0.send("HTTP/1.1 400\r\n").await.unwrap();
        client.expect("-ERR proxy: the backend link failed…").await;
        client.check("GET n", "$-1").await;
    });
}

#[test]
fn a_pop_whose_client_left_takes_nothing() {
    with_defaults(async |bed| {
        let (mut leaver, mut other) = (bed.proxy(), bed.proxy());
        leaver.send("BLPOP jobs 0").await;
        settle().await;
        other.check("PING", "+PONG").await;
        drop(leaver);
        settle().await;
        other.check("RPUSH jobs one; LLEN jobs", ":1; :1").await;
    });
}

#[test]
fn a_client_that_stops_sending_still_gets_its_replies() {
    with_defaults(async |bed| {
        let mut client = bed.proxy();
        client.send("INCR n; MULTI; INCR n; EXEC; SELECT 1; INCR n").await;
        client.0.stop_sending().await.unwrap();
        client.expect(":1; +OK; +QUEUED; *1 :2; +OK; :1").await;
        client.expect_end().await;
    });
}

#[test]
fn a_full_pool_fails_exclusive_commands_only() {
    with_router(
        |router| router.max_private = Some(1),
        async |bed| {
            let (mut holder, mut other) = (bed.proxy(), bed.proxy());
            holder.check("WATCH a", "+OK").await;
            other.check("BLPOP a 1; PING", "-ERR proxy: all private links…; +PONG").await;
            other.check("MULTI; SET a 1; EXEC", "-ERR proxy: all private links…").await;
            other.expect_end().await;
            holder.check("GET a", "$-1").await;
        },
    );
}

#[test]
fn bad_input_closes_only_its_connection() {
    with_defaults(async |bed| {
        let mut other = bed.proxy();
        let long = "x".repeat(70_000);
        for input in ["*1\r\n*1\r\n*1\r\n", "*1\r\n$536870913\r\n", "GET \"a\n", &long] {
            for mut client in [bed.proxy(), bed.server(1)] {
                // The connection may close before all of it is written.
                let _ = client.0.send(format!("PING\n{input}")).await;
                client.expect("+PONG; -ERR Protocol error…").await;
                client.expect_end().await;
            }
            other.check("PING", "+PONG").await;
        }
        let mut browser = bed.proxy();
        browser.send("POST / HTTP/1.1; SET a 1").await;
        browser.expect_end().await;
        other.check("GET a", "$-1").await;
        assert_eq!(other.counter("proxy_links_dialled").await, 1);
    });
}

#[test]
fn a_slow_reader_is_held_back_and_loses_nothing() {
    with_defaults(async |bed| {
        let (mut slow, mut other) = (bed.proxy(), bed.proxy());
        set_large(&mut other, 100_000).await;
        slow.send(&["GET large"; 1000].join("; ")).await;
        settle().await;
        assert!(other.counter("total_net_output_bytes").await < 30_000_000);
        slow.expect(&["$100000 x…"; 1000].join("; ")).await;
    });
}

#[test]
fn a_subscriber_that_never_reads_is_dropped() {
    run(Settings { max_backlog: 100_000, ..Settings::default() }, async |bed| {
        let (mut slow, mut other) = (bed.proxy(), bed.proxy());
        slow.check("SUBSCRIBE news", "*3…").await;
        for _ in 0..20 {
            other.check(&format!("PUBLISH news {}", "x".repeat(10_000)), ":…").await;
        }
        other.check("PUBLISH news more", ":0").await;
        assert_eq!(other.counter("proxy_slow_readers_dropped").await, 1);
    });
}

#[test]
fn a_request_that_could_break_a_shared_link_takes_a_private_one() {
    with_defaults(async |bed| {
        let mut client = bed.proxy();
        set_large(&mut client, 2 << 20).await;
        assert_eq!(client.counter("proxy_private_commands").await, 1);
    });
}

#[test]
fn switches_take_effect_within_a_pipeline() {
    with_defaults(async |bed| {
        let mut client = bed.proxy();
        client.check("INCR n; PROXY DRAIN on; INCR n", ":1; +OK; :2").await;
        client.check("PROXY MODE shared; INCR n", "+OK; :3").await;
        assert_eq!(client.counter("proxy_shared_links").await, 0);
        client.check("PROXY DRAIN off; INCR n; PROXY MODE", "+OK; :4; -ERR proxy: expected…").await;
        assert_eq!(client.counter("proxy_shared_links").await, 1);
    });
}

#[test]
fn several_backends_split_the_keys() {
    with_router(
        |router| router.backends = 2,
        async |bed| {
            let mut client = bed.proxy();
            client.check("SET a 1; SET b 2; MGET a b", "+OK; +OK; -CROSSSLOT…").await;
            client.check("MULTI; INCR a; INCR b", "+OK; +QUEUED; -CROSSSLOT…").await;
            client.check("EXEC; DBSIZE; WAIT 1 1", "-EXECABORT…; -ERR proxy…; -ERR proxy…").await;
            bed.server(0).check("MGET a b", "*2 $-1 $1 2").await;
            bed.server(1).check("MGET a b", "*2 $1 1 $-1").await;
        },
    );
}
