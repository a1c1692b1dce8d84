//! Predicts the blank labels of a table, and says how hard each predicted class is to learn.
//!
//! ```sh
//! cargo run --release -- sample -n 1e5 --labeled 100 -o few.csv
//! cargo run --release --example classify few.csv
//! ```

use graphband::io::{ReadOptions, Wanted, read_points};
use graphband::learn::{Learner, Method};
use graphband::{GraphOptions, Labels, Purpose};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("name a table with a column `label`")?;
    let (points, annotations) =
        read_points(path, &ReadOptions { wanted: Wanted::SomeClasses, ..Default::default() })?;
    let given = annotations.labels.ok_or("the table has no column `label`")?;
    let options = GraphOptions::default();

    let prediction = Learner::new(&points, &options)?.predict(&given, Method::Smooth)?;
    let predicted = Labels::from_codes(given.names().to_vec(), prediction.classes)?;

    let graph = options.laplacian(&points, Purpose::Spectrum)?;
    for class in graph.classes(&predicted, 1, graph.default_tail())? {
        println!("{}: {} rows, bandwidth {:.4}", class.class, class.count, class.bandwidth.value);
    }
    Ok(())
}
