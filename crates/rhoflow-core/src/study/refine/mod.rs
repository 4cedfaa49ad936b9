//! Refinement in every direction, which both meets the tolerance and measures the error.
//!
//! A solution that is fine on every axis at once would be far too dear, but the axes' errors nearly add. So each axis is
//! refined on its own from a coarse *anchor*, and the risk is the anchor's plus each axis' *correction*. The error has a
//! part for each axis, the change at its last level, and a part for their *interplay*, which shows when they are refined
//! together. Whichever parts are largest are refined next.

mod design;
mod estimate;
mod levels;
mod next;

pub use levels::{Axis, Levels};

use crate::numerics::memo::Memo;
use crate::outcome::{Curve, Status};
use crate::solver::Stop;
use design::Design;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A risk curve, which is short if the solver stopped.
pub struct Solution<K> {
    pub risk: Vec<f64>,
    pub stop: Option<Stop>,
    pub work: f64,
    pub kept: Option<K>,
}

/// A problem that can be solved at any levels.
pub trait Ladder: Sync {
    /// What a solution may keep, so that the best need not be solved again.
    type Kept: Send;

    fn axes(&self) -> Vec<Axis>;

    /// Where to begin again, if the solutions at level 0 take too long.
    fn rough_start(&self) -> Option<Levels>;

    /// A number in proportion to the work at these levels, or `None` if they are beyond reach.
    fn cost(&self, levels: &Levels) -> Option<f64>;

    fn solve(&self, levels: &Levels, budget: f64) -> Solution<Self::Kept>;

    /// Hears what share of the refinement is done.
    fn progress(&self, done: f64);
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refined {
    pub status: Status,
    pub risk: Curve,
    pub error: Curve,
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

struct Search<'a, L: Ladder> {
    ladder: &'a L,
    allowed: f64,
    solved: BTreeMap<Levels, Solution<L::Kept>>,
    costs: Memo<Levels, Option<f64>>,
    design: Design,
    /// By what factor the change up to a level fell from the one before, at the last anchor that saw both.
    falls: BTreeMap<(Axis, i32), f64>,
    work: f64,
}

/// Refines until each risk is within `allowed` of the truth, or the `budget` of work would be passed.
pub fn refine<L: Ladder>(ladder: &L, allowed: f64, budget: f64) -> (Refined, Option<(Levels, L::Kept)>) {
    let design = Design::first(&Levels::default(), ladder.axes());
    let mut search = Search {
        ladder,
        allowed,
        solved: BTreeMap::new(),
        costs: Memo::default(),
        design: design.clone(),
        falls: BTreeMap::new(),
        work: 0.0,
    };
    ladder.progress(0.0);
    // However small the budget, there is one curve, with its error.
    let (fallback, most) = (ladder.rough_start(), (budget / 3.0).max(super::SECOND));
    let mut stop = search.adopt(design, if fallback.is_some() { 0.03 * most } else { most });
    if let (Some(Stop::OutOfWork), Some(anchor)) = (stop, fallback) {
        search.solved.retain(|_, solution| solution.stop.is_none());
        search.design = Design::first(&anchor, ladder.axes());
        stop = search.adopt(search.design.clone(), most);
    }
    let first = search.error().peak();
    while stop.is_none() && search.error().peak() > allowed {
        let done = (first / search.error().peak()).ln() / (first / allowed).ln();
        ladder.progress(done.max(search.work / budget).clamp(0.0, 0.99));
        let Some(next) = search.next(budget - search.work) else { break };
        stop = search.adopt(next, (budget - search.work).max(0.1 * budget));
    }
    ladder.progress(1.0);
    let refined = search.finish(stop);
    let kept = search.kept_beside(&refined.levels);
    (refined, kept)
}

impl<L: Ladder> Search<'_, L> {
    /// Solves what a design lacks, and takes it up unless a solver stopped.
    fn adopt(&mut self, design: Design, budget: f64) -> Option<Stop> {
        let (needed, ladder) = (design.solutions(), self.ladder);
        let mut missing: Vec<&Levels> = needed.iter().filter(|levels| !self.solved.contains_key(levels)).collect();
        // With the longest first, the threads end together.
        missing.sort_by(|x, y| self.cost(y).total_cmp(&self.cost(x)));
        let solve = |levels: &Levels| (levels.clone(), ladder.solve(levels, budget));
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

    fn cost(&self, levels: &Levels) -> f64 {
        self.costs.get(levels, || self.ladder.cost(levels)).unwrap_or(f64::INFINITY)
    }

    fn rate(&self) -> f64 {
        (self.solved[&self.design.anchor].work / self.cost(&self.design.anchor)).max(f64::MIN_POSITIVE)
    }

    /// The work of one solution, judged by the anchor's.
    fn work_at(&self, levels: &Levels) -> f64 {
        self.rate() * self.cost(levels)
    }

    fn work_of(&self, design: &Design) -> f64 {
        design
            .solutions()
            .iter()
            .filter(|levels| !self.solved.contains_key(levels))
            .map(|levels| self.work_at(levels))
            .sum()
    }

    /// From the anchor up, on the axes with the largest corrections, while one solution costs little beside the search.
    fn best_single(&self) -> Levels {
        let mut levels = self.design.anchor.clone();
        let most =
            (0.15 * self.work).max(1.3 * self.work_at(&levels)).clamp(0.004 * super::SECOND, 0.7 * super::SECOND);
        loop {
            let ranked = self.ranked(|axis| self.correction(axis, levels.of(axis)));
            let mut worth = ranked
                .into_iter()
                .filter(|&(_, correction)| correction > 0.3 * self.allowed)
                .map(|(axis, _)| levels.moved(axis, 1));
            match worth.find(|higher| self.work_at(higher) <= most) {
                Some(higher) => levels = higher,
                None => return levels,
            }
        }
    }

    /// The best of the solutions that were kept, unless one at these `levels` would be much better.
    fn kept_beside(mut self, levels: &Levels) -> Option<(Levels, L::Kept)> {
        let error =
            |levels: &Levels| self.design.axes().map(|axis| self.correction(axis, levels.of(axis))).sum::<f64>();
        let is_kept = |levels: &Levels| self.solved.get(levels).is_some_and(|solution| solution.kept.is_some());
        let is_above = |levels: &Levels| self.design.axes().all(|axis| levels.of(axis) >= self.design.anchor.of(axis));
        let best = self
            .design
            .solutions()
            .into_iter()
            .filter(is_kept)
            .filter(is_above)
            .min_by(|x, y| error(x).total_cmp(&error(y)))?;
        (error(&best) <= self.allowed.max(2.0 * error(levels))).then_some(())?;
        self.solved.remove(&best)?.kept.map(|kept| (best, kept))
    }

    fn finish(&self, stop: Option<Stop>) -> Refined {
        let (design, error, levels) = (&self.design, self.error(), self.best_single());
        let status = match (stop, self.solved[&design.anchor].stop) {
            (Some(Stop::Interrupted), _) => Status::Interrupted,
            (_, Some(own)) => own.into(),
            _ if error.peak() <= self.allowed => Status::Ok,
            _ => Status::Unconverged,
        };
        Refined {
            status,
            risk: self.risk(),
            error,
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
