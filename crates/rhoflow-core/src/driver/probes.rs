//! The curves beside the risk, which every solution of a refinement records at a few *probe* times.
//!
//! Their values at all times come from one solution. Refinement corrects that at the probes, and gives the errors.

use crate::measure::{Estimated, Recorder, Role, Setting, work_of_input};
use crate::outcome::{Field, Fields, Run};
use crate::refine::{Estimate, Goal, Levels};
use crate::solver::Plan;

/// With more, the curves would cost a short solution as much as its steps do.
const PROBES: usize = 11;
/// The curves that nobody asked for are refined towards this many times the tolerance.
const LOOSER: f64 = 30.0;
/// One that was asked for may take this share of a side job's work.
const ASKED_SHARE: f64 = 0.2;
/// What all levels leave out of a curve, as a share of the tolerance times its peak or this least size. Both were set on the
/// even seeds of `bench/run coverage`.
const UNSEEN: f64 = 0.05;
const LEAST_SIZE: f64 = 0.05;
/// A test is sized for this many times the first particles, and to take this share of a side job's work at the probes.
const GROWTH: usize = 4;
const TEST_SHARE: f64 = 0.5;

/// How the solutions of a plan are measured. A test is the same in all but the largest, so that their
/// differences are not its own.
pub fn setting<'a>(plan: &'a Plan, levels: &'a Levels, is_search: bool) -> Setting<'a> {
    let (problem, first) = (plan.problem, plan.start.count(&Levels::default(), plan.accuracy()).unwrap_or(0));
    let (times, sources) = (problem.times.len(), if plan.start.axes().is_empty() { first } else { GROWTH * first });
    // It may always take as much as the risk on the training set.
    let training = problem.data.set().map_or(0, |set| set.training.count()) as f64 * work_of_input(problem, sources);
    let budgets = [(TEST_SHARE * problem.side_budget() / times.max(PROBES) as f64).max(training); 2];
    Setting {
        problem,
        summary: &plan.summary,
        summaries: &[],
        plan: Some((plan, levels)),
        is_search,
        sources,
        times,
        work: 0.0,
        budgets,
    }
}

/// The places of the probes among so many times.
pub fn places(times: usize) -> Vec<usize> {
    let count = times.min(PROBES);
    (0..count).map(|probe| probe * (times - 1) / (count - 1).max(1)).collect()
}

pub fn goals(plan: &Plan, recorder: &Recorder) -> Vec<Goal> {
    let (tolerance, scale) = (plan.tolerance, plan.summary.scale);
    let goal = |estimated: Estimated| match estimated.role {
        Role::Risk => Goal { tolerance, size: scale, spare: None },
        Role::Asked => Goal { tolerance, size: 1.0, spare: Some(ASKED_SHARE * plan.problem.side_budget()) },
        Role::Plain | Role::Uncorrected => Goal { tolerance: LOOSER * tolerance, size: scale.sqrt(), spare: Some(0.0) },
    };
    recorder.estimated().into_iter().map(goal).collect()
}

fn names(path: &[String]) -> Vec<&str> {
    path.iter().map(String::as_str).collect()
}

/// The estimated curves. A value that is infinite, as the first free energy may be, is so at every level.
pub fn curves(recorder: &Recorder, recorded: &Fields) -> Vec<Vec<f64>> {
    let values =
        |estimated: Estimated| recorded.curve(&names(&estimated.path)).into_iter().flat_map(|curve| curve.iter());
    recorder
        .estimated()
        .into_iter()
        .map(|estimated| values(estimated).map(|&x| if x.is_finite() { x } else { 0.0 }).collect())
        .collect()
}

/// Corrects one curve of a run that was to have so many `times`, and adds the error that is left to its own.
pub fn apply(
    run: &mut Run,
    times: usize,
    estimated: &Estimated,
    estimate: &Estimate,
    risk_error: &[f64],
    tolerance: f64,
) {
    let Field::Curve(curve) = run.measures.entry(&names(&estimated.path)) else { return };
    let probes = places(times)
        .into_iter()
        .zip(estimate.value.iter().zip(estimate.error.iter()))
        .take_while(|&(place, _)| place < curve.len());
    let probes: Vec<Probe> = probes
        .map(|(place, (value, &error))| Probe {
            place,
            correction: if curve[place].is_finite() { value - curve[place] } else { 0.0 },
            error,
        })
        .collect();
    let floor = UNSEEN * tolerance * estimate.value.iter().fold(LEAST_SIZE, |peak, value| value.abs().max(peak));
    let mut errors = vec![f64::INFINITY; curve.len()];
    for (place, (value, error)) in curve.iter_mut().zip(&mut errors).enumerate().filter(|_| !probes.is_empty()) {
        let Probe { correction, error: left, .. } = between(&probes, place, risk_error);
        if estimated.role == Role::Uncorrected {
            *error = left + correction.abs()
        } else {
            (*value, *error) = (*value + correction, left)
        }
    }
    if let Field::Curve(own) = run.measures.entry(&names(&estimated.error)) {
        own.resize(errors.len(), 0.0);
        own.iter_mut().zip(errors).for_each(|(own, error)| *own += error + floor);
    }
}

#[derive(Clone, Copy)]
struct Probe {
    place: usize,
    correction: f64,
    error: f64,
}

/// Between two probes the correction is taken in a line, and may be off by their difference. Where the risk's error is larger
/// than at either, so is this curve's.
fn between(probes: &[Probe], place: usize, risk_error: &[f64]) -> Probe {
    let next = probes.partition_point(|probe| probe.place < place).min(probes.len() - 1);
    let (before, after) = (probes[next.saturating_sub(1)], probes[next]);
    if place == after.place {
        return after;
    }
    let share = ((place - before.place) as f64 / (after.place - before.place) as f64).min(1.0);
    let bulge = (risk_error[place] / risk_error[before.place].max(risk_error[after.place])).max(1.0);
    let change = after.correction - before.correction;
    Probe {
        place,
        correction: before.correction + share * change,
        error: bulge * (before.error.max(after.error) + change.abs()),
    }
}
