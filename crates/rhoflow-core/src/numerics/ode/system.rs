//! The system y′ = F(y), and what its methods share.

use crate::numerics::parallel::tiles;
use crate::numerics::real::vectorized;
use ndarray::{Array2, Zip};

/// In standard layout.
pub type State = Array2<f64>;

pub trait System {
    fn velocity(&self, y: &State) -> State;

    /// The velocity of the particles `moved` while the field stays that of `y`, if each then moves on its own.
    fn velocity_in_field(&self, _y: &State, _moved: &State) -> Option<State> {
        None
    }

    /// The size that a row's errors are measured against while it is smaller.
    fn least_size(&self, _row: usize) -> f64 {
        0.0
    }

    /// Each column's weight in the norm of errors.
    fn weights(&self) -> &[f64];

    /// A change in a coordinate that is large whatever the coordinate's own size.
    fn large_change(&self) -> f64 {
        f64::INFINITY
    }

    /// Whether the velocity is discontinuous, which the stages of a step cannot tell from stiffness.
    fn has_jumps(&self) -> bool {
        false
    }
}

/// What a method makes of one step.
pub struct Attempt {
    pub end: State,
    pub end_slope: State,
    pub error: State,
    /// y(θ) = y₀ + θ·(Δ + (1 − θ)·(c₀ + θ·(c₁ + (1 − θ)·c₂))).
    pub interpolant: Vec<State>,
    /// The step times the largest rate of decay, as far as the stages show it.
    pub stiffness: f64,
}

/// The norm in which an error of 1 is just allowed.
pub struct Norm<'a> {
    /// The inverse square of the error allowed in each row.
    pub rows: Vec<f64>,
    pub columns: &'a [f64],
}

impl Norm<'_> {
    pub fn dot(&self, x: &State, y: &State) -> f64 {
        let row =
            |i: usize| Zip::from(x.row(i)).and(y.row(i)).and(self.columns).fold(0.0, |sum, x, y, w| sum + x * y * w);
        self.rows.iter().enumerate().map(|(i, scale)| scale * row(i)).sum()
    }

    pub fn of(&self, x: &State) -> f64 {
        self.dot(x, x).sqrt()
    }
}

/// Counts the evaluations of a system.
pub struct Counted<'a, S> {
    pub system: &'a S,
    pub evaluations: &'a mut u64,
}

impl<S: System> Counted<'_, S> {
    pub fn velocity(&mut self, y: &State) -> State {
        *self.evaluations += 1;
        self.system.velocity(y)
    }
}

/// start + factor·Σ weightᵢ·termᵢ.
pub fn combine<'a>(
    mut start: State,
    factor: f64,
    weights: &[f64],
    terms: impl IntoIterator<Item = &'a State> + Copy,
) -> State {
    let sums = start.as_slice_mut().expect("states are in standard layout");
    // A piece at a time, which stays in cache.
    vectorized!(for piece in tiles(0..sums.len(), 1024) {
        for (weight, term) in weights.iter().zip(terms).filter(|(weight, _)| **weight != 0.0) {
            let term = &term.as_slice().expect("states are in standard layout")[piece.clone()];
            for (sum, term) in sums[piece.clone()].iter_mut().zip(term) {
                *sum = term.mul_add(factor * weight, *sum);
            }
        }
    });
    start
}

/// c₀ and c₁ of the cubic with these values and slopes at the ends of a step.
pub fn cubic_interpolant([y0, y1]: [&State; 2], [k0, k1]: [&State; 2], h: f64) -> [State; 2] {
    let first = Zip::from(y0).and(y1).and(k0).map_collect(|y0, y1, k| h * k - (y1 - y0));
    let second = Zip::from(y0).and(y1).and(k1).and(&first).map_collect(|y0, y1, k, c| y1 - y0 - h * k - c);
    [first, second]
}
