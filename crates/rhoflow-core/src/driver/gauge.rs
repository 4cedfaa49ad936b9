//! The measure of a risk in which one tolerance serves for both the absolute and the relative one.
//!
//! Above a *knee* it is the risk itself. Below, it is the logarithm of the risk less the label noise, with the same slope
//! at the knee. Refinement works in that measure, so its corrections multiply where the risk is small.

use crate::model::Source;
use crate::numerics::curve::Curve;
use crate::solver::Plan;

/// An excess below this fraction of the scale is rounding.
const ROUNDING: f64 = 1e-15;

#[derive(Clone, Copy)]
pub struct Gauge {
    noise: f64,
    /// The excess over the noise below which the relative tolerance is the tighter one: 0 if there is none.
    knee: f64,
    least: f64,
    allowed: f64,
    relative: Option<f64>,
    /// No risk is below this.
    floor: f64,
}

impl Gauge {
    pub fn of_risk(plan: &Plan) -> Self {
        Self::new(plan, plan.population.as_ref().filter(|_| !plan.scheme.is_finite_set()).map(Source::Population))
    }

    pub fn of_test(plan: &Plan) -> Self {
        Self::new(plan, plan.problem.data.test())
    }

    /// A finite set has no noise that a network could not fit.
    fn new(plan: &Plan, source: Option<Source>) -> Self {
        let (scale, relative) = (plan.summary.scale, plan.problem.solver.relative_tolerance);
        let population = source.and_then(|source| source.population()).filter(|_| plan.problem.has_named_losses());
        let noise = population.map_or(0.0, |population| population.noise.powi(2));
        let allowed = plan.tolerance * scale;
        let knee = relative.map_or(0.0, |relative| allowed / relative.ln_1p());
        let floor = if plan.problem.has_named_losses() { 0.0 } else { f64::NEG_INFINITY };
        Self { noise, knee, least: (ROUNDING * scale).min(knee), allowed, relative, floor }
    }

    fn excess(&self, risk: f64) -> Option<f64> {
        Some((risk - self.noise).max(self.least)).filter(|&excess| excess < self.knee)
    }

    pub fn measure(&self, risk: f64) -> f64 {
        self.excess(risk).map_or(risk, |excess| self.noise + self.knee * (1.0 + (excess / self.knee).ln()))
    }

    /// The derivative of the measure.
    pub fn slope(&self, risk: f64) -> f64 {
        self.excess(risk).map_or(1.0, |excess| self.knee / excess)
    }

    fn risk(&self, measure: f64) -> f64 {
        let is_below = self.relative.is_some() && measure - self.noise < self.knee;
        if is_below { self.noise + self.knee * ((measure - self.noise) / self.knee - 1.0).exp() } else { measure }
    }

    /// Turns measures and their errors back into risks and theirs.
    pub fn restore(&self, values: &mut Curve, errors: &mut Curve) {
        for (value, error) in values.iter_mut().zip(errors.iter_mut()) {
            let risk = self.risk(*value);
            if risk != *value {
                *error = self.risk(*value + *error) - risk;
            }
            *value = risk.max(self.floor);
        }
    }

    /// The error allowed in a risk.
    pub fn allowed(&self, risk: f64) -> f64 {
        self.relative.map_or(self.allowed, |relative| self.allowed.min(relative * (risk - self.noise)))
    }
}
