//! The timed jobs, on uniform points in the unit cube with two classes.

use rand::RngExt;
use serde::Serialize;
use strum::{EnumString, IntoStaticStr, VariantNames};

use super::measurement::{Cost, measure_cost};
use crate::learn::{Learner, Method, Selection};
use crate::neighbors::KdTree;
use crate::operator::{Block, Update};
use crate::{
    Accuracy, Filter, Gaussian, GraphOptions, Labels, OperatorKind, Points, Radius, Result, Tail, models,
};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, EnumString, IntoStaticStr, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum BenchJob {
    /// From the points to a Gaussian graph that is cut at 3σ, or complete on the grid.
    Build,
    /// That graph's Laplacian times one vector.
    Product,
    /// The Lanczos bandwidth of one class on it.
    Bandwidth,
    /// A low-pass filter of one signal on it.
    Filter,
    /// From the points, with one in 100 labelled, to every label, on the nearest-neighbour graph.
    Predict,
    /// From the points to one in 1000 of them to label, on the nearest-neighbour graph.
    Select,
}

impl BenchJob {
    pub fn is_learning(self) -> bool {
        matches!(self, Self::Predict | Self::Select)
    }
}

/// One problem size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct BenchCase {
    pub n: usize,
    pub d: usize,
    /// The mean neighbour count within 3σ or, for learning, four times k.
    pub neighbors: usize,
    pub threads: usize,
}

/// The measurement of one job.
#[derive(Clone, Copy)]
pub struct JobResult {
    pub job: BenchJob,
    pub operator: OperatorKind,
    pub cost: Cost,
    pub products: Option<usize>,
    /// The memory traffic of its products, or NaN if it is unknown.
    pub bytes: f64,
}

impl BenchCase {
    pub fn run(self, jobs: &[BenchJob], operators: &[OperatorKind], seed: u64) -> Result<Vec<JobResult>> {
        let (points, classes) = models::generate_points(self.n, self.d, seed, |random, point| {
            point.iter_mut().for_each(|x| *x = random.random());
            u8::from(point[0] > 0.5)
        })?;
        let mut results = Vec::new();
        if jobs.iter().any(|job| !job.is_learning()) {
            let radius = KdTree::new(&points).find_radius_for_neighbors(self.neighbors as f64);
            for &operator in operators.iter().filter(|&&kind| kind != OperatorKind::Grid || self.d <= 3) {
                results.extend(time_spectral_jobs(jobs, operator, radius, &points, &classes)?);
            }
        }
        for &job in jobs.iter().filter(|job| job.is_learning()) {
            results.push(self.time_learning_job(job, &points, &classes, seed)?);
        }
        Ok(results)
    }

    fn time_learning_job(
        self,
        job: BenchJob,
        points: &Points,
        classes: &[u8],
        seed: u64,
    ) -> Result<JobResult> {
        let mut codes: Vec<u32> = classes.iter().map(|&class| class.into()).collect();
        codes[self.n.max(2000) / 100..].fill(Labels::NONE);
        let labels = Labels::from_codes(vec!["0".into(), "1".into()], codes)?;
        let options = GraphOptions { knn: Some(self.neighbors.div_ceil(4)), ..GraphOptions::default() };
        let (products, cost) = measure_cost(|| {
            let learner = Learner::new(points, &options)?;
            match job {
                BenchJob::Predict => Ok(Some(learner.predict(&labels, Method::Smooth)?.products)),
                _ => learner.select(self.n.div_ceil(1000), None, Selection::Cluster, seed).map(|_| None),
            }
        })?;
        Ok(JobResult { job, operator: OperatorKind::Auto, cost, products, bytes: f64::NAN })
    }
}

fn time_spectral_jobs(
    jobs: &[BenchJob],
    operator: OperatorKind,
    radius: f64,
    points: &Points,
    classes: &[u8],
) -> Result<Vec<JobResult>> {
    let truncation = if operator == OperatorKind::Grid { Radius::Infinite } else { Radius::Fixed(radius) };
    let (graph, build) =
        measure_cost(|| Gaussian::new(radius / 3.0).radius(truncation).operator(operator).laplacian(points))?;
    let signal: Vec<f64> = classes.iter().copied().map(f64::from).collect();
    // A product also reads one vector and writes another. The grid is bound by arithmetic, not by memory.
    let stored = graph.graph().weights.get_storage().map_or(f64::NAN, |storage| storage.count_bytes() as f64);
    let bytes = stored + 2.0 * size_of_val(&signal[..]) as f64;
    let time_job = |&job: &BenchJob| {
        let (products, cost) = match job {
            BenchJob::Product => {
                let x = Block::from_fn(signal.len(), 1, |slot, _| signal[slot]);
                let mut y = x.clone();
                (Some(1), measure_cost(|| graph.operator.apply(&x, &mut y, Update::PRODUCT))?.1)
            }
            BenchJob::Bandwidth => {
                measure_cost(|| Ok(Some(graph.bandwidth(&signal, Tail::default())?.products)))?
            }
            // The density is 1, and so are the typical frequencies.
            BenchJob::Filter => measure_cost(|| {
                Ok(Some(graph.filter(&[&signal], &[Filter::Lowpass(0.3)], Accuracy::default())?.products))
            })?,
            _ => (None, build),
        };
        let bytes = products.map_or(f64::NAN, |count| bytes * count as f64);
        Ok(JobResult { job, operator, cost, products, bytes })
    };
    jobs.iter().filter(|job| !job.is_learning()).map(time_job).collect()
}
