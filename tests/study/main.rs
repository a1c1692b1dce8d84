//! Models, their theory, and regression.

mod models;
mod regress;
mod theory;
