//! The risk of a training's networks, in whichever stage they are.

use super::training::Training;
use crate::measure::{RiskEstimate, RiskEvaluator};
use crate::model::Cloud;
use std::sync::Arc;

pub struct Evaluators<'t> {
    training: &'t Training<'t>,
    by_stage: Vec<Arc<RiskEvaluator>>,
}

impl<'t> Evaluators<'t> {
    /// With this `budget` for each estimate.
    pub fn new(training: &'t Training<'t>, budget: f64) -> Self {
        let (problem, width) = (training.problem, training.problem.init.width());
        let new = |stage: usize| {
            Arc::new(RiskEvaluator::of_training(&problem.in_stages()[stage], &training.summaries[stage], width, budget))
        };
        Self { training, by_stage: problem.by_task(new) }
    }

    pub fn at(&self, steps: u64) -> &RiskEvaluator {
        &self.by_stage[self.training.problem.stage_at(self.training.time(steps))]
    }

    pub fn estimate(&self, steps: u64, neurons: &Cloud) -> RiskEstimate {
        self.at(steps).estimate(&self.training.model(neurons))
    }
}
