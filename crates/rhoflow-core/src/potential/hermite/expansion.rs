//! A set of terms √(n!/β!)·cₙ·ŵ^β: their sums over a cloud, and the force from a function with given coefficients.

use super::degrees::LOW;
use super::spectrum::{Spectra, Tile};
use crate::model::{CloudView, Mirror, SCALAR};
use crate::numerics::hermite::{self, Index};
use crate::numerics::lanes::{LANES, Lanes};
use crate::numerics::parallel::map_shards;
use crate::numerics::real::vectorized;
use ndarray::{Array2, ArrayView2};
use std::ops::Range;

const TINY: f64 = 1e-200;

/// The terms, in runs along the first variable, which is the inner loop.
pub struct Expansion {
    spectra: Spectra,
    alpha: f64,
    runs: Vec<Run>,
    /// √(n!/β!)/νₙ of each term.
    norms: Vec<f64>,
    /// The highest exponent of each variable.
    highest: Vec<usize>,
}

/// Terms whose first exponents rise by a step, and whose others agree.
struct Run {
    /// The other variables that appear, with their exponents.
    factors: Vec<(usize, usize)>,
    /// The first term's first exponent, and the place of its degree.
    first: usize,
    place: usize,
    step: usize,
    terms: Range<usize>,
}

impl Run {
    fn survivors(&self, mirror: Mirror) -> impl Iterator<Item = bool> {
        let flips = move |row| usize::from(mirror.flips(row));
        let rest =
            flips(SCALAR.a) + self.factors.iter().map(|&(variable, n)| n * flips(SCALAR.w + variable)).sum::<usize>();
        (0..self.terms.len())
            .map(move |term| (rest + (self.first + term * self.step) * flips(SCALAR.w)).is_multiple_of(2))
    }

    /// The entry for each term, from those for each first exponent.
    #[inline(always)]
    fn pick<'a, T>(&self, all: &'a [T]) -> impl DoubleEndedIterator<Item = &'a T> + ExactSizeIterator {
        let (first, step) = (self.first, self.step);
        (0..self.terms.len()).map(move |term| &all[first + term * step])
    }
}

/// The cloud's moments, and its tiles if they were kept for the force.
pub struct Summed {
    pub moments: Vec<f64>,
    tiles: Vec<Tile>,
}

/// The memory of one thread.
#[derive(Default)]
struct Scratch {
    /// Each variable's powers.
    powers: Vec<Vec<Lanes>>,
    polynomials: Vec<Lanes>,
}

impl Expansion {
    /// The runs are given by their last indices; terms above the degree of `spectra` are left out.
    pub fn new(spectra: Spectra, alpha: f64, variables: usize, ends: impl IntoIterator<Item = Index>) -> Self {
        let (mut runs, mut norms, mut highest) = (Vec::new(), Vec::new(), vec![0; variables]);
        let degrees = spectra.degrees();
        for end in ends {
            let degree = hermite::degree(&end[1..]);
            let Some(last) = spectra.degree().checked_sub(degree).map(|room| room.min(end[0])) else { continue };
            let factors: Vec<_> = end.iter().copied().enumerate().skip(1).filter(|&(_, n)| n > 0).collect();
            factors.iter().chain([&(0, last)]).for_each(|&(variable, n)| highest[variable] = n.max(highest[variable]));
            let (mut norm, mut step) = (hermite::log_multinomial(end[1..].iter().copied()).exp(), 0);
            for first in 0..=last {
                if let Some(place) = degrees.place(degree + first) {
                    let now = if place < LOW { 1 } else { degrees.step };
                    if std::mem::replace(&mut step, now) != now {
                        runs.push(Run {
                            factors: factors.clone(),
                            first,
                            place,
                            step,
                            terms: norms.len()..norms.len(),
                        });
                    }
                    norms.push(norm / degrees.kept[place].root);
                    runs.last_mut().into_iter().for_each(|run| run.terms.end += 1);
                }
                norm *= ((degree + first + 1) as f64 / (first + 1) as f64).sqrt();
            }
        }
        Self { spectra, alpha, runs, norms, highest }
    }

    /// The smallest expansion that holds all of `indices`.
    pub fn covering<'a>(
        spectra: Spectra,
        alpha: f64,
        variables: usize,
        indices: impl Iterator<Item = &'a Index>,
    ) -> Self {
        let mut ends = std::collections::BTreeMap::new();
        for index in indices {
            let mut index = index.clone();
            index.resize(variables, 0);
            let last = ends.entry(index[1..].to_vec()).or_insert(0);
            *last = index[0].max(*last);
        }
        Self::new(spectra, alpha, variables, ends.into_iter().map(|(rest, last)| [vec![last], rest].concat()))
    }

    /// Calls `visit` with the index of each term, in order.
    pub fn for_each_index(&self, mut visit: impl FnMut(&[usize])) {
        for run in &self.runs {
            let mut index = vec![0; self.highest.len()];
            run.factors.iter().for_each(|&(variable, n)| index[variable] = n);
            for term in 0..run.terms.len() {
                index[0] = run.first + term * run.step;
                visit(&index);
            }
        }
    }

    /// For each term, whether a neuron and its image have it alike. If not, they cancel.
    pub fn survivors(&self, mirror: Mirror) -> impl Iterator<Item = bool> {
        self.runs.iter().flat_map(move |run| run.survivors(mirror))
    }

    /// Stops computing the runs that cancel whole. Their terms keep their places, and their moments are 0.
    pub fn skip_cancelled(&mut self, mirror: Mirror) {
        self.runs.retain(|run| run.survivors(mirror).any(|survives| survives));
    }

    /// Σ coefficient·Π values[variable][exponent] over the terms, where each variable's first value is 1.
    pub fn contract(&self, coefficients: &[f64], values: &[Vec<f64>]) -> f64 {
        let along = |run: &Run| {
            coefficients[run.terms.clone()].iter().zip(run.pick(&values[0])).map(|(c, value)| c * value).sum::<f64>()
        };
        self.runs
            .iter()
            .map(|run| run.factors.iter().fold(along(run), |product, &(variable, n)| product * values[variable][n]))
            .sum()
    }

    /// The work of the force on one neuron; its moments take a third of that.
    pub fn work(&self) -> f64 {
        self.spectra.work() + self.runs.iter().map(|run| 5 * run.terms.len() + 40).sum::<usize>() as f64
    }

    pub fn surcharge(&self) -> f64 {
        self.spectra.surcharge()
    }

    /// M_β = ∫ α·a·cₙ·√(n!/β!)·ŵ^β dρ.
    pub fn sum(&self, cloud: CloudView, keep_tiles: bool) -> Summed {
        let count = cloud.mass.len();
        let parts = map_shards(count, LANES, 0.5 * count as f64 * self.work(), |shard| {
            let (mut scratch, mut sums, mut tiles) = (Scratch::default(), vec![[0.0; 4]; self.norms.len()], Vec::new());
            for (columns, tile) in self.spectra.tiles(cloud.theta, shard) {
                let mass = Lanes::load(cloud.mass.into(), &columns);
                vectorized!(self.add_tile(&tile, mass, &mut scratch, &mut sums));
                tiles.extend(keep_tiles.then_some(tile));
            }
            Summed { moments: sums.iter().map(|[a, b, c, d]| (a + b) + (c + d)).collect(), tiles }
        });
        let join = |mut all: Summed, part: Summed| {
            all.moments.iter_mut().zip(part.moments).for_each(|(sum, term)| *sum += term);
            all.tiles.extend(part.tiles);
            all
        };
        let mut summed = parts.into_iter().reduce(join).expect("there is always a shard");
        summed.moments.iter_mut().zip(&self.norms).for_each(|(moment, norm)| *moment *= self.alpha * norm);
        summed
    }

    /// The same for each column of `theta` alone, with a = 1: a row for each term.
    pub fn terms(&self, theta: ArrayView2<f64>) -> Array2<f64> {
        let count = theta.ncols();
        let parts = map_shards(count, LANES, count as f64 * self.work(), |shard| {
            let mut powers = Vec::new();
            let of_tile = |(_, tile): (_, Tile)| {
                let mut terms = Lanes::zeros(self.norms.len());
                self.raise(&tile, &mut powers);
                for run in &self.runs {
                    let rest = run.factors.iter().fold(tile.length, |rest, &(variable, n)| rest * powers[variable][n]);
                    let factors = run.pick(&powers[0]).zip(&tile.values()[run.place..]);
                    for (term, (&power, &value)) in run.terms.clone().zip(factors) {
                        terms[term] = power * rest * value * (self.alpha * self.norms[term]);
                    }
                }
                terms
            };
            self.spectra.tiles(theta, shard).map(of_tile).collect::<Vec<_>>()
        });
        Lanes::join_columns(parts.into_iter().flatten(), self.norms.len(), count)
    }

    /// E[F·∇σ*] at the columns of `theta`, for the function F with these `coefficients`. `kept` may hold their tiles.
    pub fn force(&self, coefficients: &[f64], theta: ArrayView2<f64>, kept: Option<&Summed>) -> Array2<f64> {
        let scaled: Vec<f64> = coefficients.iter().zip(&self.norms).map(|(c, norm)| c * norm).collect();
        let count = theta.ncols();
        let parts = map_shards(count, LANES, count as f64 * self.work(), |shard| {
            let mut scratch = Scratch::default();
            let mut force = |tile: &Tile| vectorized!(self.tile_force(tile, &scaled, &mut scratch));
            match kept {
                Some(kept) => kept.tiles[shard.start / LANES..shard.end.div_ceil(LANES)].iter().map(force).collect(),
                None => self.spectra.tiles(theta, shard).map(|(_, tile)| force(&tile)).collect::<Vec<_>>(),
            }
        });
        Lanes::join_columns(parts.into_iter().flatten(), theta.nrows(), count)
    }

    #[inline(always)]
    fn raise(&self, tile: &Tile, powers: &mut Vec<Vec<Lanes>>) {
        powers.resize(self.highest.len(), Vec::new());
        for ((powers, &highest), &x) in powers.iter_mut().zip(&self.highest).zip(&tile.unit) {
            // The derivative divides by x, so it is kept off zero, by less than any rounding.
            let x = x.map(|x: f64| if x.abs() < TINY { TINY } else { x });
            // To fill with anything but zeros would compile to scatters.
            powers.resize(highest + 1, Lanes::zero());
            let mut power = Lanes::splat(1.0);
            powers[0] = power;
            for (n, slot) in powers.iter_mut().enumerate().skip(1) {
                power = power * x;
                if n % 8 == 0 {
                    // Subnormal numbers are slow.
                    power = power.map(|p: f64| if p.abs() < TINY { 0.0 } else { p });
                }
                *slot = power;
            }
        }
    }

    #[inline(always)]
    fn add_tile(&self, tile: &Tile, mass: Lanes, scratch: &mut Scratch, sums: &mut [[f64; 4]]) {
        self.raise(tile, &mut scratch.powers);
        for run in &self.runs {
            let mut rest = mass * tile.a * tile.length;
            for &(variable, n) in &run.factors {
                rest = rest * scratch.powers[variable][n];
            }
            let terms = run.pick(&scratch.powers[0]).zip(&tile.values()[run.place..]);
            for (sum, (&power, &value)) in sums[run.terms.clone()].iter_mut().zip(terms) {
                (power * rest).add_dot(value, sum);
            }
        }
    }

    #[inline(always)]
    fn tile_force(&self, tile: &Tile, scaled: &[f64], scratch: &mut Scratch) -> Vec<Lanes> {
        let Scratch { powers, polynomials } = scratch;
        self.raise(tile, powers);
        polynomials.clear();
        (0..self.spectra.degrees().kept.len()).for_each(|_| polynomials.push(Lanes::zero()));
        let mut force = Lanes::zeros(SCALAR.w + tile.unit.len());
        let inverse = powers[0].get(1).map_or(Lanes::zero(), |&x| Lanes::splat(1.0) / x);
        for run in &self.runs {
            let (scaled, weights) = (&scaled[run.terms.clone()], &tile.slopes[run.place..]);
            let (mut rest, mut weighted, mut derivative) = (Lanes::splat(1.0), Lanes::zero(), Lanes::zero());
            for &(variable, n) in &run.factors {
                rest = rest * powers[variable][n];
            }
            // From the top down, summing the partial sums gives Σ place·term.
            let terms = scaled.iter().zip(run.pick(&powers[0])).zip(&weights[..scaled.len()]);
            for (((&c, &power), &weight), sum) in terms.zip(&mut polynomials[run.place..][..scaled.len()]).rev() {
                let term = power * c;
                derivative += weighted;
                sum.add_product(term, rest);
                weighted.add_product(term, weight);
            }
            force[SCALAR.w].add_product((derivative * run.step as f64 + weighted * run.first as f64) * inverse, rest);
            for &(differentiated, exponent) in &run.factors {
                let mut product = weighted;
                for &(variable, n) in &run.factors {
                    product = product * powers[variable][n - usize::from(variable == differentiated)];
                }
                force[SCALAR.w + differentiated].add_product(product, exponent as f64);
            }
        }
        tile.finish_force(self.alpha, self.spectra.overlaps(tile, polynomials), &mut force);
        force
    }
}
