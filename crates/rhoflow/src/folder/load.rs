//! Reads a folder back.

use super::JobManifest;
use super::names::{ENCODING, RESULT, SETTINGS};
use super::parts::{self, DENSITY, LAW, ORIGIN, SNAPSHOTS, WEIGHTS};
use crate::arrays::{Arrays, Flaw};
use crate::stamp::{REMEDY, check_stamp, damaged};
use crate::sweep::Swept;
use crate::{Command, Error, Experiment, Outcome, Record};
use rhoflow_core::outcome::Solver;
use std::fs;
use std::path::Path;

impl Record {
    /// Everything that a [`crate::Folder`] saved. Of its files only `result.json` and `experiment.toml` must be there.
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let mut outcome = outcome(folder)?;
        let read = |name: &str| {
            let path = folder.join(name);
            path.exists().then(|| Arrays::read(&path)).transpose().map_err(|flaw| flawed(&path, flaw))
        };
        let misfit = |name: &str| damaged(&folder.join(name), "its arrays do not fit together");
        let snapshots = read(SNAPSHOTS)?.unwrap_or_default();
        for (solver, run) in &mut outcome.runs {
            run.arrays.snapshots = parts::snapshots(&snapshots, solver.name()).ok_or_else(|| misfit(SNAPSHOTS))?;
            if *solver == Solver::Limit {
                let density = |arrays| parts::density(arrays).ok_or_else(|| misfit(DENSITY));
                run.arrays.density = read(DENSITY)?.map(density).transpose()?;
                run.arrays.law = read(LAW)?.map(|arrays| parts::law(&arrays).ok_or_else(|| misfit(LAW))).transpose()?;
            } else {
                let network = |name: &str| {
                    read(name)?
                        .map(|arrays| arrays.weights().map_err(|flaw| flawed(&folder.join(name), flaw)))
                        .transpose()
                };
                (run.arrays.weights, run.arrays.origin) = (network(WEIGHTS)?, network(ORIGIN)?);
            }
        }
        let settings = Experiment::load(&folder.join(SETTINGS))?;
        let path = folder.join(ENCODING);
        let encoding = fs::read(&path).ok().map(|bytes| serde_json::from_slice(&bytes));
        let encoding = encoding.transpose().map_err(|error| damaged(&path, error))?;
        let name = JobManifest::read(folder).map_or_else(|| settings.name().to_owned(), |manifest| manifest.name);
        Ok(Self { name, settings, outcome, encoding })
    }
}

/// `result.json`, without its arrays.
pub fn outcome(folder: &Path) -> Result<Outcome, Error> {
    let path = folder.join(RESULT);
    let bytes = fs::read(&path).map_err(|error| {
        Error::input(format!("cannot read {}: {error}", path.display()), "give the folder that a run wrote")
    })?;
    check_stamp(&path, &bytes)?;
    let outcome: Outcome = serde_json::from_slice(&bytes).map_err(|error| damaged(&path, error))?;
    if Command::of(&outcome).map_or_else(|| Swept::of(&outcome).is_some(), |command| command.is_whole(&outcome)) {
        return Ok(outcome);
    }
    Err(damaged(&path, format!("it is not a whole result of the command {:?}", outcome.command)))
}

fn flawed(path: &Path, flaw: Flaw) -> Error {
    Error::input(format!("{} {}", path.display(), flaw.message), REMEDY)
}
