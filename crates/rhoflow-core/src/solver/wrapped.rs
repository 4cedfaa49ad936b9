//! Methods that are made of others: they change the potential that a method moves in, and finish the states that it gives.

use super::path::{SolverState, Stepper};
use super::plan::{Method, Plan};
use crate::Stop;
use crate::potential::Potential;
use crate::refine::{Axis, Levels};
use ndarray::ArrayView2;
use std::ops::Range;
use std::sync::Arc;

pub trait Wrapper: Send + Sync + 'static {
    /// The plan as far as the cost of the `inner` method goes.
    fn costed<'a>(&self, plan: &Plan<'a>) -> Plan<'a>;

    /// Whether the neurons stay as they are, so that one force is all that it takes.
    fn is_still(&self, _plan: &Plan) -> bool {
        false
    }

    fn steps<'a>(
        &self,
        inner: &dyn Method,
        plan: &Plan<'a>,
        levels: &Levels,
        tracers: Option<ArrayView2<f64>>,
        end: f64,
    ) -> Finished<'a>;

    fn around(self, inner: Arc<dyn Method>) -> Arc<dyn Method>
    where
        Self: Sized,
    {
        Arc::new(Wrapped { inner, wrapper: self })
    }
}

struct Wrapped<W> {
    inner: Arc<dyn Method>,
    wrapper: W,
}

pub type Finish<'a> = Box<dyn Fn(SolverState, &dyn Potential) -> SolverState + Send + Sync + 'a>;

pub struct Finished<'a> {
    pub inner: Box<dyn Stepper + 'a>,
    /// That of the finished states, if it is not the inner one.
    pub potential: Option<Box<dyn Potential>>,
    pub finish: Finish<'a>,
    /// The state at every time, if nothing moves, and the work of that.
    pub still: Option<(SolverState, f64)>,
}

impl<W: Wrapper> Method for Wrapped<W> {
    fn axes(&self, plan: &Plan) -> Vec<Axis> {
        if self.wrapper.is_still(plan) { plan.start.axes() } else { self.inner.axes(plan) }
    }

    fn cost(&self, plan: &Plan, levels: &Levels) -> Option<f64> {
        let (plan, is_still) = (self.wrapper.costed(plan), self.wrapper.is_still(plan));
        self.inner.cost(&plan, &if is_still { levels.with(Axis::Time, 0) } else { levels.clone() })
    }

    fn least_work(&self, plan: &Plan, levels: &Levels) -> Option<f64> {
        if self.wrapper.is_still(plan) {
            self.cost(plan, levels)
        } else {
            self.inner.least_work(&self.wrapper.costed(plan), levels)
        }
    }

    fn stepper<'a>(
        &self,
        plan: &Plan<'a>,
        levels: &Levels,
        tracers: Option<ArrayView2<f64>>,
        end: f64,
    ) -> Box<dyn Stepper + 'a> {
        Box::new(self.wrapper.steps(&*self.inner, plan, levels, tracers, end))
    }

    fn describe(&self, plan: &Plan, levels: &Levels, finest: &Levels) -> String {
        self.inner.describe(plan, levels, finest)
    }

    fn is_sampled(&self, plan: &Plan) -> bool {
        self.inner.is_sampled(plan)
    }

    fn carries_tracers(&self, plan: &Plan) -> bool {
        self.inner.carries_tracers(plan)
    }

    fn follows_neurons(&self, plan: &Plan) -> bool {
        self.inner.follows_neurons(plan)
    }

    fn turns_neurons(&self) -> bool {
        self.inner.turns_neurons()
    }

    fn can_be_replayed(&self, plan: &Plan) -> bool {
        self.inner.can_be_replayed(plan)
    }

    fn is_gradient_flow(&self, plan: &Plan) -> bool {
        self.inner.is_gradient_flow(plan)
    }

    fn rough_start(&self, plan: &Plan) -> Option<Levels> {
        self.inner.rough_start(plan).filter(|_| !self.wrapper.is_still(plan))
    }
}

impl Stepper for Finished<'_> {
    fn potential(&self) -> &dyn Potential {
        self.potential.as_deref().unwrap_or_else(|| self.inner.potential())
    }

    fn elapsed(&self) -> f64 {
        if self.still.is_some() { f64::INFINITY } else { self.inner.elapsed() }
    }

    fn advance(&mut self) -> Result<(), Stop> {
        self.inner.advance()
    }

    fn at(&self, elapsed: f64) -> SolverState {
        let moved = || (self.finish)(self.inner.at(elapsed), self.potential());
        self.still.as_ref().map_or_else(moved, |(state, _)| state.clone())
    }

    fn hidden_movement(&self, elapsed: f64) -> f64 {
        if self.still.is_some() { 0.0 } else { self.inner.hidden_movement(elapsed) }
    }

    fn targets(&self) -> &[Box<dyn Potential>] {
        self.inner.targets()
    }

    fn work(&self) -> f64 {
        self.inner.work() + self.still.as_ref().map_or(0.0, |(_, work)| *work)
    }

    fn describe(&self) -> &'static str {
        if self.still.is_some() { "least squares in a" } else { self.inner.describe() }
    }

    fn is_confined(&self, rows: Range<usize>) -> bool {
        self.still.is_none() && self.inner.is_confined(rows)
    }
}
