//! The format that stored files are stamped with, and the errors for those that cannot be read.

use crate::Error;
use serde::Deserialize;
use std::fmt::Display;
use std::path::Path;

/// The number of the layout of `result.json` and its folder. It rises when an older program would misread them.
pub const FORMAT: u64 = 1;

/// Refuses what a later release wrote in a format of its own. `version` is that release's, if it is known.
pub fn check_format(subject: &str, format: u64, version: &str) -> Result<(), Error> {
    if format <= FORMAT {
        return Ok(());
    }
    let source = if version.is_empty() { String::new() } else { format!(" from rhoflow {version},") };
    let ours = format!("rhoflow {} reads formats up to {FORMAT}", env!("CARGO_PKG_VERSION"));
    Err(Error::input(format!("{subject} has the newer format {format},{source} but {ours}"), "upgrade rhoflow"))
}

/// The same for a JSON file, before anything else in it is read.
pub fn check_stamp(path: &Path, json: &[u8]) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Stamp {
        format: u64,
        #[serde(default)]
        version: String,
    }
    let Stamp { format, version } = serde_json::from_slice(json).map_err(|error| damaged(path, error))?;
    check_format(&path.display().to_string(), format, &version)
}

pub const REMEDY: &str = "run the folder's experiment.toml again";

pub fn damaged(path: &Path, reason: impl Display) -> Error {
    Error::input(format!("{} is damaged: {reason}", path.display()), REMEDY)
}
