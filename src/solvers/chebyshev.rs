//! h(A)x by Chebyshev polynomials on an interval that holds the spectrum.

use std::f64::consts::PI;

use rustfft::num_complex::Complex;

use super::lanczos::Lanczos;
use crate::error::ensure;
use crate::operator::{Block, Distribution, InnerProducts, Operator, Update};
use crate::{Error, Result, limits};

/// The interval [0, `upper_bound`] is assumed to contain the spectrum.
#[derive(Clone, Copy)]
pub struct Interval {
    pub upper_bound: f64,
    /// A lower bound on the largest eigenvalue.
    pub max_ritz_value: f64,
    /// The products used to estimate the interval.
    pub products: usize,
}

/// Runs `work` on a tight interval, from the largest Ritz value and its residual. That bound is not
/// guaranteed, so after [`Error::Diverged`] `work` runs again on the operator's own bound.
pub fn run_with_interval<T>(
    operator: &dyn Operator,
    mut work: impl FnMut(Interval) -> Result<T>,
) -> Result<T> {
    const ITERATIONS: usize = 24;
    // A ±1 vector can be orthogonal to the top eigenvector of a small graph.
    let mut lanczos =
        Lanczos::new(operator, Block::random(operator.row_count(), 0..1, 0, Distribution::Uniform));
    lanczos.iterate(ITERATIONS, || Ok(()))?;
    let top = lanczos.compute_measure(0, ITERATIONS).nodes.last().copied().unwrap_or_default();
    drop(lanczos);
    let max_ritz_value = top.ritz_value;
    let mut attempt =
        |bound: f64| work(Interval { upper_bound: bound.max(1e-100), max_ritz_value, products: ITERATIONS });
    match attempt(1.01 * max_ritz_value + top.residual_bound) {
        Err(Error::Diverged) => attempt(1.001 * operator.compute_spectral_bound()),
        result => result,
    }
}

/// p(A), for a polynomial with values in [0, 1] on the spectrum.
pub struct ChebyshevOperator<'a>(pub &'a dyn Operator, pub Chebyshev);

impl Operator for ChebyshevOperator<'_> {
    fn row_count(&self) -> usize {
        self.0.row_count()
    }

    fn apply(&self, x: &Block, y: &mut Block, update: Update) -> Result<InnerProducts> {
        Ok(y.combine(&self.1.apply(self.0, x.clone(), || Ok(()))?, x, update))
    }

    fn compute_spectral_bound(&self) -> f64 {
        1.0
    }

    fn batch_width(&self) -> usize {
        self.0.batch_width()
    }
}

/// p(λ) = Σ c_k T_k(2λ/top - 1).
pub struct Chebyshev {
    coefficients: Vec<f64>,
    top: f64,
}

impl Chebyshev {
    /// The polynomial of minimum degree that is within `tolerance` of `h`, whose narrowest feature
    /// has the given `width`.
    pub fn fit(h: impl Fn(f64) -> f64, top: f64, tolerance: f64, width: f64) -> Result<Self> {
        let max_degree = limits::MAX_FILTER_DEGREE;
        let mut nodes = ((top / width).min(4.0 * max_degree as f64) as usize).max(1024).next_power_of_two();
        loop {
            let mut coefficients = interpolate(|angle| h(0.5 * top * (1.0 + angle.cos())), nodes);
            ensure!(
                coefficients.iter().all(|c| c.is_finite()),
                Option,
                "the filter must be finite on the whole spectrum"
            );
            let mut dropped = 0.0;
            let exceeds_tolerance = |coefficient: &f64| {
                dropped += coefficient.abs();
                dropped > tolerance
            };
            let degree = coefficients.iter().rposition(exceeds_tolerance).unwrap_or(0);
            ensure!(
                degree <= max_degree,
                Option,
                "the filter needs a degree above the limit of {max_degree}; make it less sharp"
            );
            // Only then has the decay of the coefficients been observed.
            if 2 * degree < nodes {
                coefficients.truncate(degree + 1);
                return Ok(Self { coefficients, top });
            }
            nodes *= 2;
        }
    }

    /// The step from 1 down to 0 at `cutoff`, with Jackson's damping, which keeps it between the two.
    pub fn jackson_step(cutoff: f64, top: f64, degree: usize) -> Self {
        let (angle, unit) = ((2.0 * cutoff / top - 1.0).clamp(-1.0, 1.0).acos(), PI / (degree + 2) as f64);
        let coefficient = |k: usize| {
            let k = k as f64;
            let damping =
                (1.0 - k * unit / PI) * (k * unit).cos() + (k * unit).sin() * unit / (PI * unit.tan());
            damping * if k == 0.0 { 1.0 - angle / PI } else { -2.0 * (k * angle).sin() / (PI * k) }
        };
        Self { coefficients: (0..=degree).map(coefficient).collect(), top }
    }

    /// The polynomial within `tolerance` of `outer`(p(λ)), where `outer` is itself a polynomial.
    pub fn compose(&self, outer: impl Fn(f64) -> f64, tolerance: f64) -> Result<Self> {
        Self::fit(|frequency| outer(self.evaluate(frequency)), self.top, tolerance, self.top)
    }

    pub fn degree(&self) -> usize {
        self.coefficients.len() - 1
    }

    /// 1 - p.
    pub fn complement(mut self) -> Self {
        self.coefficients.iter_mut().for_each(|coefficient| *coefficient = -*coefficient);
        self.coefficients[0] += 1.0;
        self
    }

    /// p(λ), by Clenshaw's recurrence.
    fn evaluate(&self, frequency: f64) -> f64 {
        let x = 2.0 * frequency / self.top - 1.0;
        let (first, second) =
            self.coefficients.iter().rev().fold((0.0, 0.0), |(b1, b2), c| (c + 2.0 * x * b1 - b2, b1));
        first - x * second
    }

    /// p(A)x.
    pub fn apply(
        &self,
        operator: &dyn Operator,
        x: Block,
        on_product: impl Fn() -> Result<()>,
    ) -> Result<Block> {
        Ok(Self::apply_bank(std::slice::from_ref(self), operator, x, on_product)?.swap_remove(0))
    }

    /// p(A)x for each of some polynomials on one interval, from one recurrence.
    pub fn apply_bank(
        bank: &[Self],
        operator: &dyn Operator,
        x: Block,
        on_product: impl Fn() -> Result<()>,
    ) -> Result<Vec<Block>> {
        let degree = bank.iter().map(Self::degree).max().unwrap_or(0);
        let mut results: Vec<Block> = bank.iter().map(|_| x.zeros_like()).collect();
        let squared = x.dot(&x);
        let mut odd = x.zeros_like();
        let mut even = x;
        let step = |from: &Block, to: &mut Block, factor: f64| {
            let products =
                operator.apply(from, to, Update::new(2.0 * factor / bank[0].top, -factor, -1.0))?;
            on_product()?;
            // |T_k| ≤ 1 on the interval.
            let bounded = products.yy.iter().zip(&squared).all(|(&norm, initial)| norm <= 1.001 * initial);
            if bounded { Ok(()) } else { Err(Error::Diverged) }
        };
        // Two terms at a time halve the passes over the results.
        for k in (0..=degree).step_by(2) {
            if k > 0 {
                step(&odd, &mut even, 2.0)?;
            }
            if k < degree {
                step(&even, &mut odd, if k == 0 { 1.0 } else { 2.0 })?;
            }
            for (polynomial, result) in
                bank.iter().zip(&mut results).filter(|(polynomial, _)| k <= polynomial.degree())
            {
                let coefficient = |k: usize| polynomial.coefficients.get(k).copied().unwrap_or(0.0);
                result.combine(&even, &odd, Update::new(coefficient(k), coefficient(k + 1), 1.0));
            }
        }
        Ok(results)
    }
}

/// The cosine series that meets the even function `g` at the angles πj/`nodes`, both ends included.
fn interpolate(g: impl Fn(f64) -> f64, nodes: usize) -> Vec<f64> {
    let half: Vec<f64> = (0..=nodes).map(|node| g(PI * node as f64 / nodes as f64)).collect();
    let mut values: Vec<Complex<f64>> =
        half.iter().chain(half[1..nodes].iter().rev()).map(Complex::from).collect();
    rustfft::Fft::process(
        &rustfft::algorithm::Radix4::new(2 * nodes, rustfft::FftDirection::Forward),
        &mut values,
    );
    (0..=nodes).map(|k| values[k].re / nodes as f64 * if k % nodes == 0 { 0.5 } else { 1.0 }).collect()
}
