//! Times the build of a Gaussian graph and one product with it, for `scripts/compare.py`.
//!
//!     cargo run --release --example time_products -- POINTS SIGMA auto|inf [csr|tiles|grid]

use std::time::Instant;

use graphband::io::{ReadOptions, read_points};
use graphband::{Gaussian, Radius};

const PRODUCTS: usize = 50;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, sigma, radius, operator @ ..] = &arguments[..] else {
        return Err("give POINTS SIGMA auto|inf".into());
    };
    let (points, _) = read_points(path, &ReadOptions::default())?;
    let gaussian = Gaussian::new(sigma.parse()?)
        .radius(if radius == "inf" { Radius::Infinite } else { Radius::Auto })
        .operator(serde_json::from_value(operator.first().map_or("auto", String::as_str).into())?);

    let build = fastest(|| gaussian.laplacian(&points))?;
    let graph = gaussian.laplacian(&points)?;
    // ω_2k takes k products, so this includes bringing the signal into the operator's order once.
    let signal: Vec<f64> = (0..points.len()).map(|row| (row as f64).sin()).collect();
    let product = fastest(|| graph.moments(&signal, 2 * PRODUCTS))? / PRODUCTS as f64;
    println!("{}", serde_json::json!({ "graph": graph.summary(), "build": build, "product": product }));
    Ok(())
}

/// The seconds of the fastest of five runs.
fn fastest<T>(run: impl Fn() -> graphband::Result<T>) -> graphband::Result<f64> {
    (0..5).try_fold(f64::INFINITY, |least, _| {
        let start = Instant::now();
        run().map(|_| least.min(start.elapsed().as_secs_f64()))
    })
}
