//! A solution that is read again at the times at which it was first read, without being solved again.

use super::path::{SolverState, Stepper};
use crate::Stop;
use crate::potential::Potential;
use std::ops::Range;

pub struct Replay<'a> {
    /// At the end of its steps.
    pub stepper: Box<dyn Stepper + 'a>,
    /// With their times on the schedule's clock, in order.
    pub states: Vec<(f64, SolverState)>,
}

impl Stepper for &Replay<'_> {
    fn potential(&self) -> &dyn Potential {
        self.stepper.potential()
    }

    fn elapsed(&self) -> f64 {
        self.stepper.elapsed()
    }

    fn advance(&mut self) -> Result<(), Stop> {
        Err(Stop::OutOfWork)
    }

    fn at(&self, elapsed: f64) -> SolverState {
        let index = self.states.partition_point(|(kept, _)| *kept < elapsed);
        let (_, state) = self.states.get(index).filter(|(kept, _)| *kept == elapsed).expect("it was read at this time");
        state.clone()
    }

    fn targets(&self) -> &[Box<dyn Potential>] {
        self.stepper.targets()
    }

    fn work(&self) -> f64 {
        0.0
    }

    fn describe(&self) -> &'static str {
        self.stepper.describe()
    }

    fn is_confined(&self, rows: Range<usize>) -> bool {
        self.stepper.is_confined(rows)
    }
}
