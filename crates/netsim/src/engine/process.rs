//! Starts net's loops on the kernel's hosts.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;

use resplan_model::{Application, Link, Observer, router_config, server_limits};
use resplan_net::{Connections, Instance, Options, run_client, run_proxy, run_server};
use resplan_proxy::{Proxy, Settings};
use resplan_scenario::Scenario;
use resplan_server::Server;

use super::kernel::Shared;
use super::meter::{HostClock, HostMeter};
use super::script::{Answers, Requests};
use super::stream::{Backlog, connected};

/// What the read buffers of all loops may take together, unless that leaves each too little.
const READ_BUFFERS: usize = 64 << 20;
const SMALLEST_READ_BUFFER: usize = 64 << 10;

/// A loop. It never ends.
pub(super) type Process = Pin<Box<dyn Future<Output = ()>>>;

pub(super) struct Launcher {
    pub scenario: Scenario,
    pub kernel: Shared,
    pub observer: Rc<RefCell<Observer>>,
}

impl Launcher {
    pub fn server(&self, host: usize) -> Process {
        let settings = &self.scenario.server;
        let mut server = Server::default();
        server.limits = server_limits(settings);
        let (kernel, observer) = (self.kernel.clone(), self.observer.clone());
        server.stand_in = Some(Box::new(Answers { kernel, host, observer }));
        let threshold = settings.slowlog_threshold.0.div_ceil(1000).to_string();
        server.configure("slowlog-log-slower-than", &threshold).expect("it takes any such number");
        let mut connections = self.connections(host, settings.accepts_per_pass as usize, true);
        connections.listen(Backlog { kernel: self.kernel.clone(), host });
        Box::pin(async move { run_server(&mut server, &mut connections).await })
    }

    /// The model's proxy has none of the limits that guard `resplan proxy` against its clients.
    pub fn proxy(&self, host: usize) -> Process {
        let settings = self.scenario.proxy.as_ref().expect("the scenario has a proxy");
        let router = router_config(settings, &self.scenario.server);
        let mut proxy = Proxy::new(Settings { router, window: u64::MAX, max_backlog: usize::MAX });
        let mut connections = self.connections(host, usize::MAX, false);
        connections.listen(Backlog { kernel: self.kernel.clone(), host });
        let (kernel, link) = (self.kernel.clone(), self.scenario.services.len());
        let connect = move |shard| {
            let id = kernel.borrow_mut().dial(host, shard, link, shard as u32);
            connected(kernel.clone(), id)
        };
        Box::pin(async move { run_proxy(&mut proxy, &mut connections, connect).await })
    }

    pub fn client(
        &self,
        host: usize,
        service: usize,
        application: Rc<RefCell<Application>>,
    ) -> Process {
        let (kernel, observer) = (self.kernel.clone(), self.observer.clone());
        let kinds = application.borrow().kinds().to_vec();
        let proxy_rtt = self.scenario.proxy.as_ref().map(|proxy| proxy.rtt.0);
        let script = Requests::new(kernel.clone(), host, kinds, proxy_rtt);
        let connect = move |endpoint| {
            let to = kernel.borrow_mut().topology.first_hop(endpoint);
            let id = kernel.borrow_mut().dial(host, to, service, endpoint);
            connected(kernel.clone(), id)
        };
        let mut connections = self.connections(host, 0, false);
        Box::pin(async move {
            let instance =
                Instance { application: &application, observer: &observer, script, connect };
            run_client(instance, &mut connections).await;
        })
    }

    /// The kernel, not these options, decides how much a read or a write takes.
    fn connections(&self, host: usize, accepts: usize, is_server: bool) -> Connections<HostMeter> {
        let share = READ_BUFFERS / self.kernel.borrow().hosts.len();
        let options = Options {
            read_size: share.clamp(SMALLEST_READ_BUFFER, Link::SOCKET_BUFFER as usize),
            write_size: usize::MAX,
            accepts,
            write_newest_first: is_server,
        };
        let clock = HostClock { kernel: self.kernel.clone(), host };
        Connections::with_clock(options, HostMeter::new(self.kernel.clone(), host), Box::new(clock))
    }
}
