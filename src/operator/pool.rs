//! Reusable scratch memory, because page faults on fresh memory cost as much as a product.

use std::sync::{Mutex, PoisonError};

use super::block::Block;

/// One reusable value for each concurrent product.
pub struct Pool<T>(Mutex<Vec<T>>);

impl<T> Pool<T> {
    pub fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn take(&self) -> Option<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop()
    }

    pub fn put(&self, value: T) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(value);
    }
}

impl<const COUNT: usize> Pool<[Block; COUNT]> {
    /// Calls `work` with blocks of the given shape, which hold arbitrary finite values.
    pub fn with_blocks<T>(
        &self,
        rows: usize,
        columns: usize,
        work: impl FnOnce(&mut [Block; COUNT]) -> T,
    ) -> T {
        let cached = self.take().filter(|blocks| blocks[0].column_count() == columns);
        let mut blocks = cached.unwrap_or_else(|| std::array::from_fn(|_| Block::zeros(rows, columns)));
        let result = work(&mut blocks);
        self.put(blocks);
        result
    }
}
