//! A pool's idle connections, longest idle first.

use std::collections::VecDeque;

use crate::ConnectionId;

/// Most pools of a large fleet hold one. Keeping the last apart spares them a cache miss.
#[derive(Default)]
pub(super) struct Idle {
    /// Unless it has been lent since.
    last: Option<ConnectionId>,
    others: VecDeque<ConnectionId>,
}

impl Idle {
    #[inline]
    pub fn len(&self) -> usize {
        self.others.len() + usize::from(self.last.is_some())
    }

    #[inline]
    pub fn push_back(&mut self, id: ConnectionId) {
        if let Some(before) = self.last.replace(id) {
            self.others.push_back(before);
        }
    }

    #[inline]
    pub fn pop_back(&mut self) -> Option<ConnectionId> {
        self.last.take().or_else(|| self.others.pop_back())
    }

    #[inline]
    pub fn pop_front(&mut self) -> Option<ConnectionId> {
        self.others.pop_front().or_else(|| self.last.take())
    }

    #[inline]
    pub fn last_returned(&self) -> Option<ConnectionId> {
        self.last
    }

    /// For work in the middle of the queue.
    pub fn all(&mut self) -> &mut VecDeque<ConnectionId> {
        self.others.extend(self.last.take());
        &mut self.others
    }
}
