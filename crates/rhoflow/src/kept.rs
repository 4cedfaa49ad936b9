//! A run at one of the times that it kept.

use crate::{Error, Outcome, Record};
use rhoflow_core::numerics::curve::without_dust;
use rhoflow_core::outcome::{Arrays, Run, Solver, Status};

/// Times within this share of each other are the same.
const SAME_TIME: f64 = 1e-9;
/// The most times that a message lists.
const LISTED: usize = 12;

impl Record {
    /// The run as it was at time t, without its curves. Of a comparison that is its network.
    pub fn at(&self, t: f64) -> Result<Self, Error> {
        let remedy = "give a run of `limit`, `sgd`, `flow` or `compare`, or one of a sweep's runs";
        let (solver, run) = self.outcome.runs.last().ok_or_else(|| Error::input("this result holds no run", remedy))?;
        let Arrays { weights, law, origin, kept, .. } = &run.arrays;
        let mut states = Vec::from_iter(kept.iter().map(|kept| (kept.t, &kept.weights, &kept.law)));
        let is_later = |end: &f64| kept.last().is_none_or(|last| *end > last.t * (1.0 + SAME_TIME));
        states.extend(self.end(*solver, run).filter(is_later).map(|end| (end, weights, law)));
        // Steps move a time that was asked for to the nearest of theirs.
        let asked = self.settings.stated("output", "keep").and_then(|keep| keep.as_array()).into_iter().flatten();
        let was_asked = asked.filter_map(crate::sweep::number).any(|asked| (asked - t).abs() <= SAME_TIME * t);
        let is_moved = was_asked && states.last().is_some_and(|last| t <= last.0);
        let reach = (SAME_TIME * t).max(0.5 * run.step.unwrap_or(0.0));
        let nearest = states.iter().min_by(|x, y| (x.0 - t).abs().total_cmp(&(y.0 - t).abs()));
        let Some(&(found, weights, law)) =
            nearest.filter(|state| t.is_finite() && (is_moved || (state.0 - t).abs() <= reach))
        else {
            let times = Vec::from_iter(states.iter().map(|state| state.0));
            let first = times.partition_point(|&kept| kept < t).saturating_sub(LISTED / 2);
            let near = Vec::from_iter(times[first..].iter().take(LISTED).map(f64::to_string)).join(", ");
            let message = format!("nothing was kept at t = {t}; the nearest times that were are {near}");
            return Err(Error::input(message, "choose one of those, or add this one to `output.keep` and run again"));
        };
        let arrays = Arrays { weights: weights.clone(), law: law.clone(), origin: origin.clone(), ..Arrays::default() };
        let Run { status, scale, .. } = *run;
        let state = Run { status, scale, t: vec![found], stages: run.stages.clone(), arrays, ..Run::default() };
        Ok(self.with(self.settings.clone(), Outcome::of_run(*solver, state)))
    }

    /// The time of a run's last neurons. A network trains to its horizon, whatever the output times.
    pub(crate) fn end(&self, solver: Solver, run: &Run) -> Option<f64> {
        let by_steps = run.steps.zip(run.step).map(|(steps, step)| without_dust(steps as f64 * step));
        let is_whole = solver != Solver::Limit && run.status <= Status::Unconverged && !run.method.is_empty();
        let stated = self.settings.stated("train", "time").and_then(crate::sweep::number);
        let horizon = run
            .stages
            .last()
            .map(|stage| stage.ends)
            .or(stated.filter(|_| run.measures.number(&["crossing"]).is_none()));
        by_steps.or(horizon.filter(|_| is_whole)).or(run.t.last().copied())
    }
}
