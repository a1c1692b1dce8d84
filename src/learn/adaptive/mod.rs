//! Learning with defaults that adapt: the labels choose the scaling, their own weight, and the models beside the graph.

mod budget;
mod classifier;
mod dataset;
mod holdout;
mod model;
mod model_file;
mod validate;

pub use budget::{Budget, BudgetOptions, BudgetPoint, BudgetTarget};
pub use classifier::{AdaptiveLearner, PredictOptions};
pub use dataset::Dataset;
pub use model::{FittedModel, ModelPrediction};
pub use validate::{AccuracyScores, CrossValidation, Suspect, Validation};
