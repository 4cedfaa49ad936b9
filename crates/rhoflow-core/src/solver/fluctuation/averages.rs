//! Means of the activation over a neuron's ignored part: its argument is m + ρu, with m = b + s·z and u standard normal.

use crate::model::{Activation, InputRule, Knot, SCALAR};
use crate::numerics::lanes::{LANES, Lanes};
use crate::numerics::law::Law;
use crate::numerics::real::vectorized;
use crate::numerics::rule::Rule;
use ndarray::{Array2, ArrayView2, s};

/// An even rule of n nodes covers this many times n^¼ standard deviations.
const REACH: f64 = 2.1;

/// A mean, its derivative in m, and its derivative in ρ divided by ρ. Each has a row for each input and a column for each
/// particle.
pub type WithSlopes = [Array2<f64>; 3];

pub struct Averages {
    /// E σ.
    pub value: WithSlopes,
    /// E σ′.
    pub slope: WithSlopes,
    /// The variance of σ beyond its linear part.
    pub rest: WithSlopes,
    /// E σ′².
    pub squared_slope: Array2<f64>,
}

/// Exact for a polynomial, and otherwise even, which suits kinks. Its variance is 1.
pub fn normal_rule(activation: &Activation, nodes: usize) -> Rule {
    if let Some(degree) = activation.degree().filter(|degree| degree + 2 <= nodes) {
        return Law::Normal.gauss(degree + 2);
    }
    let reach = REACH * (nodes as f64).powf(0.25);
    let weighted: Rule = Rule::midpoints(-reach, reach, nodes).iter().map(|(u, _)| (u, (-0.5 * u * u).exp())).collect();
    let rule = weighted.normalised();
    let deviation = rule.integrate(|u| u * u).sqrt();
    rule.map(|u| u / deviation)
}

/// E σ·uⁿ, E σ′·uⁿ, E σσ′·uⁿ, E σ² and E σ′².
#[derive(Default)]
struct Sums {
    value: [Lanes; 2],
    slope: [Lanes; 4],
    product: [Lanes; 2],
    square: Lanes,
    squared_slope: Lanes,
}

impl Sums {
    #[inline(always)]
    fn add(&mut self, weights: &[f64; 4], value: Lanes, slope: Lanes) {
        let product = value * slope;
        for power in 0..2 {
            self.value[power].add_product(value, weights[power]);
            self.product[power].add_product(product, weights[power]);
        }
        for (sum, &weight) in self.slope.iter_mut().zip(weights) {
            sum.add_product(slope, weight);
        }
        self.square.add_product(value * value, weights[0]);
        self.squared_slope.add_product(slope * slope, weights[0]);
    }

    /// Spreads the jump in σ′ at a knot over the cell of a node, which is `width` wide, so that no mean jumps.
    #[inline(always)]
    fn soften(&mut self, knot: &Knot, (centre, width): (Lanes, Lanes), weight: f64, slope: &mut Lanes) {
        let (past, jump) = (centre - knot.at, knot.jumps[1]);
        let share = (past / width + 0.5).map(|share: f64| share.clamp(0.0, 1.0));
        *slope += (share - past.map(|past| f64::from(past > 0.0))) * jump;
        self.squared_slope.add_product(share - share * share, jump * jump * weight);
    }

    /// The fields of [`Averages`] in order, with a share of the quadratic part `damped` out of the rest.
    #[inline(always)]
    fn averages(&self, spread: Lanes, damped: f64) -> [Lanes; 10] {
        let Self { value: [a0, a1], slope: [b0, b1, b2, b3], product: [p0, p1], square, squared_slope } = *self;
        let inverse = spread.map(f64::recip);
        // E σ·He₂ = ρ·E σ′u.
        let (linear, quadratic) = (a1 * inverse, b1 * spread * damped);
        [
            a0,
            b0,
            b1 * inverse,
            linear,
            b1 * inverse,
            (b2 - linear) * inverse * inverse,
            square - a0 * a0 - a1 * a1 - quadratic * b1 * spread * 0.5,
            (p0 - a0 * b0 - a1 * b1) * 2.0 - quadratic * (b2 - b0),
            ((p1 - a0 * b1 - a1 * b2) * 2.0 - quadratic * (b3 - b1)) * inverse,
            squared_slope,
        ]
    }
}

impl Averages {
    /// For whole tiles of reduced particles, at inputs in infinite dimension.
    pub fn new(activation: &Activation, rule: &Rule, inputs: &InputRule, theta: ArrayView2<f64>, damped: f64) -> Self {
        let first_radius = SCALAR.w + inputs.samples.x.ncols();
        let centres = inputs.samples.x.dot(&theta.slice(s![SCALAR.w..first_radius, ..])) + theta.row(SCALAR.b);
        let squares = inputs.radii.pow2().dot(&theta.slice(s![first_radius.., ..]).pow2());
        let [centres, squares] = [&centres, &squares].map(|matrix| matrix.as_standard_layout());
        let [centres, squares] =
            [&centres, &squares].map(|matrix| matrix.as_slice().expect("it is in standard layout").as_chunks().0);
        let weights: Vec<[f64; 4]> = rule.iter().map(|(u, w)| [w, w * u, w * u * u, w * u * u * u]).collect();
        let (mut evaluator, spacing) = (activation.tape().evaluator(), rule.nodes[1] - rule.nodes[0]);
        let mut fields = [(); 10].map(|()| Vec::with_capacity(LANES * centres.len()));
        vectorized!(for (centre, square) in centres.iter().zip(squares) {
            let (centre, spread) = (Lanes::of(centre), Lanes::of(square).map(|square: f64| square.max(1e-30).sqrt()));
            let mut sums = Sums::default();
            evaluator.map(
                rule.count(),
                #[inline(always)]
                |node| spread * rule.nodes[node] + centre,
                #[inline(always)]
                |node, value, mut slope| {
                    for knot in activation.knots() {
                        let cell = (spread * rule.nodes[node] + centre, spread * spacing);
                        sums.soften(knot, cell, weights[node][0], &mut slope);
                    }
                    sums.add(&weights[node], value, slope);
                },
            );
            for (field, lanes) in fields.iter_mut().zip(&sums.averages(spread, damped)) {
                field.extend_from_slice(&lanes.0);
            }
        });
        let [v0, v1, v2, s0, s1, s2, r0, r1, r2, squared_slope] =
            fields.map(|field| Array2::from_shape_vec((inputs.count(), theta.ncols()), field).expect("whole tiles"));
        Self { value: [v0, v1, v2], slope: [s0, s1, s2], rest: [r0, r1, r2], squared_slope }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Samples;
    use crate::numerics::expr::Expr;

    #[test]
    fn the_slopes_are_those_of_the_means() {
        let activation = Activation::new(&Expr::parse_function("gelu", "u").unwrap()).unwrap();
        let samples = Samples { x: Array2::zeros((1, 0)), y: vec![0.0] };
        let inputs = InputRule { radii: Array2::ones((1, 1)), ..InputRule::of_samples(samples.into()) };
        let at = |m: f64, spread: f64| {
            let theta = Array2::from_shape_fn((3, LANES), |(row, _)| [1.0, m, spread][row]);
            let all = Averages::new(&activation, &normal_rule(&activation, 60), &inputs, theta.view(), 0.4);
            [all.value, all.slope, all.rest].map(|field| field.map(|matrix| matrix[[0, 0]]))
        };
        let (here, shifted, widened) = (at(0.3, 0.8), at(0.3 + 1e-6, 0.8), at(0.3, 0.8 + 1e-6));
        for (field, [value, in_centre, in_spread]) in here.into_iter().enumerate() {
            assert!(((shifted[field][0] - value) / 1e-6 - in_centre).abs() < 1e-4, "{field}");
            assert!(((widened[field][0] - value) / 1e-6 - 0.8 * in_spread).abs() < 1e-4, "{field}");
        }
    }
}
