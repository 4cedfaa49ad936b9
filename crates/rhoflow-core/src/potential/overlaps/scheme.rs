//! The force and the noise at any levels: each in closed form where there is one, and else on sampled inputs.

use super::arcsine::ArcsineNoise;
use super::covariance::StepNoise;
use super::inputs::shared_inputs;
use super::sampled::{PRODUCT_WORK, SampledNoise};
use super::shape::Shape;
use crate::Refusal;
use crate::model::{Activation, InputRule, Population, Problem, Space};
use crate::numerics::law::Law;
use crate::numerics::memo::Memo;
use crate::potential::Objective;
use crate::potential::field::{Field, HELD_OUT, Smoothing};
use crate::potential::hermite::{PairScheme, Pairwise, Series};
use crate::potential::scheme::{Demand, Scheme, TOLERANCE, used};
use crate::potential::{Potential, Summary};
use crate::refine::{Accuracy, Axis, Levels};
use ndarray::{Array2, aview1};
use std::sync::Arc;

/// At level 0: the shared directions of a limit, the nodes in a private part, and the binary logarithms of the inputs for the
/// force and for the noise, which is the smaller of the two.
const FIRST_RANK: usize = 4;
const FIRST_NODES: usize = 8;
const FIRST_SAMPLES: i32 = 11;
const FIRST_NOISE: i32 = 10;
/// The closed form takes the fourth power of the particles, and beyond so many sampling is cheaper.
const MOST_CLOSED: usize = 128;
/// Added to the seed of the noise's inputs, so that they are not the force's.
const NOISE_SEED: u64 = 1 << 12;

pub struct OverlapScheme {
    objective: Objective,
    /// In infinite dimension.
    population: Population,
    /// With the rank of a network. That of a limit is an axis.
    shape: Shape,
    /// For the squared loss on Gaussian data.
    series: Option<Series>,
    closed: Option<ArcsineNoise>,
    /// σ, and for a limit σ′².
    plain: Smoothings,
    squared: Option<Smoothings>,
}

/// A function's averages over the private parts, by the nodes and the bits of the reach.
struct Smoothings {
    function: Activation,
    known: Memo<(usize, u64), Arc<Smoothing>>,
}

impl OverlapScheme {
    /// For a network of some `width`, or else for a limit. Its `particles` are the most that refinement is likely to need.
    pub fn new(
        problem: &Problem,
        summary: &Summary,
        population: Population,
        width: Option<usize>,
        particles: usize,
    ) -> Result<Self, Refusal> {
        let (objective, space) = (Objective::of(problem), population.space());
        let shape = Shape {
            relevant: space.relevant(),
            blocks: space.blocks.len(),
            rank: width.unwrap_or(0),
            is_class: width.is_none(),
        };
        let mut series = Series::of(problem, summary.projection.as_ref(), &population);
        if let Some(series) = &mut series {
            series.pass_oscillation(problem.init.length());
            series.aim(problem.solver.tolerance.unwrap_or(TOLERANCE));
        }
        let teacher = series
            .as_ref()
            .filter(|series| series.is_closed() && particles <= MOST_CLOSED)
            .and_then(|series| series.teacher.as_ref());
        let closed = teacher.and_then(|teacher| {
            ArcsineNoise::new(&objective.activation, objective.alpha, teacher, population.noise.powi(2), shape)
        });
        let smoothings = |function| Smoothings { function, known: Memo::default() };
        let squared = shape.is_class.then(|| objective.activation.squared_slope()).transpose()?.map(smoothings);
        Ok(Self {
            plain: smoothings(objective.activation.clone()),
            squared,
            objective,
            population,
            shape,
            series,
            closed,
        })
    }

    pub fn is_closed(&self) -> bool {
        self.closed.is_some()
    }

    pub fn shape(&self, levels: &Levels) -> Shape {
        let rank = if self.shape.is_class { levels.count(Axis::Rank, FIRST_RANK, 2) } else { self.shape.rank };
        Shape { rank, ..self.shape }
    }

    pub fn noise(&self, levels: &Levels, accuracy: Accuracy) -> Box<dyn StepNoise> {
        let shape = self.shape(levels);
        if let Some(mut closed) = self.closed.clone() {
            closed.shape = shape;
            return Box::new(closed);
        }
        let scramble = NOISE_SEED.wrapping_add(levels.of(Axis::Noise) as u64);
        let inputs = shared_inputs(&self.population, shape, Self::noise_samples(levels), scramble);
        Box::new(SampledNoise {
            squares: inputs.radii.pow2() * aview1(self.population.law.shares()),
            squared: self.squared.as_ref().map(|squared| self.field(squared, inputs.clone(), levels, accuracy)),
            averaged: self.field(&self.plain, inputs, levels, accuracy),
            loss: self.objective.loss.clone(),
            shape,
            exact: self.series.is_some().then(|| self.potential(levels, accuracy)),
        })
    }

    fn samples(levels: &Levels) -> usize {
        1 << (FIRST_SAMPLES + levels.of(Axis::Samples))
    }

    fn noise_samples(levels: &Levels) -> usize {
        1 << (FIRST_NOISE + levels.of(Axis::Noise))
    }

    fn private_blocks(&self) -> Vec<f64> {
        vec![f64::INFINITY; self.shape.private().len()]
    }

    fn smoothing(&self, of: &Smoothings, levels: &Levels, accuracy: Accuracy) -> Arc<Smoothing> {
        let (nodes, reach) = (levels.count(Axis::Cosines, FIRST_NODES, 1), accuracy.reach(levels.of(Axis::Cosines)));
        let new = || Arc::new(Smoothing::new(&of.function, &self.private_blocks(), nodes, reach));
        of.known.get(&(nodes, reach.to_bits()), new)
    }

    fn field(&self, of: &Smoothings, inputs: InputRule, levels: &Levels, accuracy: Accuracy) -> Field {
        Field::new(inputs, self.smoothing(of, levels, accuracy), &self.objective)
    }

    fn sampled(&self, levels: &Levels, accuracy: Accuracy, count: usize, offset: u64) -> Field {
        let scramble = offset.wrapping_add(levels.of(Axis::Samples) as u64);
        self.field(&self.plain, shared_inputs(&self.population, self.shape(levels), count, scramble), levels, accuracy)
    }

    fn pairs(&self, levels: &Levels) -> Option<PairScheme> {
        let space = Space { basis: Array2::eye(self.shape.relevant), ..self.population.space() };
        let dim = Some(self.shape(levels).rows() - space.layout.w);
        Some(PairScheme { series: self.series.clone()?, space, dim })
    }
}

impl Scheme for OverlapScheme {
    fn axes(&self) -> Vec<Axis> {
        let samples = !self.is_closed();
        let own = used([
            (Axis::Rank, self.shape.is_class),
            (Axis::Samples, self.is_sampled()),
            (Axis::Noise, samples),
            (Axis::Cosines, samples && Smoothing::has_nodes(&self.objective.activation, &self.private_blocks())),
        ]);
        self.pairs(&Levels::default()).iter().flat_map(PairScheme::axes).chain(own).collect()
    }

    fn demand(&self, levels: &Levels, accuracy: Accuracy, count: f64) -> Option<Demand> {
        let (shape, smoothing) = (self.shape(levels), self.smoothing(&self.plain, levels, accuracy));
        let (rows, rank) = (shape.rows() as f64, (shape.blocks * shape.rank) as f64);
        let (each, samples) = (smoothing.work(false) + 2.0 * rows, Self::samples(levels) as f64);
        let force = match self.pairs(levels) {
            Some(pairs) => pairs.demand(levels, accuracy, count)?,
            None => Demand { work: samples * each, numbers: 4.0 * samples * rows },
        };
        let inputs = Self::noise_samples(levels) as f64;
        let noise = match &self.closed {
            Some(closed) => Demand { work: closed.work(count as usize) / count, numbers: count * count },
            None => Demand {
                work: inputs
                    * (each * f64::from(1 + u8::from(shape.is_class)) + PRODUCT_WORK.0 + PRODUCT_WORK.1 * rank),
                numbers: inputs * (3.0 * count + 4.0 * rows),
            },
        };
        Some(Demand { work: force.work + noise.work + 8.0 * rank * rank, numbers: force.numbers + noise.numbers })
    }

    fn features(&self, levels: &Levels, _: Accuracy) -> Option<f64> {
        self.is_sampled().then(|| Self::samples(levels) as f64)
    }

    fn potential(&self, levels: &Levels, accuracy: Accuracy) -> Box<dyn Potential> {
        let Some(pairs) = self.pairs(levels) else {
            return Box::new(self.sampled(levels, accuracy, Self::samples(levels), 0));
        };
        // Two private parts are orthogonal.
        let cosine = self.shape.is_class.then(|| Law::point(0.0).gauss(1));
        Box::new(Pairwise { cosine, ..pairs.pairwise(levels, accuracy) })
    }

    fn held_out(&self, levels: &Levels, accuracy: Accuracy) -> Option<Box<dyn Potential>> {
        self.is_sampled().then(|| Box::new(self.sampled(levels, accuracy, Self::samples(levels), HELD_OUT)) as _)
    }

    fn own_inputs(&self, levels: &Levels, accuracy: Accuracy, count: usize) -> Option<Field> {
        Some(self.sampled(levels, accuracy, count, 2 * HELD_OUT))
    }

    fn describe(&self, levels: &Levels) -> String {
        let force = self.pairs(levels).map_or_else(
            || format!("the force on {} sampled inputs", Self::samples(levels)),
            |pairs| pairs.describe(levels),
        );
        let noise = if self.is_closed() {
            "in closed form".to_owned()
        } else {
            format!("on {} sampled inputs", Self::noise_samples(levels))
        };
        let shared = self.shape.is_class.then(|| format!(", shared in {} directions", self.shape(levels).rank));
        format!("{force}; the noise of SGD {noise}{}", shared.unwrap_or_default())
    }

    fn is_sampled(&self) -> bool {
        self.series.is_none()
    }

    fn has_jumps(&self) -> bool {
        (!self.shape.is_class && self.objective.activation.has_kinks()) || self.objective.loss.has_kinks()
    }

    fn error(&self) -> f64 {
        self.series.as_ref().map_or(0.0, |series| series.projection.error())
    }

    fn precision(&self, accuracy: Accuracy) -> f64 {
        self.pairs(&Levels::default()).map_or(0.0, |pairs| Scheme::precision(&pairs, accuracy))
    }
}
