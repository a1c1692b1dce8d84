//! NumPy arrays, as points, labels and graphs.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"\x93NUMPY") {
        graphband_fuzz::read_as_table(bytes);
        graphband_fuzz::read_as_graph(bytes, false);
    }
});
