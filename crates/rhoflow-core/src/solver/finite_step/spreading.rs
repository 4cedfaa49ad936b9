//! What the noise of SGD does to the particles.
//!
//! A state has the rows of a [`Shape`], and for a class one more in each block. Its row of r holds u, what is left of the
//! private part that it began with, and the further row the square v of all that noise has added: r² = u² + v − |c|². So an
//! error in c only moves a little between what is shared and what is private.

use super::factor::{enlarged, growth};
use crate::model::{Cloud, SCALAR};
use crate::numerics::linalg::column_squares;
use crate::numerics::ode::State;
use crate::potential::overlaps::{Shape, StepNoise, features, scatter};
use ndarray::{Array1, Array2, ArrayView2, Axis, aview1, concatenate, s};

/// The mean square that a shared direction is seeded with, and below which it gains less, as a share of the tolerance
/// times the mean of |w|².
const SEED: f64 = 1e-3;
/// A square that stands for 0, where it must be divided by.
const TINY: f64 = 1e-60;

pub struct Spreading {
    pub noise: Box<dyn StepNoise>,
    pub shape: Shape,
    /// 4γ(ηα)².
    pub gain: f64,
    pub tolerance: f64,
}

impl Spreading {
    /// The row of v that goes with a row of r.
    fn added(&self, private: usize) -> usize {
        private + self.shape.private().len()
    }

    /// c·c′ of two states, in a block.
    fn shared_product(&self, [x, y]: [ArrayView2<f64>; 2], block: usize) -> Array1<f64> {
        let rows = s![self.shape.shared(block), ..];
        (&x.slice(rows) * &y.slice(rows)).sum_axis(Axis(0))
    }

    /// v − |c|², the private square that noise has added.
    fn unshared(&self, state: ArrayView2<f64>, block: usize) -> Array1<f64> {
        &state.row(self.added(self.shape.private().start + block)) - &self.shared_product([state, state], block)
    }

    /// From a network's overlaps, or from a limit's reduced particles, which share nothing yet.
    pub fn start(&self, start: &Cloud) -> State {
        let shape = self.shape;
        let size = start.mean(&column_squares(start.w(SCALAR))).max(self.tolerance * self.tolerance);
        let seed = (SEED * self.tolerance * size / shape.rank as f64).sqrt();
        let (before, after) = start.theta.view().split_at(Axis(0), shape.first_shared());
        if shape.is_class && start.theta.nrows() == shape.rows() {
            // The particles of an earlier stage: all of r is u, so v = |c|².
            let shared = |block: usize| self.shared_product([start.theta.view(); 2], block);
            return (0..shape.blocks).fold(start.theta.clone(), |state, block| {
                concatenate![Axis(0), state, shared(block).insert_axis(Axis(0))].as_standard_layout().into_owned()
            });
        }
        if shape.is_class {
            let seeds = features(start.view(), shape.rank) * seed;
            let seeds = concatenate(Axis(0), &vec![seeds.view(); shape.blocks]).expect("they are alike");
            return concatenate![Axis(0), before, seeds, after, Array2::zeros(after.raw_dim())];
        }
        let (mut shared, seeds) = (after.to_owned(), scatter(after.nrows(), start.count()) * seed);
        for (mut row, seed) in shared.rows_mut().into_iter().zip(seeds.rows()) {
            if row.iter().all(|&x| x == 0.0) {
                row.assign(&seed);
            }
        }
        concatenate![Axis(0), before, shared]
    }

    /// The particles (a, b, s, c, r).
    pub fn particles(&self, state: ArrayView2<f64>) -> Array2<f64> {
        let mut theta = state.slice(s![..self.shape.rows(), ..]).to_owned();
        for (block, row) in self.shape.private().enumerate() {
            theta.row_mut(row).zip_mut_with(&self.unshared(state, block), |r, p| *r = (*r * *r + p).max(TINY).sqrt());
        }
        theta
    }

    /// The same as (a, b, s, r), where r is all that the target ignores.
    pub fn reduced(&self, theta: ArrayView2<f64>) -> Array2<f64> {
        let mut reduced = theta.slice(s![..self.shape.first_shared(), ..]).to_owned();
        for block in 0..self.shape.blocks {
            let rows = Vec::from_iter(self.shape.shared(block).chain(self.shape.private().nth(block)));
            let radii = Array1::from(column_squares(theta.select(Axis(0), &rows).view())).sqrt();
            reduced.push_row(radii.view()).expect("one for each particle");
        }
        reduced
    }

    /// The `velocity` of the particles `theta`, as that of their state. A private part only grows or shrinks as a whole.
    pub fn drift(&self, state: ArrayView2<f64>, theta: ArrayView2<f64>, mut velocity: Array2<f64>) -> State {
        for (block, row) in self.shape.private().enumerate() {
            let rate = &velocity.row(row) / &theta.row(row);
            velocity.row_mut(row).assign(&(&rate * &state.row(row)));
            let added =
                rate * self.unshared(state, block) + self.shared_product([state.view(), velocity.view()], block);
            velocity.push_row((added * 2.0).view()).expect("one for each particle");
        }
        velocity
    }

    /// Adds the noise's own `velocity`, where the schedule has this `pace`. Returns how fast it adds to |w|².
    pub fn add_velocity(&self, cloud: &Cloud, pace: f64, velocity: &mut State) -> Array1<f64> {
        let (covariance, gain, mass) = (self.noise.covariance(cloud.view()), pace * self.gain, aview1(&cloud.mass));
        for (block, own) in covariance.own.iter().enumerate() {
            let rows = s![self.shape.shared(block), ..];
            let (c, private) = (cloud.theta.slice(rows), self.shape.private().nth(block));
            let size =
                cloud.mean(&column_squares(c)) + private.map_or(0.0, |row| cloud.theta.row(row).pow2().dot(&mass));
            let least = SEED * self.tolerance * size / self.shape.rank as f64 + TINY;
            let rate = growth(c, mass, least, |rows| covariance.times(block, rows)) * gain;
            if let Some(row) = private {
                velocity.row_mut(self.added(row)).scaled_add(gain, own);
            }
            velocity.slice_mut(rows).scaled_add(1.0, &rate);
        }
        covariance.own.iter().fold(Array1::zeros(mass.len()), |sum, own| sum + own * gain)
    }

    /// The state after a step of size h, with this `length` on the schedule's clock, in which the particles have a `velocity`.
    pub fn step(&self, before: &State, cloud: &Cloud, velocity: Array2<f64>, (h, length): (f64, f64)) -> State {
        let (covariance, gain) = (self.noise.covariance(cloud.view()), self.gain * length * length / h);
        let rates = &velocity.slice(s![self.shape.private(), ..]) / &cloud.theta.slice(s![self.shape.private(), ..]);
        let change = self.drift(before.view(), cloud.theta.view(), velocity) * length;
        let mut after = before + &change;
        for (block, own) in covariance.own.iter().enumerate() {
            if let Some(row) = self.shape.private().nth(block) {
                // The drift gave v its first order alone.
                let stretch = &rates.row(block) * length;
                let second = self.shared_product([change.view(); 2], block)
                    + self.unshared(before.view(), block) * stretch.pow2();
                after.row_mut(self.added(row)).scaled_add(1.0, &(second + own * gain));
            }
            let mut c = after.slice_mut(s![self.shape.shared(block), ..]);
            let factor = enlarged(c.view(), aview1(&cloud.mass), |rows| covariance.times(block, rows) * gain);
            c.assign(&factor);
        }
        after
    }

    /// What the reduced coordinates hide of the mean of |θₜ − θ₀|², for classes: only u lies along the start.
    pub fn hidden_movement(&self, [start, now]: [&State; 2], mass: &[f64]) -> f64 {
        let reduced = self.reduced(self.particles(now.view()).view());
        let of_block = |(block, row): (usize, usize)| {
            ((&reduced.row(self.shape.first_shared() + block) - &now.row(row)) * start.row(row)).dot(&aview1(mass))
        };
        2.0 * self.shape.private().enumerate().map(of_block).sum::<f64>()
    }
}
