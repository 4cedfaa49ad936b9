//! What the first rows of a text table look like, and so which line is one of them and which a header.

use super::cell;
use std::collections::{BTreeMap, HashSet};

/// So many numbers do not count 0, 1, 2… by chance, nor rise beside a name.
const NO_CHANCE: usize = 5;
/// So many hardly count up by chance, unless other rows do too.
const SLIM_CHANCE: usize = 4;
/// So many rows show what a row is like.
const ENOUGH_ROWS: usize = 8;

/// The cells of a line, without the empty ones at its end.
pub type Line = Vec<String>;

/// What a line of whole numbers above the other rows is.
#[derive(Clone, Copy, PartialEq)]
pub enum Numerals {
    Header,
    Row,
    Either,
}

pub struct Sample<'a> {
    /// The lines that hold a number.
    rows: Vec<&'a Line>,
    pub width: usize,
    /// The columns that hold numbers.
    numeric: Vec<usize>,
    has_no_header: bool,
}

pub fn is_number(cell: &str) -> bool {
    cell::number(cell.as_bytes()).is_some()
}

fn is_word(cell: &str) -> bool {
    !is_number(cell) && !cell::is_missing(cell)
}

fn is_fraction(cell: &str) -> bool {
    is_number(cell) && cell.contains(['.', ','])
}

fn whole(cell: &str) -> Option<i64> {
    cell.parse().ok().filter(|number: &i64| number.to_string() == cell)
}

pub fn filled(line: &Line) -> impl Iterator<Item = &str> {
    line.iter().map(String::as_str).filter(|cell| !cell.is_empty())
}

fn numbers(line: &Line) -> impl Iterator<Item = &str> {
    filled(line).filter(|cell| is_number(cell))
}

/// Whether the numbers of a line go up in steps of 1.
fn counts(line: &Line) -> bool {
    let values: Option<Vec<i64>> = numbers(line).map(whole).collect();
    values.is_some_and(|values| values.is_sorted_by(|a, b| a.checked_add(1) == Some(*b)))
}

impl<'a> Sample<'a> {
    pub fn new(lines: &[&'a Line]) -> Self {
        let rows: Vec<&Line> = lines.iter().copied().filter(|line| filled(line).any(is_number)).collect();
        // In a table of words alone, the first line is a row if some of its words come again below.
        let comes_again =
            |(column, word): (usize, &String)| lines[1..].iter().any(|line| line.get(column) == Some(word));
        let has_no_header =
            rows.is_empty() && lines.first().is_some_and(|line| line.iter().enumerate().any(comes_again));
        let mut counts = BTreeMap::new();
        rows.iter().for_each(|row| *counts.entry(row.len()).or_insert(0) += 1);
        let commonest = counts.into_iter().max_by_key(|&(_, count)| count).map(|(width, _)| width);
        let width = commonest.or(lines.iter().map(|line| line.len()).max()).unwrap_or(0);
        let numbers = |column: usize| rows.iter().filter(|row| row.get(column).is_some_and(|it| is_number(it))).count();
        Self {
            numeric: (0..width).filter(|&column| 2 * numbers(column) > rows.len()).collect(),
            rows,
            width,
            has_no_header,
        }
    }

    /// Whether a line has a name for every column, but perhaps for an index.
    pub fn spans(&self, line: &Line) -> bool {
        line.len() == self.width && line[1..].iter().all(|cell| !cell.is_empty())
    }

    /// Whether a line is data, even with faults. In doubt it is, for then a fault is reported and no row is lost.
    pub fn is_row(&self, line: &Line) -> bool {
        let (numbers, words) = (self.count(line, is_number), self.count(line, is_word));
        let starts_with_word = filled(line).next().is_some_and(is_word);
        let mostly_numbers = numbers >= words && 2 * numbers >= self.numeric.len().max(1) && line.len() >= self.width;
        (mostly_numbers || self.has_no_header || (!starts_with_word && words <= numbers))
            && self.numerals(line) != Numerals::Header
    }

    /// Whether the numbers of a line name the columns, as the 0, 1, 2… of pandas do.
    pub fn numerals(&self, line: &Line) -> Numerals {
        let is_first = self.rows.iter().find(|row| self.spans(row)).is_some_and(|&first| std::ptr::eq(first, line));
        let below = || self.rows.iter().skip_while(|&&row| !std::ptr::eq(row, line)).skip(1);
        let repeats = |column: usize| below().any(|row| row.get(column) == line.get(column));
        if !is_first || (0..self.width).any(|column| is_word(&line[column]) && repeats(column)) {
            return Numerals::Row;
        }
        let (length, rows) = (numbers(line).count(), below().count());
        let from_zero = counts(line) && numbers(line).next() == Some("0");
        let rises = numbers(line).map(|cell| cell::number(cell.as_bytes())).is_sorted_by(|a, b| a < b);
        let named = self.count(line, is_word) > 0;
        let indexed = line[0].is_empty();
        let bare = length == self.width;
        let different_wholes = numbers(line).filter_map(whole).collect::<HashSet<_>>().len() == length;
        let is_telling = length >= SLIM_CHANCE || (length > 2 && rows >= ENOUGH_ROWS);
        let alone_counts = counts(line) && is_telling && rows > 0 && !below().any(|row| counts(row));
        // A whole number stands above a column that has none.
        let foreign = (0..self.width).filter(|&column| whole(&line[column]).is_some()).any(|column| {
            let cells = || below().filter_map(|row| row.get(column)).filter(|cell| !cell::is_missing(cell));
            cells().next().is_some() && cells().all(|cell| whole(cell).is_none())
        });
        // A pair such as 0, 1 may well begin a table of x and f(x), so only fractions of x speak against it.
        let telling_columns = if length > 2 { self.width } else { 1 };
        let has_fractions = below().flat_map(|row| row.iter().take(telling_columns)).any(|cell| is_fraction(cell));
        let unlike_the_rows = different_wholes && foreign && rows >= ENOUGH_ROWS;
        let numbers_the_columns = from_zero
            && (length >= NO_CHANCE
                || named
                || indexed
                || foreign
                || has_fractions
                || (alone_counts && length >= SLIM_CHANCE));
        let continues_names = named && ((rises && length >= NO_CHANCE) || unlike_the_rows);
        let stands_out = (indexed && unlike_the_rows) || (alone_counts && (foreign || indexed));
        let may_number_the_columns = (from_zero && rows > 0) || alone_counts;
        let may_stand_out = unlike_the_rows && (length > 2 || counts(line));
        if numbers_the_columns || continues_names || stands_out {
            Numerals::Header
        } else if bare && (may_number_the_columns || may_stand_out) {
            Numerals::Either
        } else {
            Numerals::Row
        }
    }

    /// How many of a line's cells in the columns of numbers are of a kind.
    fn count(&self, line: &Line, is_of_kind: fn(&str) -> bool) -> usize {
        self.numeric.iter().filter_map(|&column| line.get(column)).filter(|cell| is_of_kind(cell)).count()
    }
}
