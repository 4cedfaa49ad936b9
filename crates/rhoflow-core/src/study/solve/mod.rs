//! `limit` and `flow`: a plan, refined to its tolerance and described.

mod check;
mod describe;
mod entropy;
mod ladder;
mod predict;
mod residual;

pub use predict::predict;

use super::plan::{Coordinates, Plan};
use super::record::restore_units;
use super::refine::{Axis, Levels, Refined, refine};
use super::{EFFORT, SECOND};
use crate::model::{Cloud, Problem};
use crate::outcome::{Run, Status};
use crate::potential::{Field, InputRule, Potential};
use crate::solver::Stop;
use crate::solver::path::Path;
use crate::solver::replay::Replay;
use crate::{Monitor, Refusal};
use ladder::Watched;
use ndarray::ArrayView2;
use std::time::Instant;

/// The tightest tolerance that sampled particles can hope to meet.
const FINEST_SAMPLED: f64 = 2e-5;

/// The share of the tolerance that two levels may both leave out, where they cut a series or place a step alike.
const UNSEEN: f64 = 0.02;

/// The law of the neurons at infinite width.
pub fn limit(problem: &Problem, monitor: &dyn Monitor) -> Result<Run, Refusal> {
    let started = Instant::now();
    Ok(Solved::new(Plan::limit(problem)?, Stage::Limit, monitor).run(started, monitor))
}

/// The gradient flow of the network that `sgd` starts from.
pub fn flow(problem: &Problem, monitor: &dyn Monitor) -> Result<Run, Refusal> {
    let started = Instant::now();
    Ok(Solved::new(Plan::flow(problem)?, Stage::Flow, monitor).run(started, monitor))
}

/// A time by which the risk and the neurons have barely begun to change: where a logarithmic axis should start.
pub fn first_change(problem: &Problem) -> Result<f64, Refusal> {
    let plan = Plan::limit(problem)?;
    let particles = plan.particles(&Levels::default());
    let (start, dynamics) = (&particles.start, &problem.dynamics);
    let force = particles.potential.force(start.view(), None);
    let mut velocity = force.clone();
    dynamics.velocity(start.theta.view(), velocity.view_mut());
    let mean_dot =
        |x: &ndarray::Array2<f64>, y: &ndarray::Array2<f64>| start.mean(&(x * y).sum_axis(ndarray::Axis(0)).to_vec());
    let to_fall = plan.summary.scale / (2.0 * mean_dot(&force, &velocity)).abs();
    let to_move = (mean_dot(&start.theta, &start.theta) / mean_dot(&velocity, &velocity)).sqrt();
    let elapsed = 0.01 * to_fall.min(to_move);
    let decades = (2..40).map(|decade| problem.horizon / 10f64.powi(decade));
    Ok(decades.into_iter().find(|&t| dynamics.clock.elapsed(t) <= elapsed).unwrap_or(problem.horizon / 1e4))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Limit,
    Flow,
}

impl Stage {
    /// The levels to describe a run at. The weights are what a flow is for, and they feel the time steps more than the risk does.
    fn described(self, levels: &Levels) -> Levels {
        if self == Self::Flow { levels.with(Axis::Time, levels.of(Axis::Time).max(1)) } else { levels.clone() }
    }

    /// The most numbers that a solution keeps, in case it is the one to be described. A flow has few such solutions.
    pub fn most_kept(self) -> usize {
        if self == Self::Flow { 16_000_000 } else { 2_000_000 }
    }
}

/// A plan, with the levels at which it meets its tolerance, or comes closest.
pub struct Solved<'a> {
    pub plan: Plan<'a>,
    pub refined: Refined,
    /// Whether the plan is the alternative to the first choice.
    pub is_alternative: bool,
    stage: Stage,
    /// A solution of the search that is as good as any that would be worth solving afresh.
    kept: Option<(Levels, Replay<'a>)>,
}

impl<'a> Solved<'a> {
    pub fn new(plan: Plan<'a>, stage: Stage, monitor: &dyn Monitor) -> Self {
        let budget = plan.problem.solver.effort * EFFORT;
        let Some(sampled) = plan.alternative() else { return Self::within(plan, budget, stage, monitor) };
        // A product rule wins on smooth flows, which a short trial shows. Sampling wins once the flow has torn the start apart.
        let trial = Self::within(plan, (0.2 * budget).min(1.5 * SECOND), stage, monitor);
        let rest = budget - trial.refined.work;
        if trial.refined.status != Status::Unconverged || rest < trial.refined.work {
            return trial;
        }
        let (error, allowed) = (trial.refined.error.peak(), trial.plan.tolerance * trial.plan.summary.scale);
        let is_alternative = error > 3.0 * allowed && trial.plan.tolerance >= FINEST_SAMPLED;
        let full = Self {
            is_alternative,
            ..Self::within(if is_alternative { sampled } else { trial.plan.clone() }, rest, stage, monitor)
        };
        let is_worse = full.refined.error.peak() > error || full.refined.risk.len() < trial.refined.risk.len();
        if is_worse && full.refined.status == Status::Unconverged { trial } else { full }
    }

    fn within(plan: Plan<'a>, budget: f64, stage: Stage, monitor: &dyn Monitor) -> Self {
        let scale = plan.summary.scale;
        let (allowed, floor) =
            (plan.tolerance * scale, (plan.scheme.error() + UNSEEN * plan.tolerance + 1e-15) * scale);
        let watched = Watched::new(&plan, stage, monitor);
        let (mut refined, kept) = refine(&watched, (allowed - floor).max(0.5 * allowed.max(floor)), budget);
        refined.error.iter_mut().for_each(|error| *error += floor);
        if refined.error.peak() > allowed {
            refined.status = refined.status.max(Status::Unconverged);
        }
        Self { plan, refined, is_alternative: false, stage, kept }
    }

    /// A limit that was refined earlier.
    pub fn restored(plan: Plan<'a>, refined: Refined, is_alternative: bool) -> Self {
        Self {
            plan: plan.alternative().filter(|_| is_alternative).unwrap_or(plan),
            refined,
            is_alternative,
            stage: Stage::Limit,
            kept: None,
        }
    }

    /// One level finer in time and on the axes that hold most of the error, at a few times the cost.
    pub fn finer_than(&self, levels: &Levels) -> Levels {
        let axes = &self.refined.axes;
        let most = 5.0 * self.plan.cost(levels).unwrap_or(0.0);
        // The risk feels only the square of the predictor's high degrees, so those always count.
        let counts = |&&(axis, error): &&(Axis, f64)| {
            matches!(axis, Axis::Degree | Axis::Cells) || (axis != Axis::Time && error >= 0.05 * axes[0].1)
        };
        let large = axes.iter().filter(counts).map(|&(axis, _)| axis);
        let raise = |levels: Levels, axis| {
            Some(levels.moved(axis, 1))
                .filter(|finer| self.plan.cost(finer).is_some_and(|cost| cost <= most))
                .unwrap_or(levels)
        };
        large
            .chain([Axis::Time].into_iter().filter(|_| levels.of(Axis::Time) <= self.refined.levels.of(Axis::Time) + 1))
            .fold(levels.clone(), raise)
    }

    /// The work of the force on this many points.
    pub fn force_work(&self, points: usize) -> f64 {
        let particles = self.plan.particles(&self.refined.levels);
        particles.potential.work(particles.start.count(), points)
    }

    /// The work of one solution.
    pub fn work_at(&self, levels: &Levels) -> f64 {
        self.plan.cost(levels).map_or(f64::INFINITY, |cost| cost * self.refined.rate)
    }

    /// The solution at these levels, as far as `end`.
    pub fn path<'b>(
        &'b self,
        levels: &Levels,
        tracers: Option<ArrayView2<f64>>,
        end: f64,
        monitor: &'b dyn Monitor,
    ) -> Path<'b, 'b> {
        self.plan.path(levels, tracers, (end, 2.0 * self.plan.problem.solver.effort.max(0.1) * EFFORT), monitor)
    }

    /// The refined risk, with all else from a single solution.
    pub fn run(&self, started: Instant, monitor: &dyn Monitor) -> Run {
        let (Self { plan, refined, .. }, times) = (self, &self.plan.problem.times[..self.refined.risk.len()]);
        let described =
            self.describe(times, monitor).unwrap_or_else(|stop| Run {
                status: stop.into(),
                notes: Vec::from_iter((stop == Stop::OutOfWork).then(|| {
                    "The work allowed ran out before any curve but the risk. Raise `solver.effort`.".to_owned()
                })),
                method: plan.describe(&refined.levels, &refined.finest),
                ..Run::default()
            });
        let mut run = Run {
            status: refined.status.max(described.status),
            t: times.to_vec(),
            risk: refined.risk.clone(),
            risk_error: refined.error.clone(),
            scale: plan.summary.scale,
            tolerance: Some(plan.tolerance),
            notes: [&plan.notes[..], &described.notes].concat(),
            ..described
        };
        self.add_notes(&mut run);
        restore_units(&mut run, plan.problem);
        Run { seconds: started.elapsed().as_secs_f64(), ..run }
    }

    /// The predictor of the particles at `inputs`, which are reduced if the particles are.
    pub fn field(&self, inputs: InputRule) -> Field {
        let Problem { activation, alpha, loss, .. } = self.plan.problem;
        let blocks = self.plan.reduced_space().map_or(&[][..], |space| &space.blocks);
        Field::reduced(
            inputs,
            activation,
            *alpha,
            *loss,
            (blocks, self.plan.scheme.cosine_nodes(&self.refined.levels), 6.0),
        )
    }

    pub fn predict(&self, field: &Field, potential: &dyn Potential, cloud: &Cloud) -> Vec<f64> {
        potential.predict(cloud.view(), field.inputs()).unwrap_or_else(|| match self.plan.coordinates {
            Coordinates::Spanned(..) => field.predictions(Cloud::uniform(self.plan.expand(cloud.theta.clone())).view()),
            _ => field.predictions(cloud.view()),
        })
    }

    fn add_notes(&self, run: &mut Run) {
        let (plan, refined) = (&self.plan, &self.refined);
        if plan.scheme.is_sampled() {
            run.notes.push("Approximation: means over the inputs are taken on a fixed sample; `risk_error` includes the error of that.".to_owned());
        }
        let (scale, reached) = (plan.summary.scale, run.t.last().copied().unwrap_or(0.0));
        match run.status {
            Status::Unconverged if run.t.len() < plan.problem.times.len() => {
                run.notes.push(format!("The work allowed ran out after t = {reached}. Raise `solver.effort`, or shorten `train.time`."));
            }
            // A failed check has its own note.
Status::Unconverged if refined.status == Status::Ok => {}
Status::Unconverged => { let worst = refined.worst.filter(|(_, error)| *error > plan.scheme.error() * scale);
                let source = worst.map_or("the target's Hermite coefficients, or rounding".to_owned(), |(axis, _)| plan.name_of(axis));
                run.notes.push(format!(
                    "The error is {:.1e} of the scale, above the tolerance {:.1e}; most of it comes from {source}. Raise `solver.effort` or `solver.tolerance`.",
                    refined.error.peak() / scale,
                    plan.tolerance
                ));
            }
            Status::Diverged => run.notes.push(format!("The solution is not finite after t = {reached}. Check that the activation has a finite mean square, or start smaller.")),
            Status::Ok | Status::Interrupted => {}
        }
    }
}
