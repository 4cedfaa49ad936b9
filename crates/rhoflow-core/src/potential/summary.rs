//! What every solver needs to know of the labels before it starts.

use super::hermite::Projection;
use super::scheme::TOLERANCE;
use crate::Refusal;
use crate::model::{InputRule, Loss, Problem, Source};
use std::sync::Arc;

/// The error of a mean is this many standard errors, or times the change from a rule with this share of the nodes.
const SAFETY: f64 = 3.0;
const COARSER: f64 = 0.7;
/// The target's coefficients are this many times finer than the tolerance, since no level refines them.
const FINER: f64 = 30.0;

#[derive(Clone)]
pub struct Summary {
    /// The mean size of the loss of the predictor f = 0, or 1 if that is 0.
    pub scale: f64,
    /// That risk itself, and how far it may be off.
    pub zero_risk: f64,
    pub zero_risk_error: f64,
    /// The target's Hermite coefficients, for inputs that are Gaussian or on a sphere, if they can be had.
    pub projection: Option<Arc<Projection>>,
}

impl Summary {
    /// For training on this source.
    pub fn new(problem: &Problem, source: Source) -> Result<Self, Refusal> {
        // Under a covariance the coefficients are those of the whitened target.
        let white = problem.data.population().map(|population| population.whitened());
        let projection = white.filter(|population| !population.symmetry().is_binary).and_then(|population| {
            Projection::new(
                population.target().filter(|target| target.outputs() == 1)?,
                population.noise,
                problem.solver.finest(problem.solver.tolerance.unwrap_or(TOLERANCE)) / FINER,
            )
        });
        let is_normal = source.population().is_some_and(|population| population.whitened().symmetry().is_normal);
        let energy = match &projection {
            Some(projection) if is_normal => Mean::of_energy(projection),
            _ => Mean::at_zero(&Loss::Squared, source),
        };
        if !energy.value.is_finite() {
            let remedy = "it must be a finite number for every input: look for a log, a root or a division";
            return Err(Refusal::new("data.target", "the target has no finite mean square", remedy));
        }
        let zero = match problem.loss.at_zero(problem.data.outputs()) {
            Some(value) => Mean { value, size: value, error: 0.0 },
            None if problem.loss == Loss::Squared => energy,
            None => Mean::at_zero(&problem.loss, source),
        };
        if !zero.value.is_finite() {
            let remedy = "it must be defined for every label and prediction: look for a log, a root or a division";
            return Err(Refusal::new("train.loss", "the loss is not finite at f = 0", remedy));
        }
        let projection = projection.filter(|projection| projection.energy().is_finite()).map(Arc::new);
        let scale = if zero.size > 0.0 { zero.size } else { 1.0 };
        Ok(Self { scale, zero_risk: zero.value, zero_risk_error: zero.error, projection })
    }
}

/// The mean of a loss, that of its absolute value, and the error of the first.
struct Mean {
    value: f64,
    size: f64,
    error: f64,
}

impl Mean {
    fn of_energy(projection: &Projection) -> Self {
        let value = projection.energy();
        Self { value, size: value, error: value * projection.error() }
    }

    /// At f = 0.
    fn at_zero(loss: &Loss, source: Source) -> Self {
        let on = |rule: InputRule| {
            let (labels, outputs) = (&rule.samples.y, rule.samples.outputs());
            let losses = loss.values(outputs, labels, &vec![0.0; labels.len()], rule.noise);
            let size = rule.mean(&Vec::from_iter(losses.iter().map(|loss| loss.abs())));
            Self { value: rule.mean(&losses), size, error: SAFETY * rule.standard_error(&losses) }
        };
        match source {
            Source::Population(population) => {
                let [fine, coarse] = [1.0, COARSER].map(|share| on(population.whitened().modest_rule(share)));
                Self { error: fine.error + SAFETY * (fine.value - coarse.value).abs(), ..fine }
            }
            Source::Set(samples) => on(InputRule::subset(samples, samples.count())),
        }
    }
}
