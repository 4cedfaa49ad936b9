//! What every solver needs to know of the labels before it starts.

use super::hermite::Projection;
use super::scheme::TOLERANCE;
use crate::Refusal;
use crate::model::{InputRule, Problem, Source};
use std::sync::Arc;

/// The error of a mean is this many standard errors, or times the change from a rule with this share of the nodes.
const SAFETY: f64 = 3.0;
const COARSER: f64 = 0.7;
/// The target's coefficients are this many times finer than the tolerance, since no level refines them.
const FINER: f64 = 30.0;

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
    /// For training on this source.
    pub fn new(problem: &Problem, source: Source) -> Result<Self, Refusal> {
        let projection =
            problem.data.population().filter(|population| !population.symmetry().is_binary).and_then(|population| {
                Projection::new(
                    population.target().filter(|target| target.outputs() == 1)?,
                    population.noise,
                    problem.solver.finest(problem.solver.tolerance.unwrap_or(TOLERANCE)) / FINER,
                )
            });
        let mean_square = |rule: InputRule| {
            let square = |label: &[f64]| label.iter().map(|y| y * y).sum();
            let squares: Vec<f64> = rule.samples.y.chunks(rule.samples.outputs()).map(square).collect();
            let (energy, error) = (rule.mean(&squares), rule.standard_error(&squares));
            (energy + rule.noise, SAFETY * error)
        };
        let (energy, error) = match (source, &projection) {
            (Source::Population(population), Some(projection)) if population.symmetry().is_normal => {
                (projection.energy(), projection.energy() * projection.error())
            }
            (Source::Population(population), _) => {
                let [(fine, error), (coarse, _)] =
                    [1.0, COARSER].map(|share| mean_square(population.modest_rule(share)));
                (fine, error + SAFETY * (fine - coarse).abs())
            }
            (Source::Set(samples), _) => mean_square(InputRule::subset(samples, samples.count())),
        };
        if !energy.is_finite() {
            let remedy = "it must be a finite number for every input: look for a log, a root or a division";
            return Err(Refusal::new("data.target", "the target has no finite mean square", remedy));
        }
        let (zero_risk, zero_risk_error) =
            problem.loss.at_zero(problem.data.outputs()).map_or((energy, error), |risk| (risk, 0.0));
        let projection = projection.filter(|projection| projection.energy().is_finite()).map(Arc::new);
        Ok(Self { scale: if zero_risk > 0.0 { zero_risk } else { 1.0 }, zero_risk, zero_risk_error, projection })
    }
}
