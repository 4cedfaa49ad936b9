//! Follows a network beside its twins, and measures how far they drift apart.

use super::curves::Gap;
use super::sums::TermSums;
use super::terms::{Splitter, Visit};
use super::twins::{Driven, Twins};
use crate::driver::Solved;
use crate::measure::{affordable_samples, field_on};
use crate::model::{Cloud, Source};
use crate::numerics::linalg::squared_distances;
use crate::numerics::parallel::SECOND;
use crate::potential::Field;
use crate::refine::Levels;
use crate::solver::path::SolverState;
use crate::solver::sgd::Iterate;
use crate::{Monitor, Stop};

use serde::{Deserialize, Serialize};

/// How often a comparison has been begun again, and how fine it has become.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub number: usize,
    /// By how many levels the twins' limit is finer than its tolerance needs.
    pub boost: usize,
    /// The steps between *sync points*, where the terms and driven twins see the network; `None` if there are neither.
    pub stride: Option<u64>,
}

/// What a coupling has measured so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CouplingState {
    pub round: Round,
    pub gap: Gap,
    pub gap_error: Gap,
    pub sums: Option<TermSums>,
    /// The step of the latest sync point, and whether it is one that twice the stride skips.
    latest: Option<(u64, bool)>,
    /// Driven twins at the stride in the fine limit, and at twice the stride in the coarse one.
    driven: [Option<Driven>; 2],
}

impl CouplingState {
    pub fn new(round: Round, sums: Option<TermSums>) -> Self {
        Self { round, sums, ..Self::default() }
    }
}

pub struct Coupling<'a> {
    /// In the limit at two levels: they differ by its error.
    fine: Twins<'a>,
    coarse: Twins<'a>,
    /// The network's and the limit's predictor at the same inputs.
    predictors: [Field; 2],
    splitter: Option<Splitter<'a>>,
    state: CouplingState,
}

/// The levels of the coarse twins before any boost: above the limit's own as far as that is cheap.
fn first_levels(limit: &Solved, width: usize) -> Levels {
    let levels = limit.refined.levels.clone();
    if !limit.plan.is_sampled() {
        // One level usually saves training again for the twins' sake.
        return if limit.force_work(width) < 1e-3 * SECOND && limit.plan.carries_tracers() {
            limit.finer_than(&levels)
        } else {
            levels
        };
    }
    // A sample that meets a loose tolerance may be smaller than the network.
    let is_cheap = |levels: &Levels| limit.work_at(levels) < 0.3 * limit.plan.problem.side_budget();
    std::iter::successors(Some(levels.clone()), |levels| Some(limit.finer_than(levels)))
        .take(6)
        .take_while(is_cheap)
        .last()
        .unwrap_or(levels)
}

impl<'a> Coupling<'a> {
    /// Goes on from `state`, which has sums if there is a `splitter` for the terms.
    pub fn new(
        limit: &'a Solved<'a>,
        start: &'a Cloud,
        splitter: Option<Splitter<'a>>,
        state: CouplingState,
        monitor: &'a dyn Monitor,
    ) -> Self {
        let problem = limit.plan.problem;
        let levels =
            (0..state.round.boost).fold(first_levels(limit, start.count()), |levels, _| limit.finer_than(&levels));
        let [fine, coarse] =
            [&limit.finer_than(&levels), &levels].map(|levels| Twins::new(limit, levels, start, monitor));
        let count =
            affordable_samples(problem, start.count(), 0.4 * problem.side_budget() / problem.times.len() as f64)
                .clamp(512, 4096);
        let population = problem.data.population().filter(|_| !limit.plan.scheme.is_finite_set());
        let samples = population.map_or(problem.data.training(), Source::Population).inputs(count, 0);
        let predictors = [field_on(problem, samples.clone()), fine.field_on(samples)];
        Self { fine, coarse, predictors, splitter, state }
    }

    pub fn state(&self) -> &CouplingState {
        &self.state
    }

    /// The step at which it must next see the network. An even number of nearly equal strides lead to the `output`.
    pub fn next_stop(&self, output: u64) -> u64 {
        let Some(stride) = self.state.round.stride else { return output };
        let Some((latest, skipped)) = self.state.latest else { return 0 };
        let (remaining, behind) = (output - latest, u64::from(skipped));
        let strides = (remaining.div_ceil(stride) + behind).next_multiple_of(2) - behind;
        latest + remaining.div_ceil(strides.max(1))
    }

    /// Sees the network at a time on the schedule's clock. If it stops, it has changed nothing.
    pub fn visit(&mut self, elapsed: f64, iterate: &Iterate, is_output: bool) -> Result<(), Stop> {
        let Self { fine, coarse, splitter, state, .. } = self;
        let driven = !fine.limit.plan.carries_tracers();
        let is_coarse = is_output || state.latest.is_none_or(|(_, skipped)| skipped);
        let before = state
            .sums
            .as_ref()
            .and_then(TermSums::latest_elapsed)
            .filter(|_| !driven && splitter.as_ref().is_some_and(Splitter::has_steps));
        let (passed, rough) = rayon::join(
            || fine.pass(before, elapsed),
            || (is_output || (driven && is_coarse)).then(|| coarse.at(elapsed)).transpose(),
        );
        let ((middle, law), rough) = (passed?, rough?);
        state.latest = Some((iterate.steps, !is_coarse));
        for ((twins, law), now) in [(&*fine, Some(&law)), (coarse, rough.as_ref())].into_iter().zip(&mut state.driven) {
            if let Some(law) = law.filter(|_| driven) {
                *now = Some(twins.drive(now.as_ref(), law, elapsed, iterate.noise.as_ref()));
            }
        }
        if let Some((splitter, sums)) = splitter.as_ref().zip(state.sums.as_mut()) {
            let visit =
                Visit { iterate, elapsed, law: &law, driven: state.driven[0].as_ref(), middle, is_coarse, is_output };
            splitter.visit(sums, fine, visit);
        }
        if let Some(rough) = rough.filter(|_| is_output) {
            self.measure(&iterate.neurons, &law, &rough);
        }
        Ok(())
    }

    fn measure(&mut self, neurons: &Cloud, law: &SolverState, rough: &SolverState) {
        let [network, limit] = &self.predictors;
        let (f, unit) = (self.fine.predict(limit, law), self.fine.limit.plan.problem.data.label_unit());
        let distance = |g: Vec<f64>| {
            let squares: Vec<f64> = f.iter().zip(g).map(|(f, g)| (f - g) * (f - g)).collect();
            let outputs = network.inputs().samples.outputs();
            let squares: Vec<f64> = squares.chunks(outputs).map(|squares| squares.iter().sum()).collect();
            unit * network.inputs().mean(&squares).sqrt()
        };

        let add = |gap: &mut Gap, function: f64, squares: Vec<f64>| {
            gap.function.push(function);
            gap.rms.push(neurons.mean(&squares).sqrt());
            gap.max.push(squares.into_iter().fold(0.0, f64::max).sqrt());
        };
        let (gaps, errors) = match &self.state.driven {
            [Some(fine), Some(coarse)] => {
                [&neurons.theta, &coarse.theta].map(|other| squared_distances(fine.theta.view(), other.view())).into()
            }
            _ => (self.fine.squared_gaps(law, neurons), squared_distances(law.carried.view(), rough.carried.view())),
        };
        add(&mut self.state.gap, distance(network.predictions(self.fine.model(neurons).view())), gaps);
        add(&mut self.state.gap_error, distance(self.coarse.predict(limit, rough)), errors);
    }
}
