//! `train.until`: finds when each solver's risk falls to a level, and runs the command up to there.

use super::interface::{LimitSolution, Study};
use super::single::{first_change, flow, limit};
use crate::coupling::Checkpointer;
use crate::driver::{first_passage, on_steps, settle_step};
use crate::model::{Problem, Recording};
use crate::outcome::{Field, Outcome, Run, Solver};
use crate::{Monitor, Refusal, Status};

/// The first horizon, in the times that the first change takes, and the factor from one to the next.
const FIRST_HORIZON: f64 = 300.0;
const LONGER: f64 = 3.0;
/// The times of one solution, and how often they are crowded around the crossing.
const TIMES: usize = 96;
const CROWDINGS: usize = 2;

struct Crossing {
    t: f64,
    error: f64,
}

/// Runs a command. With `train.until` it ends when all its runs have crossed, and each has `crossing` and `crossing_error`.
pub fn run(
    study: &dyn Study,
    problem: &Problem,
    limit: Option<&LimitSolution>,
    monitor: &dyn Checkpointer,
) -> Result<Outcome, Refusal> {
    let Some(level) = problem.recording.until else { return study.run(problem, limit, monitor) };
    if !study.can_end_early() {
        let message = format!("`{}` follows many networks, each with a crossing of its own", study.name());
        return Err(Refusal::new("train.until", message, "remove it, or sweep `sgd` over seeds"));
    }
    // The default step depends on the horizon, so it is chosen before that is cut.
    let has_steps = study.takes_steps() || problem.solver.finite_step;
    let problem = &if has_steps { on_steps(problem, monitor)? } else { problem.clone() };
    let find = |solver| match solver {
        Solver::Sgd => of_steps(problem, level, monitor),
        Solver::Limit | Solver::Flow => of_curve(problem, solver, level, monitor),
    };
    let crossings = study.solvers().into_iter().map(find).collect::<Result<Vec<_>, _>>()?;
    let ends = crossings.iter().map(|crossing| crossing.as_ref().map_or(problem.horizon, |crossing| crossing.t));
    let mut end = ends.fold(0.0, f64::max);
    let stage = &problem.in_stages()[problem.stage_at(end)];
    if let Some(step) = stage.sgd.step.filter(|_| has_steps) {
        end = problem.time_after(stage.before.steps + ((end - stage.before.time) / step - 1e-6).ceil() as u64, step);
    }
    let mut outcome = study.run(&problem.ending_at(end), None, monitor)?;
    for ((_, run), crossing) in outcome.runs.iter_mut().zip(crossings) {
        let (t, error) = crossing.map(|Crossing { t, error }| (t, error)).unzip();
        *run.measures.entry(&["crossing"]) = Field::Fact(t.into());
        *run.measures.entry(&["crossing_error"]) = Field::Fact(error.into());
    }
    Ok(outcome)
}

fn of_steps(problem: &Problem, level: f64, monitor: &dyn Monitor) -> Result<Option<Crossing>, Refusal> {
    let problem = problem.in_frame()?;
    let training = settle_step(&problem, &Searching(monitor))?;
    let times = first_passage(&training, level, monitor).map(|steps| steps.map(|steps| training.time(steps)));
    Ok(times.map(|[t, earliest]| Crossing { t, error: t - earliest }))
}

/// Solves up to ever later times, and then again with its times around the crossing.
fn of_curve(problem: &Problem, solver: Solver, level: f64, monitor: &dyn Monitor) -> Result<Option<Crossing>, Refusal> {
    let solve = |from: f64, to: f64| {
        let times = Vec::from_iter((0..=TIMES).map(|index| (from + (to - from) * index as f64 / TIMES as f64).min(to)));
        let mut bare =
            Problem { times, recording: Recording::default(), observables: Vec::new(), ..problem.ending_at(to) };
        bare.times.dedup();
        if solver == Solver::Limit { limit(&bare, &Searching(monitor)) } else { flow(&bare, &Searching(monitor)) }
    };
    // With finite steps a horizon is a whole number of them.
    let step = problem.in_stages().iter().filter_map(|stage| stage.sgd.step).fold(0.0, f64::max);
    let step = if problem.solver.finite_step { step } else { 0.0 };
    let longer = |horizon: f64| (LONGER * horizon).min(problem.horizon);
    let mut horizon = longer(first_change(problem).map_or(problem.horizon, |t| (FIRST_HORIZON * t / LONGER).max(step)));
    let run = loop {
        let run = solve(0.0, horizon)?;
        let is_cut_short = run.status > Status::Unconverged || run.t.last().is_none_or(|&t| t + step < horizon);
        if passage(&run, level, 1.0).is_some() || horizon >= problem.horizon || is_cut_short {
            break run;
        }
        horizon = longer(horizon);
    };
    let Some((mut t, mut slack)) = passage(&run, level, 0.0) else { return Ok(None) };
    let earliest = passage(&run, level, -1.0).map_or(0.0, |(t, _)| t);
    let latest = passage(&run, level, 1.0).map_or(horizon, |(t, _)| t);
    let (doubt, mut spacing) = ((t - earliest).max(latest - t), horizon / TIMES as f64);
    for _ in 0..CROWDINGS {
        if slack <= doubt.max(step) {
            break;
        }
        let Some(nearer) = passage(&solve((t - 2.0 * spacing).max(0.0), (t + 2.0 * spacing).min(horizon))?, level, 0.0)
        else {
            break;
        };
        ((t, slack), spacing) = (nearer, 4.0 * spacing / TIMES as f64);
    }
    Ok(Some(Crossing { t, error: doubt + slack + step }))
}

/// When the risk plus so many of its errors falls to `level`, by a line between two times, and how far the line may be off.
fn passage(run: &Run, level: f64, errors: f64) -> Option<(f64, f64)> {
    let above =
        Vec::from_iter(run.risk.iter().zip(run.risk_error.iter()).map(|(risk, error)| risk + errors * error - level));
    let after = above.iter().position(|&above| above <= 0.0)?;
    let Some(before) = after.checked_sub(1) else { return Some((run.t[0], 0.0)) };
    let (fall, length) = (above[before] - above[after], run.t[after] - run.t[before]);
    let nearby = above[before.saturating_sub(1)..above.len().min(after + 2)].array_windows();
    let bend = nearby.map(|[first, middle, last]| (first - 2.0 * middle + last).abs()).reduce(f64::max);
    Some((
        run.t[before] + length * above[before] / fall,
        length * bend.map_or(1.0, |bend| (0.5 * bend / fall).min(1.0)),
    ))
}

/// Passes on only whether to stop.
struct Searching<'a>(&'a dyn Monitor);

impl Monitor for Searching<'_> {
    fn cancelled(&self) -> bool {
        self.0.cancelled()
    }

    fn wants_tracers(&self) -> bool {
        false
    }
}
