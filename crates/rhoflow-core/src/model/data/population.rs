//! A law of the data in one dimension, with its label noise: draws from it, and rules that stand for it.

use super::law::{DataLaw, Nodes, Point, Symmetry, allocate};
use super::rule::{InputRule, Samples, Stratum};
use crate::Refusal;
use crate::model::{Layout, Link, Space, Target};
use crate::numerics::law::Law;
use crate::numerics::linalg::column_squares;
use crate::numerics::random::{Purpose, Stream, normal, stream};
use crate::numerics::real::Real;
use ndarray::{Array1, Array2, ArrayViewMut2, s};
use std::cell::LazyCell;
use std::sync::Arc;

/// A modest rule has so many nodes along each of one direction and of two, every corner of so many, or else so many draws.
const MODEST_NODES: [usize; 2] = [512, 96];
const MODEST_CUBE: usize = 14;
const MODEST_DRAWS: usize = 1 << 14;
const MODEST_REACH: f64 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dim {
    Finite(usize),
    Infinite,
}

impl Dim {
    pub fn value(self) -> f64 {
        match self {
            Self::Finite(dim) => dim as f64,
            Self::Infinite => f64::INFINITY,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Population {
    pub dim: Dim,
    pub law: Arc<dyn DataLaw>,
    /// The standard deviation of Gaussian label noise.
    pub noise: f64,
}

impl Population {
    pub fn new(law: impl DataLaw + 'static, dim: Dim, noise: f64) -> Result<Self, Refusal> {
        let population = Self { dim, law: Arc::new(law), noise };
        let (space, read) = (population.space(), population.law.basis().ncols());
        match population.target() {
            _ if population.fits() => Ok(population),
            Some(_) => {
                let message = format!("the target reads {read} coordinates, but the dimension is {}", dim.value());
                Err(Refusal::new("data.target", message, format!("raise `data.dim` to {read} or more")))
            }
            None => {
                let size = space.blocks[0] + read as f64;
                let message = format!("a mean has {read} coordinates, but the first block of the input has {size}");
                Err(Refusal::new("data.classes", message, "shorten the mean, or raise `data.dim`"))
            }
        }
    }

    /// The same law in the dimension of `limit.dim`.
    pub fn in_dimension(&self, dim: Dim) -> Result<Self, Refusal> {
        if dim != self.dim && self.symmetry().is_irreducible {
            let message = "a covariance with so many distinct eigenvalues belongs to its own dimension";
            return Err(Refusal::new("limit.dim", message, "remove the key"));
        }
        if dim != self.dim && dim != Dim::Infinite && self.law.arrangement().is_some() {
            let message = "a covariance has no meaning in another finite dimension";
            return Err(Refusal::new("limit.dim", message, "remove the key, or write `inf`"));
        }
        Some(Self { dim, ..self.clone() }).filter(Self::fits).ok_or_else(|| {
            let read = self.law.basis().ncols();
            let message = format!("the data reads {read} coordinates, which do not fit in dimension {}", dim.value());
            Refusal::new("limit.dim", message, "raise it, or write `inf`")
        })
    }

    fn fits(&self) -> bool {
        let space = self.space();
        space.blocks[0] >= 0.0 && space.basis.ncols() as f64 <= self.dim.value()
    }

    /// The same labels on standard normal inputs, if these have a covariance. Otherwise it is itself.
    pub fn whitened(&self) -> Self {
        Self { law: self.law.whitening().map_or(&self.law, |whitening| &whitening.law).clone(), ..*self }
    }

    pub fn target(&self) -> Option<&Target> {
        self.law.target()
    }

    pub fn outputs(&self) -> usize {
        self.target().map_or_else(|| self.law.vectors().map_or(1, Array2::ncols), Target::outputs)
    }

    /// An output of the label of a class.
    fn of_class(&self, label: f64, output: usize) -> f64 {
        self.law.vectors().map_or(label, |vectors| vectors[[label as usize, output]])
    }

    /// Labels that show whether there are classes.
    pub fn some_labels(&self) -> Vec<f64> {
        self.law.vectors().map_or_else(|| self.law.some_labels(), |vectors| vectors.iter().copied().collect())
    }

    pub fn symmetry(&self) -> Symmetry {
        self.law.symmetry(&self.space())
    }

    /// Whether the label can take finitely many values, which a continuous function of continuous inputs does not.
    pub fn may_have_classes(&self) -> bool {
        let is_steps = |target: &Target| match target.link() {
            Link::Expression(function, _) => function.piecewise_degree() == Some(0),
            Link::Expressions(functions, _) => functions.iter().all(|function| function.piecewise_degree() == Some(0)),
            Link::Teacher(_) => false,
        };
        self.noise == 0.0 && (self.symmetry().is_binary || self.target().is_none_or(is_steps))
    }

    pub fn space(&self) -> Space {
        let basis = self.law.basis();
        let mut blocks: Vec<f64> = self.law.shares().iter().map(|share| (share * self.dim.value()).round()).collect();
        blocks[0] -= basis.nrows() as f64;
        Space { layout: Layout::with_outputs(self.outputs()), basis, blocks, arrangement: self.law.arrangement() }
    }

    /// Fills each row of `x` and its label from its own stream, so that a sample depends only on its number.
    pub fn draw<T: Real>(&self, stream_of: impl Fn(usize) -> Stream, mut x: ArrayViewMut2<T>, y: &mut [T]) {
        for (index, (row, y)) in x.rows_mut().into_iter().zip(y.chunks_exact_mut(self.outputs())).enumerate() {
            let mut random = stream_of(index);
            let label = self.law.draw(&mut random, T::floats(row.into_slice().expect("rows are contiguous")));
            for (output, y) in y.iter_mut().enumerate() {
                let label = self.of_class(label, output);
                *y = T::of(if self.noise > 0.0 { label + self.noise * normal(&mut random) } else { label });
            }
        }
        if let Some(target) = self.target() {
            let read = x.slice(s![.., ..target.basis().ncols()]).mapv(T::wide);
            for (y, value) in y.iter_mut().zip(target.values(target.basis().dot(&read.t()).view())) {
                *y += T::of(value);
            }
        }
    }

    /// `count` plain draws. The dimension must be finite.
    pub fn samples(&self, count: usize, seed: u64, purpose: Purpose) -> Samples {
        let (mut x, mut y) = (Array2::zeros((count, self.dim.value() as usize)), vec![0.0; count * self.outputs()]);
        self.draw(|index| stream(seed, purpose, index as u64), x.view_mut(), &mut y);
        Samples { x, y }
    }

    /// A product rule in reduced coordinates.
    pub fn quadrature(&self, relevant: Nodes, radial: Nodes) -> InputRule {
        self.rule_of(&mut self.law.quadrature(&self.space(), relevant, radial))
    }

    /// About `count` scrambled Sobol points, in reduced coordinates.
    pub fn sobol(&self, count: usize, scramble: u64) -> InputRule {
        self.sobol_with_normals(count, scramble, 0).0
    }

    /// The same, and for each point so many `further` standard normal coordinates.
    pub fn sobol_with_normals(&self, count: usize, scramble: u64, further: usize) -> (InputRule, Array2<f64>) {
        let mut points = self.law.sobol_points(&self.space(), count, scramble, further);
        let (rule, normal) = (self.rule_of(&mut points), LazyCell::new(|| Law::Normal.quantile()));
        let entry = |(point, axis): (usize, usize)| normal(points[point].x[points[point].x.len() - further + axis]);
        let normals = Array2::from_shape_fn((points.len(), further), entry);
        (InputRule { strata: vec![Stratum { count: rule.count(), share: 0.0 }], ..rule }, normals)
    }

    /// A rule that gives means of the label to a few digits, with this `share` of its usual nodes.
    pub fn modest_rule(&self, share: f64) -> InputRule {
        let nodes = |count: usize| Nodes { count: ((share * count as f64) as usize).max(1), reach: MODEST_REACH };
        let k = self.space().relevant();
        match MODEST_NODES.get(k.saturating_sub(1)) {
            _ if self.target().is_none() || (self.symmetry().is_binary && k <= MODEST_CUBE) => {
                self.quadrature(nodes(1), nodes(1))
            }
            Some(&count) => self.quadrature(nodes(count), nodes(1)),
            None => self.sobol(nodes(MODEST_DRAWS).count, 0),
        }
    }

    /// It sorts the points into its own order.
    fn rule_of(&self, points: &mut [Point]) -> InputRule {
        let space = self.space();
        let (count, k) = (points.len(), space.relevant());
        // Inputs with the same radii share work if they stand together, and those near the centre need the least.
        points.sort_by_cached_key(|Point { x, .. }| [x[k], x[..k].iter().map(|z| z * z).sum()].map(f64::to_bits));
        let x = Array2::from_shape_fn((count, k), |(point, axis)| points[point].x[axis]);
        let radii = Array2::from_shape_fn((count, space.blocks.len()), |(point, block)| points[point].x[k + block]);
        let of_class = |point: &Point| {
            let label = point.label;
            (0..self.outputs()).map(move |output| self.of_class(label, output))
        };
        let y = self.target().map_or_else(|| points.iter().flat_map(of_class).collect(), |target| target.values(x.t()));
        let noise = self.noise.powi(2);
        let total: f64 = points.iter().map(|point| point.weight).sum();
        let weight = points.iter().map(|point| point.weight / total).collect();
        InputRule { samples: Arc::new(Samples { x, y }), radii, weight, noise, strata: Vec::new() }
    }

    /// About `count` weighted draws in the full space, which miss nothing rare.
    pub fn draws(&self, count: usize, seed: u64) -> InputRule {
        let (space, strata) = (self.space(), self.law.strata());
        if !strata.is_empty() {
            return self.stratified(strata, count, seed);
        }
        let mut samples = self.samples(count, seed, Purpose::Evaluation);
        if !self.law.has_rare_part(&space) {
            return InputRule::of_samples(Arc::new(samples));
        }
        // Each draw keeps the direction of its orthogonal part, and takes the rest from a point that favours what is rare.
        let (reduced, (_, mut rest)) = (self.sobol(count, seed), space.split(samples.x.t()));
        if !self.symmetry().has_free_radii {
            let stretch = |(square, q): (f64, &f64)| if square > 0.0 { q / square.sqrt() } else { 0.0 };
            rest *= &column_squares(rest.view()).into_iter().zip(&reduced.radii).map(stretch).collect::<Array1<_>>();
        }
        samples.x.assign(&rest.t());
        samples.x.slice_mut(s![.., ..space.basis.ncols()]).scaled_add(1.0, &reduced.samples.x.dot(&space.basis));
        samples.y.clone_from(&reduced.samples.y);
        InputRule { samples: Arc::new(samples), radii: Array2::zeros((count, 0)), ..reduced }
    }

    fn stratified(&self, strata: Vec<(Arc<dyn DataLaw>, f64)>, count: usize, seed: u64) -> InputRule {
        let (laws, probabilities): (Vec<_>, Vec<_>) = strata.into_iter().unzip();
        let counts = allocate(&probabilities, count);
        let (total, outputs) = (counts.iter().sum(), self.outputs());
        let (mut x, mut y, mut first) =
            (Array2::zeros((total, self.dim.value() as usize)), vec![0.0; total * outputs], 0);
        for (law, count) in laws.into_iter().zip(&counts) {
            let stream_of = |index: usize| stream(seed, Purpose::Evaluation, (first + index) as u64);
            Self { law, ..*self }.draw(
                stream_of,
                x.slice_mut(s![first..first + count, ..]),
                &mut y[first * outputs..(first + count) * outputs],
            );
            first += count;
        }
        let strata = counts.iter().map(|&count| Stratum { count, share: 0.0 }).collect();
        InputRule::stratified(Samples { x, y }, strata, &probabilities)
    }
}
