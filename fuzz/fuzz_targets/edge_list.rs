//! Edge lists and their label files.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    graphband_fuzz::read_as_graph(bytes, false);
    graphband_fuzz::read_as_graph(bytes, true);
});
