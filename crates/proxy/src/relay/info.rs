//! The proxy's section of `INFO`.

use std::fmt::Display;

use resplan_resp::io::Usage;

use super::Proxy;
use crate::Mode;

impl Proxy {
    pub(super) fn info(&self, usage: Usage) -> String {
        let counters = self.router.counters();
        let forwarded = counters.shared_commands + counters.private_commands;
        let per_write = forwarded as f64 / usage.dialled_writes.max(1) as f64;
        let fields: &[(&str, &dyn Display)] = &[
            (
                "mode",
                if self.tables.settings.router.mode == Mode::Shared {
                    &"shared"
                } else {
                    &"private"
                },
            ),
            ("draining", &u8::from(self.draining)),
            ("backends", &self.tables.settings.router.backends),
            ("clients", &self.tables.sessions.iter().flatten().count()),
            ("connections_received", &self.connections),
            ("shared_links", &counters.shared_links),
            ("private_links", &counters.private_links),
            ("idle_links", &self.router.idle_links()),
            ("links_dialled", &counters.dials),
            ("link_failures", &counters.link_failures),
            ("commands", &self.traffic.commands),
            ("shared_commands", &counters.shared_commands),
            ("private_commands", &counters.private_commands),
            ("backend_writes", &usage.dialled_writes),
            ("commands_per_write", &format!("{per_write:.2}")),
            ("orphaned_replies", &counters.orphaned_replies),
            ("pool_timeouts", &counters.pool_timeouts),
            ("slow_readers_dropped", &self.tables.slow_readers),
            ("passes", &usage.passes),
            ("reads", &usage.reads),
            ("writes", &usage.writes),
            ("net_input_bytes", &usage.bytes_read),
            ("net_output_bytes", &usage.bytes_written),
            ("used_cpu_sys", &format!("{:.6}", usage.cpu_system_seconds)),
            ("used_cpu_user", &format!("{:.6}", usage.cpu_user_seconds)),
        ];
        fields.iter().fold("# Proxy\r\n".into(), |text, (name, value)| {
            text + &format!("proxy_{name}:{value}\r\n")
        })
    }
}
