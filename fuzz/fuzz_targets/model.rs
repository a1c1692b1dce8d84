//! Model definitions in TOML.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(text) = str::from_utf8(bytes) {
        _ = graphband::models::Model::from_toml(text);
    }
});
