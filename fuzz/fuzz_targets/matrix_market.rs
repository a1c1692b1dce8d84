//! Matrix Market files.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"%") {
        graphband_fuzz::read_as_graph(bytes, false);
    }
});
