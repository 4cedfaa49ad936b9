//! The steps as they are.

use super::equations::Equations;
use crate::Stop;
use crate::numerics::ode::State;
use crate::potential::Potential;
use crate::solver::path::{SolverState, Stepper};
use std::ops::Range;

pub struct Discrete<'a> {
    equations: Equations<'a>,
    h: f64,
    steps: u64,
    /// The schedule's clock and the state, before the last step and now.
    latest: [(f64, State); 2],
}

impl<'a> Discrete<'a> {
    pub fn new(equations: Equations<'a>, h: f64) -> Self {
        Self { latest: [(); 2].map(|()| (0.0, equations.start.clone())), equations, h, steps: 0 }
    }

    fn nearest(&self, elapsed: f64) -> &State {
        let [(before, earlier), (now, state)] = &self.latest;
        if elapsed < before.midpoint(*now) { earlier } else { state }
    }
}

impl Stepper for Discrete<'_> {
    fn potential(&self) -> &dyn Potential {
        &*self.equations.potential
    }

    fn elapsed(&self) -> f64 {
        self.latest[1].0
    }

    fn advance(&mut self) -> Result<(), Stop> {
        let clock = self.equations.optimizer.clock.at_steps(self.h, self.steps, 1);
        let state = self.equations.step(&self.latest[1].1, self.h, clock[1] - clock[0]);
        if !state.iter().all(|x| x.is_finite()) {
            return Err(Stop::Diverged);
        }
        self.latest[0] = std::mem::replace(&mut self.latest[1], (clock[1], state));
        self.steps += 1;
        Ok(())
    }

    fn at(&self, elapsed: f64) -> SolverState {
        self.equations.seen(self.nearest(elapsed).view())
    }

    fn hidden_movement(&self, elapsed: f64) -> f64 {
        self.equations.hidden_movement(self.nearest(elapsed))
    }

    fn work(&self) -> f64 {
        self.steps as f64 * self.equations.work() + self.potential().surcharge()
    }

    fn describe(&self) -> &'static str {
        "the steps of SGD, one by one"
    }

    fn is_confined(&self, rows: Range<usize>) -> bool {
        self.equations.is_confined(rows)
    }
}
