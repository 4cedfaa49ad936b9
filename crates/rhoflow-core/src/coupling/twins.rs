//! Each neuron's *twin* starts where it does and follows the limit's field.
//!
//! Beside particles without noise, twins are tracers in reduced coordinates, and as exact as the limit. Otherwise they are
//! *driven*: they take Heun steps in the full space from one sync point to the next, with their neurons' noise.

use crate::driver::Solved;
use crate::model::{Cloud, CloudView, InputRule, Problem, Space};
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
    /// The one that the path has come to.
    stage: usize,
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
            .carries_tracers()
            .then(|| space.as_ref().map_or_else(|| start.theta.clone(), |space| space.reduce(start.theta.view())));
        let end = problem.times.last().copied().unwrap_or(0.0);
        Self {
            limit,
            path: limit.path(levels, tracers.as_ref().map(|tracers| tracers.view()), end, monitor),
            start,
            space,
            stage: 0,
        }
    }

    /// The network's `neurons`, as a field takes them.
    pub fn model<'c>(&self, neurons: &'c Cloud) -> std::borrow::Cow<'c, Cloud> {
        self.limit.plan.problem.model(neurons, self.start)
    }

    /// Tracers, or their velocities, in the full space, with the orthogonal directions of `along`.
    fn lift(&self, tracers: ArrayView2<f64>, along: ArrayView2<f64>) -> Array2<f64> {
        self.space.as_ref().map_or_else(|| tracers.to_owned(), |space| space.lift(tracers, along))
    }

    /// G(θ; ρ) at neurons in the full space.
    pub fn force(&self, state: &SolverState, theta: ArrayView2<f64>) -> Array2<f64> {
        let reduced = self.space.as_ref().map(|space| space.reduce(theta));
        let points = reduced.as_ref().map_or(theta.reborrow(), |reduced| reduced.view());
        // A tangent model whose twins are driven is in the full space.
        let anchored = self
            .limit
            .plan
            .problem
            .is_linearized
            .then(|| CloudView { theta: points, mass: &[] }.with_origin(self.start.theta.view()));
        let points = anchored.as_ref().map_or(points.reborrow(), |anchored| anchored.theta.view());
        self.lift(self.path.potential().force(state.sources().view(), Some(points)).view(), theta)
    }

    pub fn velocity(&self, state: &SolverState, theta: ArrayView2<f64>) -> Array2<f64> {
        let mut velocity = self.force(state, theta);
        self.limit.plan.problem.in_stages()[self.stage].optimizer.velocity(theta, velocity.view_mut());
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
        let (problem, lengths) = (self.limit.plan.problem, self.lengths(before.elapsed, elapsed));
        let optimizer = &problem.in_stages()[self.stage].optimizer;
        let mut kick = noise
            .zip(before.noise.as_ref())
            .map_or_else(|| Array2::zeros(before.theta.raw_dim()), |(now, then)| now - then);
        optimizer.project(before.theta.view(), kick.view_mut());
        let squares = if optimizer.sphere {
            column_squares(before.theta.slice(s![optimizer.layout.w.., ..]))
        } else {
            Vec::new()
        };
        let moved = |drift: &Array2<f64>| {
            let mut theta = &before.theta + drift + &kick;
            optimizer.rescale(theta.view_mut(), &squares);
            theta
        };
        let ahead = self.velocity(state, moved(&(&before.velocity * (lengths[0] + lengths[1]))).view());
        let drift = &before.velocity * lengths[0] + ahead * lengths[1];
        let theta = moved(&drift);
        let kicked = &theta - &before.theta - drift + &before.kicked;
        Driven { velocity: self.velocity(state, theta.view()), theta, kicked, elapsed, noise: noise.cloned() }
    }

    /// The weights of the velocities at the two ends of a stride. Each end stands for its own side of a change of stage.
    fn lengths(&self, from: f64, to: f64) -> [f64; 2] {
        let problem = self.limit.plan.problem;
        if !problem.has_stages() {
            return [0.5 * (to - from); 2];
        }
        let within = |stage: &Problem| {
            let [from, to] =
                [from, to].map(|t| stage.optimizer.clock.elapsed((t - stage.before.time).clamp(0.0, stage.horizon)));
            to - from
        };
        let (earlier, present) = problem.in_stages().split_at(self.stage);
        let [before, now] = [earlier.iter().map(within).sum(), within(&present[0])];
        if problem.stage_at(from) == self.stage { [0.5 * now; 2] } else { [before, now] }
    }

    /// The limit at this time on the run's clock.
    pub fn at(&mut self, elapsed: f64) -> Result<SolverState, Stop> {
        self.stage = self.limit.plan.problem.stage_at(elapsed);
        self.path.at_elapsed(elapsed)
    }

    /// The limit at this time, after it has passed the middle of the way there from `before`, where the tracers' velocity is taken.
    pub fn pass(&mut self, before: Option<f64>, elapsed: f64) -> Result<(Option<Array2<f64>>, SolverState), Stop> {
        let middle = before.map(|before| self.path.at_elapsed(0.5 * (before + elapsed))).transpose()?;
        let velocity = middle.map(|state| self.velocity(&state, self.positions(&state).view()));
        Ok((velocity, self.at(elapsed)?))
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
