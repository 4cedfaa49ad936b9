//! The activation σ, taken apart as truncated powers at its kinks plus a smooth remainder.
//!
//! Averages of the truncated powers have closed forms, so quadrature only ever meets the remainder.

use super::Shape;
use crate::Refusal;
use crate::numerics::expr::{Expr, Tape};
use crate::numerics::lanes::Lanes;

/// The terms jumps[p]·(u − at)₊ᵖ/p! for p = 0, 1, 2: a step, a ramp and a half parabola.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Knot {
    pub at: f64,
    pub jumps: [f64; 3],
}

impl Knot {
    /// The value of the terms at u, and their slope.
    #[inline(always)]
    fn terms(&self, u: f64) -> (f64, f64) {
        let ([step, ramp, bend], past) = (self.jumps, u - self.at);
        if past > 0.0 { (step + past * (ramp + 0.5 * bend * past), ramp + bend * past) } else { (0.0, 0.0) }
    }

    /// Takes the terms at u away from a value and a slope.
    #[inline(always)]
    pub fn subtract(&self, u: Lanes, value: &mut Lanes, slope: &mut Lanes) {
        *value = value.zip(u, |value, u| value - self.terms(u).0);
        *slope = slope.zip(u, |slope, u| slope - self.terms(u).1);
    }
}

#[derive(Clone, Debug)]
pub struct Activation {
    tape: Tape,
    knots: Vec<Knot>,
    /// c₀ + c₁u + c₂u²/2, where σ is piecewise quadratic.
    quadratic: Option<[f64; 3]>,
    degree: Option<usize>,
    shape: Shape,
}

impl Activation {
    /// The most kinks and jumps.
    pub const MAX_KNOTS: usize = 64;

    /// From an expression in one variable.
    pub fn new(function: &Expr) -> Result<Self, Refusal> {
        let slope = function.derivative(0);
        let tape = Tape::new(1, &[function, &slope]);
        let probes: Vec<f64> = (-40..=40).map(|i| i as f64 / 4.0 + 0.013).collect();
        let finite = |&i: &usize| function.at(&[probes[i]]).is_finite() && slope.at(&[probes[i]]).is_finite();
        if let Some(i) = (0..probes.len()).find(|i| !finite(i)) {
            let message = format!("the activation or its slope is not finite at u = {:.2}", probes[i]);
            return Err(Refusal::new("network.activation", message, "it must be defined for every u"));
        }
        let grid: Vec<f64> = (-240..=240).map(|i| (i as f64 / 16.0).sinh() / 2.0).collect();
        let kinks = function.kinks(&grid);
        if kinks.len() > Self::MAX_KNOTS {
            let message = format!("the activation has more than {} kinks and jumps", Self::MAX_KNOTS);
            return Err(Refusal::new("network.activation", message, "use a smooth function, or one with fewer"));
        }
        let pieces = Pieces {
            derivatives: [function.clone(), slope.clone(), slope.derivative(0)],
            quadratic: function.piecewise_degree().is_some_and(|degree| degree <= 2),
            kinks: &kinks,
        };
        let knots = (0..kinks.len()).map(|index| pieces.knot(index)).filter(|knot| knot.jumps != [0.0; 3]).collect();
        let quadratic = pieces.quadratic.then(|| pieces.taylor(kinks.first().map_or(0.0, |first| first - 1.0), 0.0));
        let shape = Shape::of(&tape, &kinks);
        Ok(Self { tape, knots, quadratic, degree: function.degree(|_| true), shape })
    }

    /// Maps u to σ(u) and σ′(u).
    pub fn tape(&self) -> &Tape {
        &self.tape
    }

    pub fn knots(&self) -> &[Knot] {
        &self.knots
    }

    /// The remainder as c₀ + c₁u + c₂u²/2, if it is one.
    pub fn quadratic_remainder(&self) -> Option<[f64; 3]> {
        self.quadratic
    }

    /// The degree, if σ is a polynomial.
    pub fn degree(&self) -> Option<usize> {
        self.degree
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Whether σ is continuous and piecewise linear.
    pub fn is_ramps(&self) -> bool {
        self.quadratic.is_some_and(|[.., bend]| bend == 0.0)
            && self.knots.iter().all(|knot| knot.jumps[0] == 0.0 && knot.jumps[2] == 0.0)
    }
}

/// A function between its kinks.
struct Pieces<'a> {
    derivatives: [Expr; 3],
    quadratic: bool,
    kinks: &'a [f64],
}

impl Pieces<'_> {
    /// The value and two derivatives at `to` of the parabola that touches the function at `from`.
    fn taylor(&self, from: f64, to: f64) -> [f64; 3] {
        let ([value, slope, bend], h) = (self.derivatives.each_ref().map(|f| f.at(&[from])), to - from);
        [value + h * (slope + 0.5 * h * bend), slope + h * bend, bend]
    }

    fn knot(&self, index: usize) -> Knot {
        let at = self.kinks[index];
        let room = self.kinks.iter().filter(|&&other| other != at).map(|other| (other - at).abs()).fold(2.0, f64::min);
        let offset = if self.quadratic { 0.5 * room } else { 1e-6 * room };
        let (left, right) = (self.taylor(at - offset, at), self.taylor(at + offset, at));
        // What is dropped, as rounding or as a singularity like that of √|u|, stays in the remainder.
        let size = left.iter().chain(&right).fold(0.0, |size, x| x.abs().max(size));
        let (least, most) = if self.quadratic { (1e-12 * size, f64::INFINITY) } else { (1e-9, 300.0) };
        let jump = |p: usize| Some(right[p] - left[p]).filter(|jump| (least..most).contains(&jump.abs()));
        Knot { at, jumps: std::array::from_fn(|p| jump(p).unwrap_or(0.0)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn activation(text: &str) -> Result<Activation, Refusal> {
        Activation::new(&Expr::parse_function(text, "u").unwrap())
    }

    #[test]
    fn finds_the_ramps_however_they_are_spelt() {
        for text in ["relu", "(u + abs(u))/2", "u*(1 + sign(u))/2", "u - min(u, 0)"] {
            let relu = activation(text).unwrap();
            assert_eq!(relu.knots(), [Knot { at: 0.0, jumps: [0.0, 1.0, 0.0] }], "{text}");
            assert_eq!(relu.quadratic_remainder(), Some([0.0; 3]), "{text}");
        }
    }

    #[test]
    fn knots_and_remainder_add_up() {
        let text = "clamp(10*u - 7.5, -2.5, 7.5) + relu(u + 1)^2 - sign(u - 3) + u^2";
        let (sigma, expr) = (activation(text).unwrap(), Expr::parse(text, &["u"]).unwrap());
        let [c0, c1, c2] = sigma.quadratic_remainder().unwrap();
        for u in [-4.0, -0.5, 0.7, 2.0, 5.0] {
            let sum = c0 + c1 * u + 0.5 * c2 * u * u + sigma.knots().iter().map(|knot| knot.terms(u).0).sum::<f64>();
            assert!((sum - expr.at(&[u])).abs() < 1e-11);
        }
    }

    #[test]
    fn elu_jumps_only_in_its_second_derivative() {
        let [step, ramp, bend] = activation("relu(u) + min(exp(u) - 1, 0)").unwrap().knots()[0].jumps;
        assert!(step == 0.0 && ramp == 0.0 && (bend + 1.0).abs() < 1e-5);
    }

    #[test]
    fn refuses_what_is_not_defined_everywhere() {
        assert!(activation("log").unwrap_err().message.contains("not finite"));
    }
}
