//! The path to one value in the settings.

use serde::{Deserialize, Serialize};
use std::fmt;
use toml::{Table, Value};

/// Names in tables, and indices in lists.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Key(Vec<String>);

impl Key {
    /// From `data.classes.0.std` or `data.classes[0].std`.
    pub fn parse(text: &str) -> Self {
        Self(text.split(['.', '[']).map(|part| part.trim().trim_end_matches(']').to_owned()).collect())
    }

    pub fn join(&self, part: impl ToString) -> Self {
        Self([&self.0[..], &[part.to_string()]].concat())
    }

    pub fn parent(&self) -> Self {
        Self(self[..self.len().saturating_sub(1)].to_vec())
    }

    pub fn name(&self) -> &str {
        self.last().map_or("", String::as_str)
    }

    pub fn find<'a>(&self, table: &'a Table) -> Option<&'a Value> {
        let (first, rest) = self.split_first()?;
        rest.iter().try_fold(table.get(first)?, |value, part| match value {
            Value::Array(list) => list.get(part.parse::<usize>().ok()?),
            _ => value.get(part),
        })
    }
}

impl std::ops::Deref for Key {
    type Target = [String];
    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.join("."))
    }
}
