//! Reads a folder back.

use super::JobManifest;
use super::names::{ENCODING, RESULT, SETTINGS};
use super::parts::{self, DENSITY, KEPT, LAW, ORIGIN, RUNS, SNAPSHOTS, WEIGHTS};
use crate::arrays::{Arrays, Flaw};
use crate::stamp::{REMEDY, check_stamp, damaged};
use crate::sweep::Swept;
use crate::{Command, Error, Experiment, Outcome, Record, SweepParts};
use rhoflow_core::outcome::{Run, Solver};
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
        attach(&mut outcome, folder, &mut |name| read(name))?;
        let manifest = JobManifest::read(folder);
        let sweep = match Swept::runs_in(&outcome).len() {
            _ if outcome.command != "sweep" => None,
            count => {
                let mut files = parts::grouped(read(RUNS)?.unwrap_or_default());
                let of_run = |index: usize| {
                    let mut run = Swept::run_in(&outcome, index).ok_or_else(|| misfit(RUNS))?.result;
                    attach(&mut run, folder, &mut |name| {
                        Ok(files.remove(&format!("{index}/{}", name.trim_end_matches(".npz"))))
                    })?;
                    Ok(run.runs.into_iter().map(|(solver, run)| (solver, run.arrays)).collect())
                };
                let count = if folder.join(RUNS).exists() { count } else { 0 };
                let arrays = (0..count).map(of_run).collect::<Result<_, Error>>()?;
                Some(SweepParts { design: manifest.as_ref().and_then(|manifest| manifest.sweep.clone()), arrays })
            }
        };
        let settings = Experiment::load(&folder.join(SETTINGS))?;
        let path = folder.join(ENCODING);
        let encoding = fs::read(&path).ok().map(|bytes| serde_json::from_slice(&bytes));
        let encoding = encoding.transpose().map_err(|error| damaged(&path, error))?;
        let name = manifest.map_or_else(|| settings.name().to_owned(), |manifest| manifest.name);
        Ok(Self { name, settings, outcome, encoding, sweep })
    }
}

/// Gives each run the arrays that `read` finds under the name of each file.
fn attach(
    outcome: &mut Outcome,
    folder: &Path,
    read: &mut dyn FnMut(&str) -> Result<Option<Arrays>, Error>,
) -> Result<(), Error> {
    let misfit = |name: &str| damaged(&folder.join(name), "its arrays do not fit together");
    let snapshots = parts::grouped(read(SNAPSHOTS)?.unwrap_or_default());
    let mut kept = parts::grouped(read(KEPT)?.unwrap_or_default());
    for (solver, Run { arrays, .. }) in &mut outcome.runs {
        arrays.snapshots = parts::snapshots(&snapshots, *solver).ok_or_else(|| misfit(SNAPSHOTS))?;
        arrays.kept = parts::kept(&mut kept, *solver).ok_or_else(|| misfit(KEPT))?;
        if *solver == Solver::Limit {
            arrays.density =
                read(DENSITY)?.map(|arrays| parts::density(arrays).ok_or_else(|| misfit(DENSITY))).transpose()?;
            arrays.law = read(LAW)?.map(|arrays| parts::law(&arrays).ok_or_else(|| misfit(LAW))).transpose()?;
        } else {
            let mut network = |name: &str| {
                read(name)?.map(|arrays| arrays.weights().map_err(|flaw| flawed(&folder.join(name), flaw))).transpose()
            };
            (arrays.weights, arrays.origin) = (network(WEIGHTS)?, network(ORIGIN)?);
        }
    }
    Ok(())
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
