//! The input columns: numbers, or categories that become columns of 0 and 1.

use super::encoding::{Missing, Variable};
use super::tally::Tally;
use crate::arrays::{Flaw, fits, flaw};
use crate::error::suggest;
use crate::tables::{Cell, Table, truth};
use ndarray::Array2;
use std::collections::HashMap;

/// The category of a missing cell.
const MISSING: &str = "";

/// The categories of a column, if it holds words or `is_listed`.
pub fn categories(
    table: &Table,
    column: usize,
    kept: &[bool],
    is_listed: bool,
    missing: Missing,
) -> Result<Option<Vec<String>>, Flaw> {
    let words = || table.columns[column].words();
    if !is_listed && words().all(|(_, word)| truth(word).is_some() || Cell::Word(word).is_missing()) {
        return Ok(None);
    }
    let tally = Tally::new(table, column, kept);
    // Words among numbers are met as faults when the values are read.
    if !is_listed
        && (!tally.is_of_words() || tally.words().any(|(word, _)| truth(word).is_some()) && is_mostly_truth(&tally))
    {
        return Ok(None);
    }
    if let Some(objection) = tally.objection(is_listed) {
        let place = table.place(tally.kinds[0].row, column);
        let message = format!("has {objection} of a column, such as `{}` in {place}", tally.kinds[0].cell);
        return Err(flaw(message, "leave the column out of `data.columns`"));
    }
    if let Some((earlier, later)) = tally.two_spellings().filter(|_| !is_listed) {
        let message = format!("has `{}` in {}, beside `{earlier}`", later.cell, table.place(later.row, column));
        return Err(flaw(
            message,
            "spell each category in one way; if they differ, name the column in `data.categories`",
        ));
    }
    let lacks = missing == Missing::Mean && words().any(|(row, word)| kept[row] && Cell::Word(word).is_missing());
    Ok(Some(tally.names().into_iter().chain(lacks.then(|| MISSING.to_owned())).collect()))
}

fn is_mostly_truth(tally: &Tally) -> bool {
    2 * tally.words().filter(|(word, _)| truth(word).is_some()).map(|(_, kind)| kind.count).sum::<usize>()
        > tally.rows()
}

/// The variables that the network reads, before they are standardised, from columns with all of theirs.
///
/// Every cell must make sense in the rows that are `kept`. A missing number is NaN if it `may_lack`.
pub fn matrix(
    mut table: Table,
    columns: &[(usize, &[Variable])],
    (kept, may_lack): (&[bool], bool),
    otherwise: &str,
) -> Result<Array2<f64>, Flaw> {
    let is_categorical = |variables: &[Variable]| variables[0].category.is_some();
    for &(column, variables) in columns.iter().filter(|(_, variables)| is_categorical(variables)) {
        let places = places(&table, column, variables, kept)?;
        table.replace(column, &places);
    }
    let picked: Vec<usize> = columns.iter().map(|&(column, _)| column).collect();
    let numbers = table.into_matrix(&picked, |place| may_lack || columns[place].1[0].fill.is_some(), otherwise)?;
    if !columns.iter().any(|(_, variables)| is_categorical(variables)) {
        return Ok(numbers);
    }
    // For each variable: its column, and its place among the categories.
    let mut sources = Vec::new();
    for (source, (_, variables)) in columns.iter().enumerate() {
        let read = variables.iter().enumerate().filter(|(_, variable)| variable.is_read());
        sources.extend(read.map(|(place, variable)| (source, variable.category.is_some().then_some(place as f64))));
    }
    fits(8.0 * (numbers.nrows() * sources.len()) as f64)?;
    Ok(Array2::from_shape_fn((numbers.nrows(), sources.len()), |(row, variable)| {
        let (source, category) = sources[variable];
        category.map_or(numbers[[row, source]], |place| f64::from(numbers[[row, source]] == place))
    }))
}

/// The place of each row's category among the `variables`.
fn places(table: &Table, column: usize, variables: &[Variable], kept: &[bool]) -> Result<Vec<f64>, Flaw> {
    table.columns[column].usable()?;
    let names: Vec<&str> = variables.iter().filter_map(|variable| variable.category.as_deref()).collect();
    let known: HashMap<&str, usize> = names.iter().copied().zip(0..).collect();
    let place = |row: usize| {
        let cell = table.cell(row, column);
        let name = if cell.is_missing() { MISSING.to_owned() } else { cell.to_string() };
        match known.get(&*name) {
            Some(&place) => Ok(place as f64),
            None if !kept[row] => Ok(f64::NAN),
            None if cell.is_missing() => Err(table.not_a_number(row, column, "")),
            None => {
                let message =
                    format!("has the category `{cell}` in {}, which training did not see", table.place(row, column));
                Err(flaw(message, suggest(&name, &names)))
            }
        }
    };
    (0..table.rows()).map(place).collect()
}
