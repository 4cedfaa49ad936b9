//! Cheap checks that a run makes on itself, each by a way that shares little with the solver. A run that fails one is not `ok`.

use crate::measure::{field_on, work_of_input};
use crate::model::{Cloud, Optimizer, Population, Problem};
use crate::numerics::parallel::SECOND;
use crate::outcome::Run;
use crate::potential::{Field, Potential, Summary};
use crate::{Note, NoteKind, Status};

use ndarray::Array2;

/// A sample disagrees if it is this many standard errors off, and this share of the risk, and of the scale.
const STANDARD_ERRORS: f64 = 6.0;
const SHARE_OF_RISK: f64 = 0.02;
const SHARE_OF_SCALE: f64 = 1e-3;
/// A sample whose standard error is more than this share of its mean has a heavy tail, and may well be far too low.
const HEAVY_TAIL: f64 = 0.1;
/// The fewest and the most fresh inputs to begin with. A sample that disagrees is drawn again, this many times as large.
const FIRST_INPUTS: (f64, f64) = (64.0, 4096.0);
const GROWTH: usize = 8;
const ROUNDS: u32 = 3;
/// A layer is tiny below the first size, and large enough for any force on it to keep its digits at the second.
const TINY: f64 = 1e-9;
const RESOLVED: f64 = 1e-6;

/// The seed of inputs that no solver and no evaluator has seen.
pub const FRESH_SEED: u64 = 1 << 24;

fn failure(finding: String) -> Note {
    NoteKind::FailedCheck.note(finding)
}

pub fn record(run: &mut Run, failures: impl IntoIterator<Item = Note>) {
    for failure in failures {
        run.status = run.status.max(Status::Unconverged);
        run.notes.push(failure);
    }
}

/// The risk of f = 0, as the solver computes it, is the scale.
pub fn zero_predictor(summary: &Summary, risk: f64, allowed: f64) -> Option<Note> {
    let expected = summary.zero_risk;
    let agrees = (risk - expected).abs() <= allowed + summary.zero_risk_error;
    (!agrees).then(|| {
        failure(format!(
            "the risk of f = 0 is {expected:.6e}, but the solver's inputs give {risk:.6e}, so they miss a part of the data. \
             Raise `solver.effort`, or lower `solver.tolerance`."
        ))
    })
}

/// The same for a risk that is sampled.
pub fn zero_predictor_on(summary: &Summary, sample: &Field) -> Option<Note> {
    let estimate = sample.score(&sample.zeros());
    let is_telling = estimate.standard_error <= HEAVY_TAIL * estimate.risk.abs();
    let allowed = STANDARD_ERRORS * estimate.standard_error + SHARE_OF_RISK * summary.scale;
    zero_predictor(summary, estimate.risk, allowed).filter(|_| is_telling)
}

/// Without noise the risk plus the penalty never rises, but for what is `allowed` in the one and a little of the other.
pub fn descent(times: &[f64], risks: &[f64], penalties: &[f64], allowed: f64) -> Option<Note> {
    let mut lowest = f64::INFINITY;
    for ((t, risk), penalty) in times.iter().zip(risks).zip(penalties) {
        let rise = risk + (1.0 - SHARE_OF_RISK) * penalty - lowest;
        if rise > allowed {
            return Some(failure(format!(
                "the penalised risk of a gradient flow cannot rise, but by t = {t} it has, by {rise:.1e}. Lower `solver.tolerance`."
            )));
        }
        lowest = lowest.min(risk + penalty);
    }
    None
}

/// A claim that the `risk` of a predictor is within `error` of the truth.
pub struct Claim {
    pub risk: f64,
    pub error: f64,
}

/// The predictor has that risk on fresh inputs. `predict` is given their number and the round, and does `each` work for one.
pub fn fresh_inputs(
    summary: &Summary,
    claim: Claim,
    (budget, each): (f64, f64),
    predict: impl Fn(usize, u32) -> (Field, Vec<f64>),
) -> Option<Note> {
    let first = (budget / each).clamp(FIRST_INPUTS.0, FIRST_INPUTS.1) as usize;
    let mut disagreeing = Vec::new();
    for round in 0..ROUNDS {
        let count = first * GROWTH.pow(round);
        if round > 0 && count as f64 * each > 2.0 * SECOND {
            break;
        }
        let (field, predictions) = predict(count, round);
        let (sampled, error) = sampled_risk(summary, &field, &predictions);
        let allowed =
            claim.error + STANDARD_ERRORS * error + SHARE_OF_RISK * claim.risk.abs() + SHARE_OF_SCALE * summary.scale;
        let may_miss_a_tail = sampled < claim.risk && error > HEAVY_TAIL * sampled.abs();
        if (sampled - claim.risk).abs() <= allowed || may_miss_a_tail {
            return None;
        }
        disagreeing.push((sampled, error));
    }
    let (sampled, error) = disagreeing.get(1..)?.last()?;
    Some(failure(format!(
        "the last risk is {:.4e}, but on fresh inputs the same predictor has {sampled:.4e} ± {:.1e}. Lower `solver.tolerance`, or \
         look for a part of the activation or the target that varies very fast.",
        claim.risk,
        2.0 * error
    )))
}

/// Checks a claim about a network's risk on the population by sampling, at first within a `budget`.
pub fn network_on_fresh_inputs(
    problem: &Problem,
    summary: &Summary,
    population: &Population,
    network: &Cloud,
    (claim, budget): (Claim, f64),
) -> Option<Note> {
    fresh_inputs(summary, claim, (budget, work_of_input(problem, network.count())), |count, _| {
        let field = field_on(problem, population.draws(population.fitting_draws(count), FRESH_SEED));
        let predictions = field.predictions(network.view());
        (field, predictions)
    })
}

/// The mean loss and its standard error. While f is small, it is better known as a difference from that of f = 0.
fn sampled_risk(summary: &Summary, field: &Field, predictions: &[f64]) -> (f64, f64) {
    let (inputs, plain) = (field.inputs(), field.score(predictions));
    let of_zero = field.losses(&field.zeros());
    let differences: Vec<f64> = field.losses(predictions).iter().zip(of_zero).map(|(loss, zero)| loss - zero).collect();
    let error = inputs.standard_error(&differences) + summary.zero_risk_error / STANDARD_ERRORS;
    if error < plain.standard_error {
        (summary.zero_risk + inputs.mean(&differences), error)
    } else {
        (plain.risk, plain.standard_error)
    }
}

/// A tiny force on a tiny start grows with it. If it does not, it is the rounding of larger terms that cancel.
pub fn tiny_start(potential: &dyn Potential, start: &Cloud, optimizer: &Optimizer) -> Option<Note> {
    let size = |values: &Array2<f64>, row: usize| values.row(row).fold(0.0, |size, x| x.abs().max(size));
    let is_tiny = |&row: &usize| optimizer.trains(row) && (f64::MIN_POSITIVE..TINY).contains(&size(&start.theta, row));
    let rows: Vec<usize> = (0..start.theta.nrows()).filter(is_tiny).collect();
    let smallness = rows.iter().map(|&row| size(&start.theta, row)).reduce(f64::max)?;
    let force = |factor: f64| {
        let mut grown = start.clone();
        rows.iter().for_each(|&row| grown.theta.row_mut(row).mapv_inplace(|x| factor * x));
        let force = potential.force(grown.view(), None);
        rows.iter().map(|&row| size(&force, row)).fold(0.0, f64::max)
    };
    let (own, tripled, resolved) = (force(1.0), force(3.0), force(RESOLVED / smallness));
    let is_large = own >= 1e-3 * resolved;
    let is_a_power = ((tripled / own).log(3.0) - (resolved / own).log(RESOLVED / smallness)).abs() < 0.01;
    (!is_large && !is_a_power).then(|| {
        failure(format!("the force on a start of size {smallness:.0e} is lost in rounding, and with it the time of escape. Start larger."))
    })
}
