//! Finds and reads the experiments that come with the program.

pub(crate) use crate::bundled::table;
pub use crate::bundled::{ALL, Example};

use crate::error::suggest;
use crate::{Error, Experiment};
use std::path::Path;

impl Example {
    pub fn named(name: &str) -> Result<&'static Self, Error> {
        ALL.iter().find(|example| example.name == name).ok_or_else(|| {
            let names: Vec<&str> = ALL.iter().map(|example| example.name).collect();
            Error::input(format!("there is no example `{name}`"), suggest(name, &names))
        })
    }

    /// Its first comment line.
    pub fn description(&self) -> &'static str {
        self.text.lines().find_map(|line| line.strip_prefix('#')).unwrap_or_default().trim()
    }

    pub fn experiment(&self) -> Result<Experiment, Error> {
        Experiment::parse(self.text, Path::new(&format!("{}.toml", self.name)))
    }
}
