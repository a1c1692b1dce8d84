//! Decodes the header and the items of an array.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use half::vec::HalfBitsVecExt;
use npyz::TypeChar::{self, Bool, ByteStr, Float, Int, Uint, UnicodeStr};
use npyz::{DType, Endianness, NpyHeader, Order};
use rayon::prelude::*;

use crate::error::{bail, ensure};
use crate::io::cell::is_safe_integer;
use crate::io::source::{open_file, to_corruption_error, try_allocate, try_reserve};
use crate::numeric::parallel;
use crate::{Coordinates, Result, limits};

/// The header of an array without fields has about 128 bytes.
const MAX_HEADER_BYTES: u64 = 4096;

/// The items that one thread reads at a time: four huge pages of f64.
const TASK_ITEMS: usize = 1 << 20;

/// An array whose header has been read.
pub struct ArrayReader<R> {
    pub shape: Vec<usize>,
    pub is_fortran_order: bool,
    pub(super) is_big_endian: bool,
    pub(super) kind: TypeChar,
    pub(super) item_bytes: usize,
    pub(super) header_bytes: usize,
    pub(super) file_length: usize,
    pub(super) data: R,
}

impl<R: Read> ArrayReader<R> {
    /// `file_length` is 0 if it is unknown.
    pub fn open(mut data: R, file_length: usize) -> Result<Self> {
        let bytes = read_header_bytes(&mut data)?;
        let header_bytes = bytes.len();
        let header = NpyHeader::from_reader(&bytes[..]);
        let header = header.map_err(|_| to_corruption_error("its array header is malformed"))?;
        let DType::Plain(dtype) = header.dtype() else { return reject_dtype("record") };
        let kind = dtype.type_char();
        let (Bool | Int | Uint | Float | ByteStr | UnicodeStr, Some(item_bytes @ 1..=limits::MAX_LINE_BYTES)) =
            (kind, dtype.num_bytes())
        else {
            return reject_dtype(&header.dtype().descr());
        };
        let shape: Vec<usize> = header.shape().iter().map(|&length| length as usize).collect();
        let total_bytes = shape.iter().try_fold(item_bytes, |bytes, &length| bytes.checked_mul(length));
        total_bytes.ok_or_else(|| to_corruption_error("its shape overflows the address space"))?;
        let is_fortran_order = header.order() == Order::Fortran;
        let is_big_endian = dtype.endianness() == Endianness::Big;
        Ok(Self { shape, is_fortran_order, is_big_endian, kind, item_bytes, header_bytes, file_length, data })
    }

    /// Applies `convert` to every item, in file order.
    pub fn read_numbers<T>(self, convert: impl Fn(f64) -> T) -> Result<Vec<T>> {
        let is_big_endian = self.is_big_endian;
        macro_rules! decode {
            ($type:ty, $to_f64:expr) => {
                self.read_items(|bytes, items| {
                    let decode = |&raw| {
                        if is_big_endian { <$type>::from_be_bytes(raw) } else { <$type>::from_le_bytes(raw) }
                    };
                    items.extend(bytes.as_chunks().0.iter().map(decode).map($to_f64).map(&convert));
                })
            };
        }
        match (self.kind, self.item_bytes) {
            (Float, 2) => decode!(half::f16, f64::from),
            (Float, 4) => decode!(f32, f64::from),
            (Float, 8) => decode!(f64, f64::from),
            (Float, 16) => decode!(u128, decode_long_double),
            (Int, 1) => decode!(i8, f64::from),
            (Int, 2) => decode!(i16, f64::from),
            (Int, 4) => decode!(i32, f64::from),
            (Int, 8) => decode!(i64, |value| value as f64),
            (Uint | Bool, 1) => decode!(u8, f64::from),
            (Uint, 2) => decode!(u16, f64::from),
            (Uint, 4) => decode!(u32, f64::from),
            (Uint, 8) => decode!(u64, |value| value as f64),
            _ => bail!(Input, "the array is not numeric; save it with .astype(float)"),
        }
    }

    /// Reads 64-bit integers as numbers if f64 holds them all exactly, and otherwise as strings.
    pub(super) fn read_wide_integers(self) -> Result<(Vec<f64>, Vec<String>)> {
        let Self { kind, is_big_endian, .. } = self;
        let decode =
            |&raw: &[u8; 8]| if is_big_endian { u64::from_be_bytes(raw) } else { u64::from_le_bytes(raw) };
        let items = self.read_items(|bytes, items| items.extend(bytes.as_chunks().0.iter().map(decode)))?;
        let to_f64 = |bits: u64| if kind == Int { bits as i64 as f64 } else { bits as f64 };
        if items.iter().all(|&bits| is_safe_integer(to_f64(bits))) {
            return Ok((items.into_iter().map(to_f64).collect(), Vec::new()));
        }
        let to_string = |&bits: &u64| if kind == Int { (bits as i64).to_string() } else { bits.to_string() };
        Ok((Vec::new(), items.iter().map(to_string).collect()))
    }

    /// Reads the items from the file at `path` on all threads, directly into the result.
    pub(super) fn read_numbers_in_parallel(&self, path: &Path) -> Result<Vec<f64>> {
        let Self { is_fortran_order, is_big_endian, kind, item_bytes, header_bytes, .. } = *self;
        let is_native = (kind, item_bytes, is_big_endian) == (Float, 8, cfg!(target_endian = "big"));
        let mut numbers = try_allocate(self.shape.iter().product())?;
        numbers.par_chunks_mut(TASK_ITEMS).enumerate().try_for_each(|(task, numbers)| {
            let mut file = open_file(path)?;
            let offset = header_bytes + task * TASK_ITEMS * item_bytes;
            file.seek(SeekFrom::Start(offset as u64)).map_err(to_corruption_error)?;
            if is_native {
                return file.read_exact(bytemuck::cast_slice_mut(numbers)).map_err(to_corruption_error);
            }
            numbers.chunks_mut(parallel::CHUNK).try_for_each(|numbers| {
                let data = (&file).take((numbers.len() * item_bytes) as u64);
                let shape = vec![numbers.len()];
                let chunk = ArrayReader {
                    shape,
                    is_fortran_order,
                    is_big_endian,
                    kind,
                    item_bytes,
                    header_bytes,
                    file_length: 0,
                    data,
                };
                chunk.read_numbers(|value| value).map(|values| numbers.copy_from_slice(&values))
            })
        })?;
        Ok(numbers)
    }

    /// Reads float32, float16, uint8 or int8 items in their own type. `None` for any other.
    pub(super) fn read_narrow_numbers(&self, path: &Path) -> Result<Option<Coordinates<'static>>> {
        if self.is_big_endian != cfg!(target_endian = "big") {
            return Ok(None);
        }
        Ok(Some(match (self.kind, self.item_bytes) {
            (Float, 4) => self.read_native::<f32>(path)?.into(),
            (Float, 2) => self.read_native::<u16>(path)?.reinterpret_into::<half::f16>().into(),
            (Uint, 1) => self.read_native::<u8>(path)?.into(),
            (Int, 1) => self.read_native::<i8>(path)?.into(),
            _ => return Ok(None),
        }))
    }

    fn read_native<T: bytemuck::Pod + Default + Send>(&self, path: &Path) -> Result<Vec<T>> {
        let header_bytes = self.header_bytes;
        let mut items = try_allocate(self.shape.iter().product())?;
        items.par_chunks_mut(4 * TASK_ITEMS).enumerate().try_for_each(|(task, items)| {
            let mut file = open_file(path)?;
            let offset = header_bytes + 4 * task * TASK_ITEMS * size_of::<T>();
            file.seek(SeekFrom::Start(offset as u64)).map_err(to_corruption_error)?;
            file.read_exact(bytemuck::cast_slice_mut::<T, u8>(items)).map_err(to_corruption_error)
        })?;
        Ok(items)
    }

    pub fn read_strings(self) -> Result<Vec<String>> {
        let Self { item_bytes, kind, is_big_endian, .. } = self;
        let decode_char = |&raw: &[u8; 4]| {
            let code = if is_big_endian { u32::from_be_bytes(raw) } else { u32::from_le_bytes(raw) };
            char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)
        };
        let decode = |item: &[u8]| match kind {
            UnicodeStr => {
                String::from_iter(item.as_chunks().0.iter().map(decode_char)).trim_end_matches('\0').into()
            }
            _ => String::from_utf8_lossy(item).trim_end_matches('\0').into(),
        };
        self.read_items(|bytes, items| items.extend(bytes.chunks_exact(item_bytes).map(decode)))
    }

    /// Allocates in proportion to the bytes read, never to the shape in the header.
    fn read_items<T>(mut self, decode: impl Fn(&[u8], &mut Vec<T>)) -> Result<Vec<T>> {
        let count: usize = self.shape.iter().product();
        let chunk_items = ((1 << 18) / self.item_bytes).clamp(1, count.max(1));
        let mut buffer = vec![0; chunk_items * self.item_bytes];
        let mut items = Vec::new();
        try_reserve(&mut items, count.min(self.file_length / self.item_bytes))?;
        while items.len() < count {
            let bytes = &mut buffer[..chunk_items.min(count - items.len()) * self.item_bytes];
            self.data.read_exact(bytes).map_err(|cause| match cause.kind() {
                io::ErrorKind::UnexpectedEof => to_corruption_error(format!("it ends before value {count}")),
                _ => to_corruption_error(cause),
            })?;
            try_reserve(&mut items, bytes.len() / self.item_bytes)?;
            decode(bytes, &mut items);
        }
        // Reading to the end makes a compressed stream verify its checksum.
        let trailing_bytes = self.data.read(&mut [0]).map_err(to_corruption_error)?;
        ensure!(trailing_bytes == 0, Input, "more data follows the array; save one array per file");
        Ok(items)
    }
}

/// Bounds the header's length and nesting, because npyz trusts the first and recurses on the second.
fn read_header_bytes(data: &mut impl Read) -> Result<Vec<u8>> {
    let mut bytes = vec![0; 12];
    data.read_exact(&mut bytes).map_err(to_corruption_error)?;
    let length_field = if bytes[6] == 1 { &bytes[8..10] } else { &bytes[8..12] };
    let length = length_field.iter().rev().fold(0, |length, &byte| length << 8 | u64::from(byte));
    let remaining = (length + length_field.len() as u64).saturating_sub(4);
    data.take(remaining.min(MAX_HEADER_BYTES)).read_to_end(&mut bytes).map_err(to_corruption_error)?;
    // Python 2 wrote the shape as `(3L, 2L)`.
    for index in 13..bytes.len() {
        if bytes[index] == b'L' && bytes[index - 1].is_ascii_digit() {
            bytes[index] = b' ';
        }
    }
    let bracket_count = bytes[12..].iter().filter(|byte| b"([{".contains(byte)).count();
    if bracket_count > 3 { reject_dtype("record") } else { Ok(bytes) }
}

fn reject_dtype<T>(dtype: &str) -> Result<T> {
    let reason = "object arrays are pickles, which can run code";
    bail!(
        Input,
        "dtype {dtype} is not supported ({reason}); save the array with .astype(float) or .astype(str)"
    )
}

/// NumPy's `longdouble` on x86: a 64-bit mantissa, a 15-bit exponent, a sign bit and padding.
fn decode_long_double(bits: u128) -> f64 {
    let mantissa = bits as u64;
    let magnitude = match ((bits >> 64) as i32 & 0x7fff, mantissa >> 63) {
        (0x7fff, _) | (1.., 0) => f64::NAN,
        (exponent, _) => libm::ldexp(mantissa as f64, exponent - 16383 - 63),
    };
    if bits >> 79 & 1 == 1 { -magnitude } else { magnitude }
}
