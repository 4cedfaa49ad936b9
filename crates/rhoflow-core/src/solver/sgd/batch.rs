//! Steps taken one at a time: large batches, full batches, and noisy steps.

use super::state::{Rules, State};
use crate::model::{Batch, Cloud, Factors, SCALAR, SphereStep, rescale_tile};
use crate::numerics::lanes::{Lanes, keep_lanes};
use crate::numerics::parallel::WORTH_A_THREAD;
use crate::numerics::random::{Purpose, normal, stream_of};
use crate::numerics::real::{Real, vectorized};
use crate::potential::pass::Tiles;
use rayon::prelude::*;
use std::ops::Range;

/// One tile of neurons during a step.
struct Part<'a, T> {
    index: usize,
    tile: &'a mut [Lanes<T>],
    sums: &'a mut [Lanes<T>],
    overshoot: &'a mut Lanes,
    noise: Option<&'a mut [Lanes]>,
}

impl<T: Real> Rules<'_, T> {
    pub(super) fn run_batches(&self, state: &mut State<T>, steps: Range<u64>) {
        if steps.is_empty() {
            return;
        }
        let mut gradient = self.gradient(state);
        for step in steps {
            let mut factors = self.factors(&(step..step + 1))[0];
            if self.problem.sgd.batch == Batch::Full {
                *gradient.sums() = Tiles::load((self.exact)(&Cloud::uniform(state.neurons.matrix())).view());
                factors.iter_mut().for_each(|factors| factors.gain /= T::of(self.problem.alpha));
            } else {
                self.gather(state, step, &mut gradient);
            }
            if self.is_abandoned() {
                return;
            }
            self.descend(state, gradient.sums(), step, factors);
            state.steps = step + 1;
        }
    }

    /// Moves the neurons by the sums and by their noise, and clears the sums.
    fn descend(&self, state: &mut State<T>, sums: &mut Tiles<T>, step: u64, factors: [Factors<T>; 3]) {
        let (optimizer, rows) = (&self.problem.optimizer, state.neurons.rows);
        let heat = optimizer.temperature.as_ref().map(|temperature| temperature.heat_of_step(self.h, step));

        let work = if heat.is_some() { 60.0 } else { 3.0 } * (state.neurons.count * rows) as f64;
        let mut noises = state.noise.iter_mut().flat_map(Tiles::iter_mut);
        let tiles = state.neurons.iter_mut().zip(sums.iter_mut()).zip(&mut state.overshoot).enumerate();
        let parts =
            tiles.map(|(index, ((tile, sums), overshoot))| Part { index, tile, sums, overshoot, noise: noises.next() });
        let step = |mut part: Part<T>| {
            vectorized!(self.gather_step(&mut part, factors));
            heat.into_iter().for_each(|heat| self.add_noise(&mut part, step, heat));
            vectorized!(self.take_step(part, factors));
        };
        if work < WORTH_A_THREAD {
            parts.for_each(step)
        } else {
            parts.collect::<Vec<_>>().into_par_iter().for_each(step)
        }
    }

    /// Turns a tile's sums into its step. The exact force of a full batch has its factor a already.
    #[inline(always)]
    fn gather_step(&self, Part { index, tile, sums, .. }: &mut Part<T>, [a, b, w]: [Factors<T>; 3]) {
        let outer = if self.problem.sgd.batch == Batch::Full { self.live[*index] } else { tile[SCALAR.a] };
        (sums[SCALAR.a], sums[SCALAR.b]) = (sums[SCALAR.a] * a.gain, sums[SCALAR.b] * outer * b.gain);
        (outer * w.gain).scale(&mut sums[SCALAR.w..]);
    }

    /// Adds the noise of this `heat`. Each tile has a stream, so a wider network gives the first neurons the same noise.
    fn add_noise(&self, Part { index, sums, noise, .. }: &mut Part<T>, step: u64, heat: f64) {
        let mut random = stream_of(self.problem.sgd.seed, Purpose::Noise, &[step, *index as u64]);
        for (row, (sum, total)) in sums.iter_mut().zip(noise.iter_mut().flat_map(|noise| noise.iter_mut())).enumerate()
        {
            let spread = self.problem.optimizer.noise_variance(row, heat).sqrt();
            for (sum, total) in sum.0.iter_mut().zip(&mut total.0).filter(|_| spread > 0.0) {
                let kick = spread * normal(&mut random);
                (*sum, *total) = (*sum + T::of(kick), *total + kick);
            }
        }
    }

    #[inline(always)]
    fn take_step(&self, Part { index, tile, sums, overshoot, .. }: Part<T>, [a, b, w]: [Factors<T>; 3]) {
        (tile[SCALAR.a], tile[SCALAR.b]) =
            (tile[SCALAR.a] * a.keep + sums[SCALAR.a] * self.live[index], tile[SCALAR.b] * b.keep + sums[SCALAR.b]);
        let mut keep = Lanes::splat(w.keep);
        if self.problem.optimizer.sphere {
            let (mut along, mut length) = (Lanes::zero(), Lanes::zero());
            for (&w, &step) in tile[SCALAR.w..].iter().zip(&sums[SCALAR.w..]) {
                along.add_product(w, step);
                length.add_product(step, step);
                keep_lanes();
            }
            let step = SphereStep::new(self.squares[index], along, length);
            keep = step.keep;
            *overshoot += step.overshoot;
        }
        for (w, &step) in tile[SCALAR.w..].iter_mut().zip(&sums[SCALAR.w..]) {
            *w = *w * keep + step;
            keep_lanes();
        }
        if self.problem.optimizer.sphere {
            rescale_tile(&mut tile[SCALAR.w..], self.squares[index]);
        }
        sums.fill(Lanes::zero());
    }
}
