//! A run's folder: claimed before the work starts, written atomically, and read back by [`Record::load`].

mod claim;
mod curves;
mod directory;
mod lease;
mod load;
mod manifest;
mod mark;
mod names;
mod parts;
mod progress;
mod reopen;
mod store;

pub(crate) use claim::make_numbered;
pub use manifest::JobManifest;
pub(crate) use names::{REPORT, TASKS};
pub use reopen::Reopened;

use crate::sweep::Swept;
use crate::{Error, Outcome, Record};
use claim::Claim;
use names::CHECKPOINT;
use rhoflow_core::outcome::Status;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

/// A folder that one job or sweep may write to. If it is renamed the work follows it, and if it is removed the work
/// moves to a new one.
pub struct Folder {
    manifest: JobManifest,
    /// Where it was at first, as an absolute path.
    origin: PathBuf,
    home: Mutex<Home>,
}

struct Home {
    claim: Claim,
    /// Whether this is the new one.
    is_refuge: bool,
}

impl Folder {
    /// Takes a folder that is new, is empty, or holds this same work.
    pub fn claim(path: &Path, work: impl Into<JobManifest>) -> Result<Self, Error> {
        let manifest = work.into();
        Ok(Self::new(Claim::new(path, &manifest)?, manifest))
    }

    /// Takes the first free folder `NAME-COMMAND-1`, `NAME-COMMAND-2`, … under `parent`.
    pub fn fresh(parent: &Path, work: impl Into<JobManifest>) -> Result<Self, Error> {
        let manifest = work.into();
        Ok(Self::new(Claim::fresh(parent, &format!("{}-{}", manifest.name, manifest.kind()), &manifest)?, manifest))
    }

    fn new(claim: Claim, manifest: JobManifest) -> Self {
        let path = claim.lease.directory.path();
        let origin = path.canonicalize().unwrap_or(path);
        Self { manifest, origin, home: Mutex::new(Home { claim, is_refuge: false }) }
    }

    /// Where it is now.
    pub fn path(&self) -> PathBuf {
        self.home().claim.lease.directory.path()
    }

    /// Lets go of it, so that it can be resumed, and says where it is.
    pub fn leave(self) -> PathBuf {
        self.home().claim.settle();
        self.path()
    }

    pub fn manifest(&self) -> &JobManifest {
        &self.manifest
    }

    pub(crate) fn name(&self) -> &str {
        &self.manifest.name
    }

    /// Writes the record, unless it was interrupted and the folder holds more of the same job. Says whether it did.
    pub fn save(&self, record: &Record) -> Result<bool, Error> {
        let is_partial = record.outcome.status == Status::Interrupted;
        let further =
            |earlier: Outcome| earlier.status != Status::Interrupted || extent(&earlier) > extent(&record.outcome);
        self.write(|Claim { lease, .. }| {
            if is_partial && load::outcome(&lease.directory.path()).is_ok_and(further) {
                return Ok(false);
            }
            record.store(&lease.directory)?;
            if !is_partial {
                // One that stays does no harm.
                let _ = lease.directory.remove(CHECKPOINT);
            }
            Ok(true)
        })
    }

    /// Fails if the work had to move, so that nobody takes what is now under the old name for its result.
    pub fn check_in_place(&self) -> Result<(), Error> {
        if !self.home().is_refuge {
            return Ok(());
        }
        let reason = format!("it was removed during the work, which is kept in {} instead", self.path().display());
        Err(Error::writing(&self.origin)(io::Error::new(ErrorKind::NotFound, reason)))
    }

    fn home(&self) -> MutexGuard<'_, Home> {
        self.home.lock().expect("no holder panics")
    }

    /// Does `act` in the folder or, if that is gone before it is done, in a new one.
    fn write<T>(&self, act: impl Fn(&Claim) -> Result<T, Error>) -> Result<T, Error> {
        let mut home = self.home();
        home.claim.settle();
        if home.claim.lease.is_valid() {
            let done = act(&home.claim);
            if home.claim.lease.is_valid() {
                return done;
            }
        }
        *home = Home { claim: self.refuge()?, is_refuge: true };
        home.claim.settle();
        act(&home.claim)
    }

    /// A new folder as near to the first as can be. The old name may be another run's by now.
    fn refuge(&self) -> Result<Claim, Error> {
        let stem = format!("{}-rescued", self.origin.file_name().unwrap_or_default().display());
        let under = |parent: &Path| Claim::fresh(parent, &stem, &self.manifest);
        let nearest = self.origin.ancestors().skip(1).find(|parent| parent.is_dir());
        nearest.and_then(|parent| under(parent).ok()).map_or_else(|| under(&std::env::temp_dir()), Ok)
    }
}

/// How far the work got: in times, or in a sweep's runs.
fn extent(outcome: &Outcome) -> usize {
    outcome.times().len() + Swept::runs_in(outcome).len()
}
