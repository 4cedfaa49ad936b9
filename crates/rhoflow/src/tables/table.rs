//! A table in memory: its cells, its columns by name, and the words for a bad cell.

use super::{Cell, Column, cell};
use crate::arrays::{Flaw, flaw};
use crate::error::suggest;
use ndarray::Array2;
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Table {
    pub columns: Vec<Column>,
    /// Row by row, with 0 in the place of a word.
    pub values: Vec<f64>,
    pub naming: Naming,
    /// The names come from free text above the rows.
    pub loose_header: bool,
    /// Why the first row may be a header.
    pub doubt: Option<Flaw>,
    /// In sparse text: the index of the first column.
    pub first_index: Option<usize>,
    /// The test rows, if the file has them apart.
    pub test: Option<Box<Table>>,
    /// The line of each row, in a text file.
    pub(super) lines: Vec<u64>,
    /// What was passed over.
    pub notes: Vec<String>,
    /// The columns in the order of their names.
    #[serde(skip)]
    pub(super) by_name: OnceLock<Vec<usize>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Naming {
    Header,
    /// Columns are named by their place, from 1.
    #[default]
    Places,
    /// The columns of `x` by their place, and then `y`, or `y1`, `y2`…, if there are labels.
    Arrays,
}

impl Table {
    pub fn rows(&self) -> usize {
        self.values.len() / self.columns.len()
    }

    pub fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        let number = || Cell::Number(self.values[row * self.columns.len() + column]);
        self.columns[column].word(row).map_or_else(number, Cell::Word)
    }

    /// The columns that hold data, and no index of the rows.
    pub fn data_columns(&self) -> Vec<usize> {
        (0..self.columns.len()).filter(|&column| !self.columns[column].is_index).collect()
    }

    /// Those that hold the array `y`.
    pub fn array_labels(&self) -> Vec<usize> {
        (0..self.columns.len())
            .filter(|&column| self.naming == Naming::Arrays && self.columns[column].name.starts_with('y'))
            .collect()
    }

    /// The rows that the file keeps for testing, or else all.
    pub fn for_testing(mut self) -> Self {
        self.test.take().map_or(self, |test| *test)
    }

    /// The one column of this name or, failing that, of this name in another case or behind the mark of a comment.
    pub fn find(&self, name: &str) -> Result<usize, Flaw> {
        let name_of = |column: &usize| self.columns[*column].name.as_str();
        let sorted = self.by_name.get_or_init(|| {
            let mut columns = Vec::from_iter(0..self.columns.len());
            columns.sort_by_key(name_of);
            columns
        });
        let from = &sorted[sorted.partition_point(|column| name_of(column) < name)..];
        let mut found = from.iter().copied().take_while(|column| name_of(column) == name);
        let is_alike = |column: &usize| Column::bare(name_of(column)).eq_ignore_ascii_case(Column::bare(name));
        let mut alike = (0..self.columns.len()).filter(is_alike);
        let pair = found.next().map_or_else(|| (alike.next(), alike.next()), |column| (Some(column), found.next()));
        match pair {
            (Some(column), None) => Ok(column),
            (Some(_), Some(_)) => Err(flaw(format!("has two columns named `{name}`"), "rename one of them")),
            (None, _) if self.naming == Naming::Header => {
                let names: Vec<&str> = self.columns.iter().map(|column| column.name.as_str()).collect();
                Err(flaw(format!("has no column `{name}`"), suggest(name, &names)))
            }
            (None, _) => {
                let remedy = format!("give a column's place, from 1 to {}", self.columns.len());
                Err(flaw(format!("has no header, and so no column `{name}`"), remedy))
            }
        }
    }

    /// Words such as "row 4 (line 5), column `age`".
    pub fn place(&self, row: usize, column: usize) -> String {
        let line = self.lines.get(row).map(|line| format!(" (line {line})")).unwrap_or_default();
        format!("row {}{line}, column `{}`", row + 1, self.columns[column].name)
    }

    /// The flaw of a cell that should be a number.
    pub fn not_a_number(&self, row: usize, column: usize, otherwise: &str) -> Flaw {
        let (word, place) = (self.columns[column].word(row).unwrap_or_default(), self.place(row, column));
        let fill = "fill it in, or train with `data.missing` set to \"drop\" or \"mean\"";
        let (found, remedy) = match word {
            "" => ("has a missing value".into(), fill),
            _ if cell::is_missing(word) => (format!("has a missing value, `{word}`,"), fill),
            _ if word.parse::<f64>().is_ok() => (format!("has `{word}`"), "keep every number within ±1e30"),
            _ => (
                format!("has the text `{word}`"),
                "write plain numbers, with no units or thousands separators; name a column of categories in `data.categories`",
            ),
        };
        flaw(format!("{found} in {place}"), format!("{remedy}{otherwise}"))
    }

    /// Puts numbers in the place of a column's cells.
    pub fn replace(&mut self, column: usize, numbers: &[f64]) {
        self.values
            .iter_mut()
            .skip(column)
            .step_by(self.columns.len())
            .zip(numbers)
            .for_each(|(cell, &number)| *cell = number);
        self.columns[column].forget_words();
    }

    /// The numbers of some columns, in the table's own memory. True and false are 1 and 0, and a missing cell is NaN where it
    /// `may_lack`.
    pub fn into_matrix(
        mut self,
        columns: &[usize],
        may_lack: impl Fn(usize) -> bool,
        otherwise: &str,
    ) -> Result<Array2<f64>, Flaw> {
        let (rows, width) = (self.rows(), self.columns.len());
        for (place, &column) in columns.iter().enumerate() {
            for (row, word) in self.columns[column].usable()?.words() {
                let number = cell::truth(word)
                    .map(f64::from)
                    .or((may_lack(place) && cell::is_missing(word)).then_some(f64::NAN));
                self.values[row * width + column] = number.ok_or_else(|| self.not_a_number(row, column, otherwise))?;
            }
        }
        let mut picked = Vec::new();
        for row in 0..rows {
            picked.clear();
            picked.extend(columns.iter().map(|column| self.values[row * width + column]));
            self.values[row * columns.len()..][..columns.len()].copy_from_slice(&picked);
        }
        self.values.truncate(rows * columns.len());
        Ok(Array2::from_shape_vec((rows, columns.len()), self.values).expect("one value for each cell"))
    }
}

/// The entries row by row, without a copy if they lie so already.
pub fn row_major<D: ndarray::Dimension>(array: ndarray::Array<f64, D>) -> Vec<f64> {
    let count = array.len();
    let array = if array.is_standard_layout() { array } else { array.as_standard_layout().into_owned() };
    let (mut values, offset) = array.into_raw_vec_and_offset();
    values.drain(..offset.unwrap_or(0));
    values.truncate(count);
    values
}
