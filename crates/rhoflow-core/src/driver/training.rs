//! SGD on a problem, with its step settled.

use super::stages::{InStages, StageForces};
use crate::model::{Batch, Cloud, Network, Precision, Problem, Update};
use crate::numerics::parallel::SECOND;
use crate::potential::Summary;
use crate::solver::sgd::{ExactForce, Iterate, Trainer, reduced_sample_work, sample_work, trainer};
use crate::{Monitor, Refusal};
use std::borrow::Cow;
use std::sync::OnceLock;
use std::time::Instant;

pub struct Training<'a> {
    pub problem: &'a Problem,
    /// The first stage's, with the largest scale of any.
    pub summary: Summary,
    pub summaries: Vec<Summary>,
    /// Stages have steps of their own.
    pub h: f64,
    pub total: u64,
    /// The output times, as numbers of steps.
    pub outputs: Vec<u64>,
    pub started: Instant,
    /// The work of a step in each stage, and the start of a tangent model.
    works: OnceLock<Vec<f64>>,
    origin: OnceLock<Cloud>,
}

impl<'a> Training<'a> {
    pub fn with_step(
        problem: &'a Problem,
        mut summary: Summary,
        h: f64,
        total: u64,
        mut outputs: Vec<u64>,
    ) -> Result<Self, Refusal> {
        problem.finite_dim()?;
        if problem.in_stages().iter().any(|stage| stage.optimizer.is_a_optimal && stage.has_noisy_steps()) {
            let message = "a is at its optimum for all the data, but b or w would step on a part of it";
            return Err(Refusal::new(
                "train.rate.a",
                message,
                "set `batch = \"full\"`, or freeze w and b with the rate 0",
            ));
        }
        let of_stage =
            |stage: usize| if stage == 0 { Ok(summary.clone()) } else { self::summary(&problem.in_stages()[stage]) };
        let summaries: Vec<Summary> = problem.by_task(of_stage).into_iter().collect::<Result<_, _>>()?;
        summary.scale = summaries.iter().map(|stage| stage.scale).fold(0.0, f64::max);
        outputs.dedup();
        let (started, works, origin) = (Instant::now(), OnceLock::new(), OnceLock::new());
        Ok(Self { problem, summary, summaries, h, total, outputs, started, works, origin })
    }

    /// The same steps on another problem with the same data.
    pub fn of<'b>(&self, problem: &'b Problem) -> Training<'b> {
        let (summary, summaries) = (self.summary.clone(), self.summaries.clone());
        Training {
            problem,
            summary,
            summaries,
            outputs: Vec::new(),
            works: self.works.clone(),
            origin: self.origin.clone(),
            ..*self
        }
    }

    /// The network after `steps` steps, or the first that is found not to be finite. `None` if the run is cancelled.
    pub fn reach(&self, trainer: &mut dyn Trainer, steps: u64, monitor: &dyn Monitor) -> Option<Iterate> {
        while trainer.is_finite() && trainer.steps() + trainer.block() <= steps && !monitor.cancelled() {
            trainer.advance(steps.min(self.after_work(trainer, 0.05 * SECOND).next_multiple_of(trainer.block())));
        }
        (!monitor.cancelled()).then(|| trainer.at(if trainer.is_finite() { steps } else { trainer.steps() }))
    }

    /// How far a trainer comes with this much work: a block at least, and else not beyond its stage.
    pub fn after_work(&self, trainer: &dyn Trainer, work: f64) -> u64 {
        let (steps, stage) = (trainer.steps(), self.problem.stage_of_step(trainer.steps()));
        let end = self.problem.in_stages().get(stage + 1).map_or(u64::MAX, |next| next.before.steps);
        steps.saturating_add((work / self.works()[stage]) as u64).min(end).max(steps + trainer.block())
    }

    pub fn time(&self, steps: u64) -> f64 {
        self.problem.time_after(steps, self.h)
    }

    pub fn times(&self) -> Vec<f64> {
        self.outputs.iter().map(|&steps| self.time(steps)).collect()
    }

    pub fn start(&self) -> Cloud {
        self.problem.start()
    }

    /// Its `neurons`, as a risk is taken of them.
    pub fn model<'c>(&self, neurons: &'c Cloud) -> Cow<'c, Cloud> {
        if self.problem.is_linearized {
            self.problem.model(neurons, self.origin.get_or_init(|| self.start()))
        } else {
            Cow::Borrowed(neurons)
        }
    }

    /// Its `neurons` as weights in the whole space, unless those are too many.
    pub fn network(&self, neurons: &Cloud) -> Option<Network> {
        let (layout, has_bias) = (self.problem.layout(), self.problem.init.has_bias());
        match &self.problem.sgd.frame {
            Some(frame) => frame.expand(neurons).map(|theta| Network::from_columns(theta.view(), layout, has_bias)),
            None => Some(Network::from_columns(neurons.theta.view(), layout, has_bias)),
        }
    }

    fn forces(&self) -> Vec<StageForces<'a>> {
        self.problem
            .in_stages()
            .iter()
            .zip(&self.summaries)
            .map(|(stage, summary)| StageForces::new(stage, summary, self.problem.step_of(stage, self.h)))
            .collect()
    }

    fn works(&self) -> &[f64] {
        let (width, dim) = (self.problem.init.width(), self.problem.data.dim().value() as usize);
        let of_stage = |forces: StageForces| match forces.problem.sgd.batch {
            _ if forces.is_still() => 1.0,
            Batch::Size(size) if self.problem.sgd.frame.is_some() => {
                size as f64 * reduced_sample_work(forces.problem, width)
            }
            Batch::Size(size) => size as f64 * sample_work(forces.problem, width, dim),
            Batch::Full => forces.work(width),
        };
        self.works.get_or_init(|| self.forces().into_iter().map(of_stage).collect())
    }

    /// The work of one step, in the last stage.
    pub fn step_work(&self) -> f64 {
        self.works()[self.summaries.len() - 1]
    }

    /// The work of all its steps.
    pub fn work(&self) -> f64 {
        let steps = |stage: &Problem| if self.problem.has_stages() { stage.steps() } else { self.total };
        self.problem.in_stages().iter().zip(self.works()).map(|(stage, work)| steps(stage) as f64 * work).sum()
    }

    /// Calls `body` with a trainer.
    pub fn with_trainer<R>(
        &self,
        start: &Cloud,
        resumed: Option<&Iterate>,
        monitor: &dyn Monitor,
        body: impl FnOnce(&mut dyn Trainer) -> R,
    ) -> R {
        let stages = self.forces();
        let closures = Vec::from_iter(stages.iter().map(|stage| move |neurons: &Cloud| stage.force(neurons, start)));
        if !self.problem.has_stages() && !self.problem.optimizer.is_a_optimal {
            return body(&mut *trainer(self.problem, self.h, start, resumed, (&closures[0], monitor)));
        }
        let stages = stages.iter().zip(closures.iter().map(|force| force as ExactForce)).collect();
        body(&mut InStages::new(self.problem, stages, start, resumed, monitor))
    }

    pub fn describe(&self, risk: &str) -> String {
        let of_stage = |forces: StageForces| {
            let (stage, exact) = (forces.problem, || forces.describe());
            let precision = if stage.sgd.precision == Precision::F32 { "f32" } else { "f64" };
            let steps = match (stage.sgd.batch, stage.optimizer.update) {
                _ if forces.is_still() => return format!("least squares in a, on {}", exact()),
                (Batch::Size(size), _) if stage.sgd.frame.is_some() => {
                    format!("SGD with batch {size}, in the span of the neurons")
                }
                (Batch::Size(size), Update::Plain) => format!("SGD with batch {size}"),
                (Batch::Size(size), update) => format!("{}, on batches of {size}", update.name()),
                (Batch::Full, Update::Plain) => format!("gradient descent on {}", exact()),
                (Batch::Full, update) => format!("{}, on {}", update.name(), exact()),
            };
            format!(
                "{steps}{}, in {precision}",
                if stage.optimizer.is_a_optimal { ", with a at its optimum" } else { "" }
            )
        };
        let mut stages = Vec::from_iter(self.forces().into_iter().map(of_stage));
        stages.dedup();
        let model = if self.problem.is_linearized { ", linearised at their start" } else { "" };
        format!("{} neurons{model}; {}; the risk is {risk}", self.problem.init.width(), stages.join("; then "))
    }

    /// Whether an a is solved for on a sample of the population.
    pub fn solves_on_sample(&self) -> bool {
        self.forces().iter().any(StageForces::solves_on_sample)
    }
}

/// The summary of what the network trains on.
pub fn summary(problem: &Problem) -> Result<Summary, Refusal> {
    problem.finite_dim()?;
    Summary::new(problem, problem.data.training())
}
