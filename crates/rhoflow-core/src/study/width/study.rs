//! `width` as a study: the limit that runs are held to, and the answer.

use super::policy;
use super::quantile::Quantile;
use super::search::{Answer, Search};
use super::sizing::{Goal, Shares, Sizing};
use crate::coupling::Checkpointer;
use crate::driver::{Solved, default_step, summary};
use crate::model::{Init, LimitData, Problem};
use crate::numerics::curve::interpolate;
use crate::outcome::{Outcome, Run, Solver};
use crate::potential::Summary;
use crate::study::footprint::{Footprint, memory};
use crate::study::forecast::{Equations, SeedRunner, check_one_step, own_limit};
use crate::study::interface::{LimitSolution, Study};
use crate::study::plan;
use crate::{Monitor, NoteKind, Refusal, Status};
use serde_json::Number;
use std::time::Instant;

impl Study for Goal {
    fn name(&self) -> &'static str {
        "width"
    }

    fn solvers(&self) -> Vec<Solver> {
        vec![Solver::Limit]
    }

    fn run(
        &self,
        problem: &Problem,
        _: Option<&LimitSolution>,
        monitor: &dyn Checkpointer,
    ) -> Result<Outcome, Refusal> {
        Ok(Outcome::of(self.name(), &width(problem, *self, monitor)?))
    }

    fn check(&self) -> Result<(), Refusal> {
        let Self { within, confidence } = *self;
        if !(within > 0.0 && within.is_finite()) {
            let remedy = "give the distance in the risk's own units, such as a twentieth of the first risk";
            return Err(Refusal::new("--within", format!("{within} is not a positive number"), remedy));
        }
        if !(confidence > 0.0 && confidence < 1.0) {
            return Err(Refusal::new(
                "--confidence",
                format!("{confidence} is not between 0 and 1"),
                "write 90% as 0.9",
            ));
        }
        Ok(())
    }

    /// Each thread trains one of the first pilots.
    fn footprint(&self, problem: &Problem) -> Footprint {
        let (limit, pilots) =
            (Footprint::of(problem, &self.solvers()), (rayon::current_num_threads() as f64).min(policy::PILOT_SEEDS.0));
        let subject = format!("training even the narrowest networks in dimension {}", problem.data.dim().value());
        let refusal = Refusal::new("data.dim", subject, "lower it, or `--threads`; `rhoflow limit` needs no network");
        Footprint {
            known: limit.known + pilots * memory(&problem.with_width(policy::FIRST_WIDTH), Solver::Sgd),
            refusal,
            ..limit
        }
    }

    fn chosen(&self, problem: &Problem, outcome: &Outcome) -> Vec<(&'static str, Number)> {
        let answer = || {
            let number = |name| outcome.fields.number(&[name]);
            let [time, step] = [problem.horizon, number("step")?].map(Number::from_f64);
            Some(vec![
                ("network.width", (number("width")? as u64).into()),
                ("train.time", time?),
                ("train.step", step?),
            ])
        };
        answer().unwrap_or_default()
    }

    fn is_whole(&self, outcome: &Outcome) -> bool {
        outcome.read::<Sizing>(self.name()).is_some()
    }

    fn can_be_swept(&self) -> bool {
        false
    }
}

/// The problem's own width and step play no part. `goal.within` is positive, and `goal.confidence` between 0 and 1.
pub fn width(problem: &Problem, goal: Goal, monitor: &dyn Monitor) -> Result<Sizing, Refusal> {
    let started = Instant::now();
    check_one_step(problem)?;
    if matches!(problem.init, Init::Given(_)) {
        let remedy = "state the laws `init.a` and `init.w` instead";
        return Err(Refusal::new("init.from", "these weights fix the width, so there is none to choose", remedy));
    }
    if problem.times.last().is_none_or(|&end| end == 0.0) {
        return Err(Refusal::new("train.time", "no output time is after 0", "give a time to train for"));
    }
    let mut sizing = Sizing { goal, extrapolated: true, ..Sizing::default() };
    let (count, mut problem) = (problem.times.len(), problem.clone());
    if count > policy::MOST_TIMES {
        problem.times =
            (0..policy::MOST_TIMES).map(|i| problem.times[i * (count - 1) / (policy::MOST_TIMES - 1)]).collect();
        sizing.notes.push(
            NoteKind::Approximation
                .note(format!("the risks are compared at {} of the output times.", policy::MOST_TIMES)),
        );
    }
    problem.horizon = problem.times[problem.times.len() - 1];
    search(&problem, &mut sizing, monitor)?;
    if monitor.cancelled() {
        sizing.status = Status::Interrupted;
    }
    monitor.progress("width", 1.0);
    Ok(Sizing { seconds: started.elapsed().as_secs_f64(), ..sizing })
}

fn search(problem: &Problem, sizing: &mut Sizing, monitor: &dyn Monitor) -> Result<(), Refusal> {
    if problem.solver.finite_step {
        return Err(Refusal::new(
            "solver.finite_step",
            "`width` chooses the step, to come near the plain limit",
            "remove the key",
        ));
    }
    if problem.sgd.reduced {
        return Err(Refusal::new("train.reduced", "`width` tries networks too wide to gain by it", "remove the key"));
    }
    let (goal, summary) = (sizing.goal, summary(problem)?);
    let (limit, equations) = dense_limit(problem, goal, monitor)?;
    let (own, equations) = match own_limit(problem) {
        Some(own) => dense_limit(&own, goal, monitor).map(|(own, equations)| (Some(own), equations))?,
        None => (None, equations),
    };
    (sizing.scale, sizing.method) = (limit.scale, format!("SGD against the limit by {}", limit.method));
    let is_whole = |run: &Run| run.t.last() == Some(&problem.horizon);
    let failed = own
        .iter()
        .chain([&limit])
        .find(|run| !is_whole(run) || run.risk_error.peak() > policy::WORST_LIMIT * goal.within);
    if let Some(failed) = failed {
        sizing.status = failed.status.max(Status::Unconverged);
        sizing
            .notes
            .push(NoteKind::Remark.note("The limit is not known well enough to measure so small a distance from it."));
        sizing.notes.extend(failed.notes.iter().cloned());
        return Ok(());
    }
    sizing.notes.extend(limit.notes.iter().filter(|note| note.kind == NoteKind::Approximation).cloned());
    let at_outputs = |curve: &[f64]| problem.times.iter().map(|&t| interpolate(&limit.t, curve, t)).collect();
    (sizing.t, sizing.risk) = (problem.times.clone(), at_outputs(&limit.risk));
    sizing.risk_error = at_outputs(&limit.risk_error);
    let own_risk = at_outputs(&own.as_ref().unwrap_or(&limit).risk);
    let offset: ndarray::Array1<f64> = own_risk.iter().zip(sizing.risk.iter()).map(|(own, held)| own - held).collect();
    let allowed = goal.within - policy::LIMIT_ERROR_MET * sizing.risk_error.peak();
    let floor = offset.fold(0.0, |most, offset| offset.abs().max(most));
    if floor >= allowed {
        let key = if problem.limit.data == LimitData::Training { "limit.dim" } else { "limit.data" };
        let message = format!("even an infinitely wide network is {floor:.2e} from this limit");
        return Err(Refusal::new(key, message, "remove the key, or allow a larger distance"));
    }
    let runner = SeedRunner { problem, summary, limit: &limit, monitor };
    let mut search = Search::new(runner, goal, allowed, offset, policy::SEARCH_EFFORT * problem.budget());
    let answer = search.run(default_step(problem, None, monitor)?, equations.as_ref())?;
    sizing.trials = search.trials;
    match answer {
        Some(answer) => sizing.record(answer),
        None if monitor.cancelled() => {}
        None => {
            sizing.status = Status::Unconverged;
            sizing.notes.push(NoteKind::Remark.note("No pilot came close enough to the limit. Raise `solver.effort`."));
        }
    }
    Ok(())
}

/// The limit, to a small share of the distance allowed, at the output times and enough others to interpolate between.
fn dense_limit(problem: &Problem, goal: Goal, monitor: &dyn Monitor) -> Result<(Run, Option<Equations>), Refusal> {
    let mut dense = Problem { observables: Vec::new(), ..problem.clone() };
    let scale = Summary::new(problem, plan::limit_source(problem))?.scale * problem.data.label_unit().powi(2);
    dense.solver.tolerance = problem
        .solver
        .tolerance
        .or(Some((policy::LIMIT_SHARE * goal.within / scale).clamp(policy::TOLERANCES.0, policy::TOLERANCES.1)));
    dense.solver.effort *= policy::LIMIT_EFFORT;
    let shares = (0..50).map(|i| f64::from(i) / 50.0).chain((7..13).map(|i| 0.5f64.powi(i)));
    let is_new = |t: &f64| problem.times.iter().all(|known| (known - t).abs() > 1e-9 * problem.horizon);
    dense.times.extend(shares.map(|share| share * problem.horizon).filter(is_new));
    dense.times.sort_by(f64::total_cmp);
    let (started, monitor) = (Instant::now(), &RiskOnly(monitor));
    let solved = Solved::new(plan::limit(&dense)?, monitor).map_err(|mut refusal| {
        if refusal.key == "solver.effort" {
            refusal.remedy +=
                &format!(", and then divide it by {}, the limit's share in `width`", policy::LIMIT_EFFORT);
        }
        refusal
    })?;
    let run = solved.run(started, monitor);
    let equations = Equations::new(&solved, &run, monitor).ok();
    Ok((run, equations))
}

struct RiskOnly<'a>(&'a dyn Monitor);

impl Monitor for RiskOnly<'_> {
    fn progress(&self, stage: &str, done: f64) {
        self.0.progress(stage, done);
    }

    fn cancelled(&self) -> bool {
        self.0.cancelled()
    }

    fn wants_tracers(&self) -> bool {
        false
    }
}

impl Sizing {
    fn record(&mut self, Answer { size, model, is_forecast, correction, check }: Answer) {
        let (quantile, (x, y)) = (Quantile::new(self.goal.confidence), model.factors(size));
        let foretold = |factors| quantile.of(&model.errors(factors));
        self.check = check.map(|index| self.trials.remove(index));
        let correction = self.check.as_ref().map_or(correction, |check| quantile.of(&check.errors) / foretold((x, y)));
        let [total, width, step] = [(x, y), (x, 0.0), (0.0, y)].map(|factors| correction * foretold(factors));
        (self.width, self.step, self.error) = (Some(size.width), Some(size.step), Some(Shares { total, width, step }));
        let corrected = |curve: crate::outcome::Curve| curve.iter().map(|value| correction * value).collect();
        (self.from_width, self.from_step) = (corrected(model.from_width.size(x)), corrected(model.from_step.size(y)));
        self.extrapolated = self.check.is_none();
        self.method += if is_forecast { "; the size is from the forecast" } else { "; the size is from pilot runs" };
        if !self.extrapolated {
            return;
        }
        if is_forecast {
            let text = "The answer is extrapolated by the forecast, and is not checked on fresh seeds. Raise `solver.effort` \
                to check it.";
            return self.notes.push(NoteKind::Remark.note(text));
        }
        let widest = self.trials.iter().map(|trial| trial.width).max().unwrap_or(0);
        self.notes.push(NoteKind::Remark.note(format!(
            "The answer is extrapolated from runs of up to {widest} neurons, and is not checked on fresh seeds. \
             Raise `solver.effort` to check it."
        )));
        let strayed = foretold((1.0, 0.25));
        if strayed > policy::LINEAR * self.risk.peak().max(self.scale) && strayed > 2.0 * self.goal.within {
            self.status = Status::Unconverged;
            self.notes.push(
                NoteKind::Remark.note("Those runs were far from the limit, so the answer may well be too small."),
            );
        }
    }
}
