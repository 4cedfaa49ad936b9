//! Tables of the arrays `x` and `y`.

use super::{Column, Naming, Table, row_major};
use crate::arrays::{Entry, Flaw, Format, entries, flaw, tuple};
use ndarray::ArrayD;
use std::fs::File;

/// The names of the inputs and of the labels: of the training rows, and of the test rows.
const TRAINING: [&[&str]; 2] = [&["x", "X", "", "x_train", "X_train"], &["y", "Y", "y_train", "Y_train"]];
const TEST: [&[&str]; 2] = [&["x_test", "X_test"], &["y_test", "Y_test"]];

pub fn read(file: File, format: Format) -> Result<Table, Flaw> {
    let mut arrays = entries(file, format, |name| TRAINING.iter().chain(&TEST).any(|names| names.contains(&name)))?;
    // Beside a plain `x`, test rows are read only if they are asked for.
    let is_split = arrays.iter().any(|(name, _)| name.ends_with("_train"))
        && !arrays.iter().any(|(name, _)| name.eq_ignore_ascii_case("x"));
    let mut take = |names: &[&str]| {
        let index = names.iter().find_map(|wanted| arrays.iter().position(|(name, _)| name == wanted))?;
        Some(arrays.remove(index).1)
    };
    let [x, y] = TRAINING.map(&mut take);
    let mut table =
        table_of(x.ok_or_else(|| flaw("has no array `x`", "save it by `numpy.savez(path, x=x, y=y)`"))?, y)?;
    if is_split && let Some(x) = take(TEST[0]) {
        let mut test = table_of(x, take(TEST[1])).map_err(within("x_test` or `y_test"))?;
        test.notes.push("the rows are those of `x_test`".into());
        table.test = Some(test.into());
    }
    table.notes.extend(arrays.iter().map(|(name, _)| format!("the array `{name}` is not used")));
    Ok(table)
}

fn table_of(x: Entry, y: Option<Entry>) -> Result<Table, Flaw> {
    let x = x.numbers().map_err(within("x"))?;
    Ok(match y {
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
    })
}

fn within(name: &str) -> impl Fn(Flaw) -> Flaw {
    move |flaw| Flaw { message: format!("{} in `{name}`", flaw.message), ..flaw }
}

/// The words are read as the cells of a text table are.
fn with_words(x: ArrayD<f64>, y: &ArrayD<String>) -> Result<Table, Flaw> {
    if y.shape().first() != Some(&y.len()) {
        return Err(flaw(format!("has words in `y` of shape {}", tuple(y.shape())), "give one word for each sample"));
    }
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
    /// From inputs and labels whose first axis is that of the samples. Further axes of the inputs are flattened.
    pub fn of_arrays(x: ArrayD<f64>, y: Option<&ArrayD<f64>>) -> Result<Self, Flaw> {
        let (shape, remedy) = (
            tuple(x.shape()),
            "give `x` the shape (samples, inputs), and `y` the shape (samples,) or (samples, outputs)",
        );
        if x.is_empty() || x.ndim() == 0 {
            return Err(flaw(format!("has `x` of shape {shape}"), remedy));
        }
        let (rows, inputs) = (x.shape()[0], x.len() / x.shape()[0]);
        let mut columns: Vec<Column> = (1..=inputs).map(Column::new).collect();
        let mut values = row_major(x);
        if let Some(y) = y {
            if y.is_empty() || y.ndim() > 2 || y.shape().first() != Some(&rows) {
                return Err(flaw(format!("has `x` of shape {shape}, but `y` of shape {}", tuple(y.shape())), remedy));
            }
            let outputs = y.len() / rows;
            append_columns(&mut values, inputs, &Vec::from_iter(y.iter().copied()), outputs);
            columns.extend(
                (1..=outputs).map(|output| Column::new(if outputs == 1 { "y".into() } else { format!("y{output}") })),
            );
        }
        for (row, cells) in values.chunks_mut(columns.len()).enumerate() {
            cells.iter_mut().zip(&mut columns).for_each(|(cell, column)| *cell = column.admit(row, *cell));
        }
        Ok(Self { columns, values, naming: Naming::Arrays, ..Self::default() })
    }
}

/// Puts `count` of the `further` values after each row of this `width`.
fn append_columns(values: &mut Vec<f64>, width: usize, further: &[f64], count: usize) {
    values.reserve_exact(further.len());
    values.extend(further);
    for (row, further) in further.chunks(count).enumerate().rev() {
        values.copy_within(row * width..(row + 1) * width, row * (width + count));
        values[row * (width + count) + width..][..count].copy_from_slice(further);
    }
}
