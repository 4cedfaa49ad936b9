//! What finite steps add to a comparison: a nearer limit, or a note that there is one.

use super::comparison::{Comparison, PlainLimit};
use crate::model::Problem;
use crate::numerics::parallel::EFFORT;
use crate::outcome::{Run, Solver};
use crate::solver::SAMPLED_TOLERANCE;
use crate::study::finite_step;
use crate::{Monitor, NoteKind, Refusal, Status};

const PLAIN_TWINS: &str =
    "With finite steps only `gap.risk` is taken from `limit`. The twins follow `plain_limit`, which has no noise.";
/// The noise is looked into from this h·d/batch on, if the gap of the risks passes this share of the scale.
const LEAST_RATIO: f64 = 0.03;
const LEAST_GAP: f64 = 5e-3;
/// It explains most of the gap if less than this share is left.
const LEFT: f64 = 0.5;

impl Comparison {
    /// Puts the limit with finite steps in the place of the plain one. The problem has the network's step and times.
    pub(super) fn keep_steps(&mut self, problem: &Problem, monitor: &dyn Monitor) -> Result<(), Refusal> {
        let plain = std::mem::replace(&mut self.limit, finite_step::solve(problem, Solver::Limit, monitor)?);
        self.notes.extend((!self.gap.rms.is_empty()).then(|| NoteKind::Remark.note(PLAIN_TWINS)));
        if plain.status != Status::Ok {
            self.notes
                .push(NoteKind::Remark.note("The plain limit misses its tolerance: see `plain_limit.risk_error`."));
        }
        self.plain_limit = Some(PlainLimit { risk: plain.risk, risk_error: plain.risk_error });
        self.set_risk_gap();
        Ok(())
    }

    /// Says so if a rough limit with finite steps is far nearer to SGD.
    pub(super) fn suggest_steps(&mut self, problem: &Problem, monitor: &dyn Monitor) {
        let Some((sgd, h)) = self.sgd.as_ref().filter(|sgd| sgd.status == Status::Ok).zip(problem.sgd.step) else {
            return;
        };
        let ratio = problem.noise_ratio(h);
        if ratio < LEAST_RATIO || !problem.is_plain() || self.gap.risk.peak() < LEAST_GAP * self.limit.scale {
            return;
        }
        let mut rough = Problem { observables: Vec::new(), ..problem.clone() };
        (rough.solver.tolerance, rough.solver.relative_tolerance) = (Some(SAMPLED_TOLERANCE), None);
        rough.solver.effort = 0.5 * problem.side_budget() / EFFORT;
        let Ok(with_steps) = finite_step::solve(&rough, Solver::Limit, monitor) else { return };
        let distance = |limit: &Run| limit.risk.iter().zip(sgd.risk.iter()).map(|(x, y)| (x - y).abs()).sum::<f64>();
        let left = distance(&with_steps) / distance(&self.limit);
        if with_steps.t.len() == sgd.t.len() && left < LEFT {
            self.notes.push(NoteKind::Remark.note(format!(
                "The noise of SGD at h·d/batch = {ratio:.2} explains about {:.0}% of the gap between the risks. Set \
                 `solver.finite_step` for a limit that keeps it.",
                100.0 * (1.0 - left)
            )));
        }
    }
}
