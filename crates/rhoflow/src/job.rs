//! One command on one experiment: checked, and ready to run.

use crate::{Command, Encoding, Error, Experiment, Record};
use rhoflow_core::model::{Data, Problem};
use rhoflow_core::outcome::Run;
use rhoflow_core::study::{self, Checkpointer, LimitSolution};
use rhoflow_core::{Monitor, Note, NoteKind, Status};
use std::hash::Hasher;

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
        command
            .check()
            .map_err(|refusal| Error::input(format!("{}: {}", refusal.key, refusal.message), refusal.remedy))?;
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
        self.command.footprint(&self.problem).total() + data
    }

    /// The output times, once SGD has moved them to its steps.
    pub(crate) fn times(&self) -> Result<Vec<f64>, Error> {
        self.command.times(&self.problem).map_err(|refusal| self.settings.refuse(refusal))
    }

    /// Runs on the current rayon pool.
    pub fn run(&self, monitor: &dyn Checkpointer) -> Result<Record, Error> {
        self.run_using(None, monitor)
    }

    /// The same, where a comparison's limit may be solved already.
    pub(crate) fn run_using(&self, limit: Option<&LimitSolution>, monitor: &dyn Checkpointer) -> Result<Record, Error> {
        let mut outcome = study::run(&*self.command, &self.problem, limit, monitor)
            .map_err(|refusal| self.settings.refuse(refusal))?;
        let on_data: Vec<Note> =
            self.encoding.iter().flat_map(|encoding| &encoding.notes).map(|text| NoteKind::Remark.note(text)).collect();
        let own = outcome.runs.is_empty().then_some(&mut outcome.notes);
        for notes in outcome.runs.iter_mut().map(|(_, run)| &mut run.notes).chain(own) {
            notes.splice(..0, on_data.clone());
        }
        let mut settings = self.settings.clone();
        // A stop before the first step may have cut the choice of the step short.
        let has_begun = |run: &Run| run.status != Status::Interrupted || run.steps > Some(0);
        if let Some(step) = outcome.runs.iter().find_map(|(_, run)| run.step.filter(|_| has_begun(run))) {
            settings.fill("train.step", step);
        }
        for (key, value) in self.command.chosen(&self.problem, &outcome) {
            settings.replace(key, toml::Value::try_from(value).expect("TOML has every number"))?;
        }
        // The limit and the flow may choose different tolerances, which one key could not repeat.
        let mut tolerances: Vec<f64> = outcome.runs.iter().filter_map(|(_, run)| run.tolerance).collect();
        tolerances.dedup();
        if let [tolerance] = tolerances[..] {
            settings.fill("solver.tolerance", tolerance);
        }
        Ok(Record { name: self.name().to_owned(), settings, outcome, encoding: self.encoding.clone(), sweep: None })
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
