//! A problem that can be solved at any levels, and the solutions that a search has so far.

use super::design::Design;
use super::levels::{Axis, Levels};
use crate::Stop;
use crate::numerics::memo::Memo;
use std::collections::BTreeMap;

/// A risk curve, which is short if the solver stopped.
pub struct Solution<K> {
    pub risk: Vec<f64>,
    pub stop: Option<Stop>,
    pub work: f64,
    pub kept: Option<K>,
}

pub trait Refinable: Sync {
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

pub struct Search<'a, P: Refinable> {
    pub problem: &'a P,
    pub allowed: f64,
    pub solved: BTreeMap<Levels, Solution<P::Kept>>,
    pub design: Design,
    /// By what factor the change up to a level fell from the one before, at the last anchor that saw both.
    pub falls: BTreeMap<(Axis, i32), f64>,
    pub work: f64,
    costs: Memo<Levels, Option<f64>>,
}

impl<'a, P: Refinable> Search<'a, P> {
    pub fn new(problem: &'a P, allowed: f64) -> Self {
        let design = Design::first(&Levels::default(), problem.axes());
        Self {
            problem,
            allowed,
            solved: BTreeMap::new(),
            design,
            falls: BTreeMap::new(),
            work: 0.0,
            costs: Memo::default(),
        }
    }

    pub fn cost(&self, levels: &Levels) -> f64 {
        self.costs.get(levels, || self.problem.cost(levels)).unwrap_or(f64::INFINITY)
    }

    /// The work for each unit of cost, as the anchor took it.
    pub fn rate(&self) -> f64 {
        (self.solved[&self.design.anchor].work / self.cost(&self.design.anchor)).max(f64::MIN_POSITIVE)
    }

    pub fn work_at(&self, levels: &Levels) -> f64 {
        self.rate() * self.cost(levels)
    }

    /// The work of the solutions that a design lacks.
    pub fn work_of(&self, design: &Design) -> f64 {
        let is_missing = |levels: &&Levels| !self.solved.contains_key(levels);
        design.solutions().iter().filter(is_missing).map(|levels| self.work_at(levels)).sum()
    }
}
