//! What is wrong with a file of data, and the words for it.

use serde::{Deserialize, Serialize};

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
