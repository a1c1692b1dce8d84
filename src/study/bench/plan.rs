//! The cases of a scaling study, and their execution.

use std::collections::{BTreeMap, BTreeSet};

use super::jobs::{BenchCase, BenchJob};
use super::measurement::measure_memory_bandwidth;
use super::report::{BenchReport, Factor};
use crate::error::{ensure, message};
use crate::progress::Stage;
use crate::study::statistics::sort_distinct;
use crate::{Error, OperatorKind, Result};

/// The settings of a scaling study. No list is empty.
///
/// While one factor varies, the others stay at the median size, the first dimension, the median
/// neighbour count and all threads of the current pool.
pub struct Bench {
    pub sizes: Vec<usize>,
    pub dims: Vec<usize>,
    pub neighbors: Vec<usize>,
    pub jobs: Vec<BenchJob>,
    /// The operators of the Gaussian graph. The grid is skipped above d = 3.
    pub operators: Vec<OperatorKind>,
    pub seed: u64,
}

impl Bench {
    /// Times every case. The machine should be otherwise idle.
    pub fn run(&self) -> Result<BenchReport> {
        let plan = self.plan_cases()?;
        let jobs = sort_distinct(&self.jobs);
        // Ascending cost, so that memory which the allocator retains does not count against small cases.
        let cases = BTreeSet::from_iter(plan.iter().map(|&(_, case)| (case.n, case.neighbors, case)));
        let bandwidth = measure_memory_bandwidth()?;
        let stage = Stage::start("timing", cases.iter().map(|(n, neighbors, _)| n * neighbors).sum());
        let mut results = BTreeMap::new();
        for (n, neighbors, case) in cases {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(case.threads).build();
            let pool = pool.map_err(|cause| Error::TooLarge(message!("{cause}; use fewer threads")))?;
            results.insert(case, pool.install(|| case.run(&jobs, &self.operators, self.seed))?);
            stage.advance(n * neighbors)?;
        }
        Ok(BenchReport::new(&plan, &results, bandwidth))
    }

    /// The cases of each factor in turn. A factor with one value is omitted, unless it is n.
    fn plan_cases(&self) -> Result<Vec<(Factor, BenchCase)>> {
        let [sizes, dims, neighbors] =
            [&self.sizes, &self.dims, &self.neighbors].map(|list| sort_distinct(list));
        let max_threads = rayon::current_num_threads();
        let median = |values: &[usize]| values[(values.len() - 1) / 2];
        let base = BenchCase {
            n: median(&sizes),
            neighbors: median(&neighbors),
            d: self.dims[0],
            threads: max_threads,
        };
        let threads =
            (0..).map(|power| 1 << power).take_while(|&count| count < max_threads).chain([max_threads]);
        let factors: [(Factor, Vec<BenchCase>); 4] = [
            (Factor::N, sizes.iter().map(|&n| BenchCase { n, ..base }).collect()),
            (Factor::D, dims.iter().map(|&d| BenchCase { d, ..base }).collect()),
            (Factor::Neighbors, neighbors.iter().map(|&neighbors| BenchCase { neighbors, ..base }).collect()),
            (Factor::Threads, threads.map(|threads| BenchCase { threads, ..base }).collect()),
        ];
        let mut plan = Vec::new();
        for (factor, cases) in
            factors.iter().filter(|(factor, cases)| *factor == Factor::N || cases.len() > 1)
        {
            plan.extend(cases.iter().map(|&case| (*factor, case)));
        }
        let is_valid = plan.iter().all(|(_, case)| case.n >= 100 && case.neighbors < case.n);
        ensure!(is_valid, Option, "each n must be at least 100, and above the neighbour count");
        Ok(plan)
    }
}
