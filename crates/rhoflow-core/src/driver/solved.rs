//! A plan, refined to its tolerance.

use super::refinable::Watched;
use super::tail::Tail;
use crate::numerics::parallel::{EFFORT, SECOND};
use crate::refine::{Axis, Levels, Refined, first_levels, refine};
use crate::solver::Plan;
use crate::solver::path::Path;
use crate::solver::replay::Replay;
use crate::{Monitor, Refusal, Status};
use ndarray::ArrayView2;

/// The tightest tolerance that sampled particles can hope to meet.
const FINEST_SAMPLED: f64 = 2e-5;

/// The share of the tolerance that two levels may both leave out, where they cut a series or place a step alike.
/// It was set on the even seeds of `bench/run coverage`.
const UNSEEN: f64 = 0.1;

/// A run may take this many times the work allowed, or so many seconds, before it is refused.
const OVERDRAFT: f64 = 2.0;
/// Where there is an alternative, the first choice is tried for this share of the budget, and this work at most. It is given
/// up if its error is then this many times what is allowed. All three are empirical.
const TRIAL: (f64, f64) = (0.2, 1.5 * SECOND);
const TOO_FAR: f64 = 3.0;
/// A finer solution may cost this many times as much, and refines the axes with this share of the worst one's error.
const FINER_COST: f64 = 5.0;
const FINER_SHARE: f64 = 0.05;

/// A plan, with the levels at which it meets its tolerance, or comes closest.
pub struct Solved<'a> {
    pub plan: Plan<'a>,
    pub refined: Refined,
    /// Whether the plan is the alternative to the first choice.
    pub is_alternative: bool,
    pub tail: Option<Tail>,
    /// A solution of the search that is as good as any that would be worth solving afresh.
    pub(super) kept: Option<(Levels, Replay<'a>)>,
}

impl<'a> Solved<'a> {
    /// Refuses a plan whose first round cannot fit in the effort allowed.
    pub fn new(plan: Plan<'a>, monitor: &dyn Monitor) -> Result<Self, Refusal> {
        check_effort(&plan)?;
        let tail = Tail::find(&plan, monitor);
        let widened = tail.into_iter().fold(plan, |plan, tail| tail.widen(plan));
        Ok(Self { tail, ..Self::by_the_better(widened, monitor) })
    }

    fn by_the_better(plan: Plan<'a>, monitor: &dyn Monitor) -> Self {
        let budget = plan.problem.budget();
        let Some(sampled) = plan.alternative() else { return Self::within(plan, budget, monitor) };
        if least_work(&plan) > (OVERDRAFT * budget).max(SECOND).max(least_work(&sampled)) {
            return Self { is_alternative: true, ..Self::within(sampled, budget, monitor) };
        }
        // A product rule wins on smooth flows, which a short trial shows. Sampling wins once the flow has torn the start apart.
        let trial = Self::within(plan, (TRIAL.0 * budget).min(TRIAL.1), monitor);
        let rest = budget - trial.refined.work;
        let is_short = trial.refined.risk.len() < trial.plan.problem.times.len();
        if trial.refined.status != Status::Unconverged || (rest < if is_short { 0.0 } else { trial.refined.work }) {
            return trial;
        }
        let (error, allowed) = (trial.refined.error.peak(), trial.plan.tolerance * trial.plan.summary.scale);
        let is_alternative = (is_short || error > TOO_FAR * allowed) && trial.plan.tolerance >= FINEST_SAMPLED;
        let full = Self {
            is_alternative,
            ..Self::within(if is_alternative { sampled } else { trial.plan.clone() }, rest, monitor)
        };
        let is_worse =
            (full.refined.error.peak() > error && !is_short) || full.refined.risk.len() < trial.refined.risk.len();
        if is_worse && full.refined.status == Status::Unconverged { trial } else { full }
    }

    fn within(plan: Plan<'a>, budget: f64, monitor: &dyn Monitor) -> Self {
        let scale = plan.summary.scale;
        let (allowed, floor) =
            (plan.tolerance * scale, (plan.scheme.error() + UNSEEN * plan.tolerance + 1e-15) * scale);
        let first = Levels::default();
        let (mut refined, kept) =
            refine(&Watched::new(&plan, &first, monitor), (allowed - floor).max(0.5 * allowed.max(floor)), budget);
        refined.error.iter_mut().for_each(|error| *error += floor);
        if refined.error.peak() > allowed {
            refined.status = refined.status.max(Status::Unconverged);
        }
        Self { plan, refined, is_alternative: false, tail: None, kept }
    }

    /// A limit that was refined earlier.
    pub fn restored(plan: Plan<'a>, refined: Refined, is_alternative: bool, tail: Option<Tail>) -> Self {
        let plan = tail.into_iter().fold(plan, |plan, tail| tail.widen(plan));
        Self {
            plan: plan.alternative().filter(|_| is_alternative).unwrap_or(plan),
            refined,
            is_alternative,
            tail,
            kept: None,
        }
    }

    /// One level finer in time and on the axes that hold most of the error, at a few times the cost.
    pub fn finer_than(&self, levels: &Levels) -> Levels {
        let axes = &self.refined.axes;
        let most = FINER_COST * self.plan.cost(levels).unwrap_or(0.0);
        // The risk feels only the square of the predictor's high degrees, so those always count.
        let counts = |&&(axis, error): &&(Axis, f64)| {
            matches!(axis, Axis::Degree | Axis::Cells) || (axis != Axis::Time && error >= FINER_SHARE * axes[0].1)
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
        let (plan, levels) = (&self.plan, &self.refined.levels);
        plan.potential(levels).work(plan.start.count(levels, plan.accuracy()).unwrap_or(0), points)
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
}

fn least_work(plan: &Plan) -> f64 {
    first_levels(plan.axes()).iter().filter_map(|levels| plan.method.least_work(plan, levels)).sum()
}

fn check_effort(plan: &Plan) -> Result<(), Refusal> {
    let least = plan.alternative().iter().chain([plan]).map(least_work).fold(f64::INFINITY, f64::min);
    if least <= (OVERDRAFT * plan.problem.budget()).max(OVERDRAFT * SECOND) {
        return Ok(());
    }
    let needed = 2f64.powf((OVERDRAFT * least / EFFORT).log2().ceil());
    let message = format!("it does not pay for the roughest solutions of the {}", plan.solver.name());
    Err(Refusal::new("solver.effort", message, format!("raise it to {needed} or more, which is about as many minutes")))
}
