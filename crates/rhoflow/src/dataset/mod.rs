//! Turns a user's table into training and test samples, and remembers how.

mod encoding;
mod inputs;
mod labels;
mod rows;
mod tally;

pub use encoding::{Class, Encoding, Missing, Variable, no_labels};
pub use labels::Classes;

use crate::arrays::{Flaw, flaw};
use crate::tables::{Naming, Table, row_major};
use ndarray::Array2;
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

/// What the settings say of a table's columns.
pub struct Roles {
    pub inputs: Vec<usize>,
    pub labels: Vec<usize>,
    /// Those that hold categories or classes, whatever they look like.
    pub categories: Vec<usize>,
    pub missing: Missing,
    /// The one that the user chose, if any.
    pub loss: Option<Loss>,
}

impl Dataset {
    /// Every row for training, in the file's units.
    pub fn new(table: Table, Roles { inputs, labels, categories, missing, loss }: &Roles) -> Result<Self, Flaw> {
        let (kept, columns) = (rows::kept(&table, inputs, labels, *missing)?, table.data_columns());
        let classes = match labels[..] {
            [label] => Classes::of(&table, label, &kept, loss.as_ref(), categories.contains(&label))?,
            _ => None,
        };
        let variable = |column: &usize| {
            Variable::plain(&table.columns[*column].name, columns.partition_point(|earlier| earlier < column))
        };
        let mut encoding = Encoding {
            inputs: Vec::new(),
            label: variable(&labels[0]),
            further_labels: labels[1..].iter().map(variable).collect(),
            one_hot: classes.as_ref().is_some_and(|classes| classes.is_one_hot),
            classes: classes.map(|classes| classes.classes),
            first_index: table.first_index,
            header: table.naming == Naming::Header,
            width: columns.len(),
            digest: String::new(),
            notes: table.notes.clone(),
        };
        for column in inputs {
            let Some(names) = inputs::categories(&table, *column, &kept, categories.contains(column), *missing)? else {
                encoding.inputs.push(variable(column));
                continue;
            };
            let name = &table.columns[*column].name;
            encoding.notes.push(format!("the categories of `{name}` become {} columns of 0 and 1", names.len()));
            encoding.inputs.extend(names.into_iter().map(|name| Variable { category: Some(name), ..variable(column) }));
        }
        let is_numeral = |&column: &usize| table.columns[column].name.parse::<i64>().is_ok();
        if encoding.header && columns.iter().all(is_numeral) {
            encoding.notes.push("the header is a line of numbers, and is not read as a row".into());
        }
        let is_unused = |column: &usize| !labels.contains(column) && !inputs.contains(column);
        for column in columns.iter().copied().filter(|&column| table.is_saved_index(column)).filter(is_unused) {
            encoding
                .notes
                .push(format!("`{}` is taken for an index of the rows, and left out", table.columns[column].name));
        }
        let loose_header = table.loose_header;
        let located: Vec<_> = inputs.iter().copied().zip(encoding.columns()).collect();
        let otherwise = "; or leave the column out of `data.columns`";
        let (training, dropped) = encoding.samples(table, (&located, labels), (&kept, *missing), otherwise)?;
        encoding.notes.extend(dropped);
        for (column, input) in training.x.columns().into_iter().zip(&encoding.inputs).filter(|_| training.count() >= 10)
        {
            if column.iter().enumerate().all(|(row, &value)| value == column[0] + row as f64) {
                let remedy = "if it is an index, leave it out of `data.columns`";
                encoding.notes.push(format!("the input `{}` counts the rows: {remedy}", input.name));
            }
        }
        Ok(Self { training, test: None, encoding, loose_header })
    }

    /// Moves `count` random rows to the test set. Both sets keep the order of the file.
    pub fn hold_out(&mut self, count: usize, seed: u64) {
        let mut order = permutation(&mut stream(seed, Purpose::Holdout, 0), self.training.count());
        let (held, kept) = order.split_at_mut(count);
        held.sort_unstable();
        kept.sort_unstable();
        self.test = Some(self.training.select(held));
        let y = kept.iter().flat_map(|&row| self.training.label(row)).copied().collect();
        let (dim, mut values) = (self.training.x.ncols(), row_major(std::mem::take(&mut self.training.x)));
        kept.iter().enumerate().for_each(|(to, from)| values.copy_within(from * dim..(from + 1) * dim, to * dim));
        self.training = Samples { x: matrix(values, kept.len(), dim), y };
    }

    /// Puts the mean of the training rows in each missing cell.
    pub fn fill(&mut self) -> Result<(), Flaw> {
        let mut filled = 0;
        for (place, input) in self.encoding.inputs.iter_mut().enumerate().filter(|(_, input)| input.category.is_none())
        {
            let known = Vec::from_iter(self.training.x.column(place).iter().copied().filter(|value| !value.is_nan()));
            let message = || format!("has no number in column `{}` of the training rows", input.name);
            let first = *known.first().ok_or_else(|| flaw(message(), "leave it out of `data.columns`"))?;
            // From the first value, so that a constant stays one.
            let mean = first + known.iter().map(|value| value - first).sum::<f64>() / known.len() as f64;
            for Samples { x, .. } in [&mut self.training].into_iter().chain(&mut self.test) {
                for value in x.column_mut(place).into_iter().filter(|value| value.is_nan()) {
                    (*value, filled) = (mean, filled + 1);
                }
            }
            input.fill = Some(mean);
        }
        self.encoding
            .notes
            .extend((filled > 0).then(|| format!("missing cells, filled with their column's mean: {filled}")));
        Ok(())
    }

    /// Scales the inputs to mean 0 and variance 1 on the training rows, and the labels if they are `numbers`.
    /// A constant input tells nothing, and is left out unless the network needs `every_input`.
    pub fn standardize(&mut self, numbers: bool, every_input: bool) {
        let (Samples { x, y }, encoding) = (&self.training, &mut self.encoding);
        measure(x.as_slice().expect("rows are contiguous"), &mut encoding.inputs);
        if numbers {
            let mut labels: Vec<Variable> = encoding.labels().cloned().collect();
            measure(y, &mut labels);
            // One scale for all, so that the risk is a multiple of that in their own units.
            let common = (labels.iter().map(|label| label.scale.powi(2)).sum::<f64>() / labels.len() as f64).sqrt();
            let scale = if let [only] = &labels[..] { only.scale } else { common };
            labels.iter_mut().for_each(|label| label.scale = if scale == 0.0 { 1.0 } else { scale });
            (encoding.label, encoding.further_labels) = (labels.remove(0), labels);
        }
        encoding.inputs.iter_mut().filter(|input| every_input && !input.is_read()).for_each(|input| input.scale = 1.0);
        let inputs: Vec<(usize, &Variable)> = encoding.read_inputs().collect();
        for Samples { x, y } in [&mut self.training].into_iter().chain(&mut self.test) {
            let ((rows, dim), mut values) = (x.dim(), row_major(std::mem::take(x)));
            for row in 0..rows {
                for (to, (from, input)) in inputs.iter().enumerate() {
                    values[row * inputs.len() + to] = input.encode(values[row * dim + from]);
                }
            }
            *x = matrix(values, rows, inputs.len());
            encoding.standardize_labels(y);
        }
    }

    /// Takes another table for the test set, encoded as the training set now is.
    pub fn test_on(&mut self, table: Table, missing: Missing) -> Result<(), Flaw> {
        let (test, notes) = self.encoding.test_set(table, missing)?;
        self.encoding.notes.extend(notes.iter().map(|note| format!("in the test set, {note}")));
        self.test = Some(test);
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
        let classes = match classes.as_deref() {
            Some([low, high]) if !self.encoding.one_hot => {
                format!(", with the classes `{}` as {} and `{}` as {}", low.name, low.value, high.name, high.value)
            }
            Some(all @ [first, .., last]) => {
                format!(", with {} classes from `{}` to `{}`", all.len(), first.name, last.name)
            }
            _ if self.training.outputs() > 1 => format!(" and {} more", self.training.outputs() - 1),
            _ => String::new(),
        };
        let test = self.test.as_ref().map_or(0, Samples::count);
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
