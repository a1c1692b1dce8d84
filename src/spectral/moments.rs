//! The moments of a signal's spectrum.

use crate::Result;
use crate::operator::{Block, Operator, Update, compute_inverse_norms};
use crate::progress::Stage;

/// ω_m = (fᵀLᵐf / fᵀf)^(1/m) for m = 1, 2, …. It rises with m, towards the bandwidth.
#[derive(Clone, Debug, PartialEq)]
pub struct Moments {
    /// ln(fᵀLᵐf / fᵀf), from m = 1.
    logarithms: Vec<f64>,
}

impl Moments {
    /// ω_m, or NaN if m is 0 or past the order that was asked for.
    pub fn omega(&self, m: usize) -> f64 {
        self.logarithms.get(m.wrapping_sub(1)).map_or(f64::NAN, |logarithm| (logarithm / m as f64).exp())
    }

    /// The moments under `scale`·L, of a signal with `share` times the energy away from 0.
    pub(crate) fn scale(&self, scale: f64, share: f64) -> Self {
        let rescale = |(m, logarithm): (u32, &f64)| logarithm + f64::from(m) * scale.ln() + share.ln();
        Self { logarithms: (1..).zip(&self.logarithms).map(rescale).collect() }
    }
}

/// The moments of each column up to `order`, from ⌈order/2⌉ products.
pub fn compute_moments(
    operator: &dyn Operator,
    signals: Block,
    order: usize,
    stage: &Stage,
) -> Result<Vec<Moments>> {
    let mut all = vec![Moments { logarithms: Vec::with_capacity(order + 1) }; signals.column_count()];
    let mut squared = signals.dot(&signals);
    let mut next = signals.zeros_like();
    let mut current = signals;
    for _ in 0..order.div_ceil(2) {
        // Scale the product and not the signal: L must see exact 0s and 1s to return exact zeros.
        let a = compute_inverse_norms(&squared);
        let products = operator.apply(&current, &mut next, Update::new(&a, 0.0, 0.0))?;
        for (column, Moments { logarithms }) in all.iter_mut().enumerate() {
            let previous = logarithms.last().copied().unwrap_or(0.0);
            logarithms.extend(
                [(a[column] * products.xy[column]).max(0.0), products.yy[column]]
                    .map(|ratio| previous + ratio.ln()),
            );
        }
        squared = products.yy;
        std::mem::swap(&mut current, &mut next);
        stage.advance(0)?;
    }
    all.iter_mut().for_each(|moments| moments.logarithms.truncate(order));
    Ok(all)
}
