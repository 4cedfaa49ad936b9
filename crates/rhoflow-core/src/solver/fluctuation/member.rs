//! One solution of the corrected equations.

use super::corrected::{Causes, Corrected};
use super::predictor::Predictor;
use crate::model::Cloud;
use crate::numerics::ode::{SharedStep, State, System};
use ndarray::Array1;

#[derive(Clone)]
pub struct Member<'a> {
    equations: &'a Corrected<'a>,
    causes: Causes,
    pub mass: Vec<f64>,
    pub state: State,
    /// The schedule's pace in the coming step.
    pace: f64,
    /// What noise adds to the velocity in that step.
    pub forcing: Option<State>,
    /// The rest is as of the last [`look`](Self::look).
    slope: State,
    pub risk: f64,
    pub mean: Array1<f64>,
}

impl<'a> Member<'a> {
    pub fn new(equations: &'a Corrected<'a>, neurons: &Cloud, causes: Causes, pace: f64) -> Self {
        let (state, forcing) = (equations.start(neurons), None);
        let (mass, slope, mean) = (neurons.mass.clone(), State::default((0, 0)), Array1::default(0));
        Self { equations, causes, mass, state, pace, forcing, slope, risk: f64::NAN, mean }
    }

    /// The same state, under other equations.
    pub fn under(&self, equations: &'a Corrected<'a>) -> Self {
        Self { equations, ..self.clone() }
    }

    pub fn predictor(&self) -> Predictor<'_> {
        Predictor::new(self.equations, &self.state, &self.mass, self.causes)
    }

    /// Evaluates the state, before a step with this `pace`.
    pub fn look(&mut self, pace: f64) {
        self.pace = pace;
        let predictor = self.predictor();
        (self.slope, self.risk, self.mean) =
            (self.lagged(&self.state, predictor.velocity(pace)), predictor.risk, predictor.mean);
    }

    pub fn advance(&mut self, step: SharedStep) {
        let (mut state, slope) = (std::mem::take(&mut self.state), std::mem::take(&mut self.slope));
        step.take(|state| self.forced(self.velocity(state)), &mut state, &self.forced(slope));
        self.state = state;
    }

    fn forced(&self, mut velocity: State) -> State {
        self.forcing.iter().for_each(|forcing| velocity += forcing);
        velocity
    }

    fn unlagged(&self, state: &State) -> State {
        Predictor::new(self.equations, state, &self.mass, self.causes).velocity(self.pace)
    }

    /// An Euler step moves with the velocity of half a step before its middle.
    fn lagged(&self, state: &State, velocity: State) -> State {
        if self.causes.lag == 0.0 {
            return velocity;
        }
        self.unlagged(&(velocity * (-0.5 * self.causes.lag * self.pace) + state))
    }
}

impl System for Member<'_> {
    fn velocity(&self, state: &State) -> State {
        self.lagged(state, self.unlagged(state))
    }

    fn weights(&self) -> &[f64] {
        &self.mass
    }
}
