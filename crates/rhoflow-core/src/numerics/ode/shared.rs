//! Steps that are chosen on one solution and shared by its neighbours, whose differences then hold no noise of step control.

use super::fastest::FastestMode;
use super::integrator::{Stalled, norm, row_sizes};
use super::stabilised;
use super::system::{Counted, State, System};
use ndarray::s;

/// A neighbour's fastest rate may be this many times as high.
const SPARE_RATE: f64 = 1.25;
/// The first try and the shortest step, as shares of the longest.
const FIRST: f64 = 0.25;
const SHORTEST: f64 = 1e-12;

/// A stabilised step of order 2.
#[derive(Clone, Copy)]
pub struct SharedStep {
    pub length: f64,
    /// Its evaluations of the velocity, the first included.
    pub stages: usize,
    /// A bound on the fastest rate of decay.
    pub rate: f64,
}

pub struct StepLimits {
    /// The relative error allowed in a step, in each of so many first `rows`.
    pub tolerance: f64,
    pub rows: usize,
    pub longest: f64,
    pub evaluations: u64,
}

impl SharedStep {
    /// The steps from y at time 0 to `end`. They stop short if `goes_on` or the evaluations allowed say so.
    pub fn choose(
        system: &impl System,
        mut y: State,
        end: f64,
        limits: &StepLimits,
        goes_on: impl Fn() -> bool,
    ) -> Result<Vec<Self>, Stalled> {
        let (mut evaluations, judged) = (0, s![..limits.rows, ..]);
        let mut counted = Counted { system, evaluations: &mut evaluations };
        let (mut slope, mut sizes) = (counted.velocity(&y), row_sizes(y.slice(judged), system.weights()));
        let from_zero: Vec<bool> = sizes.iter().map(|&size| size == 0.0).collect();
        let (mut fastest, mut steps) = (FastestMode::new(&slope + &y), Vec::new());
        let (mut left, mut wanted) = (end, FIRST * limits.longest);
        while left > 0.0 && *counted.evaluations < limits.evaluations && goes_on() {
            let rate = SPARE_RATE * fastest.bound(|y| counted.velocity(y), &y, &slope);
            let longest = wanted.min(limits.longest).min(stabilised::longest_step(rate));
            if longest < SHORTEST * limits.longest {
                return Err(Stalled);
            }
            let length = left / (left / longest).ceil();
            let attempt = stabilised::step(&mut counted, &y, &slope, length, rate);
            let now = row_sizes(attempt.end.slice(judged), system.weights());
            let largest: Vec<f64> = now.iter().zip(&sizes).map(|(now, before)| now.max(*before)).collect();
            let norm = norm(&largest, &from_zero, system.weights(), limits.tolerance, system.large_change());
            let error = if attempt.end_slope.sum().is_finite() { norm.of(&attempt.error) } else { f64::INFINITY };
            wanted = length * (0.85 * error.powf(-1.0 / (stabilised::ORDER + 1.0))).clamp(0.2, 4.0);
            if error <= 1.0 {
                steps.push(Self { length, stages: stabilised::stages(length, rate), rate });
                (y, slope, sizes, left) = (attempt.end, attempt.end_slope, largest, left - length);
            }
        }
        Ok(steps)
    }

    /// Moves y, where the `velocity` is `slope`.
    pub fn take(self, velocity: impl FnMut(&State) -> State, y: &mut State, slope: &State) {
        *y += &stabilised::change(velocity, y, slope, self.length, self.stages);
    }
}
