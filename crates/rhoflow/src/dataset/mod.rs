//! Turns a user's table into training and test samples, and remembers how.

mod encoding;
mod labels;

pub use encoding::{Class, Encoding, Variable, no_labels};

use crate::arrays::Flaw;
use crate::tables::{Naming, Table, row_major};
use labels::Labels;
use ndarray::{Array2, Axis};
use rhoflow_core::model::{Loss, Samples};
use rhoflow_core::numerics::random::{Purpose, permutation, stream};
use std::hash::Hasher;
use twox_hash::XxHash64;

pub struct Dataset {
    pub training: Samples,
    pub test: Option<Samples>,
    pub encoding: Encoding,
    loose_header: bool,
}

impl Dataset {
    /// Every row for training, in the file's units. `loss` is the one that the user chose, if any.
    pub fn new(table: Table, inputs: &[usize], label: usize, loss: Option<Loss>) -> Result<Self, Flaw> {
        let labels = Labels::new(&table, label)?;
        let classes = labels.classes(loss)?;
        let (y, columns) = (labels.values(classes.as_ref())?, table.data_columns());
        let variable = |column: &usize| {
            Variable::plain(&table.columns[*column].name, columns.partition_point(|earlier| earlier < column))
        };
        let mut encoding = Encoding {
            inputs: inputs.iter().map(variable).collect(),
            label: variable(&label),
            classes,
            header: table.naming == Naming::Header,
            width: columns.len(),
            digest: String::new(),
            notes: table.notes.clone(),
        };
        encoding.notes.extend(labels.doubt().filter(|_| loss.is_none()));
        let is_numeral = |&column: &usize| table.columns[column].name.parse::<i64>().is_ok();
        if encoding.header && columns.iter().all(is_numeral) {
            encoding.notes.push("the header is a line of numbers, and is not read as a row".into());
        }
        let is_unused = |column: &usize| *column != label && !inputs.contains(column);
        for column in columns.iter().copied().filter(|&column| table.is_saved_index(column)).filter(is_unused) {
            encoding
                .notes
                .push(format!("`{}` is taken for an index of the rows, and left out", table.columns[column].name));
        }
        let loose_header = table.loose_header;
        let x = table.into_matrix(inputs, "; or leave the column out of `data.columns`")?;
        for (column, input) in x.columns().into_iter().zip(&encoding.inputs).filter(|_| x.nrows() >= 10) {
            if column.iter().enumerate().all(|(row, &value)| value == column[0] + row as f64) {
                let remedy = "if it is an index, leave it out of `data.columns`";
                encoding.notes.push(format!("the input `{}` counts the rows: {remedy}", input.name));
            }
        }
        Ok(Self { training: Samples { x, y }, test: None, encoding, loose_header })
    }

    /// Moves `count` random rows to the test set. Both sets keep the order of the file.
    pub fn hold_out(&mut self, count: usize, seed: u64) {
        let (Samples { x, y }, mut random) = (&mut self.training, stream(seed, Purpose::Holdout, 0));
        let mut order = permutation(&mut random, y.len());
        let (held, kept) = order.split_at_mut(count);
        held.sort_unstable();
        kept.sort_unstable();
        let labels = |rows: &[usize]| rows.iter().map(|&row| y[row]).collect();
        self.test = Some(Samples { x: x.select(Axis(0), held), y: labels(held) });
        let (dim, mut values) = (x.ncols(), row_major(std::mem::take(x)));
        kept.iter().enumerate().for_each(|(to, from)| values.copy_within(from * dim..(from + 1) * dim, to * dim));
        (*x, *y) = (matrix(values, kept.len(), dim), labels(kept));
    }

    /// Scales the inputs to mean 0 and variance 1 on the training rows, and the labels if they are `numbers`.
    /// A constant input tells nothing, and is left out unless the network needs `every_input`.
    pub fn standardize(&mut self, numbers: bool, every_input: bool) {
        let (Samples { x, y }, encoding) = (&self.training, &mut self.encoding);
        measure(x.as_slice().expect("rows are contiguous"), &mut encoding.inputs);
        if numbers {
            measure(y, std::slice::from_mut(&mut encoding.label));
        }
        let needed = encoding.inputs.iter_mut().filter(|_| every_input).chain([&mut encoding.label]);
        needed.filter(|variable| variable.scale == 0.0).for_each(|variable| variable.scale = 1.0);
        let inputs: Vec<(usize, &Variable)> = encoding.read_inputs().collect();
        for Samples { x, y } in [&mut self.training].into_iter().chain(&mut self.test) {
            let ((rows, dim), mut values) = (x.dim(), row_major(std::mem::take(x)));
            for row in 0..rows {
                for (to, (from, input)) in inputs.iter().enumerate() {
                    values[row * inputs.len() + to] = input.encode(values[row * dim + from]);
                }
            }
            *x = matrix(values, rows, inputs.len());
            y.iter_mut().for_each(|label| *label = encoding.label.encode(*label));
        }
    }

    /// Takes another table for the test set, encoded as the training set now is.
    pub fn test_on(&mut self, table: Table) -> Result<(), Flaw> {
        let encoding = &mut self.encoding;
        let y = Labels::new(&table, encoding.locate_label(&table)?)?.values(encoding.classes.as_ref())?;
        encoding.notes.extend(table.notes.iter().map(|note| format!("in the test set, {note}")));
        let y = y.into_iter().map(|label| encoding.label.encode(label)).collect();
        self.test = Some(Samples { x: encoding.encode(table)?, y });
        Ok(())
    }

    /// Completes the encoding with the hash of the data, and with words for what was read.
    pub fn seal(&mut self) {
        let mut hasher = XxHash64::with_seed(0);
        // Stored runs hold the hash of such a table without its names, and must find it again to resume.
        let hashed = if self.loose_header { &self.encoding.unnamed() } else { &self.encoding };
        hasher.write(&serde_json::to_vec(hashed).expect("every key is a string"));
        for Samples { x, y } in [&self.training].into_iter().chain(&self.test) {
            hasher.write(bytemuck::cast_slice(x.as_slice().expect("rows are contiguous")));
            hasher.write(bytemuck::cast_slice(y));
        }
        self.encoding.digest = format!("{:016x}", hasher.finish());
        self.encoding.notes.insert(0, self.describe());
        let constant: Vec<&Variable> = self.encoding.inputs.iter().filter(|input| input.scale == 0.0).collect();
        if let Some(first) = constant.first() {
            let more = if constant.len() > 1 { format!(" and {} more", constant.len() - 1) } else { String::new() };
            self.encoding.notes.push(format!("constant on the training rows, and left out: `{}`{more}", first.name));
        }
    }

    fn describe(&self) -> String {
        let (Encoding { label, classes, .. }, (rows, dim)) = (&self.encoding, self.training.x.dim());
        let classes = classes.as_ref().map_or(String::new(), |[low, high]| {
            format!(", with the classes `{}` as {} and `{}` as {}", low.name, low.value, high.name, high.value)
        });
        let test = self.test.as_ref().map_or(0, |test| test.y.len());
        format!(
            "the label is column `{}`{classes}; inputs: {dim}, training rows: {rows}, test rows: {test}",
            label.name
        )
    }
}

fn matrix(mut values: Vec<f64>, rows: usize, columns: usize) -> Array2<f64> {
    values.truncate(rows * columns);
    values.shrink_to_fit();
    Array2::from_shape_vec((rows, columns), values).expect("one value for each cell")
}

/// Sets the mean and the standard deviation of each column. Sums start from the first row, so a constant has scale 0.
fn measure(values: &[f64], variables: &mut [Variable]) {
    let (dim, rows) = (variables.len(), (values.len() / variables.len()) as f64);
    let moment = |centre: &[f64], power: fn(f64) -> f64| {
        let mut sums = vec![0.0; dim];
        for row in values.chunks(dim) {
            sums.iter_mut().zip(row).zip(centre).for_each(|((sum, value), centre)| *sum += power(value - centre));
        }
        sums.into_iter().map(|sum| sum / rows)
    };
    let means: Vec<f64> = moment(&values[..dim], |x| x).zip(values).map(|(shift, first)| first + shift).collect();
    for ((variable, &mean), variance) in variables.iter_mut().zip(&means).zip(moment(&means, |x| x * x)) {
        (variable.mean, variable.scale) = (mean, variance.sqrt());
    }
}
