//! Modest batches where no blocks serve. While a tile is in cache it goes back through one batch, takes its step, and goes
//! forward through the next. So the network is read once in a step, and no whole gradient is held.

use super::batch::Part;
use super::block::has_blocks;
use super::gradient::Chunk;
use super::state::{Rules, State};
use crate::model::{Batch, Factors};
use crate::numerics::lanes::Lanes;
use crate::numerics::parallel::{WORTH_A_THREAD, shards};
use crate::numerics::real::{Real, vectorized};
use crate::numerics::team::{self, Member};
use crate::potential::pass::Activity;
use std::ops::Range;

/// A larger batch, or more predictions in one, would crowd the caches.
const LARGEST_BATCH: usize = 256;
const MOST_PREDICTIONS: usize = 1 << 14;
/// The numbers that are drawn at once, and the fewest and the most steps that they serve.
const DRAWN: usize = 400_000;
const STEPS_AT_ONCE: (usize, usize) = (8, 512);
/// The least work in a step that pays for meeting another thread, and the most shards.
const WORTH_A_MEMBER: f64 = 5e4;
const MOST_SHARDS: f64 = 8.0;

/// Some tiles, which stay with one thread.
struct Shard<'a, T> {
    tiles: Range<usize>,
    neurons: &'a mut [Lanes<T>],
    memory: &'a mut [Lanes<T>],
    overshoot: &'a mut [Lanes],
    kept: Vec<Activity<T>>,
}

impl<T: Real> Rules<'_, T> {
    pub(super) fn is_fused(&self) -> bool {
        let (optimizer, Batch::Size(batch)) = (&self.problem.optimizer, self.problem.sgd.batch) else { return false };
        !has_blocks(self.problem)
            && !optimizer.is_noisy()
            && batch <= LARGEST_BATCH
            && batch * optimizer.layout.outputs() <= MOST_PREDICTIONS
    }

    pub(super) fn run_fused(&self, state: &mut State<T>, steps: Range<u64>) {
        let (batch, share, rows) = (self.batch(), self.share(state), state.neurons.rows);
        let members = (batch as f64 * self.sample_work / WORTH_A_MEMBER).min(MOST_SHARDS);
        let remembered = state.memory.as_ref().map_or(0, |memory| memory.rows);
        let mut memory = state.memory.as_mut().map_or(&mut [][..], |memory| &mut memory.lanes);
        let (mut neurons, mut overshoot) = (&mut state.neurons.lanes[..], &mut state.overshoot[..]);
        let shard = |tiles: Range<usize>| {
            Some(Shard {
                neurons: neurons.split_off_mut(..tiles.len() * rows)?,
                memory: memory.split_off_mut(..tiles.len() * remembered)?,
                overshoot: overshoot.split_off_mut(..tiles.len())?,
                kept: vec![Activity::default(); tiles.len()],
                tiles,
            })
        };
        let mut shards: Vec<_> =
            shards(self.live.len(), 1, members * WORTH_A_THREAD).into_iter().map_while(shard).collect();
        let at_once = (DRAWN / (batch * self.dim)).clamp(STEPS_AT_ONCE.0, STEPS_AT_ONCE.1);
        for first in steps.clone().step_by(at_once) {
            let some = first..steps.end.min(first + at_once as u64);
            let factors = self.factors(&some);
            let chunks = self.chunks(first * batch as u64, factors.len() * batch, batch);
            team::run(&mut state.sharing, &mut shards, batch * self.problem.layout().outputs(), |own, member| {
                vectorized!(self.take_fused(own, member, (first, &chunks), &factors, share));
            });
            state.steps = some.end;
        }
    }

    /// What one member of the team does with the batches of the steps from `first` on.
    #[inline(always)]
    fn take_fused(
        &self,
        own: &mut [Shard<T>],
        member: &mut Member,
        (first, chunks): (u64, &[Chunk<T>]),
        factors: &[[Factors<T>; 3]],
        share: T,
    ) {
        let (layout, mut evaluator) = (self.problem.layout(), self.problem.activation.tape().evaluator());
        let (height, mut residuals, mut f) = (layout.w + self.dim, Vec::new(), Vec::new());
        let (mut sums, remembered) = (Lanes::zeros(height), self.problem.optimizer.update.memory() * height);
        for turn in 0..=chunks.len() {
            let (done, next, mut parts) = (turn.checked_sub(1), chunks.get(turn), Vec::new());
            for Shard { tiles, neurons, memory, overshoot, kept } in &mut *own {
                Lanes::refill(&mut f, next.map_or(0, |chunk| chunk.y.len()), Lanes::zero());
                for (place, (tile, activity)) in neurons.chunks_exact_mut(height).zip(kept).enumerate() {
                    let index = tiles.start + place;
                    if let Some(done) = done {
                        let (chunk, memory) = (&chunks[done], &mut memory[place * remembered..][..remembered]);
                        chunk.rows().backward(
                            (self.acted_on(index, tile), &chunk.transposed),
                            activity,
                            &residuals,
                            &mut sums,
                        );
                        let part = Part {
                            index,
                            tile,
                            sums: &mut sums,
                            overshoot: &mut overshoot[place],
                            noise: None,
                            memory,
                        };
                        self.step_tile(part, first + done as u64, None, factors[done]);
                    }
                    if let Some(chunk) = next {
                        self.forward(chunk.rows(), (index, tile), activity, &mut evaluator, &mut f);
                    }
                }
                for f in &f {
                    parts.push((f.sum() * share).wide());
                }
            }
            if let Some(chunk) = next {
                self.agree_on_residuals(member, &parts, chunk, &mut residuals);
            }
        }
    }
}
