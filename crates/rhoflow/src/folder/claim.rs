//! Which folders a job may take. One to which it never tries to save is left as it was found.

use super::lease::Lease;
use super::mark::Mark;
use super::names::MANIFEST;
use super::{JobManifest, directory, store};
use crate::Error;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

const ELSEWHERE: &str = "choose a new or empty folder with `--out`, or remove this one yourself";

pub struct Claim {
    pub lease: Lease,
    /// What the folder's checkpoint and tasks are marked with.
    pub fingerprint: u64,
    /// Until something is saved to a folder that this began.
    traces: Option<Traces>,
}

/// What claiming made.
struct Traces {
    files: Vec<String>,
    /// From the inside out.
    folders: Vec<PathBuf>,
}

impl Claim {
    /// Takes a folder that is new, is empty, or holds this same work.
    pub fn new(path: &Path, manifest: &JobManifest) -> Result<Self, Error> {
        Self::inside(Vec::new(), path, manifest)
    }

    /// Takes the first free folder `STEM-1`, `STEM-2`, … under `parent`.
    pub fn fresh(parent: &Path, stem: &str, manifest: &JobManifest) -> Result<Self, Error> {
        let made = make(parent).map_err(Error::writing(parent))?;
        let path = make_numbered(parent, stem)?;
        Self::inside([vec![path.clone()], made].concat(), &path, manifest)
    }

    /// Takes a folder again, for whatever it was claimed for.
    pub fn again(path: &Path) -> Result<(Self, JobManifest), Error> {
        let no_run = || {
            let remedy = "give the folder that a run wrote; if that was killed as it began, repeat its command";
            Error::input(format!("{} holds no run to resume", path.display()), remedy)
        };
        let mut lease = Lease::take(path, false)?.ok_or_else(no_run)?;
        let found = lease.read_manifest().map_err(Error::writing(path))?;
        let manifest = if found.is_empty() { Err(no_run()) } else { JobManifest::parse(&found, path) }?;
        store::remove_partial_files(&lease.directory);
        Ok((Self { lease, fingerprint: manifest.fingerprint(), traces: None }, manifest))
    }

    /// `made` are the folders that were made for it already.
    fn inside(mut made: Vec<PathBuf>, path: &Path, manifest: &JobManifest) -> Result<Self, Error> {
        let occupied =
            |reason: &str| Error::input(format!("{} {reason}, and is left as it is", path.display()), ELSEWHERE);
        if path.ancestors().any(|ancestor| ancestor.exists() && !ancestor.is_dir()) {
            return Err(occupied("is a file, or lies under one"));
        }
        made.extend(make(path).map_err(Error::writing(path))?);
        let holds_more = || holds_other_than(path, &[MANIFEST]).map_err(Error::writing(path));
        let mut lease = Lease::take(path, !holds_more()?)?.ok_or_else(|| occupied("already holds other files"))?;
        let (found, others) = (lease.read_manifest().map_err(Error::writing(path))?, holds_more()?);
        let earlier = match JobManifest::parse(&found, path) {
            Ok(found) if found.is_for_the_work_of(manifest) => Some(found),
            // An earlier job that was killed before it saved anything has nothing to lose.
            Ok(_) if !others => None,
            Err(_) if !others && found.is_empty() => None,
            Ok(found) if found.differs_only_in_inputs(manifest) => {
                return Err(occupied("already holds a different run, whose data has changed since"));
            }
            Ok(_) => return Err(occupied("already holds a different run")),
            Err(_) => return Err(occupied("already holds other files")),
        };
        let files = manifest.experiment.files().map(|(name, _)| name).chain([MANIFEST.to_owned()]).collect();
        let traces = earlier.is_none().then_some(Traces { files, folders: made });
        let mut claim = Self { lease, fingerprint: earlier.as_ref().unwrap_or(manifest).fingerprint(), traces };
        if earlier.is_none() {
            claim.lease.write_manifest(manifest).map_err(Error::writing(&path.join(MANIFEST)))?;
        }
        store::remove_partial_files(&claim.lease.directory);
        store::write_inputs(&manifest.experiment, &claim.lease.directory).map(|()| claim)
    }

    /// From now on the folder stays, so that its work can be resumed even if nothing could be saved.
    pub fn settle(&mut self) {
        self.traces = None;
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let Self { lease, traces: Some(Traces { files, folders }), .. } = self else { return };
        if lease.is_valid()
            && holds_other_than(&lease.directory.path(), &Vec::from_iter(files.iter().map(String::as_str)))
                .is_ok_and(|more| !more)
        {
            // Tidying is a courtesy, and `remove_dir` spares a folder that another process has used meanwhile.
            files.iter().for_each(|name| drop(lease.directory.remove(name)));
            lease.release();
            let _ = folders.iter().try_for_each(fs::remove_dir);
        }
    }
}

/// Makes a folder, and lists those on its path that were not there.
fn make(path: &Path) -> io::Result<Vec<PathBuf>> {
    let missing = path.ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists());
    let missing = missing.map(Path::to_owned).collect();
    fs::create_dir_all(path).map(|()| missing)
}

/// Makes the first of `STEM-1`, `STEM-2`, … that is not there.
pub fn make_numbered(parent: &Path, stem: &str) -> Result<PathBuf, Error> {
    let mut number = 1;
    loop {
        let path = parent.join(format!("{stem}-{number}"));
        match fs::create_dir(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            created => return created.map_err(Error::writing(&path)).map(|()| path),
        }
    }
}

fn holds_other_than(path: &Path, names: &[&str]) -> io::Result<bool> {
    Ok(directory::names(path)?.iter().any(|name| !names.contains(&name.as_str()) && Mark::parse(name).is_none()))
}
