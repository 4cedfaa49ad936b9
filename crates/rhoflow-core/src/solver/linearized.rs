//! Particles of the tangent model, whose force is taken where they started.

use super::path::SolverState;
use super::plan::{Method, Plan};
use super::start::Start;
use super::wrapped::{Finished, Wrapper};
use crate::potential::{Adapter, Origins, Potential};
use crate::refine::Levels;
use ndarray::{ArrayView2, Axis, concatenate};
use std::sync::Arc;

pub struct Linearized;

impl Wrapper for Linearized {
    fn costed<'a>(&self, plan: &Plan<'a>) -> Plan<'a> {
        plan.clone()
    }

    fn steps<'a>(
        &self,
        inner: &dyn Method,
        plan: &Plan<'a>,
        levels: &Levels,
        tracers: Option<ArrayView2<f64>>,
        end: f64,
    ) -> Finished<'a> {
        let start = plan.start.cloud(levels, plan.accuracy());
        let all = tracers.map_or_else(|| start.theta.clone(), |tracers| concatenate![Axis(1), start.theta, tracers]);
        let (origins, mut plan) = (Origins(Arc::new(all)), Plan { start: Start::Given(start), ..plan.clone() });
        for scheme in plan.stages.iter_mut().map(|stage| &mut stage.scheme).chain([&mut plan.scheme]) {
            *scheme = origins.clone().around(scheme.clone());
        }
        let finish = move |state: SolverState, _: &dyn Potential| SolverState {
            condensed: Some(origins.behind(state.law.view())),
            ..state
        };
        Finished {
            inner: inner.stepper(&plan, levels, tracers, end),
            potential: None,
            finish: Box::new(finish),
            still: None,
        }
    }
}
