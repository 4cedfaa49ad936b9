//! Writes the files of a folder. Each appears whole or not at all.

use super::directory::{self, Directory};
use super::names::{ENCODING, MOVIE, REPORT, RESULT, SETTINGS, TASKS};
use super::{curves, parts};
use crate::arrays::{self, View};
use crate::{Error, Experiment, Record};
use rhoflow_report::{Format, Movie, Subject};
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

impl Record {
    /// `result.json` follows all that is needed to read it, and the report, which can be drawn again, comes last.
    pub(super) fn store(&self, folder: &Directory) -> Result<(), Error> {
        write_inputs(&self.settings, folder)?;
        write_bytes(folder, SETTINGS, self.settings.to_toml())?;
        if let Some(encoding) = &self.encoding {
            write(folder, ENCODING, |file| Ok(serde_json::to_writer_pretty(file, encoding)?))?;
        }
        let files = parts::files(self);
        files.iter().try_for_each(|(name, views)| write_arrays(folder, name, views))?;
        // A run that was stopped has weights, which must not pass for those of its end if it then diverges.
        let stale = parts::ALL_WEIGHTS
            .into_iter()
            .chain([parts::LAW, parts::ORIGIN, parts::KEPT])
            .filter(|stale| files.iter().all(|(name, _)| name != stale));
        stale.for_each(|name| drop(folder.remove(name)));
        write(folder, "curves.csv", |file| curves::write(file, &self.outcome))?;
        write_bytes(folder, RESULT, self.to_json())?;
        self.store_report(folder)
    }

    pub(super) fn store_report(&self, folder: &Directory) -> Result<(), Error> {
        write_bytes(folder, REPORT, self.report(|page| page.html()))
    }

    pub fn write_report(&self, folder: &Path) -> Result<PathBuf, Error> {
        self.store_report(&Directory::open(folder).map_err(Error::writing(folder))?).map(|()| folder.join(REPORT))
    }

    /// Writes the neurons as an animation, with a frame for each snapshot.
    pub fn write_movie(&self, folder: &Path) -> Result<PathBuf, Error> {
        let remedy = "give a run of `limit`, `sgd`, `flow` or `compare`, whose `output.keep` chooses the frames";
        let movie = Movie::of(Subject(&self.outcome))
            .ok_or_else(|| Error::input("this result has no neurons to show", remedy))?;
        let directory = Directory::open(folder).map_err(Error::writing(folder))?;
        write(&directory, MOVIE, |file| movie.write(file)).map(|()| folder.join(MOVIE))
    }

    /// Writes each figure of the report as `figures/NAME.EXTENSION`.
    pub fn write_figures(&self, folder: &Path, format: Format) -> Result<Vec<PathBuf>, Error> {
        let folder = folder.join("figures");
        let opened = fs::create_dir_all(&folder).and_then(|()| Directory::open(&folder));
        let (directory, extension) = (opened.map_err(Error::writing(&folder))?, format!("{format:?}").to_lowercase());
        let files = self.report(|page| page.figures()).into_iter().map(|figure| {
            let name = format!("{}.{extension}", figure.name);
            let bytes = figure.render(format).map_err(|error| io::Error::other(error.to_string()));
            write(&directory, &name, |file| file.write_all(&bytes?)).map(|()| folder.join(name))
        });
        files.collect()
    }
}

/// Copies the experiment's arrays, unless the folder has them.
pub fn write_inputs(experiment: &Experiment, folder: &Directory) -> Result<(), Error> {
    let mut missing = experiment.files().filter(|(name, _)| !folder.holds(name));
    missing.try_for_each(|(name, arrays)| write_arrays(folder, &name, &arrays.views()))
}

fn write_arrays(folder: &Directory, name: &str, views: &[View]) -> Result<(), Error> {
    write(folder, name, |file| arrays::write(file, name, views))
}

/// Removes what [`write`] left when its process was killed.
pub fn remove_partial_files(folder: &Directory) {
    let tasks = directory::names(&folder.path().join(TASKS)).into_iter().flatten();
    let names = folder.names().into_iter().flatten().chain(tasks.map(|name| format!("{TASKS}/{name}")));
    let is_partial = |name: &String| {
        let process = name.strip_suffix(".partial").and_then(|name| name.rsplit_once('.'));
        process.is_some_and(|(_, process)| process.parse::<u32>().is_ok())
    };
    names.filter(is_partial).for_each(|name| drop(folder.remove(&name)));
}

pub fn write_bytes(folder: &Directory, name: &str, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
    write(folder, name, |file| file.write_all(bytes.as_ref()))
}

/// Fills a file beside `name`, and renames it once it is on the disk.
fn write(
    folder: &Directory,
    name: &str,
    fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), Error> {
    let partial = format!("{name}.{}.partial", std::process::id());
    let written = folder.create(&partial).map(BufWriter::new).and_then(|mut file| {
        fill(&mut file)?;
        sync(&file.into_inner()?)?;
        folder.rename(&partial, name)
    });
    written.map_err(|error| {
        let _ = folder.remove(&partial);
        Error::writing(&folder.path().join(name))(error)
    })
}

/// Waits until the file is on the disk, if its file system can. Any other failure means that it may never get there.
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_data().or_else(|error| if is_unsupported(&error) { Ok(()) } else { Err(error) })
}

fn is_unsupported(error: &io::Error) -> bool {
    #[cfg(unix)]
    {
        use rustix::io::Errno;
        if matches!(Errno::from_io_error(error), Some(Errno::NOTSUP | Errno::NOTTY | Errno::ROFS)) {
            return true;
        }
    }
    matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput)
}
