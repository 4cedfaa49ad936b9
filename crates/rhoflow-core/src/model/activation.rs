//! The activation σ, taken apart as truncated powers at its kinks plus a smooth remainder.
//!
//! Averages of the truncated powers have closed forms, so quadrature only ever meets the remainder.

use crate::Refusal;
use crate::numerics::expr::{Erf, Expr, Parts, Tape, shortest_scale};
use crate::numerics::interval::Interval;
use crate::numerics::lanes::Lanes;

/// Kinks are sought up to ±4 to this power, which is past any number that an experiment may hold.
const FURTHEST_POWER: i32 = 51;
/// A knot whose terms are this many times σ, where neurons usually are, would leave too few digits when they cancel.
const WORST_CANCELLATION: f64 = 1e6;
const USUAL_REACH: f64 = 4.0;

/// The terms jumps[p]·(u − at)₊ᵖ/p! for p = 0, 1, 2: a step, a ramp and a half parabola.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Knot {
    pub at: f64,
    pub jumps: [f64; 3],
}

impl Knot {
    /// The value of the terms at u, and their slope.
    #[inline(always)]
    pub fn terms(&self, u: f64) -> (f64, f64) {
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
    function: Expr,
    tape: Tape,
    knots: Vec<Knot>,
    /// c₀ + c₁u + c₂u²/2, where σ is piecewise quadratic.
    quadratic: Option<[f64; 3]>,
    degree: Option<usize>,
    parts: Parts,
    erf: Option<Erf>,
    breaks: Vec<f64>,
    finest_scale: f64,
    frequency: f64,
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
        let powers = (-2..=FURTHEST_POWER).map(|power| 4f64.powi(power));
        let grid: Vec<f64> = powers.clone().rev().map(|u| -u).chain([0.0]).chain(powers).collect();

        let kinks = function.kinks(&grid);
        if kinks.len() > Self::MAX_KNOTS {
            let message = format!("the activation has more than {} kinks and jumps", Self::MAX_KNOTS);
            return Err(Refusal::new("network.activation", message, "use a smooth function, or one with fewer"));
        }
        let pieces = Pieces::new(function, &kinks);
        let size = probes.iter().chain(&kinks).filter(|u| u.abs() <= USUAL_REACH).map(|&u| function.at(&[u]).abs());
        let largest = WORST_CANCELLATION * size.fold(0.0, f64::max);
        let mut knots: Vec<Knot> = kinks.iter().map(|&at| pieces.knot(at)).collect();
        let mut is_quadratic = pieces.are_quadratic;
        for knot in knots.iter_mut().filter(|knot| knot.terms(USUAL_REACH).0.abs() > largest && largest > 0.0) {
            // A step must stay, since the remainder's coefficients come from its slope.
            (knot.jumps, is_quadratic) = ([knot.jumps[0], 0.0, 0.0], false);
        }
        knots.retain(|knot| knot.jumps != [0.0; 3]);
        let span = Interval::within(grid[grid.len() - 1]);
        let panels: Vec<Vec<f64>> = function.transitions().iter().map(|smooth| smooth.panel_edges(span)).collect();
        let gaps = kinks.array_windows().map(|[left, right]| right - left).filter(|_| !is_quadratic);
        let mut breaks = [panels.concat(), kinks.clone()].concat();
        breaks.sort_by(f64::total_cmp);
        breaks.dedup();
        Ok(Self {
            function: function.clone(),
            tape,
            knots,
            quadratic: is_quadratic.then(|| pieces.leftmost()),
            degree: function.degree(|_| true),
            parts: function.parts(),
            erf: function.as_erf(),
            breaks,
            frequency: function.frequency(Interval::within(USUAL_REACH)),
            finest_scale: panels.iter().map(|edges| shortest_scale(edges)).chain(gaps).fold(f64::INFINITY, f64::min),
        })
    }

    /// σ′², as an activation of its own.
    pub fn squared_slope(&self) -> Result<Self, Refusal> {
        let slope = self.function.derivative(0);
        Self::new(&slope.times(&slope))
    }

    pub fn function(&self) -> &Expr {
        &self.function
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

    /// 0 if σ is even and 1 if it is odd, apart from c₀ + c₁u.
    pub fn parity(&self) -> Option<usize> {
        [self.parts.odd, self.parts.even].iter().position(|has_other_part| !has_other_part)
    }

    /// The sign in σ(−u) = ±σ(u), if that holds with nothing left out.
    pub fn reflection(&self) -> Option<f64> {
        if self.parts.is_even() { Some(1.0) } else { self.parts.is_odd().then_some(-1.0) }
    }

    pub fn erf(&self) -> Option<Erf> {
        self.erf
    }

    /// The edges of panels on each of which σ is smooth and gentle, in order.
    pub fn breaks(&self) -> &[f64] {
        &self.breaks
    }

    /// The shortest length in u over which the remainder changes its shape: about 2 for tanh.
    pub fn finest_scale(&self) -> f64 {
        self.finest_scale
    }

    /// The highest angular frequency of the sines in it, or 0.
    pub fn frequency(&self) -> f64 {
        self.frequency
    }

    /// Whether its slope jumps.
    pub fn has_kinks(&self) -> bool {
        self.knots.iter().any(|knot| knot.jumps[1] != 0.0)
    }

    pub fn has_jumps(&self) -> bool {
        self.knots.iter().any(|knot| knot.jumps[0] != 0.0)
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
    switches: Vec<Expr>,
    are_quadratic: bool,
    kinks: &'a [f64],
}

impl<'a> Pieces<'a> {
    fn new(function: &Expr, kinks: &'a [f64]) -> Self {
        let slope = function.derivative(0);
        Self {
            derivatives: [function.clone(), slope.clone(), slope.derivative(0)],
            switches: function.switches(),
            are_quadratic: function.piecewise_degree().is_some_and(|degree| degree <= 2),
            kinks,
        }
    }

    /// The value and two derivatives at `to` of the parabola that touches the function near `origin` + `offset`.
    fn taylor(&self, origin: f64, offset: f64, to: f64) -> [f64; 3] {
        // Where a switch touches 0, as in abs(u^2), the derivatives belong to neither side.
        let touching = |u: &f64| self.switches.iter().filter(|switch| switch.at(&[*u]) == 0.0).count();
        let candidates = [1.0, 0.75, 1.25, 0.875, 1.0625].map(|share| origin + share * offset);
        let from = candidates.into_iter().min_by_key(touching).unwrap_or(origin);
        let ([value, slope, bend], h) = (self.derivatives.each_ref().map(|f| f.at(&[from])), to - from);
        [value + h * (slope + 0.5 * h * bend), slope + h * bend, bend]
    }

    /// The parabola left of all kinks, at 0.
    fn leftmost(&self) -> [f64; 3] {
        let first = self.kinks.first().map_or(0.0, |first| first.min(0.0));
        self.taylor(first, first.min(-1.0), 0.0)
    }

    /// The jumps at a kink, as seen from this share of the way to the next, and the size of what jumps.
    fn jumps(&self, at: f64, share: f64) -> ([f64; 3], [f64; 3]) {
        let gaps = self.kinks.iter().filter(|&&other| other != at).map(|other| (other - at).abs());
        let offset = (share * gaps.fold(2.0 * at.abs().max(1.0), f64::min)).max(1e-13 * at.abs());
        let (left, right) = (self.taylor(at, -offset, at), self.taylor(at, offset, at));
        // Each derivative is a sum of the higher ones over the way there, and has their rounding.
        let size = |p: usize| {
            (p..3).map(|q| (left[q].abs() + right[q].abs()) * (at.abs() + offset).powi((q - p) as i32)).sum()
        };
        (std::array::from_fn(|p| right[p] - left[p]), std::array::from_fn(size))
    }

    /// What is dropped, as rounding or as a singularity like that of √|u|, stays in the remainder.
    fn knot(&self, at: f64) -> Knot {
        if self.are_quadratic {
            let (jumps, sizes) = self.jumps(at, 0.5);
            return Knot {
                at,
                jumps: std::array::from_fn(|p| if jumps[p].abs() > 1e-14 * sizes[p] { jumps[p] } else { 0.0 }),
            };
        }
        // A true jump looks the same from near and from nearer.
        let [(near, _), (nearer, _)] = [1e-7, 1e-11].map(|share| self.jumps(at, share));
        let is_true = |p: usize| (near[p] - nearer[p]).abs() < 0.01 * nearer[p].abs();
        Knot { at, jumps: std::array::from_fn(|p| if is_true(p) { nearer[p] } else { 0.0 }) }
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
    fn kinks_are_found_however_far_narrow_or_high() {
        let places = |text| activation(text).unwrap().knots().iter().map(|knot| knot.at).collect::<Vec<_>>();
        assert_eq!(places("min(relu(u), 1e25)"), [0.0, 1e25]);
        let narrow = places("relu(1 - ((u - 0.33)*200)^2)");
        assert!(narrow.len() == 2 && (narrow[0] - 0.325).abs() + (narrow[1] - 0.335).abs() < 1e-14);
        assert!((activation("tanh(u) + 1000*sign(u)").unwrap().knots()[0].jumps[0] - 2000.0).abs() < 1e-9);
        assert!(activation("sqrt(relu(u))").unwrap().knots().is_empty());
    }

    #[test]
    fn a_switch_that_only_touches_zero_is_no_kink() {
        for (text, parabola) in [("abs(u^2)", [0.0, 0.0, 2.0]), ("relu((u + 1)^2)", [1.0, 2.0, 2.0])] {
            let sigma = activation(text).unwrap();
            assert_eq!((sigma.knots(), sigma.quadratic_remainder()), (&[][..], Some(parabola)), "{text}");
        }
    }

    #[test]
    fn parity_leaves_out_a_line() {
        let even = ["relu", "softplus", "gelu", "silu", "cos", "max(u, u/10) + 3"].map(|text| (text, Some(0)));
        let odd = ["tanh", "erf", "sigmoid", "sign", "u^3 + u - 1"].map(|text| (text, Some(1)));
        let neither = ["exp", "sigmoid(u - 1e-9)", "relu(u)^2", "min(relu(u), 1e6)", "tanh(u) + exp(-((u - 7)*1e6)^2)"];
        for (text, parity) in even.into_iter().chain(odd).chain(neither.map(|text| (text, None))) {
            assert_eq!(activation(text).unwrap().parity(), parity, "{text}");
        }
    }

    #[test]
    fn a_reflection_leaves_out_nothing() {
        let texts = ["abs", "cos", "tanh", "u", "2*sigmoid(u) - 1", "relu", "sigmoid"];
        let signs = texts.map(|text| activation(text).unwrap().reflection());
        assert_eq!(signs, [Some(1.0), Some(1.0), Some(-1.0), Some(-1.0), Some(-1.0), None, None]);
    }

    #[test]
    fn an_erf_is_found_at_any_scale_and_nothing_else_is() {
        let erf = |text| activation(text).unwrap().erf();
        assert_eq!(erf("(1 + erf(-u/4))/2"), Some(Erf { offset: 0.5, height: -0.5, rate: 0.25 }));
        for text in ["tanh", "sign", "erf(u) + 1e-20*tanh(u)", "erf(u - 1)", "u", "u + u^3", "erf(u) + erf(2*u)"] {
            assert_eq!(erf(text), None, "{text}");
        }
    }

    #[test]
    fn refuses_what_is_not_defined_everywhere() {
        assert!(activation("log").unwrap_err().message.contains("not finite"));
    }
}
