//! Trains many seeds of one size, and measures how far their risks are from the limit's.

use super::model::Size;
use crate::driver::Training;
use crate::measure::RiskEvaluator;
use crate::model::{Cloud, Problem};
use crate::numerics::curve::interpolate;
use crate::numerics::parallel::SECOND;
use crate::outcome::Run;
use crate::potential::Summary;
use crate::{Monitor, Refusal};
use ndarray::Array2;
use rayon::prelude::*;

/// The error allowed in evaluating a risk (two standard errors, if it is sampled), as a share of the distance measured.
const PROBE_SHARE: f64 = 0.2;
/// A probe's work is sought from this share of a run's up to the run's own, and at least between these.
const LEAST_PROBE: f64 = 1.0 / 16.0;
const PROBE_WORK: (f64, f64) = (0.001 * SECOND, 0.5 * SECOND);
/// It is tried at so many times.
const PROBE_TIMES: usize = 8;
/// A run has blown up if it strays by this many times the largest risk.
const BLOWN_UP: f64 = 100.0;

/// How to measure a risk curve. An evaluator that samples uses the same inputs for every network, so most of its error is
/// the same for all, and a finer evaluator can find that on one of them.
pub struct RiskProbe {
    /// For one curve.
    pub work: f64,
    /// That common error, at each time.
    bias: Vec<f64>,
    /// The work that went into finding all this.
    pub spent: f64,
}

pub struct SeedRunner<'a> {
    pub problem: &'a Problem,
    pub summary: Summary,
    /// At more times than the problem's, since SGD moves those to its steps.
    pub limit: &'a Run,
    pub monitor: &'a dyn Monitor,
}

impl SeedRunner<'_> {
    fn sized(&self, size: Size, seed: u64) -> Problem {
        let mut problem = self.problem.with_width(size.width);
        problem.sgd.seed = seed;
        problem
    }

    /// The work of training one network.
    pub fn work(&self, size: Size) -> f64 {
        let problem = self.sized(size, 0);
        let training = Training::with_step(&problem, self.summary.clone(), size.step, 0, Vec::new());
        training.map_or(f64::INFINITY, |training| training.step_work() * problem.horizon / size.step)
    }

    /// The cheapest probe that resolves the distance `within`, or a run's own if that is larger. One that must cost
    /// less, to keep to `affordable`, adds noise to the distances, which errs on the safe side.
    pub fn probe(&self, size: Size, within: f64, affordable: f64) -> Result<RiskProbe, Refusal> {
        let (training, all) = (self.work(size), &self.problem.times);
        let (least, most) = ((LEAST_PROBE * training).max(PROBE_WORK.0), training.max(PROBE_WORK.1));
        let works: Vec<f64> = std::iter::successors(Some(least), |&work| (work < most).then_some(2.0 * work)).collect();
        // Two networks at a few of the times tell.
        let few: Vec<f64> = all.iter().copied().step_by(all.len().div_ceil(PROBE_TIMES)).collect();
        let [reference, other] = [0, 1].map(|index| self.sized(size, self.problem.sgd.seed.wrapping_add(index)));
        let train = |problem| self.train(problem, size.step, &few, Clone::clone);
        let (first, second) = rayon::join(|| train(&reference), || train(&other));
        let (first, second) = (first?, second?);
        let (mut differences, mut allowed) = (Vec::<Vec<f64>>::new(), 0.0);
        for &work in works.iter().take_while(|_| !self.monitor.cancelled()) {
            let evaluator = self.evaluator(size, work);
            let both = |(first, second)| (self.distance(&evaluator, first), self.distance(&evaluator, second));
            let estimates: Vec<_> = first.par_iter().zip(&second).map(both).collect();
            differences.push(estimates.iter().map(|(first, second)| first.0 - second.0).collect());
            let distance = estimates.iter().map(|((distance, error), _)| distance.abs() - error).fold(within, f64::max);
            allowed = PROBE_SHARE * distance;
            if estimates.iter().all(|((_, error), _)| *error <= allowed) {
                break;
            }
        }
        let fine = differences.len().saturating_sub(1);
        let agrees =
            |level: &usize| differences[*level].iter().zip(&differences[fine]).all(|(x, y)| (x - y).abs() <= allowed);
        let rough = (0..fine).rev().take_while(agrees).last().unwrap_or(fine);
        let rough = rough.min(works.partition_point(|&work| work <= affordable).saturating_sub(1));
        let mut probe = RiskProbe { work: works[rough], bias: Vec::new(), spent: 2.0 * training + 0.4 * works[fine] };
        if rough < fine {
            probe.spent += training + works[rough] + works[fine];
            let [rough, fine] = [rough, fine].map(|level| self.evaluator(size, works[level]));
            let bias = |network: &_| self.distance(&rough, network).0 - self.distance(&fine, network).0;
            probe.bias = self.train(&reference, size.step, all, bias)?;
        }
        Ok(probe)
    }

    fn evaluator(&self, size: Size, work: f64) -> RiskEvaluator {
        RiskEvaluator::of_training(self.problem, &self.summary, size.width, work / self.problem.times.len() as f64)
    }

    /// R − `limit`, and the error of R, in the labels' own units.
    fn distance(&self, evaluator: &RiskEvaluator, (limit, neurons): &(f64, Cloud)) -> (f64, f64) {
        let (estimate, unit) = (evaluator.estimate(neurons), self.problem.data.label_unit().powi(2));
        (unit * estimate.risk - limit, unit * estimate.error)
    }

    /// R_sgd − R_limit, with a row for each seed and a column for each time. It is infinite once a run has ended.
    pub fn distances(
        &self,
        size: Size,
        (first, count): (u64, usize),
        probe: &RiskProbe,
    ) -> Result<Array2<f64>, Refusal> {
        let (evaluator, times) = (self.evaluator(size, probe.work), &self.problem.times);
        let one = |index: usize| {
            let problem = self.sized(size, first.wrapping_add(index as u64));
            self.train(&problem, size.step, times, |network| self.distance(&evaluator, network).0)
        };
        let rows = (0..count).into_par_iter().map(one).collect::<Result<Vec<_>, _>>()?;
        let entry = |(seed, t): (usize, usize)| {
            let bias = probe.bias.get(t).copied().filter(|bias| bias.is_finite()).unwrap_or(0.0);
            rows[seed].get(t).map(|distance| distance - bias).filter(|distance| distance.is_finite())
        };
        Ok(Array2::from_shape_fn((count, times.len()), |index| entry(index).unwrap_or(f64::INFINITY)))
    }

    /// Whether no run blew up.
    pub fn is_sound(&self, distances: &Array2<f64>) -> bool {
        distances.iter().all(|distance| distance.abs() < BLOWN_UP * self.limit.risk.peak().max(self.limit.scale))
    }

    /// What `look` makes of the limit's risk and the neurons, at the step nearest to each time, until the run ends.
    fn train<T>(
        &self,
        problem: &Problem,
        h: f64,
        times: &[f64],
        look: impl Fn(&(f64, Cloud)) -> T,
    ) -> Result<Vec<T>, Refusal> {
        let training = Training::with_step(problem, self.summary.clone(), h, 0, Vec::new())?;
        Ok(training.with_trainer(&training.start(), None, self.monitor, |trainer| {
            let visit = |t: &f64| {
                let steps = (t / h).round() as u64;
                let iterate = training.reach(trainer, steps, self.monitor).filter(|_| trainer.is_finite())?;
                Some(look(&(
                    interpolate(&self.limit.t, &self.limit.risk, training.time(steps)),
                    training.model(&iterate.neurons).into_owned(),
                )))
            };

            times.iter().map_while(visit).collect()
        }))
    }
}
