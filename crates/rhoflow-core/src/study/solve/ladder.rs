//! A plan as refinement sees it: a risk curve at any levels.

use super::Stage;
use crate::Monitor;
use crate::solver::Stop;
use crate::solver::path::Path;
use crate::solver::replay::Replay;
use crate::study::plan::{Plan, Solver};
use crate::study::refine::{Axis, Ladder, Levels, Solution};
use std::sync::atomic::{AtomicU32, Ordering};

pub struct Watched<'a, 'p> {
    plan: &'p Plan<'a>,
    monitor: &'p dyn Monitor,
    stage: Stage,
    /// The progress shown, in thousandths; it never goes back.
    shown: AtomicU32,
}

impl<'a> Ladder for Watched<'a, '_> {
    type Kept = Replay<'a>;

    fn axes(&self) -> Vec<Axis> {
        self.plan.axes()
    }

    fn rough_start(&self) -> Option<Levels> {
        self.plan.loosest_steps().filter(|_| self.stage == Stage::Limit)
    }

    fn cost(&self, levels: &Levels) -> Option<f64> {
        self.plan.cost(levels)
    }

    fn progress(&self, done: f64) {
        let done = (1000.0 * done) as u32;
        self.monitor.progress(
            if self.stage == Stage::Limit { "limit" } else { "flow" },
            f64::from(self.shown.fetch_max(done, Ordering::Relaxed).max(done)) / 1000.0,
        );
    }

    fn solve(&self, levels: &Levels, budget: f64) -> Solution<Replay<'a>> {
        let mut solution = self.risks(levels, budget);
        if self.plan.layout().is_some() && solution.stop.is_none() {
            let coarse = self.risks(&levels.moved(Axis::Cells, -2), budget);
            extrapolate(&mut solution.risk, &coarse.risk);
            (solution.stop, solution.work) = (coarse.stop, solution.work + coarse.work);
        }
        solution
    }
}

impl<'a, 'p> Watched<'a, 'p> {
    pub fn new(plan: &'p Plan<'a>, stage: Stage, monitor: &'p dyn Monitor) -> Self {
        Self { plan, monitor, stage, shown: AtomicU32::new(0) }
    }

    fn risks(&self, levels: &Levels, budget: f64) -> Solution<Replay<'a>> {
        let problem = self.plan.problem;
        let (times, clock) = (&problem.times, &problem.dynamics.clock);
        let stepper = self.plan.stepper(levels, None, times.last().copied().unwrap_or(0.0));
        let (start, mut path) = (stepper.at(0.0), Path { stepper, clock, monitor: self.monitor, budget });
        // Weak residuals read a solution between the output times too.
        let keeps = matches!(self.plan.solver, Solver::Particles)
            && problem.observables.is_empty()
            && times.len() * start.law.theta.len() <= self.stage.most_kept()
            && self.stage.described(levels) == *levels;
        let (mut risk, mut work, mut moments) = (Vec::new(), 0.0, vec![(0.0, start)]);
        let outcome = times.iter().try_for_each(|&t| {
            self.progress(0.1 * risk.len() as f64 / times.len() as f64);
            let moment = path.at(t)?;
            let sources = moment.sources();
            risk.push(
                Some(path.potential().risk(sources.view())).filter(|risk| risk.is_finite()).ok_or(Stop::Diverged)?,
            );
            work += 0.4 * path.potential().work(sources.count(), sources.count());
            moments.extend(keeps.then(|| (clock.elapsed(t), moment)));
            Ok(())
        });
        let work = work + path.stepper.work();
        let kept = (keeps && outcome.is_ok()).then(|| Replay { stepper: path.stepper, moments });
        Solution { risk, stop: outcome.err(), work, kept }
    }
}

/// Richardson's step: takes away the second-order error of values from a grid, given those from one half as fine.
pub fn extrapolate(fine: &mut [f64], coarse: &[f64]) {
    fine.iter_mut().zip(coarse).for_each(|(fine, coarse)| *fine += (*fine - coarse) / 3.0);
}
