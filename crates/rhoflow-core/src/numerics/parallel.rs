//! Threads that change no bit: work is cut by its size alone, and partial results are joined in order.
//!
//! *Work* is counted in multiply-adds of a matrix product; a core does about 2·10¹⁰ of them in a second.

use rayon::prelude::*;
use std::ops::Range;

/// The work of about a minute on two cores, which `solver.effort` counts in, and that of a second.
pub const EFFORT: f64 = 1.5e12;
pub const SECOND: f64 = EFFORT / 60.0;
/// The least work that pays for waking another thread.
pub const WORTH_A_THREAD: f64 = 1e6;
/// The most pieces of one job, which bounds the memory of partial results.
const MOST_SHARDS: usize = 32;

/// Cuts `0..count` at multiples of `grain` into pieces that are each worth a thread, given the whole `work`.
pub fn shards(count: usize, grain: usize, work: f64) -> Vec<Range<usize>> {
    let grains = count.div_ceil(grain);
    let pieces = ((work / WORTH_A_THREAD) as usize).clamp(1, MOST_SHARDS).min(grains.max(1));
    // A power of two divides evenly among the usual numbers of cores.
    let pieces = 1 << pieces.ilog2();
    let edge = |piece: usize| (piece * grains / pieces * grain).min(count);
    (0..pieces).map(|piece| edge(piece)..edge(piece + 1)).collect()
}

/// `job` of each of the [`shards`], in order.
pub fn map_shards<T: Send>(
    count: usize,
    grain: usize,
    work: f64,
    job: impl Fn(Range<usize>) -> T + Sync + Send,
) -> Vec<T> {
    match shards(count, grain, work) {
        one if one.len() == 1 => one.into_iter().map(job).collect(),
        many => many.into_par_iter().map(job).collect(),
    }
}

/// `range` in pieces of at most `size`.
pub fn tiles(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..(start + size).min(range.end))
}
