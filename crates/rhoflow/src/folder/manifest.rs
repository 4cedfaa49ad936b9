//! `job.json`, which says whose folder this is, and is enough to do the work again.

use super::names::MANIFEST;
use crate::sealed::digest;
use crate::stamp::{FORMAT, check_stamp, damaged};
use crate::sweep::Design;
use crate::{Command, Error, Experiment, Job, Record, job};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// What a folder is claimed for: made from a [`Job`], a [`crate::sweep::Sweep`] or a [`crate::Work`].
#[derive(Clone, Serialize, Deserialize)]
pub struct JobManifest {
    format: u64,
    version: String,
    pub(super) name: String,
    #[serde(flatten)]
    pub(super) command: Command,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) sweep: Option<Design>,
    /// Whether each seed of that sweep has its own training set.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) draws_data: bool,
    /// The text of the experiment, before any solver's choice.
    pub(super) settings: String,
    /// A hash of the data and the arrays.
    pub(super) inputs: String,
    /// Holds the arrays.
    #[serde(skip)]
    pub(super) experiment: Experiment,
}

impl From<&Job> for JobManifest {
    fn from(job: &Job) -> Self {
        Self::new(job.settings(), job.command(), None, job.inputs())
    }
}

impl JobManifest {
    pub(crate) fn new(experiment: &Experiment, command: Command, sweep: Option<Design>, inputs: u64) -> Self {
        let (version, name) = (env!("CARGO_PKG_VERSION").to_owned(), experiment.name().to_owned());
        let (settings, inputs) = (experiment.to_toml(), format!("{inputs:016x}"));
        Self {
            format: FORMAT,
            version,
            name,
            command,
            sweep,
            draws_data: false,
            settings,
            inputs,
            experiment: experiment.clone(),
        }
    }

    pub(crate) fn drawing_data(self, draws_data: bool) -> Self {
        Self { draws_data, ..self }
    }

    /// The one in a folder, if it can be read.
    pub fn read(folder: &Path) -> Option<Self> {
        Self::parse(&std::fs::read(folder.join(MANIFEST)).ok()?, folder).ok()
    }

    /// For a record that has none: that of the job which repeats it.
    pub fn of(Record { settings, outcome, encoding, .. }: &Record) -> Result<Self, Error> {
        let lost = || Error::input(format!("the {} has lost its {MANIFEST}", outcome.command), "copy its folder");
        let command = Command::of(outcome).ok_or_else(lost)?;
        Ok(Self::new(settings, command, None, job::inputs(settings, encoding.as_ref())))
    }

    pub(super) fn parse(bytes: &[u8], folder: &Path) -> Result<Self, Error> {
        let path = folder.join(MANIFEST);
        check_stamp(&path, bytes)?;
        serde_json::from_slice(bytes).map_err(|error| damaged(&path, error))
    }

    pub(super) fn kind(&self) -> &'static str {
        if self.sweep.is_some() { "sweep" } else { self.command.name() }
    }

    /// Equal for the same command on the same settings and inputs.
    pub(super) fn fingerprint(&self) -> u64 {
        let parts = (&self.command, &self.sweep, &self.settings, &self.inputs);
        digest(&serde_json::to_vec(&parts).expect("every key is a string")) ^ u64::from(self.draws_data)
    }

    /// Whether the fingerprints are equal, or would be if neither named a table by a link to it.
    pub(super) fn is_for_the_work_of(&self, other: &Self) -> bool {
        self.with_links_resolved().fingerprint() == other.with_links_resolved().fingerprint()
    }

    fn with_links_resolved(&self) -> Self {
        let Ok(mut settings) = self.settings.parse::<toml::Table>() else { return self.clone() };
        for key in ["path", "test"] {
            if let Some(toml::Value::String(path)) = settings.get_mut("data").and_then(|data| data.get_mut(key))
                && let Ok(target) = std::fs::canonicalize(&path)
            {
                *path = target.display().to_string();
            }
        }
        Self { settings: settings.to_string(), ..self.clone() }
    }

    pub(super) fn differs_only_in_inputs(&self, other: &Self) -> bool {
        self.inputs != other.inputs && Self { inputs: other.inputs.clone(), ..self.clone() }.is_for_the_work_of(other)
    }
}
