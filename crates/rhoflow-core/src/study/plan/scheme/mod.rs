//! Which potential serves a problem, and how fine it is at each level.

mod build;
mod cost;
mod target;

use super::{Accuracy, Summary};
use crate::model::{Data, Inputs, Population, Problem, Samples, Source, Space, Teacher};
use crate::numerics::memo::Memo;
use crate::potential::{Kernel, Moments, Smoothing, Spectra};
use crate::study::refine::{Axis, Levels};
use std::sync::Arc;
use target::Hermite;

/// The most relevant directions for Hermite moments, for a product rule of inputs, and for every corner of a cube.
const MOST_FOR_MOMENTS: usize = 5;
const MOST_FOR_PRODUCT: usize = 4;
const MOST_FOR_CUBE: usize = 12;

#[derive(Clone)]
pub struct Scheme<'a> {
    problem: &'a Problem,
    kind: Kind,
    /// By the degree and the bits of the precision.
    spectra: Arc<Memo<(usize, u64), Spectra>>,
    /// By the nodes and the bits of the reach.
    smoothings: Arc<Memo<(usize, u64), Arc<Smoothing>>>,
}

#[derive(Clone)]
enum Kind {
    /// With m orthogonal dimensions.
    Moments {
        target: Hermite,
        m: f64,
    },
    /// For a w of `dim` rows that reduces by `space`, or for reduced particles if there is no `dim`.
    Pairwise {
        target: Hermite,
        teacher: Option<Box<Teacher>>,
        space: Space,
        dim: Option<usize>,
    },
    /// Reduced, on a product rule or on Sobol points.
    Quadrature(Population),
    Sobol(Population),
    /// In the full space, on draws or on a finite set.
    Draws(Population),
    Set(Arc<Samples>),
}

fn is_closed(problem: &Problem, teacher: Option<&Teacher>) -> bool {
    Kernel::is_closed(&problem.activation, problem.init.has_bias(), teacher)
}

impl<'a> Scheme<'a> {
    /// For particles in reduced coordinates. If they `are_few`, a closed form for each pair beats a long series.
    pub fn reduced(problem: &'a Problem, summary: &Summary, population: Population, are_few: bool) -> Self {
        let space = population.space();
        let most = if let Source::Labelled(Inputs::Hypercube, _) = population.source {
            MOST_FOR_CUBE
        } else {
            MOST_FOR_PRODUCT
        };
        let kind = match Hermite::of(problem, summary, &population) {
            Some((target, teacher))
                if are_few && problem.activation.is_ramps() && is_closed(problem, teacher.as_deref()) =>
            {
                Kind::Pairwise { target, teacher, space, dim: None }
            }
            Some((target, _)) if target.k <= MOST_FOR_MOMENTS && Moments::can_hold(target.k, 2 * target.first, 4) => {
                Kind::Moments { target, m: space.blocks[0] }
            }
            Some((target, teacher)) => Kind::Pairwise { target, teacher, space, dim: None },
            None if space.relevant() <= most => Kind::Quadrature(population),
            None => Kind::Sobol(population),
        };
        Self { problem, kind, spectra: Arc::default(), smoothings: Arc::default() }
    }

    /// For neurons in the full space, trained on `population`, or else on the problem's finite set.
    pub fn full(problem: &'a Problem, summary: &Summary, population: Option<&Population>) -> Self {
        let kind = match (&problem.data, population) {
            (Data::Finite(set), None) => Kind::Set(set.training.clone()),
            (_, Some(population)) | (Data::Population(population), _) => {
                match Hermite::of(problem, summary, population) {
                    Some((target, teacher)) => Kind::Pairwise {
                        target: target.beyond_oscillation(problem),
                        teacher,
                        space: population.space(),
                        dim: Some(population.dim.value() as usize),
                    },
                    None => Kind::Draws(population.clone()),
                }
            }
        };
        Self { problem, kind, spectra: Arc::default(), smoothings: Arc::default() }
    }

    /// The risk of E[f | z], for a network in reduced coordinates, where that is exact.
    pub fn conditional(&self) -> Option<Self> {
        match &self.kind {
            Kind::Pairwise { target, .. }
                if target.k <= MOST_FOR_MOMENTS && Moments::can_hold(target.k, 2 * target.first, 0) =>
            {
                Some(Self { kind: Kind::Moments { target: target.clone(), m: f64::INFINITY }, ..self.clone() })
            }
            _ => None,
        }
    }

    pub fn is_rotation_invariant(&self) -> bool {
        matches!(self.kind, Kind::Pairwise { .. })
    }

    pub fn is_sampled(&self) -> bool {
        matches!(self.kind, Kind::Sobol(_) | Kind::Draws(_))
    }

    /// Whether the force jumps as a neuron's kink crosses an input.
    pub fn has_jumps(&self) -> bool {
        matches!(self.kind, Kind::Set(_) | Kind::Draws(_))
            && self.problem.activation.knots().iter().any(|knot| knot.jumps[1] != 0.0)
    }

    pub fn is_finite_set(&self) -> bool {
        matches!(self.kind, Kind::Set(_))
    }

    /// The nodes in a cosine with which to predict from reduced particles.
    pub fn cosine_nodes(&self, levels: &Levels) -> usize {
        if matches!(self.kind, Kind::Quadrature(_) | Kind::Sobol(_)) { self.input_nodes(levels).2 + 2 } else { 12 }
    }

    /// Every solution of a network's flow is dear, so the degree starts where the target's coefficients say that it will end.
    pub fn aimed_at(mut self, tolerance: f64) -> Self {
        if let Kind::Pairwise { target, teacher: None, .. } = &mut self.kind {
            target.aim(tolerance, is_closed(self.problem, None));
        }
        self
    }

    /// The same for a w of `rows` rows that reduces by another space.
    pub fn in_span(mut self, other: Space, rows: usize) -> Self {
        if let Kind::Pairwise { space, dim, .. } = &mut self.kind {
            (*space, *dim) = (other, Some(rows));
        }
        self
    }

    /// The error in a risk, relative to E y², that no level removes.
    pub fn error(&self) -> f64 {
        match &self.kind {
            Kind::Moments { target, .. } | Kind::Pairwise { target, .. } => target.projection.error(),
            _ => 0.0,
        }
    }

    pub fn axes(&self) -> Vec<Axis> {
        let activation = &self.problem.activation;
        let by_rule = |a: &crate::model::Activation| {
            a.quadratic_remainder().is_none() && a.degree().is_none_or(|degree| degree >= 24)
        };
        let series = activation.degree().is_none();
        let axes = match &self.kind {
            Kind::Moments { target, m } => {
                let orthogonal = (1.0..f64::INFINITY).contains(m);
                vec![
                    (Axis::Degree, series && target.k > 0),
                    (Axis::Order, series && orthogonal),
                    (Axis::Bandwidth, by_rule(activation)),
                ]
            }
            Kind::Pairwise { target, teacher, space, dim } => {
                let exact = is_closed(self.problem, teacher.as_deref())
                    && (teacher.is_some() || target.is_whole || target.projection.degree().is_some());
                let cosines = dim.is_none() && (2.0..f64::INFINITY).contains(&space.blocks[0]);
                vec![(Axis::Degree, series && !exact), (Axis::Cosines, cosines)]
            }
            Kind::Quadrature(population) => {
                let (space, inputs) = (population.space(), population.inputs());
                let radii = inputs != Inputs::Sphere && space.blocks.iter().any(|m| (1.0..f64::INFINITY).contains(m));
                let cosines = Smoothing::has_nodes(activation, &space.blocks);
                vec![
                    (Axis::Inputs, space.relevant() > 0 && inputs != Inputs::Hypercube),
                    (Axis::Radii, radii),
                    (Axis::Cosines, cosines),
                ]
            }
            Kind::Sobol(population) => vec![
                (Axis::Samples, true),
                (Axis::Cosines, Smoothing::has_nodes(activation, &population.space().blocks)),
            ],
            Kind::Draws(_) => vec![(Axis::Samples, true)],
            Kind::Set(_) => Vec::new(),
        };
        axes.into_iter().filter_map(|(axis, used)| used.then_some(axis)).collect()
    }

    /// The highest degree, and the highest power of r̂.
    fn degrees(&self, target: &Hermite, levels: &Levels) -> (usize, usize) {
        let order = levels.count(Axis::Order, 2, 2);
        let first = if matches!(self.kind, Kind::Pairwise { .. }) { target.first.max(12) } else { target.first };
        match self.problem.activation.degree() {
            Some(degree) => (degree, degree),
            None if target.k == 0 && matches!(self.kind, Kind::Moments { .. }) => (order, order),
            None => (levels.count(Axis::Degree, first, 2), order),
        }
    }

    /// That of the activation's coefficients. Beside the pairs they cost little, and are far finer than the tolerance.
    fn precision(&self, levels: &Levels, accuracy: Accuracy) -> f64 {
        let digits = if matches!(self.kind, Kind::Pairwise { .. }) { 2 } else { 1 + levels.of(Axis::Bandwidth) };
        accuracy.tolerance * 0.1f64.powi(digits)
    }

    fn spectra(&self, degree: usize, levels: &Levels, accuracy: Accuracy) -> Spectra {
        let precision = self.precision(levels, accuracy);
        let new = || {
            let spectra = Spectra::new(&self.problem.activation, degree, precision);
            if self.problem.init.has_bias() { spectra } else { spectra.without_bias() }
        };
        self.spectra.get(&(degree, precision.to_bits()), new).anew()
    }

    fn input_nodes(&self, levels: &Levels) -> (usize, usize, usize) {
        // Where a surface stands in for the nodes in u, they cost next to nothing.
        let is_free = Smoothing::has_surfaces(&self.problem.activation)
            && matches!(&self.kind, Kind::Quadrature(population) if population.inputs() != Inputs::Sphere && population.shares().len() == 1);
        (
            levels.count(Axis::Inputs, 8, 2),
            levels.count(Axis::Radii, 2, 1),
            levels.count(Axis::Cosines, if is_free { 8 } else { 4 }, 1),
        )
    }

    fn samples(levels: &Levels) -> usize {
        1 << (11 + levels.of(Axis::Samples))
    }

    pub fn describe(&self, levels: &Levels) -> String {
        match &self.kind {
            Kind::Moments { target, .. } => format!("Hermite moments to degree {}", self.degrees(target, levels).0),
            Kind::Pairwise { teacher, .. } if is_closed(self.problem, teacher.as_deref()) => {
                format!("the {} kernel", if self.problem.activation.is_ramps() { "arc-cosine" } else { "arcsine" })
            }
            Kind::Pairwise { target, .. } => format!("the Hermite kernel to degree {}", self.degrees(target, levels).0),
            Kind::Quadrature(_) => "the predictor on a quadrature rule of inputs".to_owned(),
            Kind::Sobol(_) => format!("{} sampled inputs (scrambled Sobol points)", Self::samples(levels)),
            Kind::Draws(_) => format!("a fixed seeded sample of {} inputs", Self::samples(levels)),
            Kind::Set(samples) => format!("all {} training samples", samples.y.len()),
        }
    }
}
