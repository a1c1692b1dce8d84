//! Sketch files. The checksum is recomputed, so that a mutation reaches the later checks.

#![no_main]

use graphband::sketch::Sketch;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let content = &bytes[..bytes.len().saturating_sub(4)];
    let mut checksum = flate2::Crc::new();
    checksum.update(content);
    if let Ok(mut sketch) = Sketch::from_bytes(&[content, &checksum.sum().to_le_bytes()].concat()) {
        let copy = sketch.to_bytes().and_then(|bytes| Sketch::from_bytes(&bytes)).unwrap();
        assert_eq!(copy.row_count(), sketch.row_count());
        _ = sketch.merge(&copy);
    }
});
