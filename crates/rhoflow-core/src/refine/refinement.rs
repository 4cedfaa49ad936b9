//! The rounds of a refinement, and its result.

use super::design::Design;
use super::levels::{Axis, Levels};
use super::policy;
use super::search::{Goal, Refinable, Search};
use crate::numerics::curve::Curve;
use crate::{Status, Stop};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refined {
    pub status: Status,
    pub risk: Curve,
    pub error: Curve,
    /// The curve of each goal.
    #[serde(skip)]
    pub others: Vec<Estimate>,
    pub anchor: Levels,
    /// The highest level that each axis reached.
    pub finest: Levels,
    /// The best single solution that costs a fraction of the whole.
    pub levels: Levels,
    /// Each axis with the error that it leaves at `levels`, the worst first.
    pub axes: Vec<(Axis, f64)>,
    /// The axis with the largest part of `error`, and that part.
    pub worst: Option<(Axis, f64)>,
    pub work: f64,
    /// The work of a solution for each unit of its cost.
    pub rate: f64,
}

#[derive(Clone, Debug)]
pub struct Estimate {
    pub value: Curve,
    pub error: Curve,
}

/// Refines until each risk is within `allowed` of the truth, or the `budget` of work would be passed.
pub fn refine<P: Refinable>(problem: &P, allowed: f64, budget: f64) -> (Refined, Option<(Levels, P::Kept)>) {
    let mut search = Search::new(problem, allowed / policy::MARGIN);
    problem.progress(0.0);
    let mut stop = search.first_round(budget);
    let (first, goals) = (search.error().peak(), problem.goals());
    for _ in 0..policy::MOST_ROUNDS {
        let (left, earlier) = (budget - search.work, search.earlier.clone());
        let next =
            stop.is_none().then(|| search.next_needed(&goals, left).or_else(|| search.second_opinion(&goals, left)));
        let Some(next) = next.flatten() else { break };
        let done = (first / search.error().peak()).ln() / (first / search.allowed).ln();
        problem.progress(done.max(search.work / budget).clamp(0.0, 0.99));
        stop = search.adopt(next, policy::OVERDRAFT * budget - search.work);
        // A fresh beginning that fails settles no surprise.
        if stop.is_some() {
            search.earlier = earlier;
        }
    }
    if stop.is_none() && search.is_done(&goals) {
        stop = search.serve(&goals, budget);
    }
    problem.progress(1.0);
    let refined = search.finish(&goals, stop);
    let kept = search.kept_beside(&refined.levels);
    (refined, kept)
}

impl<P: Refinable> Search<'_, P> {
    /// Spends what can be spared on the other curves. A round that costs the risk its tolerance is taken back.
    fn serve(&mut self, goals: &[Goal], budget: f64) -> Option<Stop> {
        let needed = self.work;
        for (index, goal) in goals.iter().enumerate() {
            let most = (needed + goal.spare.unwrap_or(0.0).max(policy::SPARE_SHARE * needed)).min(budget);
            let next = |search: &Self| if search.misses() { search.next_deeper(most - search.work) } else { None };
            while let Some(design) = self.for_goal(goals, index, next) {
                let (before, stop) = (self.design.clone(), self.adopt(design, policy::OVERDRAFT * budget - self.work));
                if stop.is_some() || !self.is_done(goals) {
                    self.design = before;
                    return stop.filter(|&stop| stop == Stop::Interrupted);
                }
            }
        }
        None
    }

    /// Solves what a design lacks, within a `budget` for them all, and takes it up unless a solver stopped.
    pub(super) fn adopt(&mut self, design: Design, budget: f64) -> Option<Stop> {
        let (needed, problem) = (design.solutions(), self.problem);
        let mut missing: Vec<&Levels> = needed.iter().filter(|levels| !self.solved.contains_key(levels)).collect();
        // With the longest first, the threads end together.
        missing.sort_by(|x, y| self.cost(y).total_cmp(&self.cost(x)));
        let total: f64 = missing.iter().map(|levels| self.cost(levels)).sum();
        let even = (missing.len() as f64).recip();
        let share = |levels: &Levels| if total.is_finite() { self.cost(levels) / total } else { even };
        let budgets: BTreeMap<_, _> = missing.iter().map(|&levels| (levels, share(levels) * budget)).collect();
        let solve = |levels: &Levels| (levels.clone(), problem.solve(levels, budgets[levels]));
        let solutions: BTreeMap<_, _> = missing.into_iter().par_bridge().map(solve).collect();
        self.work += solutions.values().map(|solution| solution.work).sum::<f64>();
        self.solved.extend(solutions);
        let stop = needed.iter().filter_map(|levels| self.solved[levels].stop).max_by_key(|&stop| Status::from(stop));
        if stop.is_none() {
            self.solved.iter_mut().filter(|(levels, _)| !needed.contains(levels)).for_each(|(_, old)| old.kept = None);
            self.design = design;
            self.falls.extend(self.falls_seen());
        }
        stop
    }

    /// From the anchor up, on the axes with the largest corrections, while one solution costs little beside the search.
    fn best_single(&self) -> Levels {
        let mut levels = self.design.anchor.clone();
        let most = (policy::DESCRIBED_SHARE * self.work).max(policy::DESCRIBED_ANCHORS * self.work_at(&levels));
        let most = most.clamp(policy::DESCRIBED_WORK.0, policy::DESCRIBED_WORK.1);
        loop {
            let ranked = self.ranked(|axis| self.correction(axis, levels.of(axis)));
            let large = ranked.into_iter().filter(|&(_, correction)| correction > policy::SMALL * self.allowed);
            match large.map(|(axis, _)| levels.moved(axis, 1)).find(|higher| self.work_at(higher) <= most) {
                Some(higher) => levels = higher,
                None => return levels,
            }
        }
    }

    /// The best of the solutions that were kept, unless one at these `levels` would be much better.
    fn kept_beside(mut self, levels: &Levels) -> Option<(Levels, P::Kept)> {
        let error =
            |levels: &Levels| self.design.axes().map(|axis| self.correction(axis, levels.of(axis))).sum::<f64>();
        let is_kept = |levels: &Levels| self.solved.get(levels).is_some_and(|solution| solution.kept.is_some());
        let is_above = |levels: &Levels| self.design.axes().all(|axis| levels.of(axis) >= self.design.anchor.of(axis));
        let candidates = self.design.solutions().into_iter().filter(is_kept).filter(is_above);
        let is_good_enough = |best: &Levels| error(best) <= self.allowed.max(policy::KEPT_SLACK * error(levels));
        let best = candidates.min_by(|x, y| error(x).total_cmp(&error(y))).filter(is_good_enough)?;
        self.solved.remove(&best)?.kept.map(|kept| (best, kept))
    }

    fn finish(&mut self, goals: &[Goal], stop: Option<Stop>) -> Refined {
        let others: Vec<Estimate> = (0..goals.len())
            .map(|index| {
                self.for_goal(goals, index, |search| Estimate {
                    value: search.value(),
                    error: search.error().iter().map(|error| policy::OTHERS_MARGIN * error).collect(),
                })
            })
            .collect();
        let is_done = self.is_done(goals);
        let (design, error, levels) = (&self.design, self.error(), self.best_single());
        let status = match (stop, self.solved[&design.anchor].stop) {
            (Some(Stop::Interrupted), _) => Status::Interrupted,
            (_, Some(own)) => own.into(),
            _ if is_done => Status::Ok,
            _ => Status::Unconverged,
        };
        Refined {
            status,
            risk: self.value(),
            others,
            error: error.iter().map(|error| policy::MARGIN * error).collect(),
            anchor: design.anchor.clone(),
            finest: design
                .lines
                .iter()
                .fold(design.anchor.clone(), |levels, (&axis, line)| levels.with(axis, line.top)),
            axes: self.ranked(|axis| self.correction(axis, levels.of(axis)).max(self.axis_error(axis).peak())),
            worst: self.ranked(|axis| self.axis_error(axis).peak()).first().copied(),
            levels,
            work: self.work,
            rate: self.rate(),
        }
    }
}
