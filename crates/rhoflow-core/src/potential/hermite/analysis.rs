//! Rules that take Hermite coefficients of an activation's smooth remainder, each fine enough for neurons up to some length.
//!
//! A longer neuron makes σ(b + ωg) steeper in g, so a few long ones need many nodes and the rest need few. One that is too
//! steep for any even rule gets panels of its own, between the activation's breaks.

use crate::model::Activation;
use crate::numerics::hermite;
use crate::numerics::lanes::{LANES, Lanes};
use crate::numerics::law::Law;
use crate::numerics::rule::Rule;
use std::sync::{Arc, OnceLock};

/// Rule i serves lengths up to 2^(i/2)/4.
const RULES: usize = 22;
const LOWEST_FREQUENCY: f64 = 6.0;
const HIGHEST_FREQUENCY: f64 = 1000.0;
/// The frequency times the finest scale from which some nodes fall on every bump, so that the search cannot end blind.
const NODES_ON_A_BUMP: f64 = 4.0;
/// How many times dearer a node is in a neuron's own rule than in one that all share.
const OWN_NODE_COST: usize = 8;

#[derive(Clone)]
pub struct Analyses {
    degree: usize,
    pub precision: f64,
    rules: Arc<[OnceLock<Option<Analysis>>; RULES]>,
}

pub struct Analysis {
    pub rule: Rule,
    /// weight·hₙ(node), a row for each n.
    pub matrix: Vec<f64>,
}

impl Analyses {
    /// For coefficients up to `degree`, with a relative error near `precision`.
    pub fn new(degree: usize, precision: f64) -> Self {
        Self { degree, precision: precision.max(1e-14), rules: Arc::new([const { OnceLock::new() }; RULES]) }
    }

    /// The rule for neurons no longer than `length`, if an even one serves them.
    pub fn for_length(&self, activation: &Activation, length: f64) -> Option<&Analysis> {
        let exact = activation.degree().filter(|&degree| degree < 24);
        let index = if exact.is_some() { 0 } else { (2.0 * (4.0 * length).log2()).ceil() as usize };
        let analysis = self.rules.get(index)?.get_or_init(|| {
            let rule = match exact {
                Some(degree) => Law::Normal.gauss(degree + 1),
                None => {
                    self.even_rule(self.with_room(self.frequency(activation, 0.25 * 2f64.powf(0.5 * index as f64))?))
                }
            };
            let mut matrix = vec![0.0; (self.degree + 1) * rule.count()];
            hermite::tabulate(&rule.nodes, &rule.weights, &mut matrix);
            Some(Analysis { rule, matrix })
        });
        analysis.as_ref()
    }

    /// The frequencies of hₙ·φ reach √n + 3. High degrees weigh little, so they need less room beyond that.
    fn with_room(&self, frequency: f64) -> f64 {
        frequency.max((self.degree as f64).sqrt() + 3.0 + 0.3 * frequency)
    }

    /// Adds the remainder's mean and the coefficients of its slope to `sums`. Returns the work, as a number of shared nodes.
    #[cold]
    pub fn add_by_panels(&self, activation: &Activation, (b, length): (Lanes, Lanes), sums: &mut [Lanes]) -> usize {
        let mut nodes = 0;
        for (lane, (b, length)) in b.0.into_iter().zip(length.0).enumerate() {
            let smooth = 4.0 * (LOWEST_FREQUENCY + length * activation.frequency()).min(10.0 * HIGHEST_FREQUENCY);
            let count = self.even_count(self.with_room(smooth));
            let breaks: Vec<f64> = activation.breaks().iter().map(|u| (u - b) / length).collect();
            let rule = Law::Normal.panel_rule(count, self.reach(), &breaks);
            let inputs: Vec<f64> = rule.nodes.iter().map(|g| b + length * g).collect();
            let mut outputs = activation.tape().columns(inputs.len(), &[&inputs]);
            for (node, (&u, weight)) in inputs.iter().zip(&rule.weights).enumerate() {
                let knots = activation.knots().iter().map(|knot| knot.terms(u));
                let (value, slope) = knots.fold((outputs[0][node], outputs[1][node]), |x, y| (x.0 - y.0, x.1 - y.1));
                sums[0].0[lane] += weight * value;
                outputs[1][node] = weight * slope;
            }
            let mut table = vec![0.0; (self.degree + 1) * rule.count()];
            hermite::tabulate(&rule.nodes, &outputs[1], &mut table);
            for (sum, row) in sums[1..].iter_mut().zip(table.chunks(rule.count())) {
                sum.0[lane] += ndarray::aview1(row).sum();
            }
            nodes += rule.count();
        }
        OWN_NODE_COST * nodes / LANES
    }

    fn reach(&self) -> f64 {
        (-2.0 * self.precision.ln()).sqrt() + 0.7
    }

    fn even_count(&self, frequency: f64) -> usize {
        2 * (self.reach() * frequency / std::f64::consts::TAU).ceil() as usize
    }

    fn even_rule(&self, frequency: f64) -> Rule {
        Law::Normal.split_rule(self.even_count(frequency), self.reach(), &[])
    }

    /// The lowest sampling frequency at which the low coefficients of neurons of this length have settled, at several biases.
    fn frequency(&self, activation: &Activation, length: f64) -> Option<f64> {
        let biases = Lanes::from_fn(|lane| length * (lane as f64 - 7.3) / 9.0);
        let mut evaluator = activation.tape().evaluator();
        let mut moments = |frequency: f64| {
            let rule = self.even_rule(frequency);
            let mut values: Vec<Lanes> = rule.nodes.iter().map(|g| biases + length * g).collect();
            let mut slopes = values.clone();
            evaluator.apply(&mut values, &mut slopes);
            let mut sums = [Lanes::zero(); 3];
            for (((g, weight), value), slope) in rule.iter().zip(&mut values).zip(&mut slopes) {
                let whole = *slope;
                activation.knots().iter().for_each(|knot| knot.subtract(biases + length * g, value, slope));
                let terms = [*slope, *slope * g, whole * whole];
                sums = std::array::from_fn(|i| sums[i] + terms[i] * weight);
            }
            sums
        };
        let mut frequency = (LOWEST_FREQUENCY + length * activation.frequency())
            .max(NODES_ON_A_BUMP * length / activation.finest_scale());
        let mut coarse = moments(frequency.min(HIGHEST_FREQUENCY));

        while frequency < HIGHEST_FREQUENCY {
            let fine = moments(1.3 * frequency);
            let allowed = self.precision * fine[2].sum().sqrt() / 4.0 + 1e-300;
            if (0..2).all(|i| (fine[i] - coarse[i]).all_below(allowed)) {
                return Some(frequency);
            }
            (frequency, coarse) = (1.3 * frequency, fine);
        }
        None
    }
}
