//! One process's sole right to write to a folder.

use super::directory::Directory;
use super::mark::Mark;
use super::names::MANIFEST;
use super::{JobManifest, store};
use crate::Error;
use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::Path;
use std::time::Duration;

/// Two processes that leave their marks at once both give way, and each tries again after a pause of its own.
const TRIES: u32 = 4;
const LONGEST_PAUSE_MS: u32 = 23;

pub struct Lease {
    pub directory: Directory,
    /// `job.json`, locked if the file system can.
    manifest: File,
    mark: Mark,
}

impl Lease {
    /// `None` if there is no manifest, and none may be created.
    pub fn take(path: &Path, create: bool) -> Result<Option<Self>, Error> {
        let manifest = match File::options().read(true).write(true).create(create).open(path.join(MANIFEST)) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            opened => opened.map_err(Error::writing(path))?,
        };
        let directory = Directory::open(path).map_err(Error::writing(path))?;
        let in_use = |remedy: &str| {
            Error::input(format!("{} is in use by another process, and is left as it is", path.display()), remedy)
        };
        let is_locked = match manifest.try_lock() {
            Err(TryLockError::WouldBlock) => {
                return Err(in_use("wait for that process to end, or choose another folder"));
            }
            locked => locked.is_ok(),
        };
        let lease = Self { directory, manifest, mark: Mark::new(is_locked) };
        let Some(rival) = lease.contend().map_err(Error::writing(path))? else { return Ok(Some(lease)) };
        let (Mark { process, host, .. }, file) = (&rival, path.join(rival.to_string()));
        Err(in_use(&format!("wait for process {process} on {host} to end; if it has, remove {}", file.display())))
    }

    /// Leaves the mark, unless another process has the folder. Then it returns that one's.
    fn contend(&self) -> io::Result<Option<Mark>> {
        let (name, mut rival) = (self.mark.to_string(), None);
        for attempt in 1..=TRIES {
            self.directory.create(&name)?;
            rival = self.rival()?;
            if rival.is_none() {
                break;
            }
            self.directory.remove(&name)?;
            std::thread::sleep(Duration::from_millis((attempt * (self.mark.process % LONGEST_PAUSE_MS)).into()));
        }
        Ok(rival)
    }

    /// The mark of another process that may be running. If there is none, those of the dead are removed.
    fn rival(&self) -> io::Result<Option<Mark>> {
        let marks = self.directory.names()?.into_iter().filter_map(|name| Mark::parse(&name));
        let (stale, mut live): (Vec<_>, Vec<_>) =
            marks.filter(|mark| *mark != self.mark).partition(|mark| self.mark.outlives(mark));
        if live.is_empty() {
            stale.iter().for_each(|mark| drop(self.directory.remove(&mark.to_string())));
        }
        Ok(live.pop())
    }

    /// Not once the folder has been removed or emptied, or another process has taken it for abandoned.
    pub fn is_valid(&self) -> bool {
        self.directory.holds(&self.mark.to_string()) && self.directory.holds(MANIFEST)
    }

    /// Through the locked file, since some systems' locks bar any other.
    pub fn read_manifest(&mut self) -> io::Result<Vec<u8>> {
        let mut found = Vec::new();
        self.manifest.read_to_end(&mut found).map(|_| found)
    }

    /// In place, because the lock is on the open file.
    pub fn write_manifest(&mut self, manifest: &JobManifest) -> io::Result<()> {
        self.manifest.set_len(0)?;
        self.manifest.rewind()?;
        self.manifest.write_all((serde_json::to_string(manifest)? + "\n").as_bytes())
    }

    pub fn sync_manifest(&self) -> io::Result<()> {
        store::sync(&self.manifest)
    }

    pub fn release(&self) {
        let _ = self.directory.remove(&self.mark.to_string());
        // Closing the file is not enough: a process that was forked meanwhile has it open too.
        let _ = self.manifest.unlock();
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.release();
    }
}
