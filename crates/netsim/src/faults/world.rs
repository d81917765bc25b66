//! The hosts of one run, and the faults that strike them.

use std::cell::RefCell;
use std::io;
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::time::{Duration, UNIX_EPOCH};

use resplan_net::{Connections, Listener, Options, Stream, Unmetered, run_proxy, run_server};
use resplan_proxy::{Config, Mode, Proxy, Settings};
use resplan_resp::Value;
use resplan_server::Server;
use tokio::sync::Mutex;
use tokio::time::sleep;
use turmoil::Sim;
use turmoil::net::{TcpListener, TcpStream};

use super::Dice;
use super::clients::{self, operator};
use super::history::{DATABASES, History, PASSWORD, TAGS};

pub(super) const PORT: u16 = 7000;
pub(super) const PROXY: &str = "proxy";
const SERVERS: [&str; 2] = ["server0", "server1"];
const CLIENTS: &str = "clients";

pub(super) const FAULTS_END: Duration = Duration::from_millis(200);
/// By then the proxy has heard of every link that the faults broke.
pub(super) const HEALED: Duration = Duration::from_millis(240);
const TIME_LIMIT: Duration = Duration::from_secs(10);
const MILLISECOND: u64 = 1_000_000;
const IDLE_MILLIS: u64 = 10;
const KEPT_IDLE: usize = 1;
/// Databases, protocols and logins that clients use.
const IDENTITIES: usize = DATABASES * 2 * 2 + 1;

struct Port(TcpListener);

impl Listener for Port {
    async fn accept(&self) -> io::Result<(Box<dyn Stream>, String)> {
        let (stream, peer) = self.0.accept().await?;
        Ok((Box::new(stream), peer.to_string()))
    }
}

async fn listen(options: Options) -> io::Result<Connections<Unmetered>> {
    let mut connections = Connections::new(options, Unmetered);
    connections.listen(Port(TcpListener::bind((Ipv4Addr::UNSPECIFIED, PORT)).await?));
    Ok(connections)
}

/// Small reads and writes split frames on every hop.
fn fragmenting(dice: &mut Dice) -> Options {
    let sizes = [13, 100, 16 << 10, 16 << 10];
    Options { read_size: dice.pick(&sizes), write_size: dice.pick(&sizes), ..Options::default() }
}

pub(super) fn simulate(mut dice: Dice) -> turmoil::Result<History> {
    let mut sim = turmoil::Builder::new()
        .rng_seed(dice.below(usize::MAX) as u64)
        .epoch(UNIX_EPOCH)
        .simulation_duration(TIME_LIMIT)
        .max_message_latency(Duration::from_millis(dice.pick(&[1, 3])))
        .tcp_capacity(1 << 16)
        .build();
    let servers = &SERVERS[..dice.pick(&[1, 1, 2])];
    let router = Config {
        mode: dice.pick(&[Mode::Shared, Mode::Shared, Mode::Private]),
        backends: servers.len(),
        shared_links: dice.pick(&[1, 1, 3]),
        max_private: dice.pick(&[Some(2), Some(4), None]),
        max_wait: dice.pick(&[30, 500]) * MILLISECOND,
        keep_idle: KEPT_IDLE,
        idle_timeout: Some(IDLE_MILLIS * MILLISECOND),
    };
    let (has_password, link_allowance) =
        (dice.one_in(3), IDENTITIES * router.shared_links + KEPT_IDLE);
    let history =
        Rc::new(RefCell::new(History { has_password, link_allowance, ..History::default() }));

    for name in servers {
        add_server(&mut sim, name, has_password, fragmenting(&mut dice));
    }
    let settings = Settings { router, window: dice.pick(&[3, 1024]), ..Settings::default() };
    add_proxy(&mut sim, settings, fragmenting(&mut dice));
    sim.client(CLIENTS, drive(dice.fork(), servers, Rc::clone(&history)));

    while sim.elapsed() < FAULTS_END {
        sim.step()?;
        let (server, peer) =
            (dice.pick(servers), dice.pick(&[CLIENTS, SERVERS[0], servers[servers.len() - 1]]));
        match dice.below(400) {
            0..=1 => sim.crash(server),
            2..=5 => sim.hold(PROXY, peer),
            6..=45 => heal(&mut sim, peer),
            _ => {}
        }
    }
    servers.iter().chain(&[CLIENTS]).for_each(|host| heal(&mut sim, host));
    sim.run()?;
    Ok(history.take())
}

fn heal(sim: &mut Sim<'_>, host: &str) {
    sim.release(PROXY, host);
    if host != CLIENTS && !sim.is_host_running(host) {
        sim.bounce(host);
    }
}

/// A crash loses its connections but not its data, so that the journals stay whole.
fn add_server(sim: &mut Sim<'_>, name: &str, has_password: bool, options: Options) {
    let mut server = Server::default();
    server
        .configure("requirepass", if has_password { PASSWORD } else { "" })
        .expect("any password will do");
    let server = Rc::new(Mutex::new(server));
    sim.host(name, move || {
        let server = Rc::clone(&server);
        async move {
            let mut server = server.lock().await;
            server.forget_all();
            run_server(&mut server, &mut listen(options).await?).await;
            Ok(())
        }
    });
}

fn add_proxy(sim: &mut Sim<'_>, settings: Settings, options: Options) {
    let connect = async |backend: usize| {
        Ok(Box::new(TcpStream::connect((SERVERS[backend], PORT)).await?) as Box<dyn Stream>)
    };
    sim.host(PROXY, move || {
        let mut proxy = Proxy::new(settings.clone());
        async move {
            run_proxy(&mut proxy, &mut listen(options).await?, connect).await;
            Ok(())
        }
    });
}

/// Runs the clients and an operator, then collects what the servers hold.
async fn drive(
    mut dice: Dice,
    servers: &'static [&str],
    history: Rc<RefCell<History>>,
) -> turmoil::Result {
    let mut tasks: Vec<_> = (0..2 + dice.below(5))
        .map(|_| tokio::task::spawn_local(clients::run(dice.fork(), Rc::clone(&history))))
        .collect();
    tasks.push(tokio::task::spawn_local(meddle(dice, servers)));
    for task in tasks {
        task.await??;
    }
    sleep(Duration::from_millis(4 * IDLE_MILLIS)).await;

    let text =
        |value: &Value| String::from_utf8_lossy(value.text().unwrap_or_default()).into_owned();
    for (index, server) in servers.iter().enumerate() {
        let mut peer = operator(server).await?;
        let list = peer.text("CLIENT LIST").await?;
        history.borrow_mut().client_lists.push(list);
        for db in 0..DATABASES {
            peer.ask(&format!("SELECT {db}")).await?;
            for shard in (0..TAGS.len()).filter(|shard| shard % servers.len() == index) {
                let Value::Array(tokens) =
                    peer.ask(&format!("LRANGE {}journal 0 -1", TAGS[shard])).await?
                else {
                    return Err("a journal is not a list".into());
                };
                history
                    .borrow_mut()
                    .journals
                    .insert((shard, db), tokens.iter().map(text).collect());
            }
        }
    }
    let info = operator(PROXY).await?.text("INFO proxy").await?;
    history.borrow_mut().proxy_info = info;
    Ok(())
}

/// Switches the proxy's mode, and kills its links from the server's side.
async fn meddle(mut dice: Dice, servers: &[&str]) -> io::Result<()> {
    let switches = [
        "PROXY MODE shared",
        "PROXY MODE shared",
        "PROXY MODE private",
        "PROXY DRAIN on",
        "PROXY DRAIN off",
        "PROXY DRAIN off",
    ];
    loop {
        sleep(Duration::from_millis(dice.below(40) as u64)).await;
        if turmoil::elapsed() >= FAULTS_END {
            return Ok(());
        }
        let (host, command) = if dice.one_in(6) {
            (dice.pick(servers), "CLIENT KILL TYPE normal")
        } else {
            (PROXY, dice.pick(&switches))
        };
        // Its own commands may fall victim to the faults.
        let _ = async { operator(host).await?.ask(command).await }.await;
    }
}
