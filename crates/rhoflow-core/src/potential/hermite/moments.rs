//! The reduced potential from Hermite moments, linear in the particles.
//!
//! R = Σ_β (φ_β − M(β,0))² + Σ_{j=2,4,…} E[uʲ]·Σ_β M(β,j)² + the rest of E y², which is known exactly.
//!
//! With several blocks j has an entry for each, and their cosines u are independent. The terms are then a polynomial in number.

use super::projection::Coefficients;
use super::{Expansion, Spectra};
use crate::model::{CloudView, InputRule, Mirror};
use crate::numerics::hermite;
use crate::numerics::law::Law;
use crate::numerics::parallel::map_shards;
use crate::potential::{Potential, Quadratic};
use ndarray::{Array1, Array2, ArrayView2, Axis};

/// A coefficient below this share of the largest is the rounding of a zero.
const ROUNDING: f64 = 1e-14;

pub struct Moments {
    expansion: Expansion,
    /// For each term, φ_β (0 if j > 0) and E[uʲ].
    terms: Vec<(f64, f64)>,
    /// The part of E y² that no term holds.
    unreached: f64,
    /// The dimension of each block, and the highest sum of j.
    blocks: Vec<f64>,
    order: usize,
    degree: usize,
}

/// E[uʲ] for a cosine in m dimensions, and an even j.
fn cosine_moment(m: f64, j: usize) -> f64 {
    (2..=j).step_by(2).map(|j| (j as f64 - 1.0) / (m + j as f64 - 2.0)).product()
}

fn share(blocks: &[f64], exponents: &[usize]) -> f64 {
    blocks.iter().zip(exponents).map(|(&m, &j)| if j % 2 == 0 { cosine_moment(m, j) } else { 0.0 }).product()
}

/// Whether the radius of a block of m dimensions has terms.
pub fn has_radius(m: f64) -> bool {
    (1.0..f64::INFINITY).contains(&m)
}

/// Each even j up to `order`, with the highest degree in s that goes with it: terms that count for less stop sooner.
fn orders(blocks: &[f64], degree: usize, order: usize) -> impl Iterator<Item = (hermite::Index, usize)> {
    // Asking for every order, as a polynomial does, is asking for every term.
    let (half, exact) = (order.min(degree) / 2, order >= degree);
    let caps = Vec::from_iter(blocks.iter().map(|&m| if has_radius(m) { half } else { 0 }));
    hermite::indices(&caps, half).into_iter().map(move |halves| {
        let exponents = Vec::from_iter(halves.iter().map(|half| 2 * half));
        let (room, share) = ((degree - hermite::degree(&exponents)) as f64, share(blocks, &exponents));
        (exponents, if room <= 6.0 || exact { room } else { 6.0 + (room - 6.0) * share.powf(0.25).max(0.25) } as usize)
    })
}

impl Moments {
    /// The number of terms.
    pub fn count(k: usize, blocks: &[f64], degree: usize, order: usize) -> f64 {
        orders(blocks, degree, order).map(|(_, room)| hermite::count(k, room)).sum()
    }

    /// For neurons (a, b, s₁…s_k, r₁…), with powers of the r̂ up to `order`. The target may read only the first of the s.
    pub fn new(
        spectra: Spectra,
        alpha: f64,
        target: &Coefficients,
        (k, blocks): (usize, &[f64]),
        order: usize,
    ) -> Self {
        let (read, degree) = (target.variables(), spectra.degree());
        let order = if blocks.iter().any(|&m| has_radius(m)) { order.min(degree) } else { 0 };
        let run_ends = |(j, room): (hermite::Index, usize)| {
            let middles = hermite::indices(&vec![room; k - 1], room);
            middles.into_iter().map(move |middle| [&[room - hermite::degree(&middle)], &middle[..], &j].concat())
        };
        let ends: Vec<hermite::Index> =
            if k == 0 { vec![vec![order]] } else { orders(blocks, degree, order).flat_map(run_ends).collect() };
        let expansion = Expansion::new(spectra, alpha, k + blocks.len(), ends);
        let mut terms = Vec::new();
        expansion.for_each_index(|index| {
            let phi = if hermite::degree(&index[read..]) == 0 { target.of(&index[..read]) } else { 0.0 };
            terms.push((phi, share(blocks, &index[k..])));
        });
        let unreached = target.energy - terms.iter().map(|(phi, _)| phi * phi).sum::<f64>();
        // What is only the rounding of that difference is zero.
        let unreached = if unreached < 4e-15 * target.energy { 0.0 } else { unreached };
        Self { expansion, terms, unreached, blocks: blocks.to_vec(), order, degree }
    }

    /// Whether the terms of this degree and order fit in memory, and their norms in an `f64`.
    pub fn can_hold(k: usize, blocks: usize, degree: usize, order: usize) -> bool {
        let order = order.min(degree).min(degree / (k + 1));
        let spread = (0..k).map(|_| (degree - order) / k).chain([order]);
        degree <= 8192
            && hermite::count(k, degree) * hermite::count(blocks, order / 2) <= 3e6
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

    fn quadratic(&self, cloud: CloudView) -> Quadratic {
        let column = |part: fn(&(f64, f64)) -> f64| Array1::from_iter(self.terms.iter().map(part)).insert_axis(Axis(1));
        let (phi, roots) = (column(|(phi, _)| *phi), column(|(_, share)| share.sqrt()));
        Quadratic::Features { features: self.expansion.terms(cloud.theta) * &roots, labels: phi * roots }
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
        let cosine = |&m: &f64| if has_radius(m) { Law::cosine(m) } else { Law::point(0.0) }.gauss(self.order / 2 + 1);
        let cosines = Vec::from_iter(self.blocks.iter().map(cosine));
        let (z, count) = (&inputs.samples.x, inputs.count());
        let parts = map_shards(count, 1, 8.0 * (count * moments.len()) as f64, |shard| {
            let at = |row: usize| {
                let mut values: Vec<Vec<f64>> =
                    z.row(row).iter().map(|&z| hermite::polynomials(z).take(self.degree + 1).collect()).collect();
                for (cosine, q) in cosines.iter().zip(inputs.radii.row(row)) {
                    let mut radial = vec![0.0; self.order + 1];
                    for (u, weight) in cosine.iter() {
                        radial.iter_mut().zip(hermite::polynomials(q * u)).for_each(|(sum, h)| *sum += weight * h);
                    }
                    values.push(radial);
                }
                self.expansion.contract(&moments, &values)
            };
            shard.map(at).collect::<Vec<_>>()
        });
        Some(parts.concat())
    }
}
