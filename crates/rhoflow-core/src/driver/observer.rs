//! The loop that steps a trainer, observes it, reports progress, saves and stops.

use super::checks::{self, Claim};
use super::divergence::{Health, Watch};
use super::evaluators::Evaluators;
use super::step::{default_step, round_down};
use super::training::Training;
use crate::measure::{Observation, Recorder, RiskEstimate, RiskEvaluator, Setting};
use crate::model::Cloud;
use crate::numerics::parallel::SECOND;
use crate::outcome::{Kept, Run};
use crate::solver::sgd::{Iterate, Trainer};
use crate::{Monitor, Note, NoteKind, Status, Stop};

/// The work of one of the looks that find where a run blew up, and that between two looks at the monitor.
const LOOK: f64 = 0.002 * SECOND;
const SLICE: f64 = 0.2 * SECOND;
/// Recording takes this share of what training does, and the last risk, which matters most, at least this share of that.
const RECORDING: f64 = 0.8;
const LAST_SHARE: f64 = 0.25;

const ON_A_SAMPLE: &str = "a is the best on a fixed sample of the inputs, and the risk is taken on others.";
const NO_WEIGHTS: &str = "There are too many weights to draw or to keep: the start has its overlaps drawn, and only the snapshots hold the neurons.";

/// What goes along with a run of SGD: it may see the network between the outputs, and it keeps the checkpoints.
pub trait Companion {
    /// The step at which it must next see the network, on the way to an `output`.
    fn next_stop(&self, output: u64) -> u64;

    fn visit(&mut self, elapsed: f64, iterate: &Iterate, is_output: bool) -> Result<(), Stop>;

    fn wants_checkpoint(&self) -> bool;

    fn save(&self, iterate: Iterate, run: Run);
}

/// Trains from `start`, or from where an earlier run was saved.
pub fn train(
    training: &Training,
    start: &Cloud,
    resumed: Option<(Iterate, Run)>,
    companion: &mut dyn Companion,
    monitor: &dyn Monitor,
) -> Run {
    let (Training { problem, summary, h, .. }, times) = (training, training.outputs.len());
    let work = training.work();
    let (budget, each) = ((RECORDING * work).max(problem.side_budget()), (1.0 - LAST_SHARE) / times.max(1) as f64);
    // One estimate cannot be interrupted, so it stays short.
    let budgets = [each, each.max(LAST_SHARE)].map(|share| (share * budget).min(SECOND));
    let evaluator = |budget: f64| Evaluators::new(training, budget);
    let ((iterate, run), cheap) = (resumed.unzip(), evaluator(LOOK));
    let setting = Setting {
        problem,
        summary,
        summaries: &training.summaries,
        plan: None,
        is_search: false,
        sources: start.count(),
        times,
        work: work / times as f64,
        budgets: budgets.map(RiskEvaluator::test_budget),
    };
    let mut observer = Observer {
        training,
        start,
        watch: Watch::new(training, start, &cheap, monitor),
        latest: None,
        failure: None,
        evaluator: evaluator(budgets[0]),
        last_evaluator: &|| evaluator(budgets[1]),
        recorder: Recorder::new(setting).at_times(&training.times()),
        companion,
        run: run.unwrap_or_default(),

        monitor,
    };
    let outcome = training.with_trainer(start, iterate.as_ref(), monitor, |trainer| {
        let outcome = observer.train(trainer);
        observer.finish(trainer, outcome)
    });
    let status = outcome.err().map_or(Status::Ok, Status::from).max(observer.run.status);
    let method = training.describe(&observer.evaluator.at(training.total).describe());
    let mut run = Run {
        status,
        scale: summary.scale,
        step: (!problem.has_stages() && problem.horizon > 0.0).then_some(*h),
        method,
        ..observer.run
    };
    if status == Status::Diverged {
        run.notes.push(NoteKind::Remark.note(advise(training, run.steps.unwrap_or(0), monitor)));
    }
    run.notes.extend(training.solves_on_sample().then(|| NoteKind::Approximation.note(ON_A_SAMPLE)));
    observer.recorder.finish(&mut run);
    run.restore_units(problem.data.label_unit());
    Run { seconds: training.started.elapsed().as_secs_f64(), ..run }
}

/// What to say of a run that diverged in this step.
fn advise(training: &Training, steps: u64, monitor: &dyn Monitor) -> String {
    let (problem, index) = (training.problem, training.problem.stage_of_step(steps.saturating_sub(1)));
    let (stage, t) = (&problem.in_stages()[index], training.time(steps));
    let h = problem.step_of(stage, training.h);
    let safe = default_step(stage, None, monitor).unwrap_or(h).min(round_down(h / 4.0));
    let key = if problem.has_stages() { format!("train.stages.{index}.step") } else { "train.step".to_owned() };
    format!("SGD diverged at t = {t}, in step {steps}: the step {h:e} is too large. Try `{key} = {safe:e}`.")
}

struct Observer<'a> {
    training: &'a Training<'a>,
    start: &'a Cloud,
    watch: Watch<'a, 'a>,
    /// The steps and the risk at the latest output.
    latest: Option<(u64, f64)>,
    failure: Option<Note>,
    evaluator: Evaluators<'a>,
    last_evaluator: &'a dyn Fn() -> Evaluators<'a>,
    recorder: Recorder<'a>,
    companion: &'a mut dyn Companion,
    run: Run,

    monitor: &'a dyn Monitor,
}

impl Observer<'_> {
    fn train(&mut self, trainer: &mut dyn Trainer) -> Result<(), Stop> {
        let Training { problem, outputs, total, .. } = self.training;
        while let Some(&output) = outputs.get(self.run.t.len()) {
            let next = self.companion.next_stop(output);
            self.advance(trainer, next)?;
            let (iterate, t) = (trainer.at(next), self.training.time(next));
            let is_last = next == output && self.run.t.len() + 1 == outputs.len();
            let last = (is_last && !self.evaluator.at(next).is_exact()).then(self.last_evaluator);
            let estimate =
                (next == output).then(|| last.as_ref().unwrap_or(&self.evaluator).estimate(next, &iterate.neurons));
            if let Some(RiskEstimate { risk, .. }) = estimate
                && self.watch.see(&iterate, risk) == Health::Hopeless
            {
                self.latest = Some((next, risk));
                return Err(Stop::Diverged);
            }
            self.companion
                .visit(problem.optimizer.clock.elapsed(t), &iterate, next == output)
                .inspect_err(|_| self.save(trainer))?;
            let (Some(estimate), law) = (&estimate, &iterate.neurons) else { continue };
            self.latest = Some((next, estimate.risk));
            self.run.risk.push(estimate.risk);
            self.run.risk_error.push(estimate.error);
            let (reduced, model) = (&problem.space().reduce_cloud(law), problem.model(law, self.start));
            if self.recorder.keeps_next(&self.run) {
                self.run.arrays.kept.push(Kept { t, weights: self.training.network(law), law: None });
            }
            self.recorder.record(
                &mut self.run,
                &Observation {
                    t,
                    is_last,
                    start: self.start,
                    inexactness: 0.0,
                    law,
                    reduced,
                    condensed: problem.is_linearized.then_some(&model),
                    path: None,
                    estimate: Some(estimate),
                },
            );
            if is_last {
                self.failure = self.check(last.as_ref().unwrap_or(&self.evaluator).at(next), t, &model);
            }
        }
        self.advance(trainer, *total)?;
        self.monitor.progress("sgd", 1.0);
        Ok(())
    }

    /// Checks the last risk: a sample against the scale, and a formula against a sample.
    fn check(&self, evaluator: &RiskEvaluator, t: f64, neurons: &Cloud) -> Option<Note> {
        let stage = self.training.problem.stage_at(t);
        let (problem, summary) = (&self.training.problem.in_stages()[stage], &self.training.summaries[stage]);
        if let Some(sample) = evaluator.sample() {
            return checks::zero_predictor_on(summary, sample);
        }
        let claim = Claim { risk: *self.run.risk.last()?, error: 3.0 * self.run.risk_error.last()? };
        let budget = (0.01 * self.training.work()).max(LOOK);
        checks::network_on_fresh_inputs(
            problem,
            summary,
            problem.data.training().population()?,
            neurons,
            (claim, budget),
        )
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
        self.keep_weights(&end.neurons);
        checks::record(&mut self.run, self.failure.take());
        if end.widening.steps > 0 {
            let steps = end.widening.steps;
            self.run.notes.push(NoteKind::Remark.note(format!(
                "{steps} of the steps were taken in f64, since f32 would have rounded their updates away."
            )));
        }
        outcome
    }

    fn keep_weights(&mut self, neurons: &Cloud) {
        self.run.arrays.weights = self.training.network(neurons);
        self.run.arrays.origin =
            self.training.problem.is_linearized.then(|| self.training.network(self.start)).flatten();
        if self.run.arrays.weights.is_none() {
            self.run.notes.push(NoteKind::Remark.note(NO_WEIGHTS));
        }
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
            if cancelled || self.companion.wants_checkpoint() {
                self.save(trainer);
            }
            if cancelled {
                return Err(Stop::Interrupted);
            }
            if trainer.steps() + trainer.block() > steps {
                return Ok(());
            }
            trainer.advance(steps.min(self.training.after_work(trainer, SLICE)));
        }
    }

    /// Before the first step there is nothing to lose, and an interruption may have cut the preparations short.
    fn save(&self, trainer: &mut dyn Trainer) {
        if trainer.steps() > 0 {
            self.companion.save(trainer.at(trainer.steps()), self.run.clone());
        }
    }
}
