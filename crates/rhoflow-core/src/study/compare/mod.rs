//! `compare`: the limit, a finite network, and how far apart they are.

mod coupling;
mod finite;
mod terms;
mod twins;

pub(super) use coupling::{Coupling, CouplingState};

use super::plan::{Plan, finite_dim};
use super::refine::Refined;
use super::solve::{Solved, Stage};
use super::train::{Checkpoint, Training, exact_risk, summary};
use super::{EFFORT, second};
use crate::model::{Init, Problem};
use crate::outcome::{Arrays, Comparison, Curve, Gap, Run, Status, Terms};
use crate::{Monitor, Refusal};
use coupling::Round;
use finite::Finite;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::time::Instant;
use terms::{Splitter, TermSums};

/// The limit's error is refined below this share of each gap, and that of the stride below this share of each term.
const GAP_SHARE: f64 = 0.1;
const TERM_SHARE: f64 = 0.05;
const ROUNDS: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contrast {
    pub with: With,
    /// Whether to split the gap into its terms.
    pub terms: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum With {
    #[default]
    Sgd,
    Flow,
}

/// A solved limit, which comparisons of many networks can share.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LimitSolution {
    times: Vec<f64>,
    refined: Refined,
    is_alternative: bool,
    run: Run,
    arrays: Arrays,
}

impl LimitSolution {
    /// For a comparison, the problem's times must be the [`compared_times`].
    pub fn new(problem: &Problem, monitor: &dyn Monitor) -> Result<Self, Refusal> {
        let started = Instant::now();
        let solved = Solved::new(Plan::limit(problem)?.unspanned(), Stage::Limit, monitor);
        let mut run = solved.run(started, monitor);
        let (times, arrays) = (problem.times.clone(), std::mem::take(&mut run.arrays));
        Ok(Self { times, refined: solved.refined, is_alternative: solved.is_alternative, run, arrays })
    }

    pub fn run(&self) -> Run {
        Run { arrays: self.arrays.clone(), ..self.run.clone() }
    }
}

/// The output times of a comparison: SGD moves them to whole steps.
pub fn compared_times(problem: &Problem, contrast: Contrast, monitor: &dyn Monitor) -> Result<Vec<f64>, Refusal> {
    Ok(if contrast.with == With::Sgd { Training::new(problem, monitor)?.times() } else { problem.times.clone() })
}

pub fn compare(problem: &Problem, contrast: Contrast, monitor: &dyn Monitor) -> Result<Comparison, Refusal> {
    compare_using(problem, contrast, None, monitor)
}

/// The same, with the problem's limit if that is `known`. It is solved again only if the gaps need it finer.
pub fn compare_using(
    problem: &Problem,
    contrast: Contrast,
    known: Option<&LimitSolution>,
    monitor: &dyn Monitor,
) -> Result<Comparison, Refusal> {
    let started = Instant::now();
    Plan::limit(problem)?;
    let finite = Finite::new(problem, contrast.with, monitor)?;
    let aligned = Problem { times: finite.times(), ..problem.clone() };
    let solution = match known.filter(|known| known.times == aligned.times) {
        Some(known) => Cow::Borrowed(known),
        None => Cow::Owned(LimitSolution::new(&aligned, monitor)?),
    };
    let limit = Solved::restored(Plan::limit(&aligned)?.unspanned(), solution.refined.clone(), solution.is_alternative);
    // A sampled limit gains a digit only at a hundred times the work, and a given network's flow is its own limit.
    let is_own_limit = matches!(problem.init, Init::Given(_)) && contrast.with == With::Flow;
    let pair = Pair { finite, limit: &limit, contrast, is_refinable: !limit.plan.is_sampled() && !is_own_limit };
    let (network, state, notes) = pair.couple(solution.run.status == Status::Ok, monitor)?;
    let mut comparison = assemble(solution.run(), network, contrast.with, state);
    comparison.notes = notes;
    if pair.is_refinable {
        tighten_risk(&mut comparison, &aligned, monitor)?;
    }
    pair.judge(&mut comparison);
    Ok(Comparison { seconds: started.elapsed().as_secs_f64(), ..comparison })
}

/// A network and its limit.
struct Pair<'a> {
    finite: Finite<'a>,
    limit: &'a Solved<'a>,
    contrast: Contrast,
    is_refinable: bool,
}

impl Pair<'_> {
    /// Runs the network beside its twins, and again if it `may_repeat` and their limit or the stride proves too coarse.
    fn couple(&self, may_repeat: bool, monitor: &dyn Monitor) -> Result<(Run, CouplingState, Vec<String>), Refusal> {
        let problem = self.limit.plan.problem;
        let (start, summary) = (problem.init.neurons(finite_dim(problem)?, problem.sgd.seed), summary(problem)?);
        let splitter =
            || self.contrast.terms.then(|| Splitter::new(problem, self.finite.step(), exact_risk(problem, &summary)));
        let visit_work = splitter().map_or(0.0, |splitter| splitter.work())
            + 3.0 * self.limit.force_work(start.count())
            + 300.0 * start.theta.len() as f64;
        let has_stations = self.contrast.terms || twins::are_driven(self.limit);
        let stride =
            has_stations.then(|| self.finite.first_stride(visit_work, 2.0 * self.limit.refined.work + second(problem)));
        let fresh = |round: Round| {
            CouplingState::new(
                round,
                self.contrast.terms.then(|| TermSums::new(self.finite.step().is_some() && round.stride == Some(1))),
            )
        };
        let mut resumed: Option<Checkpoint> = monitor.restore();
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
                    let notes = splitter().filter(Splitter::is_sampled).map(|_| SAMPLED_TERMS.to_owned());
                    return Ok((network, coupling.state().clone(), notes.into_iter().collect()));
                }
            }
        }
    }

    fn next_round(&self, state: &CouplingState, visit_work: f64) -> Option<Round> {
        let (problem, round) = (self.limit.plan.problem, state.round);
        let (mut next, budget) = (round, problem.solver.effort * EFFORT);
        let twins = if self.is_refinable { distance_excess(&state.gap, &state.gap_error) } else { 0.0 };
        // Each level makes the twins a few times dearer, and their path takes some hundreds of evaluations.
        let boost = round.boost + if twins > 2.5 { 2 } else { 1 };
        let path_work =
            self.limit.work_at(&self.limit.refined.levels) + 400.0 * self.limit.force_work(problem.init.width());
        if twins > 1.0 && path_work * 4f64.powi(boost as i32 + 1) <= budget {
            next.boost = boost;
        }
        let terms = state.sums.as_ref().map_or(0.0, |sums| term_excess(&sums.terms, &sums.error));
        let excess = terms.max(if twins::are_driven(self.limit) { twins } else { 0.0 });
        let shorter = round.stride.map(|stride| (stride / if excess > 1.6 { 4 } else { 2 }).max(1));
        if excess > 1.0
            && shorter.is_some_and(|shorter| self.finite.ticks() as f64 / shorter as f64 * visit_work <= budget)
        {
            next.stride = shorter;
        }
        (next != round && round.number + 1 < ROUNDS).then_some(Round { number: round.number + 1, ..next })
    }

    /// Sets the status, and says what refinement did not reach.
    fn judge(&self, comparison: &mut Comparison) {
        let gaps = distance_excess(&comparison.gap, &comparison.gap_error).max(risk_excess(comparison));
        if gaps > 1.0 && self.is_refinable {
            comparison.notes.push(format!(
                "The limit's own error reaches {:.0}% of a gap: see `gap_error`.",
                100.0 * GAP_SHARE * gaps
            ));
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
            comparison.notes.push(note);
            comparison.status = comparison.status.max(Status::Unconverged);
        }
    }
}

const SAMPLED_TERMS: &str =
    "Approximation: in the terms, what a finite network adds to the limit's force is estimated on fresh samples.";

/// Refines the limit's risk further, if its error is not small beside the gap. What is gained is kept, converged or not.
fn tighten_risk(comparison: &mut Comparison, problem: &Problem, monitor: &dyn Monitor) -> Result<(), Refusal> {
    if risk_excess(comparison) <= 1.0
        || comparison.limit.status != Status::Ok
        || comparison.t.len() < problem.times.len()
    {
        return Ok(());
    }
    let (error, unit) = (comparison.limit.risk_error.peak(), problem.data.label_unit().powi(2));
    let mut tighter = problem.clone();
    tighter.solver.tolerance = Some((0.7 * error / risk_excess(comparison) / comparison.limit.scale).max(1e-12));
    let refined = Solved::new(Plan::limit(&tighter)?, Stage::Limit, monitor).refined;
    if refined.status == Status::Interrupted {
        comparison.limit.status = refined.status;
    } else if refined.risk.len() == problem.times.len() && unit * refined.error.peak() < error {
        [comparison.limit.risk, comparison.limit.risk_error] =
            [refined.risk, refined.error].map(|curve| curve.iter().map(|risk| unit * risk).collect());
        set_risk_gap(comparison);
    }
    Ok(())
}

fn assemble(limit: Run, network: Run, with: With, state: CouplingState) -> Comparison {
    let sums = state.sums;
    let mut comparison = Comparison {
        t: limit.t[..limit.t.len().min(network.t.len())].to_vec(),
        gap: state.gap,
        gap_error: state.gap_error,
        stride: sums.as_ref().and(state.round.stride),
        bound: sums.as_ref().map(|sums| sums.bound.clone()),
        terms: sums.as_ref().map(|sums| sums.terms.clone()),
        terms_error: sums.map(|sums| sums.error),
        limit,
        ..Comparison::default()
    };
    *(if with == With::Sgd { &mut comparison.sgd } else { &mut comparison.flow }) = Some(network);
    set_risk_gap(&mut comparison);
    comparison.trim();
    comparison
}

fn set_risk_gap(comparison: &mut Comparison) {
    let risks =
        comparison.network().into_iter().flat_map(|network| network.risk.iter().zip(comparison.limit.risk.iter()));
    comparison.gap.risk = risks.map(|(network, limit)| (network - limit).abs()).collect();
    comparison.gap_error.risk = comparison.limit.risk_error.iter().take(comparison.t.len()).copied().collect();
}

/// The largest error over what is allowed. A gap is held to its size at each time, unless that is far below its peak.
fn excess(values: &Curve, errors: &Curve, share: f64, floor: f64) -> f64 {
    let least = floor * values.peak() + 1e-12;
    values
        .iter()
        .zip(errors.iter())
        .map(|(value, error)| error / (share * value.max(least)))
        .map(|ratio| if ratio.is_nan() { f64::INFINITY } else { ratio })
        .fold(0.0, f64::max)
}

/// The two risks cross, so their gap is held to its peak.
fn risk_excess(comparison: &Comparison) -> f64 {
    excess(&comparison.gap.risk, &comparison.gap_error.risk, GAP_SHARE, 1.0)
}

fn distance_excess(gap: &Gap, error: &Gap) -> f64 {
    let distances = [(&gap.function, &error.function), (&gap.rms, &error.rms), (&gap.max, &error.max)];
    distances.map(|(gap, error)| excess(gap, error, GAP_SHARE, 0.02)).into_iter().fold(0.0, f64::max)
}

fn term_excess(terms: &Terms, errors: &Terms) -> f64 {
    terms
        .curves()
        .zip(errors.curves())
        .map(|((_, term), (_, error))| excess(term, error, TERM_SHARE, 0.5))
        .fold(0.0, f64::max)
}
