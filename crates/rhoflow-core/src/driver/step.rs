//! The default step: the largest at which a small pilot network's risk curve barely changes when the step is quartered.
//!
//! The pilot's width and seed are fixed, so the step depends on neither.

use super::training::{Training, summary};
use crate::measure::RiskEvaluator;
use crate::model::{Batch, Cloud, Data, Dim, Init, InitLaws, Network, Precision, Problem, ScalarLaw, SgdSettings};
use crate::numerics::linalg::column_squares;
use crate::numerics::parallel::SECOND;
use crate::potential::Summary;
use crate::solver::sgd::{reduced_sample_work, sample_work};
use crate::{Monitor, Refusal};
use std::time::Instant;

const MOST_STEPS: f64 = 1e15;

const PILOT_WIDTH: usize = 64;
/// The change allowed, as a fraction of the scale: half of the 2% promised, since another seed may be less lucky.
const ALLOWED: f64 = 0.01;
/// The work allowed for one pilot run.
const PILOT_WORK: f64 = 0.6 * SECOND;
/// The work allowed for its way through the earlier stages.
const EARLIER_WORK: f64 = 5.0 * SECOND;
const MOST_PILOT_WEIGHTS: f64 = 1e9;
const FEWEST_STEPS: f64 = 200.0;
/// About the share of a step of Adam whose signs agree with those of an input.
const ADAM_ALIGNMENT: f64 = 0.2;

/// A run is told of `train.reduced` if that would be this many times as fast.
const WORTH_REDUCING: f64 = 5.0;

/// The training that a problem states, with the default step if it has none.
pub fn settle_step<'a>(problem: &'a Problem, monitor: &dyn Monitor) -> Result<Training<'a>, Refusal> {
    let started = Instant::now();
    let summary = summary(problem)?;
    advise_reducing(problem, monitor);
    let (h, total, outputs) = steps_of(problem, monitor)?;
    let chosen = if problem.sgd.step.is_none() { " (the default)" } else { "" };
    let kind = if problem.has_stages() {
        format!("in {} stages", problem.stages.len())
    } else {
        format!("of size {h:e}{chosen}")
    };
    monitor.announce(&format!("sgd: {total} steps {kind}"));
    let mut training = Training::with_step(problem, summary, h, total, outputs)?;
    training.started = started;
    Ok(training)
}

/// The same problem with its step settled, and its times moved to the steps.
pub fn on_steps(problem: &Problem, monitor: &dyn Monitor) -> Result<Problem, Refusal> {
    let (h, total, mut outputs) = steps_of(problem, monitor)?;
    outputs.dedup();
    let times = outputs.into_iter().map(|steps| problem.time_after(steps, h)).collect();
    let step = (!problem.has_stages()).then_some(h);
    Ok(Problem {
        times,
        horizon: problem.time_after(total, h),
        sgd: SgdSettings { step, ..problem.sgd.clone() },
        ..problem.clone()
    })
}

/// h, the steps in all, and those nearest to the output times.
fn steps_of(problem: &Problem, monitor: &dyn Monitor) -> Result<(f64, u64, Vec<u64>), Refusal> {
    let step = |stage: &Problem| match stage.sgd.step {
        Some(h) => Ok(h),
        None if stage.horizon == 0.0 => Ok(1.0),
        None if problem.has_stages() => Err(Refusal::new("train.stages", "a stage has no step", "give it one")),
        None => default_step(stage, None, monitor),
    };
    let (stages, mut counts) = (problem.in_stages(), Vec::new());
    for stage in stages {
        let h = step(stage)?;
        counts.push((h, count_steps(stage.horizon, h)?));
    }
    let nearest = |&t: &f64| {
        let index = problem.stage_at(t);
        let (before, (h, count)) = (stages[index].before, counts[index]);
        before.steps + (((t - before.time) / h).round() as u64).min(count)
    };
    Ok((counts[0].0, counts.iter().map(|(_, count)| count).sum(), problem.times.iter().map(nearest).collect()))
}

/// The steps of size h that come nearest to this `length`.
pub fn count_steps(length: f64, h: f64) -> Result<u64, Refusal> {
    let count = (length / h).round();
    if count > MOST_STEPS || (count == 0.0 && length > 0.0) {
        let message = format!("a step of {h:e} takes {:.3e} steps to reach t = {length}", length / h);
        return Err(Refusal::new("train.step", message, format!("choose one that takes from 1 to {MOST_STEPS:e}")));
    }
    Ok(count as u64)
}

/// The default step of a `stage` that follows the `earlier` ones, whose steps are settled. Its pilot goes through them too.
pub fn step_of_stage(
    earlier: Option<&Problem>,
    stage: &Problem,
    steps: Option<u64>,
    monitor: &dyn Monitor,
) -> Result<f64, Refusal> {
    // The tangent model keeps its first kernel, and a frame is the start's.
    let has_moved = |earlier: &&Problem| !earlier.is_linearized && !earlier.sgd.reduced && earlier.finite_dim().is_ok();
    let Some(pilot) = earlier.filter(has_moved).map(pilot).transpose()? else {
        return default_step(stage, steps, monitor);
    };
    let (h, total, _) = steps_of(&pilot, monitor)?;
    let training = Training::with_step(&pilot, summary(&pilot)?, h, total, Vec::new())?;
    let is_affordable = training.work() <= EARLIER_WORK;
    let end = is_affordable.then(|| {
        training.with_trainer(&training.start(), None, monitor, |trainer| training.reach(trainer, total, monitor))
    });
    let Some(end) = end.flatten().filter(|end| end.neurons.theta.iter().all(|x| x.is_finite())) else {
        return default_step(stage, steps, monitor);
    };
    let network = Network::from_columns(end.neurons.theta.view(), stage.layout(), stage.init.has_bias());
    default_step(&Problem { init: Init::Given(network.into()), ..stage.clone() }, steps, monitor)
}

fn advise_reducing(problem: &Problem, monitor: &dyn Monitor) {
    if !problem.sgd.reduced && problem.obstacle_to_frame().is_none() {
        let (width, dim) = (problem.init.width(), problem.data.dim().value() as usize);
        let gain = sample_work(problem, width, dim) / reduced_sample_work(problem, width);
        if gain >= WORTH_REDUCING {
            monitor.announce(&format!(
                "sgd: `train.reduced = true` gives a run of the same law about {gain:.0} times as fast"
            ));
        }
    }
}

/// A stable step whose noise moves the risk by about 2% of the scale at most. `steps` may stand in for the horizon.
pub fn default_step(problem: &Problem, steps: Option<u64>, monitor: &dyn Monitor) -> Result<f64, Refusal> {
    if steps.is_some() && problem.data.dim() == Dim::Infinite {
        let message = "the number of steps gives no time without a step, and in infinite dimension there is no default";
        return Err(Refusal::new("train.steps", message, "set `train.step`, or give `train.time` instead"));
    }
    if problem.is_still() {
        return Ok(round_down(problem.horizon.max(f64::MIN_POSITIVE) / FEWEST_STEPS));
    }
    let pilot = pilot(problem)?;
    if pilot.sgd.frame.is_none() && pilot.init.width() as f64 * pilot.data.dim().value() > MOST_PILOT_WEIGHTS {
        let message = "in so large a dimension no pilot network can find the default";
        return Err(Refusal::new("train.step", message, "set it; h·d/batch should be below about 1"));
    }
    let summary = summary(&pilot)?;
    let probe = Training::with_step(&pilot, summary.clone(), 1.0, 0, Vec::new())?;
    let (start, affordable) = (probe.start(), (PILOT_WORK / probe.step_work() / 4.0).max(8.0));
    let evaluator = RiskEvaluator::of_training(&pilot, &summary, start.count(), 0.001 * SECOND);
    let curve = |h: f64, outputs: Vec<u64>| risk_curve(&pilot, &summary, (h, outputs), &start, &evaluator, monitor);
    let mut h = stable_step(&pilot, &start);
    if steps.is_none() && problem.horizon > 0.0 {
        h = h.min(problem.horizon / FEWEST_STEPS);
    }
    for round in 0..24 {
        monitor.progress("step", 1.0 - 0.7f64.powi(round));
        let wanted = steps.map_or(problem.horizon / h, |steps| steps as f64);
        let outputs = output_steps(wanted.min(affordable).ceil() as u64);
        let quartered = outputs.iter().map(|steps| 4 * steps).collect();
        let (coarse, fine) = rayon::join(|| curve(h, outputs), || curve(h / 4.0, quartered));
        let size = summary.scale.max(0.1 * fine.first().copied().unwrap_or(0.0));
        let changes = coarse
            .iter()
            .zip(&fine)
            .map(|(coarse, fine)| if (coarse - fine).is_nan() { f64::INFINITY } else { (coarse - fine).abs() });
        let excess = changes.fold(0.0, f64::max) / (ALLOWED * size);
        // The noise goes as √h at worst and as h at best. A longer pilot would cover only part of the run.
        let is_last = steps.is_none() && wanted <= affordable && 4.0 * wanted > affordable && excess < 8.0;
        if excess <= 2.0 || is_last || monitor.cancelled() {
            h /= excess.clamp(1.0, 2.0).powi(2) * (excess / 2.0).clamp(1.0, 4.0).powf(1.5);
            break;
        }
        h /= 4.0;
    }
    monitor.progress("step", 1.0);
    Ok(round_down(h))
}

/// The next lower number by which round times divide.
pub fn round_down(h: f64) -> f64 {
    let decade = (h * (1.0 + 1e-9)).log10().floor();
    let written = |digits: &str| format!("{digits}e{decade}").parse().unwrap_or(h);
    ["8", "5", "4", "2.5", "2", "1.25", "1"]
        .into_iter()
        .map(written)
        .find(|&round| round <= h * (1.0 + 1e-9))
        .unwrap_or(h)
}

fn pilot(problem: &Problem) -> Result<Problem, Refusal> {
    let mut pilot =
        Problem { sgd: SgdSettings { seed: 0, precision: Precision::F64, ..problem.sgd.clone() }, ..problem.clone() };
    // The noise of a temperature would differ between the two runs, and is no fault of the step.
    pilot.optimizer.temperature = None;
    pilot.stages.iter_mut().for_each(|stage| stage.optimizer.temperature = None);
    if let Init::Laws(laws) = &problem.init {
        // Pairs stand in for the cancellation that a symmetric law of a gives a wide network.
        let symmetric = match &laws.a {
            ScalarLaw::Values(values) => values.iter().all(|a| values.contains(&-a)),
            ScalarLaw::Normal(_) => true,
            ScalarLaw::Uniform(low, high) => *low == -high,
        };
        pilot.init = Init::Laws(InitLaws { width: PILOT_WIDTH, paired: laws.paired || symmetric, ..laws.clone() });
        // Its neurons need a frame of their own.
        if let (Some(frame), Data::Population(population)) = (pilot.sgd.frame.take(), &mut pilot.data) {
            population.dim = Dim::Finite(population.dim.value() as usize + frame.outside);
        }
    }
    Ok(pilot.in_frame()?.into_owned())
}

/// A step on one sample changes its prediction by 2h·K times the residual, with K = E η·|∇σ*|²; a batch shares that out.
fn stable_step(problem: &Problem, neurons: &Cloud) -> f64 {
    let rule = problem.data.training().inputs(48, 0);
    let samples = &rule.samples;
    let (rates, lengths, layout) = (problem.optimizer.rates, column_squares(samples.x.t()), problem.layout());
    let outer = column_squares(neurons.theta.slice(ndarray::s![layout.a..layout.b, ..]));
    let inputs: Vec<f64> = (samples.x.dot(&neurons.w(layout)) + neurons.theta.row(layout.b)).iter().copied().collect();
    let outputs = problem.activation.tape().columns(inputs.len(), &[&inputs]);
    let term = |i: usize| {
        let (square, length) = (outer[i % neurons.count()], lengths[i / neurons.count()] + problem.outside() as f64);
        let inner = square / layout.outputs() as f64 * outputs[1][i].powi(2);
        rates.a * outputs[0][i].powi(2) + inner * (rates.b + rates.w * length)
    };
    let at_input = |input: usize| (input * neurons.count()..(input + 1) * neurons.count()).map(term).sum::<f64>();
    let kernel = problem.alpha.powi(2) * rule.mean(&(0..rule.count()).map(at_input).collect::<Vec<_>>())
        / neurons.count() as f64;
    let batch = if let Batch::Size(size) = problem.sgd.batch { size.min(32) } else { 32 };
    let decay = problem.optimizer.weight_decay * problem.optimizer.fastest_rate();
    let pace = problem.optimizer.clock.elapsed(problem.horizon) / problem.horizon;
    // Adam moves every weight by about h, and so an argument by up to h·|x|₁.
    let by_adam = || {
        problem.alpha.max(1.0)
            * (rates.a + rates.b + rates.w * rule.mean(&samples.x.abs().sum_axis(ndarray::Axis(1)).to_vec()))
            * ADAM_ALIGNMENT
    };
    let rate = if problem.optimizer.update.adam().is_some() { by_adam() } else { kernel / batch as f64 };
    let step = 0.2 / ((rate + decay) * if pace > 0.0 { pace } else { 1.0 });
    if step.is_normal() { step } else { 1.0 }
}

/// Evenly spaced, and geometric before that, to see a fast start too.
fn output_steps(total: u64) -> Vec<u64> {
    let mut steps: Vec<u64> =
        (0..=24).map(|i| i * total / 24).chain((1..8).map(|i| total / 24 / 3u64.pow(i))).collect();
    steps.sort_unstable();
    steps.dedup();
    steps
}

fn risk_curve(
    pilot: &Problem,
    summary: &Summary,
    (h, outputs): (f64, Vec<u64>),
    start: &Cloud,
    evaluator: &RiskEvaluator,
    monitor: &dyn Monitor,
) -> Vec<f64> {
    let Ok(training) = Training::with_step(pilot, summary.clone(), h, 0, outputs) else { return Vec::new() };
    training.with_trainer(start, None, monitor, |trainer| {
        let outputs = training.outputs.iter().take_while(|_| !monitor.cancelled());
        outputs
            .map(|&steps| {
                if trainer.is_finite() {
                    evaluator.estimate(&pilot.model(&trainer.at(steps).neurons, start)).risk
                } else {
                    f64::NAN
                }
            })
            .collect()
    })
}
