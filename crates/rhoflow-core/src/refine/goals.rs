//! Whether every curve that must meet its tolerance does, and what to solve next if not.

use super::design::Design;
use super::estimate::largest;
use super::policy;
use super::search::{Goal, RISK, Refinable, Search};
use crate::numerics::curve::Curve;

impl<P: Refinable> Search<'_, P> {
    /// What `look` makes of the search, as the curve of one goal sees it.
    pub(super) fn for_goal<T>(&mut self, goals: &[Goal], index: usize, look: impl FnOnce(&Self) -> T) -> T {
        let of_risk = self.allowed;
        let peak = largest(&self.solved[&self.design.anchor].curves[index + 1]);
        (self.curve, self.allowed) =
            (index + 1, goals[index].tolerance * goals[index].size.max(peak) / policy::OTHERS_MARGIN);
        let seen = look(self);
        (self.curve, self.allowed) = (RISK, of_risk);
        seen
    }

    pub(super) fn misses(&self) -> bool {
        self.error().peak() > self.allowed
    }

    /// Whether the risk, and each curve that is held like it, is within what is allowed.
    pub(super) fn is_done(&mut self, goals: &[Goal]) -> bool {
        !self.misses()
            && (0..goals.len()).all(|index| goals[index].spare.is_some() || !self.for_goal(goals, index, Self::misses))
    }

    /// The next design for the first of them that is not.
    pub(super) fn next_needed(&mut self, goals: &[Goal], budget: f64) -> Option<Design> {
        let next = |search: &Self| {
            let is_surprised = search.surprise().peak() > policy::LARGE_INTERPLAY * search.allowed;
            search.misses().then(|| if is_surprised { None } else { search.next(budget) })
        };
        let mut held = (0..goals.len()).filter(|&index| goals[index].spare.is_none());
        let next = next(self).or_else(|| held.find_map(|index| self.for_goal(goals, index, next)))?;
        // Only beginning afresh once more can lessen a surprise.
        let leap = budget.min(policy::LEAP_WORK * self.work.max(policy::CHEAP));
        let mut budgets = [leap, budget].into_iter().take(if self.earlier.is_some() { 2 } else { 0 });
        next.or_else(|| budgets.find_map(|budget| self.begin_afresh(goals, budget)))
    }

    /// Once all is done, begins afresh if that is cheap.
    pub(super) fn second_opinion(&mut self, goals: &[Goal], budget: f64) -> Option<Design> {
        let cheap = policy::SECOND_OPINION[usize::from(self.problem.is_rough())];
        if self.earlier.is_some() || !self.is_done(goals) { None } else { self.begin_afresh(goals, cheap.min(budget)) }
    }

    fn begin_afresh(&mut self, goals: &[Goal], budget: f64) -> Option<Design> {
        let design = self.afresh(budget)?;
        let others: Vec<Curve> = (0..goals.len()).map(|index| self.for_goal(goals, index, Self::value)).collect();
        self.earlier = Some([vec![self.value()], others].concat());
        Some(design)
    }
}
