//! What a folder keeps of unfinished work: SGD's checkpoint, and the finished tasks of a sweep.

use super::claim::Claim;
use super::names::CHECKPOINT;
use super::{Folder, store};
use crate::sealed::{seal, unseal};
use crate::{Error, Job, Record};
use rhoflow_core::Monitor;
use rhoflow_core::study::{Checkpoint, Checkpointer};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::ErrorKind;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

/// The first wait for a checkpoint, which doubles up to the second.
const WAITS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(4)];
/// Training lasts at least this many times as long as the checkpoint before it took.
const THRIFT: u32 = 100;
/// The seconds that a byte of weights is taken to need, until a checkpoint has been timed.
const BYTE: f64 = 5e-9;

impl Folder {
    /// Writes a value, marked as this job's.
    pub(crate) fn keep(&self, name: &str, value: &impl Serialize) -> Result<(), Error> {
        self.write(|Claim { lease, fingerprint, .. }| {
            let missing =
                name.split_once('/').map(|(parent, _)| parent).filter(|parent| !lease.directory.holds(parent));
            let ready =
                missing.map_or(Ok(()), |parent| lease.directory.make(parent)).and_then(|()| lease.sync_manifest());
            ready.map_err(|error| Error::writing(&lease.directory.path().join(name))(error))?;
            store::write_bytes(&lease.directory, name, seal(&(fingerprint, value)))
        })
    }

    pub(crate) fn kept<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        let Claim { lease, fingerprint, .. } = &self.home().claim;
        if !lease.is_valid() {
            return Ok(None);
        }
        let path = lease.directory.path().join(name);
        let (subject, remedy) =
            (path.display().to_string(), "remove that file, and the work that it held is done again");
        let bytes = match lease.directory.read(name) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|source| Error::System { action: format!("read {subject}"), source })?,
        };
        match unseal::<(u64, T)>(&bytes, &subject, remedy)? {
            (owner, value) if owner == *fingerprint => Ok(Some(value)),
            _ => Err(Error::input(format!("{subject} belongs to another run"), remedy)),
        }
    }

    /// Runs the job from the folder's checkpoint, and saves new ones. A checkpoint that cannot be written ends it.
    pub(crate) fn with_checkpoints(&self, job: &Job, monitor: &dyn Monitor) -> Result<Record, Error> {
        let restored: Option<Checkpoint> = self.kept(CHECKPOINT)?;
        restored.iter().for_each(|saved| monitor.announce(&format!("going on from step {}", saved.steps())));
        let cost = Duration::from_secs_f64(BYTE * job.command().footprint(job.problem()).checkpoint);
        let pace = Pace { wait: WAITS[0], due: Instant::now() + WAITS[0].max(THRIFT * cost), asked: None };
        let (restored, pace, failure) = (Mutex::new(restored), Mutex::new(pace), OnceLock::new());
        let keeper = Keeper { folder: self, monitor, restored, pace, failure };
        let record = job.run(&keeper);
        keeper.failure.into_inner().map_or(record, Err)
    }
}

struct Keeper<'a> {
    folder: &'a Folder,
    monitor: &'a dyn Monitor,
    restored: Mutex<Option<Checkpoint>>,
    pace: Mutex<Pace>,
    failure: OnceLock<Error>,
}

struct Pace {
    wait: Duration,
    due: Instant,
    /// When the checkpoint that is being made was asked for.
    asked: Option<Instant>,
}

impl Monitor for Keeper<'_> {
    fn progress(&self, stage: &str, done: f64) {
        self.monitor.progress(stage, done);
    }

    fn announce(&self, message: &str) {
        self.monitor.announce(message);
    }

    fn cancelled(&self) -> bool {
        self.failure.get().is_some() || self.monitor.cancelled()
    }

    fn wants_tracers(&self) -> bool {
        self.monitor.wants_tracers()
    }
}

impl Checkpointer for Keeper<'_> {
    fn wants_checkpoint(&self) -> bool {
        let mut pace = self.pace.lock().expect("no holder panics");
        pace.asked = Some(Instant::now()).filter(|&now| now >= pace.due);
        pace.asked.is_some()
    }

    fn save(&self, checkpoint: Checkpoint) {
        // Before the first step there is nothing to lose, and what was chosen may have been cut short by a stop.
        if checkpoint.steps() > 0
            && self.failure.get().is_none()
            && let Err(error) = self.folder.keep(CHECKPOINT, &checkpoint)
        {
            self.failure.get_or_init(|| error);
        }
        let mut pace = self.pace.lock().expect("no holder panics");
        let cost = pace.asked.take().map_or(Duration::ZERO, |asked| asked.elapsed());
        pace.wait = WAITS[1].min(2 * pace.wait);
        pace.due = Instant::now() + pace.wait.max(THRIFT * cost);
    }

    fn restore(&self) -> Option<Checkpoint> {
        self.restored.lock().expect("no holder panics").take()
    }
}
