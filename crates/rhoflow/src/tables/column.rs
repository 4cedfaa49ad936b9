//! A column's name, and those of its cells that are not numbers.

use super::cell;
use super::text_format::COMMENT_MARKS;
use crate::arrays::Flaw;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

/// The most classes or categories of a column.
pub const MOST_KINDS: usize = 1024;
/// With the marks of a missing cell. A column with more is of no use, and its later words are not kept.
const MOST_WORDS: usize = MOST_KINDS + 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    Number(f64),
    Word(&'a str),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// It only numbers or names the rows.
    pub is_index: bool,
    /// Why it cannot be used at all.
    pub(super) flaw: Option<Flaw>,
    words: IndexSet<String>,
    /// For each row up to the last word: 0 for a number, or 1 + the index of its word.
    codes: Vec<u16>,
}

impl Cell<'_> {
    pub fn is_missing(self) -> bool {
        matches!(self, Self::Word(word) if cell::is_missing(word))
    }

    /// Numbers by their size, and then words by the alphabet.
    pub fn order(self, other: Self) -> std::cmp::Ordering {
        match (self, other) {
            (Self::Number(one), Self::Number(other)) => (one + 0.0).total_cmp(&(other + 0.0)),
            (Self::Word(one), Self::Word(other)) => (one.to_lowercase(), one).cmp(&(other.to_lowercase(), other)),
            (Self::Number(_), Self::Word(_)) => std::cmp::Ordering::Less,
            (Self::Word(_), Self::Number(_)) => std::cmp::Ordering::Greater,
        }
    }
}

impl std::fmt::Display for Cell<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Number(number) => (number + 0.0).fmt(formatter),
            Self::Word(word) => word.fmt(formatter),
        }
    }
}

impl Column {
    pub(super) fn new(name: impl ToString) -> Self {
        Self { name: name.to_string(), ..Self::default() }
    }

    /// As pandas writes its index, and as it names that column on reading it back.
    pub(super) fn is_unnamed(name: &str) -> bool {
        name.is_empty() || name.starts_with("Unnamed: ")
    }

    /// Without the marks of a comment before it, and a comma after it.
    pub fn bare(name: &str) -> &str {
        name.trim_start_matches(COMMENT_MARKS).trim_end_matches(',').trim()
    }

    pub fn usable(&self) -> Result<&Self, Flaw> {
        self.flaw.clone().map_or(Ok(self), Err)
    }

    /// The value to store for a number. One that is not finite, or nearly so, is kept as a word.
    #[inline]
    pub(super) fn admit(&mut self, row: usize, number: f64) -> f64 {
        if number.abs() <= cell::LARGEST { number } else { self.admit_word(row, &format!("{number:e}")) }
    }

    /// The value to store for a word. Rows come in order.
    pub(super) fn admit_word(&mut self, row: usize, word: &str) -> f64 {
        if self.words.len() < MOST_WORDS {
            let index = self.words.get_index_of(word).unwrap_or_else(|| self.words.insert_full(word.to_owned()).0);
            self.codes.resize(row, 0);
            self.codes.push(index as u16 + 1);
        }
        0.0
    }

    pub(super) fn word(&self, row: usize) -> Option<&str> {
        Some(&self.words[usize::from(*self.codes.get(row)?).checked_sub(1)?])
    }

    /// Whether it has more words than it keeps.
    pub fn is_full(&self) -> bool {
        self.words.len() == MOST_WORDS
    }

    pub(super) fn forget_words(&mut self) {
        self.codes.clear();
    }

    /// Each word, with its row.
    pub fn words(&self) -> impl Iterator<Item = (usize, &str)> {
        (0..self.codes.len()).filter_map(|row| Some((row, self.word(row)?)))
    }
}
