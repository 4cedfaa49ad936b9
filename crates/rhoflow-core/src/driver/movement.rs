//! The `movement` of a limit on a grid. A density forgets where each neuron began, so particles beside it give that.

use super::solved::Solved;
use crate::Monitor;
use crate::model::Problem;
use crate::outcome::{Field, Run};
use crate::solver::{Plan, SAMPLED_TOLERANCE, particle_method};
use std::time::Instant;

/// The particles may take this share of the grid's work, or the second of a side job's.
const SHARES: (f64, f64) = (0.2, 0.05);

impl Solved<'_> {
    pub(super) fn add_movement(&self, run: &mut Run, monitor: &dyn Monitor) {
        let problem = Problem { observables: Vec::new(), ..self.plan.problem.clone() };
        let method = particle_method(&problem, &problem);
        let plan = Plan { method, tolerance: SAMPLED_TOLERANCE, ..self.plan.clone().for_problem(&problem) };
        let budget = (SHARES.0 * self.refined.work).max(SHARES.1 * problem.side_budget());
        let particles = Solved::within(plan, budget, monitor).run(Instant::now(), monitor);
        for name in ["movement", "movement_error"] {
            if let Some(curve) = particles.measures.curve(&[name]).filter(|curve| curve.len() >= run.t.len()) {
                *run.measures.entry(&[name]) = Field::Curve(curve.iter().copied().take(run.t.len()).collect());
            }
        }
    }
}
