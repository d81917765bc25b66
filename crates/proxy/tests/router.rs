//! The router alone, with numbers for payloads.

use resplan_proxy::{Access, Config, Failure, Lane, Mode, Request, Router, Sink};

use Access::{Exclusive, Pinned, Shared};
use Action::{Close, Dial, Disconnect, Fail, Reply, Send};

#[derive(Debug, PartialEq)]
enum Action {
    Dial(usize),
    /// Link and payload.
    Send(usize, u32),
    Close(usize),
    /// Client and payload.
    Reply(usize, u32),
    Fail(usize, Failure),
    Disconnect(usize),
}

#[derive(Default)]
struct Log(Vec<Action>);

impl Sink<u32, u32> for Log {
    fn dial(&mut self, link: usize, _: Lane) {
        self.0.push(Dial(link));
    }
    fn send(&mut self, link: usize, _: usize, _: u32, payload: &u32) {
        self.0.push(Send(link, *payload));
    }
    fn close(&mut self, link: usize) {
        self.0.push(Close(link));
    }
    fn reply(&mut self, client: usize, _: u32, payload: &u32) {
        self.0.push(Reply(client, *payload));
    }
    fn fail(&mut self, client: usize, _: u32, failure: Failure) {
        self.0.push(Fail(client, failure));
    }
    fn disconnect(&mut self, client: usize) {
        self.0.push(Disconnect(client));
    }
}

struct Rig(Router<u32, u32>);

impl Rig {
    fn new(config: Config) -> Self {
        Self(Router::new(config))
    }

    fn act(&mut self, event: impl FnOnce(&mut Router<u32, u32>, &mut Log)) -> Vec<Action> {
        let mut log = Log::default();
        event(&mut self.0, &mut log);
        log.0
    }

    fn request(&mut self, client: usize, access: Access, payload: u32) -> Vec<Action> {
        let request = Request { lane: Lane::default(), access, commands: 1 };
        self.act(|router, log| router.request(0, client, request, &payload, log))
    }

    fn reply(&mut self, link: usize, payload: u32) -> Vec<Action> {
        self.act(|router, log| router.replies(0, link, 1, &payload, log))
    }
}

#[test]
fn each_switch_of_link_waits_for_earlier_replies() {
    let mut rig = Rig::new(Config::default());
    assert_eq!(rig.request(0, Shared, 1), [Dial(0), Send(0, 1)]);
    assert_eq!(rig.request(0, Pinned, 2), []);
    assert_eq!(rig.request(0, Shared, 3), []);
    assert_eq!(rig.request(0, Exclusive, 4), []);
    assert_eq!(rig.request(0, Shared, 5), []);
    assert_eq!(rig.reply(0, 1), [Reply(0, 1), Dial(1), Send(1, 2), Send(1, 3), Send(1, 4)]);
    assert_eq!(rig.reply(1, 2), [Reply(0, 2)]);
    assert_eq!(rig.reply(1, 3), [Reply(0, 3)]);
    assert_eq!(rig.reply(1, 4), [Reply(0, 4), Send(0, 5)]);
    assert_eq!(rig.0.idle_links(), 1);
}

#[test]
fn pieces_from_several_backends_come_out_in_request_order() {
    let mut rig = Rig::new(Config { backends: 2, ..Config::default() });
    for backend in 0..2 {
        let request = Request { lane: Lane { backend, key: 0 }, access: Shared, commands: 2 };
        let actions = rig.act(|router, log| router.request(0, 0, request, &0, log));
        assert_eq!(actions, [Dial(backend), Send(backend, 0)]);
    }
    assert_eq!(rig.reply(1, 3), []);
    assert_eq!(rig.reply(0, 1), [Reply(0, 1)]);
    assert_eq!(rig.reply(0, 2), [Reply(0, 2), Reply(0, 3)]);
    assert_eq!(rig.reply(1, 4), [Reply(0, 4)]);
}

#[test]
fn the_next_user_of_a_client_id_gets_no_orphan() {
    for mode in [Mode::Shared, Mode::Private] {
        let mut rig = Rig::new(Config { mode, ..Config::default() });
        rig.request(0, Shared, 1);
        assert_eq!(rig.act(|router, log| router.client_left(0, 0, log)), []);
        rig.request(0, Shared, 2);
        assert_eq!(rig.reply(0, 1), []);
        assert_eq!(rig.reply(usize::from(mode == Mode::Private), 2), [Reply(0, 2)]);
        assert_eq!(rig.0.counters().orphaned_replies, 1);
    }
}

#[test]
fn a_full_pool_serves_waiters_in_order_and_then_times_out() {
    let mut rig = Rig::new(Config { max_private: Some(1), max_wait: 10, ..Config::default() });
    rig.request(0, Exclusive, 1);
    assert_eq!(rig.request(1, Exclusive, 2), []);
    assert_eq!(rig.request(2, Pinned, 3), []);
    assert_eq!(
        rig.act(|router, log| router.client_left(0, 0, log)),
        [Close(0), Dial(0), Send(0, 2)]
    );
    assert_eq!(rig.0.deadline(), Some(10));
    assert_eq!(
        rig.act(|router, log| router.handle_timeout(10, log)),
        [Fail(2, Failure::NoLink), Disconnect(2)]
    );
}

#[test]
fn a_failed_link_is_not_replayed() {
    let mut rig = Rig::new(Config::default());
    rig.request(0, Shared, 1);
    assert_eq!(rig.act(|router, log| router.link_failed(0, 0, log)), [Fail(0, Failure::LinkLost)]);
    assert_eq!(rig.request(0, Pinned, 2), [Dial(0), Send(0, 2)]);
    rig.reply(0, 2);
    assert_eq!(rig.act(|router, log| router.link_failed(0, 0, log)), [Disconnect(0)]);
}

#[test]
fn spare_idle_links_time_out() {
    let config =
        Config { mode: Mode::Private, keep_idle: 1, idle_timeout: Some(5), ..Config::default() };
    let mut rig = Rig::new(config);
    (0..2).for_each(|client| drop(rig.request(client, Shared, 0)));
    (0..2).for_each(|link| drop(rig.reply(link, 0)));
    assert_eq!(rig.0.deadline(), Some(5));
    assert_eq!(rig.act(|router, log| router.handle_timeout(5, log)), [Close(0)]);
    assert_eq!(rig.0.deadline(), None);
}
