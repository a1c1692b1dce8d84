//! The results of a scaling study, and their files. A value that does not apply is NaN or `None`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::jobs::{BenchCase, BenchJob, JobResult};
use super::measurement::Cost;
use crate::choice::Choice as _;
use crate::plot::{Axis, Figure, Panel, Series};
use crate::study::OutputDirectory;
use crate::study::statistics::fit_power_law;
use crate::{OperatorKind, Result};

/// The field of [`BenchCase`] that varies along a curve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Factor {
    N,
    D,
    Neighbors,
    Threads,
}

impl Factor {
    pub fn get_value(self, case: BenchCase) -> usize {
        [case.n, case.d, case.neighbors, case.threads][self as usize]
    }
}

#[derive(Serialize)]
pub struct BenchReport {
    /// The read rate of all threads together, in bytes per second.
    pub memory_bandwidth: f64,
    /// Sorted by curve, and then by the factor's value.
    pub rows: Vec<Timing>,
    /// One for each of [`BenchReport::curves`].
    pub growth: Vec<Growth>,
}

/// Identifies a curve.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct CurveKey {
    pub factor: Factor,
    pub job: BenchJob,
    pub operator: OperatorKind,
}

/// One job on one case.
#[derive(Serialize)]
pub struct Timing {
    #[serde(flatten)]
    pub curve: CurveKey,
    #[serde(flatten)]
    pub case: BenchCase,
    #[serde(flatten)]
    pub cost: Cost,
    pub products: Option<usize>,
    /// The memory traffic of stored weights over the memory bandwidth. It can exceed 1 in the cache.
    pub bandwidth_share: f64,
}

/// The exponents r of the power laws (factor)ʳ fitted to a curve.
#[derive(Serialize)]
pub struct Growth {
    #[serde(flatten)]
    pub curve: CurveKey,
    pub time_exponent: f64,
    pub memory_exponent: f64,
}

impl BenchReport {
    pub(super) fn new(
        plan: &[(Factor, BenchCase)],
        results: &BTreeMap<BenchCase, Vec<JobResult>>,
        memory_bandwidth: f64,
    ) -> Self {
        let mut rows = Vec::new();
        for &(factor, case) in plan {
            for &JobResult { job, operator, cost, products, bytes } in &results[&case] {
                let bandwidth_share = bytes / cost.seconds / memory_bandwidth;
                rows.push(Timing {
                    curve: CurveKey { factor, job, operator },
                    case,
                    cost,
                    products,
                    bandwidth_share,
                });
            }
        }
        rows.sort_by_key(|Timing { curve, .. }| [curve.factor as u8, curve.job as u8, curve.operator as u8]);
        let fit_growth = |rows: &[Timing]| Growth {
            curve: rows[0].curve,
            time_exponent: fit_power_law(list_points(rows, get_seconds)).exponent,
            memory_exponent: fit_power_law(list_points(rows, get_megabytes)).exponent,
        };
        let growth = rows.chunk_by(|a, b| a.curve == b.curve).map(fit_growth).collect();
        Self { memory_bandwidth, rows, growth }
    }

    /// The rows of each curve.
    pub fn curves(&self) -> impl Iterator<Item = &[Timing]> {
        self.rows.chunk_by(|a, b| a.curve == b.curve)
    }

    /// Writes the tables, and two log-log figures for each factor.
    pub fn write(&self, directory: &OutputDirectory) -> Result<()> {
        directory.write_json("bench.json", self)?;
        directory.write_table("bench.csv", &self.rows)?;
        directory.write_table("growth.csv", &self.growth)?;
        self.rows.chunk_by(|a, b| a.curve.factor == b.curve.factor).try_for_each(|rows| {
            let factor = rows[0].curve.factor;
            directory.write(&format!("time-{factor}.svg"), &draw_costs(rows, "seconds", get_seconds))?;
            directory
                .write(&format!("memory-{factor}.svg"), &draw_costs(rows, "peak memory (MB)", get_megabytes))
        })
    }
}

fn get_seconds(cost: Cost) -> f64 {
    cost.seconds
}

fn get_megabytes(cost: Cost) -> f64 {
    cost.peak_bytes / 1e6
}

fn list_points(rows: &[Timing], get_cost: fn(Cost) -> f64) -> impl Iterator<Item = (f64, f64)> {
    rows.iter().map(move |row| (row.curve.factor.get_value(row.case) as f64, get_cost(row.cost)))
}

/// A panel for each job, with a line for each operator.
fn draw_costs(rows: &[Timing], y_label: &str, get_cost: fn(Cost) -> f64) -> String {
    let x_labels = ["number of points n", "dimension d", "neighbours of a point", "threads"];
    let create_line = |rows: &[Timing]| {
        let line = Series::marked_line(list_points(rows, get_cost));
        match rows[0].curve {
            curve if curve.job.is_learning() => line.name("nearest-neighbour graph"),
            curve => line.style(curve.operator as usize).name(curve.operator.name()),
        }
    };
    let create_panel = |rows: &[Timing]| {
        Panel::new(Axis::log(x_labels[rows[0].curve.factor as usize]), Axis::log(y_label))
            .title(rows[0].curve.job.name())
            .with(rows.chunk_by(|a, b| a.curve == b.curve).map(create_line))
    };
    let panels = rows.chunk_by(|a, b| a.curve.job == b.curve.job).map(create_panel);
    Figure::new(panels, 3).frame(230.0, 180.0).to_svg()
}
