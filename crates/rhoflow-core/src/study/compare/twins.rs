//! Each neuron's *twin* starts where it does and follows the limit's field.
//!
//! Beside particles without noise, twins are tracers in reduced coordinates, and as exact as the limit. Otherwise they are
//! *driven*: they take Heun steps in the full space from one station to the next, with their neurons' noise.

use crate::Monitor;
use crate::model::{Cloud, Space, W, project, rescale};
use crate::numerics::linalg::column_squares;
use crate::numerics::parallel::{map_shards, tiles};
use crate::potential::{Field, InputRule};
use crate::solver::Stop;
use crate::solver::path::{Moment, Path};
use crate::study::plan::Solver;
use crate::study::record::squared_distances;
use crate::study::refine::Levels;
use crate::study::solve::Solved;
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

/// Driven twins at a station.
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

pub fn are_driven(limit: &Solved) -> bool {
    !matches!(limit.plan.solver, Solver::Particles)
}

impl<'a> Twins<'a> {
    pub fn new(limit: &'a Solved<'a>, levels: &Levels, start: &'a Cloud, monitor: &'a dyn Monitor) -> Self {
        let problem = limit.plan.problem;
        let space = limit.plan.reduced_space().map(|_| problem.space());
        let tracers = (!are_driven(limit))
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
    pub fn force(&self, moment: &Moment, theta: ArrayView2<f64>) -> Array2<f64> {
        let reduced = self.space.as_ref().map(|space| space.reduce(theta));
        let points = reduced.as_ref().map_or(theta.reborrow(), |reduced| reduced.view());
        self.lift(self.path.potential().force(moment.sources().view(), Some(points)).view(), theta)
    }

    pub fn velocity(&self, moment: &Moment, theta: ArrayView2<f64>) -> Array2<f64> {
        let mut velocity = self.force(moment, theta);
        self.limit.plan.problem.dynamics.velocity(theta, velocity.view_mut());
        velocity
    }

    /// The tracers of a moment, in the full space.
    pub fn positions(&self, moment: &Moment) -> Array2<f64> {
        self.lift(moment.carried.view(), self.start.theta.view())
    }

    /// Driven twins at the `moment` with this clock, by which the neurons have had this `noise`.
    pub fn drive(&self, before: Option<&Driven>, moment: &Moment, elapsed: f64, noise: Option<&Array2<f64>>) -> Driven {
        let Some(before) = before else {
            let (theta, velocity) = (self.start.theta.clone(), self.velocity(moment, self.start.theta.view()));
            return Driven { kicked: Array2::zeros(theta.raw_dim()), theta, velocity, elapsed, noise: noise.cloned() };
        };
        let (length, sphere) = (elapsed - before.elapsed, self.limit.plan.problem.dynamics.sphere);
        let mut kick = noise
            .zip(before.noise.as_ref())
            .map_or_else(|| Array2::zeros(before.theta.raw_dim()), |(now, then)| now - then);
        if sphere {
            project(before.theta.slice(s![W.., ..]), kick.slice_mut(s![W.., ..]));
        }
        let moved = |drift: &Array2<f64>| {
            let mut theta = &before.theta + drift + &kick;
            if sphere {
                rescale(theta.slice_mut(s![W.., ..]), &column_squares(self.start.w()));
            }
            theta
        };
        let drift =
            (self.velocity(moment, moved(&(&before.velocity * length)).view()) + &before.velocity) * (0.5 * length);
        let theta = moved(&drift);
        let kicked = &theta - &before.theta - drift + &before.kicked;
        Driven { velocity: self.velocity(moment, theta.view()), theta, kicked, elapsed, noise: noise.cloned() }
    }

    /// The limit at this time, after it has passed the middle of the way there from `before`, where the tracers' velocity is taken.
    pub fn pass(&mut self, before: Option<f64>, elapsed: f64) -> Result<(Option<Array2<f64>>, Moment), Stop> {
        let middle = before.map(|before| self.path.at_elapsed(0.5 * (before + elapsed))).transpose()?;
        let velocity = middle.map(|moment| self.velocity(&moment, self.positions(&moment).view()));
        Ok((velocity, self.path.at_elapsed(elapsed)?))
    }

    /// What predicts these inputs, which are in the full space, from the limit's particles.
    pub fn field_on(&self, inputs: InputRule) -> Field {
        self.limit.field(match self.space.as_ref().zip(self.limit.plan.reduced_space()) {
            Some((space, solved_in)) => inputs.reduced(space, &solved_in.blocks),
            None => inputs,
        })
    }

    pub fn predict(&self, field: &Field, moment: &Moment) -> Vec<f64> {
        self.limit.predict(field, self.path.potential(), moment.sources())
    }

    /// The squared distance of each neuron from its tracer. A few are lifted at a time, to need no second network.
    pub fn squared_gaps(&self, moment: &Moment, neurons: &Cloud) -> Vec<f64> {
        let parts = map_shards(neurons.count(), 128, 60.0 * neurons.theta.len() as f64, |shard| {
            let gaps = |range: std::ops::Range<usize>| {
                let columns = s![.., range];
                squared_distances(
                    self.lift(moment.carried.slice(columns), self.start.theta.slice(columns)).view(),
                    neurons.theta.slice(columns),
                )
            };
            tiles(shard, 256).flat_map(gaps).collect::<Vec<_>>()
        });
        parts.concat()
    }
}
