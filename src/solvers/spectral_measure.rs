//! How a signal's energy is spread over the eigenvalues, as a Gauss quadrature.

use crate::numeric::tridiagonal::eigenpairs;

/// Stored weights have 24 bits, so eigenvalues this close, relatively, cannot be told apart.
pub const RESOLUTION: f64 = 1e-6;

#[derive(Clone, Debug, PartialEq)]
pub struct SpectralMeasure {
    /// In ascending order.
    pub nodes: Vec<QuadratureNode>,
    /// Whether the recurrence broke down, so that the nodes are the eigenvalues that the signal holds.
    pub is_exact: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct QuadratureNode {
    pub ritz_value: f64,
    pub weight: f64,
    /// How far from the Ritz value its weight may lie. It vanishes as the node converges to an eigenvalue.
    pub residual_bound: f64,
}

impl SpectralMeasure {
    /// From k Lanczos steps. The last β is the size of what they leave out.
    pub fn new(alphas: &[f64], betas: &[f64]) -> Self {
        let (pairs, residual) = (eigenpairs(alphas, betas), betas.last().copied().unwrap_or(0.0));
        let noise = pairs.last().map_or(0.0, |top| 1e-13 * top.value);
        let node = |pair: &crate::numeric::tridiagonal::Eigenpair| QuadratureNode {
            ritz_value: if pair.value > noise { pair.value } else { 0.0 },
            weight: pair.first.powi(2),
            residual_bound: residual * pair.last.abs(),
        };
        Self { nodes: pairs.iter().map(node).collect(), is_exact: residual == 0.0 }
    }

    /// The measure under `scale`·A, of a signal with `share` times the energy away from 0.
    pub fn scale(&self, scale: f64, share: f64) -> Self {
        let rescale = |node: &QuadratureNode| QuadratureNode {
            ritz_value: node.ritz_value * scale,
            weight: node.weight * share,
            residual_bound: node.residual_bound * scale,
        };
        Self { nodes: self.nodes.iter().map(rescale).collect(), is_exact: self.is_exact }
    }

    /// The energy above `t`.
    pub fn compute_energy_above(&self, t: f64) -> f64 {
        self.compute_fractions_above(t).map(|(weight, part)| weight * part).sum()
    }

    /// The weight of the node that is spread across `t`, of which the quadrature cannot say more.
    pub fn compute_unresolved_weight(&self, t: f64) -> f64 {
        self.compute_fractions_above(t)
            .filter(|&(_, part)| 0.0 < part && part < 1.0)
            .map(|(weight, _)| weight)
            .sum()
    }

    /// Each node's weight and the part of it above `t`. It is spread as far as halfway to its neighbours.
    fn compute_fractions_above(&self, t: f64) -> impl Iterator<Item = (f64, f64)> {
        let t = t * (1.0 + RESOLUTION);
        self.nodes.iter().enumerate().map(move |(i, node)| {
            let before = if i == 0 { 0.0 } else { 0.5 * (node.ritz_value + self.nodes[i - 1].ritz_value) };
            let after = self
                .nodes
                .get(i + 1)
                .map_or(node.ritz_value, |next| 0.5 * (node.ritz_value + next.ritz_value));
            let (low, high) = (
                before.max(node.ritz_value - node.residual_bound),
                after.min(node.ritz_value + node.residual_bound),
            );
            // A node at 0 is the null space, which nothing lies below.
            let high = if node.ritz_value == 0.0 { 0.0 } else { high };
            (node.weight, if t >= high { 0.0 } else { ((high - t) / (high - low)).min(1.0) })
        })
    }

    /// The node at which the energy above falls to `tail`, and an estimate of where it does.
    /// `None` if there is no more energy than that in all.
    pub fn find_crossing(&self, tail: f64) -> Option<(usize, f64)> {
        let mut energy_above = 0.0;
        let (i, node) = self.nodes.iter().enumerate().rev().find(|(_, node)| {
            let crosses = energy_above + node.weight > tail;
            energy_above += if crosses { 0.0 } else { node.weight };
            crosses
        })?;
        // The energy above a node is about half its own weight and all that lies beyond it.
        let node_energy = energy_above + 0.5 * node.weight;
        let neighbor = if node_energy > tail {
            self.nodes.get(i + 1).map(|next| (next.ritz_value, energy_above - 0.5 * next.weight))
        } else {
            let before = i
                .checked_sub(1)
                .map_or((0.0, 0.0), |before| (self.nodes[before].ritz_value, self.nodes[before].weight));
            Some((before.0, energy_above + node.weight + 0.5 * before.1))
        };
        let step = neighbor.map_or(0.0, |(frequency, energy)| {
            let (gap, part) =
                (frequency - node.ritz_value, (tail / node_energy).ln() / (energy / node_energy).ln());
            // A node that has converged is an eigenvalue, with an error of about residual²/gap.
            let max_shift = node.residual_bound.min(node.residual_bound.powi(2) / gap.abs());
            (gap * part).abs().min(max_shift).copysign(gap)
        });
        Some((i, if node.ritz_value > 0.0 { node.ritz_value + step } else { 0.0 }))
    }
}
