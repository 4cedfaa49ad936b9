//! How the force G moves a neuron: dθ/dt = 2·ξ·η·(G − λθ), projected if w stays on a sphere.

use super::{A, B, Clock, Temperature, W};
use crate::numerics::linalg::column_squares;
use ndarray::{ArrayView2, ArrayViewMut2, Axis, Zip, s};

#[derive(Clone, Debug)]
pub struct Dynamics {
    pub rates: Rates,
    /// The schedule ξ.
    pub clock: Clock,
    /// λ.
    pub weight_decay: f64,
    /// `None` for no noise.
    pub temperature: Option<Temperature>,
    /// Whether each |w| keeps its starting value.
    pub sphere: bool,
}

/// η for each layer; 0 freezes it. Without a bias, `b` must be 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rates {
    pub a: f64,
    pub b: f64,
    pub w: f64,
}

impl Rates {
    pub fn of_row(self, row: usize) -> f64 {
        match row {
            A => self.a,
            B => self.b,
            _ => self.w,
        }
    }
}

impl Dynamics {
    /// The mean of τ between two times on the schedule's clock.
    pub fn mean_temperature(&self, from: f64, to: f64) -> f64 {
        self.temperature.as_ref().map_or(0.0, |temperature| temperature.mean(from, to))
    }

    /// Where τ changes suddenly, on the schedule's clock.
    pub fn events(&self) -> &[f64] {
        self.temperature.as_ref().map_or(&[], Temperature::events)
    }

    /// The first of them after `elapsed`, or ∞.
    pub fn next_event(&self, elapsed: f64) -> f64 {
        self.events().iter().copied().find(|&event| event > elapsed).unwrap_or(f64::INFINITY)
    }

    /// Turns the force at `theta` into the velocity on the schedule's clock, in full or in reduced coordinates.
    pub fn velocity(&self, theta: ArrayView2<f64>, mut force: ArrayViewMut2<f64>) {
        for (row, (force, theta)) in force.rows_mut().into_iter().zip(theta.rows()).enumerate() {
            let rate = 2.0 * self.rates.of_row(row);
            Zip::from(force)
                .and(theta)
                .for_each(|g, x| *g = if rate == 0.0 { 0.0 } else { rate * (*g - self.weight_decay * x) });
        }
        if self.sphere {
            project(theta.slice(s![W.., ..]), force.slice_mut(s![W.., ..]));
        }
    }
}

/// v ← (I − wwᵀ/|w|²)·v, column by column.
pub fn project(w: ArrayView2<f64>, mut v: ArrayViewMut2<f64>) {
    let mut along = (&w * &v).sum_axis(Axis(0));
    Zip::from(&mut along)
        .and(&column_squares(w))
        .for_each(|along, &square| *along = if square > 0.0 { *along / square } else { 0.0 });
    Zip::from(&mut v).and(w).and_broadcast(&along).for_each(|v, w, along| *v -= along * w);
}

/// Scales each column of w to the squared length that it should have.
pub fn rescale(mut w: ArrayViewMut2<f64>, squares: &[f64]) {
    let stretch = |(now, square): (f64, &f64)| if now > 0.0 { (square / now).sqrt() } else { 0.0 };
    w *= &column_squares(w.view()).into_iter().zip(squares).map(stretch).collect::<ndarray::Array1<f64>>();
}
