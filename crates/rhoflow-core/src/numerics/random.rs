//! Random streams, named by the seed and the logical task, so that no draw depends on the threads.

use super::real::Real;
use rand::{RngExt, SeedableRng, TryRng};
use rand_distr::{ChiSquared, Distribution, StandardNormal};
use std::convert::Infallible;
use std::marker::PhantomData;

pub type Stream = rand_xoshiro::Xoshiro256PlusPlus;

/// What a stream is for. The numbers are part of every seeded result: never change them.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Neuron = 1,
    Sample = 2,
    TrainingSet = 3,
    Order = 4,
    Evaluation = 5,
    Probe = 6,
    Noise = 7,
    Holdout = 8,
    Brownian = 9,
    Outside = 10,
}

/// The stream of item `index` of one purpose.
#[inline]
pub fn stream(seed: u64, purpose: Purpose, index: u64) -> Stream {
    Stream::seed_from_u64(mix(mix(mix(seed) ^ purpose as u64) ^ index))
}

/// The stream of an item that several numbers name.
pub fn stream_of(seed: u64, purpose: Purpose, name: &[u64]) -> Stream {
    stream(seed, purpose, name.iter().fold(0, |index, &part| mix(index) ^ part))
}

/// The SplitMix64 finaliser: a bijection in which every bit affects every other.
#[inline]
fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

#[inline(always)]
pub fn normal(stream: &mut Stream) -> f64 {
    StandardNormal.sample(stream)
}

/// The same as [`normal`] for each of `values`, times `std`.
#[inline(never)]
pub fn fill_normal<T: Real>(stream: &mut Stream, std: f64, values: &mut [T]) {
    // A sampler for this type has one caller, so it is inlined, and the stream stays in registers.
    let mut local = Sole::<T>(stream.clone(), PhantomData);
    values.fill_with(|| T::of(std * Distribution::<f64>::sample(&StandardNormal, &mut local)));
    *stream = local.0;
}

/// Row `index` of Bartlett's matrix: independent standard normal vectors of ℝᵐ, each in the basis that it and those before
/// it span. The rest of `row` is left as it is.
pub fn fill_bartlett<T: Real>(stream: &mut Stream, index: usize, m: usize, row: &mut [T]) {
    fill_normal(stream, 1.0, &mut row[..index.min(m)]);
    if let Ok(square) = ChiSquared::new(m.saturating_sub(index) as f64) {
        row[index] = T::of(square.sample(stream).sqrt());
    }
}

struct Sole<T>(Stream, PhantomData<T>);

impl<T> TryRng for Sole<T> {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.0.try_next_u32()
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.0.try_next_u64()
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.try_fill_bytes(bytes)
    }
}

/// Coordinate `axis` of point `index` of a scrambled Sobol sequence, in (0, 1).
///
/// The table holds 2¹⁶ points in 256 dimensions; past either, independent scrambles continue it.
pub fn sobol(scramble: u64, index: usize, axis: usize) -> f64 {
    let axes = sobol_burley::NUM_DIMENSIONS as usize;
    let seed = mix(mix(mix(scramble) ^ (index >> 16) as u64) ^ (axis / axes) as u64);
    f64::from(sobol_burley::sample(index as u32 & 0xffff, (axis % axes) as u32, seed as u32)) + 2f64.powi(-25)
}

/// A uniform permutation of `0..count`, by Fisher and Yates. `rand` does not promise to keep its own the same.
pub fn permutation(stream: &mut Stream, count: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    (1..count).rev().for_each(|last| order.swap(last, stream.random_range(0..=last as u64) as usize));
    order
}
