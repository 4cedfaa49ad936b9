//! The law of each relevant coordinate given the earlier ones, and rules for it that are split at the target's breaks.

use crate::model::{Inputs, Population, Source};
use crate::numerics::law::Law;
use crate::numerics::rule::Rule;
use crate::potential::breaks::Breaks;

pub struct Lines<'a> {
    pub breaks: Breaks<'a>,
    inputs: Inputs,
    dim: f64,
}

impl<'a> Lines<'a> {
    /// `None` for a mixture.
    pub fn new(population: &'a Population) -> Option<Self> {
        let Source::Labelled(inputs, target) = &population.source else { return None };
        Some(Self { breaks: Breaks::new(target), inputs: *inputs, dim: population.dim.value() })
    }

    pub fn is_on_sphere(&self) -> bool {
        self.inputs == Inputs::Sphere && self.dim.is_finite()
    }

    /// The unit of the next coordinate. On a sphere it is the radius that the `outer` ones leave.
    pub fn room(&self, outer: &[f64]) -> f64 {
        if self.is_on_sphere() { (self.dim - outer.iter().map(|z| z * z).sum::<f64>()).max(0.0).sqrt() } else { 1.0 }
    }

    /// The law of a coordinate, in that unit.
    pub fn law(&self, axis: usize) -> Law {
        match self.inputs {
            Inputs::Hypercube => Law::Atoms(vec![-1.0, 1.0]),
            Inputs::Sphere if self.is_on_sphere() => Law::cosine(self.dim - axis as f64),
            Inputs::Sphere | Inputs::Gaussian => Law::Normal,
        }
    }

    /// The `usual` reach, or more if the target needs it.
    pub fn reach(&self, usual: f64) -> f64 {
        usual.max(self.breaks.least_reach((-0.5 * usual * usual).exp()))
    }

    /// The rule on an axis, for any values of the outer variables.
    pub fn rules(&self, axis: usize, nodes: usize, reach: f64) -> impl Fn(&[f64]) -> Rule + Sync {
        let law = self.law(axis);
        let smooth = law.rule(nodes, reach);
        let breaks_after = move |outer: &[f64]| self.breaks.after(outer);
        let fixed = match law.is_discrete() {
            true => Some(Vec::new()),
            false => (!self.breaks.move_on(axis)).then(|| breaks_after(&vec![0.0; axis])),
        };
        move |outer| {
            let (room, breaks) = (self.room(outer), fixed.clone().unwrap_or_else(|| breaks_after(outer)));
            let is_inside = |u: &f64| !self.is_on_sphere() || u.abs() < 1.0;
            let breaks: Vec<f64> = breaks.iter().map(|z| z / room).filter(is_inside).collect();
            // Few Gauss nodes do for a smooth integrand; panels need more before they start to converge.
            let rule =
                if breaks.is_empty() { smooth.clone() } else { self.breaks.rule(&law, nodes + 4, reach, &breaks) };
            rule.map(|u| u * room)
        }
    }
}
