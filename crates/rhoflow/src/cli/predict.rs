//! `rhoflow predict`.

use super::output::print;
use super::progress::tell;
use super::signals::Defer;
use crate::{Error, Record};
use rhoflow_core::Monitor;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `limit`, `sgd`, `flow` or `compare` wrote
    folder: PathBuf,
    /// The new rows: text, Parquet, IDX, .npy, or .npz with `x`
    data: PathBuf,
    /// Use the weights that `output.keep` kept at this time [default: the last]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    at: Option<f64>,
    /// A new file to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Give JSON in place of CSV
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options, quiet: bool, defer: Defer, monitor: &dyn Monitor) -> Result<(), Error> {
    let record = Record::load(&options.folder)?;
    let prediction =
        options.at.map(|t| record.at(t)).transpose()?.unwrap_or(record).predict_file(&options.data, monitor)?;
    prediction.notes.iter().filter(|_| !quiet).for_each(|note| tell(&format!("note: {note}")));
    let text = if options.json { prediction.to_json() } else { prediction.to_csv() };
    let Some(path) = &options.out else { return print(&text) };
    defer();
    write_new(path, &text)
}

fn write_new(path: &Path, text: &str) -> Result<(), Error> {
    let mut file = File::create_new(path).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists | ErrorKind::NotFound => {
            Error::input(format!("cannot make {}: {error}", path.display()), "name a new file in a folder that exists")
        }
        _ => Error::writing(path)(error),
    })?;
    file.write_all(text.as_bytes()).inspect_err(|_| drop(fs::remove_file(path))).map_err(Error::writing(path))
}
