//! The Runge–Kutta–Chebyshev method of Sommeijer, Shampine and Verwer, of order 2.
//!
//! Its s stages are stable for rates of decay up to 0.65·s²/h on the real axis, where those of a gradient flow lie. It
//! needs no derivative, so a velocity with jumps does it no harm.

use super::system::{Attempt, Counted, State, System, combine, cubic_interpolant};

pub const ORDER: f64 = 2.0;

const DAMPING: f64 = 2.0 / 13.0;
const STABLE_PER_SQUARE: f64 = 0.65;
/// Rounding grows as the square of the stages.
const MOST_STAGES: f64 = 200.0;

/// The longest step at this `rate` of decay.
pub fn longest_step(rate: f64) -> f64 {
    STABLE_PER_SQUARE * (MOST_STAGES * MOST_STAGES - 1.0) / rate
}

pub fn stages(h: f64, rate: f64) -> usize {
    ((1.0 + h * rate / STABLE_PER_SQUARE).sqrt().ceil() as usize).max(2)
}

/// What a step of length h adds to y, where the `velocity` is `slope`.
pub fn change(mut velocity: impl FnMut(&State) -> State, y: &State, slope: &State, h: f64, stages: usize) -> State {
    // Tⱼ and its two derivatives at w₀.
    let w0 = 1.0 + DAMPING / (stages * stages) as f64;
    let mut chebyshev = vec![[1.0, 0.0, 0.0], [w0, 1.0, 0.0]];
    for j in 2..=stages {
        let ([t, dt, ddt], [u, du, ddu]) = (chebyshev[j - 1], chebyshev[j - 2]);
        chebyshev.push([2.0 * w0 * t - u, 2.0 * (t + w0 * dt) - du, 4.0 * dt + 2.0 * w0 * ddt - ddu]);
    }
    let w1 = chebyshev[stages][1] / chebyshev[stages][2];
    let b = |j: usize| chebyshev[j.max(2)][2] / chebyshev[j.max(2)][1].powi(2);
    // The stages are held as changes from y, which keeps the digits of a small step.
    let zeros = || State::zeros(y.raw_dim());
    let (mut before, mut change) = (zeros(), slope * (b(1) * w1 * h));
    for j in 2..=stages {
        let (velocity, gain) = (velocity(&(y + &change)), 2.0 * b(j) / b(j - 1));
        let pull = gain * w1 * h;
        let weights = [gain * w0, -b(j) / b(j - 2), pull, -(1.0 - b(j - 1) * chebyshev[j - 1][0]) * pull];
        let next = combine(zeros(), 1.0, &weights, [&change, &before, &velocity, slope]);
        before = std::mem::replace(&mut change, next);
    }
    change
}

pub fn step(system: &mut Counted<impl System>, y: &State, slope: &State, h: f64, rate: f64) -> Attempt {
    let change = change(|y| system.velocity(y), y, slope, h, stages(h, rate));
    let end = y + &change;
    let end_slope = system.velocity(&end);
    let error = combine(change * -0.8, 0.4 * h, &[1.0, 1.0], [slope, &end_slope]);
    let interpolant = cubic_interpolant([y, &end], [slope, &end_slope], h).into();
    Attempt { end, end_slope, error, interpolant, stiffness: h * rate }
}
