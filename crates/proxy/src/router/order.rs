//! Releases one client's replies in request order, whichever backend answers first.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use super::{ClientId, Failure, Sink};

/// The outcome of some or all commands of one run.
pub(super) struct Piece<P> {
    pub commands: u32,
    pub ends_run: bool,
    pub outcome: Result<P, Failure>,
}

/// Runs are numbered on from one user of a client id to the next, so that a run below `head`
/// is known to be an orphan.
pub(super) struct Order<R: ?Sized + ToOwned> {
    head: u64,
    next: u64,
    /// Pieces that came before their turn, by run and then by arrival.
    early: BTreeMap<(u64, u64), Piece<R::Owned>>,
    arrivals: u64,
}

impl<R: ?Sized + ToOwned> Order<R> {
    pub fn new() -> Self {
        Self { head: 0, next: 0, early: BTreeMap::new(), arrivals: 0 }
    }

    pub fn begin_run(&mut self) -> u64 {
        self.next += 1;
        self.next - 1
    }

    pub fn is_orphan(&self, run: u64) -> bool {
        run < self.head
    }

    pub fn orphan_all(&mut self) {
        self.head = self.next;
        self.early.clear();
    }

    #[inline]
    pub fn deliver<Q: ?Sized>(
        &mut self,
        client: ClientId,
        run: u64,
        piece: Piece<&R>,
        sink: &mut impl Sink<Q, R>,
    ) {
        if run > self.head {
            return self.park(run, piece);
        }
        self.release(client, piece, sink);
        if !self.early.is_empty() {
            self.release_parked(client, sink);
        }
    }

    #[inline]
    fn release<Q: ?Sized>(
        &mut self,
        client: ClientId,
        piece: Piece<&R>,
        sink: &mut impl Sink<Q, R>,
    ) {
        match piece.outcome {
            Ok(payload) => sink.reply(client, piece.commands, payload),
            Err(failure) => sink.fail(client, piece.commands, failure),
        }
        self.head += u64::from(piece.ends_run);
    }

    fn park(&mut self, run: u64, Piece { commands, ends_run, outcome }: Piece<&R>) {
        self.arrivals += 1;
        let piece = Piece { commands, ends_run, outcome: outcome.map(R::to_owned) };
        self.early.insert((run, self.arrivals), piece);
    }

    fn release_parked<Q: ?Sized>(&mut self, client: ClientId, sink: &mut impl Sink<Q, R>) {
        while let Some(entry) = self.early.first_entry().filter(|entry| entry.key().0 == self.head)
        {
            let Piece { commands, ends_run, outcome } = entry.remove();
            let outcome = outcome.as_ref().map(Borrow::borrow).map_err(|failure| *failure);
            self.release(client, Piece { commands, ends_run, outcome }, sink);
        }
    }
}
