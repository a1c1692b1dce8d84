//! Parallel encoding with in-order writing.

use std::io::{self, Write};
use std::ops::Range;

use crate::numeric::parallel;
use crate::progress::Stage;

/// Values per chunk: few enough to stay in the cache, and enough to amortise a system call.
const CHUNK_VALUES: usize = 1 << 15;

/// Writes `row_count` rows of about `width` values. `encode` appends the bytes of a range of rows.
pub fn write_rows(
    file: &mut (impl Write + Send),
    row_count: usize,
    width: usize,
    encode: impl Fn(Range<usize>, &mut Vec<u8>) -> io::Result<()> + Sync,
) -> io::Result<()> {
    write_chunks(row_count, width, |rows, [bytes]| encode(rows, bytes), |[bytes]| file.write_all(bytes))
}

/// As [`write_rows`], for rows that are encoded into `N` buffers. `write` receives the chunks in order.
pub fn write_chunks<const N: usize>(
    row_count: usize,
    width: usize,
    encode: impl Fn(Range<usize>, &mut [Vec<u8>; N]) -> io::Result<()> + Sync,
    mut write: impl FnMut(&[Vec<u8>; N]) -> io::Result<()> + Send,
) -> io::Result<()> {
    let stage = Stage::start("writing", row_count);
    let chunk_rows = (CHUNK_VALUES / width.max(1)).max(1);
    // A table without rows has one empty chunk, which holds its header.
    let mut starts = (0..row_count.max(1)).step_by(chunk_rows);
    let take_chunk = |rows: &mut Range<usize>| {
        let Some(start) = starts.next() else { return Ok(false) };
        *rows = start..row_count.min(start + chunk_rows);
        stage.advance(rows.len()).map(|()| true).map_err(io::Error::other)
    };
    let encode_chunk = |rows: &Range<usize>| {
        let mut buffers = std::array::from_fn(|_| Vec::with_capacity(10 * rows.len() * width));
        encode(rows.clone(), &mut buffers).map(|()| buffers)
    };
    parallel::pipeline(take_chunk, encode_chunk, |buffers| write(&buffers?))
}
