//! SciPy's sparse matrices.

#![no_main]

use std::io::{Cursor, Read, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

/// Recomputes the checksums of the stored members, so that a mutated array gets past the archive's check.
fn repair_checksums(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).ok()?;
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for index in 0..archive.len() {
        let mut member = archive.by_index(index).ok()?;
        writer.start_file(String::from_utf8_lossy(member.name_raw()), options).ok()?;
        let mut data = Vec::new();
        // A wrong checksum is reported only after the data have been read.
        _ = member.by_ref().take(1 << 20).read_to_end(&mut data);
        writer.write_all(&data).ok()?;
    }
    Some(writer.finish().ok()?.into_inner())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"PK") {
        graphband_fuzz::read_as_graph(bytes, false);
        repair_checksums(bytes).inspect(|bytes| graphband_fuzz::read_as_graph(bytes, false));
    }
});
