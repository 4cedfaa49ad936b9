//! What a command says of itself, and what it is given.

use super::footprint::Footprint;
use super::plan;
use crate::coupling::Checkpointer;
use crate::driver::{Solved, Tail, on_steps};
use crate::model::Problem;
use crate::outcome::{Arrays, Outcome, Run, Solver};
use crate::refine::Refined;
use crate::solver::Plan;
use crate::{Monitor, Refusal, Unwatched};
use serde::{Deserialize, Serialize};
use std::time::Instant;

pub trait Study {
    fn name(&self) -> &'static str;

    /// Those whose settings it reads. The limit comes first.
    fn solvers(&self) -> Vec<Solver>;

    /// Runs on the current rayon pool. The problem's `limit` may be solved already.
    fn run(
        &self,
        problem: &Problem,
        limit: Option<&LimitSolution>,
        monitor: &dyn Checkpointer,
    ) -> Result<Outcome, Refusal>;

    /// Checks its own options. A refusal's key is then a flag.
    fn check(&self) -> Result<(), Refusal> {
        Ok(())
    }

    fn footprint(&self, problem: &Problem) -> Footprint {
        Footprint::of(problem, &self.solvers())
    }

    /// The settings that its result replaces, by their keys.
    fn chosen(&self, _problem: &Problem, _outcome: &Outcome) -> Vec<(&'static str, serde_json::Number)> {
        Vec::new()
    }

    /// Whether a stored outcome has all the fields that it adds to its runs.
    fn is_whole(&self, _outcome: &Outcome) -> bool {
        true
    }

    /// Whether its result holds runs, which a sweep can tabulate.
    fn can_be_swept(&self) -> bool {
        true
    }

    /// Whether `train.until` has a meaning for it.
    fn can_end_early(&self) -> bool {
        false
    }

    fn takes_steps(&self) -> bool {
        self.solvers().contains(&Solver::Sgd)
    }

    /// Whether it is the limit and nothing more.
    fn is_limit(&self) -> bool {
        self.solvers() == [Solver::Limit] && !self.takes_steps()
    }

    /// Whether its result depends on `train.seed`.
    fn is_random(&self) -> bool {
        self.solvers() != [Solver::Limit]
    }

    /// The output times, once SGD has moved them to its steps.
    fn times(&self, problem: &Problem) -> Result<Vec<f64>, Refusal> {
        let has_steps = self.takes_steps() || problem.solver.finite_step;
        Ok(if has_steps { on_steps(problem, &Unwatched)?.times } else { problem.times.clone() })
    }
}

/// A solved limit, which comparisons of many networks can share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LimitSolution {
    times: Vec<f64>,
    refined: Refined,
    is_alternative: bool,
    #[serde(default)]
    tail: Option<Tail>,
    run: Run,
    arrays: Arrays,
}

impl LimitSolution {
    /// The problem's times must be the study's [`times`](Study::times).
    pub fn new(problem: &Problem, monitor: &dyn Monitor) -> Result<Self, Refusal> {
        let started = Instant::now();
        Self::of(plan::limit(problem)?.unspanned(), started, monitor)
    }

    pub(super) fn of(plan: Plan, started: Instant, monitor: &dyn Monitor) -> Result<Self, Refusal> {
        let solved = Solved::new(plan, monitor)?;
        let mut run = solved.run(started, monitor);
        let (times, arrays) = (solved.plan.problem.times.clone(), std::mem::take(&mut run.arrays));
        Ok(Self {
            times,
            refined: solved.refined,
            is_alternative: solved.is_alternative,
            tail: solved.tail,
            run,
            arrays,
        })
    }

    pub(super) fn has_times(&self, times: &[f64]) -> bool {
        self.times == times
    }

    pub(super) fn solved<'a>(&self, plan: Plan<'a>) -> Solved<'a> {
        Solved::restored(plan, self.refined.clone(), self.is_alternative, self.tail)
    }

    pub fn run(&self) -> Run {
        Run { arrays: self.arrays.clone(), ..self.run.clone() }
    }
}
