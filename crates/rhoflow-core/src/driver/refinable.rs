//! A plan as refinement sees it: a risk curve at any levels.

use crate::outcome::Solver;
use crate::refine::{Axis, Levels, Refinable, Solution};
use crate::solver::Plan;
use crate::solver::replay::Replay;
use crate::{Monitor, Stop};
use std::sync::atomic::{AtomicU32, Ordering};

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
    monitor: &'p dyn Monitor,
    /// The progress shown, in thousandths; it never goes back.
    shown: AtomicU32,
}

impl<'a> Refinable for Watched<'a, '_> {
    type Kept = Replay<'a>;

    fn axes(&self) -> Vec<Axis> {
        self.plan.axes()
    }

    fn rough_start(&self) -> Option<Levels> {
        self.plan.method.rough_start(self.plan).filter(|_| self.plan.solver == Solver::Limit)
    }

    fn cost(&self, levels: &Levels) -> Option<f64> {
        self.plan.cost(levels)
    }

    fn progress(&self, done: f64) {
        let done = (1000.0 * done) as u32;
        self.monitor.progress(
            self.plan.solver.name(),
            f64::from(self.shown.fetch_max(done, Ordering::Relaxed).max(done)) / 1000.0,
        );
    }

    fn solve(&self, levels: &Levels, budget: f64) -> Solution<Replay<'a>> {
        let mut solution = self.risks(levels, budget);
        if let Some(coarser) = self.plan.method.half_as_fine(levels).filter(|_| solution.stop.is_none()) {
            let coarse = self.risks(&coarser, budget);
            extrapolate(&mut solution.risk, &coarse.risk);
            (solution.stop, solution.work) = (coarse.stop, solution.work + coarse.work);
        }
        solution
    }
}

impl<'a, 'p> Watched<'a, 'p> {
    pub fn new(plan: &'p Plan<'a>, monitor: &'p dyn Monitor) -> Self {
        Self { plan, monitor, shown: AtomicU32::new(0) }
    }

    fn risks(&self, levels: &Levels, budget: f64) -> Solution<Replay<'a>> {
        let problem = self.plan.problem;
        let (times, clock) = (&problem.times, &problem.optimizer.clock);
        let mut path = self.plan.path(levels, None, (times.last().copied().unwrap_or(0.0), budget), self.monitor);
        let start = path.stepper.at(0.0);

        // Weak residuals read a solution between the output times too.
        let keeps = self.plan.method.carries_tracers()
            && problem.observables.is_empty()
            && times.len() * start.law.theta.len() <= most_kept(self.plan.solver)
            && described(self.plan.solver, levels) == *levels;
        let (mut risk, mut work, mut states) = (Vec::new(), 0.0, vec![(0.0, start)]);
        let outcome = times.iter().try_for_each(|&t| {
            self.progress(0.1 * risk.len() as f64 / times.len() as f64);
            let state = path.at(t)?;
            let sources = state.sources();
            risk.push(
                Some(path.potential().risk(sources.view())).filter(|risk| risk.is_finite()).ok_or(Stop::Diverged)?,
            );
            work += 0.4 * path.potential().work(sources.count(), sources.count());
            states.extend(keeps.then(|| (clock.elapsed(t), state)));
            Ok(())
        });
        let work = work + path.stepper.work();
        let kept = (keeps && outcome.is_ok()).then(|| Replay { stepper: path.stepper, states });
        Solution { risk, stop: outcome.err(), work, kept }
    }
}

/// Richardson's step: takes away the second-order error of values from a grid, given those from one half as fine.
pub fn extrapolate(fine: &mut [f64], coarse: &[f64]) {
    fine.iter_mut().zip(coarse).for_each(|(fine, coarse)| *fine += (*fine - coarse) / 3.0);
}
