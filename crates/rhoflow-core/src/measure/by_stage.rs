//! A measure of the labels, which follows the target and the loss from stage to stage.

use super::observation::{Boxed, Estimated, Measure, Observation, Setting};
use crate::Note;
use crate::model::Problem;
use crate::outcome::Fields;
use std::sync::Arc;

struct ByStage<'a> {
    problem: &'a Problem,
    measures: Vec<Arc<dyn Measure + 'a>>,
}

/// It applies only if it does to every stage.
pub fn by_stage<'a>(setting: Setting<'a>, new: fn(Setting<'a>) -> Boxed<'a>) -> Boxed<'a> {
    let measures = setting.problem.by_task(|stage| new(setting.of_stage(stage)).map(Arc::from));
    Some(Box::new(ByStage { problem: setting.problem, measures: measures.into_iter().collect::<Option<_>>()? }))
}

/// The same for a measure that depends on the rates too.
pub fn by_stage_of_steps<'a>(setting: Setting<'a>, new: fn(Setting<'a>) -> Boxed<'a>) -> Boxed<'a> {
    let measures = (0..setting.problem.in_stages().len()).map(|stage| new(setting.of_stage(stage)).map(Arc::from));
    Some(Box::new(ByStage { problem: setting.problem, measures: measures.collect::<Option<_>>()? }))
}

impl Measure for ByStage<'_> {
    fn record(&self, seen: &Observation, curves: &mut Fields) {
        self.measures[self.problem.stage_at(seen.t)].record(seen, curves);
    }

    fn work(&self, count: usize) -> f64 {
        self.measures[0].work(count)
    }

    fn risks(&self) -> &[&str] {
        self.measures[0].risks()
    }

    fn estimated(&self) -> Vec<Estimated> {
        self.measures[0].estimated()
    }

    fn note(&self) -> Option<Note> {
        self.measures[0].note()
    }
}
