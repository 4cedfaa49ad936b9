//! SGD on a problem, with its step settled.

use crate::measure::ExactRisk;
use crate::model::{Batch, Cloud, Precision, Problem, Update};
use crate::numerics::parallel::SECOND;
use crate::potential::Summary;
use crate::solver::sgd::{Iterate, Trainer, reduced_sample_work, sample_work, trainer};
use crate::{Monitor, Refusal};
use std::time::Instant;

pub struct Training<'a> {
    pub problem: &'a Problem,
    pub summary: Summary,
    pub dim: usize,
    pub h: f64,
    pub total: u64,
    /// The output times, as numbers of steps.
    pub outputs: Vec<u64>,
    pub started: Instant,
}

impl<'a> Training<'a> {
    pub fn with_step(
        problem: &'a Problem,
        summary: Summary,
        h: f64,
        total: u64,
        mut outputs: Vec<u64>,
    ) -> Result<Self, Refusal> {
        outputs.dedup();
        Ok(Self { problem, summary, dim: problem.finite_dim()?, h, total, outputs, started: Instant::now() })
    }

    /// The same steps on another problem with the same data.
    pub fn of<'b>(&self, problem: &'b Problem) -> Training<'b> {
        Training { problem, summary: self.summary.clone(), outputs: Vec::new(), ..*self }
    }

    /// The network after `steps` steps, or the first that is found not to be finite. `None` if the run is cancelled.
    pub fn reach(&self, trainer: &mut dyn Trainer, steps: u64, monitor: &dyn Monitor) -> Option<Iterate> {
        let slice = ((0.05 * SECOND / self.step_work()) as u64).max(trainer.block());
        while trainer.is_finite() && trainer.steps() + trainer.block() <= steps && !monitor.cancelled() {
            trainer.advance(steps.min((trainer.steps() + slice).next_multiple_of(trainer.block())));
        }
        (!monitor.cancelled()).then(|| trainer.at(if trainer.is_finite() { steps } else { trainer.steps() }))
    }

    pub fn time(&self, steps: u64) -> f64 {
        time_after(steps, self.h)
    }

    pub fn times(&self) -> Vec<f64> {
        self.outputs.iter().map(|&steps| self.time(steps)).collect()
    }

    pub fn start(&self) -> Cloud {
        self.problem.start()
    }

    fn exact(&self) -> ExactRisk {
        ExactRisk::of_training(self.problem, &self.summary)
    }

    /// The work of one step.
    pub fn step_work(&self) -> f64 {
        let width = self.problem.init.width();
        match self.problem.sgd.batch {
            Batch::Size(size) if self.problem.sgd.frame.is_some() => {
                size as f64 * reduced_sample_work(self.problem, width)
            }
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

    pub fn describe(&self, risk: &str) -> String {
        let precision = if self.problem.sgd.precision == Precision::F32 { "f32" } else { "f64" };
        let steps = match (self.problem.sgd.batch, self.problem.optimizer.update) {
            (Batch::Size(size), _) if self.problem.sgd.frame.is_some() => {
                format!("SGD with batch {size}, in the span of the neurons")
            }
            (Batch::Size(size), Update::Plain) => format!("SGD with batch {size}"),
            (Batch::Size(size), update) => format!("{}, on batches of {size}", update.name()),
            (Batch::Full, Update::Plain) => format!("gradient descent on {}", self.exact().describe()),
            (Batch::Full, update) => format!("{}, on {}", update.name(), self.exact().describe()),
        };
        format!("{} neurons; {steps}, in {precision}; the risk is {risk}", self.problem.init.width(),)
    }
}

/// The summary of what the network trains on.
pub fn summary(problem: &Problem) -> Result<Summary, Refusal> {
    problem.finite_dim()?;
    Summary::new(problem, problem.data.training())
}

/// The time after so many steps of size h, without the dust that rounding leaves in 3 × 0.1.
pub fn time_after(steps: u64, h: f64) -> f64 {
    let t = steps as f64 * h;
    format!("{t:.14e}").parse().unwrap_or(t)
}
