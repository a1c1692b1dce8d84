//! Counting sort: indices grouped by a small integer key.

use std::ops::Range;

use super::parallel::compute_offsets;

/// For each key, the indices that have it, in ascending order.
pub struct Groups {
    /// Group g occupies `offsets[g]..offsets[g + 1]` of `members`.
    pub offsets: Vec<usize>,
    pub members: Vec<u32>,
}

impl Groups {
    /// Groups the indices of `keys`. An index whose key is `group_count` or more is omitted.
    pub fn new(keys: &[u32], group_count: usize) -> Self {
        let entries = || (0..).zip(keys).filter(|&(_, &key)| (key as usize) < group_count);
        let mut sizes = vec![0; group_count];
        entries().for_each(|(_, &key)| sizes[key as usize] += 1);
        let offsets = compute_offsets(sizes);
        let mut members = vec![0; offsets[group_count]];
        let mut cursors = offsets.clone();
        for (index, &key) in entries() {
            members[cursors[key as usize]] = index;
            cursors[key as usize] += 1;
        }
        Self { offsets, members }
    }

    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn range(&self, group: usize) -> Range<usize> {
        self.offsets[group]..self.offsets[group + 1]
    }

    #[inline]
    pub fn get(&self, group: usize) -> &[u32] {
        &self.members[self.range(group)]
    }
}
