//! Schemes that are made of others.

use super::force::Potential;
use super::scheme::{Demand, Scheme};
use crate::refine::{Accuracy, Axis, Levels};
use std::sync::Arc;

/// A scheme that changes the potentials of another, and is in all else the same.
struct Adapted<A> {
    inner: Arc<dyn Scheme>,
    adapter: A,
}

pub trait Adapter: Clone + Send + Sync + 'static {
    fn adapt(&self, potential: Box<dyn Potential>) -> Box<dyn Potential>;

    /// From that of the scheme within, for `count` particles and so many [`features`](Scheme::features).
    fn demand(&self, inner: Demand, count: f64, features: Option<f64>) -> Demand;

    /// What the scheme within is asked for.
    fn accuracy(&self, accuracy: Accuracy) -> Accuracy {
        accuracy
    }

    fn around(self, inner: Arc<dyn Scheme>) -> Arc<dyn Scheme> {
        Arc::new(Adapted { inner, adapter: self })
    }
}

impl<A: Adapter> Scheme for Adapted<A> {
    fn axes(&self) -> Vec<Axis> {
        self.inner.axes()
    }

    fn demand(&self, levels: &Levels, accuracy: Accuracy, count: f64) -> Option<Demand> {
        let inner = self.inner.demand(levels, self.adapter.accuracy(accuracy), count)?;
        Some(self.adapter.demand(inner, count, self.features(levels, accuracy)))
    }

    fn potential(&self, levels: &Levels, accuracy: Accuracy) -> Box<dyn Potential> {
        self.adapter.adapt(self.inner.potential(levels, self.adapter.accuracy(accuracy)))
    }

    fn describe(&self, levels: &Levels) -> String {
        self.inner.describe(levels)
    }

    fn features(&self, levels: &Levels, accuracy: Accuracy) -> Option<f64> {
        self.inner.features(levels, accuracy)
    }

    fn is_sampled(&self) -> bool {
        self.inner.is_sampled()
    }

    fn held_out(&self, levels: &Levels, accuracy: Accuracy) -> Option<Box<dyn Potential>> {
        Some(self.adapter.adapt(self.inner.held_out(levels, self.adapter.accuracy(accuracy))?))
    }

    fn is_finite_set(&self) -> bool {
        self.inner.is_finite_set()
    }

    fn has_jumps(&self) -> bool {
        self.inner.has_jumps()
    }

    fn error(&self) -> f64 {
        self.inner.error()
    }

    fn precision(&self, accuracy: Accuracy) -> f64 {
        self.inner.precision(self.adapter.accuracy(accuracy))
    }
}
