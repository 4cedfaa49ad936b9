//! `classification_error` and its uncertainty, where the labels are classes.

use super::observation::{Boxed, Measure, Observation, Setting};
use super::sampling::{field_on, work_of_input};
use crate::model::{Decision, Source};
use crate::numerics::lanes::LANES;
use crate::numerics::parallel::SECOND;
use crate::outcome::Fields;
use crate::potential::{Field, Potential};
use crate::solver::Plan;
use crate::{Note, NoteKind};

/// Counting takes this share of the run's work in all, but at least the first work and at most so many side jobs'.
const SHARE_OF_WORK: f64 = 0.3;
const WORK: (f64, f64) = (0.004 * SECOND, 2.0);
/// The inputs that resolve a few percent, which are taken if that most work pays for them; the fewest; and the most.
const ENOUGH_INPUTS: f64 = 1024.0;
const INPUTS: (f64, f64) = (64.0, 65_536.0);
/// A training set is always counted on this many rows, and so whole up to twice that.
const WHOLE_SET: usize = 2000;
/// The least work of a reduced particle at one.
const REDUCED_WORK: f64 = 400.0;
/// An input's class is in doubt within this many times the predictor's error of another.
const MARGIN: f64 = 2.0;

/// SGD counts on the predictions that give its risk. A plan has inputs of its own.
struct Classification<'a> {
    decision: Decision,
    counted: Option<(&'a Plan<'a>, Field)>,
}

pub fn measure(setting @ Setting { problem, sources, .. }: Setting) -> Boxed {
    let (decision, times) = (problem.decision().filter(|_| !setting.is_search)?, setting.times.max(1) as f64);
    let most = WORK.1 * problem.side_budget() / times;
    let budget = (SHARE_OF_WORK * setting.work).max(WORK.0 / times).min(most);
    let affordable = |each: f64| (budget / each).max(ENOUGH_INPUTS.min(most / each)).clamp(INPUTS.0, INPUTS.1) as usize;
    let counted = setting.plan.map(|(plan, levels)| {
        let source = setting
            .population()
            .filter(|_| !setting.trains_on_set())
            .map_or(problem.data.training(), Source::Population);
        let field = match (source, plan.coordinates.reduced()) {
            (Source::Set(samples), _) => {
                let count = affordable(work_of_input(problem, sources)).max(samples.count().min(WHOLE_SET));
                field_on(problem, source.inputs(count, 0))
            }
            (Source::Population(_), None) => {
                field_on(problem, source.inputs(affordable(work_of_input(problem, sources)), 0))
            }
            (Source::Population(population), Some(_)) => {
                let field = |count: usize| {
                    let usual = || plan.field(population.sobol(count, 0), plan.scheme.cosine_nodes(levels));
                    plan.scheme.own_inputs(levels, plan.accuracy(), count).unwrap_or_else(usual)
                };
                let few = field(INPUTS.0 as usize);
                let each =
                    (few.work(0, sources) / few.inputs().count() as f64).max(REDUCED_WORK * sources.max(LANES) as f64);
                field(affordable(each).next_power_of_two())
            }
        };
        (plan, field)
    });
    Some(Box::new(Classification { decision, counted }))
}

impl Measure for Classification<'_> {
    fn record(&self, seen: &Observation, curves: &mut Fields) {
        let (Some((plan, field)), Some(path)) = (&self.counted, seen.path) else {
            return seen
                .estimate
                .and_then(|estimate| estimate.misses)
                .into_iter()
                .for_each(|misses| curves.push(&["classification_error"], misses.share));
        };
        let predictions = plan.predict(field, path.potential(), seen.sources());
        let misses = field.misses(&predictions, self.decision);
        let borderline =
            field.borderline(&predictions, self.decision, MARGIN * seen.inexactness * plan.summary.scale.sqrt());
        curves.push(&["classification_error"], misses.share);
        curves.push(
            &["classification_uncertainty"],
            (misses.sampling_error + borderline).min(misses.share.max(1.0 - misses.share)),
        );
    }

    fn note(&self) -> Option<Note> {
        let (_, field) = self.counted.as_ref().filter(|(_, field)| !field.inputs().is_whole())?;
        Some(
            NoteKind::Remark
                .note(format!("The classification error is counted on {} sampled inputs.", field.inputs().count())),
        )
    }
}
