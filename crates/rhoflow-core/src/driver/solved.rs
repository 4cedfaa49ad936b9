//! A plan, refined to its tolerance.

use super::gauge::Gauge;
use super::refinable::Watched;
use super::tail::Tail;
use crate::numerics::parallel::{EFFORT, SECOND};
use crate::refine::{Axis, LEAST_BUDGET, Levels, OVERDRAFT, Refined, refine, rougher_anchors};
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

/// Where there is an alternative, the first choice is tried for this many times its least work: for the second number at
/// least, and for this share of the budget at most. It is given up if its error is then this many times what is allowed.
/// All are empirical.
const TRIAL: (f64, f64) = (15.0, 1.5 * SECOND);
const TRIAL_SHARE: f64 = 0.2;
const TOO_FAR: f64 = 3.0;
/// The rounding of a risk, as a fraction of the scale.
const ROUNDING: f64 = 1e-15;
/// A solution that is solved again gets this many times the work that it should need.
const SPARE_WORK: f64 = 10.0;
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
        let Some(sampled) = plan.alternative.as_deref().cloned() else { return Self::within(plan, budget, monitor) };
        let (first, may_sample) = (Levels::default(), plan.tolerance >= FINEST_SAMPLED);
        let affordable = if may_sample { TRIAL_SHARE * budget } else { budget };
        if plan.least_work(&first) > affordable.max(LEAST_BUDGET).max(sampled.least_work(&first)) {
            return Self { is_alternative: true, ..Self::within(sampled, budget, monitor) };
        }
        // A product rule wins on smooth flows, which a short trial shows. Sampling wins once the flow has torn the start apart.
        let work = (TRIAL.0 * plan.least_work(&first)).max(TRIAL.1).min(TRIAL_SHARE * budget);
        let trial = Self::within(plan, work, monitor);
        let rest = budget - trial.refined.work;
        let is_short = trial.refined.risk.len() < trial.plan.problem.times.len();
        if trial.refined.status != Status::Unconverged || (rest < if is_short { 0.0 } else { trial.refined.work }) {
            return trial;
        }
        let is_alternative = (is_short || trial.excess() > TOO_FAR) && may_sample;
        let full = Self {
            is_alternative,
            ..Self::within(if is_alternative { sampled } else { trial.plan.clone() }, rest, monitor)
        };
        let is_worse =
            (full.excess() > trial.excess() && !is_short) || full.refined.risk.len() < trial.refined.risk.len();
        if is_worse && full.refined.status == Status::Unconverged { trial } else { full }
    }

    pub(super) fn within(plan: Plan<'a>, budget: f64, monitor: &dyn Monitor) -> Self {
        let (scale, first) = (plan.summary.scale, Levels::default());
        let (allowed, unseen) = (plan.tolerance * scale, UNSEEN * plan.tolerance * scale);
        let fixed = (plan.fixed_error() + ROUNDING) * scale;
        let (watched, floor) = (Watched::new(&plan, &first, monitor), unseen + fixed);
        let (mut refined, kept) = refine(&watched, (allowed - floor).max(0.5 * allowed.max(floor)), budget);
        refined.error.iter_mut().for_each(|error| *error += unseen);
        let others = refined.others.iter_mut().map(|other| (&mut other.value, &mut other.error));
        let curves = [(&mut refined.risk, &mut refined.error)].into_iter().chain(others);
        for ((values, errors), gauge) in curves.zip(watched.gauges()) {
            gauge.into_iter().for_each(|gauge| gauge.restore(values, errors));
        }
        refined.error.iter_mut().for_each(|error| *error += fixed);
        drop(watched);
        let mut solved = Self { plan, refined, is_alternative: false, tail: None, kept };
        if solved.excess() > 1.0 {
            solved.refined.status = solved.refined.status.max(Status::Unconverged);
        }
        solved
    }

    /// The largest error of the risk, as a multiple of what is allowed there.
    pub(super) fn excess(&self) -> f64 {
        let (gauge, Refined { risk, error, .. }) = (Gauge::of_risk(&self.plan), &self.refined);
        risk.iter().zip(error.iter()).map(|(&risk, error)| error / gauge.allowed(risk).max(0.0)).fold(0.0, f64::max)
    }

    /// A limit that was refined earlier.
    pub fn restored(plan: Plan<'a>, refined: Refined, is_alternative: bool, tail: Option<Tail>) -> Self {
        let mut plan = tail.into_iter().fold(plan, |plan, tail| tail.widen(plan));
        let plan = plan.alternative.take().filter(|_| is_alternative).map_or(plan, |alternative| *alternative);
        Self { plan, refined, is_alternative, tail, kept: None }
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
        let budget = (OVERDRAFT * self.plan.problem.budget()).max(SPARE_WORK * self.work_at(levels).max(SECOND));
        self.plan.path(levels, tracers, (end, budget), monitor)
    }
}

fn check_effort(plan: &Plan) -> Result<(), Refusal> {
    let roughest = |plan: &Plan| {
        let anchors = rougher_anchors(Levels::default(), &plan.axes(), |levels| plan.cost(levels));
        anchors.last().map_or(0.0, |anchor| plan.least_work(anchor))
    };
    let least = plan.alternative.as_deref().into_iter().chain([plan]).map(roughest).fold(f64::INFINITY, f64::min);
    if least <= OVERDRAFT * plan.problem.budget().max(LEAST_BUDGET) {
        return Ok(());
    }
    let needed = 2f64.powf((SPARE_WORK * least / OVERDRAFT / EFFORT).log2().ceil());
    let message = format!("it does not pay for the roughest solutions of the {}", plan.solver.name());
    Err(Refusal::new("solver.effort", message, format!("raise it to {needed} or more, which is about as many minutes")))
}
