//! Which host is due first.

/// A tournament tree. Each node packs a time above a host's number, so one comparison orders both.
pub(crate) struct Agenda {
    nodes: Vec<u64>,
    host_bits: u32,
}

impl Agenda {
    pub fn new(hosts: usize) -> Self {
        let leaves = hosts.next_power_of_two();
        Self { nodes: vec![u64::MAX; 2 * leaves], host_bits: leaves.ilog2() }
    }

    /// The time and the host. Of two that are due together, the lower number comes first.
    #[inline]
    pub fn first(&self) -> (u64, usize) {
        let winner = self.nodes[1];
        (winner >> self.host_bits, (winner & !(u64::MAX << self.host_bits)) as usize)
    }

    pub fn each_due_before(&self, until: u64, visit: &mut impl FnMut(usize)) {
        self.descend(1, until, visit);
    }

    fn descend(&self, node: usize, until: u64, visit: &mut impl FnMut(usize)) {
        if self.nodes[node] >> self.host_bits >= until {
            return;
        }
        match node.checked_sub(self.nodes.len() / 2) {
            Some(host) => visit(host),
            None => (0..2).for_each(|side| self.descend(2 * node + side, until, visit)),
        }
    }

    #[inline]
    pub fn set(&mut self, host: usize, due: u64) {
        let mut winner = due.min(u64::MAX >> self.host_bits) << self.host_bits | host as u64;
        let mut node = self.nodes.len() / 2 + host;
        self.nodes[node] = winner;
        while node > 1 {
            winner = winner.min(self.nodes[node ^ 1]);
            node /= 2;
            self.nodes[node] = winner;
        }
    }
}

#[test]
fn the_earliest_host_wins_as_times_move_both_ways() {
    let mut agenda = Agenda::new(5);
    for (host, due) in [(0, 30), (4, 20), (2, 20), (1, u64::MAX)] {
        agenda.set(host, due);
    }
    assert_eq!(agenda.first(), (20, 2));
    agenda.set(2, 40);
    assert_eq!(agenda.first(), (20, 4));
    let mut due = Vec::new();
    agenda.each_due_before(40, &mut |host| due.push(host));
    assert_eq!(due, [0, 4]);
    agenda.set(1, 5);
    assert_eq!(agenda.first(), (5, 1));
}
