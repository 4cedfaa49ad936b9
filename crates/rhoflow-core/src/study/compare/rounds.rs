//! Runs a network beside its twins, and again while their limit or the stride proves too coarse.

use super::comparison::{Comparison, GAP_SHARE, TERM_SHARE, distance_excess, term_excess};
use super::finite::Finite;
use crate::coupling::{Checkpointer, Coupling, CouplingState, Round, Splitter, TermSums};
use crate::driver::{Solved, summary};
use crate::measure::ExactRisk;
use crate::outcome::Run;
use crate::{Note, NoteKind, Refusal, Status};

const SAMPLED_TERMS: &str =
    "in the terms, what a finite network adds to the limit's force is estimated on fresh samples.";
const ROUNDS: usize = 4;
/// From these excesses on, a round boosts the twins by two levels, and quarters the stride: one step would not do.
const DOUBLE_BOOST: f64 = 2.5;
const QUARTER_STRIDE: f64 = 1.6;
/// Each level makes the twins about this many times dearer, and their path takes about so many evaluations.
const COST_PER_BOOST: f64 = 4.0;
const EVALUATIONS: f64 = 400.0;

/// A network and its limit.
pub struct Pair<'a> {
    pub finite: Finite<'a>,
    pub limit: &'a Solved<'a>,
    /// Whether to split the gap into its terms.
    pub terms: bool,
    pub is_refinable: bool,
}

impl Pair<'_> {
    /// Runs the network beside its twins, and again if it `may_repeat` and their limit or the stride proves too coarse.
    pub fn couple(
        &self,
        may_repeat: bool,
        monitor: &dyn Checkpointer,
    ) -> Result<(Run, CouplingState, Option<Note>), Refusal> {
        let problem = self.limit.plan.problem;
        let (start, summary) = (problem.start(), summary(problem)?);
        let splitter = || {
            self.terms.then(|| Splitter::new(problem, self.finite.step(), ExactRisk::of_training(problem, &summary)))
        };
        let visit_work = splitter().map_or(0.0, |splitter| splitter.work())
            + 3.0 * self.limit.force_work(start.count())
            + 300.0 * start.theta.len() as f64;
        let has_sync_points = self.terms || !self.limit.plan.carries_tracers();
        let stride = has_sync_points
            .then(|| self.finite.first_stride(visit_work, 2.0 * self.limit.refined.work + problem.side_budget()));
        let fresh = |round: Round| {
            CouplingState::new(
                round,
                self.terms.then(|| TermSums::new(self.finite.step().is_some() && round.stride == Some(1))),
            )
        };
        let mut resumed = monitor.restore();
        let mut state = resumed
            .as_mut()
            .and_then(|saved| saved.coupling.take())
            .unwrap_or_else(|| fresh(Round { stride, ..Round::default() }));
        loop {
            let mut coupling = Coupling::new(self.limit, &start, splitter(), state, monitor);
            let network = self.finite.run(&start, &mut coupling, resumed.take(), monitor);
            match self
                .next_round(coupling.state(), visit_work)
                .filter(|_| may_repeat && network.status < Status::Diverged)
            {
                Some(round) => state = fresh(round),
                None => {
                    let notes =
                        splitter().filter(Splitter::is_sampled).map(|_| NoteKind::Approximation.note(SAMPLED_TERMS));
                    return Ok((network, coupling.state().clone(), notes));
                }
            }
        }
    }

    fn next_round(&self, state: &CouplingState, visit_work: f64) -> Option<Round> {
        let (problem, round) = (self.limit.plan.problem, state.round);
        let (mut next, budget) = (round, problem.budget());
        let twins = if self.is_refinable { distance_excess(&state.gap, &state.gap_error) } else { 0.0 };
        let boost = round.boost + if twins > DOUBLE_BOOST { 2 } else { 1 };
        let path_work =
            self.limit.work_at(&self.limit.refined.levels) + EVALUATIONS * self.limit.force_work(problem.init.width());
        if twins > 1.0 && path_work * COST_PER_BOOST.powi(boost as i32 + 1) <= budget {
            next.boost = boost;
        }
        let terms = state.sums.as_ref().map_or(0.0, |sums| term_excess(&sums.terms, &sums.error));
        let excess = terms.max(if !self.limit.plan.carries_tracers() { twins } else { 0.0 });
        let shorter = round.stride.map(|stride| (stride / if excess > QUARTER_STRIDE { 4 } else { 2 }).max(1));
        if excess > 1.0
            && shorter.is_some_and(|shorter| self.finite.ticks() as f64 / shorter as f64 * visit_work <= budget)
        {
            next.stride = shorter;
        }
        (next != round && round.number + 1 < ROUNDS).then_some(Round { number: round.number + 1, ..next })
    }

    /// Sets the status, and says what refinement did not reach.
    pub fn conclude(&self, comparison: &mut Comparison) {
        let gaps = distance_excess(&comparison.gap, &comparison.gap_error).max(comparison.risk_excess());
        if gaps > 1.0 && self.is_refinable {
            comparison.notes.push(NoteKind::Remark.note(format!(
                "The limit's own error reaches {:.0}% of a gap: see `gap_error`.",
                100.0 * GAP_SHARE * gaps
            )));
        }
        comparison.status =
            comparison.network().map_or(Status::Ok, |network| network.status).max(comparison.limit.status);
        let terms = comparison
            .terms
            .as_ref()
            .zip(comparison.terms_error.as_ref())
            .map_or(0.0, |(terms, error)| term_excess(terms, error));
        if terms > 1.0 {
            let note = format!(
                "The stride changes a term by {:.0}%: see `terms_error`, and raise `solver.effort`.",
                100.0 * TERM_SHARE * terms
            );
            comparison.notes.push(NoteKind::Remark.note(note));
            comparison.status = comparison.status.max(Status::Unconverged);
        }
    }
}
