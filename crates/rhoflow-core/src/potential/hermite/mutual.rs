//! Neurons in their own field, under a closed kernel. κ is symmetric, so two chunks of them meet once, and each gets its share.

use super::closed::{Form, Pair};
use super::sources::{CHUNK, Sources};
use crate::numerics::lanes::{LANES, Lanes};
use crate::numerics::parallel::{WORTH_A_THREAD, map_shards, tiles};
use crate::numerics::product::add_transposed_product;
use crate::numerics::real::vectorized;
use ndarray::ArrayView2;
use std::ops::Range;

struct Mutual<'a> {
    sources: &'a Sources,
    pair: Pair,
    /// The sources' γŵ, in tiles.
    units: Vec<Vec<Lanes>>,
}

/// What one chunk gives the other: weight·κ′ for each pair, in the other's tiles, and Σ weight·κ for each of its neurons.
struct Reply {
    slopes: [[Lanes; CHUNK]; CHUNK / LANES],
    values: [[f64; 4]; CHUNK],
}

/// The sums that [`Form::overlaps`] takes, tile after tile.
pub fn sums(form: Form, sources: &Sources, work: f64) -> Vec<Lanes> {
    let count = sources.count();
    let by_column =
        ArrayView2::from_shape((count, sources.dim), &sources.units).expect("a row for each").reversed_axes();
    let units = tiles(0..count, LANES).map(|columns| Lanes::load_columns(by_column, &columns)).collect();
    let mutual = Mutual { sources, pair: form.with_sources(sources), units };
    let meetings: Vec<_> = tiles(0..count, CHUNK)
        .flat_map(|own| tiles(own.start..count, CHUNK).map(move |other| (own.clone(), other)))
        .collect();
    // Each shard holds all the sums, so there are few.
    let most = (count / 250).clamp(2, 16) as f64 * WORTH_A_THREAD;
    let parts = map_shards(meetings.len(), 1, work.min(most), |shard| {
        let mut sums = vec![Lanes::zero(); mutual.units.len() * (sources.dim + 1)];
        let mut reply = Reply { slopes: [[Lanes::zero(); CHUNK]; CHUNK / LANES], values: [[0.0; 4]; CHUNK] };
        for (own, other) in &meetings[shard] {
            mutual.meet(own, other, &mut sums, &mut reply);
            if own != other {
                mutual.answer(own, other, &mut sums, &reply);
            }
        }
        sums
    });
    let add = |mut all: Vec<Lanes>, part: Vec<Lanes>| {
        all.iter_mut().zip(part).for_each(|(sum, part)| *sum += part);
        all
    };
    parts.into_iter().reduce(add).expect("there is always a shard")
}

impl Mutual<'_> {
    /// Adds the field of the `other` chunk to the sums of its `own`, and fills the reply.
    fn meet(&self, own: &Range<usize>, other: &Range<usize>, sums: &mut [Lanes], reply: &mut Reply) {
        let (weights, rows) = (&self.sources.series[..], self.sources.dim + 1);
        reply.values.fill([0.0; 4]);
        for columns in tiles(own.clone(), LANES) {
            let (tile, place) = (columns.start / LANES, columns.start - own.start);
            let (sum, gradient) = sums[tile * rows..][..rows].split_first_mut().expect("a row for κ");
            let own_weights = Lanes::load(weights.into(), &columns);
            self.sources.correlate(other.clone(), &self.units[tile], Some(gradient), |chunk, x| {
                vectorized!(simd => for (index, (x, &weight)) in x.iter_mut().zip(&weights[chunk]).enumerate() {
                    let (value, slope) = self.pair.at(simd, *x);
                    sum.add_product(value, weight);
                    *x = slope * weight;
                    value.add_dot(own_weights, &mut reply.values[index]);
                    // Through memory, or the compiler splits the lanes to suit their scattering.
                    let factors = std::hint::black_box(slope * own_weights).0;
                    for (line, factor) in reply.slopes[index / LANES][place..][..LANES].iter_mut().zip(factors) {
                        line.0[index % LANES] = factor;
                    }
                });
            });
        }
    }

    /// Adds the reply to the sums of the `other` chunk.
    fn answer(&self, own: &Range<usize>, other: &Range<usize>, sums: &mut [Lanes], reply: &Reply) {
        let Sources { dim, units, .. } = self.sources;
        let tiles = sums[other.start / LANES * (dim + 1)..].chunks_exact_mut(dim + 1);
        for ((sums, slopes), values) in tiles.zip(&reply.slopes).zip(reply.values.as_chunks::<LANES>().0) {
            sums[0] += Lanes::from_fn(|lane| values[lane].iter().sum());
            add_transposed_product(&units[own.start * dim..], *dim, &slopes[..own.len()], &mut sums[1..]);
        }
    }
}
