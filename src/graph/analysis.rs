//! The spectral queries on a Laplacian, in the caller's rows and units.

use super::laplacian::Laplacian;
use super::options::LaplacianKind;
use crate::error::ensure;
use crate::numeric::Buffer;
use crate::operator::{Block, Update, WIDTH, map_batches, map_queues};
use crate::progress::Stage;
use crate::spectral::{self, Accuracy, Bandwidth, Filter, Filtered, Moments, Spectrum, Tail};
use crate::{Labels, Result, limits};

/// Up to this many classes, measuring all on the full graph or its sketch is fastest. More are measured
/// one at a time, each on the points around it.
pub(crate) const MAX_FULL_GRAPH_CLASSES: usize = 16;

/// How hard a class is to learn.
#[derive(Clone, Debug, PartialEq)]
pub struct ClassBandwidth {
    /// The class's name.
    pub class: String,
    /// Its number of rows.
    pub count: usize,
    /// The moments ω_m of its indicator.
    pub moments: Moments,
    /// The bandwidth of its indicator.
    pub bandwidth: Bandwidth,
}

impl Laplacian {
    /// ω_m = (fᵀLᵐf / fᵀf)^(1/m) for every m up to `order`, from ⌈order/2⌉ products.
    pub fn moments(&self, signal: &[f64], order: usize) -> Result<Moments> {
        check_order(order)?;
        self.check_signal(signal)?;
        let stage = Stage::start("moments", 1);
        let view = self.get_signal_view();
        let compute =
            || spectral::compute_moments(&*self.operator, view.encode_signals(&[signal]), order, &stage);
        Ok(rayon::scope(|_| compute())?[0].scale(self.scale, 1.0))
    }

    /// The smallest eigenvalue with at most `tail` of the signal's energy above it, by Lanczos quadrature.
    pub fn bandwidth(&self, signal: &[f64], tail: Tail) -> Result<Bandwidth> {
        self.check_signal(signal)?;
        let stage = Stage::start("bandwidth", Bandwidth::PROGRESS_UNITS);
        let view = self.get_signal_view();
        let encode = |coordinate, _| view.encode(coordinate, |row| signal[row]);
        let estimate = || {
            spectral::estimate_bandwidths(
                &*self.operator,
                1,
                encode,
                &[1.0],
                tail,
                Bandwidth::MAX_ITERATIONS,
                &stage,
            )
        };
        Ok(rayon::scope(|_| estimate())?.swap_remove(0).scale(self.scale))
    }

    /// The moments up to `order` and the bandwidth of every class. An unlabelled row is outside each class.
    pub fn classes(&self, labels: &Labels, order: usize, tail: Tail) -> Result<Vec<ClassBandwidth>> {
        self.measure_classes(labels, order, tail, Bandwidth::MAX_ITERATIONS)
    }

    /// As [`Laplacian::classes`], with a limit on the Lanczos iterations of each class.
    pub(crate) fn measure_classes(
        &self,
        labels: &Labels,
        order: usize,
        tail: Tail,
        max_iterations: usize,
    ) -> Result<Vec<ClassBandwidth>> {
        check_order(order)?;
        self.graph.vertices.check_labels(labels)?;
        let operator = &*self.operator;
        let sizes = self.graph.vertices.sum_class_weights(labels);
        // L1 = 0, so a class and its complement have the same energy outside the null space.
        let is_partition = sizes.len() == 2 && labels.labeled_rows().count() == self.len();
        let shares_run = is_partition && self.kind == LaplacianKind::Combinatorial;
        let first = usize::from(shares_run && sizes[1] < sizes[0]);
        let (run_count, energy_ratios) = match shares_run {
            true => (1, sizes.iter().map(|size| sizes[first] / size).collect()),
            false => (sizes.len(), vec![1.0]),
        };
        let view = &self.get_signal_view();
        let encode_indicators = |first_run: usize| {
            move |coordinate: usize, run: usize| {
                view.encode(coordinate, |row| {
                    f64::from(labels.codes()[row] as usize == first + first_run + run)
                })
            }
        };
        let stage = Stage::start("bandwidths", sizes.len() * Bandwidth::PROGRESS_UNITS);
        let moments = map_batches(operator, run_count, |batch| {
            let signals = Block::from_fn(operator.row_count(), batch.len(), encode_indicators(batch.start));
            spectral::compute_moments(operator, signals, order, &stage)
        })?;
        let moments =
            moments.iter().flat_map(|run| energy_ratios.iter().map(|&ratio| run.scale(self.scale, ratio)));
        let bandwidths = map_queues(operator, run_count, |queue| {
            spectral::estimate_bandwidths(
                operator,
                queue.len(),
                encode_indicators(queue.start),
                &energy_ratios,
                tail,
                max_iterations,
                &stage,
            )
        })?;
        let classes = labels.names().iter().zip(&sizes).zip(moments.zip(bandwidths));
        Ok(Vec::from_iter(classes.map(|((class, size), (moments, bandwidth))| ClassBandwidth {
            class: class.clone(),
            count: size.round() as usize,
            moments,
            bandwidth: bandwidth.scale(self.scale),
        })))
    }

    /// Moments and bandwidths under the normalised Laplacian are those of D^(1/2)f, so that a constant has
    /// bandwidth 0. These are the coordinates of the random-walk form.
    fn get_signal_view(&self) -> Self {
        let kind = if self.kind == LaplacianKind::Normalized { LaplacianKind::RandomWalk } else { self.kind };
        Self { kind, ..self.clone() }
    }

    /// For the random-walk Laplacian, (D⁻¹W)f by row, for `count` ≤ [`WIDTH`] signals f = `value(row, column)`.
    pub(crate) fn average_neighbors(
        &self,
        count: usize,
        value: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Result<impl Fn(usize) -> [f64; WIDTH] + Sync> {
        let vertices = &self.graph.vertices;
        let scales = Buffer::from_fn(vertices.vertex_count(), |vertex| self.get_null_entry(vertex));
        let get_mean = |vertex: usize, column: usize| vertices.compute_mean(vertex, |row| value(row, column));
        let x =
            Block::from_fn(scales.len(), count, |vertex, column| scales[vertex] * get_mean(vertex, column));
        let mut averages = x.zeros_like();
        self.vertex_operator.apply(&x, &mut averages, Update::new(-1.0, 1.0, 0.0))?;
        Ok(move |row: usize| {
            let vertex = vertices.vertex_of_row[row] as usize;
            let inverse_scale = scales[vertex].recip();
            let is_merged = vertices.get_weight(vertex) > 1.0;
            let mut result = [0.0; WIDTH];
            for (column, average) in result.iter_mut().enumerate().take(count) {
                *average = inverse_scale * averages[(vertex, column)];
                // A row's own deviation from its vertex's mean is not among its neighbours.
                if is_merged {
                    let deviation = value(row, column) - inverse_scale * x[(vertex, column)];
                    *average -= deviation / self.get_divisor(vertex).max(1.0);
                }
            }
            result
        })
    }

    /// The degree of a row in peak weights, for a normalised Laplacian.
    pub(crate) fn get_row_degree(&self, row: usize) -> f64 {
        self.degrees[self.graph.vertices.vertex_of_row[row] as usize]
    }

    /// The distribution of the eigenvalues, refined until the shares at `frequencies` converge.
    /// The share at a class's bandwidth is its label complexity.
    pub fn spectrum(&self, frequencies: &[f64], seed: u64) -> Result<Spectrum> {
        ensure!(frequencies.iter().all(|t| !t.is_nan()), Option, "a frequency must be a number, got NaN");
        let frequencies: Vec<f64> = frequencies.iter().map(|t| t / self.scale).collect();
        let spectrum = Spectrum::new(&*self.vertex_operator, &frequencies, seed)?;
        Ok(spectrum.extend(self.scale, self.list_deviation_eigenvalues(), self.summary().components))
    }

    /// The share of the eigenvalues up to each frequency, from those of the deviations alone. It is
    /// accurate to the number of vertices over the number of rows.
    #[cfg(feature = "cli")]
    pub(crate) fn count_deviation_shares(&self, frequencies: &[f64]) -> Vec<f64> {
        let known = self.list_deviation_eigenvalues();
        Vec::from_iter(
            frequencies.iter().map(|t| known.count_up_to(t / self.scale) / known.count_up_to(f64::INFINITY)),
        )
    }

    /// h(L)f for each signal f and filter h. The filters share one Chebyshev recurrence.
    ///
    /// ```
    /// use graphband::{Accuracy, Filter, Gaussian, Points};
    ///
    /// let graph = Gaussian::new(1.0).laplacian(&Points::new(vec![0.0, 1.0], 1)?)?;
    /// let smooth = graph.filter(&[[1.0, 0.0]], &[Filter::Heat(100.0)], Accuracy::default())?;
    /// assert!((smooth.signals[0][1] - 0.5).abs() < 1e-6);
    /// # Ok::<(), graphband::Error>(())
    /// ```
    pub fn filter<F: AsRef<[f64]> + Sync>(
        &self,
        signals: &[F],
        filters: &[Filter],
        accuracy: Accuracy,
    ) -> Result<Filtered> {
        signals.iter().try_for_each(|signal| self.check_signal(signal.as_ref()))?;
        let encode = |batch| self.encode_signals(&signals[batch]);
        let decode =
            |block: &Block, column, index: usize| self.decode_result(block, column, signals[index].as_ref());
        spectral::apply_filters(&*self.operator, self.scale, filters, accuracy, signals.len(), encode, decode)
    }
}

fn check_order(order: usize) -> Result<()> {
    let limit = limits::MAX_MOMENT_ORDER;
    ensure!(order <= limit, Option, "m = {order} exceeds the limit of {limit}");
    Ok(())
}
