//! Σ residual·(σ, ∇σ) over a batch. Threads share out the samples of a small network, and the neurons of a large one,
//! whose copies would crowd the caches.

use super::state::{Rules, State};
use crate::model::Layout;
use crate::numerics::expr::Evaluator;
use crate::numerics::lanes::{Lanes, keep_lanes};
use crate::numerics::parallel::{WORTH_A_THREAD, map_shards, shards, tiles};
use crate::numerics::product::transposed;
use crate::numerics::real::{Real, vectorized};
use crate::numerics::sharing::SharingTrial;
use crate::numerics::team::{self, Member};
use crate::potential::pass::{Activity, Moved, Rows, Tiles, inputs_at_once};
use rayon::prelude::*;
use std::ops::Range;

/// The work between two looks at the monitor, and the most numbers that are drawn ahead.
const SPELL: f64 = 1e9;
const DRAWN: usize = 300_000;
/// The bytes of a large network, with its activity.
const LARGE: usize = 1_200_000;

pub struct Gradient<T> {
    shares: Vec<Share<T>>,
    /// The tiles in each shard of neurons.
    shards: Vec<Range<usize>>,
}

/// Some samples of each batch.
struct Share<T> {
    samples: Range<usize>,
    sums: Tiles<T>,
    kept: Vec<Activity<T>>,
}

/// Samples that pass through the network together.
pub struct Chunk<T> {
    x: Vec<T>,
    pub transposed: Vec<T>,
    pub y: Vec<T>,
    layout: Layout,
}

struct Shard<'a, T> {
    tiles: Range<usize>,
    neurons: &'a [Lanes<T>],
    sums: &'a mut [Lanes<T>],
    kept: &'a mut [Activity<T>],
}

impl<T> Gradient<T> {
    pub fn sums(&mut self) -> &mut Tiles<T> {
        &mut self.shares[0].sums
    }
}

impl<T: Real> Rules<'_, T> {
    pub(super) fn gradient(&self, state: &State<T>) -> Gradient<T> {
        let (count, work) = (self.live.len(), self.batch() as f64 * self.sample_work);
        let is_large = count > 1 && count * (self.dim + 24) * size_of::<Lanes<T>>() > LARGE;
        // Each share holds a whole gradient, so there are few of them, and none is small beside that.
        let most = if is_large { 1 } else { (self.batch() / 96).clamp(2, 16) };
        let share =
            |samples| Share { samples, sums: state.neurons.zeros_like(), kept: vec![Activity::default(); count] };
        Gradient {
            shares: shards(self.batch(), 6, work.min(most as f64 * WORTH_A_THREAD)).into_iter().map(share).collect(),
            shards: shards(count, 1, if is_large { work } else { 0.0 }),
        }
    }

    /// Adds the batch of a step to the gradient's sums.
    pub(super) fn gather(&self, state: &mut State<T>, step: u64, Gradient { shares, shards }: &mut Gradient<T>) {
        let network = (&state.neurons, self.share(state), &shards[..]);
        if let [only] = &mut shares[..] {
            return self.gather_share(network, step, only, &mut state.sharing);
        }
        let gather = |share: &mut Share<T>| self.gather_share(network, step, share, &mut SharingTrial::default());
        state.sharing.run(self.batch() as f64 * self.sample_work, |is_shared| {
            if is_shared { shares.par_iter_mut().for_each(gather) } else { shares.iter_mut().for_each(gather) }
        });
        let (first, others) = shares.split_first_mut().expect("there is always a share");
        vectorized!(for other in others {
            for (sum, part) in first.sums.lanes.iter_mut().zip(&mut other.sums.lanes) {
                *sum += std::mem::take(part);
                keep_lanes();
            }
        });
    }

    fn gather_share(
        &self,
        (neurons, share, shards): (&Tiles<T>, T, &[Range<usize>]),
        step: u64,
        Share { samples, sums, kept }: &mut Share<T>,
        sharing: &mut SharingTrial,
    ) {
        let (mut sums, mut kept, rows) = (&mut sums.lanes[..], &mut kept[..], neurons.rows);
        let outputs = self.problem.layout().outputs();
        let shard = |tiles: &Range<usize>| {
            Some(Shard {
                neurons: &neurons.lanes[tiles.start * rows..tiles.end * rows],
                tiles: tiles.clone(),
                sums: sums.split_off_mut(..tiles.len() * rows)?,
                kept: kept.split_off_mut(..tiles.len())?,
            })
        };
        let mut shards: Vec<Shard<T>> = shards.iter().map_while(shard).collect();
        // A large network is beyond the cache whatever the chunk, so it is read seldom.
        let turns =
            samples.len().div_ceil(inputs_at_once(neurons, self.dim).max(if shards.len() > 1 { 48 } else { 0 }));
        let size = samples.len().div_ceil(turns).next_multiple_of(6);
        let at_once = match shards.len() {
            1 => size,
            _ => ((SPELL / self.sample_work) as usize).min(DRAWN / self.dim).next_multiple_of(2 * size).max(size),
        };
        for drawn in tiles(samples.clone(), at_once).take_while(|_| !self.is_abandoned()) {
            let chunks = self.chunks(step * self.batch() as u64 + drawn.start as u64, drawn.len(), size);
            team::run(sharing, &mut shards, size * outputs, |own, member| {
                vectorized!(self.pass(own, member, &chunks, share))
            });
        }
    }

    /// `count` samples from number `first` on, in chunks of this `size`.
    pub(super) fn chunks(&self, first: u64, count: usize, size: usize) -> Vec<Chunk<T>> {
        let chunk = |range: Range<usize>| {
            let (x, y) = self.samples.take::<T>(first + range.start as u64..first + range.end as u64, self.dim);
            Chunk { transposed: transposed(&x, range.len(), self.dim), x, y, layout: self.problem.layout() }
        };
        let parts = map_shards(count, size, (100 * count * self.dim) as f64, |shard| {
            tiles(shard, size).map(chunk).collect::<Vec<_>>()
        });
        parts.into_iter().flatten().collect()
    }

    /// Each tile goes back through one chunk and forward through the next, while it is in cache.
    #[inline(always)]
    fn pass(&self, own: &mut [Shard<T>], member: &mut Member, chunks: &[Chunk<T>], share: T) {
        let (mut evaluator, layout) = (self.problem.activation.tape().evaluator(), self.problem.layout());
        let height = layout.w + self.dim;
        let (mut done, mut residuals, mut f) = (None::<&Chunk<T>>, Vec::new(), Vec::new());
        for next in chunks.iter().map(Some).chain([None]) {
            let mut parts = Vec::new();
            let (back, on) = (done.map(|chunk| (chunk.rows(), &chunk.transposed)), next.map(Chunk::rows));
            for Shard { tiles, neurons, sums, kept } in &mut *own {
                Lanes::refill(&mut f, on.map_or(0, |rows| rows.count * layout.outputs()), Lanes::zero());
                let tiles = tiles.clone().zip(neurons.chunks_exact(height));
                for (((index, tile), sums), activity) in tiles.zip(sums.chunks_exact_mut(height)).zip(&mut **kept) {
                    if let Some((rows, transposed)) = back {
                        rows.backward((self.acted_on(index, tile), transposed), activity, &residuals, sums);
                    }
                    if let Some(rows) = on {
                        self.forward(rows, (index, tile), activity, &mut evaluator, &mut f);
                    }
                }
                for f in &f {
                    parts.push((f.sum() * share).wide());
                }
            }
            let Some(chunk) = next else { return };
            self.agree_on_residuals(member, &parts, chunk, &mut residuals);
            done = next;
        }
    }

    /// Adds a tile's Σ a·σ to the sums of f.
    #[inline(always)]
    pub(super) fn forward(
        &self,
        rows: Rows<T>,
        (index, tile): (usize, &[Lanes<T>]),
        activity: &mut Activity<T>,
        evaluator: &mut Evaluator<T>,
        f: &mut [Lanes<T>],
    ) {
        let (base, outer) = (self.acted_on(index, tile), rows.layout.a..rows.layout.b);
        let moved = self.origin.is_some().then(|| Moved { tile, first_weights: &base[outer.clone()] });
        rows.forward((base, &tile[outer]), moved, activity, |at| evaluator.apply(&mut at.value, &mut at.slope), f);
    }

    /// Adds up the members' `parts` of the predictions at a chunk.
    #[inline(always)]
    pub(super) fn agree_on_residuals(
        &self,
        member: &mut Member,
        parts: &[f64],
        chunk: &Chunk<T>,
        residuals: &mut Vec<T>,
    ) {
        let mut totals = vec![0.0; chunk.y.len()];
        member.post(parts);
        member.collect(&mut totals);
        residuals.clear();
        residuals.extend(totals.into_iter().map(T::of));
        self.problem.loss.to_residuals(chunk.layout.outputs(), &chunk.y, residuals, 0.0);
    }
}

impl<T> Chunk<T> {
    #[inline(always)]
    pub fn rows(&self) -> Rows<'_, T> {
        let count = self.y.len() / self.layout.outputs();
        Rows { x: &self.x, dim: self.x.len() / count, count, layout: self.layout }
    }
}
