//! The exact risk of a network: a scheme whose levels are raised until a few of the neurons see no change.

use crate::model::{Cloud, Problem};
use crate::numerics::parallel::SECOND;
use crate::potential::{Optimum, Potential, Scheme, Summary, full_scheme};
use crate::refine::{Accuracy, Axis, Levels};
use std::sync::{Arc, OnceLock};

/// The error sought in an exact risk, relative to the scale.
const PRECISION: f64 = 1e-6;
const LEVELS: usize = 12;
/// How many neurons try out each level of an exact risk.
const TRIAL_NEURONS: usize = 96;
/// The most work of a force on the whole network, which cannot be interrupted.
const FORCE_WORK: f64 = 0.2 * SECOND;

pub struct ExactRisk {
    scheme: Arc<dyn Scheme>,
    potentials: Vec<OnceLock<Box<dyn Potential>>>,
    scale: f64,
}

impl ExactRisk {
    /// That of what the network trains on.
    pub fn of_training(problem: &Problem, summary: &Summary) -> Self {
        Self::new(
            full_scheme(problem, summary, problem.data.training(), None),
            summary.scale,
            problem.init.width(),
            FORCE_WORK,
        )
    }

    /// With the levels whose force on `width` neurons costs less than `budget` with its trials, but at least two.
    pub fn new(scheme: Arc<dyn Scheme>, scale: f64, width: usize, budget: f64) -> Self {
        let cost = |level: usize, width: usize| Self::cost(&*scheme, level, width);
        let trials = |level: usize| (0..=level).map(|tried| cost(tried, width.min(TRIAL_NEURONS))).sum::<Option<f64>>();
        let affordable =
            |&level: &usize| cost(level, width).zip(trials(level)).is_some_and(|(own, trials)| own + trials <= budget);
        let refinable = !scheme.axes().is_empty() && !scheme.is_sampled();
        let count = if refinable { 2 + (2..LEVELS).take_while(affordable).count() } else { 1 };
        Self { scheme, potentials: (0..count).map(|_| OnceLock::new()).collect(), scale }
    }

    fn levels(level: usize) -> Levels {
        Levels::default()
            .moved(Axis::Degree, level as i32)
            .moved(Axis::Bandwidth, level as i32 / 4 - 1)
            .moved(Axis::Samples, 2)
    }

    pub fn cost(scheme: &dyn Scheme, level: usize, width: usize) -> Option<f64> {
        scheme.cost(&Self::levels(level), Accuracy::new(PRECISION), width)
    }

    fn potential(&self, level: usize) -> &dyn Potential {
        &**self.potentials[level].get_or_init(|| self.scheme.potential(&Self::levels(level), Accuracy::new(PRECISION)))
    }

    /// The potential that these neurons need, and the error that it leaves in their risk.
    pub fn settle(&self, neurons: &Cloud) -> (&dyn Potential, f64) {
        let (level, error) = self.level_for(neurons);
        (self.potential(level), error)
    }

    /// For second derivatives, whose series converge more slowly than the risk's: the best that is affordable, and one of
    /// about half its degree unless there is no series.
    pub fn finest(&self) -> (&dyn Potential, Option<&dyn Potential>) {
        let last = self.potentials.len() - 1;
        (self.potential(last), (last > 0).then(|| self.potential(last.saturating_sub(2))))
    }

    fn level_for(&self, neurons: &Cloud) -> (usize, f64) {
        let floor = self.scale * (self.scheme.error() + 0.01 * PRECISION);
        if self.potentials.len() == 1 {
            return (0, floor);
        }
        // Every so many neurons, in pairs, so that a paired start stays paired.
        let stride = 2 * neurons.count().div_ceil(TRIAL_NEURONS);
        let picked: Vec<usize> = (0..neurons.count()).filter(|index| index % stride < 2).collect();
        let trial = Cloud::uniform(neurons.theta.select(ndarray::Axis(1), &picked));
        let (mut risk, mut level) = (self.potential(0).risk(trial.view()), 1);
        loop {
            let change = (std::mem::replace(&mut risk, self.potential(level).risk(trial.view())) - risk).abs();
            if change <= PRECISION * self.scale || change.is_nan() || level + 1 == self.potentials.len() {
                return (level, 2.0 * change + floor);
            }
            level += 1;
        }
    }

    /// The same neurons with the best a under this λ, by the potential that they then need. Their own a plays no part.
    pub fn optimum(&self, neurons: &Cloud, outputs: usize, decay: f64) -> Cloud {
        let mut best = neurons.clone();
        best.theta.slice_mut(ndarray::s![..outputs, ..]).fill(0.0);
        let mut solved_at = None;
        while let (level, _) = self.level_for(&best)
            && Some(level) > solved_at
        {
            (best, solved_at) = (Optimum(decay).of(self.potential(level), best.view()), Some(level));
        }
        best
    }

    /// The work of that for `width` neurons.
    pub fn optimum_work(&self, width: usize) -> f64 {
        Optimum::work(width as f64, self.features()) + self.work(width)
    }

    fn features(&self) -> Option<f64> {
        self.scheme.features(&Self::levels(0), Accuracy::new(PRECISION))
    }

    pub fn risk(&self, neurons: &Cloud) -> (f64, f64) {
        let (potential, error) = self.settle(neurons);
        (potential.risk(neurons.view()), error)
    }

    pub fn is_sampled(&self) -> bool {
        self.scheme.is_sampled()
    }

    /// The work of the force on a network of `width` neurons.
    pub fn work(&self, width: usize) -> f64 {
        Self::cost(&*self.scheme, 1, width).unwrap_or(f64::INFINITY)
    }

    pub fn describe(&self) -> String {
        self.scheme.describe(&Self::levels(0))
    }
}
