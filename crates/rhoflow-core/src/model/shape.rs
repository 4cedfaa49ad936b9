//! What an activation is, however it is spelt: found from its values, to rounding.

use crate::numerics::expr::Tape;
use std::f64::consts::FRAC_2_SQRT_PI;

const ROUNDING: f64 = 1e-14;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// 0 if σ is even and 1 if it is odd, apart from c₀ + c₁u.
    pub parity: Option<usize>,
    /// The sign in σ(−u) = ±σ(u), if that holds with nothing left out.
    pub reflection: Option<f64>,
    pub erf: Option<Erf>,
}

/// offset + height·erf(rate·u).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Erf {
    pub offset: f64,
    pub height: f64,
    pub rate: f64,
}

impl Shape {
    /// From a tape of σ and σ′, on a fine grid and beside each kink.
    pub fn of(tape: &Tape, kinks: &[f64]) -> Self {
        let beside = kinks.iter().flat_map(|kink| [-1e-7, 1e-7].map(|offset| (kink + offset).abs()));
        let grid = (1..=800).map(|i| (f64::from(i) / 101.0).sinh() / 4.0);
        let points: Vec<f64> = [0.987].into_iter().chain(grid).chain(beside).collect();
        let at = |points: &[f64]| tape.columns(points.len(), &[points]);
        let (right, left) = (&at(&points)[0], &at(&points.iter().map(|u| -u).collect::<Vec<_>>())[0]);
        let size = |i: usize| right[i].abs() + left[i].abs();
        let parity = (0..2).find(|&parity| {
            // The other part must be linear if it is odd, and constant if it is even.
            let other = |i: usize| if parity == 0 { right[i] - left[i] } else { right[i] + left[i] };
            let scale = |i: usize| if parity == 0 { points[i] / points[0] } else { 1.0 };
            let error = |i: usize| (other(i) - scale(i) * other(0)).abs() / (size(i) + scale(i).max(1.0) * size(0));
            (1..points.len()).all(|i| error(i) < ROUNDING)
        });
        let reflects =
            |sign: &f64| (0..points.len()).all(|i| (left[i] - sign * right[i]).abs() < ROUNDING * (size(i) + size(0)));
        let reflection = [1.0, -1.0].into_iter().find(reflects);
        let ends = at(&[0.0, 1e9]);
        let (offset, height) = (ends[0][0], ends[0][1] - ends[0][0]);
        let rate = ends[1][0] / (FRAC_2_SQRT_PI * height);
        let fits = |(u, value): (&f64, &f64)| {
            (offset + height * libm::erf(rate * u) - value).abs() < ROUNDING * (offset.abs() + height.abs())
        };
        let is_erf = parity == Some(1) && rate > 0.0 && points.iter().zip(right).all(fits);
        Self { parity, reflection, erf: is_erf.then_some(Erf { offset, height, rate }) }
    }
}

#[cfg(test)]
mod tests {
    use crate::model::Activation;
    use crate::numerics::expr::Expr;

    fn shape(text: &str) -> super::Shape {
        Activation::new(&Expr::parse_function(text, "u").unwrap()).unwrap().shape()
    }

    #[test]
    fn parity_leaves_out_a_line() {
        let even = ["relu", "softplus", "gelu", "silu", "cos", "max(u, u/10) + 3"].map(|text| (text, Some(0)));
        let odd = ["tanh", "erf", "sigmoid", "sign", "u^3 + u - 1"].map(|text| (text, Some(1)));
        let neither = ["exp", "sigmoid(u - 1e-9)", "relu(u)^2", "tanh(u) + ramp(u, 7, 0, 7.001, 1, 7.002, 0)"];
        for (text, parity) in even.into_iter().chain(odd).chain(neither.map(|text| (text, None))) {
            assert_eq!(shape(text).parity, parity, "{text}");
        }
    }

    #[test]
    fn a_reflection_leaves_out_nothing() {
        let signs =
            ["abs", "cos", "tanh", "u", "2*sigmoid(u) - 1", "relu", "sigmoid"].map(|text| shape(text).reflection);
        assert_eq!(signs, [Some(1.0), Some(1.0), Some(-1.0), Some(-1.0), Some(-1.0), None, None]);
    }

    #[test]
    fn an_erf_is_found_at_any_scale() {
        let erf = shape("(1 + erf(-u/4))/2").erf.unwrap();
        assert!((erf.offset, erf.height) == (0.5, -0.5) && (erf.rate - 0.25).abs() < 1e-15);
        assert!(
            ["tanh", "sign", "erf(u) + 1e-9*tanh(u)", "erf(u - 1)", "u"].iter().all(|text| shape(text).erf.is_none())
        );
    }
}
