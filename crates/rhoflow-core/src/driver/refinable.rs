//! A plan as refinement sees it: its curves at any levels.

use super::gauge::Gauge;
use super::probes;
use crate::measure::{Observation, Recorder, Role};
use crate::outcome::{Fields, Solver};
use crate::potential::RISK_PER_FORCE;
use crate::refine::{Axis, Goal, Levels, Refinable, Solution};
use crate::solver::Plan;
use crate::solver::replay::Replay;
use crate::{Monitor, Stop};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

/// In so few dimensions neurons start near w = 0, where the flow is not smooth, and the errors of rules fall erratically.
const FEW_DIMENSIONS: f64 = 30.0;

/// The most numbers that a solution keeps, in case it is the one to be described. A flow has few such solutions.
pub fn most_kept(solver: Solver) -> usize {
    if solver == Solver::Flow { 16_000_000 } else { 2_000_000 }
}

/// The levels to describe a run at. The weights are what a flow is for, and they feel the time steps more than the risk does.
pub fn described(solver: Solver, levels: &Levels) -> Levels {
    if solver == Solver::Flow { levels.with(Axis::Time, levels.of(Axis::Time).max(1)) } else { levels.clone() }
}

pub struct Watched<'a, 'p> {
    plan: &'p Plan<'a>,
    recorder: Recorder<'p>,
    monitor: &'p dyn Monitor,
    /// The progress shown, in thousandths; it never goes back.
    shown: AtomicU32,
}

impl<'a> Refinable for Watched<'a, '_> {
    type Kept = Replay<'a>;

    fn axes(&self) -> Vec<Axis> {
        self.plan.axes()
    }

    fn goals(&self) -> Vec<Goal> {
        probes::goals(self.plan, &self.recorder)
    }

    /// On a coarse grid the extrapolated error is erratic too. That of time steps alone never is.
    fn is_rough(&self) -> bool {
        let is_grid = self.plan.method.half_as_fine(&Levels::default()).is_some();
        is_grid || (self.plan.coordinates.space().dim() <= FEW_DIMENSIONS && self.plan.axes() != [Axis::Time])
    }

    fn rough_start(&self) -> Option<Levels> {
        self.plan.method.rough_start(self.plan).filter(|_| self.plan.solver == Solver::Limit)
    }

    fn cost(&self, levels: &Levels) -> Option<f64> {
        self.plan.cost(levels)
    }

    fn least_work(&self, anchor: &Levels) -> f64 {
        self.plan.least_work(anchor)
    }

    fn progress(&self, done: f64) {
        let done = (1000.0 * done) as u32;
        self.monitor.progress(
            self.plan.solver.name(),
            f64::from(self.shown.fetch_max(done, Ordering::Relaxed).max(done)) / 1000.0,
        );
    }

    fn solve(&self, levels: &Levels, budget: f64) -> Solution<Replay<'a>> {
        let mut solution = self.curves(levels, budget);
        if let Some(coarser) = self.plan.method.half_as_fine(levels).filter(|_| solution.stop.is_none()) {
            let coarse = self.curves(&coarser, budget);
            solution.curves.iter_mut().zip(&coarse.curves).for_each(|(fine, coarse)| extrapolate(fine, coarse));
            (solution.stop, solution.work) = (coarse.stop, solution.work + coarse.work);
        }
        let of_risk = Gauge::of_risk(self.plan);
        solution.overfit.iter_mut().zip(&solution.curves[0]).for_each(|(error, &risk)| *error *= of_risk.slope(risk));
        for (curve, gauge) in solution.curves.iter_mut().zip(self.gauges()) {
            gauge.into_iter().for_each(|gauge| curve.iter_mut().for_each(|risk| *risk = gauge.measure(*risk)));
        }
        solution
    }
}

impl<'a, 'p> Watched<'a, 'p> {
    pub fn new(plan: &'p Plan<'a>, first: &'p Levels, monitor: &'p dyn Monitor) -> Self {
        Self { plan, recorder: Recorder::new(probes::setting(plan, first, true)), monitor, shown: AtomicU32::new(0) }
    }

    /// For each curve that is a risk, what it is measured in.
    pub fn gauges(&self) -> Vec<Option<Gauge>> {
        let others = self.recorder.estimated().into_iter();
        let others = others.map(|curve| (curve.role == Role::Risk).then(|| Gauge::of_test(self.plan)));
        [Some(Gauge::of_risk(self.plan))].into_iter().chain(others).collect()
    }

    fn curves(&self, levels: &Levels, budget: f64) -> Solution<Replay<'a>> {
        let problem = self.plan.problem;
        let (times, clock) = (&problem.times, &problem.optimizer.clock);
        let mut path = self.plan.path(levels, None, (times.last().copied().unwrap_or(0.0), budget), self.monitor);
        let start = path.stepper.at(0.0);
        // Weak residuals read a solution between the output times too.
        let keeps = self.plan.method.can_be_replayed(self.plan)
            && problem.observables.is_empty()
            && times.len() * start.law.theta.len() <= most_kept(self.plan.solver)
            && described(self.plan.solver, levels) == *levels;
        let held_out =
            |stage: usize| self.plan.in_stages()[stage].scheme.held_out(levels, self.plan.accuracy()).map(Arc::new);
        let (held_out, places) = (problem.by_task(held_out), probes::places(times.len()));
        let (mut risks, mut overfit, mut recorded) = (Vec::new(), Vec::new(), Fields::default());
        let (mut work, mut states) = (0.0, vec![(0.0, start)]);
        let outcome = times.iter().enumerate().try_for_each(|(place, &t)| {
            self.progress(0.1 * place as f64 / times.len() as f64);
            let state = path.at(t)?;
            let (sources, law, condensed) = (state.sources(), &state.law, state.condensed.as_ref());
            let known = path.stepper.risk(clock.elapsed(t));
            let own = known.unwrap_or_else(|| path.potential().risk(sources.view()));
            if !own.is_finite() {
                return Err(Stop::Diverged);
            }
            // A sample flatters its own solution by about as much as that solution falls short on fresh inputs.
            let is_sampled = held_out.iter().any(Option::is_some);
            let held_out = &held_out[problem.stage_at(t)];
            let half_gap = held_out.as_ref().map(|fresh| 0.5 * (fresh.risk(sources.view()) - own));
            risks.push(own + half_gap.unwrap_or(0.0));
            overfit.extend(is_sampled.then(|| half_gap.map_or(0.0, f64::abs)));
            let evaluations = usize::from(known.is_none()) + usize::from(held_out.is_some());
            work += RISK_PER_FORCE * evaluations as f64 * path.potential().work(sources.count(), sources.count());
            if places.contains(&place) {
                let (start, reduced) = (&states[0].1.law, &self.plan.coordinates.reduce(law));
                let seen = Observation {
                    t,
                    is_last: false,
                    start,
                    law,
                    reduced,
                    condensed,
                    inexactness: 0.0,
                    path: Some(&path),
                    estimate: None,
                };
                self.recorder.measure(&seen, &mut recorded);
                work += self.recorder.work(law.count());
            }
            path.budget = budget - work;
            states.extend(keeps.then(|| (clock.elapsed(t), state)));
            Ok(())
        });
        let (work, curves) =
            (work + path.stepper.work(), [vec![risks], probes::curves(&self.recorder, &recorded)].concat());
        let kept = (keeps && outcome.is_ok()).then(|| Replay { stepper: path.stepper, states });
        Solution { curves, overfit, stop: outcome.err(), work, kept }
    }
}

/// Richardson's step: takes away the second-order error of values from a grid, given those from one half as fine.
fn extrapolate(fine: &mut [f64], coarse: &[f64]) {
    fine.iter_mut().zip(coarse).for_each(|(fine, coarse)| *fine += (*fine - coarse) / 3.0);
}
