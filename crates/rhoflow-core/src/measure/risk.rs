//! The risk of one network, within a budget of work: exact where that is affordable, and otherwise sampled.

use super::exact::ExactRisk;
use super::sampling::{affordable_samples, field_on};
use crate::model::{Cloud, Decision, InputRule, Loss, Population, Problem, SCALAR, Source, Space};
use crate::numerics::random::Purpose;
use crate::potential::{Field, Misses, Potential, Scheme, Summary, Whiten, full_scheme};
use ndarray::s;
use std::sync::Arc;

/// The share of a budget that a finite training set takes. The rest is for its test.
const TRAINING_SHARE: f64 = 0.6;

pub struct RiskEvaluator {
    way: Way,
    /// If the labels are classes.
    decision: Option<Decision>,
    /// The inputs that the classification error is counted on, if the way has none.
    counted_on: Option<Field>,
    /// Under a covariance: what gives the neurons that the way is for.
    whiten: Option<Whiten>,
}

enum Way {
    Exact(ExactRisk),
    /// R = R(E[f | z]) + ½·E(f(x) − f(x′))², where x and x′ share z. Only the second part, which is small, is sampled.
    Split(ExactRisk, Space, Field),
    Inputs(Field),
}

pub struct RiskEstimate {
    pub risk: f64,
    pub error: f64,
    pub misses: Option<Misses>,
}

/// About `count` draws, in pairs that share their relevant part.
fn pairs_of_draws(population: &Population, count: usize) -> InputRule {
    let space = population.space();
    let mut samples = population.samples(population.fitting_draws(count), 0, Purpose::Evaluation);
    let (first, mut second) =
        samples.x.multi_slice_mut((s![0..;2, ..space.basis.ncols()], s![1..;2, ..space.basis.ncols()]));
    let shift = (&first - &second).dot(&space.basis.t()).dot(&space.basis);
    second += &shift;
    InputRule::of_samples(Arc::new(samples))
}

impl RiskEvaluator {
    /// On what networks of `width` neurons train on, with this `budget` for each estimate and its test.
    pub fn of_training(problem: &Problem, summary: &Summary, width: usize, budget: f64) -> Self {
        let share = if problem.data.set().is_some() { TRAINING_SHARE } else { 1.0 };
        Self::new(problem, summary, problem.data.training(), width, share * budget)
    }

    pub fn test_budget(budget: f64) -> f64 {
        (1.0 - TRAINING_SHARE) * budget
    }

    pub fn new(problem: &Problem, summary: &Summary, source: Source, width: usize, budget: f64) -> Self {
        let is_series = problem.loss == Loss::Squared && problem.layout() == SCALAR && !problem.is_linearized;
        if let Some(population) = source.population().filter(|_| is_series)
            && let Some(whitening) = population.law.whitening()
        {
            let white = Self::new(problem, summary, Source::Population(&population.whitened()), width, budget);
            return Self { whiten: Some(Whiten(whitening.full.clone())), ..white };
        }
        let sampled = |budget: f64| field_on(problem, source.inputs(affordable_samples(problem, width, budget), 0));
        let exactly = |population: &Population| {
            let scheme = full_scheme(problem, summary, source, None);
            // A risk takes half the pairs of a force, and half the work for each.
            let is_affordable =
                |scheme: &dyn Scheme| ExactRisk::cost(scheme, 1, width).is_some_and(|cost| cost <= 4.0 * budget);
            if !scheme.is_sampled() && is_affordable(&*scheme) {
                return Some(Way::Exact(ExactRisk::new(scheme, summary.scale, width, 8.0 * budget)));
            }
            let exact = ExactRisk::new(
                scheme.conditional().filter(|scheme| is_affordable(&**scheme))?,
                summary.scale,
                width,
                2.0 * budget,
            );
            let pairs = pairs_of_draws(population, affordable_samples(problem, width, 0.6 * budget));
            Some(Way::Split(exact, population.space(), field_on(problem, pairs)))
        };
        let (exact, decision) = (source.population().and_then(exactly), problem.decision());
        let counted_on = (decision.is_some() && exact.is_some()).then(|| sampled(0.5 * budget));
        Self { way: exact.unwrap_or_else(|| Way::Inputs(sampled(budget))), decision, counted_on, whiten: None }
    }

    pub fn estimate(&self, neurons: &Cloud) -> RiskEstimate {
        let white = self.whiten.as_ref().map(|whiten| whiten.cloud(neurons.view()));
        let neurons = white.as_ref().unwrap_or(neurons);
        let count =
            |field: &Field, predictions: &[f64]| self.decision.map(|decision| field.misses(predictions, decision));
        let mut misses = self.counted_on.as_ref().and_then(|field| count(field, &field.predictions(neurons.view())));
        let (risk, error) = match &self.way {
            Way::Exact(exact) => exact.risk(neurons),
            Way::Split(exact, space, pairs) => {
                let (conditional, error) = exact.risk(&space.reduce_cloud(neurons));
                let halves: ndarray::Array1<f64> = pairs
                    .predictions(neurons.view())
                    .as_chunks()
                    .0
                    .iter()
                    .map(|[f, g]| 0.5 * (f - g) * (f - g))
                    .collect();
                (
                    conditional + halves.mean().unwrap_or(0.0),
                    error + 2.0 * halves.std(1.0) / (halves.len() as f64).sqrt(),
                )
            }
            Way::Inputs(field) => {
                let predictions = field.predictions(neurons.view());
                misses = count(field, &predictions);
                let estimate = field.score(&predictions);
                (estimate.risk, 2.0 * estimate.standard_error)
            }
        };
        RiskEstimate { risk, error, misses }
    }

    /// About the work of an estimate for so many neurons.
    pub fn work(&self, width: usize) -> f64 {
        match &self.way {
            Way::Exact(exact) => exact.work(width),
            Way::Split(exact, _, pairs) => exact.work(width) + pairs.work(0, width),
            Way::Inputs(field) => field.work(0, width),
        }
    }

    /// Whether more work would change nothing.
    pub fn is_exact(&self) -> bool {
        match &self.way {
            Way::Exact(_) => true,
            Way::Split(..) => false,
            Way::Inputs(field) => field.inputs().is_whole(),
        }
    }

    /// The predictor on the inputs that the risk is sampled at, if it is.
    pub fn sample(&self) -> Option<&Field> {
        if let Way::Inputs(field) = &self.way { Some(field) } else { None }
    }

    pub fn describe(&self) -> String {
        match &self.way {
            Way::Exact(_) => "exact".to_owned(),
            Way::Split(_, _, pairs) => {
                format!("exact in z, and sampled at {} inputs in the rest", pairs.inputs().count())
            }
            Way::Inputs(field) if field.inputs().is_whole() => "exact".to_owned(),
            Way::Inputs(field) => format!("sampled at {} inputs", field.inputs().count()),
        }
    }
}
