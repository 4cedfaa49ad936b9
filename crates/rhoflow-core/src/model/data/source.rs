//! Where the training samples come from: fresh from a population, or again and again from a finite set.

use super::finite::{FiniteSet, Test};
use super::population::{Dim, Population};
use super::rule::{InputRule, Samples};
use crate::model::{Layout, Space};
use ndarray::Array2;
use std::sync::Arc;

/// The most draws in one rule, the most numbers in them, and the fewest draws even so.
const MOST_DRAWS: usize = 1 << 16;
const MOST_NUMBERS: usize = 20_000_000;
const FEWEST_DRAWS: usize = 48;

#[derive(Clone, Debug)]
pub enum Data {
    Population(Population),
    Finite(FiniteSet),
}

/// What a risk is the mean over.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Population(&'a Population),
    Set(&'a Arc<Samples>),
}

impl Data {
    pub fn dim(&self) -> Dim {
        match self {
            Self::Population(population) => population.dim,
            Self::Finite(set) => Dim::Finite(set.training.x.ncols()),
        }
    }

    pub fn outputs(&self) -> usize {
        match self {
            Self::Population(population) => population.outputs(),
            Self::Finite(set) => set.training.outputs(),
        }
    }

    pub fn set(&self) -> Option<&FiniteSet> {
        if let Self::Finite(set) = self { Some(set) } else { None }
    }

    pub fn training(&self) -> Source<'_> {
        match self {
            Self::Population(population) => Source::Population(population),
            Self::Finite(set) => Source::Set(&set.training),
        }
    }

    /// What a finite training set is tested on.
    pub fn test(&self) -> Option<Source<'_>> {
        match &self.set()?.test {
            Test::None => None,
            Test::Samples(samples) => Some(Source::Set(samples)),
            Test::Population(population) => Some(Source::Population(population)),
        }
    }

    /// The population that samples come from, directly or through a training set.
    pub fn population(&self) -> Option<&Population> {
        self.training().population().or_else(|| self.test()?.population())
    }

    /// What the labels were divided by.
    pub fn label_unit(&self) -> f64 {
        self.set().map_or(1.0, |set| set.label_unit)
    }

    pub fn space(&self) -> Space {
        let layout = Layout::with_outputs(self.outputs());
        let plain =
            || Space { layout, basis: Array2::zeros((0, 0)), blocks: vec![self.dim().value()], arrangement: None };
        self.population().map_or_else(plain, Population::space)
    }
}

impl<'a> Source<'a> {
    pub fn population(self) -> Option<&'a Population> {
        if let Self::Population(population) = self { Some(population) } else { None }
    }

    /// About `count` inputs in the full space, as far as they fit in memory. The `seed` chooses the draws of a population.
    pub fn inputs(self, count: usize, seed: u64) -> InputRule {
        match self {
            Self::Population(population) => population.draws(population.fitting_draws(count), seed),
            Self::Set(samples) => InputRule::subset(samples, count),
        }
    }
}

impl Population {
    /// An even number of about `count` draws, as far as they fit in memory.
    pub fn fitting_draws(&self, count: usize) -> usize {
        count.min(MOST_DRAWS).min(FEWEST_DRAWS.max(MOST_NUMBERS / self.dim.value() as usize)).next_multiple_of(2)
    }
}
