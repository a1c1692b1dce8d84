//! Delimited text, as points and as labels.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    graphband_fuzz::read_as_table(bytes);
});
