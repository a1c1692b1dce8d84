//! The results of a sweep: its runs compared with the theory, and their convergence rates.

use serde_json::{Value, json};

use super::rates::{MeasurementSeries, RateRow};
use super::rows::{RowBuilder, SummaryRow};
use super::run::{ClassResult, RunResult, RunSettings};
use super::schedule::TheoremConditions;
use super::source::SweepSource;
use super::sweep::Sweep;
use crate::error::ensure;
use crate::progress::Stage;
use crate::study::statistics::sort_distinct;
use crate::{Parameter, Result, Schedule};

pub struct SweepSummary {
    /// One for each reference σ and class, in that order.
    pub classes: Vec<ClassSummary>,
    /// A row for each run and class.
    pub runs: Vec<Value>,
    /// Empty for a graph without σ.
    pub conditions: Vec<TheoremConditions>,
    /// The summary of the last graph.
    pub graph: Value,
    /// The time that this call spent drawing points and building graphs.
    pub build_seconds: f64,
}

/// One class under one reference σ.
pub struct ClassSummary {
    /// The class's name, with the reference σ if the sweep has several.
    pub title: String,
    /// By n and m.
    pub rows: Vec<SummaryRow>,
    pub series: Vec<MeasurementSeries>,
}

/// The settings and the population's solution at one size.
struct SizeContext {
    n: Option<usize>,
    settings: RunSettings,
    population: Option<Vec<ClassResult>>,
}

impl SweepSummary {
    pub(super) fn new(sweep: &Sweep, source: &SweepSource, runs: &[RunResult]) -> Result<Self> {
        let all_orders =
            sort_distinct(&Vec::from_iter(runs.iter().flat_map(|run| run.orders.iter().copied())));
        let intrinsic_dim = source.get_intrinsic_dim();
        let conditions = sweep.decay.check_theorems(intrinsic_dim, sweep.orders.last().copied());
        let mut summary = Self {
            classes: Vec::new(),
            runs: Vec::new(),
            conditions: conditions.into_iter().filter(|_| !sweep.sigmas.is_empty()).collect(),
            graph: runs.last().map(|run| run.graph.clone()).unwrap_or_default(),
            build_seconds: runs.iter().map(|run| run.build_seconds).sum(),
        };
        for variant in 0..sweep.count_variants() {
            let sizes = solve_populations(sweep, source, variant)?;
            let reference_sigma = sweep.sigmas.get(variant).copied().unwrap_or(f64::NAN);
            for class in &source.classes {
                let mut rows = Vec::new();
                for SizeContext { n, settings, population } in &sizes {
                    let population = population.iter().flatten().find(|result| result.class == class.name);
                    let builder = RowBuilder { class, settings, reference_sigma, intrinsic_dim, population };
                    let mut results = Vec::from_iter(population.filter(|_| n.is_none()));
                    for run in runs.iter().filter(|run| Some(run.job.n) == *n && run.job.variant == variant) {
                        let result = run.classes.iter().find(|result| result.class == class.name);
                        summary
                            .runs
                            .extend(result.map(|result| builder.build_run_row(run, result, &all_orders)));
                        results.extend(result);
                    }
                    rows.extend(builder.build_summary_rows(*n, &results));
                }
                let suffix =
                    if sweep.sigmas.len() > 1 { format!(", σ = {reference_sigma}") } else { String::new() };
                if !rows.is_empty() {
                    let series = MeasurementSeries::collect(&rows, source.get_row_count());
                    summary.classes.push(ClassSummary {
                        title: format!("{}{suffix}", class.name),
                        rows,
                        series,
                    });
                }
            }
        }
        Ok(summary)
    }

    pub fn list_rows(&self) -> Vec<&SummaryRow> {
        self.classes.iter().flat_map(|class| &class.rows).collect()
    }

    pub fn list_rates(&self) -> Vec<RateRow> {
        let rates = self.classes.iter().flat_map(|class| {
            class.series.iter().map(|series| RateRow {
                boundary: class.rows[0].boundary.clone(),
                quantity: series.quantity.clone(),
                error: series.error.law.exponent,
                spread: series.spread.law.exponent,
                error_interval: series.error.interval,
                spread_interval: series.spread.interval,
                reference_sigma: class.rows[0].reference_sigma,
            })
        });
        rates.collect()
    }

    pub fn to_json(&self) -> Value {
        json!({ "rows": self.list_rows(), "rates": self.list_rates(), "conditions": self.conditions, "graph": self.graph })
    }
}

/// Each size of one variant. n = ∞ has the settings of the largest finite n, or else of the reference size.
fn solve_populations(sweep: &Sweep, source: &SweepSource, variant: usize) -> Result<Vec<SizeContext>> {
    let mut contexts = Vec::<SizeContext>::new();
    let stage = Stage::start("solving n = inf", sweep.sizes.len() + 1);
    for n in sweep.sizes.iter().copied().map(Some).chain(sweep.includes_infinity.then_some(None)) {
        let size = n.or(sweep.sizes.last().copied()).unwrap_or(Schedule::REFERENCE_SIZE as usize);
        let settings = sweep.configure_run(source, size, variant)?;
        let population = match contexts.last().filter(|last| last.settings == settings) {
            Some(last) => last.population.clone(),
            None => settings.solve_population(source)?,
        };
        ensure!(
            n.is_some() || population.is_some(), TooLarge, "n = inf needs too many quadrature nodes at this σ; increase {sigma}";
            sigma = Parameter::Sigma
        );
        contexts.push(SizeContext { n, settings, population });
        stage.advance(1)?;
    }
    Ok(contexts)
}
