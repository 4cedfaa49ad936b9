//! A model of the four parts, with its error at one size and what speaks against it.

use super::model::{Model, Size};
use ndarray::Array1;

/// A forecast holds if its error stays below this share of the largest shift, or that share of the largest spread.
const OF_SHIFT: f64 = 0.5;
const OF_SPREAD: f64 = 0.25;

pub struct Estimate {
    pub model: Model,
    /// Of the shift. The limit's own is apart.
    pub error: Array1<f64>,
    pub doubt: Option<Doubt>,
    pub method: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    /// Seeds differ too much for a first order.
    Nonlinear,
    Inexact,
}

impl Doubt {
    pub fn of(is_nonlinear: bool, is_inexact: bool) -> Option<Self> {
        is_nonlinear.then_some(Self::Nonlinear).or(is_inexact.then_some(Self::Inexact))
    }
}

pub fn peak(values: &Array1<f64>) -> f64 {
    values.fold(0.0, |most, value| value.abs().max(most))
}

impl Model {
    /// The mean and the standard deviation of the distance from the limit.
    pub fn distance(&self, size: Size) -> [Array1<f64>; 2] {
        let (x, y) = self.factors(size);
        let variance = self.from_width.spread(x).pow2() + self.from_step.spread(y).pow2();
        [self.from_width.shift(x) + self.from_step.shift(y), variance.sqrt()]
    }

    /// The largest error that leaves a forecast of this size its worth.
    pub fn allowed(&self, size: Size) -> f64 {
        let [shift, spread] = self.distance(size);
        (OF_SHIFT * peak(&shift)).max(OF_SPREAD * peak(&spread))
    }
}
