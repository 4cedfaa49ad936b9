//! What every solver needs to know of the labels before it starts.

use crate::Refusal;
use crate::model::{Data, Inputs, Loss, Population, Problem, Source};
use crate::potential::{InputRule, Projection};
use std::sync::Arc;

/// The error of a mean is this many standard errors, or times the change from a coarser rule.
const SAFETY: f64 = 3.0;
/// The nodes along each axis of a modest rule, in one direction and in two, and the draws of one in more.
const MODEST_NODES: [usize; 2] = [512, 96];
const MODEST_DRAWS: usize = 1 << 14;

#[derive(Clone)]
pub struct Summary {
    /// The risk of the predictor f = 0, or 1 if that is 0.
    pub scale: f64,
    /// That risk itself, and how far it may be off.
    pub zero_risk: f64,
    pub zero_risk_error: f64,
    /// The target's Hermite coefficients, for inputs that are Gaussian or on a sphere, if they can be had.
    pub projection: Option<Arc<Projection>>,
}

impl Summary {
    /// For training on `population`, or else on the problem's finite set.
    pub fn new(problem: &Problem, population: Option<&Population>) -> Result<Self, Refusal> {
        let projection = match problem.data.population().map(|population| (&population.source, population.noise)) {
            Some((Source::Labelled(Inputs::Gaussian | Inputs::Sphere, target), noise)) => {
                Projection::new(target, noise, problem.solver.tolerance.unwrap_or(super::TOLERANCE) / 30.0)
            }
            _ => None,
        };
        let mean_square = |rule: InputRule| {
            let squares: Vec<f64> = rule.samples.y.iter().map(|y| y * y).collect();
            let (energy, error) = (rule.mean(&squares), rule.standard_error(&squares));
            (energy + rule.noise, SAFETY * error)
        };
        let (energy, error) = match (population, &projection, &problem.data) {
            (Some(population), Some(projection), _) if population.gaussian_target().is_some() => {
                (projection.energy(), projection.energy() * projection.error())
            }
            (Some(population), ..) => {
                let [(fine, error), (coarse, _)] = [1.0, 0.7].map(|share| mean_square(modest_rule(population, share)));
                (fine, error + SAFETY * (fine - coarse).abs())
            }
            (None, _, Data::Finite(set)) => mean_square(InputRule::subset(&set.training, set.training.y.len())),
            (None, ..) => (0.0, 0.0),
        };

        if !energy.is_finite() {
            let remedy = "it must be a finite number for every input: look for a log, a root or a division";
            return Err(Refusal::new("data.target", "the target has no finite mean square", remedy));
        }
        let (zero_risk, zero_risk_error) =
            if problem.loss == Loss::Logistic { (std::f64::consts::LN_2, 0.0) } else { (energy, error) };
        let projection = projection.filter(|projection| projection.energy().is_finite()).map(Arc::new);
        Ok(Self { scale: if zero_risk > 0.0 { zero_risk } else { 1.0 }, zero_risk, zero_risk_error, projection })
    }
}

/// A rule that gives means of the label to a few digits, with this `share` of its usual nodes.
pub fn modest_rule(population: &Population, share: f64) -> InputRule {
    let product = |nodes: usize| InputRule::quadrature(population, ((share * nodes as f64) as usize, 8.0), (1, 8.0));
    match (&population.source, population.space().relevant()) {
        (Source::Mixture(_), _) => InputRule::quadrature(population, (1, 8.0), (1, 8.0)),
        (Source::Labelled(Inputs::Hypercube, _), 0..=14) | (_, 0..=1) => product(MODEST_NODES[0]),
        (_, 2) => product(MODEST_NODES[1]),
        _ => InputRule::sampled(population, (share * MODEST_DRAWS as f64) as usize, 0),
    }
}
