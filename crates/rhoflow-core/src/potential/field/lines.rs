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
        let (is_discrete, smooth) = (law.is_discrete(), law.rule(nodes, reach));
        let standard = move |outer: &[f64]| {
            let mut breaks = if is_discrete { Vec::new() } else { self.breaks.after(outer) };
            breaks.iter_mut().for_each(|z| *z /= self.room(outer));
            breaks.retain(|u| !self.is_on_sphere() || u.abs() < 1.0);
            // Few Gauss nodes do for a smooth integrand; panels need more before they start to converge.
            if breaks.is_empty() { smooth.clone() } else { self.breaks.rule(&law, nodes + 4, reach, &breaks) }
        };
        let has_breaks = || !self.breaks.after(&vec![0.0; axis]).is_empty();
        let moves = !is_discrete && (self.breaks.move_on(axis) || (self.is_on_sphere() && axis > 0 && has_breaks()));
        let fixed = (!moves).then(|| standard(&vec![0.0; axis]));
        move |outer| fixed.clone().unwrap_or_else(|| standard(outer)).map(|u| u * self.room(outer))
    }
}
