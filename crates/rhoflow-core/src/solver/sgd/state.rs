//! What the steps read, and what they change.

use super::trainer::{ExactForce, Iterate, Widening};
use crate::Monitor;
use crate::model::{Batch, Cloud, Factors, Problem, SampleStream, Update};
use crate::numerics::lanes::Lanes;
use crate::numerics::real::Real;
use crate::numerics::sharing::SharingTrial;
use crate::potential::pass::Tiles;
use std::ops::Range;

/// The work of about a tenth of a second.
const LONG_STEP: f64 = 3e9;

/// What stays the same from step to step.
pub struct Rules<'a, T> {
    pub problem: &'a Problem,
    pub h: f64,
    pub samples: SampleStream<'a>,
    pub exact: ExactForce<'a>,
    pub monitor: &'a dyn Monitor,
    pub dim: usize,
    /// Whether the steps go in blocks, and how many are in each; 1 if they do not.
    pub in_blocks: bool,
    pub block: usize,
    /// 1 in the lanes that hold a neuron.
    pub live: Vec<Lanes<T>>,
    /// |w|² at the start.
    pub squares: Vec<Lanes<T>>,
    pub sample_work: f64,
    /// In the tangent model: the start.
    pub origin: Option<Tiles<T>>,
}

#[derive(Clone)]
pub struct State<T> {
    pub steps: u64,
    pub neurons: Tiles<T>,
    pub overshoot: Vec<Lanes>,
    pub noise: Option<Tiles>,
    pub memory: Option<Tiles<T>>,
    pub sharing: SharingTrial,
}

impl<T: Real> State<T> {
    /// As the network after so many `steps`.
    pub fn iterate(&self, steps: u64) -> Iterate {
        Iterate {
            steps,
            neurons: Cloud::uniform(self.neurons.matrix()),
            overshoot: self.overshoot.iter().flat_map(|lanes| lanes.0).take(self.neurons.count).collect(),
            noise: self.noise.as_ref().map(Tiles::matrix),
            memory: self.memory.as_ref().map(Tiles::matrix),
            widening: Widening::default(),
            squares: None,
        }
    }
}

impl<T: Real> Rules<'_, T> {
    /// Whether to give up the present step. Only one that takes long enough to keep the user waiting is ever given up.
    pub fn is_abandoned(&self) -> bool {
        !self.in_blocks && self.batch() as f64 * self.sample_work > LONG_STEP && self.monitor.cancelled()
    }

    /// The tile with this `index` that the force is taken at: itself, or in the tangent model its start.
    #[inline(always)]
    pub fn acted_on<'t>(&'t self, index: usize, tile: &'t [Lanes<T>]) -> &'t [Lanes<T>] {
        self.origin.as_ref().map_or(tile, |origin| origin.tile(index))
    }

    pub fn batch(&self) -> usize {
        if let Batch::Size(size) = self.problem.sgd.batch { size } else { 1 }
    }

    /// What turns the sums over a batch into the force F. Those of a full batch are the exact force already.
    pub fn mean(&self) -> f64 {
        if self.problem.sgd.batch == Batch::Full { 1.0 } else { self.problem.alpha / self.batch() as f64 }
    }

    /// The factors of a, b and w in each of these steps. The gain of a plain step includes the [`mean`](Self::mean).
    pub fn factors(&self, steps: &Range<u64>) -> Vec<[Factors<T>; 3]> {
        let optimizer = &self.problem.optimizer;
        optimizer.factors(self.h, steps, if optimizer.update == Update::Plain { self.mean() } else { 1.0 })
    }

    /// α/N, the weight of a·σ in f.
    pub fn share(&self, state: &State<T>) -> T {
        T::of(self.problem.alpha / state.neurons.count as f64)
    }
}
