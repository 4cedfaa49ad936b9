//! The limit's equations, with the variance that the width and the step give to f.
//!
//! A state has a column for each particle. Its rows are (a, b, s), each block's r², the exponent by which a finite dimension
//! has damped the quadratic part of that variance, and for each block the matrix C of products between different neurons.

use super::averages::normal_rule;
use crate::model::{Cloud, Dim, InputRule, Nodes, Population, Problem, Space};
use crate::numerics::ode::State;
use crate::numerics::rule::Rule;
use crate::potential::Potential;
use ndarray::{Array2, s};
use std::ops::Range;

/// A product rule of inputs serves so many directions, with at least so many nodes along each, out to so many deviations.
const MOST_FOR_PRODUCT: usize = 3;
const FEWEST_NODES: usize = 4;
const REACH: f64 = 4.5;
/// What few inputs spare goes to the nodes in the ignored part, up to this factor.
const MOST_SPARED: usize = 4;
/// A radius is kept above this share of the first length of w, since rates are forces divided by it.
const LEAST_RADIUS: f64 = 1e-4;

/// What sets a network apart from the limit. Each is 0 there.
#[derive(Clone, Copy, Default)]
pub struct Causes {
    /// 1/N.
    pub width: f64,
    /// h/batch.
    pub noise: f64,
    /// h, as the lag of an Euler step.
    pub lag: f64,
}

/// About how many inputs, and how many nodes in a neuron's ignored part.
#[derive(Clone, Copy)]
pub struct Resolution {
    pub inputs: usize,
    pub nodes: usize,
}

pub struct Corrected<'a> {
    pub problem: &'a Problem,
    /// The limit's, at the network's dimension.
    pub potential: &'a dyn Potential,
    pub space: Space,
    /// In infinite dimension.
    pub inputs: InputRule,
    pub(super) rule: Rule,
}

impl<'a> Corrected<'a> {
    pub fn new(
        problem: &'a Problem,
        population: &Population,
        potential: &'a dyn Potential,
        resolution: Resolution,
    ) -> Self {
        let inputs = inputs(&Population { dim: Dim::Infinite, ..population.clone() }, resolution.inputs);
        let rule = normal_rule(
            &problem.activation,
            resolution.nodes * (resolution.inputs / inputs.count()).clamp(1, MOST_SPARED),
        );
        Self { problem, potential, space: population.space(), inputs, rule }
    }

    pub(super) fn damping(&self) -> usize {
        self.space.rows()
    }

    /// The rows of C in a block, for so many particles.
    pub(super) fn products(&self, block: usize, count: usize) -> Range<usize> {
        let first = self.damping() + 1 + block * count;
        first..first + count
    }

    pub(super) fn start(&self, neurons: &Cloud) -> State {
        let mut state = Array2::zeros((self.products(self.space.blocks.len(), neurons.count()).start, neurons.count()));
        state.slice_mut(s![..self.space.rows(), ..]).assign(&neurons.theta);
        state.slice_mut(s![self.space.first_radius()..self.space.rows(), ..]).mapv_inplace(|r| r * r);
        state
    }

    /// (a, b, s, r).
    pub(super) fn particles(&self, state: &State) -> Array2<f64> {
        let length = self.problem.init.length();
        let least = (LEAST_RADIUS * if length > 0.0 { length } else { 1.0 }).powi(2);
        let mut theta = state.slice(s![..self.space.rows(), ..]).to_owned();
        theta.slice_mut(s![self.space.first_radius().., ..]).mapv_inplace(|square| (square.max(0.0) + least).sqrt());
        theta
    }

    /// The work of a velocity.
    pub fn work(&self, count: usize) -> f64 {
        let activation = &self.problem.activation;
        let each = self.rule.count() as f64 * (activation.tape().work() + 20.0 * (1 + activation.knots().len()) as f64)
            + 250.0;
        let products = (self.space.blocks.len() * count) as f64 * (4.0 * self.inputs.count() as f64 + 150.0);
        count as f64 * (self.inputs.count() as f64 * each + products) + 1.4 * self.potential.work(count, count)
    }
}

/// The finest product rule of at most `count` inputs for each two classes, or else Sobol points.
fn inputs(population: &Population, count: usize) -> InputRule {
    let count = count * (population.law.strata().len() / 2).clamp(1, 2);
    let k = population.space().relevant();
    let has_few_corners = population.symmetry().is_binary && (1usize << k.min(32)) <= count;
    let product = |nodes| population.quadrature(Nodes { count: nodes, reach: REACH }, Nodes { count: 1, reach: REACH });
    let most = (2.0 * count as f64).powf(1.0 / k.max(1) as f64).min(count as f64) as usize;
    let mut rules = (FEWEST_NODES..=most.max(FEWEST_NODES)).rev().map(product);
    let rule = (k <= MOST_FOR_PRODUCT || has_few_corners).then(|| rules.find(|rule| rule.count() <= count));
    rule.flatten().unwrap_or_else(|| population.sobol(count, count as u64))
}
