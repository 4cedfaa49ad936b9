//! The two Hermite potentials at any levels.

use super::kernel::Kernel;
use super::moments::{Moments, has_radius};
use super::pairwise::{MUTUAL_SHARE, Pairwise, TargetPart, TargetTerm};
use super::series::Series;
use super::spectrum::Spectra;
use crate::model::{Cloud, SCALAR, Space, Teacher};
use crate::numerics::law::Law;
use crate::potential::Potential;
use crate::potential::scheme::{Demand, Scheme, used};
use crate::refine::{Accuracy, Axis, Levels};
use ndarray::{Array2, s};
use std::sync::Arc;

/// The most relevant directions for moments, whose number grows as degreeᵏ.
const MOST_FOR_MOMENTS: usize = 5;
/// Moments serve if they can hold twice the first degree, with powers of r̂ up to this.
const ROOM_FOR_ORDER: usize = 4;
/// Each level of bandwidth gains a digit, so from this one on it would ask for less than rounding.
const LAST_BANDWIDTH: i32 = 8;
/// From this degree on a polynomial's coefficients are taken like any other function's.
const LONG_POLYNOMIAL: usize = 24;
/// For pairs: the lowest first degree, below which no time is saved; the highest degree; and the most terms of a target.
const LOWEST_FOR_PAIRS: usize = 12;
const HIGHEST_DEGREE: usize = 8192;
const MOST_TERMS: f64 = 1.1e6;
/// From so many directions on, moments cannot reach a high degree, and pairs need many particles.
pub const MANY_TEACHERS: usize = 3;
const MANY_DIMENSIONS: f64 = 50.0;
/// The arithmetic for each term of the moments, and of a target in the full space.
const MOMENT_WORK: f64 = 5.0;
const TARGET_WORK: f64 = 7.0;

pub struct MomentScheme {
    series: Series,
    /// The relevant directions, of which the target may read only the first, and the dimension of each block.
    k: usize,
    blocks: Vec<f64>,
}

impl MomentScheme {
    pub fn new(series: &Series, k: usize, blocks: &[f64]) -> Option<Self> {
        Self::with_room(series, k, blocks, ROOM_FOR_ORDER)
    }

    fn with_room(series: &Series, k: usize, blocks: &[f64], order: usize) -> Option<Self> {
        let fits = k <= MOST_FOR_MOMENTS && Moments::can_hold(k, blocks.len(), 2 * series.first, order);
        (fits && (k > 0 || blocks.len() == 1)).then(|| Self { series: series.clone(), k, blocks: blocks.to_vec() })
    }

    fn has_radius(&self) -> bool {
        self.blocks.iter().any(|&m| has_radius(m))
    }

    /// The highest degree, and the highest power of r̂.
    fn degrees(&self, levels: &Levels) -> (usize, usize) {
        let order = levels.count(Axis::Order, 2, 2);
        match self.series.objective.activation.degree() {
            Some(degree) => (degree, degree),
            None if self.k == 0 => (order, order),
            None => (levels.count(Axis::Degree, self.series.first, 2), order),
        }
    }

    fn spectra(&self, levels: &Levels, accuracy: Accuracy) -> Spectra {
        self.series.spectra(self.degrees(levels).0, accuracy.tolerance * 0.1f64.powi(1 + levels.of(Axis::Bandwidth)))
    }
}

impl Scheme for MomentScheme {
    fn axes(&self) -> Vec<Axis> {
        let activation = &self.series.objective.activation;
        let is_series = activation.degree().is_none();
        let by_rule = activation.quadratic_remainder().is_none()
            && activation.degree().is_none_or(|degree| degree >= LONG_POLYNOMIAL);
        used([
            (Axis::Degree, is_series && self.k > 0),
            (Axis::Order, is_series && self.has_radius()),
            (Axis::Bandwidth, by_rule),
        ])
    }

    fn demand(&self, levels: &Levels, accuracy: Accuracy, count: f64) -> Option<Demand> {
        let ((degree, order), k) = (self.degrees(levels), self.k);
        let order = if self.has_radius() { order } else { 0 };
        // The count of the terms lists them, so it needs a bound first.
        let is_small = crate::numerics::hermite::count(self.blocks.len(), order / 2) < MOST_TERMS;
        (is_small
            && Moments::can_hold(k, self.blocks.len(), degree, order)
            && levels.of(Axis::Bandwidth) < LAST_BANDWIDTH)
            .then(|| Demand {
                work: MOMENT_WORK * Moments::count(k, &self.blocks, degree, order)
                    + self.spectra(levels, accuracy).work(),
                numbers: count * degree as f64,
            })
    }

    fn potential(&self, levels: &Levels, accuracy: Accuracy) -> Box<dyn Potential> {
        let (Series { objective, projection, .. }, (degree, order)) = (&self.series, self.degrees(levels));
        Box::new(Moments::new(
            self.spectra(levels, accuracy),
            objective.alpha,
            &projection.up_to(degree),
            (self.k, &self.blocks),
            order,
        ))
    }

    fn features(&self, levels: &Levels, _: Accuracy) -> Option<f64> {
        let (degree, order) = self.degrees(levels);
        Some(Moments::count(self.k, &self.blocks, degree, order))
    }

    fn describe(&self, levels: &Levels) -> String {
        format!("Hermite moments to degree {}", self.degrees(levels).0)
    }

    fn error(&self) -> f64 {
        self.series.projection.error()
    }
}

/// For a w of `dim` rows that reduces by `space`, or for reduced particles if there is no `dim`.
pub struct PairScheme {
    pub series: Series,
    pub space: Space,
    pub dim: Option<usize>,
}

/// The work of each degree of one neuron, in Mehler's series.
const DEGREE_WORK: f64 = 80.0;

impl PairScheme {
    fn degree(&self, levels: &Levels) -> usize {
        let refined = || levels.count(Axis::Degree, self.series.first.max(LOWEST_FOR_PAIRS), 2);
        self.series.objective.activation.degree().unwrap_or_else(refined)
    }

    /// A polynomial target ends sooner.
    fn degree_of_target(&self, levels: &Levels) -> usize {
        self.degree(levels).min(self.series.projection.degree().unwrap_or(usize::MAX))
    }

    /// The nodes in the cosine between two orthogonal parts. In many dimensions it is nearly 0, and a first node there will do.
    fn cosines(&self, levels: &Levels) -> usize {
        let is_narrow = self.space.blocks[0] >= MANY_DIMENSIONS && self.series.k >= MANY_TEACHERS;
        levels.count(Axis::Cosines, if is_narrow { 1 } else { 2 }, 1)
    }

    /// That of the activation's coefficients. Beside the pairs they cost little, and are far finer than the tolerance.
    fn precision(accuracy: Accuracy) -> f64 {
        accuracy.tolerance * 0.1f64.powi(2)
    }

    pub fn pairwise(&self, levels: &Levels, accuracy: Accuracy) -> Pairwise {
        let (series, degree, precision) = (&self.series, self.degree(levels), Self::precision(accuracy));
        let (alpha, rows, own) =
            (series.objective.alpha, self.dim.unwrap_or(series.k + 1), series.spectra(degree, precision));
        let kernel = |spectra| Kernel::new(spectra, series.is_closed(), accuracy.tolerance / 100.0 / degree as f64);
        let target = if let Some(teacher) = &series.teacher {
            let spectra = Spectra::new(&teacher.activation, degree, precision).at_degrees_of(&own);
            TargetTerm::Teacher(kernel(spectra).sources(self.neurons_of(teacher, rows).view(), 1.0, None))
        } else {
            let (degree, space) = (self.degree_of_target(levels), self.dim.map(|_| self.space.clone()));
            TargetTerm::Expanded(Box::new(TargetPart::new(
                series.spectra(degree, precision),
                alpha,
                &series.projection.up_to(degree),
                space,
            )))
        };
        let m = if self.space.blocks[0].is_finite() { self.space.blocks[0] } else { 0.0 };
        let cosine = self.dim.is_none().then(|| Law::cosine(m).gauss(self.cosines(levels)));
        Pairwise { kernel: kernel(own), alpha, dim: rows, cosine, target, energy: series.projection.energy() }
    }

    /// The teacher's neurons, with a w of `rows` rows in the students' coordinates.
    fn neurons_of(&self, teacher: &Teacher, rows: usize) -> Cloud {
        let (outer, w) = teacher.neurons.theta.view().split_at(ndarray::Axis(0), SCALAR.w);
        let w = if self.dim.is_some() { self.space.basis.t().dot(&w) } else { w.to_owned() };
        let mut theta = Array2::zeros((SCALAR.w + rows, teacher.neurons.count()));
        theta.slice_mut(s![..SCALAR.w, ..]).assign(&outer);
        theta.slice_mut(s![SCALAR.w..SCALAR.w + w.nrows(), ..]).assign(&w);
        Cloud::uniform(theta)
    }
}

impl Scheme for PairScheme {
    fn axes(&self) -> Vec<Axis> {
        let Series { objective, projection, teacher, is_whole, .. } = &self.series;
        let is_exact = self.series.is_closed() && (teacher.is_some() || *is_whole || projection.degree().is_some());
        let has_cosine = self.dim.is_none() && (2.0..f64::INFINITY).contains(&self.space.blocks[0]);
        used([(Axis::Degree, objective.activation.degree().is_none() && !is_exact), (Axis::Cosines, has_cosine)])
    }

    fn demand(&self, levels: &Levels, accuracy: Accuracy, count: f64) -> Option<Demand> {
        let (series, degree) = (&self.series, self.degree(levels));
        let terms = if series.teacher.is_some() { 0.0 } else { series.projection.count(degree) };
        let holds_target =
            series.teacher.is_some() || Moments::can_hold(series.k.min(2), 1, self.degree_of_target(levels), 0);
        if terms >= MOST_TERMS || degree > HIGHEST_DEGREE || !holds_target {
            return None;
        }
        let copies = if self.axes().contains(&Axis::Cosines) { self.cosines(levels) as f64 } else { 1.0 };
        let share = if copies == 1.0 && self.dim.is_none() && series.is_closed() { MUTUAL_SHARE } else { 1.0 };
        let pair = Kernel::work_of_pair(self.dim.unwrap_or(series.k), (!series.is_closed()).then_some((degree, 1)));
        let work = count * share * copies * pair
            + TARGET_WORK * terms
            + if series.is_closed() { 0.0 } else { DEGREE_WORK * degree as f64 }
            + series.spectra(degree, Self::precision(accuracy)).work();
        Some(Demand { work, numbers: count * copies * degree as f64 })
    }

    fn potential(&self, levels: &Levels, accuracy: Accuracy) -> Box<dyn Potential> {
        Box::new(self.pairwise(levels, accuracy))
    }

    fn describe(&self, levels: &Levels) -> String {
        if !self.series.is_closed() {
            return format!("the Hermite kernel to degree {}", self.degree(levels));
        }
        format!("the {} kernel", if self.series.objective.activation.is_ramps() { "arc-cosine" } else { "arcsine" })
    }

    fn error(&self) -> f64 {
        self.series.projection.error()
    }

    fn precision(&self, accuracy: Accuracy) -> f64 {
        let is_exact = self.series.is_closed() || self.series.objective.activation.degree().is_some();
        if is_exact { 0.0 } else { Self::precision(accuracy) }
    }

    fn conditional(&self) -> Option<Arc<dyn Scheme>> {
        Some(Arc::new(MomentScheme::with_room(&self.series, self.series.k, &[f64::INFINITY], 0)?))
    }

    fn in_span(&self, space: &Space, rows: usize) -> Option<Arc<dyn Scheme>> {
        Some(Arc::new(Self { series: self.series.clone(), space: space.clone(), dim: Some(rows) }))
    }
}
