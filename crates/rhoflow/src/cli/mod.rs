//! The command line. [`program`] is the whole process, and [`main`] is for another program to call.

mod arguments;
mod exit;
mod output;
mod predict;
mod progress;
mod signals;

pub use crate::summary::summary;

use crate::examples::{self, Example};
use crate::folder::{REPORT, make_numbered};
use crate::{Command, Error, Experiment, Folder, Record, Reopened, Work, threads};
use arguments::{Action, Arguments, RunOptions};
use clap::Parser;
use exit::{BAD_INPUT, DONE, FELL_SHORT, INTERRUPTED, SYSTEM_FAILED};
use output::print;
use progress::{Terminal, tell};
use rhoflow_core::Monitor;
use rhoflow_core::outcome::Status;
use rhoflow_core::study::Goal;
use rhoflow_report::Format;
use signals::{Defer, Signals};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

/// Runs a command line, whose first word is the program's name, and returns the exit status.
/// It takes over the process's signals, and after one of them it does not return.
pub fn program(words: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let signals = Signals::listen().expect("these signals can be caught");
    let status = run(words, &signals.stop, &|| signals.defer());
    signals.deliver(status)
}

/// The same, but it neither exits nor touches signals. Setting `stop` ends the work early, as Ctrl-C does.
pub fn main(words: impl IntoIterator<Item = impl Into<OsString> + Clone>, stop: &AtomicBool) -> u8 {
    run(words, stop, &|| ())
}

fn run(words: impl IntoIterator<Item = impl Into<OsString> + Clone>, stop: &AtomicBool, defer: Defer) -> u8 {
    let arguments = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { BAD_INPUT } else { DONE };
        }
    };
    threads::install(arguments.threads.map(usize::from), || perform(&arguments, stop, defer)).flatten().unwrap_or_else(
        |error| {
            tell(&error.styled());
            match error {
                Error::System { .. } => SYSTEM_FAILED,
                Error::Input(_) if stop.load(Ordering::Relaxed) => INTERRUPTED,
                Error::Input(_) => BAD_INPUT,
            }
        },
    )
}

fn perform(arguments: &Arguments, stop: &AtomicBool, defer: Defer) -> Result<u8, Error> {
    let terminal = Terminal::new(stop, arguments.quiet);
    let (command, design, options) = match &arguments.action {
        Action::Compare { run, compare } => (compare.command(), None, run),
        Action::Limit(run) => (Command::Limit, None, run),
        Action::Sgd(run) => (Command::Sgd, None, run),
        Action::Flow(run) => (Command::Flow, None, run),
        Action::Forecast(run) => (Command::Forecast, None, run),
        Action::Sweep(sweep) => (sweep.command()?, Some(sweep.design()?), &sweep.options),
        &Action::Width { ref run, within, confidence } => (Command::Width(Goal { within, confidence }), None, run),
        Action::Resume { folder, json } => return resume(folder, *json, defer, terminal),
        Action::Predict(options) => return predict::run(options, arguments.quiet, defer, &terminal).map(|()| DONE),
        Action::Report { folder, figures, movie } => return report(folder, figures, *movie, defer).map(|()| DONE),
        Action::Example { name } => return example(name.as_deref()).map(|()| DONE),
    };
    let work = Work::new(&experiment(options)?, command, design, &terminal)?;
    defer();
    let folder = match &options.out {
        Some(path) => Some(Folder::claim(path, &work)?),
        None => (!options.json).then(|| Folder::fresh(Path::new("runs"), &work)).transpose()?,
    };
    finish(work, folder, options.json, terminal)
}

fn resume(path: &Path, json: bool, defer: Defer, terminal: Terminal) -> Result<u8, Error> {
    defer();
    match Folder::reopen(path, &terminal)? {
        Reopened::Finished(record) => {
            terminal.announce(&format!("{} is finished already", path.display()));
            show(&record, json, Some(path))
        }
        Reopened::Unfinished(folder, work) => finish(work, Some(*folder), json, terminal),
    }
}

fn finish(work: Work, folder: Option<Folder>, json: bool, mut terminal: Terminal) -> Result<u8, Error> {
    terminal.draws = folder.is_some();
    let record = work.run(folder.as_ref(), &terminal);
    drop(terminal);
    let ended = record.and_then(|record| {
        // Each of the two may fail, and neither must cost the other.
        let saved = folder.as_ref().map(|folder| save(folder, &record)).transpose();
        let shown = show(&record, json, saved.as_ref().ok().and_then(Option::as_deref));
        saved.and(folder.as_ref().map_or(Ok(()), Folder::check_in_place)).and(shown)
    });
    if let (Ok(INTERRUPTED) | Err(Error::System { .. }), Some(folder)) = (&ended, folder) {
        tell(&format!("`rhoflow resume` goes on with the folder {}", folder.leave().display()));
    }
    ended
}

fn experiment(options: &RunOptions) -> Result<Experiment, Error> {
    let mut experiment = match &options.file {
        Some(path) => Experiment::load(path)?,
        None => Example::named(options.example.as_deref().unwrap_or_default())?.experiment()?,
    };
    options.unset.iter().try_for_each(|key| experiment.remove(key))?;
    options.set.iter().try_for_each(|assignment| experiment.set(assignment))?;
    Ok(experiment)
}

/// Saves the record and returns its folder. If that fails, the work is kept in the temporary directory.
fn save(folder: &Folder, record: &Record) -> Result<PathBuf, Error> {
    let rescue = |_: &Error| {
        if let Ok(spare) = Folder::fresh(&std::env::temp_dir(), folder.manifest().clone())
            && spare.save(record).is_ok()
        {
            tell(&format!("the run is kept in {} instead", spare.path().display()));
        }
    };
    if !folder.save(record).inspect_err(rescue)? {
        tell(&format!("{} keeps the earlier run of this job, which got further", folder.path().display()));
    }
    Ok(folder.path())
}

/// Prints the result, and returns the exit status. The notes of a run that fell short say why, on standard error.
fn show(record @ Record { outcome, .. }: &Record, json: bool, folder: Option<&Path>) -> Result<u8, Error> {
    let (exit, verdict) = match outcome.status {
        Status::Ok => (DONE, "done"),
        Status::Unconverged => (FELL_SHORT, "unconverged: the tolerance was not met"),
        Status::Diverged => (FELL_SHORT, "diverged"),
        Status::Interrupted => (INTERRUPTED, "interrupted"),
    };
    let notes: String = outcome.all_notes().iter().map(|note| format!("note: {note}\n")).collect();
    if json {
        print(&record.to_json())?;
    } else {
        let report = folder.map(|folder| folder.join(REPORT)).filter(|report| report.exists());
        let report = report.map(|report| format!("; the report is {}", report.display()));
        let (table, notes) = (summary(outcome), if exit == DONE { &notes } else { "" });
        print(&format!("{table}\n{notes}{:.2} s{}\n", outcome.seconds, report.unwrap_or_default()))?;
    }
    if exit != DONE {
        tell(&format!("{notes}{verdict}; what was computed is kept"));
    }
    Ok(exit)
}

/// A folder that cannot be written is drawn in the temporary directory.
fn report(folder: &Path, formats: &[Format], movie: bool, defer: Defer) -> Result<(), Error> {
    let record = Record::load(folder)?;
    let draw = |folder: &Path| {
        let mut paths = vec![record.write_report(folder)?];
        for &format in formats {
            paths.extend(record.write_figures(folder, format)?);
        }
        paths.extend(movie.then(|| record.write_movie(folder)).transpose()?);
        Ok::<_, Error>(paths)
    };
    defer();
    let paths = match draw(folder) {
        Err(error) if error.is_read_only() => {
            let spare = make_numbered(&std::env::temp_dir(), "rhoflow-report")?;
            tell(&format!("{} is read-only, so the report is drawn in {}", folder.display(), spare.display()));
            draw(&spare)?
        }
        drawn => drawn?,
    };
    print(&paths.iter().map(|path| format!("{}\n", path.display())).collect::<String>())
}

fn example(name: Option<&str>) -> Result<(), Error> {
    let width = examples::ALL.iter().map(|example| example.name.len()).max().unwrap_or(0);
    let line = |example: &Example| format!("{:width$}  {}\n", example.name, example.description());
    match name {
        Some(name) => print(Example::named(name)?.text),
        None => print(&examples::ALL.iter().map(line).collect::<String>()),
    }
}
