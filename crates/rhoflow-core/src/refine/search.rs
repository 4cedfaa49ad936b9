//! A problem that can be solved at any levels, and the solutions that a search has so far.

use super::design::Design;
use super::levels::{Axis, Levels};
use crate::Stop;
use crate::numerics::curve::Curve;
use crate::numerics::memo::Memo;
use std::collections::BTreeMap;

/// What a curve other than the risk asks of refinement.
#[derive(Clone, Copy)]
pub struct Goal {
    /// The error allowed: this share of the curve's peak, or of `size` if that is larger.
    pub tolerance: f64,
    pub size: f64,
    /// The work that it may ask for once the risk is done, beyond a share of the risk's. `None` if it is held like the risk.
    pub spare: Option<f64>,
}

pub struct Solution<K> {
    /// The risk, and then a curve for each goal. They are short if the solver stopped.
    pub curves: Vec<Vec<f64>>,
    /// An error in the risk that its sampled inputs hide from other levels, or nothing.
    pub overfit: Vec<f64>,
    pub stop: Option<Stop>,
    pub work: f64,
    pub kept: Option<K>,
}

pub trait Refinable: Sync {
    /// What a solution may keep, so that the best need not be solved again.
    type Kept: Send;

    fn axes(&self) -> Vec<Axis>;

    fn goals(&self) -> Vec<Goal>;

    /// Whether the errors of its rules fall slowly and erratically.
    fn is_rough(&self) -> bool;

    /// Where to begin again, if the solutions at level 0 take too long.
    fn rough_start(&self) -> Option<Levels>;

    /// A number in proportion to the work at these levels, or `None` if they are beyond reach.
    fn cost(&self, levels: &Levels) -> Option<f64>;

    /// The least work of a first round about this anchor.
    fn least_work(&self, anchor: &Levels) -> f64;

    fn solve(&self, levels: &Levels, budget: f64) -> Solution<Self::Kept>;

    /// Hears what share of the refinement is done.
    fn progress(&self, done: f64);
}

/// The place of the risk among the curves.
pub const RISK: usize = 0;

pub struct Search<'a, P: Refinable> {
    pub problem: &'a P,
    /// The curve that is being estimated or refined, and the error allowed in it.
    pub curve: usize,
    pub allowed: f64,
    pub solved: BTreeMap<Levels, Solution<P::Kept>>,
    pub design: Design,
    /// By what factor a curve's change up to a level fell from the one before, at the last anchor that saw both.
    pub falls: BTreeMap<(usize, Axis, i32), f64>,
    /// The curves before the search began afresh.
    pub earlier: Option<Vec<Curve>>,
    pub work: f64,
    costs: Memo<Levels, Option<f64>>,
}

impl<'a, P: Refinable> Search<'a, P> {
    pub fn new(problem: &'a P, allowed: f64) -> Self {
        let design = Design::first(&Levels::default(), problem.axes());
        Self {
            problem,
            curve: RISK,
            allowed,
            solved: BTreeMap::new(),
            design,
            falls: BTreeMap::new(),
            earlier: None,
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
