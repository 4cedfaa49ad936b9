//! What a law of the data says of itself, and what the laws' rules have in common.

use crate::model::{Arrangement, Space, Target};
use crate::numerics::law::Law;
use crate::numerics::linear_map::LinearMap;
use crate::numerics::parallel::map_shards;
use crate::numerics::random::Stream;
use crate::numerics::real::Floats;
use crate::numerics::rule::Rule;
use ndarray::Array2;
use std::sync::Arc;

/// The share of a sample that is spread evenly, over the strata or over the nodes of a rule, whatever their weight.
pub const EVEN_SHARE: f64 = 0.25;

/// The law of an input and its label, in any dimension. That is known from the `space` of its reduced coordinates.
pub trait DataLaw: std::fmt::Debug + Send + Sync {
    /// The label as a function of the input, or `None` if labels are those of classes.
    fn target(&self) -> Option<&Target>;

    /// If classes have labels of several outputs: those, as rows. A class's label is then the number of its row.
    fn vectors(&self) -> Option<&Array2<f64>> {
        None
    }

    /// Orthonormal rows that span the relevant subspace.
    fn basis(&self) -> Array2<f64>;

    /// Each block's share of the coordinates.
    fn shares(&self) -> &[f64];

    /// Where the blocks lie, if they are eigenspaces of a covariance.
    fn arrangement(&self) -> Option<Arc<Arrangement>> {
        None
    }

    /// If the inputs are a linear image of standard normal ones.
    fn whitening(&self) -> Option<&Whitening> {
        None
    }

    fn symmetry(&self, space: &Space) -> Symmetry;

    /// Fills an input, and returns its class's label or 0.
    fn draw(&self, random: &mut Stream, x: Floats) -> f64;

    /// A product rule in z and the radii q.
    fn quadrature(&self, space: &Space, relevant: Nodes, radial: Nodes) -> Vec<Point>;

    /// About `count` weighted Sobol points, which miss nothing rare.
    /// Each ends with so many `spare` coordinates of the sequence, in (0, 1).
    fn sobol_points(&self, space: &Space, count: usize, scramble: u64, spare: usize) -> Vec<Point>;

    /// The parts that are sampled one by one, with their probabilities. None if it is sampled whole.
    fn strata(&self) -> Vec<(Arc<dyn DataLaw>, f64)>;

    /// Whether plain draws could miss a part of a stratum that counts.
    fn has_rare_part(&self, space: &Space) -> bool;

    /// In infinite dimension: the spread of an input in a block, unless so many given `coordinates` must tell it.
    fn known_spread(&self, block: usize, coordinates: f64) -> Option<f64>;

    /// Labels that show whether there are two classes.
    fn some_labels(&self) -> Vec<f64>;
}

/// The same labels on standard normal inputs, and what turns a w into that of the same neuron on those.
#[derive(Debug)]
pub struct Whitening {
    pub law: Arc<dyn DataLaw>,
    pub full: Arc<LinearMap>,
    /// The same for (s, r₁, …), with the relevant coordinates of its image, if neurons reduce.
    pub reduced: Option<(Arc<LinearMap>, usize)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Symmetry {
    /// The inputs are standard normal, so Hermite series serve.
    pub is_normal: bool,
    /// Each relevant coordinate is ±1, so a rule in them is exact.
    pub is_binary: bool,
    /// The radii are independent of z, and so have rules of their own.
    pub has_free_radii: bool,
    /// The risk depends on more of a neuron than its reduced coordinates.
    pub is_irreducible: bool,
    /// What the reduced coordinates leave out, if they are not exact.
    pub approximation: Option<&'static str>,
}

/// About how many nodes a rule has along an axis, and how many standard deviations it covers.
#[derive(Clone, Copy)]
pub struct Nodes {
    pub count: usize,
    pub reach: f64,
}

/// A weighted input (z, q), with its class's label or 0.
pub struct Point {
    pub x: Vec<f64>,
    pub label: f64,
    pub weight: f64,
}

/// The law of q in a block of dimension m and unit variance. In an infinite block, q is the spread of a coordinate.
pub fn radius_law(m: f64) -> Law {
    if m.is_finite() { Law::chi(m) } else { Law::point(1.0) }
}

/// A product rule, built an axis at a time.
pub struct Product {
    pub points: Vec<Point>,
    /// Points lighter than this share of the heaviest are dropped.
    cut: f64,
}

impl Product {
    pub fn new(label: f64, weight: f64, reach: f64) -> Self {
        Self { points: vec![Point { x: Vec::new(), label, weight }], cut: 1e-2 * (-0.5 * reach.powi(2)).exp() }
    }

    /// Extends each point by the nodes of its own rule.
    pub fn extend(self, rule: impl Fn(&[f64]) -> Rule) -> Self {
        let mut points = Vec::new();
        for Point { x, label, weight } in self.points {
            points.extend(rule(&x).iter().map(|(node, share)| Point {
                x: [&x[..], &[node]].concat(),
                label,
                weight: weight * share,
            }));
        }
        let heaviest = points.iter().map(|point| point.weight).fold(0.0, f64::max);
        points.retain(|point| point.weight >= self.cut * heaviest);
        Self { points, ..self }
    }

    /// Extends them by the radius of each block, whose coordinates have these standard deviations.
    pub fn with_radii(self, space: &Space, stds: &[f64], nodes: Nodes) -> Self {
        space.blocks.iter().zip(stds).fold(self, |product, (&m, std)| {
            let rule = radius_law(m).rule(nodes.count, nodes.reach).map(|q| std * q);
            product.extend(|_| rule.clone())
        })
    }
}

/// How many of about `count` draws each stratum gets.
pub fn allocate(probabilities: &[f64], count: usize) -> Vec<usize> {
    let least = (EVEN_SHARE * count as f64 / probabilities.len() as f64).max(2.0);
    probabilities.iter().map(|probability| (probability * count as f64).max(least).round() as usize).collect()
}

/// `count` Sobol points in a space, made on all threads.
pub fn in_parallel(space: &Space, count: usize, point: impl Fn(usize) -> Point + Sync + Send) -> Vec<Point> {
    let work = 1000.0 * (count * (space.relevant() + space.blocks.len())) as f64;
    map_shards(count, 1, work, |shard| shard.map(&point).collect::<Vec<_>>()).into_iter().flatten().collect()
}
