//! SciPy's `save_npz` format: a zip archive of the arrays of a CSR, CSC, COO, BSR or DIA matrix.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::iter::zip;
use std::mem::ManuallyDrop;

use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::chunked::write_chunks;
use super::coordinate::{CooMatrix, validate_shape};
use super::export::GraphExport;
use super::npy::{ArrayReader, write_header};
use crate::error::{bail, ensure};
use crate::io::cell::quote_text;
use crate::io::source::{Source, open_file, run_decoder, to_corruption_error, try_reserve};
use crate::numeric::Buffer;
use crate::numeric::parallel::compute_offsets;
use crate::{Result, limits};

const MAX_BUFFERED_BYTES: usize = 1 << 28;

struct Archive(ZipArchive<BufReader<File>>);

impl Archive {
    fn open_array(&mut self, name: &str) -> Result<ArrayReader<impl Read>> {
        match self.0.by_name(&format!("{name}.npy")) {
            Err(ZipError::FileNotFound) => {
                bail!(Input, "the array {name:?} is missing; use scipy.sparse.save_npz")
            }
            member => ArrayReader::open(member.map_err(to_corruption_error)?, 0),
        }
    }

    /// A negative or fractional value becomes an out-of-range index.
    fn read_indices(&mut self, name: &str, count: usize) -> Result<Vec<u32>> {
        let convert = |value: f64| if f64::from(value as u32) == value { value as u32 } else { u32::MAX };
        let indices = self.open_array(name)?.read_numbers(convert)?;
        if indices.len() == count {
            Ok(indices)
        } else {
            Err(to_corruption_error("its arrays differ in length"))
        }
    }

    /// Passes the major and minor index of each of `entry_count` entries to `visit`.
    fn visit_compressed(
        &mut self,
        major_count: usize,
        entry_count: usize,
        mut visit: impl FnMut(u32, u32),
    ) -> Result<()> {
        let offsets = self.read_sizes("indptr")?;
        if offsets.len() != major_count + 1
            || offsets[0] != 0
            || offsets[major_count] != entry_count
            || !offsets.is_sorted()
        {
            return Err(to_corruption_error("its indptr does not ascend from 0 to the entry count"));
        }
        let indices = self.read_indices("indices", entry_count)?;
        for (major, range) in (0..).zip(offsets.windows(2)) {
            indices[range[0]..range[1]].iter().for_each(|&minor| visit(major, minor));
        }
        Ok(())
    }

    fn read_sizes(&mut self, name: &str) -> Result<Vec<usize>> {
        self.open_array(name)?.read_numbers(|value| if value >= 0.0 { value as usize } else { usize::MAX })
    }
}

pub fn read_matrix(source: Source) -> Result<CooMatrix> {
    let file = BufReader::new(open_file(&source.into_path()?)?);
    let mut archive = Archive(run_decoder(|| ZipArchive::new(file))?);
    let format = archive.open_array("format")?.read_strings()?.concat();
    let shape = archive.read_sizes("shape")?;
    ensure!(shape.len() == 2, Input, "the array has shape {shape:?}, expected a matrix");
    let data = archive.open_array("data")?;
    let data_shape = data.shape.clone();
    ensure!(!data.is_fortran_order, Input, "the data array is in Fortran order; save matrix.tocsr()");
    let mut values = data.read_numbers(|value| value)?;
    let size = validate_shape(shape[0], shape[1], values.len())?;

    let mut indices = Vec::new();
    try_reserve(&mut indices, 2 * values.len())?;
    match (&*format, &data_shape[..]) {
        ("coo", _) => {
            let rows = archive.read_indices("row", values.len())?;
            indices.extend(zip(rows, archive.read_indices("col", values.len())?).flat_map(<[u32; 2]>::from));
        }
        ("csr", _) => {
            archive.visit_compressed(size, values.len(), |row, column| indices.extend([row, column]))?
        }
        ("csc", _) => {
            archive.visit_compressed(shape[1], values.len(), |column, row| indices.extend([row, column]))?
        }
        ("bsr", &[block_count, height @ (1..), width @ (1..)]) => {
            archive.visit_compressed(size / height, block_count, |block_row, block_column| {
                let get_index = |block: u32, length: usize, offset: usize| {
                    u32::try_from((block as usize).saturating_mul(length).saturating_add(offset))
                        .unwrap_or(u32::MAX)
                };
                for offset in 0..height * width {
                    indices.extend([
                        get_index(block_row, height, offset / width),
                        get_index(block_column, width, offset % width),
                    ]);
                }
            })?;
        }
        // Element j of the diagonal with offset k is entry (j - k, j). Elements outside the matrix are padding.
        ("dia", &[diagonal_count, length @ (1..)]) => {
            let offsets = archive.open_array("offsets")?.read_numbers(|offset| i64::from(offset as i32))?;
            if offsets.len() != diagonal_count {
                return Err(to_corruption_error("its arrays differ in length"));
            }
            let mut coordinates = offsets
                .iter()
                .flat_map(|offset| (0..length as i64).map(move |column| [column - offset, column]));
            values.retain(|&value| {
                let entry = coordinates.next().filter(|entry| {
                    value != 0.0
                        && zip(entry, &shape).all(|(index, &length)| (0..length as i64).contains(index))
                });
                entry.map(|entry| indices.extend(entry.map(|index| index as u32))).is_some()
            });
        }
        _ => bail!(Input, "the sparse format {} is not supported; save matrix.tocsr()", quote_text(&format)),
    }
    Ok(CooMatrix { size, column_count: shape[1], indices, values, is_symmetric: false })
}

/// Writes uncompressed CSR. The indices follow all the values, so they are buffered, or else computed again.
pub fn write_matrix(graph: &GraphExport, file: &mut BufWriter<File>) -> io::Result<()> {
    let matrix = graph.matrix;
    let size = matrix.size();
    let nonzeros = matrix.nonzeros();
    let index_bytes = 4 * nonzeros;
    let is_buffered = index_bytes <= MAX_BUFFERED_BYTES
        && limits::ensure_memory(2.0 * index_bytes as f64, "the indices", "").is_ok();
    let mut buffer = Buffer::<u8>::zeros(if is_buffered { index_bytes } else { 0 });
    let mut cursor = &mut buffer[..];
    // Dropping a ZipWriter after an error would try to finish the archive and print the failure.
    let mut zip = ManuallyDrop::new(ZipWriter::new(file));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    let start_array = |zip: &mut ZipWriter<_>, name: &str, dtype: &str, shape: &[usize]| {
        zip.start_file(format!("{name}.npy"), options)?;
        write_header(zip, dtype, shape)
    };
    start_array(&mut zip, "format", "|S3", &[])?;
    zip.write_all(b"csr")?;
    start_array(&mut zip, "shape", "<i8", &[2])?;
    zip.write_all([(size as i64).to_le_bytes(); 2].as_flattened())?;

    start_array(&mut zip, "data", "<f8", &[nonzeros])?;
    let mut row_lengths = Vec::new();
    let encode = |rows: std::ops::Range<usize>, [values, columns, lengths]: &mut [Vec<u8>; 3]| {
        let mut entries = Vec::new();
        for row in rows {
            matrix.fill_row(row, &mut entries);
            append_items(values, entries.iter().map(|(_, value)| value.to_le_bytes()));
            append_items(columns, entries.iter().map(|(column, _)| column.to_le_bytes()));
            lengths.extend(entries.len().to_le_bytes());
        }
        Ok(())
    };
    write_chunks(size, nonzeros / size, encode, |[values, columns, lengths]| {
        row_lengths.extend(lengths.as_chunks().0.iter().copied().map(usize::from_le_bytes));
        if is_buffered {
            cursor.write_all(columns)?;
        }
        zip.write_all(values)
    })?;

    start_array(&mut zip, "indices", "<i4", &[nonzeros])?;
    if is_buffered {
        // Short writes let the checksum and the copy share the cache, and the sync keep up.
        buffer.chunks(1 << 18).try_for_each(|chunk| zip.write_all(chunk))?;
    } else {
        write_chunks(size, nonzeros / size, encode, |[_, columns, _]| zip.write_all(columns))?;
    }

    // SciPy converts both index arrays to 64 bits if either has that width.
    let width = if i32::try_from(nonzeros).is_ok() { 4 } else { 8 };
    start_array(&mut zip, "indptr", &format!("<i{width}"), &[size + 1])?;
    let encode_offset = |offset: usize| (offset as u64).to_le_bytes().into_iter().take(width);
    zip.write_all(&Vec::from_iter(compute_offsets(row_lengths).into_iter().flat_map(encode_offset)))?;
    zip.flush()?;
    Ok(ManuallyDrop::into_inner(zip).finish().map(drop)?)
}

/// Equivalent to extending by the flattened items, but copies one item at a time.
fn append_items<const N: usize>(bytes: &mut Vec<u8>, items: impl ExactSizeIterator<Item = [u8; N]>) {
    let start = bytes.len();
    bytes.resize(start + N * items.len(), 0);
    bytes[start..].as_chunks_mut().0.iter_mut().zip(items).for_each(|(target, item)| *target = item);
}
