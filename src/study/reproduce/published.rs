//! The results of Anis, El Gamal, Avestimehr and Ortega, for comparison only. They are from the directory
//! `results` of <https://github.com/aamiranis/asymptotics_graph_ssl>.

use crate::study::statistics::Statistics;

pub const SAMPLE_SIZE: usize = 2500;

/// Their bandwidths over 100 repeats, or NaN if `n` is not their sample size.
pub fn get_bandwidth(boundary: &str, n: usize) -> Statistics {
    let (mean, sd) = match (boundary, n) {
        ("S1", SAMPLE_SIZE) => (0.0732, 0.0129),
        ("S2", SAMPLE_SIZE) => (0.2559, 0.0221),
        ("S3", SAMPLE_SIZE) => (0.2568, 0.0220),
        ("S4", SAMPLE_SIZE) => (0.5831, 0.0382),
        ("S5", SAMPLE_SIZE) => (0.5805, 0.0414),
        ("A", SAMPLE_SIZE) => (0.2304, 0.0265),
        _ => (f64::NAN, f64::NAN),
    };
    Statistics { count: 100, mean, sd }
}

/// Their errors at the labelled shares 0.05, 0.10, …, up to the first that is 0.
pub fn get_errors(boundary: &str) -> &'static [f64] {
    match boundary {
        "S1" => &[0.0059, 0.0030, 0.0033, 0.0003, 0.0],
        "S3" => &[
            0.0708, 0.0471, 0.0385, 0.0320, 0.0297, 0.0265, 0.0244, 0.0205, 0.0178, 0.0166, 0.0116, 0.0080,
            0.0032, 0.0001, 0.0,
        ],
        "A" => &[0.0219, 0.0198, 0.0195, 0.0125, 0.0105, 0.0049, 0.0028, 0.0005, 0.0002, 0.0],
        _ => &[],
    }
}
