//! Turns what the client machine sends into batches on the wire.

use std::num::NonZeroU32;

use resplan_client::{ConnectionId, Driver};

use super::Wire;
use super::service::ServiceModel;
use crate::calls::{Batch, Draw, Write};
use crate::random::Stream;

/// One stream for each purpose, so that changing one setting leaves the other draws alone.
pub(super) struct Luck {
    pub calls: Stream,
    pub keys: Stream,
    pub client: Stream,
}

#[derive(Clone, Copy)]
pub(super) struct Start {
    pub intended: u64,
    /// Later, if its process was asleep or busy.
    pub noticed: u64,
}

/// Those of a call's commands that go the same way.
#[derive(Clone, Copy)]
pub(super) struct Route {
    /// Where the client sends them. If that is not `shard`, they are redirected.
    pub asked: u16,
    pub shard: u16,
    pub commands: u32,
}

/// The client machine's job: as much of a call as goes over one connection.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub start: Start,
    /// When its latest attempt was sent.
    pub sent: u64,
    pub draw: Draw,
    pub route: Route,
    pub split: Option<u32>,
    pub write: Option<NonZeroU32>,
}

pub(super) struct Dispatch<'a, W> {
    pub now: u64,
    pub model: &'a ServiceModel,
    pub luck: &'a mut Luck,
    /// Room for one call's routes.
    pub routes: &'a mut Vec<Route>,
    pub wire: &'a mut W,
}

impl<W: Wire> Dispatch<'_, W> {
    #[inline(always)]
    fn send_route(&mut self, connection: ConnectionId, part: &Part, route: Route, is_last: bool) {
        let service = self.model.index as u16;
        let write = part.write.map(|id| Write { id, service, commands: part.route.commands });
        let kind = &self.model.kinds[usize::from(part.draw.kind)];
        kind.batches(&part.draw, route.shard, route.commands, |batch| {
            let ends_job = batch.ends_job && is_last;
            self.wire
                .send(connection, Batch { ends_job, write: write.filter(|_| ends_job), ..batch });
        });
    }

    /// A proxy takes a call for many slots on one connection, and knows where each of them is.
    fn send_through_proxy(&mut self, connection: ConnectionId, part: &Part) {
        let mut routes = std::mem::take(self.routes);
        let kind = &self.model.kinds[usize::from(part.draw.kind)];
        self.model.route(kind, self.now, None, &mut self.luck.keys, &mut routes);
        for (index, route) in routes.iter().enumerate() {
            self.send_route(connection, part, *route, index + 1 == routes.len());
        }
        *self.routes = routes;
    }
}

impl<W: Wire> Driver<Part> for Dispatch<'_, W> {
    fn dial(&mut self, connection: ConnectionId, endpoint: u32) {
        self.wire.dial(connection, endpoint);
    }

    #[inline(always)]
    fn send(&mut self, connection: ConnectionId, part: &mut Part) {
        part.sent = self.now;
        if part.route.asked != part.route.shard {
            return self.wire.send(connection, Batch::pings(part.route.asked, part.route.commands));
        }
        let kind = &self.model.kinds[usize::from(part.draw.kind)];
        if self.model.may_resend && part.write.is_none() && kind.writes {
            part.write = Some(self.wire.calls().new_write());
        }
        if self.model.proxy_routes && !kind.one_slot {
            self.send_through_proxy(connection, part);
        } else {
            self.send_route(connection, part, part.route, true);
        }
    }

    #[inline]
    fn is_untimed(&self, part: &Part) -> bool {
        part.draw.block > 0 && !self.model.timeout_blocking
    }

    fn ping(&mut self, connection: ConnectionId, endpoint: u32) {
        self.wire.send(connection, Batch::pings(endpoint as u16, 1));
    }

    fn close(&mut self, connection: ConnectionId) {
        self.wire.close(connection);
    }

    fn random(&mut self) -> f64 {
        self.luck.client.uniform()
    }
}
