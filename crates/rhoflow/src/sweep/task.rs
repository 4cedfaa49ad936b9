//! One piece of a sweep, as it travels to a worker and back.

use super::design::value;
use crate::sealed::{digest, seal, unseal};
use crate::{Command, Error, Experiment, Job, Outcome};
use rhoflow_core::Monitor;
use rhoflow_core::model::Problem;
use rhoflow_core::outcome::Arrays;
use rhoflow_core::study::{self, Checkpointer, LimitSolution};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

const REMEDY: &str = "install the same version of rhoflow on every worker";

/// A hash of a blob's contents.
pub type BlobKey = u64;

/// What many tasks share, and what therefore travels apart from them. Clones share their contents.
#[derive(Clone, Default)]
pub struct Blobs(HashMap<BlobKey, Arc<Blob>>);

#[derive(Serialize, Deserialize)]
enum Blob {
    /// With its files in memory.
    Experiment(Box<Experiment>),
    Limit(Box<LimitSolution>),
}

impl Blobs {
    pub fn holds(&self, key: BlobKey) -> bool {
        self.0.contains_key(&key)
    }

    pub fn to_bytes(&self, key: BlobKey) -> Result<Vec<u8>, Error> {
        Ok(seal(&(key, self.0.get(&key).ok_or_else(|| absent(key))?)))
    }

    /// Adds what [`Blobs::to_bytes`] gave.
    pub fn receive(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let (key, blob) = unseal(bytes, "a blob", REMEDY)?;
        self.0.insert(key, blob);
        Ok(())
    }

    pub(super) fn add_experiment(&mut self, experiment: Experiment) -> BlobKey {
        let mut hasher = twox_hash::XxHash64::default();
        experiment.hash(&mut hasher);
        self.0.insert(hasher.finish(), Blob::Experiment(experiment.into()).into());
        hasher.finish()
    }

    pub(super) fn add_limit(&mut self, limit: LimitSolution) -> BlobKey {
        let key = digest(&seal(&limit));
        self.0.insert(key, Blob::Limit(limit.into()).into());
        key
    }

    pub(super) fn experiment(&self, key: BlobKey) -> Result<&Experiment, Error> {
        if let Some(Blob::Experiment(held)) = self.0.get(&key).map(Arc::as_ref) { Ok(held) } else { Err(absent(key)) }
    }

    fn limit(&self, key: BlobKey) -> Result<&LimitSolution, Error> {
        if let Some(Blob::Limit(held)) = self.0.get(&key).map(Arc::as_ref) { Ok(held) } else { Err(absent(key)) }
    }
}

fn absent(key: BlobKey) -> Error {
    Error::input(format!("the blob {key:016x} is not here"), "send the worker each blob that its task needs")
}

/// With the place of its point among the combinations, and for a limit or a run that of its seed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Purpose {
    Step(usize),
    Limit(usize, u64),
    Run(usize, u64),
}

/// It needs no disk, and gives the same bits wherever the build and the kind of processor are the same.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub(super) purpose: Purpose,
    pub(super) command: Command,
    pub(super) experiment: BlobKey,
    /// Keys to change in the experiment, with their values in TOML.
    pub(super) changes: Vec<(String, String)>,
    pub(super) limit: Option<BlobKey>,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub(super) purpose: Purpose,
    /// `None` if the task was stopped.
    pub(super) product: Option<Product>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Product {
    Step(f64),
    Limit(Box<LimitSolution>),
    /// Without its arrays.
    Run(Box<Outcome>),
    /// With `output.keep`: the same, and the arrays of each solver.
    Kept(Box<Outcome>, Vec<Arrays>),
}

impl Task {
    pub fn needs(&self) -> impl Iterator<Item = BlobKey> + use<> {
        [self.experiment].into_iter().chain(self.limit)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        seal(self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        unseal(bytes, "a task", REMEDY)
    }

    pub(super) fn job(&self, blobs: &Blobs, monitor: &dyn Monitor) -> Result<Job, Error> {
        let mut experiment = blobs.experiment(self.experiment)?.clone();
        self.changes.iter().try_for_each(|(key, text)| experiment.replace(key, value(text)))?;
        Job::new(&experiment, self.command, &Muted(&|| monitor.cancelled()))
    }

    /// Runs on the current rayon pool. The monitor is only asked whether to stop.
    pub fn run(&self, blobs: &Blobs, monitor: &dyn Monitor) -> Result<Answer, Error> {
        let (job, muted) = (self.job(blobs, monitor)?, &Muted(&|| monitor.cancelled()));
        let refuse = |refusal| job.settings().refuse(refusal);
        let product = match self.purpose {
            Purpose::Step(_) => Product::Step(study::default_step(job.problem(), None, muted).map_err(refuse)?),
            Purpose::Limit(..) => {
                let aligned = Problem { times: job.times()?, ..job.problem().clone() };
                Product::Limit(LimitSolution::new(&aligned, muted).map_err(refuse)?.into())
            }
            Purpose::Run(..) => {
                let mut outcome = job.run_using(self.limit.map(|key| blobs.limit(key)).transpose()?, muted)?.outcome;
                let arrays = outcome.runs.iter_mut().map(|(_, run)| std::mem::take(&mut run.arrays)).collect();
                if job.problem().recording.keep.is_empty() {
                    Product::Run(outcome.into())
                } else {
                    Product::Kept(outcome.into(), arrays)
                }
            }
        };
        Ok(Answer { purpose: self.purpose, product: (!monitor.cancelled()).then_some(product) })
    }
}

impl Answer {
    pub fn to_bytes(&self) -> Vec<u8> {
        seal(self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        unseal(bytes, "a task's answer", REMEDY)
    }
}

/// A monitor that shows nothing, and stops when the function says so.
pub(super) struct Muted<'a>(pub &'a (dyn Fn() -> bool + Sync));

impl Checkpointer for Muted<'_> {}

impl Monitor for Muted<'_> {
    fn cancelled(&self) -> bool {
        self.0()
    }

    fn wants_tracers(&self) -> bool {
        false
    }
}
