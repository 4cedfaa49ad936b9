//! Each neuron's *twin* starts where it does and follows the limit's field.
//!
//! Beside particles without noise, twins are tracers in reduced coordinates, and as exact as the limit. Otherwise they are
//! *driven*: they take Heun steps in the full space from one sync point to the next, with their neurons' noise.

use crate::driver::Solved;
use crate::model::{Cloud, InputRule, Space};
use crate::numerics::linalg::{column_squares, squared_distances};
use crate::numerics::parallel::{map_shards, tiles};
use crate::potential::Field;
use crate::refine::Levels;
use crate::solver::path::{Path, SolverState};
use crate::{Monitor, Stop};

use ndarray::{Array2, ArrayView2, s};
use serde::{Deserialize, Serialize};

pub struct Twins<'a> {
    pub limit: &'a Solved<'a>,
    pub path: Path<'a, 'a>,
    /// The network at the start, whose directions tracers keep.
    start: &'a Cloud,
    /// How neurons reduce, if the limit's particles are reduced.
    space: Option<Space>,
}

/// Driven twins at a sync point.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Driven {
    pub theta: Array2<f64>,
    pub velocity: Array2<f64>,
    /// How far the noise has moved them, with the rescaling on a sphere.
    pub kicked: Array2<f64>,
    /// The schedule's clock, and the sum of the neurons' noise.
    elapsed: f64,
    noise: Option<Array2<f64>>,
}

impl<'a> Twins<'a> {
    pub fn new(limit: &'a Solved<'a>, levels: &Levels, start: &'a Cloud, monitor: &'a dyn Monitor) -> Self {
        let problem = limit.plan.problem;
        let space = limit.plan.coordinates.reduced().map(|_| problem.space());
        let tracers = limit
            .plan
            .method
            .carries_tracers()
            .then(|| space.as_ref().map_or_else(|| start.theta.clone(), |space| space.reduce(start.theta.view())));
        let end = problem.times.last().copied().unwrap_or(0.0);
        Self {
            limit,
            path: limit.path(levels, tracers.as_ref().map(|tracers| tracers.view()), end, monitor),
            start,
            space,
        }
    }

    /// Tracers, or their velocities, in the full space, with the orthogonal directions of `along`.
    fn lift(&self, tracers: ArrayView2<f64>, along: ArrayView2<f64>) -> Array2<f64> {
        self.space.as_ref().map_or_else(|| tracers.to_owned(), |space| space.lift(tracers, along))
    }

    /// G(θ; ρ) at neurons in the full space.
    pub fn force(&self, state: &SolverState, theta: ArrayView2<f64>) -> Array2<f64> {
        let reduced = self.space.as_ref().map(|space| space.reduce(theta));
        let points = reduced.as_ref().map_or(theta.reborrow(), |reduced| reduced.view());
        self.lift(self.path.potential().force(state.sources().view(), Some(points)).view(), theta)
    }

    pub fn velocity(&self, state: &SolverState, theta: ArrayView2<f64>) -> Array2<f64> {
        let mut velocity = self.force(state, theta);
        self.limit.plan.problem.optimizer.velocity(theta, velocity.view_mut());
        velocity
    }

    /// The tracers of a state, in the full space.
    pub fn positions(&self, state: &SolverState) -> Array2<f64> {
        self.lift(state.carried.view(), self.start.theta.view())
    }

    /// Driven twins at the `state` with this clock, by which the neurons have had this `noise`.
    pub fn drive(
        &self,
        before: Option<&Driven>,
        state: &SolverState,
        elapsed: f64,
        noise: Option<&Array2<f64>>,
    ) -> Driven {
        let Some(before) = before else {
            let (theta, velocity) = (self.start.theta.clone(), self.velocity(state, self.start.theta.view()));
            return Driven { kicked: Array2::zeros(theta.raw_dim()), theta, velocity, elapsed, noise: noise.cloned() };
        };
        let (length, optimizer) = (elapsed - before.elapsed, &self.limit.plan.problem.optimizer);
        let mut kick = noise
            .zip(before.noise.as_ref())
            .map_or_else(|| Array2::zeros(before.theta.raw_dim()), |(now, then)| now - then);
        optimizer.project(before.theta.view(), kick.view_mut());
        let squares = if optimizer.sphere { column_squares(self.start.w(optimizer.layout)) } else { Vec::new() };
        let moved = |drift: &Array2<f64>| {
            let mut theta = &before.theta + drift + &kick;
            optimizer.rescale(theta.view_mut(), &squares);
            theta
        };
        let drift =
            (self.velocity(state, moved(&(&before.velocity * length)).view()) + &before.velocity) * (0.5 * length);
        let theta = moved(&drift);
        let kicked = &theta - &before.theta - drift + &before.kicked;
        Driven { velocity: self.velocity(state, theta.view()), theta, kicked, elapsed, noise: noise.cloned() }
    }

    /// The limit at this time, after it has passed the middle of the way there from `before`, where the tracers' velocity is taken.
    pub fn pass(&mut self, before: Option<f64>, elapsed: f64) -> Result<(Option<Array2<f64>>, SolverState), Stop> {
        let middle = before.map(|before| self.path.at_elapsed(0.5 * (before + elapsed))).transpose()?;
        let velocity = middle.map(|state| self.velocity(&state, self.positions(&state).view()));
        Ok((velocity, self.path.at_elapsed(elapsed)?))
    }

    /// What predicts these inputs, which are in the full space, from the limit's particles.
    pub fn field_on(&self, inputs: InputRule) -> Field {
        let plan = &self.limit.plan;
        let inputs = match self.space.as_ref().zip(plan.coordinates.reduced()) {
            Some((space, solved_in)) => {
                inputs.reduced(space, &solved_in.blocks).beyond_frame(space, &solved_in.blocks, plan.problem.outside())
            }
            None => inputs,
        };
        plan.field(inputs, plan.scheme.cosine_nodes(&self.limit.refined.levels))
    }

    pub fn predict(&self, field: &Field, state: &SolverState) -> Vec<f64> {
        self.limit.plan.predict(field, self.path.potential(), state.sources())
    }

    /// The squared distance of each neuron from its tracer. A few are lifted at a time, to need no second network.
    pub fn squared_gaps(&self, state: &SolverState, neurons: &Cloud) -> Vec<f64> {
        let parts = map_shards(neurons.count(), 128, 60.0 * neurons.theta.len() as f64, |shard| {
            let gaps = |range: std::ops::Range<usize>| {
                let columns = s![.., range];
                squared_distances(
                    self.lift(state.carried.slice(columns), self.start.theta.slice(columns)).view(),
                    neurons.theta.slice(columns),
                )
            };
            tiles(shard, 256).flat_map(gaps).collect::<Vec<_>>()
        });
        parts.concat()
    }
}
