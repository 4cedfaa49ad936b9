//! One command on one experiment: checked, and ready to run.

use crate::{Encoding, Error, Experiment, Outcome, Record};
use rhoflow_core::model::{Data, Problem};
use rhoflow_core::outcome::{Run, Status};
use rhoflow_core::study::{self, Contrast, Goal, LimitSolution, Solver, With};
use rhoflow_core::{Monitor, Unwatched};
use serde::{Deserialize, Serialize};
use std::hash::Hasher;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "lowercase")]
pub enum Command {
    Limit,
    Sgd,
    Flow,
    Compare(Contrast),
    Width(Goal),
}

impl Command {
    pub fn name(self) -> &'static str {
        match self {
            Self::Limit => "limit",
            Self::Sgd => "sgd",
            Self::Flow => "flow",
            Self::Compare(_) => "compare",
            Self::Width(_) => "width",
        }
    }

    pub(crate) fn takes_steps(self) -> bool {
        self.solvers().contains(&Solver::Sgd)
    }

    fn check(self) -> Result<(), Error> {
        match self {
            Self::Width(Goal { within, .. }) if !(within > 0.0 && within.is_finite()) => {
                let remedy = "give the distance in the risk's own units, such as a twentieth of the first risk";
                Err(Error::input(format!("--within: {within} is not a positive number"), remedy))
            }
            Self::Width(Goal { confidence, .. }) if !(confidence > 0.0 && confidence < 1.0) => {
                Err(Error::input(format!("--confidence: {confidence} is not between 0 and 1"), "write 90% as 0.9"))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn solvers(self) -> &'static [Solver] {
        match self {
            Self::Limit | Self::Width(_) => &[Solver::Limit],
            Self::Sgd => &[Solver::Sgd],
            Self::Flow => &[Solver::Flow],
            Self::Compare(Contrast { with: With::Sgd, .. }) => &[Solver::Limit, Solver::Sgd],
            Self::Compare(Contrast { with: With::Flow, .. }) => &[Solver::Limit, Solver::Flow],
        }
    }
}

pub struct Job {
    command: Command,
    problem: Problem,
    /// With its defaults filled in, but for those that the solvers choose.
    settings: Experiment,
    encoding: Option<Encoding>,
}

impl Job {
    /// Checks every setting, reads the files that they name, and refuses what cannot fit in memory.
    pub fn new(experiment: &Experiment, command: Command, monitor: &dyn Monitor) -> Result<Self, Error> {
        command.check()?;
        let (problem, settings, encoding) = experiment.resolve(command, monitor)?;
        Ok(Self { command, problem, settings, encoding })
    }

    pub fn command(&self) -> Command {
        self.command
    }

    pub fn name(&self) -> &str {
        self.settings.name()
    }

    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// With data from a file: a hash of what was read, which changes if the file's data does.
    pub fn data_digest(&self) -> Option<&str> {
        self.encoding.as_ref().map(|encoding| encoding.digest.as_str())
    }

    pub(crate) fn settings(&self) -> &Experiment {
        &self.settings
    }

    pub(crate) fn inputs(&self) -> u64 {
        inputs(&self.settings, self.encoding.as_ref())
    }

    /// About the most bytes that it holds at once, its own copy of the data included.
    pub(crate) fn memory(&self) -> f64 {
        let data = if let Data::Finite(set) = &self.problem.data { 16.0 * set.training.x.len() as f64 } else { 0.0 };
        self.command.memory(&self.problem) + data
    }

    /// The output times, once SGD has moved them to its steps.
    pub(crate) fn times(&self) -> Result<Vec<f64>, Error> {
        let contrast = Contrast { with: if self.command.takes_steps() { With::Sgd } else { With::Flow }, terms: false };
        study::compared_times(&self.problem, contrast, &Unwatched).map_err(|refusal| self.settings.refuse(refusal))
    }

    /// Runs on the current rayon pool.
    pub fn run(&self, monitor: &dyn Monitor) -> Result<Record, Error> {
        self.run_using(None, monitor)
    }

    /// The same, where a comparison's limit may be solved already.
    pub(crate) fn run_using(&self, limit: Option<&LimitSolution>, monitor: &dyn Monitor) -> Result<Record, Error> {
        let outcome = match self.command {
            Command::Limit => study::limit(&self.problem, monitor).map(Outcome::Limit),
            Command::Sgd => study::sgd(&self.problem, monitor).map(Outcome::Sgd),
            Command::Flow => study::flow(&self.problem, monitor).map(Outcome::Flow),
            Command::Compare(contrast) => {
                study::compare_using(&self.problem, contrast, limit, monitor).map(Box::new).map(Outcome::Compare)
            }
            Command::Width(goal) => study::width(&self.problem, goal, monitor).map(Box::new).map(Outcome::Width),
        };
        let mut outcome = outcome.map_err(|refusal| self.settings.refuse(refusal))?;
        for (_, run) in outcome.runs_mut() {
            run.notes.splice(..0, self.encoding.iter().flat_map(|encoding| encoding.notes.clone()));
        }
        let (mut settings, runs) = (self.settings.clone(), outcome.runs());
        // A stop before the first step may have cut the choice of the step short.
        let has_begun = |run: &Run| run.status != Status::Interrupted || run.steps > Some(0);
        if let Some(step) = runs.iter().find_map(|(_, run)| run.step.filter(|_| has_begun(run))) {
            settings.fill("train.step", step);
        }
        if let Outcome::Width(sizing) = &mut outcome {
            sizing.notes.splice(..0, self.encoding.iter().flat_map(|encoding| encoding.notes.clone()));
            if let Some((width, step)) = sizing.width.zip(sizing.step) {
                settings.replace("network.width", width as i64)?;
                settings.replace("train.time", self.problem.horizon)?;
                settings.fill("train.step", step);
            }
        }
        // The limit and the flow may choose different tolerances, which one key could not repeat.
        let mut tolerances: Vec<f64> = outcome.runs().iter().filter_map(|(_, run)| run.tolerance).collect();
        tolerances.dedup();
        if let [tolerance] = tolerances[..] {
            settings.fill("solver.tolerance", tolerance);
        }
        Ok(Record { name: self.name().to_owned(), settings, outcome, encoding: self.encoding.clone() })
    }
}

/// A hash of the data and the arrays, which is the same in every release.
pub fn inputs(settings: &Experiment, encoding: Option<&Encoding>) -> u64 {
    let mut hasher = twox_hash::XxHash64::default();
    hasher.write(encoding.map_or("", |encoding| &encoding.digest).as_bytes());
    let values = settings.files().flat_map(|(_, arrays)| &arrays.0).flat_map(|(_, array)| array);
    values.for_each(|value| hasher.write(&value.to_le_bytes()));
    hasher.finish()
}
