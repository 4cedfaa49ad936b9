//! What a column's name says that it is: an index of the rows, or the label.

use super::{Cell, Column, Naming, Table};
use crate::arrays::{Flaw, flaw};
use std::collections::HashSet;

const LABELS: [&str; 9] = ["target", "targets", "label", "labels", "class", "classes", "y", "outcome", "response"];
/// What pandas and Dask call an index that has no name. Polars keeps it as a column.
const INDEX_PREFIXES: [&str; 2] = ["__index_level_", "__null_dask_index__"];
/// What pandas, Polars and R call the row numbers that they make a column. Data may bear these names too.
const ROW_NUMBERS: [&str; 7] = ["index", "level_0", "row_nr", "row_index", "unnamed: 0", "...1", "rownames"];
/// The last word in the name of a key, as in `sample_id`.
const KEYS: [&str; 3] = ["id", "idx", "index"];
/// So many rows do not count up by chance.
const ENOUGH_ROWS: usize = 10;

impl Table {
    /// The columns that are read unless the settings name others.
    pub fn variables(&self) -> Vec<usize> {
        self.data_columns().into_iter().filter(|&column| !self.is_saved_index(column)).collect()
    }

    /// Whether a column was an index before it was saved as data. It keeps its place, and may be asked for by name.
    pub fn is_saved_index(&self, column: usize) -> bool {
        let name = self.plain_name(column);
        INDEX_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            || (ROW_NUMBERS.contains(&name.as_str()) && self.tells_rows_apart(column))
    }

    /// Refuses to take the `last` column for the label if the header speaks against it. `inputs` are known to be none.
    pub fn check_label(&self, last: usize, inputs: &[usize]) -> Result<(), Flaw> {
        let (columns, name) = (self.variables(), |column: usize| &self.columns[column].name);
        if self.naming == Naming::Header && !self.is_named_label(last) && self.is_key(last) {
            let message = format!("ends with the column `{}`, which looks like an index of the rows", name(last));
            return Err(flaw(message, "name the label in `data.label`, and the inputs in `data.columns`"));
        }
        let is_rival = |&column: &usize| {
            let outranks = column == columns[0] || !self.is_named_label(last);
            column != last && self.is_named_label(column) && outranks && !inputs.contains(&column)
        };
        if let Some(rival) = columns.iter().copied().find(is_rival) {
            let (rival, last) = (name(rival), name(last));
            let remedy = format!("set `data.label` to \"{rival}\" or to \"{last}\"");
            return Err(flaw(format!("has a column `{rival}`, but its last column is `{last}`"), remedy));
        }
        Ok(())
    }

    fn plain_name(&self, column: usize) -> String {
        Column::bare(&self.columns[column].name).to_lowercase()
    }

    fn is_named_label(&self, column: usize) -> bool {
        let name = self.plain_name(column);
        let is_coordinate = name == "y" && column > 0 && self.plain_name(column - 1) == "x";
        LABELS.contains(&name.as_str()) && !is_coordinate
    }

    /// Polars saves a named index of pandas as the last column.
    fn is_key(&self, column: usize) -> bool {
        let name = self.plain_name(column);
        let is_named_key = name.rsplit(['_', ' ', '.']).next().is_some_and(|word| KEYS.contains(&word));
        let number = |row: usize| self.values[row * self.columns.len() + column];
        let counts = || self.rows() >= ENOUGH_ROWS && (1..self.rows()).all(|row| number(row) == number(row - 1) + 1.0);
        (is_named_key && self.tells_rows_apart(column)) || counts()
    }

    /// Whether each row has a whole number of its own.
    fn tells_rows_apart(&self, column: usize) -> bool {
        let mut seen = HashSet::new();
        (0..self.rows()).all(|row| match self.cell(row, column) {
            Cell::Number(number) => number.fract() == 0.0 && seen.insert(number.to_bits()),
            Cell::Word(_) => false,
        })
    }
}
