//! Input streams, and the error and allocation helpers of all readers.

use std::cell::Cell;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use crate::error::{ensure, message};
use crate::numeric::prefer_huge_pages;
use crate::{Error, Result, limits};

const MEMORY_HINT: &str = "use fewer rows or columns, or a machine with more memory";

/// A decompressed file, standard input, or a directory, whose stream is empty.
pub struct Source {
    pub stream: Box<dyn Read + Send>,
    /// The length of `stream` in bytes, or 0 if it is unknown.
    pub length: usize,
    /// A copy of the first bytes of `stream`.
    pub prefix: Vec<u8>,
    /// The path, if the source is an uncompressed regular file or a directory.
    pub seekable_path: Option<PathBuf>,
}

impl Source {
    /// Opens `path`, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let is_stdin = path == "-";
        if !is_stdin && path.is_dir() {
            return Ok(Self { seekable_path: Some(path.into()), ..Self::from_stream(io::empty())? });
        }
        let mut source =
            if is_stdin { Self::from_stream(io::stdin()) } else { Self::from_stream(open_file(path)?) }?;
        if !is_stdin && path.is_file() {
            source.length = path.metadata().map_or(0, |metadata| metadata.len() as usize);
            source.seekable_path = Some(path.into());
        }
        match source.prefix[..] {
            [0x1f, 0x8b, ..] => Self::from_stream(MultiGzDecoder::new(source.stream)),
            #[cfg(feature = "compression")]
            [b'B', b'Z', b'h', _, 0x31, 0x41, 0x59, ..] => {
                Self::from_stream(bzip2::read::MultiBzDecoder::new(source.stream))
            }
            #[cfg(feature = "compression")]
            [0xfd, b'7', b'z', b'X', b'Z', ..] => {
                Self::from_stream(liblzma::read::XzDecoder::new_multi_decoder(source.stream))
            }
            #[cfg(feature = "compression")]
            [0x28, 0xb5, 0x2f, 0xfd, ..] => {
                Self::from_stream(zstd::Decoder::new(source.stream).map_err(to_corruption_error)?)
            }
            _ => Ok(source),
        }
    }

    pub fn from_stream(mut stream: impl Read + Send + 'static) -> Result<Self> {
        let mut prefix = Vec::new();
        stream.by_ref().take(512).read_to_end(&mut prefix).map_err(to_corruption_error)?;
        let stream = Box::new(Cursor::new(prefix.clone()).chain(stream));
        Ok(Self { stream, length: 0, prefix, seekable_path: None })
    }

    /// The path, for formats that require random access.
    pub fn into_path(self) -> Result<PathBuf> {
        let message =
            "Parquet, Feather and .npz require a seekable file; pass its path, without a pipe or compression";
        self.seekable_path.ok_or_else(|| Error::Input(message.into()))
    }
}

pub fn open_file(path: &Path) -> Result<File> {
    File::open(path).map_err(|cause| Error::File { path: path.into(), cause })
}

/// Runs `read` and prefixes any error about the file's contents with `path`.
pub fn with_path_context<T>(path: &Path, read: impl FnOnce() -> Result<T>) -> Result<T> {
    let name = if path == "-" { "standard input".into() } else { path.to_string_lossy() };
    read().map_err(|error| match error {
        Error::Input(cause) => Error::Input(message!("{name}: {cause}"; cause = cause)),
        Error::TooLarge(cause) => Error::TooLarge(message!("{name}: {cause}"; cause = cause)),
        other => other,
    })
}

pub fn to_corruption_error(cause: impl Display) -> Error {
    Error::Input(message!("the file is damaged or truncated ({cause}); save or copy it again"))
}

thread_local!(static IS_CATCHING_PANICS: Cell<bool> = const { Cell::new(false) });

/// Whether a panic on this thread will be converted to an error, so that a panic hook can ignore it.
pub fn is_catching_panics() -> bool {
    IS_CATCHING_PANICS.get()
}

/// Runs a third-party decoder, and reports its error or panic as a corrupt file.
pub fn run_decoder<T, E: Display>(decode: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let previous = IS_CATCHING_PANICS.replace(true);
    let result = catch_unwind(AssertUnwindSafe(decode));
    IS_CATCHING_PANICS.set(previous);
    result.map_err(|_| to_corruption_error("its encoded data is malformed"))?.map_err(to_corruption_error)
}

/// As [`Vec::reserve`], but returns an error if the memory is not available.
pub fn try_reserve<T>(items: &mut Vec<T>, additional: usize) -> Result<()> {
    if items.capacity() - items.len() < additional {
        // Growth by a quarter is enough, because large allocations are remapped instead of copied.
        let additional = additional.max(items.len() / 4);
        limits::ensure_memory(
            additional as f64 * size_of::<T>() as f64,
            "reading the remaining rows",
            MEMORY_HINT,
        )?;
        let is_reserved = items.try_reserve_exact(additional).is_ok();
        ensure!(is_reserved, TooLarge, "{additional} more values do not fit in memory; {MEMORY_HINT}");
        prefer_huge_pages(items);
    }
    Ok(())
}

pub fn try_extend<T: Copy>(items: &mut Vec<T>, appended: &[T]) -> Result<()> {
    try_reserve(items, appended.len()).map(|()| items.extend_from_slice(appended))
}

/// A vector of zeros whose pages are not touched, so that the threads that fill it fault them in.
pub fn try_allocate<T: Clone + Default>(length: usize) -> Result<Vec<T>> {
    let bytes = length as f64 * size_of::<T>() as f64;
    limits::ensure_memory(bytes, "reading the file", MEMORY_HINT)?;
    let mut items = vec![T::default(); length];
    prefer_huge_pages(&mut items);
    Ok(items)
}
