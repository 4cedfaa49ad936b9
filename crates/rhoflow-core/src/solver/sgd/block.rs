//! Small batches of plain SGD with one output, a block of steps at a time, as matrix products.
//!
//! Within a block w = p·(w₀ + Σ cₛxₛ), where p carries the decay and the sphere. So w·xₜ = p·(w₀·xₜ + Σ cₛ·(xₛ·xₜ)) needs
//! only w₀·xₜ and the Gram matrix, which are known beforehand, and w gets one update at the end.

use super::state::{Rules, State};
use crate::model::{Batch, Factors, Problem, SCALAR, SphereStep, Update, rescale_tile};
use crate::numerics::expr::Evaluator;
use crate::numerics::lanes::{Lanes, keep_lanes};
use crate::numerics::parallel::{WORTH_A_THREAD, map_shards, shards, tiles};
use crate::numerics::product::{add_product, gram, transposed};
use crate::numerics::real::{Real, vectorized};
use crate::numerics::team::{self, Member};
use std::ops::Range;

/// Samples are corrected for all earlier groups of this many at once, by a matrix product.
const GROUP: usize = 6;
/// The least work in a step that pays for meeting another thread.
const WORTH_A_MEMBER: f64 = 2e4;
/// The fewest tiles in each of many shards: the activation takes that many at once.
const TILES: usize = 8;

/// The largest batch that is taken as a block of one step, where the neurons are enough to share out.
const LARGEST_BATCH: usize = 96;

/// Whether a step adds multiples of the samples to w, and reads w·x, as blocks need.
pub fn has_blocks(problem: &Problem) -> bool {
    problem.layout() == SCALAR && problem.optimizer.update == Update::Plain && !problem.is_linearized
}

/// The steps in a block, if blocks pay. Longer ones make the products efficient, but the corrections dear.
pub fn steps_in_block(problem: &Problem, width: usize, dim: usize) -> Option<usize> {
    let (Batch::Size(batch), None) = (problem.sgd.batch, &problem.optimizer.temperature) else { return None };
    if !has_blocks(problem) {
        return None;
    }
    let samples = match dim.min(width / 2) {
        0..24 => 12,
        24..160 => 24,
        160..640 => 48,
        _ => 96,
    };
    (2 * batch <= samples || batch <= LARGEST_BATCH.min(width / 4)).then_some((samples / batch).max(1))
}

struct Block<T> {
    x: Vec<T>,
    transposed: Vec<T>,
    y: Vec<T>,
    /// Its lower triangle.
    gram: Vec<T>,
    factors: Vec<[Factors<T>; 3]>,
}

/// Some tiles of neurons, which stay with one thread.
struct Shard<'s, 'a, T> {
    neurons: &'s mut [Lanes<T>],
    overshoot: &'s mut [Lanes],
    pass: &'s mut Pass<'a, T>,
}

/// A shard during a block, with an entry for each of its tiles.
struct Pass<'a, T> {
    tiles: Range<usize>,
    /// For each tile and sample: w₀·x, which becomes c once the sample is used.
    columns: Vec<Lanes<T>>,
    /// The entries of `columns` for one tile.
    height: usize,
    a: Vec<Lanes<T>>,
    b: Vec<Lanes<T>>,
    p: Vec<Lanes<T>>,
    /// σ and σ′ for each sample of one step.
    values: Vec<Lanes<T>>,
    slopes: Vec<Lanes<T>>,
    evaluator: Evaluator<'a, T>,
}

impl<T: Real> Rules<'_, T> {
    pub(super) fn run_blocks(&self, state: &mut State<T>, steps: Range<u64>) {
        let samples = self.block * self.batch();
        let pass = |tiles: Range<usize>| {
            let zeros = |each: usize| vec![Lanes::zero(); tiles.len() * each];
            // An odd height spreads the columns over the sets of the cache.
            let (height, evaluator) = (samples | 1, self.problem.activation.tape().evaluator());
            let [a, b, p, values, slopes, columns] = [1, 1, 1, self.batch(), self.batch(), height].map(zeros);
            Pass { tiles, columns, height, a, b, p, values, slopes, evaluator }
        };
        let members =
            (self.batch() as f64 * self.sample_work / WORTH_A_MEMBER).min((self.live.len() / TILES).max(2) as f64);
        let mut passes: Vec<Pass<T>> =
            shards(self.live.len(), 1, members * WORTH_A_THREAD).into_iter().map(pass).collect();
        // Enough blocks are drawn at once to be worth the threads, and few enough to stay in cache, or below the network's size.
        let blocks =
            (100_000 / (samples * (self.dim + samples))).max((state.neurons.count / (2 * samples)).clamp(2, 8));
        let at_once = self.block * blocks;
        let draw = |start: u64, is_shared| self.draw(start..steps.end.min(start + at_once as u64), is_shared);
        let starts = steps.clone().step_by(at_once);
        if passes.len() > 1 || steps.end <= steps.start + at_once as u64 {
            for start in starts {
                let blocks = draw(start, !state.sharing.says_alone());
                self.take_blocks(state, &mut passes, &blocks);
            }
            return;
        }
        // A network too small to share leaves the other threads free to draw ahead.
        let mut sharing = std::mem::take(&mut state.sharing);
        let mut blocks = draw(steps.start, !sharing.says_alone());
        for next in starts.skip(1) {
            let mut take = || self.take_blocks(state, &mut passes, &blocks);
            blocks = sharing.run((at_once * self.batch()) as f64 * self.sample_work, |is_shared| {
                if is_shared { rayon::join(take, || draw(next, true)).1 } else { (take(), draw(next, false)).1 }
            });
        }
        self.take_blocks(state, &mut passes, &blocks);
        state.sharing = sharing;
    }

    fn take_blocks(&self, state: &mut State<T>, passes: &mut [Pass<T>], blocks: &[Block<T>]) {
        for blocks in blocks.chunk_by(|x, y| x.is_usable() == y.is_usable()) {
            let end = state.steps + blocks.iter().map(|block| block.factors.len() as u64).sum::<u64>();
            if !blocks[0].is_usable() {
                self.run_batches(state, state.steps..end);
                continue;
            }
            let (share, rows) = (self.share(state), state.neurons.rows);
            let (mut neurons, mut overshoot) = (&mut state.neurons.lanes[..], &mut state.overshoot[..]);
            let shards = passes.iter_mut().map_while(|pass| {
                let count = pass.tiles.len();
                Some(Shard {
                    neurons: neurons.split_off_mut(..count * rows)?,
                    overshoot: overshoot.split_off_mut(..count)?,
                    pass,
                })
            });
            team::run(&mut state.sharing, &mut shards.collect::<Vec<_>>(), self.batch(), |own, member| {
                self.train(own, member, blocks, share)
            });
            state.steps = end;
        }
    }

    /// What one member of the team does with these blocks.
    fn train(&self, own: &mut [Shard<T>], member: &mut Member, blocks: &[Block<T>], share: T) {
        let mut done = None;
        for block in blocks {
            own.iter_mut().for_each(|shard| self.products(shard, done, Some(block)));
            vectorized!(self.step_through(own, member, block, share));
            done = Some(block);
        }
        own.iter_mut().for_each(|shard| self.products(shard, done, None));
    }

    fn draw(&self, steps: Range<u64>, is_shared: bool) -> Vec<Block<T>> {
        let (count, batch) = ((steps.end - steps.start) as usize, self.batch());
        let work = (count * batch * self.dim * (50 + self.block * batch)) as f64;
        let parts = map_shards(count, self.block, if is_shared { work } else { 0.0 }, |shard| {
            let steps = steps.start + shard.start as u64..steps.start + shard.end as u64;
            let (x, y) = self.samples.take::<T>(steps.start * batch as u64..steps.end * batch as u64, self.dim);
            let factors = self.factors(&steps);
            let block = |span: Range<usize>| {
                let samples = span.start * batch..span.end * batch;
                let x = x[samples.start * self.dim..samples.end * self.dim].to_vec();
                let transposed = transposed(&x, samples.len(), self.dim);
                let is_needed = self.block > 1 || self.problem.optimizer.sphere;
                let gram = if is_needed { gram(&x, &transposed, samples.len()) } else { Vec::new() };
                Block { x, transposed, y: y[samples].to_vec(), gram, factors: factors[span].to_vec() }
            };
            tiles(0..shard.len(), self.block).map(block).collect::<Vec<_>>()
        });
        parts.into_iter().flatten().collect()
    }

    /// Gives w its update from the block that is `done`, and takes w·x for the `next`, while each tile is in cache.
    fn products(&self, Shard { neurons, pass, .. }: &mut Shard<T>, done: Option<&Block<T>>, next: Option<&Block<T>>) {
        let optimizer = &self.problem.optimizer;
        let tiles = neurons.chunks_mut(SCALAR.w + self.dim).zip(pass.columns.chunks_mut(pass.height));
        vectorized!(for (index, (tile, column)) in tiles.enumerate() {
            if let Some(block) = done {
                (tile[SCALAR.a], tile[SCALAR.b]) = (pass.a[index], pass.b[index]);
                let w = if optimizer.rates.w > 0.0 { &mut tile[SCALAR.w..] } else { &mut [] };
                add_product(&block.transposed, block.y.len(), &column[..block.y.len()], w);
                if optimizer.sphere || optimizer.weight_decay != 0.0 {
                    pass.p[index].scale(w);
                }
                if optimizer.sphere {
                    rescale_tile(w, self.squares[pass.tiles.start + index]);
                }
            }
            if let Some(block) = next {
                (pass.a[index], pass.b[index], pass.p[index]) =
                    (tile[SCALAR.a], tile[SCALAR.b], Lanes::splat(T::one()));
                column.fill(Lanes::zero());
                add_product(&block.x, self.dim, &tile[SCALAR.w..], &mut column[..block.y.len()]);
            }
        });
    }

    /// Takes the steps of a block, on everything but w.
    #[inline(always)]
    fn step_through(&self, own: &mut [Shard<T>], member: &mut Member, block: &Block<T>, share: T) {
        let (batch, count, optimizer) = (self.batch(), block.y.len(), &self.problem.optimizer);
        let group = GROUP.div_ceil(batch) * batch;
        let (mut parts, mut sums, mut residuals) =
            (vec![0.0; own.len() * batch], vec![0.0; batch], vec![T::zero(); batch]);
        for (step, factors) in block.factors.iter().enumerate() {
            // Each group of samples is corrected for all but the step before it, while that step's parts are on their way.
            let (first, next) = (step * batch, (step + 1) * batch);
            let corrected = (first / group * group).saturating_sub(batch);
            for (Shard { pass, .. }, parts) in own.iter_mut().zip(parts.chunks_exact_mut(batch)) {
                for (sample, (t, part)) in (first..next).zip(parts).enumerate() {
                    let gram = if first == 0 { &[] } else { &block.gram[t * count..][corrected..first] };
                    *part = pass.predict(sample, t, gram, corrected).wide();
                }
            }
            member.post(&parts);
            for Shard { pass, .. } in own.iter_mut().filter(|_| next % group == 0 && next < count) {
                for column in pass.columns.chunks_exact_mut(pass.height) {
                    let (used, rest) = column.split_at_mut(next);
                    add_product(
                        &block.gram[next * count..],
                        count,
                        &used[..first],
                        &mut rest[..group.min(count - next)],
                    );
                }
            }
            member.collect(&mut sums);
            for ((residual, &sum), &y) in residuals.iter_mut().zip(&sums).zip(&block.y[first..]) {
                *residual = self.problem.loss.residual(y, T::of(sum) * share);
            }
            for shard in &mut *own {
                if optimizer.sphere {
                    self.update::<true, true>(shard, block, (first, &residuals), factors);
                } else if optimizer.weight_decay != 0.0 {
                    self.update::<true, false>(shard, block, (first, &residuals), factors);
                } else {
                    self.update::<false, false>(shard, block, (first, &residuals), factors);
                }
            }
        }
    }

    /// Moves a, b and p by the step whose samples begin at `first`, and stores its c.
    #[inline(always)]
    fn update<const SCALED: bool, const SPHERE: bool>(
        &self,
        Shard { pass, overshoot: overshoots, .. }: &mut Shard<T>,
        block: &Block<T>,
        (first, residuals): (usize, &[T]),
        [a, b, w]: &[Factors<T>; 3],
    ) {
        let (batch, count) = (residuals.len(), pass.tiles.len());
        let (live, squares) = (&self.live[pass.tiles.clone()], &self.squares[pass.tiles.clone()]);
        for (index, column) in pass.columns.chunks_exact_mut(pass.height).enumerate() {
            let (column, outer) = (&mut column[first..first + batch], pass.a[index]);
            let (mut new_a, mut new_b, mut along) = (outer * a.keep, pass.b[index] * b.keep, Lanes::zero());
            for (sample, (c, &residual)) in column.iter_mut().zip(residuals).enumerate() {
                let slope = pass.slopes[sample * count + index] * outer;
                new_a.add_product(pass.values[sample * count + index], residual * a.gain);
                new_b.add_product(slope, residual * b.gain);
                let step = slope * (residual * w.gain);
                if SPHERE {
                    along.add_product(step, *c * pass.p[index]);
                }
                *c = step;
                keep_lanes();
            }
            (pass.a[index], pass.b[index]) = (if index + 1 == count { new_a * live[index] } else { new_a }, new_b);
            if !SCALED {
                continue;
            }
            let (mut keep, mut shrink) = (Lanes::splat(w.keep), Lanes::splat(T::one()));
            if SPHERE {
                let mut length = Lanes::zero();
                for (s, t) in (0..batch).flat_map(|s| (0..batch).map(move |t| (s, t))) {
                    length.add_product(
                        column[s] * column[t],
                        block.gram[(first + s.max(t)) * block.y.len() + first + s.min(t)],
                    );
                }
                let step = SphereStep::new(squares[index], along, length);
                (keep, shrink) = (step.keep, step.shrink);
                overshoots[index] += step.overshoot;
            }
            let kept = pass.p[index] * keep;
            kept.map(|p| if p == T::zero() { p } else { p.recip() }).scale(column);
            pass.p[index] = kept * shrink;
        }
    }
}

impl<T: Real> Block<T> {
    /// Under a stronger decay, p could underflow.
    fn is_usable(&self) -> bool {
        self.factors.iter().all(|[.., w]| w.keep > T::of(0.7))
    }
}

impl<T: Real> Pass<'_, T> {
    /// Σ a·σ at sample t of the block, given its `gram` entries with the samples from `corrected` on that have been used.
    #[inline(always)]
    fn predict(&mut self, sample: usize, t: usize, gram: &[T], corrected: usize) -> T {
        let Self { columns, height, a, b, p, evaluator, .. } = self;
        let (values, slopes) = (&mut self.values[sample * a.len()..], &mut self.slopes[sample * a.len()..]);
        let (mut f, height) = (Lanes::zero(), *height);
        let (columns, a, b, p) = (&mut columns[..], &a[..], &b[..a.len()], &p[..a.len()]);
        evaluator.map(
            a.len(),
            #[inline(always)]
            |tile| {
                let column = &mut columns[tile * height..][corrected..=t];
                let (mut along, mut u) = (column[t - corrected], b[tile]);
                for (&c, &overlap) in column.iter().zip(gram) {
                    along.add_product(c, overlap);
                }
                column[t - corrected] = along;
                u.add_product(along, p[tile]);
                u
            },
            #[inline(always)]
            |tile, value, slope| {
                (values[tile], slopes[tile]) = (value, slope);
                f.add_product(value, a[tile]);
            },
        );
        f.sum()
    }
}
