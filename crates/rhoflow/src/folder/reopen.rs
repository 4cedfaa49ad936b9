//! Takes up the work that a folder was claimed for.

use super::claim::Claim;
use super::names::{CHECKPOINT, MANIFEST, RESULT};
use super::{Folder, JobManifest, load};
use crate::sweep::Design;
use crate::{Error, Experiment, Record, Work};
use rhoflow_core::Monitor;
use rhoflow_core::outcome::Status;
use std::path::Path;

/// What there is to resume.
pub enum Reopened {
    Finished(Box<Record>),
    Unfinished(Box<Folder>, Work),
}

impl Folder {
    /// Finished work needs no right to write. Unfinished work is refused if its data has changed since.
    pub fn reopen(path: &Path, monitor: &dyn Monitor) -> Result<Reopened, Error> {
        let claimed = match Claim::again(path) {
            Err(error @ Error::Input(_)) => return Err(error),
            claimed => claimed,
        };
        if path.join(RESULT).exists() && load::outcome(path)?.status != Status::Interrupted {
            let record = Record::load(path)?;
            if let Ok((Claim { lease, .. }, _)) = &claimed {
                // What follows `result.json` in saving is done again. The result is whole without it.
                let _ = record.store_report(&lease.directory);
                let _ = lease.directory.remove(CHECKPOINT);
            }
            return Ok(Reopened::Finished(record.into()));
        }
        let (claim, mut manifest) = claimed?;
        let work = manifest.work(path, monitor)?;
        manifest.experiment = JobManifest::from(&work).experiment;
        Ok(Reopened::Unfinished(Self::new(claim, manifest).into(), work))
    }
}

impl JobManifest {
    /// The work again, with its data read afresh.
    fn work(&self, folder: &Path, monitor: &dyn Monitor) -> Result<Work, Error> {
        let experiment = Experiment::parse(&self.settings, &folder.join(MANIFEST))?.resumed();
        let design = self.sweep.clone().map(|design| Design { shares_data: !self.draws_data, ..design });
        let work = Work::new(&experiment, self.command, design, monitor)?;
        if Self::from(&work).inputs == self.inputs {
            return Ok(work);
        }
        let path = experiment.table().get("data").and_then(|data| data.get("path")?.as_str());
        let source = path.map(|path| format!(", such as {path},")).unwrap_or_default();
        let message = format!("a data file{source} has changed since the run in {} began", folder.display());
        Err(Error::input(message, "put the earlier data back, or start a new run in another folder"))
    }
}
