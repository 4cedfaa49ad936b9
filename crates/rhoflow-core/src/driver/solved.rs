//! A plan, refined to its tolerance.

use super::refinable::Watched;
use crate::numerics::parallel::{EFFORT, SECOND};
use crate::refine::{Axis, Levels, Refined, refine};
use crate::solver::Plan;
use crate::solver::path::Path;
use crate::solver::replay::Replay;
use crate::{Monitor, Status};
use ndarray::ArrayView2;

/// The tightest tolerance that sampled particles can hope to meet.
const FINEST_SAMPLED: f64 = 2e-5;

/// The share of the tolerance that two levels may both leave out, where they cut a series or place a step alike.
const UNSEEN: f64 = 0.02;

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
    /// A solution of the search that is as good as any that would be worth solving afresh.
    pub(super) kept: Option<(Levels, Replay<'a>)>,
}

impl<'a> Solved<'a> {
    pub fn new(plan: Plan<'a>, monitor: &dyn Monitor) -> Self {
        let budget = plan.problem.budget();
        let Some(sampled) = plan.alternative() else { return Self::within(plan, budget, monitor) };
        // A product rule wins on smooth flows, which a short trial shows. Sampling wins once the flow has torn the start apart.
        let trial = Self::within(plan, (TRIAL.0 * budget).min(TRIAL.1), monitor);
        let rest = budget - trial.refined.work;
        if trial.refined.status != Status::Unconverged || rest < trial.refined.work {
            return trial;
        }
        let (error, allowed) = (trial.refined.error.peak(), trial.plan.tolerance * trial.plan.summary.scale);
        let is_alternative = error > TOO_FAR * allowed && trial.plan.tolerance >= FINEST_SAMPLED;
        let full = Self {
            is_alternative,
            ..Self::within(if is_alternative { sampled } else { trial.plan.clone() }, rest, monitor)
        };
        let is_worse = full.refined.error.peak() > error || full.refined.risk.len() < trial.refined.risk.len();
        if is_worse && full.refined.status == Status::Unconverged { trial } else { full }
    }

    fn within(plan: Plan<'a>, budget: f64, monitor: &dyn Monitor) -> Self {
        let scale = plan.summary.scale;
        let (allowed, floor) =
            (plan.tolerance * scale, (plan.scheme.error() + UNSEEN * plan.tolerance + 1e-15) * scale);
        let watched = Watched::new(&plan, monitor);
        let (mut refined, kept) = refine(&watched, (allowed - floor).max(0.5 * allowed.max(floor)), budget);
        refined.error.iter_mut().for_each(|error| *error += floor);
        if refined.error.peak() > allowed {
            refined.status = refined.status.max(Status::Unconverged);
        }
        Self { plan, refined, is_alternative: false, kept }
    }

    /// A limit that was refined earlier.
    pub fn restored(plan: Plan<'a>, refined: Refined, is_alternative: bool) -> Self {
        Self {
            plan: plan.alternative().filter(|_| is_alternative).unwrap_or(plan),
            refined,
            is_alternative,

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
