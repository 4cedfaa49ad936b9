//! A potential at any levels of refinement. Each scheme says what its axes are, what it costs, and what it is.

use super::field::Field;
use super::force::Potential;
use crate::model::Space;
use crate::numerics::lanes::LANES;
use crate::refine::{Accuracy, Axis, Levels};
use std::sync::Arc;

/// The default tolerance, where expectations are integrated.
pub const TOLERANCE: f64 = 1e-4;
/// The most numbers that a potential may hold: 320 MB.
const MOST_NUMBERS: f64 = 4e7;
/// The work of a force on no particles: allocation, and waking the threads.
const OVERHEAD: f64 = 1e5;
/// The nodes in a cosine with which to predict, where the scheme has none of its own: exact to degree 23.
const COSINE_NODES: usize = 12;

pub trait Scheme: Send + Sync {
    fn axes(&self) -> Vec<Axis>;

    /// What the force on `count` particles takes, or `None` if these levels cannot be built.
    fn demand(&self, levels: &Levels, accuracy: Accuracy, count: f64) -> Option<Demand>;

    fn potential(&self, levels: &Levels, accuracy: Accuracy) -> Box<dyn Potential>;

    fn describe(&self, levels: &Levels) -> String;

    /// About how many numbers its risk is the sum of squares of, if its potentials give them as features.
    fn features(&self, _levels: &Levels, _accuracy: Accuracy) -> Option<f64> {
        None
    }

    /// Whether the inputs are drawn, so that each digit costs a hundred times the work.
    fn is_sampled(&self) -> bool {
        false
    }

    /// If they are: the same potential on as many others.
    fn held_out(&self, _levels: &Levels, _accuracy: Accuracy) -> Option<Box<dyn Potential>> {
        None
    }

    fn is_finite_set(&self) -> bool {
        false
    }

    /// Whether the force jumps as a neuron's kink crosses an input.
    fn has_jumps(&self) -> bool {
        false
    }

    /// The error in a risk, relative to E y², that no level removes.
    fn error(&self) -> f64 {
        0.0
    }

    /// The same for what it leaves out on purpose, as far below the tolerance.
    fn precision(&self, _accuracy: Accuracy) -> f64 {
        0.0
    }

    /// The nodes in a cosine with which to predict from reduced particles.
    fn cosine_nodes(&self, _levels: &Levels) -> usize {
        COSINE_NODES
    }

    /// So many sampled inputs, if its particles have coordinates of their own.
    fn own_inputs(&self, _levels: &Levels, _accuracy: Accuracy, _count: usize) -> Option<Field> {
        None
    }

    /// The risk of E[f | z], for a network in reduced coordinates, where that is exact.
    fn conditional(&self) -> Option<Arc<dyn Scheme>> {
        None
    }

    /// The same for a w of `rows` rows that reduces by another space, if rotations leave the potential as it is.
    fn in_span(&self, _space: &Space, _rows: usize) -> Option<Arc<dyn Scheme>> {
        None
    }

    /// About the work of the force on `count` particles, or `None` if these levels are beyond reach.
    fn cost(&self, levels: &Levels, accuracy: Accuracy, count: usize) -> Option<f64> {
        let count = count.max(LANES) as f64;
        let demand = self.demand(levels, accuracy, count).filter(|demand| demand.numbers <= MOST_NUMBERS)?;
        Some(count * demand.work + OVERHEAD)
    }
}

/// The work for each particle, in rough counts of arithmetic, and the numbers held in all.
pub struct Demand {
    pub work: f64,
    pub numbers: f64,
}

/// Those of the axes that are used.
pub fn used<const N: usize>(axes: [(Axis, bool); N]) -> Vec<Axis> {
    axes.into_iter().filter_map(|(axis, is_used)| is_used.then_some(axis)).collect()
}
