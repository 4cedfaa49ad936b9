//! The overlap E[σ·σ′] of two neurons, as a function of their correlation ρ = ŵ·ŵ′: in closed form, or else as a series.

use super::closed::Form;
use super::mehler::Mehler;
use super::mutual;
use super::sources::Sources;
use super::spectrum::{Spectra, Tile};
use crate::model::{Activation, CloudView, SCALAR, Teacher};
use crate::numerics::lanes::{LANES, Lanes};
use crate::numerics::parallel::{map_shards, tiles};
use crate::numerics::rule::Rule;
use ndarray::{Array2, ArrayView2};
use std::ops::Range;

pub enum Kernel {
    Closed(Form),
    Series(Box<Mehler>),
}

impl Kernel {
    /// Whether neurons with this activation meet each other and the teacher in closed form, with no degree to refine.
    pub fn is_closed(activation: &Activation, bias: bool, teacher: Option<&Teacher>) -> bool {
        let meets = |form: Form, teacher: &Teacher| {
            Form::of(&teacher.activation).is_some_and(|theirs| form.with(theirs).is_some())
                && teacher.neurons.theta.row(SCALAR.b).iter().all(|&b| b == 0.0)
        };
        !bias && Form::of(activation).is_some_and(|form| teacher.is_none_or(|teacher| meets(form, teacher)))
    }

    /// The series of `spectra` to this `precision`, or the closed form if the kernel [is `closed`](Self::is_closed).
    pub fn new(spectra: Spectra, closed: bool, precision: f64) -> Self {
        Form::of(spectra.activation())
            .filter(|_| closed)
            .map_or_else(|| Self::Series(Box::new(Mehler { spectra, precision })), Self::Closed)
    }

    /// E y² of a teacher without noise.
    pub fn energy(teacher: &Teacher) -> f64 {
        let degree = if teacher.activation.knots().is_empty() {
            1024
        } else {
            (4_000_000 / teacher.neurons.count()).clamp(1024, 16_384)
        };
        let spectra = Spectra::new(&teacher.activation, degree, 1e-13);
        let kernel = Self::new(spectra, Self::is_closed(&teacher.activation, false, Some(teacher)), 1e-14);
        kernel.overlap(teacher.neurons.view(), &kernel.sources(teacher.neurons.view(), 1.0, None), true)
    }

    fn spectra(&self) -> Option<&Spectra> {
        if let Self::Series(series) = self { Some(&series.spectra) } else { None }
    }

    /// The work of the force from one source on one neuron, in `dim` dimensions.
    pub fn pair_work(&self, dim: usize) -> f64 {
        Self::work_of_pair(dim, self.spectra().map(|spectra| (spectra.degree(), spectra.degrees().step)))
    }

    /// The same for a closed form, or for a `series` with a degree and a step. Few pairs need more than 40 degrees.
    pub fn work_of_pair(dim: usize, series: Option<(usize, usize)>) -> f64 {
        2.0 * dim as f64 + series.map_or(80.0, |(degree, step)| 5.0 * (degree.min(40) / step) as f64)
    }

    pub fn surcharge(&self) -> f64 {
        self.spectra().map_or(0.0, Spectra::surcharge)
    }

    /// The work of expanding one neuron.
    pub fn neuron_work(&self, dim: usize) -> f64 {
        40.0 * dim as f64 + self.spectra().map_or(300.0, |spectra| spectra.work() + 40.0 * spectra.degree() as f64)
    }

    fn tiles(&self, theta: ArrayView2<f64>, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, Tile)> {
        let bare = tiles(if self.spectra().is_some() { 0..0 } else { range.clone() }, LANES);
        let expanded = self.spectra().map(|spectra| spectra.tiles(theta, range));
        bare.map(move |columns| (columns.clone(), Tile::bare(theta, &columns))).chain(expanded.into_iter().flatten())
    }

    /// The neurons with weights `factor`·mass·a. With a `cosine` rule, each comes once for each node u, with r̂·u for r̂.
    pub fn sources(&self, cloud: CloudView, factor: f64, cosine: Option<&Rule>) -> Sources {
        let copies: Vec<(f64, f64)> = cosine.map_or(vec![(1.0, 1.0)], |rule| rule.iter().collect());
        let (dim, count) = (cloud.theta.nrows() - SCALAR.w, cloud.mass.len());
        let parts = map_shards(count, LANES, count as f64 * self.neuron_work(dim), |shard| {
            let mut part = Sources { dim, ..Sources::default() };
            for (columns, tile) in self.tiles(cloud.theta, shard) {
                let (shrink, series) = match self {
                    Self::Closed(form) => (form.shrink(tile.length), vec![form.size(tile.length)]),
                    Self::Series(series) => (Lanes::splat(1.0), series.of(&tile)),
                };
                part.terms = series.len();
                for ((lane, column), &(u, share)) in
                    columns.enumerate().flat_map(|neuron| copies.iter().map(move |copy| (neuron, copy)))
                {
                    let weight = factor * share * cloud.mass[column] * tile.a.0[lane];
                    part.units.extend(tile.unit.iter().map(|unit| unit.0[lane] * shrink.0[lane]));
                    part.units.last_mut().into_iter().for_each(|radius| *radius *= u);
                    part.series.extend(series.iter().map(|c| weight * c.0[lane]));
                    if let Self::Series(series) = self {
                        series.bound_last(&mut part);
                    }
                }
            }
            part
        });
        let join = |mut all: Sources, part: Sources| {
            all.units.extend(part.units);
            all.series.extend(part.series);
            all.negligible.extend(part.negligible);
            all
        };
        let form = if let Self::Closed(form) = self { Some(*form) } else { None };
        Sources { form, ..parts.into_iter().reduce(join).expect("there is always a shard") }
    }

    /// Σᵢ massᵢ·aᵢ·E[σᵢ·F], for the field F of the sources. If they are the cloud itself, half the pairs suffice.
    pub fn overlap(&self, cloud: CloudView, sources: &Sources, same: bool) -> f64 {
        let count = cloud.mass.len();
        let work = 0.5 * (count * sources.count()) as f64 * (sources.dim + 50) as f64;
        let parts = map_shards(count, LANES, work, |shard| {
            let share = |(columns, tile): (Range<usize>, Tile)| {
                let with = |range| self.meet(&tile, sources, range, None)[0];
                let sum = if same {
                    with(columns.clone()) + with(columns.end..count) * 2.0
                } else {
                    with(0..sources.count())
                };
                (sum * Lanes::load(cloud.mass.into(), &columns) * tile.a).sum()
            };
            self.tiles(cloud.theta, shard).map(share).sum::<f64>()
        });
        parts.into_iter().sum()
    }

    /// E[F·∇σ*] at the columns of `theta`, for the field F of the sources, which may be the `same` neurons.
    pub fn force(&self, theta: ArrayView2<f64>, alpha: f64, sources: &Sources, same: bool) -> Array2<f64> {
        let (count, work) = (theta.ncols(), (theta.ncols() * sources.count()) as f64 * self.pair_work(theta.nrows()));
        let mutual =
            if let (Self::Closed(form), true) = (self, same) { Some(mutual::sums(*form, sources, work)) } else { None };
        let parts =
            map_shards(count, LANES, if mutual.is_some() { 60.0 * theta.len() as f64 } else { work }, |shard| {
                let force = |(columns, tile): (Range<usize>, Tile)| {
                    let mut force = vec![Lanes::zero(); theta.nrows()];
                    let overlaps = match (self, &mutual) {
                        (Self::Closed(form), Some(sums)) => {
                            let sums = &sums[columns.start / LANES * (sources.dim + 1)..][..sources.dim + 1];
                            force[SCALAR.w..].copy_from_slice(&sums[1..]);
                            form.overlaps(&tile, sums[0], Some(&mut force[SCALAR.w..]))
                        }
                        _ => self.meet(&tile, sources, 0..sources.count(), Some(&mut force[SCALAR.w..])),
                    };
                    tile.finish_force(alpha, overlaps, &mut force);
                    force
                };
                self.tiles(theta, shard).map(force).collect::<Vec<_>>()
            });
        Lanes::join_columns(parts.into_iter().flatten(), theta.nrows(), count)
    }

    /// E[σᵢ·σⱼ] times the weight of source j, with a row for each source and a column for each of `theta`.
    pub fn matrix(&self, theta: ArrayView2<f64>, sources: &Sources) -> Array2<f64> {
        self.each_pair(theta, sources, |tile, chunk, rho| match self {
            Self::Closed(form) => form.pairs(tile, (sources, chunk), rho, false),
            Self::Series(series) => series.pairs(tile, (sources, chunk), rho),
        })
    }

    /// The matrix of what `meet` makes of the correlations of a tile with a chunk of the sources.
    pub(super) fn each_pair(
        &self,
        theta: ArrayView2<f64>,
        sources: &Sources,
        meet: impl Fn(&Tile, Range<usize>, &mut [Lanes]) + Sync,
    ) -> Array2<f64> {
        let (count, work) = (theta.ncols(), (theta.ncols() * sources.count()) as f64 * self.pair_work(theta.nrows()));
        let parts = map_shards(count, LANES, work, |shard| {
            let of_tile = |(_, tile): (_, Tile)| {
                let mut values = Vec::with_capacity(sources.count());
                sources.correlate(0..sources.count(), &tile.unit, None, |chunk, rho| {
                    meet(&tile, chunk, rho);
                    values.extend_from_slice(rho);
                });
                values
            };
            self.tiles(theta, shard).map(of_tile).collect::<Vec<_>>()
        });
        Lanes::join_columns(parts.into_iter().flatten(), sources.count(), count)
    }

    /// The [`Spectra::overlaps`] of a tile with some sources. It sets `gradient`, which is zero, to the rest of the force on w.
    fn meet(&self, tile: &Tile, sources: &Sources, range: Range<usize>, gradient: Option<&mut [Lanes]>) -> [Lanes; 3] {
        match self {
            Self::Closed(form) => form.meet(tile, sources, range, gradient),
            Self::Series(series) => series.meet(tile, sources, range, gradient),
        }
    }
}
