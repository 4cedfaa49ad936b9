//! Mehler's series for the overlap of two neurons with correlation ρ: Σ cₙc′ₙρⁿ.

use super::degrees::Degree;
use super::sources::Sources;
use super::spectrum::{Spectra, Tile};
use crate::numerics::elementary::at_least;
use crate::numerics::lanes::Lanes;
use crate::numerics::real::vectorized;
use std::ops::Range;

pub struct Mehler {
    pub spectra: Spectra,
    /// The series stops where its terms fall below this fraction of a neuron's size.
    pub precision: f64,
}

impl Mehler {
    fn degrees(&self) -> &[Degree] {
        &self.spectra.degrees().kept
    }

    /// Each cₙ/νₙ.
    pub fn of(&self, tile: &Tile) -> Vec<Lanes> {
        self.degrees()
            .iter()
            .zip(tile.values())
            .map(|(degree, &value)| value * tile.length * degree.root.powi(-2))
            .collect()
    }

    /// Finds what is negligible for the last of the sources.
    pub fn bound_last(&self, Sources { series, negligible, .. }: &mut Sources) {
        let start = negligible.len();
        negligible.extend(series[start..].iter().zip(self.degrees()).map(|(c, degree)| (c * degree.root).abs()));
        let (size, mut largest) = (negligible[start..].iter().map(|c| c * c).sum::<f64>().sqrt(), 1e-300);
        for bound in negligible[start..].iter_mut().rev() {
            largest = at_least(*bound, largest);
            *bound = self.precision * size / largest;
        }
    }

    /// Replaces the correlations of a tile with a chunk of sources by weight·E[σσ′].
    pub fn pairs(&self, tile: &Tile, (sources, chunk): (&Sources, Range<usize>), rho: &mut [Lanes]) {
        let (degrees, values) = (self.degrees(), tile.values());
        vectorized!(for (source, rho) in chunk.zip(rho) {
            let [series, negligible] = [&sources.series, &sources.negligible].map(|all| &all[source * sources.terms..]);
            let (mut power, mut sum) = (Lanes::splat(1.0), values[0] * series[0]);
            for place in 1..sources.terms {
                power = power * if degrees[place].n > degrees[place - 1].n + 1 { *rho * *rho } else { *rho };
                if place % 4 == 1 && power.all_below(negligible[place]) {
                    break;
                }
                sum.add_product(power * series[place], values[place]);
            }
            *rho = sum * tile.length;
        });
    }

    pub fn meet(
        &self,
        tile: &Tile,
        sources: &Sources,
        range: Range<usize>,
        gradient: Option<&mut [Lanes]>,
    ) -> [Lanes; 3] {
        let (degrees, mut sums) = (self.degrees(), vec![Lanes::zero(); self.degrees().len()]);
        let weighted = degrees.iter().zip(&tile.slopes).filter(|_| gradient.is_some());
        let weights: Vec<Lanes> = weighted.map(|(degree, &slope)| slope * degree.n as f64).collect();
        sources.correlate(range, &tile.unit, gradient, |chunk, rho| match weights.is_empty() {
            true => vectorized!(add_terms::<false>((sources, chunk), (degrees, &weights), rho, &mut sums)),
            false => vectorized!(add_terms::<true>((sources, chunk), (degrees, &weights), rho, &mut sums)),
        });
        vectorized!(self.spectra.overlaps(tile, &sums))
    }
}

/// Adds c′ₙρⁿ/νₙ to each sum, and replaces ρ by Σ weightsₙ·c′ₙρⁿ⁻¹/νₙ, the factor of ŵ′ in the gradient.
#[inline(always)]
fn add_terms<const GRADIENT: bool>(
    (sources, chunk): (&Sources, Range<usize>),
    (degrees, weights): (&[Degree], &[Lanes]),
    rho: &mut [Lanes],
    sums: &mut [Lanes],
) {
    let terms = sources.terms.min(sums.len());
    for (source, rho) in chunk.zip(rho) {
        let series = &sources.series[source * sources.terms..][..terms];
        let negligible = &sources.negligible[source * sources.terms..][..terms];
        let (correlation, mut power, mut factor) = (*rho, Lanes::splat(1.0), Lanes::zero());
        sums[0] += series[0];
        for place in 1..terms {
            if degrees[place].n > degrees[place - 1].n + 1 {
                power = power * correlation;
            }
            if place % 4 == 1 && power.all_below(negligible[place]) {
                break;
            }
            if GRADIENT {
                factor.add_product(power * series[place], weights[place]);
            }
            power = power * correlation;
            sums[place].add_product(power, series[place]);
        }
        *rho = factor;
    }
}
