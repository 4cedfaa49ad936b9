//! Rules that take Hermite coefficients of an activation's smooth remainder, each fine enough for neurons up to some length.
//!
//! A longer neuron makes σ(b + ωg) steeper in g, so a few long ones need many nodes and the rest need few.

use crate::model::Activation;
use crate::numerics::hermite;
use crate::numerics::lanes::Lanes;
use crate::numerics::law::Law;
use crate::numerics::rule::Rule;
use std::sync::{Arc, OnceLock};

/// Rule i serves lengths up to 2^(i/2)/4; the last serves all longer ones too.
const RULES: usize = 22;
const HIGHEST_FREQUENCY: f64 = 1000.0;

#[derive(Clone)]
pub struct Analyses {
    degree: usize,
    pub precision: f64,
    rules: Arc<[OnceLock<Analysis>; RULES]>,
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

    /// The rule for neurons no longer than `length`.
    pub fn for_length(&self, activation: &Activation, length: f64) -> &Analysis {
        let index = ((2.0 * (4.0 * length).log2()).ceil() as usize).min(RULES - 1);
        self.rules[index].get_or_init(|| {
            let rule = match activation.degree() {
                Some(exact) if exact < 24 => Law::Normal.gauss(exact + 1),
                _ => {
                    // The frequencies of hₙ·φ reach √n + 3. High degrees weigh little, so they need less room beyond that.
                    let needed = self.frequency(activation, 0.25 * 2f64.powf(0.5 * index as f64));
                    self.even_rule(needed.max((self.degree as f64).sqrt() + 3.0 + 0.3 * needed))
                }
            };
            let mut matrix = vec![0.0; (self.degree + 1) * rule.count()];
            hermite::tabulate(&rule.nodes, &rule.weights, &mut matrix);
            Analysis { rule, matrix }
        })
    }

    fn even_rule(&self, frequency: f64) -> Rule {
        let reach = (-2.0 * self.precision.ln()).sqrt() + 0.7;
        Law::Normal.split_rule(2 * (reach * frequency / std::f64::consts::TAU).ceil() as usize, reach, &[])
    }

    /// The lowest sampling frequency at which the low coefficients of neurons of this length have settled, at several biases.
    fn frequency(&self, activation: &Activation, length: f64) -> f64 {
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
        let (mut frequency, mut coarse) = (6.0, moments(6.0));
        while frequency < HIGHEST_FREQUENCY {
            let fine = moments(1.3 * frequency);
            let allowed = self.precision * fine[2].sum().sqrt() / 4.0 + 1e-300;
            if (0..2).all(|i| (fine[i] - coarse[i]).all_below(allowed)) {
                break;
            }
            (frequency, coarse) = (1.3 * frequency, fine);
        }
        frequency
    }
}
