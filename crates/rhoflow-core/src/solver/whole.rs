//! The plan of a whole problem, from those of its stages.

use super::linearized::Linearized;
use super::optimal::Optimal;
use super::plan::Plan;
use super::staged::Staged;
use super::wrapped::Wrapper;
use crate::model::Problem;
use std::sync::Arc;

/// All stages have the same coordinates, and begin as the first does.
pub fn joined<'a>(problem: &'a Problem, mut stages: Vec<Plan<'a>>) -> Plan<'a> {
    let others = Vec::from_iter(stages.iter_mut().map(|stage| stage.alternative.take()));
    let alternative = others[0].is_some().then(|| {
        let other =
            |(other, own): (Option<Box<Plan<'a>>>, &Plan<'a>)| other.map_or_else(|| own.clone(), |other| *other);
        joined(problem, others.into_iter().zip(&stages).map(other).collect())
    });
    for stage in stages.iter_mut().filter(|stage| stage.problem.optimizer.is_a_optimal) {
        stage.method = Optimal.around(stage.method.clone());
    }
    let mut plan = stages[0].clone();
    if problem.has_stages() {
        for stage in &stages {
            plan.notes.extend(Vec::from_iter(stage.notes.iter().filter(|note| !plan.notes.contains(note)).cloned()));
            plan.tolerance = plan.tolerance.max(stage.tolerance);
            plan.summary.scale = plan.summary.scale.max(stage.summary.scale);
        }
        plan = Plan { problem, method: Arc::new(Staged), stages, ..plan };
    }
    if problem.is_linearized {
        plan.method = Linearized.around(plan.method);
    }
    plan.with_alternative(alternative)
}
