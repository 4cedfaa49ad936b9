//! `compare`: the limit, a finite network, and how far apart they are.

mod comparison;
mod finite;
mod rounds;
mod steps;
mod study;

pub use comparison::Comparison;
pub use study::{CompareOptions, Trainee, compare};
