//! `movement`: the root mean square of |θₜ − θ₀|.

use super::observation::{Boxed, Estimated, Measure, Observation, Role, Setting};
use crate::numerics::linalg::squared_distances;
use crate::outcome::Fields;

/// From this row on: an a that is solved for has no start.
struct Movement(usize);

/// A limit has it only if its particles are followed one by one.
pub fn measure(setting: Setting) -> Boxed {
    let is_followed = setting.plan.is_none_or(|(plan, _)| plan.method.follows_neurons(plan));
    let optimizer = &setting.problem.optimizer;
    is_followed.then(|| Box::new(Movement(if optimizer.is_a_optimal { optimizer.layout.b } else { 0 })) as _)
}

impl Measure for Movement {
    fn record(&self, seen: &Observation, curves: &mut Fields) {
        let [now, start] = [seen.law, seen.start].map(|cloud| cloud.theta.slice(ndarray::s![self.0.., ..]));
        let shown = seen.law.mean(&squared_distances(now, start));
        curves.push(
            &["movement"],
            (shown + seen.path.map_or(0.0, |path| path.stepper.hidden_movement(path.clock.elapsed(seen.t)))).sqrt(),
        );
    }

    fn estimated(&self) -> Vec<Estimated> {
        vec![Estimated::new(&["movement"], &["movement_error"], Role::Plain)]
    }
}
