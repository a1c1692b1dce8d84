//! Splits a text stream into blocks of complete records, for parallel parsing.

use std::io::Read;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memchr_iter, memrchr2_iter};

use super::rewrite::Rewrite;
use crate::error::{ensure, message};
use crate::io::source::{Source, to_corruption_error};
use crate::limits::MAX_LINE_BYTES;
use crate::numeric::parallel;
use crate::progress::Stage;
use crate::{Error, Parameter, Result};

/// Small enough to be parsed from the cache.
const BLOCK_BYTES: usize = 1 << 19;

pub struct Blocks {
    /// The first block, from which the layout is detected.
    pub head: String,
    stream: Box<dyn Read + Send>,
    length: usize,
    /// The incomplete record at the end of the previous block.
    tail: Vec<u8>,
    /// The line breaks before `tail`.
    line_count: usize,
    /// Applied to every block before it is parsed.
    rewrite: Option<Rewrite>,
}

impl Blocks {
    pub fn new(source: Source, encoding: Option<&str>) -> Result<Self> {
        let decoder = encoding.and_then(|name| Encoding::for_label(name.as_bytes()));
        let name = encoding.unwrap_or_default();
        ensure!(
            decoder.is_some() == encoding.is_some(),
            Option,
            "unknown encoding {name:?}; examples: windows-1252, utf-16le, shift_jis"
        );
        let mut builder = DecodeReaderBytesBuilder::new();
        let stream = builder
            .encoding(decoder)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(source.stream);
        let mut blocks = Self {
            head: String::new(),
            stream: Box::new(stream),
            length: source.length,
            tail: Vec::new(),
            line_count: 0,
            rewrite: None,
        };
        blocks.head = blocks.read_block(String::new())?;
        Ok(blocks)
    }

    /// Rewrites the head now, and each later block when it is parsed. `rewrite` must preserve line breaks.
    pub fn set_rewrite(&mut self, rewrite: Rewrite) {
        self.head = rewrite(&self.head);
        self.rewrite = Some(rewrite);
    }

    /// Parses the blocks in parallel and passes the results to `merge` in order. Each thread reads the
    /// blocks that it parses, because moving them between the caches of two cores takes 20% longer.
    pub fn parse_all<T: Send>(
        mut self,
        parse: impl Fn(&str) -> T + Sync,
        mut merge: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let stage = Stage::start("reading", self.length);
        stage.advance(self.head.len())?;
        merge(parse(&self.head))?;
        let rewrite = self.rewrite;
        let read = |block: &mut String| {
            *block = self.read_block(std::mem::take(block))?;
            stage.advance(block.len()).map(|()| !block.is_empty())
        };
        parallel::pipeline(
            read,
            |block| rewrite.map_or_else(|| parse(block), |rewrite| parse(&rewrite(block))),
            merge,
        )
    }

    /// The next block, in the allocation of `buffer`. It is empty at the end of the stream.
    fn read_block(&mut self, buffer: String) -> Result<String> {
        let mut bytes = buffer.into_bytes();
        bytes.clear();
        bytes.append(&mut self.tail);
        let line = self.line_count + 1;
        let end = loop {
            bytes.reserve(BLOCK_BYTES);
            let byte_count = self.stream.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut bytes);
            if byte_count.map_err(to_corruption_error)? < BLOCK_BYTES {
                break bytes.len();
            } else if let Some(end) = find_last_record_end(&bytes) {
                break end;
            }
            ensure!(
                bytes.len() <= MAX_LINE_BYTES,
                Input,
                "line {line} is longer than the limit of {} MiB",
                MAX_LINE_BYTES >> 20
            );
        };
        self.tail.extend(bytes.drain(end..));
        let reject_encoding = |valid_prefix: &[u8]| {
            let line = line + memchr_iter(b'\n', valid_prefix).count();
            let option = Parameter::Encoding.with("windows-1252");
            Error::Input(
                message!("line {line} is not UTF-8 text; save the file as UTF-8, or name its encoding, as in {option}"; option = option),
            )
        };
        ensure!(memchr(0, &bytes).is_none(), Input, "the file contains zero bytes, so it is in an unsupported binary format, or is UTF-16 text that needs {option}"; option = Parameter::Encoding.with("utf-16le"));
        self.line_count += memchr_iter(b'\n', &bytes).count();
        String::from_utf8(bytes)
            .map_err(|error| reject_encoding(&error.as_bytes()[..error.utf8_error().valid_up_to()]))
    }
}

/// The end of the last line that follows an even number of quotes. If an unbalanced quote leaves no
/// such line, the end of the last line.
fn find_last_record_end(bytes: &[u8]) -> Option<usize> {
    let count_quotes = |bytes| memchr_iter(b'"', bytes).count();
    let splits_crlf =
        |index: usize| bytes[index] == b'\r' && bytes.get(index + 1).is_none_or(|&next| next == b'\n');
    let line_ends =
        || memrchr2_iter(b'\n', b'\r', bytes).filter(|&index| !splits_crlf(index)).map(|index| index + 1);
    let mut quote_count = count_quotes(bytes);
    let mut previous_end = bytes.len();
    let unquoted_end = line_ends().find(|&end| {
        quote_count -= count_quotes(&bytes[end..previous_end]);
        previous_end = end;
        quote_count % 2 == 0
    });
    unquoted_end.or_else(|| line_ends().next())
}
