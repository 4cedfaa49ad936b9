//! What is wrong with a file of data, and the words for it.

use crate::memory;
use serde::{Deserialize, Serialize};
use std::fmt::Display;
use std::io;

/// Why arrays or a table cannot be used. The message follows the name of their file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flaw {
    pub message: String,
    pub remedy: String,
}

pub(crate) fn flaw(message: impl Into<String>, remedy: impl Into<String>) -> Flaw {
    Flaw { message: message.into(), remedy: remedy.into() }
}

/// A shape as NumPy prints it.
pub(crate) fn tuple(shape: &[usize]) -> String {
    let lengths: Vec<String> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", lengths.join(", "), if shape.len() == 1 { "," } else { "" })
}

pub fn unopened(error: io::Error) -> Flaw {
    flaw(format!("cannot be opened: {error}"), "check the path; in an experiment file it is relative to that file")
}

pub fn damaged(error: impl Display) -> Flaw {
    flaw(format!("is damaged, or is not what its name says: {error}"), "save it again")
}

pub fn fits(bytes: f64) -> Result<(), Flaw> {
    memory::check(bytes).map_err(|need| flaw(need, "use less data"))
}
