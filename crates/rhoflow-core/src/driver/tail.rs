//! Whether neurons beyond the reach of the usual rules come to lead the limit.
//!
//! If both layers train, a neuron that escapes may grow exponentially. One that starts far out in s escapes first, and can
//! outgrow its tiny probability before any other moves. Tracers in a rough solution's field show that.
//!
//! If σ grows faster than linearly, ever rarer neurons blow up ever sooner, and no reach is enough. Refinement then sees
//! the curve move as its own rules reach further, and its error says so.

use crate::model::Optimizer;
use crate::numerics::linalg::column_squares;
use crate::numerics::parallel::SECOND;
use crate::refine::Levels;
use crate::solver::Plan;
use crate::solver::particles::LOOSEST_STEP;
use crate::{Monitor, NoteKind};
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;

/// The tracers start at these multiples of the usual reach. The last has a probability near 10⁻¹³⁰.
const FAR: [f64; 5] = [1.1, 1.6, 2.3, 3.3, 4.8];
/// A tracer is felt if its part of E|θ|² is this many times the tolerance. Ordinary growth stays far below.
const FELT: f64 = 10.0;
/// A rule must reach past the furthest tracer that is felt, as far as the next.
const BEYOND: f64 = 1.45;
/// An activation grows at most linearly if its slope here is still below the root of this.
const FAR_ARGUMENT: f64 = 1e8;
/// The work allowed, of a side job's.
const WORK: f64 = 0.3;
const LEAST_WORK: f64 = 0.03 * SECOND;

const LEADS: &str =
    "Neurons rarer than one in a million lead this curve, so a real network, which has none, will be later.";

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tail {
    /// The standard deviations that the rules in s must cover.
    reach: f64,
    /// Whether those neurons outweigh all others.
    leads: bool,
}

impl Tail {
    pub fn find(plan: &Plan, monitor: &dyn Monitor) -> Option<Self> {
        let (space, optimizer) = (plan.coordinates.reduced()?, &plan.problem.optimizer);
        let trains_both =
            |stage: &Optimizer| stage.trains(space.layout.a) && stage.trains(space.layout.w) && !stage.sphere;
        let may_grow = plan.problem.ever(trains_both) && !plan.problem.is_linearized;
        let slopes = plan.problem.activation.tape().columns(2, &[&[-FAR_ARGUMENT, FAR_ARGUMENT]]).swap_remove(1);
        let is_at_most_linear = slopes.iter().all(|slope| slope.abs() < FAR_ARGUMENT.sqrt());
        let start = (may_grow && is_at_most_linear && plan.carries_tracers()).then_some(&plan.start)?;
        let rough = Plan { tolerance: 1.0, step_tolerance: Some(10.0 * LOOSEST_STEP), ..plan.clone() };
        let (tracers, deviations) =
            start.outliers(space.layout.w..space.first_radius(), &FAR.map(|far| far * plan.accuracy().reach(0)))?;
        let (&end, budget) = (plan.problem.times.last()?, (WORK * plan.problem.side_budget()).max(LEAST_WORK));
        let mut path = rough.path(&Levels::default(), Some(tracers.view()), (end, budget), monitor);
        let (mut elapsed, mut furthest, mut leads) = (0.0f64, None::<f64>, false);
        while !leads
            && elapsed < optimizer.clock.elapsed(end)
            && let Ok(reached) = path.step_past(elapsed.next_up())
        {
            let state = path.stepper.at(reached);
            let bulk = state.law.mean(&column_squares(state.law.theta.view()));
            for (square, &z) in column_squares(state.carried.view()).into_iter().zip(&deviations) {
                // Its part of E|θ|², with the probability of the normal tail beyond it.
                let share = (-0.5 * z * z).exp() / (z * TAU.sqrt()) * square / bulk;
                furthest = if share > FELT * plan.tolerance {
                    Some(furthest.map_or(z, |furthest| furthest.max(z)))
                } else {
                    furthest
                };
                leads |= share > 1.0;
            }
            elapsed = reached;
        }
        furthest.map(|furthest| Self { reach: BEYOND * furthest, leads })
    }

    pub fn widen<'a>(self, mut plan: Plan<'a>) -> Plan<'a> {
        let space = plan.coordinates.space();
        plan.start = plan.start.with_tail(space.layout.w..space.first_radius(), self.reach);
        // Samples would miss the tail.
        plan.alternative = None;
        plan.notes.extend(self.leads.then(|| NoteKind::Remark.note(LEADS)));
        plan
    }
}
