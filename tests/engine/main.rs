//! The engine against the dense definitions: graphs, operators, spectra and learning.

mod adaptive;
mod bandwidth;
mod cases;
mod dense;
mod difficulty;
mod filters;
mod learning;
mod operators;
mod selection;
mod solvers;
mod threads;
