//! Steps taken one at a time: large batches, which are shared out among the threads, full batches, and noisy steps.

use super::{Factors, Rules, State, on_sphere, outer_weights, rescale};
use crate::model::{A, B, Batch, Cloud, W};
use crate::numerics::lanes::Lanes;
use crate::numerics::parallel::{WORTH_A_THREAD, shards, tiles};
use crate::numerics::random::{Purpose, normal, stream_of};
use crate::numerics::real::{Real, vectorized};
use crate::potential::pass::{Activity, Rows, Tiles, inputs_at_once};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Mutex;

/// The work of about a tenth of a second.
const LONG_STEP: f64 = 3e9;

/// One share of the batch.
struct Share<T> {
    samples: Range<usize>,
    sums: Tiles<T>,
}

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
        // Each share holds a whole gradient, so there are few of them, and none is small beside that.
        let size = state.neurons.count * self.dim;
        let most = (self.batch() / if size > 100_000 { 192 } else { 96 }).min(100_000_000 / size).clamp(2, 16);
        let work = (self.batch() as f64 * self.sample_work).min(most as f64 * WORTH_A_THREAD);
        let share = |samples| Share { samples, sums: state.neurons.zeros_like() };
        let mut shares: Vec<Share<T>> = shards(self.batch(), 6, work).into_iter().map(share).collect();
        // Each thread keeps to one memory, which stays in its cache.
        let memories: Vec<Mutex<Vec<Activity<T>>>> =
            (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        let gather = |state: &State<T>, step: u64, share: &mut Share<T>| {
            let mut kept = memories[rayon::current_thread_index().unwrap_or(0)].lock().expect("no holder panics");
            kept.resize(self.live.len(), Activity::default());
            self.gather(state, step, share, &mut kept);
        };
        for step in steps {
            let mut factors = self.factors(&(step..step + 1))[0];
            if self.problem.sgd.batch == Batch::Full {
                shares[0].sums = Tiles::load((self.exact)(&Cloud::uniform(state.neurons.matrix())).view());
                factors.iter_mut().for_each(|factors| factors.gain /= T::of(self.problem.alpha));
            } else if let [only] = &mut shares[..] {
                gather(state, step, only);
            } else {
                shares.par_iter_mut().for_each(|share| gather(state, step, share));
            }
            if self.is_abandoned() {
                return;
            }
            self.descend(state, &mut shares, step, factors);
            state.steps = step + 1;
        }
    }

    /// Whether to give up the present step. Only one that takes long enough to keep the user waiting is ever given up.
    fn is_abandoned(&self) -> bool {
        !self.in_blocks && self.batch() as f64 * self.sample_work > LONG_STEP && self.monitor.cancelled()
    }

    /// Adds Σ pull·(σ, ∇σ) over the share's samples to its sums.
    fn gather(&self, state: &State<T>, step: u64, share: &mut Share<T>, kept: &mut [Activity<T>]) {
        let mut evaluator = self.problem.activation.tape().evaluator();
        let weights = outer_weights(&state.neurons, self.share(state));
        let first = step * self.batch() as u64;
        let turns = share.samples.len().div_ceil(inputs_at_once(&state.neurons, self.dim));
        for range in tiles(share.samples.clone(), share.samples.len().div_ceil(turns).next_multiple_of(6))
            .take_while(|_| !self.is_abandoned())
        {
            let (x, y) = self.samples.take::<T>(first + range.start as u64..first + range.end as u64, self.dim);
            let rows =
                Rows { x: x.as_slice().expect("samples are in standard layout"), dim: self.dim, count: range.len() };
            let activate =
                |_: &[Lanes<T>], activity: &mut Activity<T>| evaluator.apply(&mut activity.value, &mut activity.slope);
            let mut pulls = vectorized!(rows.forward(&state.neurons, &weights, kept, activate));
            pulls.iter_mut().zip(y).for_each(|(f, y)| *f = self.problem.loss.pull(y, *f));
            let transposed = rows.transposed();
            vectorized!(for (activity, sums) in kept.iter_mut().zip(share.sums.iter_mut()) {
                rows.backward(&transposed, activity, &pulls, sums);
            });
        }
    }

    /// Moves the neurons by the sums of all shares and by their noise, and clears the sums.
    fn descend(&self, state: &mut State<T>, shares: &mut [Share<T>], step: u64, factors: [Factors<T>; 3]) {
        let (first, others) = shares.split_first_mut().expect("there is always a share");
        // Adding a tile's row from memory takes as long as some hundreds of multiply-adds.
        let size = WORTH_A_THREAD as usize / 400;
        for other in others {
            let add = |(sums, parts): (&mut [Lanes<T>], &mut [Lanes<T>])| {
                vectorized!(for (sum, part) in sums.iter_mut().zip(parts) {
                    *sum += std::mem::take(part);
                })
            };
            first.sums.lanes.par_chunks_mut(size).zip(other.sums.lanes.par_chunks_mut(size)).for_each(add);
        }
        let (dynamics, rows) = (&self.problem.dynamics, state.neurons.rows);
        let temperature = dynamics.temperature.as_ref().map(|tau| tau.at(&[step as f64 * self.h]).max(0.0));
        let heat = temperature.map(|tau| 2.0 * tau * dynamics.clock.step_lengths(self.h, step, 1)[0]);
        let work = if heat.is_some() { 60.0 } else { 3.0 } * (state.neurons.count * rows) as f64;
        let mut noises = state.noise.iter_mut().flat_map(Tiles::iter_mut);
        let tiles = state.neurons.iter_mut().zip(first.sums.iter_mut()).zip(&mut state.overshoot).enumerate();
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
        let outer = if self.problem.sgd.batch == Batch::Full { self.live[*index] } else { tile[A] };
        (sums[A], sums[B]) = (sums[A] * a.gain, sums[B] * outer * b.gain);
        for sum in &mut sums[W..] {
            *sum = *sum * (outer * w.gain);
        }
    }

    /// Adds noise of variance `heat`·η. Each tile has a stream, so a wider network gives the first neurons the same noise.
    fn add_noise(&self, Part { index, sums, noise, .. }: &mut Part<T>, step: u64, heat: f64) {
        let mut random = stream_of(self.problem.sgd.seed, Purpose::Noise, &[step, *index as u64]);
        for (row, (sum, total)) in sums.iter_mut().zip(noise.iter_mut().flat_map(|noise| noise.iter_mut())).enumerate()
        {
            let spread = (heat * self.problem.dynamics.rates.of_row(row)).sqrt();
            for (sum, total) in sum.0.iter_mut().zip(&mut total.0).filter(|_| spread > 0.0) {
                let kick = spread * normal(&mut random);
                (*sum, *total) = (*sum + T::of(kick), *total + kick);
            }
        }
    }

    #[inline(always)]
    fn take_step(&self, Part { index, tile, sums, overshoot, .. }: Part<T>, [a, b, w]: [Factors<T>; 3]) {
        (tile[A], tile[B]) = (tile[A] * a.keep + sums[A] * self.live[index], tile[B] * b.keep + sums[B]);
        let mut keep = Lanes::splat(w.keep);
        if self.problem.dynamics.sphere {
            let (mut along, mut length) = (Lanes::zero(), Lanes::zero());
            for (&w, &step) in tile[W..].iter().zip(&sums[W..]) {
                along.add_product(w, step);
                length.add_product(step, step);
            }
            let grown;
            (keep, _, grown) = on_sphere(self.squares[index], along, length);
            *overshoot += Lanes::from_fn(|lane| grown.0[lane].wide());
        }
        for (w, &step) in tile[W..].iter_mut().zip(&sums[W..]) {
            *w = *w * keep + step;
        }
        if self.problem.dynamics.sphere {
            rescale(&mut tile[W..], self.squares[index]);
        }
        sums.fill(Lanes::zero());
    }
}
