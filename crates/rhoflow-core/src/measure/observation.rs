//! What a measure is, and what it is shown.

use super::risk::RiskEstimate;
use crate::model::{Cloud, Population, Problem};
use crate::outcome::{Fields, Solver};
use crate::potential::Summary;
use crate::refine::Levels;
use crate::solver::Plan;
use crate::solver::path::Path;
use crate::{Note, NoteKind, Stop};

/// A curve of the neurons, or a few that belong together.
pub trait Measure: Send + Sync {
    /// Extends its curves to the time observed.
    fn record(&self, seen: &Observation, curves: &mut Fields);

    /// Follows a limit or a flow from the last output time to t.
    fn follow(&mut self, _path: &mut Path, _t: f64) -> Result<(), Stop> {
        Ok(())
    }

    /// The work of recording so many neurons once, if that may be felt beside their steps.
    fn work(&self, _count: usize) -> f64 {
        0.0
    }

    /// The paths of its curves that are in the units of the risk.
    fn risks(&self) -> &[&str] {
        &[]
    }

    /// Those that get an estimate of their error from refinement, in a limit or a flow.
    fn estimated(&self) -> Vec<Estimated> {
        Vec::new()
    }

    fn note(&self) -> Option<Note> {
        None
    }
}

/// The path of a curve, and that of its error.
pub struct Estimated {
    pub path: Vec<String>,
    pub error: Vec<String>,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It is held to the tolerance, like the risk.
    Risk,
    /// The user asked for it by name, so it is worth some work.
    Asked,
    Plain,
    /// It keeps the values of one solution, whose shape a correction would spoil.
    Uncorrected,
}

impl Estimated {
    pub fn new(path: &[&str], error: &[&str], role: Role) -> Self {
        let [path, error] = [path, error].map(|names| names.iter().map(|&name| name.to_owned()).collect());
        Self { path, error, role }
    }
}

pub type Boxed<'a> = Option<Box<dyn Measure + 'a>>;

/// Says why a measure that was asked for is not there.
pub struct Absent(pub &'static str);

impl Measure for Absent {
    fn record(&self, _: &Observation, _: &mut Fields) {}

    fn note(&self) -> Option<Note> {
        Some(NoteKind::Remark.note(self.0))
    }
}

/// The run that is measured.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub problem: &'a Problem,
    pub summary: &'a Summary,
    /// For SGD: that of each stage.
    pub summaries: &'a [Summary],
    /// For a limit or a flow: how it is solved.
    pub plan: Option<(&'a Plan<'a>, &'a Levels)>,
    /// Whether it is one of the many solutions of a refinement, which record only the curves that are estimated.
    pub is_search: bool,
    /// The particles that a prediction sums over.
    pub sources: usize,
    /// The number of output times.
    pub times: usize,
    /// The run's own work for each of them, and what a measure may take at one, and at the last.
    pub work: f64,
    pub budgets: [f64; 2],
}

impl<'a> Setting<'a> {
    /// The same for one stage.
    pub fn of_stage(self, stage: usize) -> Self {
        let plan = self.plan.map(|(plan, levels)| (&plan.in_stages()[stage], levels));
        let summary = plan.map_or_else(|| &self.summaries[stage], |(plan, _)| &plan.summary);
        Self { problem: &self.problem.in_stages()[stage], summary, plan, ..self }
    }

    /// The population that the neurons meet, in their own dimension.
    pub fn population(&self) -> Option<&'a Population> {
        self.plan.map_or(self.problem.data.population(), |(plan, _)| plan.population.as_ref())
    }

    /// Whether it follows a network, and not the limit.
    pub fn is_network(&self) -> bool {
        self.plan.is_none_or(|(plan, _)| plan.solver != Solver::Limit)
    }

    /// Whether the solver knows each w in all its coordinates.
    pub fn has_whole_neurons(&self) -> bool {
        self.plan.map_or(self.problem.sgd.frame.is_none(), |(plan, _)| plan.coordinates.reduced().is_none())
    }

    /// Such neurons, as a risk is taken of them.
    pub fn model(&self, seen: &Observation) -> Cloud {
        self.expanded(if self.problem.is_linearized { seen.sources() } else { seen.law })
    }

    pub fn expanded(&self, neurons: &Cloud) -> Cloud {
        self.plan.iter().fold(neurons.clone(), |neurons, (plan, _)| plan.coordinates.expand(neurons))
    }

    pub fn trains_on_set(&self) -> bool {
        self.plan.map_or(self.problem.data.set().is_some(), |(plan, _)| plan.scheme.is_finite_set())
    }
}

/// The neurons at an output time.
pub struct Observation<'a> {
    pub t: f64,
    pub is_last: bool,
    /// At the start and now, in the solver's coordinates; and now in reduced ones.
    pub start: &'a Cloud,
    pub law: &'a Cloud,
    pub reduced: &'a Cloud,
    /// What the potential takes, if not the law.
    pub condensed: Option<&'a Cloud>,
    /// About how far their predictor is from the true one, as a share of the labels' size.
    pub inexactness: f64,
    /// From a limit or a flow, its solution; from SGD, its risk.
    pub path: Option<&'a Path<'a, 'a>>,
    pub estimate: Option<&'a RiskEstimate>,
}

impl Observation<'_> {
    pub fn sources(&self) -> &Cloud {
        self.condensed.unwrap_or(self.law)
    }
}
