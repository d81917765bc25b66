//! Where the commands or replies lie in one direction of a connection.
//!
//! The size of the next one decides how much a read or a write takes.

use std::collections::VecDeque;

use resplan_resp::Decoder;

/// Positions count from the first byte that the connection carried.
#[derive(Default)]
pub(super) struct Frames {
    written: u64,
    read: u64,
    /// Where each frame ends that has not been wholly read, and its size.
    ends: VecDeque<(u64, u32)>,
}

impl Frames {
    /// Notes the frames that are new in the writer's `output`, which ends with a whole one.
    pub fn offer(&mut self, output: &[u8]) {
        let mut end = self.ends.back().map_or(self.written, |(end, _)| *end);
        let mut decoder = Decoder::default();
        while let Ok(Some(size)) = decoder.skip(&output[(end - self.written) as usize..]) {
            end += size as u64;
            self.ends.push_back((end, size as u32));
        }
    }

    pub fn next_to_write(&self) -> u32 {
        let index = self.ends.partition_point(|(end, _)| *end <= self.written);
        self.ends.get(index).map_or(0, |(_, size)| *size)
    }

    pub fn next_to_read(&self) -> u32 {
        self.ends.front().map_or(0, |(_, size)| *size)
    }

    /// Bytes that have been written and not read.
    pub fn in_transit(&self) -> u64 {
        self.written - self.read
    }

    pub fn write(&mut self, bytes: u64) {
        self.written += bytes;
    }

    pub fn read(&mut self, bytes: u64) {
        self.read += bytes;
        while self.ends.pop_front_if(|(end, _)| *end <= self.read).is_some() {}
    }
}

#[test]
fn partial_writes_and_reads_keep_their_place() {
    let output = b"+OK\r\n$5\r\nhello\r\n:1\r\n";
    let mut frames = Frames::default();
    frames.offer(&output[..16]);
    frames.write(7);
    frames.offer(&output[7..]);
    assert_eq!((frames.next_to_read(), frames.next_to_write()), (5, 11));
    frames.write(9);
    frames.read(6);
    assert_eq!((frames.next_to_read(), frames.next_to_write(), frames.in_transit()), (11, 4, 10));
}
