//! The stages in turn: each method takes the particles, and what they carry, from where the last one left them.

use super::path::{SolverState, Stepper};
use super::plan::{Method, Plan};
use super::start::Start;
use crate::Stop;
use crate::model::AT_END;
use crate::potential::Potential;
use crate::refine::{Axis, Levels};
use ndarray::{Array2, ArrayView2};
use std::ops::Range;

pub struct Staged;

/// Its clock is the time of the whole run.
struct Steps<'a> {
    stages: Vec<Plan<'a>>,
    levels: Levels,
    end: f64,
    /// The present stage's number and its steps.
    index: usize,
    present: Box<dyn Stepper + 'a>,
    has_tracers: bool,
    /// Of the earlier stages: the sum of each neuron's kicks, and the work.
    kicks: Option<Array2<f64>>,
    work: f64,
    targets: Vec<Box<dyn Potential>>,
}

/// The plan of each stage, with what the whole has been given since.
fn stages<'a>(plan: &Plan<'a>) -> impl Iterator<Item = Plan<'a>> {
    let Plan { start, solver, tolerance, step_tolerance, .. } = plan;
    plan.stages.iter().map(|stage| Plan {
        start: start.clone(),
        solver: *solver,
        tolerance: *tolerance,
        step_tolerance: *step_tolerance,
        ..stage.clone()
    })
}

/// The time t of the run on a stage's own clock.
fn on_clock(stage: &Plan, t: f64) -> f64 {
    let problem = stage.problem;
    let has_ended = t >= problem.end() * (1.0 - AT_END);
    problem.optimizer.clock.elapsed(if has_ended { problem.horizon } else { (t - problem.before.time).max(0.0) })
}

impl Method for Staged {
    fn axes(&self, plan: &Plan) -> Vec<Axis> {
        stages(plan).flat_map(|stage| stage.axes()).collect()
    }

    fn cost(&self, plan: &Plan, levels: &Levels) -> Option<f64> {
        stages(plan).map(|stage| stage.cost(levels)).sum()
    }

    fn least_work(&self, plan: &Plan, levels: &Levels) -> Option<f64> {
        stages(plan).map(|stage| stage.method.least_work(&stage, levels)).sum()
    }

    fn stepper<'a>(
        &self,
        plan: &Plan<'a>,
        levels: &Levels,
        tracers: Option<ArrayView2<f64>>,
        end: f64,
    ) -> Box<dyn Stepper + 'a> {
        let (stages, targets) = (Vec::from_iter(stages(plan)), plan.problem.targets());
        let of_target = |&first: &usize| {
            stages[first].scheme.held_out(levels, plan.accuracy()).unwrap_or_else(|| stages[first].potential(levels))
        };
        let mut steps = Steps {
            targets: targets.iter().filter(|_| targets.len() > 1).map(of_target).collect(),
            present: stages[0].method.stepper(&stages[0], levels, tracers, on_clock(&stages[0], end)),
            has_tracers: tracers.is_some(),
            levels: levels.clone(),
            index: 0,
            kicks: None,
            work: 0.0,
            stages,
            end,
        };
        (0..plan.problem.stage_at(0.0)).for_each(|_| steps.begin_next());
        Box::new(steps)
    }

    fn describe(&self, plan: &Plan, levels: &Levels, finest: &Levels) -> String {
        let first = stages(plan).next().expect("there is a stage");
        format!("{}, through {} stages", first.method.describe(&first, levels, finest), plan.stages.len())
    }

    fn is_sampled(&self, plan: &Plan) -> bool {
        stages(plan).any(|stage| stage.is_sampled())
    }

    fn carries_tracers(&self, plan: &Plan) -> bool {
        plan.stages.iter().all(|stage| stage.method.carries_tracers(stage))
    }

    /// A stage does not know how far the earlier ones have turned a reduced particle.
    fn follows_neurons(&self, plan: &Plan) -> bool {
        let is_lost = |stage: &Plan| stage.method.turns_neurons() && plan.coordinates.reduced().is_some();
        stages(plan).all(|stage| stage.method.follows_neurons(&stage) && !is_lost(&stage))
    }

    fn can_be_replayed(&self, _: &Plan) -> bool {
        false
    }

    fn is_gradient_flow(&self, plan: &Plan) -> bool {
        plan.stages.iter().all(|stage| stage.method.is_gradient_flow(stage))
    }

    fn rough_start(&self, plan: &Plan) -> Option<Levels> {
        stages(plan).find_map(|stage| stage.method.rough_start(&stage))
    }
}

impl Steps<'_> {
    fn has_ended(&self) -> bool {
        let stage = &self.stages[self.index];
        self.present.elapsed() >= on_clock(stage, self.end) * (1.0 - 0.1 * AT_END)
    }

    fn begin_next(&mut self) {
        let SolverState { law, condensed, carried } = self.at(self.stages[self.index].problem.end());
        (self.index, self.work) = (self.index + 1, self.work());
        let stage = Plan { start: Start::Given(condensed.unwrap_or(law)), ..self.stages[self.index].clone() };
        let tracers = self.has_tracers.then(|| carried.view());
        self.present = stage.method.stepper(&stage, &self.levels, tracers, on_clock(&stage, self.end));
        self.kicks = (!self.has_tracers && !carried.is_empty()).then_some(carried);
    }
}

impl Stepper for Steps<'_> {
    fn potential(&self) -> &dyn Potential {
        self.present.potential()
    }

    /// It stops just short of a stage of no length, until that is done too.
    fn elapsed(&self) -> f64 {
        let problem = self.stages[self.index].problem;
        let own = || problem.before.time + problem.optimizer.clock.time_at(self.present.elapsed());
        let reached = if self.has_ended() { problem.end() } else { own().min(problem.end() * (1.0 - AT_END)) };
        let is_next_at_once = self.stages.get(self.index + 1).is_some_and(|next| next.problem.horizon == 0.0);
        if is_next_at_once { reached.min(problem.end() * (1.0 - AT_END)) } else { reached }
    }

    fn advance(&mut self) -> Result<(), Stop> {
        if !self.has_ended() {
            return self.present.advance();
        }
        if self.index + 1 == self.stages.len() {
            return Err(Stop::OutOfWork);
        }
        self.begin_next();
        Ok(())
    }

    fn at(&self, t: f64) -> SolverState {
        let mut state = self.present.at(on_clock(&self.stages[self.index], t));
        self.kicks.iter().for_each(|kicks| state.carried += kicks);
        state
    }

    fn targets(&self) -> &[Box<dyn Potential>] {
        &self.targets
    }

    fn work(&self) -> f64 {
        self.work + self.present.work()
    }

    fn describe(&self) -> &'static str {
        self.present.describe()
    }

    fn is_confined(&self, rows: Range<usize>) -> bool {
        self.present.is_confined(rows)
    }
}
