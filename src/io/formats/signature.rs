//! Identifies an input's format by its first bytes.

use crate::Result;
use crate::error::bail;
use crate::io::source::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Npy,
    Npz,
    Parquet,
    Feather,
    Xlsx,
    MatrixMarket,
}

const EXTRACT: &str = "extract it first";
const SAVE_TABLE: &str = "save the data as CSV, Parquet or .npy";
const SAVE_GRAPH: &str = "convert it to an edge list, for example with NetworkX's write_weighted_edgelist";

/// Unsupported binary formats: the signature's offset, the signature, a description and a hint.
const UNSUPPORTED_BINARY: [(usize, &[u8], &str, &str); 13] = [
    (257, b"ustar\0", "a tar archive", EXTRACT),
    (257, b"ustar  \0", "a tar archive", EXTRACT),
    (0, b"7z\xbc\xaf", "a 7z archive", EXTRACT),
    (4, b"1AY&SY", "compressed with bzip2", EXTRACT),
    (0, b"\xfd7zXZ", "compressed with xz", EXTRACT),
    (0, b"\x28\xb5\x2f\xfd", "compressed with zstd", EXTRACT),
    (0, b"\x1f\x8b", "compressed twice", EXTRACT),
    (0, b"\xd0\xcf\x11\xe0", "an .xls or password-protected workbook", "save it as .xlsx or CSV"),
    (0, b"\x89HDF", "in HDF5 format", SAVE_TABLE),
    (0, b"MATLAB ", "in MATLAB format", SAVE_TABLE),
    (0, b"SQLite format", "an SQLite database", SAVE_TABLE),
    (0, b"X\n\0\0", "an R data file", SAVE_TABLE),
    (0, b"FEA1", "in Feather version 1", SAVE_TABLE),
];

/// Unsupported text formats: the start of the lower-case text without whitespace, a description and a hint.
const UNSUPPORTED_TEXT: [(&str, &str, &str); 9] = [
    ("graph[", "in GML format", SAVE_GRAPH),
    ("creator\"", "in GML format", SAVE_GRAPH),
    ("<?xml", "XML, such as GraphML or GEXF", SAVE_GRAPH),
    ("<graphml", "in GraphML format", SAVE_GRAPH),
    ("*vertices", "in Pajek format", SAVE_GRAPH),
    ("{\"", "JSON", SAVE_TABLE),
    ("[{\"", "JSON", SAVE_TABLE),
    ("<!doctypehtml", "a web page", "download the raw file"),
    ("versionhttps://git-lfs", "a Git LFS pointer", "run git lfs pull"),
];

impl Format {
    pub fn detect(source: &Source) -> Result<Self> {
        let prefix = &source.prefix[..];
        // Dropping the other bytes removes a byte-order mark and the zero bytes of UTF-16.
        let text = String::from_iter(
            prefix
                .iter()
                .filter(|byte| byte.is_ascii_graphic())
                .map(|&byte| char::from(byte).to_ascii_lowercase()),
        );
        let binary_formats = UNSUPPORTED_BINARY
            .iter()
            .filter(|format| prefix.get(format.0..).is_some_and(|rest| rest.starts_with(format.1)));
        let text_formats = UNSUPPORTED_TEXT.iter().filter(|format| text.starts_with(format.0));
        let mut unsupported = binary_formats
            .map(|format| (format.2, format.3))
            .chain(text_formats.map(|format| (format.1, format.2)));
        Ok(match prefix {
            [] if source.seekable_path.as_ref().is_some_and(|path| path.is_dir()) => Self::Parquet,
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Self::Npy,
            [b'P', b'A', b'R', b'1', ..0x20, ..] => Self::Parquet,
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, ..] => Self::Feather,
            [b'P', b'K', 3, 4, ..] if is_first_member_npy(prefix) => Self::Npz,
            [b'P', b'K', 3, 4, ..] => Self::Xlsx,
            [0x80, 2..=5, ..] => {
                bail!(Input, "the file is a Python pickle, which can run code; {SAVE_TABLE}")
            }
            _ if text.starts_with("%matrixmarket") || text.contains("%%matrixmarket") => Self::MatrixMarket,
            _ => match unsupported.next() {
                Some((description, hint)) => bail!(Input, "the file is {description}; {hint}"),
                None => Self::Text,
            },
        })
    }
}

/// A zip member's name has its length at offset 26 and starts at offset 30.
fn is_first_member_npy(prefix: &[u8]) -> bool {
    let name = prefix.get(26).and_then(|&length| prefix.get(30..30 + usize::from(length)));
    name.is_some_and(|name| name.ends_with(b".npy"))
}
