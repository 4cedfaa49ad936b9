//! Whatever a folder can hold: one job, or a sweep of them.

use crate::folder::JobManifest;
use crate::sweep::{Design, Sweep};
use crate::{Command, Error, Experiment, Folder, Job, Record};
use rhoflow_core::Monitor;
use rhoflow_core::study::Checkpointer;

pub enum Work {
    Job(Box<Job>),
    Sweep(Box<Sweep>),
}

impl Work {
    /// A sweep of the command if there is a design, and otherwise one job.
    pub fn new(
        experiment: &Experiment,
        command: Command,
        design: Option<Design>,
        monitor: &dyn Monitor,
    ) -> Result<Self, Error> {
        if let Some(design) = design {
            return Ok(Self::Sweep(Sweep::new(experiment, command, design, monitor)?.into()));
        }
        let job = Job::new(experiment, command, monitor)?;
        // With `train.steps`, reading the settings chooses the default step, and a stop may have cut that short.
        let is_stated = experiment.stated("train", "step").is_some();
        if job.problem().sgd.step.is_some() && !is_stated {
            Error::unless_stopped(monitor)?;
        }
        Ok(Self::Job(job.into()))
    }

    /// Runs on the current rayon pool. With a folder it goes on from what is kept there, and keeps its own progress.
    pub fn run(self, folder: Option<&Folder>, monitor: &dyn Checkpointer) -> Result<Record, Error> {
        let record = match (self, folder) {
            (Self::Job(job), None) => job.run(monitor),
            (Self::Job(job), Some(folder)) => folder.with_checkpoints(&job, monitor),
            (Self::Sweep(sweep), _) => sweep.run(folder, monitor),
        }?;
        Ok(Record { name: folder.map_or(record.name, |folder| folder.name().to_owned()), ..record })
    }
}

impl From<&Work> for JobManifest {
    fn from(work: &Work) -> Self {
        match work {
            Work::Job(job) => (&**job).into(),
            Work::Sweep(sweep) => (&**sweep).into(),
        }
    }
}
