//! The smoothed activation E σ(μ + s·u) and its two derivatives, as Chebyshev series in μ and in the *breadth*
//! √(1 + s²·E u²). The derivative in s is odd, and is fitted without that factor.
//!
//! Inputs that give a neuron the same spread s share its series in μ, which costs about as much as one node in u.

use crate::numerics::chebyshev::{Fits, NODES, Span, at_node, series, terms_needed, transform};
use crate::numerics::elementary::at_least;
use crate::numerics::lanes::{LANES, Lanes, keep_lanes};
use crate::numerics::product::add_product;
use crate::numerics::real::{Vector, vectorized};
use fearless_simd::{Simd, SimdBase, SimdFloat};
use std::sync::OnceLock;

/// Surface i covers |μ| < 2ⁱ.
const WIDTHS: usize = 9;
/// The numbers of nodes in μ that are tried. With more terms the nodes in u are the cheaper way.
const MEAN_NODES: [usize; 2] = [48, 96];

pub struct Surfaces {
    fits: Fits<Box<[OnceLock<Option<Surface>>; WIDTHS]>>,
    /// The standard deviation of u.
    deviation: f64,
    precision: f64,
}

struct Surface {
    warp: Warp,
    /// For each term in μ and each of the three functions: `terms` terms in s.
    series: Vec<f64>,
    terms: usize,
}

/// μ = scale·y/(1 − y²), with y = edge·x. An activation bends near 0 and is plain far out, so the nodes in x crowd there.
#[derive(Clone, Copy)]
struct Warp {
    scale: f64,
    edge: f64,
}

impl Warp {
    /// For |μ| ≤ `width`.
    fn new(width: f64, breadth: f64) -> Self {
        let scale = 1.5 * (width * breadth).sqrt();
        Self { scale, edge: 2.0 * width / (scale + scale.hypot(2.0 * width)) }
    }

    fn mean(self, x: f64) -> f64 {
        self.scale * self.edge * x / (1.0 - (self.edge * x).powi(2))
    }

    #[inline(always)]
    fn x<S: Simd>(self, mean: Vector<f64, S>) -> Vector<f64, S> {
        mean * (2.0 / self.edge) / ((mean * mean * 4.0 + self.scale * self.scale).sqrt() + self.scale)
    }
}

/// The value, and its derivatives in the mean and in the spread, with an entry for each input.
pub type Sums<'a> = [&'a mut [Lanes]; 3];

/// Whether the derivatives are needed, or may be left wrong.
#[derive(Clone, Copy)]
pub enum Wanted {
    Value,
    Slopes,
}

/// The memory of one thread.
pub struct Workspace {
    wanted: Wanted,
    polynomials: Vec<Lanes>,
    coefficients: Vec<Lanes>,
}

impl Workspace {
    pub fn new(wanted: Wanted) -> Self {
        Self { wanted, polynomials: Vec::new(), coefficients: Vec::new() }
    }
}

impl Surfaces {
    pub fn new(deviation: f64, precision: f64) -> Self {
        Self { fits: Fits::default(), deviation, precision }
    }

    /// Adds `share` times the functions at these means to the sums, or returns false if no surface covers them.
    /// `exact` adds them at any means and spreads.
    #[inline(always)]
    pub fn add(
        &self,
        (means, spread): (&[Lanes], Lanes),
        (share, sums): (f64, Sums),
        Workspace { wanted, polynomials, coefficients }: &mut Workspace,
        exact: &dyn Fn([&[Lanes]; 2], Sums),
    ) -> bool {
        let breadth = (spread * self.deviation).map(|s: f64| s.mul_add(s, 1.0).sqrt());
        let Some((span, surfaces)) = self.fits.covering(&breadth.0, |_| Box::default()) else { return false };
        let mut largest = Lanes::splat(1.0);
        for &mean in means {
            largest = largest.zip(mean * mean, at_least);
            keep_lanes();
        }
        let index = largest.0.into_iter().fold(1.0, f64::max).log2().div_euclid(2.0) as usize + 1;
        let fit = || {
            MEAN_NODES
                .iter()
                .find_map(|&count| self.fit(*span, Warp::new(2f64.powi(index as i32), span.high), count, exact))
        };
        let Some(Some(surface)) = surfaces.get(index).map(|surface| surface.get_or_init(fit)) else { return false };
        span.polynomials(breadth, surface.terms, polynomials);
        let (at, shares) = ((means, surface.warp), (share, spread * self.deviation.powi(2)));
        match wanted {
            Wanted::Value => {
                let series = surface.along::<1>(polynomials, coefficients);
                vectorized!(simd => add_series::<_, 1, 4>(simd, series, at, shares, sums));
            }
            Wanted::Slopes => {
                let series = surface.along::<3>(polynomials, coefficients);
                vectorized!(simd => add_series::<_, 3, 2>(simd, series, at, shares, sums));
            }
        }
        true
    }

    #[cold]
    fn fit(&self, span: Span, warp: Warp, count: usize, exact: &dyn Fn([&[Lanes]; 2], Sums)) -> Option<Surface> {
        let means: Vec<Lanes> = (0..count).map(|node| Lanes::splat(warp.mean(at_node(1, node, count)))).collect();
        let transform = transform(count);
        // An error is judged by the values near μ = 0, where the inputs are.
        let mut size = 0.0;
        let halves = span.nodes().map(|breadth| {
            let spread = breadth.map(|breadth| (breadth * breadth - 1.0).sqrt()) / self.deviation;
            let mut values = [(); 3].map(|()| vec![Lanes::zero(); count]);
            exact([&means, &vec![spread; count]], values.each_mut().map(|sums| &mut sums[..]));
            size += values[..2]
                .iter()
                .flat_map(|sums| &sums[count / 2 - 2..count / 2 + 2])
                .map(|sum| sum.map(f64::abs).sum())
                .sum::<f64>();
            values[2].iter_mut().for_each(|in_spread| *in_spread = *in_spread / (spread * self.deviation.powi(2)));
            values.map(|values| {
                let mut coefficients = vec![Lanes::zero(); count];
                add_product(&transform, count, &values, &mut coefficients);
                coefficients
            })
        });
        let mut rows = Vec::new();
        vectorized!(for row in 0..3 * count {
            rows.push(series([halves[0][row % 3][row / 3], halves[1][row % 3][row / 3]]));
        });
        let negligible = self.precision * size / (4 * NODES) as f64;
        let is_negligible = |row: usize, term: usize| rows[row][term].abs() <= negligible;
        let terms = terms_needed(NODES, |term| (0..rows.len()).all(|row| is_negligible(row, term)))?;
        let kept =
            3 * terms_needed(count, |k| (3 * k..3 * k + 3).all(|row| (0..terms).all(|term| is_negligible(row, term))))?;
        Some(Surface { warp, series: rows[..kept].iter().flat_map(|row| &row[..terms]).copied().collect(), terms })
    }
}

impl Surface {
    /// The series in μ of the first few functions, given the `polynomials` in s.
    #[inline(always)]
    fn along<'a, const FUNCTIONS: usize>(
        &self,
        polynomials: &[Lanes],
        series: &'a mut Vec<Lanes>,
    ) -> &'a [[Lanes; FUNCTIONS]] {
        let stride = 3 / FUNCTIONS * self.terms;
        series.clear();
        series.resize(self.series.len() / stride, Lanes::zero());
        add_product(&self.series, stride, polynomials, series);
        series.as_chunks().0
    }
}

/// Adds `share`·Σ coefficientsₖ·Tₖ(x) to the sums, the third times `odd`. A few inputs at once fill the registers.
#[inline(always)]
fn add_series<S: Simd, const FUNCTIONS: usize, const INPUTS: usize>(
    simd: S,
    coefficients: &[[Lanes; FUNCTIONS]],
    (means, warp): (&[Lanes], Warp),
    (share, odd): (f64, Lanes),
    sums: Sums,
) {
    let length = Vector::<f64, S>::LEN;
    let splat = |value: f64| Vector::<f64, S>::splat(simd, value);
    for lane in (0..LANES).step_by(length) {
        let part = |lanes: &Lanes| Vector::<f64, S>::from_slice(simd, &lanes.0[lane..lane + length]);
        for first in (0..means.len()).step_by(INPUTS) {
            let [mut twice, mut previous, mut current] = [[splat(share); INPUTS]; 3];
            for i in 0..INPUTS {
                let x = warp.x::<S>(part(&means[(first + i).min(means.len() - 1)]));
                (twice[i], previous[i]) = (x * 2.0, x * share);
            }
            let mut totals = [[splat(0.0); FUNCTIONS]; INPUTS];
            for term in coefficients {
                for i in 0..INPUTS {
                    for (total, coefficient) in totals[i].iter_mut().zip(term) {
                        *total = part(coefficient).mul_add(current[i], *total);
                    }
                    (previous[i], current[i]) = (current[i], twice[i].mul_sub(current[i], previous[i]));
                }
            }
            for (input, totals) in (first..means.len()).zip(totals) {
                for (function, total) in totals.into_iter().enumerate() {
                    let (sum, total) =
                        (&mut sums[function][input], if function == 2 { total * part(&odd) } else { total });
                    (part(sum) + total).store_slice(&mut sum.0[lane..lane + length]);
                }
            }
        }
    }
}
