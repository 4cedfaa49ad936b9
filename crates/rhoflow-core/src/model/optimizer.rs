//! How the force G moves a neuron: θ ← θ + 2hξη·(G − λθ) + noise, projected if w stays on a sphere.
//!
//! SGD takes it as the factors of a step, particles as a velocity, and the grid as a penalty and a mobility.

use super::{Clock, Cloud, Layout, Temperature, Update};
use crate::numerics::lanes::Lanes;
use crate::numerics::linalg::column_squares;
use crate::numerics::real::Real;
use ndarray::{ArrayView2, ArrayViewMut2, Axis, Zip, s};
use std::ops::Range;

/// In f32, weights decay in multiples of this: 64 units in their last place, so that rounding takes little from it.
const DECAY_QUANTUM: f64 = 1.0 / (1 << 17) as f64;

#[derive(Clone, Debug)]
pub struct Optimizer {
    pub layout: Layout,
    /// Those of the flow: see [`with_update`](Self::with_update).
    pub rates: Rates,
    pub update: Update,
    /// The schedule ξ.
    pub clock: Clock,
    /// λ.
    pub weight_decay: f64,
    /// `None` for no noise.
    pub temperature: Option<Temperature>,
    /// Whether each |w| keeps its starting value.
    pub sphere: bool,
    /// Whether a minimises R + λ·E a² at every instant. Its rate is then 0.
    pub is_a_optimal: bool,
}

/// η for each layer; 0 freezes it. Without a bias, `b` must be 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rates {
    pub a: f64,
    pub b: f64,
    pub w: f64,
}

/// One step in one layer: θ ← keep·θ + gain·F.
#[derive(Clone, Copy)]
pub struct Factors<T> {
    pub keep: T,
    pub gain: T,
}

impl Optimizer {
    /// Plain gradient steps at these rates.
    pub fn new(layout: Layout, rates: Rates) -> Self {
        let (update, clock) = (Update::Plain, Clock::Steady(1.0));
        Self { layout, rates, update, clock, weight_decay: 0.0, temperature: None, sphere: false, is_a_optimal: false }
    }

    /// For small steps momentum only makes the flow 1/(1 − β) times as fast, so the rates take that factor.
    pub fn with_update(self, update: Update) -> Self {
        let (Rates { a, b, w }, kept) = (self.rates, update.forgetting());
        Self { update, rates: Rates { a: a / kept, b: b / kept, w: w / kept }, ..self }
    }

    /// The rates without the factor that momentum gives them.
    pub fn stated_rates(&self) -> Rates {
        let (Rates { a, b, w }, kept) = (self.rates, self.update.forgetting());
        Rates { a: a * kept, b: b * kept, w: w * kept }
    }

    /// Those in the tangent kernel, where an a that is solved for counts as trained.
    pub fn kernel_rates(&self) -> Rates {
        let rates = self.stated_rates();
        Rates { a: if self.is_a_optimal { 1.0 } else { rates.a }, ..rates }
    }

    /// η of a row.
    pub fn rate(&self, row: usize) -> f64 {
        [self.rates.a, self.rates.b, self.rates.w][self.layout.layer_of(row)]
    }

    pub fn trains(&self, row: usize) -> bool {
        self.rate(row) > 0.0
    }

    pub fn fastest_rate(&self) -> f64 {
        self.rates.a.max(self.rates.b).max(self.rates.w)
    }

    pub fn is_adam(&self) -> bool {
        self.update.adam().is_some()
    }

    pub fn is_noisy(&self) -> bool {
        self.temperature.is_some()
    }

    /// The variance of a row's noise, given the heat ∫τξ dt.
    pub fn noise_variance(&self, row: usize, heat: f64) -> f64 {
        2.0 * heat * self.rate(row)
    }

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

    /// λ·|θ|² of each column, over the trained rows.
    pub fn penalties(&self, theta: ArrayView2<f64>) -> Vec<f64> {
        let is_penalised = |row: usize| self.trains(row) || (self.is_a_optimal && row < self.layout.b);
        let decaying: Vec<usize> =
            (0..theta.nrows()).filter(|&row| self.weight_decay > 0.0 && is_penalised(row)).collect();
        column_squares(theta.select(Axis(0), &decaying).view())
            .iter()
            .map(|square| self.weight_decay * square)
            .collect()
    }

    pub fn penalty(&self, cloud: &Cloud) -> f64 {
        cloud.mean(&self.penalties(cloud.theta.view()))
    }

    /// The factors of a, b and w in each of these steps of size h, where the force is yet to be multiplied by `share`.
    pub fn factors<T: Real>(&self, h: f64, steps: &Range<u64>, share: f64) -> Vec<[Factors<T>; 3]> {
        let rates = [self.rates.a, self.rates.b, self.rates.w].map(|rate| 2.0 * rate);
        // On a sphere the projection removes the decay of w.
        let decays = [self.weight_decay, self.weight_decay, if self.sphere { 0.0 } else { self.weight_decay }];
        let count = (steps.end - steps.start) as usize;
        let in_quanta = (!T::DOUBLE && self.weight_decay > 0.0).then(|| self.clock.at_steps(h, steps.start, count));
        let of_step = |(step, length): (usize, f64)| {
            std::array::from_fn(|layer| {
                // The whole decay so far is rounded, so the errors of the steps cancel.
                let quanta = |elapsed: f64| (elapsed * rates[layer] * decays[layer] / DECAY_QUANTUM).round();
                let decay = match &in_quanta {
                    Some(clock) => DECAY_QUANTUM * (quanta(clock[step + 1]) - quanta(clock[step])),
                    None => length * rates[layer] * decays[layer],
                };
                Factors { keep: T::of(1.0 - decay), gain: T::of(length * rates[layer] * share) }
            })
        };
        self.clock.step_lengths(h, steps.start, count).into_iter().enumerate().map(of_step).collect()
    }

    /// Turns the force at `theta` into the velocity on the schedule's clock, in full or in reduced coordinates.
    pub fn velocity(&self, theta: ArrayView2<f64>, mut force: ArrayViewMut2<f64>) {
        for (row, (force, theta)) in force.rows_mut().into_iter().zip(theta.rows()).enumerate() {
            let rate = 2.0 * self.rate(row);
            Zip::from(force)
                .and(theta)
                .for_each(|g, x| *g = if rate == 0.0 { 0.0 } else { rate * (*g - self.weight_decay * x) });
        }
        self.project(theta, force);
    }

    /// On a sphere, v ← (I − wwᵀ/|w|²)·v in the rows of w, column by column.
    pub fn project(&self, theta: ArrayView2<f64>, mut v: ArrayViewMut2<f64>) {
        if self.sphere {
            let (w, mut v) = (theta.slice(s![self.layout.w.., ..]), v.slice_mut(s![self.layout.w.., ..]));
            let mut along = (&w * &v).sum_axis(Axis(0));
            Zip::from(&mut along)
                .and(&column_squares(w))
                .for_each(|along, &square| *along = if square > 0.0 { *along / square } else { 0.0 });
            Zip::from(&mut v).and(w).and_broadcast(&along).for_each(|v, w, along| *v -= along * w);
        }
    }

    /// On a sphere, scales each w back to the squared length that it should have.
    pub fn rescale(&self, mut theta: ArrayViewMut2<f64>, squares: &[f64]) {
        if self.sphere {
            let mut w = theta.slice_mut(s![self.layout.w.., ..]);
            let stretch = |(now, square): (f64, &f64)| if now > 0.0 { (square / now).sqrt() } else { 0.0 };
            w *= &column_squares(w.view()).into_iter().zip(squares).map(stretch).collect::<ndarray::Array1<f64>>();
        }
    }
}

/// The same projection and rescaling for a tile of neurons and a step δ: w ← shrink·(keep·w + δ).
pub struct SphereStep<T> {
    pub keep: Lanes<T>,
    pub shrink: Lanes<T>,
    /// 1/shrink − 1.
    pub overshoot: Lanes,
}

impl<T: Real> SphereStep<T> {
    /// On the sphere |w|² = `square`, given w·δ and |δ|².
    #[inline(always)]
    pub fn new(square: Lanes<T>, along: Lanes<T>, length: Lanes<T>) -> Self {
        let one = Lanes::splat(T::one());
        let inverse = square.map(|square| if square > T::zero() { square.recip() } else { T::zero() });
        let excess = (length - along * along * inverse) * inverse;
        let grown = (excess + one).map(T::sqrt);
        // A neuron with w = 0 stays there.
        let shrink = square.zip(grown, |square, grown| if square > T::zero() { grown.recip() } else { T::zero() });
        let overshoot = excess / (grown + one);
        Self { keep: one - along * inverse, shrink, overshoot: Lanes::from_fn(|lane| overshoot.0[lane].wide()) }
    }
}

/// Scales a tile's w to the length² `square`, which also removes what rounding has added.
#[inline(always)]
pub fn rescale_tile<T: Real>(w: &mut [Lanes<T>], square: Lanes<T>) {
    let mut now = Lanes::zero();
    for &w in &*w {
        now.add_product(w, w);
    }
    let stretch = square.zip(now, |square, now| if now > T::zero() { (square / now).sqrt() } else { T::zero() });
    stretch.scale(w);
}
