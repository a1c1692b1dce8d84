//! Learning from a few labels: the other labels, which rows to label, and real values.
//!
//! A [`Learner`] works on one graph as it is. A [`Dataset`] first chooses the scaling of a table's columns,
//! and gives an [`AdaptiveLearner`], whose predictions are validated and calibrated.

mod adaptive;
mod committee;
mod difficulty;
mod features;
mod folds;
mod learner;
mod predict;
mod regress;
mod remoteness;
mod select;

pub use adaptive::{
    AccuracyScores, AdaptiveLearner, Budget, BudgetOptions, BudgetPoint, BudgetTarget, CrossValidation,
    Dataset, FittedModel, ModelPrediction, PredictOptions, Suspect, Validation,
};
pub use committee::CommitteeWeights;
pub use difficulty::{ClassReport, Difficulty, DifficultyReport};
#[cfg(feature = "python")]
pub(crate) use features::Layout;
pub use features::{Categorical, Embedding, Features, Preprocessing, Scaling};
pub use learner::Learner;
pub use predict::{Cutoff, Method, Prediction, Reconstruction};
pub use regress::{DensityDistance, Fit, Interpolator, Kernel, Regression, Trial, interpolate};
pub use select::Selection;
