//! The risk of one network, within a budget of work: exact where that is affordable, and otherwise sampled.

use super::checks::{self, Claim, Failure};
use super::plan::{Accuracy, Scheme, Summary};
use super::refine::{Axis, Levels};
use crate::model::{Cloud, Data, Population, Problem, Samples, Space, Test};
use crate::numerics::random::Purpose;
use crate::outcome::Run;
use crate::potential::{Field, InputRule, Potential};
use ndarray::s;
use std::sync::{Arc, OnceLock};

/// The error sought in an exact risk, relative to the scale.
const PRECISION: f64 = 1e-6;
const LEVELS: usize = 12;
/// How many neurons try out each level of an exact risk.
const TRIAL_NEURONS: usize = 96;
const FEWEST_SAMPLES: usize = 48;
const MOST_SAMPLES: usize = 1 << 16;
/// The seed of inputs that no solver and no judge has seen.
pub const FRESH_SEED: u64 = 1 << 24;

/// Judges a network on what it trains on and, with a finite training set, on its test set or population.
pub struct Judges<'a> {
    pub training: Judge<'a>,
    test: Option<Judge<'a>>,
}

pub struct Judge<'a> {
    way: Way<'a>,
    /// With two classes: the value between their labels.
    threshold: Option<f64>,
    /// The inputs that the classification error is counted on, if the way has none.
    counted_on: Option<Field>,
}

enum Way<'a> {
    Exact(Exact<'a>),
    /// R = R(E[f | z]) + ½·E(f(x) − f(x′))², where x and x′ share z. Only the second part, which is small, is sampled.
    Split(Exact<'a>, Space, Field),
    Inputs(Field),
}

pub struct Verdict {
    pub risk: f64,
    pub error: f64,
    pub classification_error: Option<f64>,
}

/// A scheme whose levels are raised until a few of the neurons see no change.
pub struct Exact<'a> {
    scheme: Box<Scheme<'a>>,
    potentials: Vec<OnceLock<Box<dyn Potential>>>,
    scale: f64,
}

impl<'a> Exact<'a> {
    /// With the levels whose force on `width` neurons costs less than `budget`, but at least two.
    pub fn new(scheme: Scheme<'a>, scale: f64, width: usize, budget: f64) -> Self {
        let affordable = |&level: &usize| Self::cost(&scheme, level, width).is_some_and(|cost| cost <= budget);
        let refinable = !scheme.axes().is_empty() && !scheme.is_sampled();
        let count = if refinable { 2 + (2..LEVELS).take_while(affordable).count() } else { 1 };
        Self { scheme: Box::new(scheme), potentials: (0..count).map(|_| OnceLock::new()).collect(), scale }
    }

    fn levels(level: usize) -> Levels {
        Levels::default()
            .moved(Axis::Degree, level as i32)
            .moved(Axis::Bandwidth, level as i32 / 4 - 1)
            .moved(Axis::Samples, 2)
    }

    fn cost(scheme: &Scheme, level: usize, width: usize) -> Option<f64> {
        scheme.cost(&Self::levels(level), Accuracy::new(PRECISION), width)
    }

    fn potential(&self, level: usize) -> &dyn Potential {
        &**self.potentials[level].get_or_init(|| self.scheme.potential(&Self::levels(level), Accuracy::new(PRECISION)))
    }

    /// The potential that these neurons need, and the error that it leaves in their risk.
    pub fn settle(&self, neurons: &Cloud) -> (&dyn Potential, f64) {
        let floor = self.scale * (self.scheme.error() + 0.01 * PRECISION);
        if self.potentials.len() == 1 {
            return (self.potential(0), floor);
        }
        // Every so many neurons, in pairs, so that a paired start stays paired.
        let stride = 2 * neurons.count().div_ceil(TRIAL_NEURONS);
        let picked: Vec<usize> = (0..neurons.count()).filter(|index| index % stride < 2).collect();
        let trial = Cloud::uniform(neurons.theta.select(ndarray::Axis(1), &picked));
        let (mut risk, mut level) = (self.potential(0).risk(trial.view()), 1);
        loop {
            let change = (std::mem::replace(&mut risk, self.potential(level).risk(trial.view())) - risk).abs();
            if change <= PRECISION * self.scale || change.is_nan() || level + 1 == self.potentials.len() {
                return (self.potential(level), 2.0 * change + floor);
            }
            level += 1;
        }
    }

    fn risk(&self, neurons: &Cloud) -> (f64, f64) {
        let (potential, error) = self.settle(neurons);
        (potential.risk(neurons.view()), error)
    }

    pub fn is_sampled(&self) -> bool {
        self.scheme.is_sampled()
    }

    /// The work of the force on a network of `width` neurons.
    pub fn work(&self, width: usize) -> f64 {
        Self::cost(&self.scheme, 1, width).unwrap_or(f64::INFINITY)
    }

    pub fn describe(&self) -> String {
        self.scheme.describe(&Self::levels(0))
    }
}

/// How many inputs a network of `width` neurons can predict within `budget`.
pub fn affordable_samples(problem: &Problem, width: usize, budget: f64) -> usize {
    ((budget / work_of_input(problem, width)) as usize).max(FEWEST_SAMPLES)
}

fn work_of_input(problem: &Problem, width: usize) -> f64 {
    width.max(16) as f64 * (problem.data.dim().value() + problem.activation.tape().work() + 10.0) + 400.0
}

/// The predictor of a network at these inputs.
pub fn field_on(problem: &Problem, inputs: InputRule) -> Field {
    Field::full(inputs, &problem.activation, problem.alpha, problem.loss)
}

/// About `count`, as far as that many draws fit in memory.
fn within_memory(population: &Population, count: usize) -> usize {
    count.min(MOST_SAMPLES).min(FEWEST_SAMPLES.max(20_000_000 / population.dim.value() as usize)).next_multiple_of(2)
}

/// About `count` draws, the same for every network.
pub fn draws(population: &Population, count: usize) -> InputRule {
    InputRule::drawn(population, within_memory(population, count), 0)
}

/// About `count` inputs: draws if they may come `from_population` and there is one, and else rows of the training set.
pub fn inputs(data: &Data, from_population: bool, count: usize) -> InputRule {
    match (data, data.population().filter(|_| from_population)) {
        (_, Some(population)) | (Data::Population(population), _) => draws(population, count),
        (Data::Finite(set), None) => InputRule::subset(&set.training, count),
    }
}

/// Checks a claim about a network's risk on the population by sampling, at first within a `budget`.
pub fn check_on_fresh_inputs(
    problem: &Problem,
    summary: &Summary,
    population: &Population,
    network: &Cloud,
    (claim, budget): (Claim, f64),
) -> Option<Failure> {
    checks::fresh_inputs(summary, claim, (budget, work_of_input(problem, network.count())), |count, _| {
        let field = field_on(problem, InputRule::drawn(population, within_memory(population, count), FRESH_SEED));
        let predictions = field.predictions(network.view());
        (field, predictions)
    })
}

/// About `count` draws, in pairs that share their relevant part.
fn pairs_of_draws(population: &Population, count: usize) -> InputRule {
    let (space, dim) = (population.space(), population.dim.value() as usize);
    let mut samples = population.samples(within_memory(population, count), dim, 0, Purpose::Evaluation);
    let (first, mut second) =
        samples.x.multi_slice_mut((s![0..;2, ..space.basis.ncols()], s![1..;2, ..space.basis.ncols()]));
    let shift = (&first - &second).dot(&space.basis.t()).dot(&space.basis);
    second += &shift;
    InputRule::of_samples(Arc::new(samples))
}

impl<'a> Judge<'a> {
    fn of_set(problem: &Problem, samples: &Arc<Samples>, width: usize, budget: f64) -> Self {
        let used = InputRule::subset(samples, affordable_samples(problem, width, budget));
        Self {
            way: Way::Inputs(field_on(problem, used)),

            threshold: super::classes::threshold(problem),
            counted_on: None,
        }
    }

    fn of_population(
        problem: &'a Problem,
        summary: &Summary,
        population: &Population,
        width: usize,
        budget: f64,
    ) -> Self {
        let (scheme, threshold) =
            (Scheme::full(problem, summary, Some(population)), super::classes::threshold(problem));
        let drawn = |budget: f64| draws(population, affordable_samples(problem, width, budget));
        // A risk takes half the pairs of a force, and half the work for each.
        let is_affordable = |scheme: &Scheme| Exact::cost(scheme, 1, width).is_some_and(|cost| cost <= 4.0 * budget);
        let way = match scheme.conditional() {
            _ if !scheme.is_sampled() && is_affordable(&scheme) => {
                Way::Exact(Exact::new(scheme, summary.scale, width, 8.0 * budget))
            }
            Some(conditional) if is_affordable(&conditional) => {
                let pairs = pairs_of_draws(population, affordable_samples(problem, width, 0.6 * budget));
                let exact = Exact::new(conditional, summary.scale, width, 2.0 * budget);
                Way::Split(exact, population.space(), field_on(problem, pairs))
            }
            _ => Way::Inputs(field_on(problem, drawn(budget))),
        };

        let counted_on =
            (threshold.is_some() && !matches!(way, Way::Inputs(..))).then(|| field_on(problem, drawn(0.5 * budget)));
        Self { way, threshold, counted_on }
    }

    pub fn verdict(&self, neurons: &Cloud) -> Verdict {
        let count = |field: &Field, predictions: &[f64]| {
            self.threshold.map(|threshold| field.classification_error(predictions, threshold))
        };
        let mut classification_error =
            self.counted_on.as_ref().and_then(|field| count(field, &field.predictions(neurons.view())));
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
                classification_error = count(field, &predictions);
                let estimate = field.score(&predictions);
                (estimate.risk, 2.0 * estimate.standard_error)
            }
        };
        Verdict { risk, error, classification_error }
    }

    fn is_exact(&self) -> bool {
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

impl<'a> Judges<'a> {
    /// For networks of `width` neurons, with this `budget` for each verdict.
    pub fn new(problem: &'a Problem, summary: &Summary, width: usize, budget: f64) -> Self {
        let training = match &problem.data {
            Data::Population(population) => Judge::of_population(problem, summary, population, width, budget),
            Data::Finite(set) => Judge::of_set(problem, &set.training, width, 0.6 * budget),
        };
        Self { training, test: Self::for_test(problem, summary, width, 0.4 * budget) }
    }

    /// The judge of what a finite training set is tested on.
    pub fn for_test(problem: &'a Problem, summary: &Summary, width: usize, budget: f64) -> Option<Judge<'a>> {
        let Data::Finite(set) = &problem.data else { return None };
        match &set.test {
            Test::None => None,
            Test::Samples(samples) => Some(Judge::of_set(problem, samples, width, budget)),
            Test::Population(population) => Some(Judge::of_population(problem, summary, population, width, budget)),
        }
    }

    /// Whether more work would change no verdict.
    pub fn are_exact(&self) -> bool {
        self.test.iter().chain([&self.training]).all(Judge::is_exact)
    }

    /// Adds a training verdict to the run, and that of the test.
    pub fn record(&self, run: &mut Run, verdict: Verdict, neurons: &Cloud) {
        run.risk.push(verdict.risk);
        run.risk_error.push(verdict.error);
        verdict
            .classification_error
            .into_iter()
            .for_each(|error| run.classification_error.get_or_insert_default().push(error));
        self.test.iter().for_each(|test| test.verdict(neurons).record_as_test(run));
    }
}

impl Verdict {
    pub fn record_as_test(self, run: &mut Run) {
        run.test_risk.get_or_insert_default().push(self.risk);
        run.test_risk_error.get_or_insert_default().push(self.error);
        self.classification_error
            .into_iter()
            .for_each(|error| run.test_classification_error.get_or_insert_default().push(error));
    }
}
