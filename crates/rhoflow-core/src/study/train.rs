//! `sgd`: the loop that steps the trainer, observes it, reports progress, saves and stops.

use super::checks::{self, Claim, Failure};
use super::compare::{Coupling, CouplingState};
use super::divergence::{Health, Watch};
use super::evaluate::{Exact, Judge, Judges, Verdict, check_on_fresh_inputs};
use super::plan::{Scheme, Summary, finite_dim};
use super::record::{Recorder, record_movement, restore_units};
use super::{SECOND, default_step, second};
use crate::model::{Batch, Cloud, Network, Precision, Problem};
use crate::outcome::{Run, Status};
use crate::solver::Stop;
use crate::solver::sgd::{Iterate, Trainer, sample_work, trainer};
use crate::{Monitor, Refusal};
use serde::{Deserialize, Serialize};
use std::time::Instant;

const MOST_STEPS: f64 = 1e15;
/// The work of one of the looks that find where a run blew up.
const LOOK: f64 = 0.002 * SECOND;

/// All that a run of SGD needs to go on as if it had never stopped.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    /// At the end of a block.
    iterate: Iterate,
    run: Run,
    arrays: crate::outcome::Arrays,
    pub(super) coupling: Option<CouplingState>,
}

impl Checkpoint {
    /// The steps taken.
    pub fn steps(&self) -> u64 {
        self.iterate.steps
    }
}

/// Trains the network by SGD.
pub fn sgd(problem: &Problem, monitor: &dyn Monitor) -> Result<Run, Refusal> {
    let training = Training::new(problem, monitor)?;
    Ok(training.run(&training.start(), None, monitor.restore(), monitor))
}

/// A run of SGD, with its step settled.
pub struct Training<'a> {
    pub problem: &'a Problem,
    summary: Summary,
    dim: usize,
    pub h: f64,
    pub total: u64,
    /// The output times, as numbers of steps.
    pub outputs: Vec<u64>,
    started: Instant,
}

impl<'a> Training<'a> {
    pub fn new(problem: &'a Problem, monitor: &dyn Monitor) -> Result<Self, Refusal> {
        let started = Instant::now();
        let summary = summary(problem)?;
        let h = problem.sgd.step.map_or_else(|| default_step(problem, None, monitor), Ok)?;
        let total = (problem.horizon / h).round();
        if total > MOST_STEPS || (total == 0.0 && problem.horizon > 0.0) {
            let message =
                format!("a step of {h:e} takes {:.3e} steps to reach t = {}", problem.horizon / h, problem.horizon);
            return Err(Refusal::new("train.step", message, format!("choose one that takes from 1 to {MOST_STEPS:e}")));
        }
        let chosen = if problem.sgd.step.is_none() { " (the default)" } else { "" };
        monitor.announce(&format!("sgd: {total} steps of size {h:e}{chosen}"));
        let outputs = problem.times.iter().map(|t| (t / h).round().min(total) as u64).collect();
        Ok(Self { started, ..Self::with_step(problem, summary, h, total as u64, outputs)? })
    }

    pub fn with_step(
        problem: &'a Problem,
        summary: Summary,
        h: f64,
        total: u64,
        mut outputs: Vec<u64>,
    ) -> Result<Self, Refusal> {
        outputs.dedup();
        Ok(Self { problem, summary, dim: finite_dim(problem)?, h, total, outputs, started: Instant::now() })
    }

    /// The same steps on another problem with the same data.
    pub fn of<'b>(&self, problem: &'b Problem) -> Training<'b> {
        Training { problem, summary: self.summary.clone(), outputs: Vec::new(), ..*self }
    }

    pub fn scale(&self) -> f64 {
        self.summary.scale
    }

    /// The network after `steps` steps, or the first that is found not to be finite. `None` if the run is cancelled.
    pub fn reach(&self, trainer: &mut dyn Trainer, steps: u64, monitor: &dyn Monitor) -> Option<Iterate> {
        let slice = ((0.05 * SECOND / self.step_work()) as u64).max(trainer.block());
        while trainer.is_finite() && trainer.steps() + trainer.block() <= steps && !monitor.cancelled() {
            trainer.advance(steps.min((trainer.steps() + slice).next_multiple_of(trainer.block())));
        }
        (!monitor.cancelled()).then(|| trainer.at(if trainer.is_finite() { steps } else { trainer.steps() }))
    }

    /// The time after `steps` steps, without the dust that rounding leaves in 3 × 0.1.
    pub fn time(&self, steps: u64) -> f64 {
        let t = steps as f64 * self.h;
        format!("{t:.14e}").parse().unwrap_or(t)
    }

    pub fn times(&self) -> Vec<f64> {
        self.outputs.iter().map(|&steps| self.time(steps)).collect()
    }

    pub fn start(&self) -> Cloud {
        self.problem.init.neurons(self.dim, self.problem.sgd.seed)
    }

    fn exact(&self) -> Exact<'a> {
        exact_risk(self.problem, &self.summary)
    }

    /// The work of one step.
    pub fn step_work(&self) -> f64 {
        let width = self.problem.init.width();
        match self.problem.sgd.batch {
            Batch::Size(size) => size as f64 * sample_work(self.problem, width, self.dim),
            Batch::Full => self.exact().work(width),
        }
    }

    /// Calls `body` with a trainer.
    pub fn with_trainer<R>(
        &self,
        start: &Cloud,
        resumed: Option<&Iterate>,
        monitor: &dyn Monitor,
        body: impl FnOnce(&mut dyn Trainer) -> R,
    ) -> R {
        let exact = (self.problem.sgd.batch == Batch::Full).then(|| self.exact());
        let force = |neurons: &Cloud| {
            exact.as_ref().expect("only full batches ask").settle(neurons).0.force(neurons.view(), None)
        };
        body(&mut *trainer(self.problem, self.h, start, resumed, (&force, monitor)))
    }

    /// Trains from `start`, or from where an earlier run stopped, with the twins alongside if there is a `coupling`.
    pub fn run(
        &self,
        start: &Cloud,
        coupling: Option<&mut Coupling>,
        resumed: Option<Checkpoint>,
        monitor: &dyn Monitor,
    ) -> Run {
        let (problem, count) = (self.problem, self.outputs.len());
        // Recording costs at most what training does, and the last risk, which matters most, gets a quarter of that.
        let budget = (0.8 * self.total as f64 * self.step_work()).max(second(problem));
        // One verdict cannot be interrupted, so it stays short.
        let judges = |budget: f64| Judges::new(problem, &self.summary, start.count(), budget.min(SECOND));
        let (iterate, run) = resumed.map(|saved| (saved.iterate, Run { arrays: saved.arrays, ..saved.run })).unzip();
        let cheap = judges(LOOK).training;
        let mut observer = Observer {
            training: self,
            start,
            watch: Watch::new(self, start, &cheap, monitor),
            latest: None,
            failure: None,
            judges: judges(0.75 * budget / count.max(1) as f64),
            last_judges: &|| judges(budget * (0.75 / count as f64).max(0.25)),
            recorder: Recorder::new(problem, &self.summary, problem.data.population(), count),
            coupling,
            run: run.unwrap_or_default(),
            slice: (0.2 * SECOND / self.step_work()) as u64,
            monitor,
        };
        let outcome = self.with_trainer(start, iterate.as_ref(), monitor, |trainer| {
            let outcome = observer.train(trainer);
            observer.finish(trainer, outcome)
        });

        let status = outcome.err().map_or(Status::Ok, Status::from).max(observer.run.status);
        let mut run = Run {
            status,
            scale: self.summary.scale,
            step: Some(self.h),
            method: self.describe(&observer.judges),
            ..observer.run
        };
        if status == Status::Diverged {
            let safe =
                default_step(problem, None, monitor).unwrap_or(self.h).min(super::step::round_down(self.h / 4.0));
            let t = self.time(run.steps.unwrap_or(0));
            run.notes.push(format!(
                "SGD diverged at t = {t}, in step {}: the step {:e} is too large. Try `train.step = {safe:e}`.",
                run.steps.unwrap_or(0),
                self.h
            ));
        }
        restore_units(&mut run, problem);
        Run { seconds: self.started.elapsed().as_secs_f64(), ..run }
    }

    fn describe(&self, judges: &Judges) -> String {
        let precision = if self.problem.sgd.precision == Precision::F32 { "f32" } else { "f64" };
        let steps = match self.problem.sgd.batch {
            Batch::Size(size) => format!("SGD with batch {size}"),
            Batch::Full => format!("gradient descent on {}", self.exact().describe()),
        };
        format!(
            "{} neurons; {steps}, in {precision}; the risk is {}",
            self.problem.init.width(),
            judges.training.describe()
        )
    }
}

/// The summary of what the network trains on.
pub fn summary(problem: &Problem) -> Result<Summary, Refusal> {
    finite_dim(problem)?;
    Summary::new(problem, problem.data.fresh())
}

/// The exact risk of what the network trains on.
pub fn exact_risk<'a>(problem: &'a Problem, summary: &Summary) -> Exact<'a> {
    Exact::new(Scheme::full(problem, summary, problem.data.fresh()), summary.scale, problem.init.width(), 0.2 * SECOND)
}

struct Observer<'s, 'a, 'c> {
    training: &'s Training<'a>,
    start: &'s Cloud,
    watch: Watch<'s, 'a>,
    /// The steps and the risk at the latest output.
    latest: Option<(u64, f64)>,
    failure: Option<Failure>,
    judges: Judges<'a>,
    last_judges: &'s dyn Fn() -> Judges<'a>,
    recorder: Recorder<'a>,
    coupling: Option<&'s mut Coupling<'c>>,
    run: Run,
    /// The steps between two looks at the monitor.
    slice: u64,
    monitor: &'s dyn Monitor,
}

impl<'a> Observer<'_, 'a, '_> {
    fn train(&mut self, trainer: &mut dyn Trainer) -> Result<(), Stop> {
        while let Some(&output) = self.training.outputs.get(self.run.t.len()) {
            let next = self.coupling.as_ref().map_or(output, |coupling| coupling.next_stop(output));
            self.advance(trainer, next)?;
            let iterate = trainer.at(next);
            let verdict = (next == output).then(|| self.judge(&iterate.neurons));
            if let Some((verdict, _)) = &verdict
                && self.watch.see(&iterate, verdict.risk) == Health::Hopeless
            {
                self.latest = Some((next, verdict.risk));
                return Err(Stop::Diverged);
            }
            let t = self.training.time(next);
            if let Some(Err(stop)) = self.coupling.as_mut().map(|coupling| {
                coupling.visit(self.training.problem.dynamics.clock.elapsed(t), &iterate, next == output)
            }) {
                self.save(trainer);
                return Err(stop);
            }
            if let Some((verdict, last)) = verdict {
                self.latest = Some((next, verdict.risk));
                last.as_ref().unwrap_or(&self.judges).record(&mut self.run, verdict, &iterate.neurons);
                self.recorder.record(
                    &mut self.run,
                    t,
                    &self.training.problem.space().reduce_cloud(&iterate.neurons),
                    None,
                );
                record_movement(&mut self.run, &iterate.neurons, self.start);
                if self.run.t.len() == self.training.outputs.len() {
                    self.failure = self.check(&last.as_ref().unwrap_or(&self.judges).training, &iterate.neurons);
                }
            }
        }
        self.advance(trainer, self.training.total)?;
        self.monitor.progress("sgd", 1.0);
        Ok(())
    }

    fn judge(&self, neurons: &Cloud) -> (Verdict, Option<Judges<'a>>) {
        let is_last = self.run.t.len() + 1 == self.training.outputs.len();
        let last = (is_last && !self.judges.are_exact()).then(self.last_judges);
        (last.as_ref().unwrap_or(&self.judges).training.verdict(neurons), last)
    }

    /// Checks the last risk: a sample against the scale, and a formula against a sample.
    fn check(&self, judge: &Judge, neurons: &Cloud) -> Option<Failure> {
        let Training { problem, summary, total, .. } = self.training;
        if let Some(sample) = judge.sample() {
            return checks::zero_predictor_on(summary, sample);
        }
        let claim = Claim { risk: *self.run.risk.last()?, error: 3.0 * self.run.risk_error.last()? };
        let budget = (0.01 * *total as f64 * self.training.step_work()).max(LOOK);
        check_on_fresh_inputs(problem, summary, problem.data.fresh()?, neurons, (claim, budget))
    }

    /// Settles how the run ended, and keeps the weights unless it blew up.
    fn finish(&mut self, trainer: &mut dyn Trainer, outcome: Result<(), Stop>) -> Result<(), Stop> {
        let seen = self.latest.map_or(0, |(steps, _)| steps);
        if outcome == Err(Stop::Diverged) {
            return self.end_at(self.watch.onset_step(trainer.steps().max(seen)));
        }
        let end = trainer.at(if outcome.is_ok() { self.training.total } else { trainer.steps() });
        let known = self.latest.filter(|&(steps, _)| steps == end.steps).map(|(_, risk)| risk);
        if outcome.is_ok()
            && let Some(step) = self.watch.blow_up_before(&end, known)
        {
            return self.end_at(step);
        }
        self.run.steps = Some(end.steps);
        self.run.arrays.weights =
            Some(Network::from_columns(end.neurons.theta.view(), self.training.problem.init.has_bias()));
        self.run.fail(self.failure.take());
        if end.widening.steps > 0 {
            let steps = end.widening.steps;
            self.run.notes.push(format!(
                "{steps} of the steps were taken in f64, since f32 would have rounded their updates away."
            ));
        }
        outcome
    }

    /// Ends the run at the step in which it blew up.
    fn end_at(&mut self, step: u64) -> Result<(), Stop> {
        self.run.truncate(self.training.outputs.partition_point(|&output| output <= step));
        self.run.steps = Some(step);
        Err(Stop::Diverged)
    }

    /// Takes the whole blocks up to `steps`, a slice at a time.
    fn advance(&mut self, trainer: &mut dyn Trainer, steps: u64) -> Result<(), Stop> {
        loop {
            self.monitor.progress("sgd", trainer.steps() as f64 / self.training.total.max(1) as f64);
            if !trainer.is_finite() {
                return Err(Stop::Diverged);
            }
            let cancelled = self.monitor.cancelled();
            if cancelled || self.monitor.wants_checkpoint() {
                self.save(trainer);
            }
            match () {
                () if cancelled => return Err(Stop::Interrupted),
                () if trainer.steps() + trainer.block() > steps => return Ok(()),
                () => trainer.advance(steps.min(trainer.steps() + self.slice.max(trainer.block()))),
            }
        }
    }

    fn save(&self, trainer: &mut dyn Trainer) {
        // Before the first step there is nothing to lose, and an interruption may have cut the preparations short.
        if trainer.steps() == 0 {
            return;
        }
        let (run, arrays) = (Run { arrays: Default::default(), ..self.run.clone() }, self.run.arrays.clone());
        let coupling = self.coupling.as_ref().map(|coupling| coupling.state().clone());
        self.monitor.save(Checkpoint { iterate: trainer.at(trainer.steps()), run, arrays, coupling });
    }
}
