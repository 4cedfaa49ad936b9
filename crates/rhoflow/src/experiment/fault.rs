//! What is wrong with a setting, and where.

use super::key::Key;
use rhoflow_core::Refusal;
use std::ops::Range;

/// A setting that breaks a rule.
#[derive(Debug)]
pub struct Fault {
    pub key: Key,
    pub part: Part,
    pub message: String,
    pub remedy: String,
}

/// What a fault points at.
#[derive(Debug)]
pub enum Part {
    Name,
    Value,
    /// Some bytes of a string.
    Within(Range<usize>),
}

impl Fault {
    pub fn at_name(key: &Key, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { key: key.clone(), part: Part::Name, message: message.into(), remedy: remedy.into() }
    }
}

impl From<Refusal> for Fault {
    fn from(Refusal { key, message, remedy }: Refusal) -> Self {
        Self { key: Key::parse(key), part: Part::Value, message, remedy }
    }
}
