//! A connection's buffer.

use std::ops::Deref;

/// Capacity that an empty queue may keep.
const KEPT_CAPACITY: usize = 256 << 10;

/// Bytes that are appended at the back and consumed from the front, in amortised linear time.
#[derive(Debug, Default)]
pub struct ByteQueue {
    bytes: Vec<u8>,
    start: usize,
}

impl ByteQueue {
    /// The vector to append to. What it already holds must be left alone.
    #[inline]
    pub fn tail(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    pub fn consume(&mut self, count: usize) {
        self.start += count;
        let left = self.bytes.len() - self.start;
        if left == 0 {
            self.bytes.clear();
            self.bytes.shrink_to(KEPT_CAPACITY);
            self.start = 0;
        } else if self.start >= left.max(4096) {
            self.bytes.drain(..self.start);
            self.start = 0;
        }
    }
}

impl Deref for ByteQueue {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[self.start..]
    }
}
