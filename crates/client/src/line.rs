//! A queue that numbers its entries, so that a timer can tell whether its entry has left.

use std::collections::VecDeque;

pub(crate) struct Line<T> {
    entries: VecDeque<T>,
    first_number: u32,
}

impl<T> Default for Line<T> {
    fn default() -> Self {
        Self { entries: VecDeque::new(), first_number: 0 }
    }
}

impl<T> Line<T> {
    /// Returns the entry's number.
    #[inline]
    pub fn push(&mut self, entry: T) -> u32 {
        let number = self.first_number.wrapping_add(self.entries.len() as u32);
        self.entries.push_back(entry);
        number
    }

    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        let entry = self.entries.pop_front()?;
        self.first_number = self.first_number.wrapping_add(1);
        Some(entry)
    }

    #[inline]
    pub fn holds(&self, number: u32) -> bool {
        (number.wrapping_sub(self.first_number) as usize) < self.entries.len()
    }

    pub fn len(&self) -> u32 {
        self.entries.len() as u32
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.entries.iter_mut()
    }
}
