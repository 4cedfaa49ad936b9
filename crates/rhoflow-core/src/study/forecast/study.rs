//! `forecast` as a study: the limit, the equations about it, and pilots where those do not hold.

use super::band::{Band, Contribution, Forecast};
use super::equations::{Equations, Obstacle};
use super::estimate::{Doubt, Estimate, peak};
use super::model::{Part, Size};
use super::pilots;
use super::runner::SeedRunner;
use crate::coupling::Checkpointer;
use crate::driver::{Solved, on_steps, summary};
use crate::model::{LimitData, LimitSettings, MethodChoice, Problem};
use crate::numerics::parallel::SECOND;
use crate::outcome::{Curve, Outcome, Run, Solver};
use crate::study::footprint::memory;
use crate::study::interface::{LimitSolution, Study};
use crate::study::plan;
use crate::{Monitor, NoteKind, Refusal, Status, Stop};
use ndarray::{Array1, aview1};
use std::borrow::Cow;
use std::time::Instant;

/// The work of the pilots at an effort of 1, on a population and on a finite set, whose limit is dear too.
const PILOT_WORK: [f64; 2] = [1.5 * SECOND, 8.0 * SECOND];
/// Pilots are given up if one of 32 neurons takes this many bytes.
const MOST_PILOT_MEMORY: f64 = 2e8;

const FIRST_ORDER: &str =
    "the forecast is of first order in 1/N and h, and `risk_error` includes an estimate of the rest.";
const INSTEAD: &str = "Train the network over seeds instead: `rhoflow sweep --run sgd --seeds 100`.";

pub struct Forecaster;

impl Study for Forecaster {
    fn name(&self) -> &'static str {
        "forecast"
    }

    fn solvers(&self) -> Vec<Solver> {
        vec![Solver::Limit]
    }

    fn run(
        &self,
        problem: &Problem,
        limit: Option<&LimitSolution>,
        monitor: &dyn Checkpointer,
    ) -> Result<Outcome, Refusal> {
        forecast(problem, limit, monitor).map(Forecast::into_outcome)
    }

    fn chosen(&self, _: &Problem, outcome: &Outcome) -> Vec<(&'static str, serde_json::Number)> {
        let step = outcome.fields.number(&["step"]).filter(|_| outcome.status != Status::Interrupted);
        Vec::from_iter(step.and_then(serde_json::Number::from_f64).map(|step| ("train.step", step)))
    }

    fn is_whole(&self, outcome: &Outcome) -> bool {
        Band::of(outcome).is_some() && outcome.run(Solver::Limit).is_some()
    }

    fn takes_steps(&self) -> bool {
        true
    }
}

/// The problem whose limit its network tends to, if that is not the limit that it states.
pub fn own_limit(problem: &Problem) -> Option<Problem> {
    let is_moved = problem.limit.dim.is_some_and(|dim| dim != problem.data.dim());
    let has_other_data = problem.limit.data == LimitData::Population && problem.data.set().is_some();
    let needs_no_grid = problem.solver.method == MethodChoice::Grid && !problem.optimizer.is_noisy();
    let mut own = Problem { limit: LimitSettings::default(), observables: Vec::new(), ..problem.clone() };
    own.solver.method = if needs_no_grid { MethodChoice::Auto } else { own.solver.method };
    (is_moved || has_other_data || needs_no_grid).then_some(own)
}

/// Refuses stages, for what scales the one step of a run.
pub fn check_one_step(problem: &Problem) -> Result<(), Refusal> {
    if problem.has_stages() {
        let remedy = "train the network over seeds instead: `rhoflow sweep --run sgd --seeds 100`";
        return Err(Refusal::new(
            "train.stages",
            "this answer is of first order in one small step, and stages have their own",
            remedy,
        ));
    }
    Ok(())
}

/// The problem's plain limit may be `known` already.
pub fn forecast(problem: &Problem, known: Option<&LimitSolution>, monitor: &dyn Monitor) -> Result<Forecast, Refusal> {
    let started = Instant::now();
    problem.finite_dim()?;
    check_one_step(problem)?;
    let mut problem = on_steps(problem, monitor)?;
    // The law of SGD is the same in any frame.
    (problem.solver.finite_step, problem.sgd.reduced) = (false, false);
    let stated = match known.filter(|known| known.has_times(&problem.times)) {
        Some(known) => Cow::Borrowed(known),
        None => Cow::Owned(LimitSolution::new(&problem, monitor)?),
    };
    let (own, mut notes) = (own_limit(&problem), Vec::new());
    let solution = own.as_ref().map(|own| LimitSolution::new(own, monitor)).transpose()?;
    if own.is_some() {
        let text = "The shifts are from the limit that the network tends to, with its own dimension and data.";
        notes.push(NoteKind::Remark.note(text));
    }
    let (solution, problem) = (solution.as_ref().unwrap_or(&stated), own.as_ref().unwrap_or(&problem));
    let size = Size { width: problem.init.width(), step: problem.sgd.step.expect("it is settled") };
    let (limit, mut band) = (solution.run(), Band { width: size.width, step: size.step, ..Band::default() });
    let found = match limit.status {
        Status::Interrupted => Err(Stop::Interrupted),
        _ if limit.t.len() < problem.times.len() => {
            Err(if limit.status == Status::Diverged { Stop::Diverged } else { Stop::OutOfWork })
        }
        _ => estimate(&solution.solved(plan::limit(problem)?.unspanned()), &limit, size, monitor)?,
    };
    let (status, remark) = verdict(found.as_ref().map(|estimate| estimate.doubt).map_err(|stop| *stop));
    if let Ok(estimate) = found {
        band = band.filled(estimate, &limit);
        notes.push(NoteKind::Approximation.note(FIRST_ORDER));
    }
    notes.extend(remark.map(|text| NoteKind::Remark.note(format!("{text} {INSTEAD}"))));
    let limit = Run { status: stated.run().status.max(limit.status), ..stated.run() };
    band.status = status.max(limit.status);
    Ok(Forecast { band, limit, notes, seconds: started.elapsed().as_secs_f64() })
}

/// By the equations, or else by pilots if those do better.
fn estimate(limit: &Solved, run: &Run, size: Size, monitor: &dyn Monitor) -> Result<Result<Estimate, Stop>, Refusal> {
    let problem = limit.plan.problem;
    let equations = Equations::new(limit, run, monitor);
    let (first, reason) = match equations.and_then(|equations| Ok(equations.estimate(size, &problem.times, monitor)?)) {
        Ok(estimate) if estimate.doubt == Some(Doubt::Inexact) => (Ok(estimate), "well enough"),
        Ok(estimate) => return Ok(Ok(estimate)),
        Err(Obstacle::Problem(reason)) => (Err(Stop::OutOfWork), reason),
        Err(Obstacle::Stop(Stop::Interrupted)) => return Ok(Err(Stop::Interrupted)),
        Err(Obstacle::Stop(stop)) => (Err(stop), "to the end"),
    };
    if memory(&problem.with_width(size.width.min(32)), Solver::Sgd) > MOST_PILOT_MEMORY {
        return Ok(first);
    }
    let runner = SeedRunner { problem, summary: summary(problem)?, limit: run, monitor };
    let budget = problem.solver.effort * PILOT_WORK[usize::from(problem.data.set().is_some())];
    let second = pilots::estimate(&runner, size, budget)?.map(|estimate| Estimate {
        method: format!("{}, since the equations do not hold {reason}", estimate.method),
        ..estimate
    });
    Ok(match (first, second) {
        (Ok(first), Ok(second)) if second.doubt.is_some() && peak(&first.error) < peak(&second.error) => Ok(first),
        (first, Err(Stop::OutOfWork)) => first,
        (_, second) => second,
    })
}

fn verdict(found: Result<Option<Doubt>, Stop>) -> (Status, Option<&'static str>) {
    let remark = match found {
        Ok(None) | Err(Stop::Interrupted) => None,
        Ok(Some(Doubt::Nonlinear)) => Some(
            "Seeds differ too much for a first order, as they do with few neurons or in a slow escape from a saddle.",
        ),
        Ok(Some(Doubt::Inexact)) => Some("The forecast's error is not small beside its distance from the limit."),
        Err(Stop::OutOfWork) => Some("The work allowed does not pay for a forecast, so raise `solver.effort`."),
        Err(Stop::Diverged) => Some("The forecast blows up, as SGD may with this `train.step`."),
    };
    (found.map_or_else(Status::from, |doubt| if doubt.is_some() { Status::Unconverged } else { Status::Ok }), remark)
}

impl Band {
    fn filled(self, Estimate { model, error, method, .. }: Estimate, limit: &Run) -> Self {
        let (size, curve) = (Size { width: self.width, step: self.step }, |values: Array1<f64>| Curve(values.to_vec()));
        let ([shift, spread], (x, y)) = (model.distance(size), model.factors(size));
        let of =
            |part: &Part, factor| Contribution { shift: curve(part.shift(factor)), spread: curve(part.spread(factor)) };
        Self {
            t: limit.t.clone(),
            risk: curve(shift + aview1(&limit.risk)),
            risk_error: curve(error + aview1(&limit.risk_error)),
            spread: curve(spread),
            from_width: of(&model.from_width, x),
            from_step: of(&model.from_step, y),
            method,
            ..self
        }
    }
}
