//! `classification_error` and its uncertainty, where the labels are two classes.

use super::observation::{Boxed, Measure, Observation, Setting};
use super::sampling::{affordable_samples, field_on};
use crate::model::{InputRule, Source};
use crate::numerics::lanes::LANES;
use crate::numerics::parallel::SECOND;
use crate::outcome::Fields;
use crate::potential::Field;
use crate::solver::Plan;
use crate::{Note, NoteKind};

/// Counting takes this share of the run's work, within these bounds in all.
const SHARE_OF_WORK: f64 = 0.3;
const WORK: (f64, f64) = (0.004 * SECOND, 2.0 * SECOND);
/// The fewest inputs, which resolve a few percent, the most reduced ones, and the work of a reduced particle at one.
const INPUTS: (usize, usize) = (1 << 10, 1 << 16);
const REDUCED_WORK: usize = 400;
/// An input's class is in doubt within this many times the predictor's error of the threshold.
const MARGIN: f64 = 2.0;

/// SGD counts on the predictions that give its risk. A plan has inputs of its own.
struct Classification<'a> {
    threshold: f64,
    counted: Option<(&'a Plan<'a>, Field)>,
}

pub fn measure(setting @ Setting { problem, sources, .. }: Setting) -> Boxed {
    let (threshold, times) = (problem.class_threshold().filter(|_| !setting.is_search)?, setting.times.max(1) as f64);
    let budget = (SHARE_OF_WORK * setting.work * times).clamp(WORK.0, WORK.1) / times;
    let counted = setting.plan.map(|(plan, levels)| {
        let source = setting
            .population()
            .filter(|_| !setting.trains_on_set())
            .map_or(problem.data.training(), Source::Population);
        let field = match (source, plan.coordinates.reduced()) {
            (Source::Set(samples), _) => field_on(problem, InputRule::of_samples(samples.clone())),
            (Source::Population(_), None) => {
                field_on(problem, source.inputs(affordable_samples(problem, sources, budget).max(INPUTS.0), 0))
            }
            (Source::Population(population), Some(_)) => {
                let count = (budget as usize / (sources.max(LANES) * REDUCED_WORK))
                    .next_power_of_two()
                    .clamp(INPUTS.0, INPUTS.1);
                plan.field(population.sobol(count, 0), plan.scheme.cosine_nodes(levels))
            }
        };
        (plan, field)
    });
    Some(Box::new(Classification { threshold, counted }))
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
        let misses = field.misses(&predictions, self.threshold);
        let borderline =
            field.borderline(&predictions, self.threshold, MARGIN * seen.inexactness * plan.summary.scale.sqrt());
        curves.push(&["classification_error"], misses.share);
        curves.push(
            &["classification_uncertainty"],
            (misses.sampling_error + borderline).min(misses.share.max(1.0 - misses.share)),
        );
    }

    fn note(&self) -> Option<Note> {
        let (_, field) = self.counted.as_ref().filter(|(plan, _)| !plan.scheme.is_finite_set())?;
        Some(
            NoteKind::Remark
                .note(format!("The classification error is counted on {} sampled inputs.", field.inputs().count())),
        )
    }
}
