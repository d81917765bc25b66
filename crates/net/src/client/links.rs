//! Which replies each of a client's connections still owes, and since when.

use std::collections::VecDeque;

use resplan_model::{Batch, ConnectionId, Timing};
use resplan_resp::io::ConnId;
use resplan_resp::{ByteQueue, Decoder};

#[derive(Default)]
struct Job {
    replies: u32,
    /// Its last batch has been sent.
    is_whole: bool,
    written_at: u64,
    first_read_at: Option<u64>,
}

#[derive(Default)]
struct Link {
    owner: Option<ConnectionId>,
    jobs: VecDeque<Job>,
    /// How many of the newest jobs wait for their first write.
    unwritten: usize,
    decoder: Decoder,
    /// The start of a reply whose end is still to come.
    partial: ByteQueue,
}

#[derive(Default)]
pub(super) struct Links {
    /// By the loop's id.
    links: Vec<Link>,
    /// By the application's id.
    conns: Vec<Option<ConnId>>,
}

impl Links {
    pub fn open(&mut self, connection: ConnectionId, conn: ConnId) {
        self.links.resize_with(self.links.len().max(conn + 1), Link::default);
        self.conns.resize(self.conns.len().max(connection as usize + 1), None);
        self.links[conn] = Link { owner: Some(connection), ..Link::default() };
        self.conns[connection as usize] = Some(conn);
    }

    pub fn close(&mut self, connection: ConnectionId) -> Option<ConnId> {
        let conn = self.conns[connection as usize].take()?;
        self.links[conn] = Link::default();
        Some(conn)
    }

    #[inline]
    pub fn owner(&self, conn: ConnId) -> Option<ConnectionId> {
        self.links[conn].owner
    }

    /// Notes the replies that a batch will get, and returns where to write it.
    #[inline]
    pub fn expect(&mut self, connection: ConnectionId, batch: &Batch) -> ConnId {
        let conn = self.conns[connection as usize].expect("jobs go to open connections");
        let link = &mut self.links[conn];
        let (replies, is_whole) = (batch.commands, batch.ends_job);
        match link.jobs.back_mut().filter(|job| !job.is_whole) {
            Some(job) => (job.replies, job.is_whole) = (job.replies + replies, is_whole),
            None => {
                link.jobs.push_back(Job { replies, is_whole, ..Job::default() });
                link.unwritten += 1;
            }
        }
        conn
    }

    #[inline]
    pub fn writing(&mut self, conn: ConnId, now: u64) {
        let link = &mut self.links[conn];
        let newest = link.jobs.iter_mut().rev().take(std::mem::take(&mut link.unwritten));
        newest.for_each(|job| job.written_at = now);
    }

    /// Adds the jobs that `bytes` complete to `finished`. Returns how many replies came, and the
    /// error that ended them.
    #[inline]
    pub fn receive(
        &mut self,
        conn: ConnId,
        read_at: u64,
        bytes: &[u8],
        finished: &mut Vec<Timing>,
    ) -> (u64, Option<String>) {
        let Link { jobs, decoder, partial, .. } = &mut self.links[conn];
        let continues = !partial.is_empty();
        if continues {
            partial.push(bytes);
        }
        let input = if continues { &partial[..] } else { bytes };
        let (mut rest, mut replies) = (input, 0);
        while !rest.is_empty() {
            if let Some(job) = jobs.front_mut() {
                job.first_read_at.get_or_insert(read_at);
            }
            let size = match decoder.skip(rest) {
                Ok(Some(size)) => size,
                Ok(None) => break,
                Err(error) => return (replies, Some(format!("the reply is not RESP: {error}"))),
            };
            if let [b'-', message @ .., b'\r', b'\n'] = &rest[..size] {
                return (replies, Some(String::from_utf8_lossy(message).into()));
            }
            let Some(job) = jobs.front_mut() else {
                return (replies, Some("a reply came that nothing had asked for".into()));
            };
            (rest, replies) = (&rest[size..], replies + 1);
            job.replies -= 1;
            if job.replies == 0 {
                let first_read_at = job.first_read_at.unwrap_or(read_at);
                let round_trip = first_read_at.saturating_sub(job.written_at);
                finished.push(Timing { round_trip, ..Timing::default() });
                jobs.pop_front();
            }
        }
        let used = input.len() - rest.len();
        if continues {
            partial.consume(used);
        } else {
            partial.push(&bytes[used..]);
        }
        (replies, None)
    }
}
