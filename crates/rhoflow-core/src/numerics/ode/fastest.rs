//! The fastest rate of a system, followed from step to step by the power method.

use super::system::State;

/// So small a nudge seldom crosses a jump of the velocity.
const NUDGE: f64 = 1e-10;
/// The bound is this many times an estimate that has settled to this share.
const SAFETY: f64 = 1.2;
const SETTLED: f64 = 0.05;
const MOST_TURNS: usize = 12;

pub struct FastestMode {
    direction: State,
    rate: f64,
}

impl FastestMode {
    /// From a guess, which must not be orthogonal to it.
    pub fn new(direction: State) -> Self {
        Self { direction, rate: 0.0 }
    }

    /// A bound on the rate at y, where the `velocity` is `slope`.
    pub fn bound(&mut self, mut velocity: impl FnMut(&State) -> State, y: &State, slope: &State) -> f64 {
        let length = |x: &State| x.iter().map(|x| x * x).sum::<f64>().sqrt();
        let nudge = NUDGE * length(y);
        for _ in 0..MOST_TURNS {
            let image = velocity(&(y + &(&self.direction * (nudge / length(&self.direction))))) - slope;
            let rate = length(&image) / nudge;
            if !rate.is_normal() {
                break;
            }
            self.direction = image;
            if (std::mem::replace(&mut self.rate, rate) - rate).abs() <= SETTLED * rate {
                break;
            }
        }
        SAFETY * self.rate
    }
}
