//! The memory that a run will need, estimated before any is taken.

use crate::model::{Batch, Init, Problem, W};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Solver {
    Limit,
    Sgd,
    Flow,
}

/// About the most bytes that a solver holds at once, beyond the problem's own data.
pub fn memory(problem: &Problem, solver: Solver) -> f64 {
    let (width, dim) = (problem.init.width().max(16) as f64, problem.data.dim().value());
    if !dim.is_finite() {
        return 0.0;
    }
    let network = 8.0 * width * (dim + W as f64);
    // Snapshots and twins, activations over a block of samples, and the samples that judge the network.
    let around = 8.0 * (width * (12.0 * problem.space().rows() as f64 + 300.0) + 600.0 * dim);
    let gradients = if matches!(problem.sgd.batch, Batch::Size(1..=6)) { 0.0 } else { 2.0 };
    let stages = 24.0 * 8.0 * width * dim.min(if problem.data.population().is_some() { 2.0 * width } else { dim });
    let kept = 3.0 * (problem.times.len() as f64 * network).min(8.0 * super::solve::Stage::Flow.most_kept() as f64);
    match solver {
        Solver::Sgd => (6.0 + gradients) * network + around,
        Solver::Limit if matches!(problem.init, Init::Laws(_)) => 0.0,
        Solver::Flow | Solver::Limit => 6.0 * network + stages + around + kept,
    }
}
