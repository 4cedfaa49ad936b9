//! Tables of the arrays `x` and `y`.

use super::{Column, Naming, Table, row_major};
use crate::arrays::{Entry, Flaw, Format, entries, flaw, tuple};
use ndarray::ArrayD;
use std::fs::File;

const INPUTS: [&str; 3] = ["x", "X", ""];
const LABELS: [&str; 2] = ["y", "Y"];

pub fn read(file: File, format: Format) -> Result<Table, Flaw> {
    let mut arrays = entries(file, format, |name| INPUTS.contains(&name) || LABELS.contains(&name))?;
    let mut take = |names: &[&str]| {
        arrays.iter().position(|(name, _)| names.contains(&name.as_str())).map(|index| arrays.remove(index).1)
    };
    let (x, y) = (take(&INPUTS), take(&LABELS));
    let x = x.ok_or_else(|| flaw("has no array `x`", "save it by `numpy.savez(path, x=x, y=y)`"))?;
    let x = x.numbers().map_err(within("x"))?;
    let mut table = match y {
        None => Table::of_arrays(x, None)?,
        Some(Entry::Numbers(y)) => Table::of_arrays(x, Some(&y))?,
        Some(Entry::Words(y)) => with_words(x, &y)?,
        // Predicting needs no labels.
        Some(Entry::Unread(flaw)) => {
            let blank = ArrayD::zeros(x.shape().get(..1).unwrap_or_default());
            let mut table = Table::of_arrays(x, Some(&blank))?;
            labels(&mut table).flaw = Some(within("y")(flaw));
            table
        }
    };
    table.notes.extend(arrays.iter().map(|(name, _)| format!("the array `{name}` is not used")));
    Ok(table)
}

fn within(name: &str) -> impl Fn(Flaw) -> Flaw {
    move |flaw| Flaw { message: format!("{} in `{name}`", flaw.message), ..flaw }
}

/// The words are read as the cells of a text table are.
fn with_words(x: ArrayD<f64>, y: &ArrayD<String>) -> Result<Table, Flaw> {
    let mut column = Column::new("y");
    let cells = y.iter().map(|word| word.trim()).enumerate().map(|(row, word)| match word.parse() {
        Ok(number) => column.admit(row, number),
        Err(_) => column.admit_word(row, word),
    });
    let values = ArrayD::from_shape_vec(y.shape(), cells.collect()).expect("one value for each word");
    let mut table = Table::of_arrays(x, Some(&values))?;
    *labels(&mut table) = column;
    Ok(table)
}

fn labels(table: &mut Table) -> &mut Column {
    table.columns.last_mut().expect("`y` is the last column")
}

impl Table {
    /// From inputs with a row for each sample, where a vector is one column, and their labels.
    pub fn of_arrays(x: ArrayD<f64>, y: Option<&ArrayD<f64>>) -> Result<Self, Flaw> {
        let (shape, remedy) = (tuple(x.shape()), "give `x` the shape (samples, inputs), and `y` the shape (samples,)");
        if x.is_empty() || !(1..=2).contains(&x.ndim()) {
            return Err(flaw(format!("has `x` of shape {shape}"), remedy));
        }
        let (rows, inputs) = (x.shape()[0], x.len() / x.shape()[0]);
        let mut columns: Vec<Column> = (1..=inputs).map(Column::new).collect();
        let mut values = row_major(x);
        if let Some(y) = y {
            if y.len() != rows || y.shape().first() != Some(&rows) {
                return Err(flaw(format!("has `x` of shape {shape}, but `y` of shape {}", tuple(y.shape())), remedy));
            }
            append_column(&mut values, inputs, &Vec::from_iter(y.iter().copied()));
            columns.push(Column::new("y"));
        }
        for (row, cells) in values.chunks_mut(columns.len()).enumerate() {
            cells.iter_mut().zip(&mut columns).for_each(|(cell, column)| *cell = column.admit(row, *cell));
        }
        Ok(Self { columns, values, naming: Naming::Arrays, ..Self::default() })
    }
}

fn append_column(values: &mut Vec<f64>, width: usize, column: &[f64]) {
    values.reserve_exact(column.len());
    values.extend(column);
    for (row, &value) in column.iter().enumerate().rev() {
        values.copy_within(row * width..(row + 1) * width, row * (width + 1));
        values[row * (width + 1) + width] = value;
    }
}
