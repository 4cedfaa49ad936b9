//! The rules of inputs that a field is held on: in reduced coordinates a product or Sobol points, and in the full space
//! draws or a finite set.

use super::adam::{self, AdamFlow, Normalised};
use super::predictor::Field;
use super::smoothing::Smoothing;
use crate::model::{InputRule, Nodes, Population, Problem, Samples, Source};
use crate::numerics::memo::Memo;
use crate::potential::Objective;
use crate::potential::Potential;
use crate::potential::scheme::{Demand, Scheme, used};
use crate::refine::{Accuracy, Axis, Levels};
use std::sync::Arc;

/// The most relevant directions for a product rule, and for every corner of a cube: either then has 4096 inputs at level 0.
const MOST_FOR_PRODUCT: usize = 4;
const MOST_FOR_CUBE: usize = 12;
/// At level 0: the nodes along z and along q, those in u without and with surfaces, and the binary logarithm of the samples.
const FIRST_NODES: usize = 8;
const FIRST_RADII: usize = 2;
const FIRST_COSINES: [usize; 2] = [4, 8];
const FIRST_SAMPLES: i32 = 11;
/// Where a kink of the loss crosses the inputs: the first nodes, by the directions, and their number times the blur.
const NODES_FOR_KINKS: [usize; 3] = [32, 32, 16];
const BLUR: f64 = 4.0;
/// The arithmetic around one value of the activation, and the numbers that an input and a node in u hold.
const AROUND_ACTIVATION: f64 = 30.0;
const NUMBERS_PER_INPUT: f64 = 20.0;
const INPUTS_PER_COSINE: f64 = 1000.0;

/// Added to the seed of inputs that are held out: more than any level.
pub const HELD_OUT: u64 = 1 << 10;

fn samples(levels: &Levels) -> usize {
    1 << (FIRST_SAMPLES + levels.of(Axis::Samples))
}

pub struct ReducedInputs {
    objective: Objective,
    population: Population,
    /// Whether the inputs are Sobol points, and not a product rule.
    is_sampled: bool,
    /// By the nodes and the bits of the reach.
    smoothings: Memo<(usize, u64), Arc<Smoothing>>,
}

impl ReducedInputs {
    pub fn scheme(objective: Objective, population: Population) -> Arc<dyn Scheme> {
        let most = if population.symmetry().is_binary { MOST_FOR_CUBE } else { MOST_FOR_PRODUCT };
        let space = population.space();
        Arc::new(Self {
            is_sampled: space.relevant() > most || space.has_many_blocks(),
            objective,
            population,
            smoothings: Memo::default(),
        })
    }

    /// Where a surface stands in for the nodes in u, they cost next to nothing.
    fn cosines(&self, levels: &Levels) -> usize {
        let has_shared_radii =
            !self.is_sampled && self.population.symmetry().has_free_radii && self.population.law.shares().len() == 1;
        let is_free = has_shared_radii && Smoothing::has_surfaces(&self.objective.activation);
        levels.count(Axis::Cosines, FIRST_COSINES[usize::from(is_free)], 1)
    }

    fn field(&self, levels: &Levels, accuracy: Accuracy, offset: u64) -> Box<dyn Potential> {
        let (activation, [relevant, radial]) = (&self.objective.activation, self.nodes(levels, accuracy));
        let inputs = if self.is_sampled {
            self.population.sobol(samples(levels), (levels.of(Axis::Samples) as u64).wrapping_add(offset))
        } else {
            self.population.quadrature(relevant, radial)
        };
        let (cosines, reach) = (self.cosines(levels), accuracy.reach(levels.of(Axis::Cosines)));
        let new = || Arc::new(Smoothing::new(activation, &self.population.space().blocks, cosines, reach));
        let field = Field::new(inputs, self.smoothings.get(&(cosines, reach.to_bits()), new), &self.objective);
        Box::new(match self.kinked_axis() {
            Some(axis) => field.blurred(BLUR / if axis == Axis::Inputs { relevant } else { radial }.count as f64),
            None => field,
        })
    }

    /// Label noise smooths the kinks of a loss.
    fn has_kinks(&self) -> bool {
        self.objective.loss.has_kinks() && self.population.noise == 0.0
    }

    /// The axis of the product rule that the kinks of the loss cross, if there is one.
    fn kinked_axis(&self) -> Option<Axis> {
        let axes = self.has_kinks().then(|| self.axes())?;
        let is_of_radii = self.population.space().relevant() == 0;
        Some(if is_of_radii { Axis::Radii } else { Axis::Inputs }).filter(|axis| axes.contains(axis))
    }

    /// Along z, and along q.
    fn nodes(&self, levels: &Levels, accuracy: Accuracy) -> [Nodes; 2] {
        let kinked =
            self.kinked_axis().and_then(|axis| Some((axis, *NODES_FOR_KINKS.get(self.population.space().relevant())?)));
        let more = |axis: Axis| kinked.filter(|&(own, _)| own == axis).map(|(_, nodes)| nodes);
        [(Axis::Inputs, FIRST_NODES, 2), (Axis::Radii, FIRST_RADII, 1)].map(|(axis, first, grain)| Nodes {
            count: levels.count(axis, more(axis).unwrap_or(first), grain),
            reach: accuracy.reach(2 + 2 * levels.of(axis)),
        })
    }
}

impl Scheme for ReducedInputs {
    fn axes(&self) -> Vec<Axis> {
        let (space, symmetry) = (self.population.space(), self.population.symmetry());
        let has_radii = symmetry.has_free_radii && space.blocks.iter().any(|m| (1.0..f64::INFINITY).contains(m));
        used([
            (Axis::Inputs, !self.is_sampled && space.relevant() > 0 && !symmetry.is_binary),
            (Axis::Radii, !self.is_sampled && has_radii),
            (Axis::Samples, self.is_sampled),
            (Axis::Cosines, Smoothing::has_nodes(&self.objective.activation, &space.blocks)),
        ])
    }

    fn demand(&self, levels: &Levels, accuracy: Accuracy, _: f64) -> Option<Demand> {
        let (space, axes, cosines) = (self.population.space(), self.axes(), self.cosines(levels) as f64);
        let values = if axes.contains(&Axis::Cosines) { Smoothing::points(&space.blocks, cosines) } else { 2.0 };
        let (averaged, k) =
            (values * (self.objective.activation.tape().work() + AROUND_ACTIVATION), space.relevant() as f64);
        let inputs = self.features(levels, accuracy)?;
        Some(if self.is_sampled {
            Demand { work: inputs * (averaged + 2.0 * k), numbers: inputs * 3.0 * (k + 4.0) }
        } else {
            Demand { work: inputs * averaged, numbers: NUMBERS_PER_INPUT * inputs.max(INPUTS_PER_COSINE * cosines) }
        })
    }

    fn features(&self, levels: &Levels, accuracy: Accuracy) -> Option<f64> {
        if self.is_sampled {
            return Some(samples(levels) as f64);
        }
        let (space, [relevant, radial]) =
            (self.population.space(), self.nodes(levels, accuracy).map(|nodes| nodes.count as f64));
        let line = if self.population.symmetry().is_binary { 2.0 } else { relevant };
        let radii = if self.axes().contains(&Axis::Radii) { radial.powi(space.blocks.len() as i32) } else { 1.0 };
        Some(line.powi(space.relevant() as i32) * radii)
    }

    fn potential(&self, levels: &Levels, accuracy: Accuracy) -> Box<dyn Potential> {
        self.field(levels, accuracy, 0)
    }

    fn held_out(&self, levels: &Levels, accuracy: Accuracy) -> Option<Box<dyn Potential>> {
        self.is_sampled.then(|| self.field(levels, accuracy, HELD_OUT))
    }

    fn describe(&self, levels: &Levels) -> String {
        if self.is_sampled {
            return format!("{} sampled inputs (scrambled Sobol points)", samples(levels));
        }
        "the predictor on a quadrature rule of inputs".to_owned()
    }

    fn is_sampled(&self) -> bool {
        self.is_sampled
    }

    fn has_jumps(&self) -> bool {
        self.has_kinks() && self.kinked_axis().is_none()
    }

    fn cosine_nodes(&self, levels: &Levels) -> usize {
        self.cosines(levels) + 2
    }
}

pub struct FullInputs<S> {
    objective: Objective,
    source: S,
    adam: Option<AdamFlow>,
}

/// What moves the neurons under Adam, if that is the optimiser.
pub fn adam_scheme(problem: &Problem, source: Source) -> Option<Arc<dyn Scheme>> {
    let (objective, adam) = (Objective::of(problem), Some(AdamFlow::of(problem)?));
    Some(match source {
        Source::Population(population) => Arc::new(FullInputs { objective, source: population.clone(), adam }),
        Source::Set(samples) => Arc::new(FullInputs { objective, source: samples.clone(), adam }),
    })
}

impl<S> FullInputs<S> {
    fn field(&self, inputs: InputRule) -> Box<dyn Potential> {
        let field = Field::full(inputs, &self.objective);
        match &self.adam {
            Some(adam) => Box::new(Normalised(field, adam.clone())),
            None => Box::new(field),
        }
    }

    /// The work of a force, in plain ones.
    fn effort(&self) -> f64 {
        if self.adam.is_some() { adam::WORK } else { 1.0 }
    }

    fn is_jumpy(&self) -> bool {
        self.objective.activation.has_kinks()
            || self.objective.loss.has_kinks()
            || self.adam.as_ref().is_some_and(AdamFlow::has_jumps)
    }
}

impl FullInputs<Population> {
    fn on_draws(&self, levels: &Levels, offset: u64) -> Box<dyn Potential> {
        // The seeds count down from the top, so that they never meet those of the samples that evaluate a network.
        let seed = u64::MAX.wrapping_sub((levels.of(Axis::Samples) as u64).wrapping_add(8 + offset));
        self.field(self.source.draws(samples(levels), seed))
    }

    pub fn of_draws(objective: Objective, source: Population) -> Arc<dyn Scheme> {
        Arc::new(Self { objective, source, adam: None })
    }
}

impl Scheme for FullInputs<Population> {
    fn axes(&self) -> Vec<Axis> {
        vec![Axis::Samples]
    }

    /// The first two levels are always within reach, so that there is an answer with its error.
    fn demand(&self, levels: &Levels, _: Accuracy, _: f64) -> Option<Demand> {
        let (inputs, dim) = (samples(levels) as f64, self.source.dim.value());
        let numbers = if levels.of(Axis::Samples) <= 1 { 0.0 } else { inputs * dim };
        Some(Demand { work: self.effort() * inputs * (self.objective.activation.tape().work() + 2.0 * dim), numbers })
    }

    fn features(&self, levels: &Levels, _: Accuracy) -> Option<f64> {
        Some(samples(levels) as f64)
    }

    fn potential(&self, levels: &Levels, _: Accuracy) -> Box<dyn Potential> {
        self.on_draws(levels, 0)
    }

    fn held_out(&self, levels: &Levels, _: Accuracy) -> Option<Box<dyn Potential>> {
        Some(self.on_draws(levels, HELD_OUT))
    }

    fn describe(&self, levels: &Levels) -> String {
        format!("a fixed seeded sample of {} inputs", samples(levels))
    }

    fn is_sampled(&self) -> bool {
        true
    }

    fn has_jumps(&self) -> bool {
        self.is_jumpy()
    }
}

impl FullInputs<Arc<Samples>> {
    pub fn of_set(objective: Objective, source: Arc<Samples>) -> Arc<dyn Scheme> {
        Arc::new(Self { objective, source, adam: None })
    }
}

impl Scheme for FullInputs<Arc<Samples>> {
    fn axes(&self) -> Vec<Axis> {
        Vec::new()
    }

    fn demand(&self, _: &Levels, _: Accuracy, _: f64) -> Option<Demand> {
        Some(Demand {
            work: self.effort() * (self.source.x.len() + self.source.y.len() - self.source.count()) as f64,
            numbers: 0.0,
        })
    }

    fn features(&self, _: &Levels, _: Accuracy) -> Option<f64> {
        Some(self.source.count() as f64)
    }

    fn potential(&self, _: &Levels, _: Accuracy) -> Box<dyn Potential> {
        self.field(InputRule::of_samples(self.source.clone()))
    }

    fn describe(&self, _: &Levels) -> String {
        format!("all {} training samples", self.source.count())
    }

    fn is_finite_set(&self) -> bool {
        true
    }

    fn has_jumps(&self) -> bool {
        self.is_jumpy()
    }
}
