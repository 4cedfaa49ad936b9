//! The first round of a search. Where that would take too long it begins again, rougher, so that there is a whole curve.

use super::design::Design;
use super::levels::{Axis, Levels};
use super::policy;
use super::search::{Refinable, Search};
use crate::Stop;

/// An anchor and ever rougher ones. Each is a level lower on every axis where that lowers the `cost`.
pub fn rougher_anchors(anchor: Levels, axes: &[Axis], cost: impl Fn(&Levels) -> Option<f64>) -> Vec<Levels> {
    let lower = |levels: Levels, &axis: &Axis| {
        let lower = levels.moved(axis, -1);
        let saves = cost(&lower).is_some_and(|lower| cost(&levels).is_none_or(|cost| lower < cost));
        if lower.of(axis) >= axis.roughest() && saves { lower } else { levels }
    };
    let rougher = |anchor: &Levels| Some(axes.iter().fold(anchor.clone(), lower)).filter(|rougher| rougher != anchor);
    std::iter::successors(Some(anchor), rougher).collect()
}

/// The solutions of a first round.
pub fn first_levels(anchor: &Levels, axes: Vec<Axis>) -> Vec<Levels> {
    Design::first(anchor, axes).solutions().into_iter().collect()
}

impl<P: Refinable> Search<'_, P> {
    pub(super) fn first_round(&mut self, budget: f64) -> Option<Stop> {
        let budget = budget.max(policy::LEAST_BUDGET);
        let (problem, with_long_steps) = (self.problem, self.problem.rough_start());
        let impatient = with_long_steps.is_some().then(|| (Levels::default(), policy::PATIENCE));
        let mut anchors =
            rougher_anchors(with_long_steps.unwrap_or_default(), &problem.axes(), |levels| problem.cost(levels));
        let roughest = anchors.pop().unwrap_or_default();
        let shares = [policy::FIRST_ROUND].into_iter().chain(std::iter::repeat(policy::ROUGHER_ROUND));
        let may_fit =
            |anchor: &Levels| policy::USUAL_PER_LEAST * problem.least_work(anchor) <= policy::FIRST_ROUND * budget;
        for (anchor, share) in impatient.into_iter().chain(anchors.into_iter().filter(may_fit).zip(shares)) {
            match self.begin_at(&anchor, share * budget) {
                Some(Stop::OutOfWork) => self.solved.retain(|_, solution| solution.stop.is_none()),
                stop => return stop,
            }
        }
        self.begin_at(&roughest, policy::OVERDRAFT * budget - self.work)
    }

    fn begin_at(&mut self, anchor: &Levels, budget: f64) -> Option<Stop> {
        self.design = Design::first(anchor, self.problem.axes());
        self.adopt(self.design.clone(), budget)
    }
}
