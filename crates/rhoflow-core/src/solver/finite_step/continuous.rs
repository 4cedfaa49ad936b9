//! Many small steps, as a differential equation. Its last row is the share of the schedule's clock that has passed.

use super::equations::Equations;
use crate::Stop;
use crate::numerics::ode::{Integrator, State, System};
use crate::potential::Potential;
use crate::solver::particles::describe_steps;
use crate::solver::path::{SolverState, Stepper};
use ndarray::{Array2, Axis, aview1, concatenate, s};
use std::ops::Range;

pub struct Continuous<'a>(Integrator<Motion<'a>>);

pub struct Motion<'a> {
    pub equations: Equations<'a>,
    pub h: f64,
    pub horizon: f64,
    /// Whether to keep the first order in h: a step moves with the velocity of half a step before its middle.
    pub lags: bool,
    pub has_jumps: bool,
    pub large_change: f64,
}

impl Motion<'_> {
    fn whole(&self) -> f64 {
        self.equations.optimizer.clock.elapsed(self.horizon).max(f64::MIN_POSITIVE)
    }

    /// ξ, once this share of the clock has passed.
    fn pace(&self, share: f64) -> f64 {
        self.equations.optimizer.clock.pace(share.clamp(0.0, 1.0) * self.whole(), self.h, self.horizon)
    }
}

fn with_clock(state: &State, value: f64) -> State {
    concatenate![Axis(0), *state, Array2::from_elem((1, state.ncols()), value)].as_standard_layout().into_owned()
}

impl System for Motion<'_> {
    fn velocity(&self, y: &State) -> State {
        let (state, pace) = (y.slice(s![..-1, ..]), self.pace(y[[y.nrows() - 1, 0]]));
        let earlier = self.lags.then(|| self.equations.drift(state).1 * (-0.5 * self.h * pace) + state);
        with_clock(
            &self.equations.velocity(earlier.as_ref().map_or(state, |earlier| earlier.view()), pace),
            self.whole().recip(),
        )
    }

    /// What noise feeds is held to the size of w, however small it is itself.
    fn least_size(&self, row: usize) -> f64 {
        let Equations { spreading, start, mass, .. } = &self.equations;
        let Some(spreading) = spreading.as_ref().filter(|spreading| row >= spreading.shape.first_shared()) else {
            return 0.0;
        };
        let square = self.equations.squares(start.view()).dot(&aview1(mass));
        (square / spreading.shape.rank as f64).powf(self.equations.power_of_square(row))
    }

    fn weights(&self) -> &[f64] {
        &self.equations.mass
    }

    fn large_change(&self) -> f64 {
        self.large_change
    }

    fn has_jumps(&self) -> bool {
        self.has_jumps
    }
}

impl<'a> Continuous<'a> {
    /// As far as `end` on the schedule's clock, with this relative error in each of its own steps.
    pub fn new(motion: Motion<'a>, end: f64, tolerance: f64) -> Self {
        let start = with_clock(&motion.equations.start, 0.0);
        Self(Integrator::new(motion, start, end, tolerance))
    }

    fn equations(&self) -> &Equations<'a> {
        &self.0.system().equations
    }
}

impl Stepper for Continuous<'_> {
    fn potential(&self) -> &dyn Potential {
        &*self.equations().potential
    }

    fn elapsed(&self) -> f64 {
        self.0.time()
    }

    fn advance(&mut self) -> Result<(), Stop> {
        self.0.advance().map_err(|_| Stop::Diverged)
    }

    fn at(&self, elapsed: f64) -> SolverState {
        self.equations().seen(self.0.at(elapsed).slice(s![..-1, ..]))
    }

    fn hidden_movement(&self, elapsed: f64) -> f64 {
        self.equations().hidden_movement(&self.0.at(elapsed))
    }

    fn work(&self) -> f64 {
        let count = self.equations().mass.len();
        let lag = if self.0.system().lags { self.potential().work(count, count) } else { 0.0 };
        self.0.evaluations() as f64 * (self.equations().work() + lag) + self.potential().surcharge()
    }

    fn describe(&self) -> &'static str {
        describe_steps(&self.0)
    }

    fn is_confined(&self, rows: Range<usize>) -> bool {
        self.equations().is_confined(rows)
    }
}
