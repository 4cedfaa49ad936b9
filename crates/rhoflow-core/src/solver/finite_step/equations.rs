//! One step of SGD on the particles, and the velocity that many small ones have.

use super::spreading::Spreading;
use crate::model::{Cloud, Optimizer};
use crate::numerics::linalg::column_squares;
use crate::numerics::ode::State;
use crate::potential::Potential;
use crate::solver::path::SolverState;
use crate::solver::saddle::Confinement;
use ndarray::{Array1, ArrayView2};
use std::ops::Range;

pub struct Equations<'a> {
    pub potential: Box<dyn Potential>,
    pub optimizer: &'a Optimizer,
    /// `None` for full batches, whose state is the particles themselves.
    pub spreading: Option<Spreading>,
    pub confinement: Option<Confinement>,
    pub mass: Vec<f64>,
    pub start: State,
}

impl Equations<'_> {
    pub fn cloud(&self, state: ArrayView2<f64>) -> Cloud {
        let theta = self.spreading.as_ref().map_or_else(|| state.to_owned(), |spreading| spreading.particles(state));
        Cloud { theta, mass: self.mass.clone() }
    }

    /// That of particles, without noise.
    pub fn velocity_of(&self, cloud: &Cloud) -> State {
        let mut velocity = self.potential.force(cloud.view(), None);
        self.optimizer.velocity(cloud.theta.view(), velocity.view_mut());
        self.confinement.iter().for_each(|confinement| confinement.project(velocity.view_mut()));
        velocity
    }

    /// The particles, and the velocity of the state without noise.
    pub fn drift(&self, state: ArrayView2<f64>) -> (Cloud, State) {
        let cloud = self.cloud(state);
        let mut velocity = self.velocity_of(&cloud);
        if let Some(spreading) = &self.spreading {
            velocity = spreading.drift(state, cloud.theta.view(), velocity);
        }
        (cloud, velocity)
    }

    /// On the schedule's clock, where that has this `pace`.
    pub fn velocity(&self, state: ArrayView2<f64>, pace: f64) -> State {
        let (cloud, mut velocity) = self.drift(state);
        let Some(spreading) = &self.spreading else { return velocity };
        let gained = spreading.add_velocity(&cloud, pace, &mut velocity);
        if self.optimizer.sphere {
            // The rescaling takes from all of w what the noise adds to its length.
            let rate = gained / self.squares(state);
            for row in self.optimizer.layout.w..state.nrows() {
                velocity.row_mut(row).scaled_add(-self.power_of_square(row), &(&state.row(row) * &rate));
            }
        }
        velocity
    }

    /// A step of size h that has this `length` on the schedule's clock.
    pub fn step(&self, state: &State, h: f64, length: f64) -> State {
        let cloud = self.cloud(state.view());
        let velocity = self.velocity_of(&cloud);
        let mut after = match &self.spreading {
            Some(spreading) => spreading.step(state, &cloud, velocity, (h, length)),
            None => velocity * length + state,
        };
        if self.optimizer.sphere {
            let ratio = self.squares(self.start.view()) / self.squares(after.view());
            for row in self.optimizer.layout.w..state.nrows() {
                after.row_mut(row).zip_mut_with(&ratio.powf(self.power_of_square(row)), |x, factor| *x *= factor);
            }
        }
        after
    }

    /// A row of w is a length, which goes as the root of |w|², or else a square.
    pub fn power_of_square(&self, row: usize) -> f64 {
        if self.spreading.as_ref().is_some_and(|spreading| row >= spreading.shape.rows()) { 1.0 } else { 0.5 }
    }

    /// |w|² of each particle, kept off zero.
    pub fn squares(&self, state: ArrayView2<f64>) -> Array1<f64> {
        Array1::from(column_squares(self.cloud(state).w(self.optimizer.layout))) + f64::MIN_POSITIVE
    }

    pub fn seen(&self, state: ArrayView2<f64>) -> SolverState {
        let (cloud, carried) = (self.cloud(state), Default::default());
        let Some(spreading) = &self.spreading else { return SolverState { law: cloud, condensed: None, carried } };
        let law = Cloud { theta: spreading.reduced(cloud.theta.view()), mass: self.mass.clone() };
        SolverState { law, condensed: Some(cloud), carried }
    }

    pub fn hidden_movement(&self, state: &State) -> f64 {
        self.spreading.as_ref().map_or(0.0, |spreading| spreading.hidden_movement([&self.start, state], &self.mass))
    }

    pub fn is_confined(&self, rows: Range<usize>) -> bool {
        self.confinement.as_ref().is_some_and(|confinement| confinement.holds(rows))
    }

    /// The work of a velocity.
    pub fn work(&self) -> f64 {
        let count = self.mass.len();
        let noise = self.spreading.as_ref().map_or(0.0, |spreading| {
            spreading.noise.work(count) + 8.0 * (count * spreading.shape.blocks * spreading.shape.rank.pow(2)) as f64
        });
        self.potential.work(count, count) + noise + 200.0 * self.start.len() as f64 + 2e5
    }
}
