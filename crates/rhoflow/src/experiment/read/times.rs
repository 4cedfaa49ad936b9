//! How long training lasts, and the times to report.

use super::reader::Reader;
use crate::experiment::fault::Fault;
use crate::experiment::field::Field;
use rhoflow_core::model::{Batch, Clock, Data, Problem, Temperature};
use rhoflow_core::numerics::expr::Expr;
use rhoflow_core::study;
use rhoflow_core::{Monitor, Refusal};

pub const MOST_TIMES: usize = 100_000;
const MOST_STEPS: u64 = 1_000_000_000_000_000;

/// The settings that are read at once, but may need the solvers to become times.
pub struct Timeline {
    length: Length,
    schedule: Expr,
    temperature: Option<Expr>,
}

enum Length {
    Time(f64),
    Steps(u64),
}

pub enum Times {
    Listed(Vec<f64>),
    Linear(usize),
    Log(usize),
}

impl Reader {
    pub(super) fn timeline(&mut self, data: &Data, batch: Batch, solves_for_a: bool) -> Result<Timeline, Fault> {
        let (length, schedule) =
            (self.length(data, batch, solves_for_a)?, self.or("train.schedule", 1).expression(&["t"])?);
        Ok(Timeline { length, schedule, temperature: self.temperature()? })
    }

    fn length(&self, data: &Data, batch: Batch, solves_for_a: bool) -> Result<Length, Fault> {
        if let Some(steps) = self.get("train.steps") {
            return steps.whole(1..=MOST_STEPS).map(Length::Steps);
        }
        let Some(epochs) = self.get("train.epochs") else {
            let time = self.require(&self.in_stage("train.time"), "20")?;
            return match time.number()? {
                0.0 if solves_for_a => Ok(Length::Time(0.0)),
                0.0 => {
                    Err(time
                        .is_not("positive", "give it a length; only solving for a, with `rate.a = inf`, takes no time"))
                }
                _ => time.positive().map(Length::Time),
            };
        };
        let steps = match (data, batch) {
            (Data::Finite(set), Batch::Size(size)) => epochs.positive()? * set.training.count() as f64 / size as f64,
            (Data::Finite(_), Batch::Full) => epochs.positive()?,
            (Data::Population(_), _) => {
                return Err(epochs.fault("fresh samples have no epochs", "add `data.samples`, or use `train.steps`"));
            }
        };
        if steps > MOST_STEPS as f64 {
            let message = format!("this makes {steps:.1e} steps, and the limit is {MOST_STEPS:e}");
            return Err(epochs.fault(message, "lower it"));
        }
        // Rounding must not add a step, as it would to 1.1 epochs of 100 samples.
        Ok(Length::Steps((steps * (1.0 - 4.0 * f64::EPSILON)).ceil() as u64))
    }

    pub(super) fn times(&mut self) -> Result<Times, Fault> {
        if let Some(field) = self.get("output.times") {
            return listed(&field).map(Times::Listed);
        }
        let points = self.or("output.points", 101).whole(2..=MOST_TIMES as u64)? as usize;
        if self.or("output.spacing", "linear").choice(&[("linear", false), ("log", true)])? {
            return Ok(Times::Log(points));
        }
        self.forbid(&["output.start"], "applies only to `spacing = \"log\"`", "set that, or remove it")?;
        Ok(Times::Linear(points))
    }

    /// Gives the problem its clock, temperature and horizon. It may be a stage after `earlier` ones, whose schedule and
    /// temperature are still in the time of the whole run. If the command `takes_steps`, a stage has a whole number of them.
    pub(super) fn settle(
        &mut self,
        Timeline { length, schedule, temperature }: Timeline,
        problem: &mut Problem,
        (earlier, takes_steps): (Option<&Problem>, bool),
        monitor: &dyn Monitor,
    ) -> Result<(), Fault> {
        let own =
            |function: Expr| earlier.map_or(function.clone(), |earlier| function.along(&[earlier.horizon], &[1.0]));
        let schedule = own(schedule);
        let (steps, time) = match length {
            Length::Time(0.0) => {
                problem.horizon = 0.0;
                return Ok(());
            }
            Length::Time(time) => (None, time),
            Length::Steps(steps) => (Some(steps), 1.0),
        };
        let is_in_steps = steps.is_some() || (takes_steps && self.stage.is_some());
        if is_in_steps && problem.sgd.step.is_none() {
            (problem.horizon, problem.optimizer.clock) = (time, Clock::new(&schedule, time)?);
            let earlier = earlier
                .filter(|earlier| earlier.in_stages().iter().all(|stage| stage.horizon == 0.0 || stage.steps() > 0));
            let step = study::step_of_stage(earlier, problem, steps, monitor)?;
            problem.sgd.step = Some(self.or_in_stage("train.step", step).positive()?);
        }
        let horizon = match problem.sgd.step.filter(|_| is_in_steps) {
            Some(step) => steps.map_or_else(|| study::count_steps(time, step), Ok)? as f64 * step,
            None => time,
        };
        (problem.horizon, problem.optimizer.clock) = (horizon, Clock::new(&schedule, horizon)?);
        problem.optimizer.temperature = temperature
            .map(|temperature| Temperature::new(&own(temperature), &problem.optimizer.clock, horizon))
            .transpose()?;
        Ok(())
    }

    pub(super) fn set_times(&mut self, times: Times, problem: &mut Problem) -> Result<(), Fault> {
        let horizon = problem.horizon;
        let times = match times {
            Times::Listed(times) => within("output.times", times, horizon)?,
            Times::Linear(_) | Times::Log(_) if horizon == 0.0 => vec![0.0],
            Times::Linear(points) => spread(points, horizon, |index, last| horizon * index / last),
            Times::Log(points) => {
                let start = self.start(problem)?;
                let geometric = spread(points - 1, horizon, |index, last| start * (horizon / start).powf(index / last));
                [vec![0.0], geometric].concat()
            }
        };
        *problem = Problem { times, ..problem.clone() };
        problem.times.dedup();
        Ok(())
    }

    fn start(&mut self, problem: &Problem) -> Result<f64, Fault> {
        let field = match self.get("output.start") {
            Some(field) => field,
            None => self.or("output.start", study::first_change(problem)?.min(problem.horizon / 10.0)),
        };
        let early = Some(field.positive()?).filter(|&start| start < problem.horizon);
        early.ok_or_else(|| field.is_not(&format!("before the horizon, {}", problem.horizon), "lower it, or remove it"))
    }
}

/// `count` times, of which the last is exactly the horizon and the others are `time(index, last index)`.
fn spread(count: usize, horizon: f64, time: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    (0..count - 1).map(|index| time(index as f64, (count - 1) as f64).min(horizon)).chain([horizon]).collect()
}

/// The times, of which none may pass the horizon by more than the rounding of steps × step.
pub fn within(key: &'static str, times: Vec<f64>, horizon: f64) -> Result<Vec<f64>, Refusal> {
    if let Some(late) = times.iter().find(|&&time| time > horizon * (1.0 + 1e-12)) {
        let remedy = "train for longer, or drop the late times; `output.points` and `output.keep` also take a count";
        return Err(Refusal::new(key, format!("{late} is after the horizon, {horizon}"), remedy));
    }
    Ok(times.into_iter().map(|time| time.min(horizon)).collect())
}

pub fn listed(field: &Field) -> Result<Vec<f64>, Fault> {
    let mut last = f64::NEG_INFINITY;
    let later = |entry: &Field| match entry.non_negative()? {
        time if time > last => {
            last = time;
            Ok(time)
        }
        _ => Err(entry.is_not(&format!("later than {last}"), "list the times in increasing order, once each")),
    };
    field.list(1..=MOST_TIMES, later)
}
