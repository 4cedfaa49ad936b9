//! What a measure is, and what it is shown.

use super::risk::RiskEstimate;
use crate::model::{Cloud, Population, Problem};
use crate::outcome::Fields;
use crate::potential::Summary;
use crate::refine::Levels;
use crate::solver::Plan;
use crate::solver::path::Path;
use crate::{Note, Stop};

/// A curve of the neurons, or a few that belong together.
pub trait Measure {
    /// Extends its curves to the time observed.
    fn record(&self, seen: &Observation, curves: &mut Fields);

    /// Follows a limit or a flow from the last output time to t.
    fn follow(&mut self, _path: &mut Path, _t: f64) -> Result<(), Stop> {
        Ok(())
    }

    /// The paths of its curves that are in the units of the risk.
    fn risks(&self) -> &[&str] {
        &[]
    }

    /// Those that are linear in the law, which two grids extrapolate.
    fn means(&self) -> Vec<String> {
        Vec::new()
    }

    fn note(&self) -> Option<Note> {
        None
    }
}

pub type Boxed<'a> = Option<Box<dyn Measure + 'a>>;

/// The run that is measured.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub problem: &'a Problem,
    pub summary: &'a Summary,
    /// For a limit or a flow: how it is solved.
    pub plan: Option<(&'a Plan<'a>, &'a Levels)>,
    pub start: &'a Cloud,
    /// The particles that a prediction sums over.
    pub sources: usize,
    /// The number of output times.
    pub times: usize,
    /// The run's own work for each of them, and what a measure may take at one, and at the last.
    pub work: f64,
    pub budgets: [f64; 2],
}

impl<'a> Setting<'a> {
    /// The population that the neurons meet, in their own dimension.
    pub fn population(&self) -> Option<&'a Population> {
        self.plan.map_or(self.problem.data.population(), |(plan, _)| plan.population.as_ref())
    }

    pub fn trains_on_set(&self) -> bool {
        self.plan.map_or(self.problem.data.set().is_some(), |(plan, _)| plan.scheme.is_finite_set())
    }
}

/// The neurons at an output time.
pub struct Observation<'a> {
    pub t: f64,
    pub is_last: bool,
    /// In the solver's coordinates, and in reduced ones.
    pub law: &'a Cloud,
    pub reduced: &'a Cloud,
    /// A smaller cloud with the same predictor, if the solver has one.
    pub condensed: Option<&'a Cloud>,
    /// From a limit or a flow, its solution; from SGD, its risk.
    pub path: Option<&'a Path<'a, 'a>>,
    pub estimate: Option<&'a RiskEstimate>,
}

impl Observation<'_> {
    pub fn sources(&self) -> &Cloud {
        self.condensed.unwrap_or(self.law)
    }
}
