//! The results of a reproduction. Each list is also a CSV file. An unknown value is NaN.

use serde::Serialize;

use crate::Summary;
use crate::models::{Boundary, Theory};

#[derive(Serialize)]
pub struct PaperResults {
    pub n: usize,
    pub sigma: f64,
    pub repeats: usize,
    pub error_repeats: usize,
    pub boundaries: Vec<LimitRow>,
    pub bandwidth: Vec<BandwidthRow>,
    pub error: Vec<ErrorRow>,
    pub cut: Vec<CutRow>,
    pub eigenvalues: Vec<EigenvalueRow>,
    /// The graph of the first sample.
    pub graph: Summary,
    #[serde(skip)]
    pub build_seconds: f64,
}

/// Table II: the values of [`Theory`] for one class.
#[derive(Serialize)]
pub struct LimitRow {
    pub boundary: String,
    /// The class, as a formula.
    pub class: &'static str,
    pub sup: f64,
    pub probability: f64,
    pub label_share: f64,
    pub cut: f64,
}

impl LimitRow {
    pub fn new((boundary, theory): (&Boundary, &Theory)) -> Self {
        let class = match boundary.name() {
            "S1" => "x > 0",
            "S2" => "x > −1",
            "S3" => "x > y² − 1",
            "S4" => "y > 0",
            "S5" => "x² + y² ≤ 1",
            _ => "the right component",
        };
        Self {
            boundary: boundary.name().into(),
            class,
            sup: theory.sup(),
            probability: theory.probability(),
            label_share: theory.label_share(),
            cut: theory.cut(),
        }
    }
}

/// Figures 5 and 6: the bandwidth of a class at one n.
#[derive(Serialize)]
pub struct BandwidthRow {
    pub boundary: String,
    pub n: usize,
    pub mean: f64,
    pub sd: f64,
    pub limit: f64,
    pub authors_mean: f64,
    pub authors_sd: f64,
    /// `mean - authors_mean`, in standard errors.
    pub difference: f64,
}

/// Figure 7: the error rate on unlabelled points, given a `share` of selected labels.
#[derive(Serialize)]
pub struct ErrorRow {
    pub boundary: String,
    pub share: f64,
    pub error: f64,
    pub standard_error: f64,
    pub authors_error: f64,
}

/// Theorem 3: `1ᵀL1 / (nσ)` for a separable class, and `1ᵀL1 / n` for A.
#[derive(Serialize)]
pub struct CutRow {
    pub boundary: String,
    pub n: usize,
    pub mean: f64,
    pub sd: f64,
    pub limit: f64,
}

/// Theorem 4: the `share` N(t)/n, and its `limit` `P(p(X) ≤ t)`.
#[derive(Serialize)]
pub struct EigenvalueRow {
    pub model: &'static str,
    pub n: usize,
    pub sigma: f64,
    pub t: f64,
    pub share: f64,
    pub sd: f64,
    pub limit: f64,
}
