//! The questions that users ask, each answered by solvers run as often as an honest error estimate needs.

mod checks;
mod classes;
mod coefficients;
mod compare;
mod divergence;
mod evaluate;
mod plan;
mod power_law;
mod record;
mod refine;
mod size;
mod solve;
mod step;
mod train;
mod width;

pub use compare::{Contrast, LimitSolution, With, compare, compare_using, compared_times};
pub use power_law::{PowerLaw, Series, power_law};
pub use size::{Solver, memory};
pub use solve::{first_change, flow, limit, predict};
pub use step::default_step;
pub use train::{Checkpoint, sgd};
pub use width::{Goal, Shares, Sizing, Trial, width};

/// The work of about a minute on two cores, which `solver.effort` counts in.
const EFFORT: f64 = 1.5e12;
/// The work of about a second.
const SECOND: f64 = EFFORT / 60.0;

/// The work that a side job such as recording may always take: a second's, or less where the effort is lowered.
fn second(problem: &crate::model::Problem) -> f64 {
    SECOND * (10.0 * problem.solver.effort).min(1.0)
}
