//! A problem with all choices made, which can be solved at any levels of refinement.

use super::coordinates::Coordinates;
use super::path::{Path, Stepper};
use super::start::Start;
use crate::model::{Cloud, InputRule, Population, Problem};
use crate::outcome::Solver;
use crate::potential::{Field, Objective, Potential, Scheme, Summary};
use crate::refine::{Accuracy, Axis, Levels, first_levels};
use crate::{Monitor, Note};
use ndarray::ArrayView2;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The default tolerance where expectations must be sampled.
pub const SAMPLED_TOLERANCE: f64 = 1e-2;
/// The forces in a short solution by particles: five steps of six stages.
pub(super) const FEWEST_FORCES: f64 = 30.0;
/// The standard deviations that a prediction's rule in a cosine covers: the tail beyond holds 2e-9.
const PREDICTION_REACH: f64 = 6.0;

/// A way to move a plan's neurons. It says what its axes are, what it costs, and what it is.
pub trait Method: Send + Sync {
    fn axes(&self, plan: &Plan) -> Vec<Axis>;

    /// A number in proportion to the work at these levels, or `None` if they are beyond reach.
    fn cost(&self, plan: &Plan, levels: &Levels) -> Option<f64>;

    /// The least work that a whole solution takes.
    fn least_work(&self, plan: &Plan, levels: &Levels) -> Option<f64> {
        Some(FEWEST_FORCES * self.cost(plan, levels)?)
    }

    /// Its steps as far as `end` on the schedule's clock.
    fn stepper<'a>(
        &self,
        plan: &Plan<'a>,
        levels: &Levels,
        tracers: Option<ArrayView2<f64>>,
        end: f64,
    ) -> Box<dyn Stepper + 'a>;

    /// In words, the particles or the cells at some `levels`, and what the risk was refined to.
    fn describe(&self, plan: &Plan, levels: &Levels, finest: &Levels) -> String;

    /// Whether the law is a sample, so that each digit costs a hundred times the work.
    fn is_sampled(&self, plan: &Plan) -> bool;

    /// Whether each particle follows a smooth path, and *tracers* can ride in their field without adding to it.
    fn carries_tracers(&self, _: &Plan) -> bool {
        false
    }

    /// Whether it follows single neurons, and so knows where each began.
    fn follows_neurons(&self, _plan: &Plan) -> bool {
        true
    }

    /// Whether noise turns the part of w that reduced coordinates give only the length of.
    fn turns_neurons(&self) -> bool {
        false
    }

    /// Whether its states at the output times tell all that is measured, so that a solution can be read again from them.
    fn can_be_replayed(&self, plan: &Plan) -> bool {
        self.carries_tracers(plan)
    }

    /// Whether it solves the equation of the limit or the flow, which the checks and the weak form hold it to.
    fn is_gradient_flow(&self, _: &Plan) -> bool {
        true
    }

    /// Where to begin again, if the solutions at level 0 take too long.
    fn rough_start(&self, _plan: &Plan) -> Option<Levels> {
        None
    }

    /// The levels with cells twice as large, if the error is of second order in them and can be extrapolated away.
    fn half_as_fine(&self, _levels: &Levels) -> Option<Levels> {
        None
    }
}

#[derive(Clone)]
pub struct Plan<'a> {
    pub problem: &'a Problem,
    /// The limit, or a network's flow.
    pub solver: Solver,
    pub summary: Summary,
    pub scheme: Arc<dyn Scheme>,
    pub method: Arc<dyn Method>,
    /// Another plan that may serve, if this one proves too slow.
    pub alternative: Option<Box<Plan<'a>>>,
    pub start: Start,
    pub coordinates: Coordinates,
    /// The population that the neurons meet, in their own dimension.
    pub population: Option<Population>,
    pub tolerance: f64,
    /// The relative error allowed in a time step, if not that of the levels.
    pub step_tolerance: Option<f64>,
    pub notes: Vec<Note>,
    /// If the problem has stages: the scheme and the method of each. The scheme above is then the first's.
    pub stages: Vec<Plan<'a>>,
}

impl<'a> Plan<'a> {
    pub fn accuracy(&self) -> Accuracy {
        Accuracy::new(self.problem.solver.finest(self.tolerance))
    }

    pub fn axes(&self) -> Vec<Axis> {
        let mut axes = [self.method.axes(self), self.scheme.axes()].concat();
        let mut seen = BTreeSet::new();
        axes.retain(|&axis| seen.insert(axis));
        axes
    }

    /// Those of its stages, or itself alone.
    pub fn in_stages(&self) -> &[Self] {
        if self.stages.is_empty() { std::slice::from_ref(self) } else { &self.stages }
    }

    /// That of the stage which a curve shows at time t.
    pub fn at(&self, t: f64) -> &Self {
        &self.in_stages()[self.problem.stage_at(t)]
    }

    /// The error in a risk, relative to the scale, that no level removes.
    pub fn fixed_error(&self) -> f64 {
        let of_stage = |stage: &Self| stage.scheme.error() + stage.scheme.precision(self.accuracy());
        self.in_stages().iter().map(of_stage).fold(0.0, f64::max)
    }

    pub fn cost(&self, levels: &Levels) -> Option<f64> {
        self.method.cost(self, levels)
    }

    /// The least work of the first round of a search from this anchor.
    pub fn least_work(&self, anchor: &Levels) -> f64 {
        first_levels(anchor, self.axes()).iter().filter_map(|levels| self.method.least_work(self, levels)).sum()
    }

    pub fn carries_tracers(&self) -> bool {
        self.method.carries_tracers(self)
    }

    pub fn is_gradient_flow(&self) -> bool {
        self.method.is_gradient_flow(self)
    }

    pub fn is_sampled(&self) -> bool {
        self.scheme.is_sampled() || self.method.is_sampled(self)
    }

    pub fn describe(&self, levels: &Levels, finest: &Levels) -> String {
        let mut schemes = Vec::from_iter(self.in_stages().iter().map(|stage| stage.scheme.describe(finest)));
        schemes.dedup();
        format!("{}; {}", self.method.describe(self, levels, finest), schemes.join(", then "))
    }

    pub fn potential(&self, levels: &Levels) -> Box<dyn Potential> {
        self.scheme.potential(levels, self.accuracy())
    }

    /// The potential one level finer on each of its axes, as far as that is within reach.
    pub fn finer_potential(&self, levels: &Levels) -> Box<dyn Potential> {
        let raise = |levels: Levels, axis| {
            Some(levels.moved(axis, 1)).filter(|finer| self.cost(finer).is_some()).unwrap_or(levels)
        };
        self.potential(&self.scheme.axes().into_iter().fold(levels.clone(), raise))
    }

    /// The solution at these levels up to time `end`, within a `budget` of work.
    pub fn path<'m>(
        &self,
        levels: &Levels,
        tracers: Option<ArrayView2<f64>>,
        (end, budget): (f64, f64),
        monitor: &'m dyn Monitor,
    ) -> Path<'a, 'm> {
        let clock = &self.problem.optimizer.clock;
        Path { stepper: self.method.stepper(self, levels, tracers, clock.elapsed(end)), clock, monitor, budget }
    }

    /// What predicts `inputs`, which are reduced if the particles are, with so many `nodes` in each cosine.
    pub fn field(&self, inputs: InputRule, nodes: usize) -> Field {
        let blocks = self.coordinates.reduced().map_or(&[][..], |space| &space.blocks);
        Field::reduced(inputs, &Objective::of(self.problem), (blocks, nodes, PREDICTION_REACH))
    }

    pub fn predict(&self, field: &Field, potential: &dyn Potential, cloud: &Cloud) -> Vec<f64> {
        potential
            .predict(cloud.view(), field.inputs())
            .unwrap_or_else(|| field.predictions(self.coordinates.expand(cloud.clone()).view()))
    }

    pub fn with_alternative(self, alternative: Option<Self>) -> Self {
        Self { alternative: alternative.map(Box::new), ..self }
    }

    /// The same for a problem that differs only in its output times.
    pub fn for_problem<'b>(self, problem: &'b Problem) -> Plan<'b> {
        let of_stage = |(stage, problem): (Self, &'b Problem)| stage.for_problem(problem);
        Plan {
            problem,
            alternative: self.alternative.map(|plan| Box::new(plan.for_problem(problem))),
            stages: self.stages.into_iter().zip(problem.in_stages()).map(of_stage).collect(),
            solver: self.solver,
            summary: self.summary,
            scheme: self.scheme,
            method: self.method,
            start: self.start,
            coordinates: self.coordinates,
            population: self.population,
            tolerance: self.tolerance,
            step_tolerance: self.step_tolerance,
            notes: self.notes,
        }
    }

    /// The same with w in ℝᵈ, where it was in a span: neurons other than its own need that.
    pub fn unspanned(mut self) -> Self {
        let space = self.problem.space();
        if let (Coordinates::Spanned(frame, _), Start::Given(neurons)) = (&self.coordinates, &self.start) {
            self.scheme = self.scheme.in_span(&space, frame.ncols()).unwrap_or(self.scheme);
            (self.start, self.coordinates) =
                (Start::Given(self.coordinates.expand(neurons.clone())), Coordinates::Full(space));
        }
        self
    }
}
