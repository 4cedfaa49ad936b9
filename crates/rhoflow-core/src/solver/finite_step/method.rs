//! Chooses between the steps and their differential equation, and makes either at any levels.

use super::continuous::{Continuous, Motion};
use super::discrete::Discrete;
use super::equations::Equations;
use super::spreading::Spreading;
use crate::model::{Batch, Cloud};
use crate::numerics::ode::{FastestMode, State};
use crate::outcome::Solver;
use crate::potential::overlaps::OverlapScheme;
use crate::refine::{Axis, Levels};
use crate::solver::particles::{Particles, confinement, large_change};
use crate::solver::path::Stepper;
use crate::solver::plan::{FEWEST_FORCES, Method, Plan};
use ndarray::ArrayView2;
use std::sync::Arc;

/// Steps are taken as they are if they are this few, or if one times the fastest rate at the start is above the second.
const FEW_STEPS: f64 = 200.0;
const SMALL_STEP: f64 = 0.02;
/// Below this batch, h is a few times γ/d, and its first order is among the terms in 1/d that are left out.
const LARGE_BATCH: usize = 16;
/// Below this tolerance the growth of the shared directions from their seeds needs time steps a level finer.
const SEEDED_TOLERANCE: f64 = 5e-4;
/// The times at which the longest step of a schedule is sought.
const LOOKS: u32 = 64;

pub struct FiniteStep {
    h: f64,
    /// `None` for full batches, which have no noise.
    overlaps: Option<Arc<OverlapScheme>>,
    is_discrete: bool,
}

impl FiniteStep {
    /// For steps of size h on a plan, whose scheme is that of the `overlaps` if there are any.
    pub fn new(plan: &Plan, h: f64, overlaps: Option<Arc<OverlapScheme>>) -> Self {
        let method = Self { h, overlaps, is_discrete: true };
        let (clock, steps) = (&plan.problem.optimizer.clock, method.steps(plan));
        // The plan's own force is not the one that moves a tangent model, or neurons with the best a.
        if steps <= FEW_STEPS || plan.problem.is_linearized || plan.problem.optimizer.is_a_optimal {
            return method;
        }
        let equations = method.equations(plan, &Levels::default());
        let Cloud { theta, mass } = equations.cloud(equations.start.view());
        let velocity = |theta: &State| equations.velocity_of(&Cloud { theta: theta.clone(), mass: mass.clone() });
        // A step on, since a force may have a rule of its own for a bias of exactly 0.
        let theta = velocity(&theta) * h.min(SMALL_STEP) + theta;
        let slope = velocity(&theta);
        let rate = FastestMode::new(&slope + &theta).bound(velocity, &theta, &slope);
        let length =
            |look: u32| clock.step_lengths(h, ((f64::from(look) + 0.5) / f64::from(LOOKS) * steps) as u64, 1)[0];
        Self { is_discrete: rate * (0..LOOKS).map(length).fold(0.0, f64::max) > SMALL_STEP, ..method }
    }

    fn steps(&self, plan: &Plan) -> f64 {
        (plan.problem.horizon / self.h).round()
    }

    fn equations<'a>(&self, plan: &Plan<'a>, levels: &Levels) -> Equations<'a> {
        let (problem, accuracy) = (plan.problem, plan.accuracy());
        let spreading = self.overlaps.as_ref().map(|overlaps| Spreading {
            noise: overlaps.noise(levels, accuracy),
            shape: overlaps.shape(levels),
            gain: 4.0 * problem.noise_ratio(self.h) * (problem.optimizer.rates.w * problem.alpha).powi(2),
            tolerance: accuracy.tolerance,
        });
        let particles = plan.start.cloud(levels, accuracy);
        let start = spreading.as_ref().map(|spreading| spreading.start(&particles));
        let Cloud { theta, mass } = particles;
        let (potential, optimizer) = (plan.potential(levels), &problem.optimizer);
        let equations =
            Equations { potential, optimizer, spreading, confinement: None, mass, start: start.unwrap_or(theta) };
        Equations {
            confinement: confinement(plan, &*equations.potential, &equations.cloud(equations.start.view())),
            ..equations
        }
    }
}

impl Method for FiniteStep {
    fn axes(&self, plan: &Plan) -> Vec<Axis> {
        if self.is_discrete { plan.start.axes() } else { Particles.axes(plan) }
    }

    fn cost(&self, plan: &Plan, levels: &Levels) -> Option<f64> {
        Particles.cost(plan, levels)
    }

    fn least_work(&self, plan: &Plan, levels: &Levels) -> Option<f64> {
        Some(self.cost(plan, levels)? * if self.is_discrete { self.steps(plan) } else { FEWEST_FORCES })
    }

    fn stepper<'a>(
        &self,
        plan: &Plan<'a>,
        levels: &Levels,
        _: Option<ArrayView2<f64>>,
        end: f64,
    ) -> Box<dyn Stepper + 'a> {
        let equations = self.equations(plan, levels);
        if self.is_discrete {
            return Box::new(Discrete::new(equations, self.h));
        }
        let motion = Motion {
            equations,
            h: self.h,
            horizon: plan.problem.horizon,
            lags: !matches!(plan.problem.sgd.batch, Batch::Size(..LARGE_BATCH)),
            has_jumps: plan.scheme.has_jumps(),
            large_change: large_change(plan),
        };
        let is_seeded = self.overlaps.is_some() && plan.solver == Solver::Limit;
        let finer =
            if is_seeded && plan.tolerance < SEEDED_TOLERANCE { levels.moved(Axis::Time, 1) } else { levels.clone() };
        Box::new(Continuous::new(motion, end, Particles.step_tolerance(plan, &finer)))
    }

    fn describe(&self, plan: &Plan, levels: &Levels, finest: &Levels) -> String {
        let start = plan.start.describe(levels, finest, plan.accuracy());
        match self.overlaps {
            Some(_) => format!("{start}, with finite steps at h·d/batch = {:.3}", plan.problem.noise_ratio(self.h)),
            None => format!("{start}, with finite steps on full batches"),
        }
    }

    fn is_sampled(&self, plan: &Plan) -> bool {
        plan.start.is_sampled()
    }

    /// A network's overlaps forget where its neurons began.
    fn follows_neurons(&self, plan: &Plan) -> bool {
        self.overlaps.is_none() || plan.solver == Solver::Limit
    }

    fn turns_neurons(&self) -> bool {
        self.overlaps.is_some()
    }

    fn can_be_replayed(&self, plan: &Plan) -> bool {
        self.overlaps.is_none() || plan.solver == Solver::Flow
    }

    fn is_gradient_flow(&self, _: &Plan) -> bool {
        false
    }
}
