//! Gaussian inputs with a covariance, x = Σ^½·g. The neuron w on x is the neuron Σ^½·w on a standard normal g.
//!
//! With few distinct eigenvalues a neuron reduces. The relevant subspace is then the least that holds the target's directions
//! and that Σ maps to itself, and what it leaves of each eigenspace is a block.

use super::covariance::{Covariance, group};
use super::gaussian::Gaussian;
use super::labelled::Labelled;
use super::law::{DataLaw, Nodes, Point, Product, Symmetry, Whitening, radius_law};
use crate::model::{Arrangement, MOST_BLOCKS, Space, Target};
use crate::numerics::linalg::{column_squares, orthonormal_rows, stacked};
use crate::numerics::linear_map::LinearMap;
use crate::numerics::random::Stream;
use crate::numerics::real::{Floats, with_floats};
use ndarray::{Array1, Array2, Axis, aview1, s};
use std::sync::Arc;

/// Beyond [`MOST_BLOCKS`], neurons still reduce with up to so many blocks, of this mean size, and so many relevant directions.
const MOST_EIGENSPACES: usize = 16;
const LEAST_MEAN_SIZE: usize = 8;
const MOST_RELEVANT: usize = 5;
/// A part of a unit vector that is shorter than this is rounding.
const NEGLIGIBLE: f64 = 1e-7;

#[derive(Debug)]
pub struct Correlated {
    /// In the basis of the relevant subspace.
    target: Target,
    covariance: Arc<Covariance>,
    /// The relevant coordinates are `factor`·g, where the few g have the law `relevant`.
    factor: Array2<f64>,
    relevant: Labelled,
    whitening: Whitening,
    blocks: Option<Blocks>,
    shares: Vec<f64>,
}

#[derive(Debug)]
struct Blocks {
    arrangement: Arc<Arrangement>,
    /// For each: its dimensions outside the relevant subspace, and the standard deviation in them.
    sizes: Vec<usize>,
    stds: Vec<f64>,
}

/// The relevant subspace, whose first rows are the target's `basis`, and the blocks. `None` if there are too many.
fn reduction(basis: &Array2<f64>, covariance: &Covariance) -> Option<(Array2<f64>, Blocks)> {
    let (eigenvalues, rotation) = (covariance.eigenvalues(), covariance.rotation());
    let mut spaces = group(0..eigenvalues.len(), |axis| eigenvalues[axis], MOST_EIGENSPACES + basis.nrows())?;
    spaces.sort_by(|x, y| eigenvalues[y[0]].total_cmp(&eigenvalues[x[0]]));
    let turned = rotation.map_or_else(|| basis.clone(), |axes| basis.dot(&axes.slice(s![.., ..basis.ncols()]).t()));
    let within = |axes: &Vec<usize>| {
        let mut part = Array2::zeros(turned.raw_dim());
        axes.iter()
            .filter(|&&axis| axis < turned.ncols())
            .for_each(|&axis| part.column_mut(axis).assign(&turned.column(axis)));
        let squares = column_squares(part.t());
        let felt = Vec::from_iter((0..squares.len()).filter(|&row| squares[row] > NEGLIGIBLE * NEGLIGIBLE));
        let spanned = orthonormal_rows(part.select(Axis(0), &felt).view(), NEGLIGIBLE);
        rotation.map(|axes| spanned.dot(&**axes)).unwrap_or(spanned)
    };
    let parts = Vec::from_iter(spaces.iter().map(within));
    let relevant = orthonormal_rows(stacked([basis].into_iter().chain(&parts)).view(), NEGLIGIBLE);
    let mut left = Vec::from_iter(spaces.into_iter().zip(&parts).map(|(axes, part)| (axes.len() - part.nrows(), axes)));
    // A neuron always has a radius, if only one of no dimensions.
    let kept = left.iter().filter(|(size, _)| *size > 0).count().max(1);
    left.sort_by_key(|(size, _)| *size == 0);
    let (sizes, blocks): (Vec<usize>, Vec<Vec<usize>>) = left.into_iter().take(kept).unzip();
    let are_large = LEAST_MEAN_SIZE * kept <= eigenvalues.len() && relevant.nrows() <= MOST_RELEVANT;
    let are_few = kept <= MOST_BLOCKS || (kept <= MOST_EIGENSPACES && are_large);
    let is_whole = relevant.nrows() + sizes.iter().sum::<usize>() == eigenvalues.len();
    let stds = blocks.iter().map(|axes| eigenvalues[axes[0]].sqrt()).collect();
    let arrangement = Arc::new(Arrangement { rotation: rotation.cloned(), blocks });
    (are_few && is_whole).then_some((relevant, Blocks { arrangement, sizes, stds }))
}

impl Correlated {
    /// The target must fit in the covariance's dimension.
    pub fn new(target: Target, covariance: Arc<Covariance>) -> Self {
        let (basis, blocks) = reduction(target.basis(), &covariance).unzip();
        let basis = basis.unwrap_or_else(|| target.basis().clone());
        // z = B·Σ^½·g reads g in an orthonormal basis of its own, whose first rows are all that the target reads.
        let [own, all] = [target.basis(), &basis].map(|rows| covariance.stretch(rows.view()));
        let [own_white, white] = [&own, &all].map(|rows| orthonormal_rows(rows.view(), NEGLIGIBLE));
        let (factor, extended) = (all.dot(&white.t()), target.in_basis(basis));
        let whitened = target.of_coordinates(own_white.clone(), own.dot(&own_white.t()).view());
        let reduced = blocks.as_ref().map(|blocks| {
            let (rows, columns) = (factor.ncols(), factor.nrows());
            let mut map = Array2::zeros((rows + blocks.stds.len(), columns + blocks.stds.len()));
            map.slice_mut(s![..rows, ..columns]).assign(&factor.t());
            map.slice_mut(s![rows.., columns..]).diag_mut().assign(&aview1(&blocks.stds));
            (Arc::new(LinearMap::of(map)), rows)
        });
        let (dim, k) = (covariance.eigenvalues().len() as f64, factor.nrows());
        let share = |(block, &size): (usize, &usize)| (size + if block == 0 { k } else { 0 }) as f64 / dim;
        let law = Arc::new(Labelled::new(&Gaussian, whitened));
        Self {
            relevant: Labelled::new(&Gaussian, extended.of_coordinates(Array2::eye(factor.ncols()), factor.view())),
            whitening: Whitening { law, full: covariance.root().clone(), reduced },
            shares: blocks.as_ref().map_or(vec![1.0], |blocks| blocks.sizes.iter().enumerate().map(share).collect()),
            target: extended,
            covariance,
            factor,
            blocks,
        }
    }

    /// The space of the few g, which leave nothing out.
    fn own_space(&self, space: &Space) -> Space {
        Space { layout: space.layout, basis: self.relevant.basis(), blocks: vec![0.0], arrangement: None }
    }

    /// Where neurons do not reduce, no rule's radius is read.
    fn stds(&self) -> &[f64] {
        self.blocks.as_ref().map_or(&[1.0], |blocks| &blocks.stds)
    }

    fn coordinates(&self, white: &[f64]) -> Array1<f64> {
        self.factor.dot(&aview1(&white[..self.factor.ncols()]))
    }
}

impl DataLaw for Correlated {
    fn target(&self) -> Option<&Target> {
        Some(&self.target)
    }

    fn basis(&self) -> Array2<f64> {
        self.target.basis().clone()
    }

    fn shares(&self) -> &[f64] {
        &self.shares
    }

    fn arrangement(&self) -> Option<Arc<Arrangement>> {
        self.blocks.as_ref().map(|blocks| blocks.arrangement.clone())
    }

    fn whitening(&self) -> Option<&Whitening> {
        Some(&self.whitening)
    }

    fn symmetry(&self, _: &Space) -> Symmetry {
        Symmetry { has_free_radii: true, is_irreducible: self.blocks.is_none(), ..Symmetry::default() }
    }

    fn draw(&self, random: &mut Stream, x: Floats) -> f64 {
        with_floats!(x => self.covariance.draw(random, x));
        0.0
    }

    fn quadrature(&self, space: &Space, relevant: Nodes, radial: Nodes) -> Vec<Point> {
        let mut product = Product::new(0.0, 1.0, relevant.reach.max(radial.reach));
        product.points = self.relevant.quadrature(&self.own_space(space), relevant, radial);
        product.points.iter_mut().for_each(|point| point.x = self.coordinates(&point.x).to_vec());
        product.with_radii(space, self.stds(), radial).points
    }

    fn sobol_points(&self, space: &Space, count: usize, scramble: u64, spare: usize) -> Vec<Point> {
        let laws = Vec::from_iter(space.blocks.iter().map(|&m| radius_law(m)));
        let radii = Vec::from_iter(laws.iter().map(|law| law.quantile()));
        let mut points = self.relevant.sobol_points(&self.own_space(space), count, scramble, radii.len() + spare);
        for Point { x, .. } in &mut points {
            let (shares, spare) = x[self.factor.ncols() + 1..].split_at(radii.len());
            let lengths = shares.iter().zip(&radii).zip(self.stds()).map(|((&share, q), std)| std * q(share));
            *x = self.coordinates(x).into_iter().chain(lengths).chain(spare.iter().copied()).collect();
        }
        points
    }

    fn strata(&self) -> Vec<(Arc<dyn DataLaw>, f64)> {
        Vec::new()
    }

    /// Only where neurons reduce is the rest of an input independent of z, so that z can be drawn on its own.
    fn has_rare_part(&self, space: &Space) -> bool {
        self.blocks.is_some() && self.relevant.has_rare_part(&self.own_space(space))
    }

    fn known_spread(&self, block: usize, _: f64) -> Option<f64> {
        Some(self.stds()[block])
    }

    fn some_labels(&self) -> Vec<f64> {
        self.relevant.some_labels()
    }
}
