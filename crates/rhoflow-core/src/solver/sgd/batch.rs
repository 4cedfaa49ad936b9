//! Steps taken one at a time: large batches, full batches, and noisy steps.

use super::state::{Rules, State};
use crate::model::{Batch, Cloud, Factors, SCALAR, SphereStep, Update, rescale_tile};
use crate::numerics::lanes::{Lanes, keep_lanes};
use crate::numerics::parallel::WORTH_A_THREAD;
use crate::numerics::random::{Purpose, normal, stream_of};
use crate::numerics::real::{Real, vectorized};
use crate::potential::pass::Tiles;
use rayon::prelude::*;
use std::ops::Range;

/// One tile of neurons during a step.
pub struct Part<'a, T> {
    pub index: usize,
    pub tile: &'a mut [Lanes<T>],
    pub sums: &'a mut [Lanes<T>],
    pub overshoot: &'a mut Lanes,
    pub noise: Option<&'a mut [Lanes]>,
    pub memory: &'a mut [Lanes<T>],
}

impl<T: Real> Rules<'_, T> {
    pub(super) fn run_batches(&self, state: &mut State<T>, steps: Range<u64>) {
        if steps.is_empty() {
            return;
        }
        let mut gradient = self.gradient(state);
        for step in steps {
            let factors = self.factors(&(step..step + 1))[0];
            if self.problem.sgd.batch == Batch::Full {
                *gradient.sums() = Tiles::load((self.exact)(&Cloud::uniform(state.neurons.matrix())).view());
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

        let work = if heat.is_some() { 60.0 } else { 3.0 + 6.0 * optimizer.update.memory() as f64 }
            * (state.neurons.count * rows) as f64;
        let mut noises = state.noise.iter_mut().flat_map(Tiles::iter_mut);
        let tiles = state.neurons.iter_mut().zip(sums.iter_mut()).zip(&mut state.overshoot).enumerate();
        let mut memories = state.memory.iter_mut().flat_map(Tiles::iter_mut);
        let parts = tiles.map(|(index, ((tile, sums), overshoot))| Part {
            index,
            tile,
            sums,
            overshoot,
            noise: noises.next(),
            memory: memories.next().unwrap_or_default(),
        });
        let step = |part| self.step_tile(part, step, heat, factors);
        if work < WORTH_A_THREAD {
            parts.for_each(step)
        } else {
            parts.collect::<Vec<_>>().into_par_iter().for_each(step)
        }
    }

    /// Moves one tile, and clears its sums.
    pub(super) fn step_tile(&self, mut part: Part<T>, step: u64, heat: Option<f64>, mut factors: [Factors<T>; 3]) {
        match self.problem.optimizer.update {
            Update::Plain => vectorized!(self.gather_step(&mut part, factors)),
            Update::Momentum(beta) => vectorized!(self.momentum_step(&mut part, beta, &mut factors)),
            Update::Adam(adam) => vectorized!(self.adam_step(&mut part, adam, step, factors)),
        }
        if !self.takes_steps_at_once() {
            heat.into_iter().for_each(|heat| self.add_noise(&mut part, step, heat));
            vectorized!(self.take_step(part, factors));
        }
    }

    /// For each layer: its rows, and the factor that its sums still lack. That is a, if there is one output.
    #[inline(always)]
    pub(super) fn layers(&self, part: &Part<T>) -> [(Range<usize>, Lanes<T>); 3] {
        let (layout, live) = (self.problem.layout(), self.live[part.index]);
        let lacks_a = layout == SCALAR && self.problem.sgd.batch != Batch::Full;
        let outer = if lacks_a { self.acted_on(part.index, part.tile)[SCALAR.a] } else { live };
        let [a, b, w] = layout.layers(part.tile.len());
        [(a, live), (b, outer), (w, outer)]
    }

    /// Turns a tile's sums into its step.
    #[inline(always)]
    fn gather_step(&self, part: &mut Part<T>, factors: [Factors<T>; 3]) {
        for ((rows, lacking), Factors { gain, .. }) in self.layers(part).into_iter().zip(factors) {
            (lacking * gain).scale(&mut part.sums[rows]);
        }
    }

    /// Adds the noise of this `heat`. Each tile has a stream, so a wider network gives the first neurons the same noise.
    fn add_noise(&self, Part { index, sums, noise, .. }: &mut Part<T>, step: u64, heat: f64) {
        let mut random =
            stream_of(self.problem.sgd.seed, Purpose::Noise, &[self.problem.before.steps + step, *index as u64]);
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
        let layout = self.problem.layout();
        for row in layout.a..layout.b {
            tile[row] = tile[row] * a.keep + sums[row] * self.live[index];
        }
        tile[layout.b] = tile[layout.b] * b.keep + sums[layout.b];
        let mut keep = Lanes::splat(w.keep);
        if self.problem.optimizer.sphere {
            let (mut along, mut length) = (Lanes::zero(), Lanes::zero());
            for (&w, &step) in tile[layout.w..].iter().zip(&sums[layout.w..]) {
                along.add_product(w, step);
                length.add_product(step, step);
                keep_lanes();
            }
            let step = SphereStep::new(self.squares[index], along, length);
            keep = step.keep;
            *overshoot += step.overshoot;
        }
        for (w, step) in tile[layout.w..].iter_mut().zip(&mut sums[layout.w..]) {
            *w = *w * keep + std::mem::take(step);
            keep_lanes();
        }
        if self.problem.optimizer.sphere {
            rescale_tile(&mut tile[layout.w..], self.squares[index]);
        }
        sums[..layout.w].fill(Lanes::zero());
    }
}
