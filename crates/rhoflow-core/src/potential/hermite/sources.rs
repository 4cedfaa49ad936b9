//! Neurons as the sources of a field, and their correlations with a tile.

use super::closed::{Form, Pair};
use super::spectrum::Tile;
use crate::numerics::lanes::{LANES, Lanes};
use crate::numerics::parallel::tiles;
use crate::numerics::product::{add_product, add_transposed_product};
use crate::numerics::real::vectorized;
use std::ops::Range;

/// How many sources meet a tile at once, so that their correlations stay in the first cache.
pub const CHUNK: usize = 4 * LANES;

/// One after another.
#[derive(Default)]
pub struct Sources {
    pub(super) dim: usize,
    pub(super) units: Vec<f64>,
    /// Each has `terms` numbers, which its weight is part of.
    pub(super) series: Vec<f64>,
    pub(super) terms: usize,
    /// For each term of a series, the size of ρⁿ below which it and all later ones can be left out.
    pub(super) negligible: Vec<f64>,
    pub(super) form: Option<Form>,
}

impl Sources {
    pub fn count(&self) -> usize {
        self.series.len() / self.terms.max(1)
    }

    /// Gives `visit` each chunk of sources and their products with `unit`, which it replaces by their factors in `gradient`.
    pub(super) fn correlate(
        &self,
        range: Range<usize>,
        unit: &[Lanes],
        mut gradient: Option<&mut [Lanes]>,
        mut visit: impl FnMut(Range<usize>, &mut [Lanes]),
    ) {
        let mut rho = [Lanes::zero(); CHUNK];
        for chunk in tiles(range, CHUNK) {
            let (units, rho) = (&self.units[chunk.start * self.dim..], &mut rho[..chunk.len()]);
            rho.fill(Lanes::zero());
            add_product(units, self.dim, unit, rho);
            visit(chunk, rho);
            if let Some(gradient) = &mut gradient {
                add_transposed_product(units, self.dim, rho, gradient);
            }
        }
    }
}

impl Form {
    pub(super) fn with_sources(self, sources: &Sources) -> Pair {
        sources.form.and_then(|theirs| self.with(theirs)).expect("the kernel is closed")
    }

    /// Replaces the correlations of a tile with a chunk of sources by weight·E[σσ′], or by weight·κ′ for the `slopes`.
    pub fn pairs(self, tile: &Tile, (sources, chunk): (&Sources, Range<usize>), rho: &mut [Lanes], slopes: bool) {
        let (pair, shrink, size) = (self.with_sources(sources), self.shrink(tile.length), self.size(tile.length));
        vectorized!(simd => for (rho, &weight) in rho.iter_mut().zip(&sources.series[chunk]) {
            let (value, slope) = pair.at(simd, *rho * shrink);
            *rho = if slopes { slope } else { value } * size * weight;
        });
    }

    pub fn meet(
        self,
        tile: &Tile,
        sources: &Sources,
        range: Range<usize>,
        mut gradient: Option<&mut [Lanes]>,
    ) -> [Lanes; 3] {
        let (pair, shrink, mut sum) = (self.with_sources(sources), self.shrink(tile.length), Lanes::zero());
        sources.correlate(range, &tile.unit, gradient.as_deref_mut(), |chunk, rho| {
            vectorized!(simd => for (rho, &weight) in rho.iter_mut().zip(&sources.series[chunk]) {
                let (value, slope) = pair.at(simd, *rho * shrink);
                sum.add_product(value, weight);
                *rho = slope * weight;
            });
        });
        self.overlaps(tile, sum, gradient)
    }
}
