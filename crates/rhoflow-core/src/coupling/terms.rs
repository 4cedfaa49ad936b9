//! The terms of the gap between a neuron and its twin, each summed from its own definition.
//!
//! They are made of four velocities: of the twin in the limit's field ρ, and of the neuron in ρ, in the twins' field μ, and
//! in the network's own field ρ̂. These are evaluated every `stride` steps, and taken to be linear in between.

use super::sums::{Interval, SyncPoint, TermSums};
use super::twins::{Driven, Twins};
use crate::measure::{ExactRisk, field_on};
use crate::model::{Cloud, CloudView, InputRule, Loss, Population, Problem, Samples};
use crate::numerics::linalg::squared_distances;
use crate::numerics::parallel::tiles;
use crate::numerics::random::Purpose;
use crate::potential::{Field, Objective, Potential};
use crate::solver::path::SolverState;
use crate::solver::sgd::Iterate;
use ndarray::{Array2, ArrayView2};
use std::sync::Arc;

/// The fresh inputs for each evaluation, where G is sampled.
const SAMPLES: usize = 768;

pub struct Splitter<'a> {
    problem: &'a Problem,
    /// h, or `None` for the flow.
    step: Option<f64>,
    fields: Fields<'a>,
}

/// How G is evaluated in the field of a finite cloud.
enum Fields<'a> {
    Exact(ExactRisk),
    /// G(·; ρ), plus the mean over fresh samples of the difference that the cloud makes, which is small.
    Sampled(&'a Population),
}

/// The network and the limit at a sync point.
pub struct Visit<'a> {
    pub iterate: &'a Iterate,
    pub elapsed: f64,
    pub law: &'a SolverState,
    pub driven: Option<&'a Driven>,
    /// The tracers' velocity halfway from the last sync point.
    pub middle: Option<Array2<f64>>,
    /// Whether twice the stride stops here too.
    pub is_coarse: bool,
    pub is_output: bool,
}

impl<'a> Splitter<'a> {
    pub fn new(problem: &'a Problem, step: Option<f64>, exact: ExactRisk) -> Self {
        let width = problem.init.width();
        let fields = match &problem.data {
            crate::model::Data::Population(population)
                if exact.is_sampled() || exact.work(width) > 4.0 * sampled_work(problem) =>
            {
                Fields::Sampled(population)
            }
            _ => Fields::Exact(exact),
        };
        Self { problem, step, fields }
    }

    pub fn is_sampled(&self) -> bool {
        matches!(self.fields, Fields::Sampled(_))
    }

    pub fn has_steps(&self) -> bool {
        self.step.is_some()
    }

    /// The work of one visit, apart from the limit's.
    pub fn work(&self) -> f64 {
        let (width, dim) = (self.problem.init.width(), self.problem.data.dim().value());
        let field =
            if let Fields::Exact(exact) = &self.fields { exact.work(width) } else { sampled_work(self.problem) };
        2.0 * field + 600.0 * width as f64 * (dim + 2.0) + 2e6
    }

    /// Extends the sums to a sync point.
    pub fn visit(&self, sums: &mut TermSums, twins: &Twins, visit: Visit) {
        let Visit { iterate, elapsed, law, driven, .. } = visit;
        let empirical = Cloud::uniform(driven.map_or_else(|| twins.positions(law), |driven| driven.theta.clone()));
        let neurons = &iterate.neurons;
        let in_limit = twins.force(law, neurons.theta.view());
        let [in_twins, in_own] = match &self.fields {
            Fields::Exact(exact) => {
                let potential = exact.settle(neurons).0;
                [potential.force(empirical.view(), Some(neurons.theta.view())), potential.force(neurons.view(), None)]
            }
            Fields::Sampled(population) => {
                let samples = Arc::new(population.samples(SAMPLES, iterate.steps.wrapping_add(1), Purpose::Evaluation));
                let limit = twins.predict(&twins.field_on(InputRule::of_samples(samples.clone())), law);
                [&empirical, neurons]
                    .map(|cloud| &in_limit + &self.difference(&samples, &limit, cloud, neurons.theta.view()))
            }
        };
        let point = SyncPoint {
            steps: iterate.steps,
            elapsed,
            twin_velocity: driven
                .map_or_else(|| twins.velocity(law, empirical.theta.view()), |driven| driven.velocity.clone()),
            kicks: iterate.noise.clone().zip(driven.map(|driven| driven.kicked.clone())),
            velocities: [in_limit, in_twins, in_own].map(|force| self.velocity(neurons.theta.view(), force)),
            gap: squared_distances(empirical.theta.view(), neurons.theta.view()).into_iter().fold(0.0, f64::max).sqrt(),
            theta: neurons.theta.clone(),
            overshoot: iterate.overshoot.clone(),
        };
        sums.extend(point, visit.middle, visit.is_coarse, |from, to| self.interval(from, to));
        if visit.is_output {
            sums.record(self.problem.optimizer.sphere);
        }
    }

    fn velocity(&self, theta: ArrayView2<f64>, mut force: Array2<f64>) -> Array2<f64> {
        self.problem.optimizer.velocity(theta, force.view_mut());
        force
    }

    /// G(θ; cloud) − G(θ; ρ) on the samples, where ρ predicts `limit`.
    fn difference(&self, samples: &Arc<Samples>, limit: &[f64], cloud: &Cloud, theta: ArrayView2<f64>) -> Array2<f64> {
        let loss = &self.problem.loss;
        let mut own = field_on(self.problem, InputRule::of_samples(samples.clone())).predictions(cloud.view());
        let mut limit = limit.to_vec();
        [&mut own, &mut limit].into_iter().for_each(|f| loss.to_residuals(samples.outputs(), &samples.y, f, 0.0));
        let residuals = own.iter().zip(limit).map(|(own, limit)| own - limit);
        // With no neurons, the residual of the squared loss is the label.
        let inputs = InputRule::of_samples(Arc::new(Samples { x: samples.x.clone(), y: residuals.collect() }));
        let nothing = CloudView { theta: theta.slice(ndarray::s![.., ..0]), mass: &[] };
        Field::full(inputs, &Objective { loss: Loss::Squared, ..Objective::of(self.problem) })
            .force(nothing, Some(theta))
    }

    fn interval(&self, from: &SyncPoint, to: &SyncPoint) -> Interval<'a> {
        let (length, steps) = (to.elapsed - from.elapsed, (to.steps - from.steps) as usize);
        let squares = |h: f64| {
            let clock = &self.problem.optimizer.clock;
            let part = |part: std::ops::Range<usize>| clock.step_lengths(h, from.steps + part.start as u64, part.len());
            tiles(0..steps, 4096).flat_map(part).map(|length| length * length).sum::<f64>()
        };
        let step = self.step.map(|h| if length > 0.0 { squares(h) / length } else { 0.0 });
        Interval { length, step, optimizer: &self.problem.optimizer }
    }
}

/// The work of G in one cloud's field, by sampling.
fn sampled_work(problem: &Problem) -> f64 {
    (SAMPLES * problem.init.width().max(16)) as f64
        * (3.0 * problem.data.dim().value() + 2.0 * problem.activation.tape().work() + 40.0)
}
