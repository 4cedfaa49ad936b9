//! The law of the neurons at any time, from whichever solver. Twins, terms, residuals and results read only this.

use super::grid::Mesh;
use crate::Monitor;
use crate::Stop;
use crate::model::{Clock, Cloud};
use crate::potential::Potential;
use ndarray::Array2;
use std::ops::Range;

/// The neurons at one time.
#[derive(Clone)]
pub struct SolverState {
    pub law: Cloud,
    /// What the potential takes, if not the law: fewer points, whose masses may be negative, or points with more rows.
    pub condensed: Option<Cloud>,
    /// What rides along: the tracers of particles, or the sum of each noisy neuron's kicks.
    pub carried: Array2<f64>,
}

impl SolverState {
    /// The cloud to take the field from.
    pub fn sources(&self) -> &Cloud {
        self.condensed.as_ref().unwrap_or(&self.law)
    }
}

/// A solver that steps on the schedule's clock. Its steps do not depend on the times that it is asked about.
pub trait Stepper: Send + Sync {
    fn potential(&self) -> &dyn Potential;

    /// How far it has come.
    fn elapsed(&self) -> f64;

    /// Tries one step.
    fn advance(&mut self) -> Result<(), Stop>;

    /// At a time within the last step.
    fn at(&self, elapsed: f64) -> SolverState;

    /// The risk then, if it knows that without asking the potential.
    fn risk(&self, _elapsed: f64) -> Option<f64> {
        None
    }

    /// What reduced coordinates hide of the mean of |θₜ − θ₀|² at an output time: noise turns the orthogonal parts.
    fn hidden_movement(&self, _elapsed: f64) -> f64 {
        0.0
    }

    fn work(&self) -> f64;

    /// Its time steps so far, in words.
    fn describe(&self) -> &'static str;

    /// Whether symmetry keeps some direction among these rows at zero.
    fn is_confined(&self, _rows: Range<usize>) -> bool {
        false
    }

    /// With a change of target: the potential of each.
    fn targets(&self) -> &[Box<dyn Potential>] {
        &[]
    }

    /// The cells, if the law's points are those of a grid.
    fn mesh(&self) -> Option<&Mesh> {
        None
    }
}

/// The weight of a step's start, when interpolating in a line to a time within it.
pub(super) fn share_of_start(start: f64, end: f64, elapsed: f64) -> f64 {
    if elapsed < end && start < end { ((end - elapsed) / (end - start)).min(1.0) } else { 0.0 }
}

/// A solution, read in the order of time.
pub struct Path<'a, 'm> {
    pub stepper: Box<dyn Stepper + 'a>,
    pub clock: &'a Clock,
    pub monitor: &'m dyn Monitor,
    /// The most work that may be spent.
    pub budget: f64,
}

impl Path<'_, '_> {
    pub fn potential(&self) -> &dyn Potential {
        self.stepper.potential()
    }

    pub fn at(&mut self, t: f64) -> Result<SolverState, Stop> {
        self.at_elapsed(self.clock.elapsed(t))
    }

    /// The same, by the schedule's clock.
    pub fn at_elapsed(&mut self, elapsed: f64) -> Result<SolverState, Stop> {
        self.step_past(elapsed * (1.0 - 1e-13))?;
        Ok(self.stepper.at(elapsed))
    }

    /// The end, on the schedule's clock, of the first step that reaches `elapsed`.
    pub fn step_past(&mut self, elapsed: f64) -> Result<f64, Stop> {
        while !self.monitor.cancelled() {
            if self.stepper.elapsed() >= elapsed {
                return Ok(self.stepper.elapsed());
            }
            if self.stepper.work() > self.budget {
                return Err(Stop::OutOfWork);
            }
            self.stepper.advance()?;
        }
        Err(Stop::Interrupted)
    }
}
