//! LIBSVM's sparse text: each line is a label and then `index:value` pairs, and what is omitted is 0.

use super::{Column, Naming, Table, cell};
use crate::arrays::{Flaw, fits, flaw, unopened};
use std::io::BufRead;

/// The label and the pairs of a line, without its comment and its `qid`.
fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let text = line.split(|&byte| byte == b'#').next().unwrap_or_default();
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty() && !word.starts_with(b"qid:"))
}

fn pair(word: &[u8]) -> Option<(usize, f64)> {
    let (index, value) = str::from_utf8(word).ok()?.split_once(':')?;
    Some((index.parse().ok()?, value.parse().ok()?))
}

/// Whether most words in the first lines of a text, but for the first of each, are pairs.
pub fn is_sparse(head: &[u8]) -> bool {
    let rest = || head.split(|&byte| byte == b'\n').flat_map(|line| words(line).skip(1));
    10 * rest().filter(|word| pair(word).is_some()).count() > 9 * rest().count()
}

pub fn read(source: impl BufRead) -> Result<Table, Flaw> {
    let (mut label, mut labels, mut lines, mut entries) = (Column::new("y"), Vec::new(), Vec::new(), Vec::new());
    for (line, number) in source.split(b'\n').zip(1..) {
        let (line, row) = (line.map_err(unopened)?, labels.len());
        let mut words = words(&line);
        let Some(first) = words.next() else { continue };
        let misfit = |word: &[u8], what: &str| {
            let remedy = "write each line as one label and then pairs such as `3:0.5`, with each index once";
            flaw(format!("has `{}` in line {number}, {what}", cell::text(word)), remedy)
        };
        if first.contains(&b':') || first.contains(&b',') {
            return Err(misfit(first, "where one label should be"));
        }
        labels.push(match cell::number(first) {
            Some(number) => label.admit(row, number),
            None => label.admit_word(row, &cell::text(first)),
        });
        lines.push(number);
        let begun = entries.len();
        for word in words {
            let (index, value) = pair(word).ok_or_else(|| misfit(word, "which is no pair"))?;
            entries.push((row, index, value));
        }
        entries[begun..].sort_by_key(|&(_, index, _)| index);
        if let Some([(_, index, _), _]) = entries[begun..].array_windows().find(|[one, next]| one.1 == next.1) {
            return Err(misfit(index.to_string().as_bytes(), "an index that comes twice"));
        }
    }
    let indices = || entries.iter().map(|&(_, index, _)| index);
    let first = indices().min().unwrap_or(1).min(1);
    let inputs = indices().max().unwrap_or(first) - first;
    fits((inputs as f64 + 2.0) * (8 * labels.len() + size_of::<Column>()) as f64)?;
    let mut columns: Vec<Column> = (1..=inputs + 1).map(Column::new).chain([label]).collect();
    let (width, mut values) = (columns.len(), vec![0.0; labels.len() * columns.len()]);
    for (row, index, value) in entries {
        values[row * width + index - first] = columns[index - first].admit(row, value);
    }
    values.chunks_mut(width).zip(labels).for_each(|(cells, label)| cells[width - 1] = label);
    Ok(Table { columns, values, naming: Naming::Arrays, first_index: Some(first), lines, ..Table::default() })
}

impl Table {
    /// A sparse table with the inputs of so many indices from the `first` on, whichever of them it mentions.
    pub fn with_indices(self, first: usize, count: usize) -> Self {
        let (own, width) = (self.first_index.unwrap_or(first), self.columns.len());
        let source = |place: usize| (place + first).checked_sub(own).filter(|&column| column + 1 < width);
        let sources: Vec<Option<usize>> = (0..count).map(source).chain([Some(width - 1)]).collect();
        let column =
            |source: &Option<usize>| source.map_or_else(|| Column::new(""), |column| self.columns[column].clone());
        let cells = |row: &[f64]| Vec::from_iter(sources.iter().map(|source| source.map_or(0.0, |column| row[column])));
        let (columns, values) =
            (sources.iter().map(column).collect(), self.values.chunks(width).flat_map(cells).collect());
        Self { columns, values, first_index: Some(first), ..self }
    }
}
