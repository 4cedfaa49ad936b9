//! The kernels with a closed form, for neurons without bias. Each is size·size′·κ(x), where x = γγ′ρ.

use super::spectrum::Tile;
use crate::model::Activation;
use crate::numerics::elementary::{at_least, at_most};
use crate::numerics::expr::Erf;
use crate::numerics::lanes::Lanes;
use elem_simd_math::f64x::u35::{acos, asin};
use fearless_simd::{Simd, SimdBase};
use std::f64::consts::{FRAC_2_PI, PI, SQRT_2, TAU};

#[derive(Clone, Copy)]
pub enum Form {
    /// slope·u + jump·relu(u), whose size is ω, with γ = 1.
    Hinge { slope: f64, jump: f64 },
    /// Its size is 1, and γ² = 2(rate·ω)²/(1 + 2(rate·ω)²).
    Erf(Erf),
}

/// κ for two forms.
#[derive(Clone, Copy)]
pub enum Pair {
    /// linear·x + bent·(sin θ + (π − θ)·x), with x = cos θ.
    ArcCosine { linear: f64, bent: f64 },
    /// constant + bent·asin x.
    ArcSine { constant: f64, bent: f64 },
}

impl Pair {
    /// (κ, κ′).
    #[inline(always)]
    pub fn at<S: Simd>(self, simd: S, x: Lanes) -> (Lanes, Lanes) {
        let x = x.map(|x| at_most(at_least(x, -1.0), 1.0));
        let (mut angle, sine) = (x, x.map(|x| ((1.0 - x) * (1.0 + x)).sqrt()));
        for part in angle.0.chunks_exact_mut(S::f64s::LEN) {
            let x = S::f64s::from_slice(simd, part);
            (if matches!(self, Self::ArcCosine { .. }) { acos(simd, x) } else { asin(simd, x) }).store_slice(part);
        }
        match self {
            Self::ArcCosine { linear, bent } => {
                let slope = (-angle + PI) * bent + linear;
                (sine * bent + slope * x, slope)
            }
            Self::ArcSine { constant, bent } => (angle * bent + constant, sine.map(|sine| bent / at_least(sine, 1e-8))),
        }
    }
}

impl Form {
    pub fn of(activation: &Activation) -> Option<Self> {
        match (activation.quadratic_remainder(), activation.knots()) {
            (Some([0.0, slope, _]), [knot]) if activation.is_ramps() && knot.at == 0.0 => {
                Some(Self::Hinge { slope, jump: knot.jumps[1] })
            }
            _ => activation.erf().map(Self::Erf),
        }
    }

    pub fn with(self, other: Self) -> Option<Pair> {
        match (self, other) {
            (Self::Hinge { slope, jump }, Self::Hinge { slope: their_slope, jump: their_jump }) => {
                let linear = slope * their_slope + 0.5 * (slope * their_jump + jump * their_slope);
                Some(Pair::ArcCosine { linear, bent: jump * their_jump / TAU })
            }
            (Self::Erf(own), Self::Erf(other)) => {
                Some(Pair::ArcSine { constant: own.offset * other.offset, bent: FRAC_2_PI * own.height * other.height })
            }
            _ => None,
        }
    }

    pub fn size(self, length: Lanes) -> Lanes {
        if let Self::Hinge { .. } = self { length } else { Lanes::splat(1.0) }
    }

    /// γ.
    pub fn shrink(self, length: Lanes) -> Lanes {
        let Self::Erf(Erf { rate, .. }) = self else { return Lanes::splat(1.0) };
        (length * (SQRT_2 * rate)).map(|x| x / (1.0 + x * x).sqrt())
    }

    /// Turns Σ weight·κ, and Σ weight·κ′·γ′ŵ′ in `gradient`, into a tile's overlaps and the rest of its force.
    pub fn overlaps(self, tile: &Tile, sum: Lanes, gradient: Option<&mut [Lanes]>) -> [Lanes; 3] {
        let (shrink, gradient) = (self.shrink(tile.length), gradient.unwrap_or_default());
        let along = gradient.iter().zip(&tile.unit).fold(Lanes::zero(), |along, (&part, &unit)| along + part * unit);
        if let Self::Hinge { .. } = self {
            return [sum * tile.length, Lanes::zero(), sum - along];
        }
        let gain = shrink / tile.length;
        gain.scale(gradient);
        [sum, Lanes::zero(), -gain * shrink * shrink * along]
    }
}
