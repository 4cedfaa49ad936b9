//! `limit`, `sgd` and `flow`: one run of one solver.

use super::interface::{LimitSolution, Study};
use super::{finite_step, plan};
use crate::coupling::{self, Checkpointer};
use crate::driver::{Solved, kernel, settle_step};
use crate::model::Problem;
use crate::outcome::{Outcome, Run, Solver};
use crate::refine::Levels;
use crate::{Monitor, Refusal};
use std::time::Instant;

impl Study for Solver {
    fn name(&self) -> &'static str {
        Solver::name(*self)
    }

    fn solvers(&self) -> Vec<Solver> {
        vec![*self]
    }

    fn can_end_early(&self) -> bool {
        true
    }

    fn run(
        &self,
        problem: &Problem,
        _: Option<&LimitSolution>,
        monitor: &dyn Checkpointer,
    ) -> Result<Outcome, Refusal> {
        let run = match self {
            Self::Limit => limit(problem, monitor),
            Self::Sgd => sgd(problem, monitor),
            Self::Flow => flow(problem, monitor),
        };
        Ok(Outcome::of_run(*self, run?))
    }
}

/// Trains the network by SGD.
pub fn sgd(problem: &Problem, monitor: &dyn Checkpointer) -> Result<Run, Refusal> {
    let problem = problem.in_frame()?;
    let training = settle_step(&problem, monitor)?;
    Ok(coupling::train(&training, &training.start(), None, monitor.restore(), monitor))
}

/// The law of the neurons at infinite width.
pub fn limit(problem: &Problem, monitor: &dyn Monitor) -> Result<Run, Refusal> {
    if problem.solver.finite_step {
        return finite_step::solve(problem, Solver::Limit, monitor);
    }
    if let Some(run) = kernel::solve(problem, monitor)? {
        return Ok(run);
    }
    let started = Instant::now();
    Ok(Solved::new(plan::limit(problem)?, monitor)?.run(started, monitor))
}

/// The gradient flow of the network that `sgd` starts from.
pub fn flow(problem: &Problem, monitor: &dyn Monitor) -> Result<Run, Refusal> {
    if problem.solver.finite_step {
        return finite_step::solve(problem, Solver::Flow, monitor);
    }
    let started = Instant::now();
    Ok(Solved::new(plan::flow(problem)?, monitor)?.run(started, monitor))
}

/// A time by which the risk and the neurons have barely begun to change: where a logarithmic axis should start.
pub fn first_change(problem: &Problem) -> Result<f64, Refusal> {
    // At the start the tangent model moves as the network does.
    let first = problem.in_stages().iter().find(|stage| stage.horizon > 0.0).unwrap_or(problem);
    let problem = &Problem { is_linearized: false, ..first.clone() };
    let plan = plan::limit(problem)?;
    let (levels, optimizer) = (Levels::default(), &problem.optimizer);
    let start = plan.start.cloud(&levels, plan.accuracy());
    let force = plan.potential(&levels).force(start.view(), None);
    let mut velocity = force.clone();
    optimizer.velocity(start.theta.view(), velocity.view_mut());
    let mean_dot =
        |x: &ndarray::Array2<f64>, y: &ndarray::Array2<f64>| start.mean(&(x * y).sum_axis(ndarray::Axis(0)).to_vec());
    let to_fall = plan.summary.scale / (2.0 * mean_dot(&force, &velocity)).abs();
    let to_move = (mean_dot(&start.theta, &start.theta) / mean_dot(&velocity, &velocity)).sqrt();
    let elapsed = 0.01 * to_fall.min(to_move);
    let decades = (2..40).map(|decade| problem.horizon / 10f64.powi(decade));
    Ok(decades.into_iter().find(|&t| optimizer.clock.elapsed(t) <= elapsed).unwrap_or(problem.horizon / 1e4))
}
