//! The reduced potential from Hermite moments, linear in the particles.
//!
//! R = Σ_β (φ_β − M(β,0))² + Σ_{j=2,4,…} E[uʲ]·Σ_β M(β,j)² + the rest of E y², which is known exactly.

use super::projection::Coefficients;
use super::{Expansion, Spectra};
use crate::model::{CloudView, InputRule, Mirror};
use crate::numerics::hermite;
use crate::numerics::law::Law;
use crate::numerics::parallel::map_shards;
use crate::potential::Potential;
use ndarray::{Array2, ArrayView2};

/// A coefficient below this share of the largest is the rounding of a zero.
const ROUNDING: f64 = 1e-14;

pub struct Moments {
    expansion: Expansion,
    /// For each term, φ_β (0 if j > 0) and E[uʲ].
    terms: Vec<(f64, f64)>,
    /// The part of E y² that no term holds.
    unreached: f64,
    /// The dimension of the orthogonal part, and the highest j.
    m: f64,
    order: usize,
    degree: usize,
}

/// Each even j up to `order`, with E[uʲ] and the highest degree in s that goes with it: terms that count for less stop sooner.
fn orders(m: f64, degree: usize, order: usize) -> impl Iterator<Item = (usize, f64, usize)> {
    // Asking for every order, as a polynomial does, is asking for every term.
    let (mut share, exact) = (1.0, order >= degree);
    (0..=order.min(degree)).step_by(2).map(move |j| {
        share *= if j == 0 { 1.0 } else { (j as f64 - 1.0) / (m + j as f64 - 2.0) };
        let room = (degree - j) as f64;
        (j, share, if room <= 6.0 || exact { room } else { 6.0 + (room - 6.0) * share.powf(0.25).max(0.25) } as usize)
    })
}

impl Moments {
    /// The number of terms.
    pub fn count(k: usize, m: f64, degree: usize, order: usize) -> f64 {
        orders(m, degree, order).map(|(.., room)| hermite::count(k, room)).sum()
    }

    /// For neurons (a, b, s₁…s_k, r), with powers of r̂ up to `order`.
    pub fn new(spectra: Spectra, alpha: f64, target: &Coefficients, m: f64, order: usize) -> Self {
        let (k, degree) = (target.variables(), spectra.degree());
        let order = if m == 0.0 || m.is_infinite() { 0 } else { order.min(degree) };
        let run_ends = |(j, _, room): (usize, f64, usize)| {
            let middles = hermite::indices(&vec![room; k - 1], room);
            middles.into_iter().map(move |middle| [&[room - hermite::degree(&middle)], &middle[..], &[j]].concat())
        };
        let ends: Vec<hermite::Index> =
            if k == 0 { vec![vec![order]] } else { orders(m, degree, order).flat_map(run_ends).collect() };
        let expansion = Expansion::new(spectra, alpha, k + 1, ends);
        let cosine_moments: Vec<f64> = orders(m, degree, order).flat_map(|(_, share, _)| [share, 0.0]).collect();
        let mut terms = Vec::new();
        expansion.for_each_index(|index| {
            terms.push((if index[k] == 0 { target.of(&index[..k]) } else { 0.0 }, cosine_moments[index[k]]));
        });
        let unreached = target.energy - terms.iter().map(|(phi, _)| phi * phi).sum::<f64>();
        // What is only the rounding of that difference is zero.
        let unreached = if unreached < 4e-15 * target.energy { 0.0 } else { unreached };
        Self { expansion, terms, unreached, m, order, degree }
    }

    /// Whether the terms of this degree and order fit in memory, and their norms in an `f64`.
    pub fn can_hold(k: usize, degree: usize, order: usize) -> bool {
        let order = order.min(degree).min(degree / (k + 1));
        let spread = (0..k).map(|_| (degree - order) / k).chain([order]);
        degree <= 8192
            && hermite::count(k, degree) * (order / 2 + 1) as f64 <= 3e6
            && hermite::log_multinomial(spread) < 300.0
    }
}

impl Potential for Moments {
    fn risk(&self, cloud: CloudView) -> f64 {
        let moments = self.expansion.sum(cloud, false).moments;
        self.unreached
            + self.terms.iter().zip(moments).map(|((phi, share), moment)| share * (phi - moment).powi(2)).sum::<f64>()
    }

    fn force(&self, cloud: CloudView, points: Option<ArrayView2<f64>>) -> Array2<f64> {
        let summed = self.expansion.sum(cloud, points.is_none());
        let residual: Vec<f64> =
            self.terms.iter().zip(&summed.moments).map(|((phi, share), moment)| share * (phi - moment)).collect();
        match points {
            Some(points) => self.expansion.force(&residual, points, None),
            None => self.expansion.force(&residual, cloud.theta, Some(&summed)),
        }
    }

    fn work(&self, sources: usize, points: usize) -> f64 {
        (0.3 * sources.max(16) as f64 + points.max(16) as f64) * self.expansion.work()
    }

    fn surcharge(&self) -> f64 {
        self.expansion.surcharge()
    }

    fn is_symmetric(&self, mirror: Mirror) -> bool {
        let least = ROUNDING * self.terms.iter().fold(0.0, |largest, (phi, _)| phi.abs().max(largest));
        self.expansion.survivors(mirror).zip(&self.terms).all(|(survives, (phi, _))| survives || phi.abs() <= least)
    }

    fn symmetrise(&mut self, mirror: Mirror) {
        let cancelled = self.terms.iter_mut().zip(self.expansion.survivors(mirror)).filter(|(_, survives)| !survives);
        cancelled.for_each(|((_, share), _)| *share = 0.0);
        self.expansion.skip_cancelled(mirror);
    }

    /// f(z, q) = Σ M(β,j)·h_β(z)·E_u hⱼ(qu).
    fn predict(&self, cloud: CloudView, inputs: &InputRule) -> Option<Vec<f64>> {
        let moments = self.expansion.sum(cloud, false).moments;
        let cosine = if self.order == 0 { Law::point(0.0) } else { Law::cosine(self.m) }.gauss(self.order / 2 + 1);
        let (z, count) = (&inputs.samples.x, inputs.count());
        let parts = map_shards(count, 1, 8.0 * (count * moments.len()) as f64, |shard| {
            let at = |row: usize| {
                let mut values: Vec<Vec<f64>> =
                    z.row(row).iter().map(|&z| hermite::polynomials(z).take(self.degree + 1).collect()).collect();
                let mut radial = vec![0.0; self.order + 1];
                for (u, weight) in cosine.iter() {
                    radial
                        .iter_mut()
                        .zip(hermite::polynomials(inputs.radii[[row, 0]] * u))
                        .for_each(|(sum, h)| *sum += weight * h);
                }
                values.push(radial);
                self.expansion.contract(&moments, &values)
            };
            shard.map(at).collect::<Vec<_>>()
        });
        Some(parts.concat())
    }
}
