//! Saved models. The checksum is recomputed, so that a mutation reaches the later checks.

#![no_main]

use graphband::Points;
use graphband::learn::{Categorical, Features, FittedModel};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let content = &bytes[..bytes.len().saturating_sub(4)];
    let mut checksum = flate2::Crc::new();
    checksum.update(content);
    if let Ok(model) = FittedModel::from_bytes(&[content, &checksum.sum().to_le_bytes()].concat()) {
        let dim = model.embedding().numeric_count().min(1000);
        let numbers = Points::new(vec![1.0; dim], dim).ok().map(Features::from);
        let names = model.embedding().categorical_names();
        let categories = names.iter().map(|name| Categorical::new(name, [Some("basic")].into_iter()));
        _ = Features::combine(numbers, categories.collect())
            .and_then(|features| model.predict(&features, true));
    }
});
