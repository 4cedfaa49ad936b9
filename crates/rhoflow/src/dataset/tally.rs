//! The different values of a column.

use crate::tables::{Cell, MOST_KINDS, Table};
use indexmap::IndexMap;
use std::collections::HashMap;
use unicode_normalization::UnicodeNormalization;

/// So many rows show whether values come again.
const ENOUGH_ROWS: usize = 8;

/// A value, with its first row and how many have it.
#[derive(Clone, Copy)]
pub struct Kind<'a> {
    pub cell: Cell<'a>,
    pub row: usize,
    pub count: usize,
}

/// In the order of their first rows, without the missing cells. It ends once there are too many.
pub struct Tally<'a> {
    pub kinds: Vec<Kind<'a>>,
    is_cut: bool,
}

impl<'a> Tally<'a> {
    pub fn new(table: &'a Table, column: usize, kept: &[bool]) -> Self {
        let mut kinds = IndexMap::new();
        let cells = (0..table.rows()).filter(|&row| kept[row]).map(|row| (row, table.cell(row, column)));
        for (row, cell) in cells.filter(|(_, cell)| !cell.is_missing()) {
            let key = match cell {
                Cell::Number(number) => ((number + 0.0).to_bits(), ""),
                Cell::Word(word) => (0, word),
            };
            kinds.entry(key).or_insert(Kind { cell, row, count: 0 }).count += 1;
            if kinds.len() > MOST_KINDS {
                break;
            }
        }
        Self {
            is_cut: kinds.len() > MOST_KINDS || table.columns[column].is_full(),
            kinds: kinds.into_values().collect(),
        }
    }

    pub fn words(&self) -> impl Iterator<Item = (&'a str, Kind<'a>)> {
        self.kinds.iter().filter_map(|&kind| if let Cell::Word(word) = kind.cell { Some((word, kind)) } else { None })
    }

    pub fn rows(&self) -> usize {
        self.kinds.iter().map(|kind| kind.count).sum()
    }

    /// Whether most rows hold a word, and not a number with a unit.
    pub fn is_of_words(&self) -> bool {
        let words = self.words().filter(|(word, _)| !crate::tables::is_quantity(word) && word.parse::<f64>().is_err());
        2 * words.map(|(_, kind)| kind.count).sum::<usize>() > self.rows()
    }

    /// Why these values are no categories, if they are none. Those that the user `listed` may all differ.
    pub fn objection(&self, is_listed: bool) -> Option<String> {
        let (count, rows) = (self.kinds.len(), self.rows());
        let are_names = !is_listed && (count == rows && rows > 2 || rows >= ENOUGH_ROWS && 4 * count > 3 * rows);
        if are_names {
            Some("a different word in nearly every row".to_owned())
        } else {
            self.is_cut.then(|| format!("more than {MOST_KINDS} different values"))
        }
    }

    /// An earlier word, and one that is the same but for its case, its Unicode form or a full stop. Single letters are codes.
    pub fn two_spellings(&self) -> Option<(&'a str, Kind<'a>)> {
        let mut spellings = HashMap::new();
        self.words().filter(|(word, _)| word.chars().count() > 1).find_map(|(word, kind)| {
            let plain = String::from_iter(word.trim_end_matches('.').nfkc()).to_lowercase();
            spellings.insert(plain, word).map(|earlier| (earlier, kind))
        })
    }

    /// Numbers by their size, and then words by the alphabet.
    pub fn names(&self) -> Vec<String> {
        let mut cells: Vec<Cell> = self.kinds.iter().map(|kind| kind.cell).collect();
        cells.sort_by(|one, other| one.order(*other));
        cells.iter().map(Cell::to_string).collect()
    }
}
