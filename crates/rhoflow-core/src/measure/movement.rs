//! `movement`: the root mean square of |θₜ − θ₀|.

use super::observation::{Boxed, Measure, Observation, Setting};
use crate::model::Cloud;
use crate::numerics::linalg::squared_distances;
use crate::outcome::{Fields, Solver};

struct Movement<'a>(&'a Cloud);

/// A limit has it only if its particles are followed one by one.
pub fn measure(setting: Setting) -> Boxed {
    let is_followed = setting.plan.is_none_or(|(plan, _)| plan.solver == Solver::Flow || plan.method.carries_tracers());
    is_followed.then(|| Box::new(Movement(setting.start)) as _)
}

impl Measure for Movement<'_> {
    fn record(&self, seen: &Observation, curves: &mut Fields) {
        curves
            .push(&["movement"], seen.law.mean(&squared_distances(seen.law.theta.view(), self.0.theta.view())).sqrt());
    }
}
