//! Particles whose a is at its optimum at every instant.

use super::path::SolverState;
use super::plan::{Method, Plan};
use super::wrapped::{Finished, Wrapper};
use crate::potential::{Adapter, Optimum, Potential};
use crate::refine::Levels;
use ndarray::{ArrayView2, Axis, concatenate, s};

pub struct Optimal;

impl Wrapper for Optimal {
    fn costed<'a>(&self, plan: &Plan<'a>) -> Plan<'a> {
        Plan { scheme: Optimum(plan.problem.optimizer.weight_decay).around(plan.scheme.clone()), ..plan.clone() }
    }

    fn is_still(&self, plan: &Plan) -> bool {
        plan.problem.is_still()
    }

    fn steps<'a>(
        &self,
        inner: &dyn Method,
        plan: &Plan<'a>,
        levels: &Levels,
        tracers: Option<ArrayView2<f64>>,
        end: f64,
    ) -> Finished<'a> {
        let (optimizer, has_tracers) = (&plan.problem.optimizer, tracers.is_some());
        let (optimum, a) = (Optimum(optimizer.weight_decay), optimizer.layout.a..optimizer.layout.b);
        let finish = move |mut state: SolverState, potential: &dyn Potential| {
            let sources = state.sources().view();
            let best = if has_tracers {
                let points = concatenate![Axis(1), sources.theta, state.carried];
                let (best, placed) = optimum.with_points(potential, sources, points.view());
                state.carried = placed.slice(s![.., best.count()..]).to_owned();
                best
            } else {
                optimum.of(potential, sources)
            };
            for cloud in state.condensed.iter_mut().chain([&mut state.law]) {
                cloud.theta.slice_mut(s![a.clone(), ..]).assign(&best.theta.slice(s![a.clone(), ..]));
            }
            state
        };
        let (potential, is_still) = (plan.potential(levels), self.is_still(plan));
        let inner = if is_still {
            inner.stepper(plan, levels, tracers, 0.0)
        } else {
            inner.stepper(&self.costed(plan), levels, tracers, end)
        };
        let still = is_still.then(|| {
            let state = finish(inner.at(0.0), &*potential);
            let work = Optimum::work(state.law.count() as f64, plan.scheme.features(levels, plan.accuracy()));
            (state, work)
        });
        Finished { inner, potential: Some(potential), finish: Box::new(finish), still }
    }
}
