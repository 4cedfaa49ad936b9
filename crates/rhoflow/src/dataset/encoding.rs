//! How the columns of a user's table became a network's inputs and label. A run folder keeps it as `data.json`.

use crate::arrays::{Flaw, flaw};
use crate::tables::{Naming, Table};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    pub inputs: Vec<Variable>,
    pub label: Variable,
    /// The other columns of a label of several numbers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub further_labels: Vec<Variable>,
    /// In the order of their values.
    pub classes: Option<Vec<Class>>,
    /// Whether each class has an output, whose place is its value.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub one_hot: bool,
    /// If the table was sparse text: the index of its first column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_index: Option<usize>,
    /// Whether the table named its columns, and how many it had besides an index.
    pub header: bool,
    pub width: usize,
    /// A hash of the training and test data as they were read.
    pub digest: String,
    /// What was read, in words. The result keeps them.
    #[serde(skip)]
    pub notes: Vec<String>,
}

/// A column, which the network meets as (value − mean)/scale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    /// Among the table's columns, from 0, not counting an index.
    pub place: usize,
    pub mean: f64,
    /// 0 for a constant input, which the network does not read.
    pub scale: f64,
    /// If the value is 1 for a category and else 0: that category. The empty one is that of a missing cell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub category: Option<String>,
    /// What stands for a missing cell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fill: Option<f64>,
}

/// What becomes of a missing cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Missing {
    Refuse,
    Drop,
    Mean,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    pub name: String,
    /// The number that stands for it.
    pub value: f64,
}

impl Variable {
    pub(crate) fn plain(name: impl ToString, place: usize) -> Self {
        Self { name: name.to_string(), place, mean: 0.0, scale: 1.0, category: None, fill: None }
    }

    pub(crate) fn is_read(&self) -> bool {
        self.scale != 0.0
    }

    pub(crate) fn encode(&self, value: f64) -> f64 {
        (self.fill.filter(|_| value.is_nan()).unwrap_or(value) - self.mean) / self.scale
    }
}

impl Encoding {
    /// For a network that was trained on synthetic data, whose inputs are `x1`…`xd`.
    pub(crate) fn plain(dim: usize, outputs: usize) -> Self {
        let label = |output: usize| {
            Variable::plain(if outputs == 1 { "y".into() } else { format!("y{}", output + 1) }, dim + output)
        };
        Self {
            inputs: (0..dim).map(|place| Variable::plain(format!("x{}", place + 1), place)).collect(),
            label: label(0),
            further_labels: (1..outputs).map(label).collect(),
            classes: None,
            one_hot: false,
            first_index: None,
            header: false,
            width: dim,
            digest: String::new(),
            notes: Vec::new(),
        }
    }

    pub(crate) fn labels(&self) -> impl Iterator<Item = &Variable> {
        [&self.label].into_iter().chain(&self.further_labels)
    }

    pub(crate) fn outputs(&self) -> usize {
        self.classes.as_ref().filter(|_| self.one_hot).map_or_else(|| self.labels().count(), Vec::len)
    }

    /// The variables of each input column.
    pub fn columns(&self) -> impl Iterator<Item = &[Variable]> {
        self.inputs.chunk_by(|one, next| one.place == next.place)
    }

    /// Gives names to the columns of an array `x`, so that later tables are matched by them.
    pub fn name_inputs(&mut self, columns: &[String]) {
        if columns.len() + self.labels().count() == self.width {
            self.inputs.iter_mut().for_each(|input| input.name.clone_from(&columns[input.place]));
            self.header = true;
        }
    }

    /// As it would be if the table had no header.
    pub(super) fn unnamed(&self) -> Self {
        let mut unnamed = Self { header: false, ..self.clone() };
        unnamed.inputs.iter_mut().chain([&mut unnamed.label]).for_each(|it| it.name = (it.place + 1).to_string());
        unnamed
    }

    /// The inputs that the network reads, with their index among all.
    pub(crate) fn read_inputs(&self) -> impl Iterator<Item = (usize, &Variable)> {
        self.inputs.iter().enumerate().filter(|(_, input)| input.is_read())
    }

    /// The columns that it reads any of, with their index among all.
    fn read_columns(&self) -> impl Iterator<Item = (usize, &[Variable])> {
        self.columns().enumerate().filter(|(_, variables)| variables.iter().any(Variable::is_read))
    }

    /// A sparse table does not say how wide it is, so it gets the inputs of training. Later ones were all 0 there.
    pub(crate) fn aligned(&self, table: Table) -> Table {
        let inputs = self.width - self.labels().filter(|label| label.place < self.width).count();
        match table.first_index {
            Some(own) if self.first_index.is_some() || table.columns.len() <= inputs => {
                table.with_indices(self.first_index.unwrap_or(own), inputs)
            }
            _ => table,
        }
    }

    /// Whether both tables have names. Free text that names no input is a title.
    fn shares_names(&self, table: &Table) -> bool {
        let is_title = table.loose_header && self.inputs.iter().all(|input| table.find(&input.name).is_err());
        self.header && table.naming == Naming::Header && !is_title
    }

    /// Each column that is read, with its variables. By name where there are names. Otherwise the table has the inputs alone, or the columns of the training table.
    pub(super) fn locate_inputs(&self, table: &Table) -> Result<Vec<(usize, &[Variable])>, Flaw> {
        table.doubt.clone().map_or(Ok(()), Err)?;
        let named = || self.read_columns().map(|(_, variables)| Ok((table.find(&variables[0].name)?, variables)));
        let by_name = || named().collect::<Result<Vec<_>, Flaw>>();
        let synthetic = self.label.place == self.width;
        if self.shares_names(table) || (table.naming == Naming::Header && synthetic && by_name().is_ok()) {
            return by_name();
        }
        let (mut columns, labels, count) = (table.variables(), table.array_labels(), self.columns().count());
        columns.retain(|column| !labels.contains(column));
        // One named column with decimal commas looks like a title over two columns.
        let whole = columns.len() == self.width && (self.width > 2 || table.notes.is_empty());
        let unlabelled = columns.len() + self.labels().count() == self.width;
        let place = |index: usize, input: &Variable| {
            if columns.len() == count {
                Some(columns[index])
            } else if whole && table.naming != Naming::Arrays {
                Some(columns[input.place])
            } else if unlabelled && !synthetic {
                Some(columns[input.place - self.labels().filter(|label| label.place < input.place).count()])
            } else {
                None
            }
        };
        let placed = self.read_columns().map(|(index, variables)| Some((place(index, &variables[0])?, variables)));
        placed.collect::<Option<_>>().ok_or_else(|| {
            let message = format!("has {} columns, but the network has {count} inputs", columns.len());
            let names = if self.header { ", or a header that names them" } else { "" };
            flaw(message, format!("give a column for each input, in the order of training{names}"))
        })
    }

    pub(super) fn locate_labels(&self, table: &Table) -> Result<Vec<usize>, Flaw> {
        table.doubt.clone().map_or(Ok(()), Err)?;
        let (columns, count) = (table.variables(), self.labels().count());
        match table.naming {
            Naming::Arrays => match table.array_labels() {
                labels if labels.len() == count => Ok(labels),
                labels if labels.is_empty() => Err(no_labels()),
                labels => Err(flaw(
                    format!("has {} columns in `y`, but training had {count}", labels.len()),
                    "give both as many",
                )),
            },
            _ if self.shares_names(table) => self.labels().map(|label| table.find(&label.name)).collect(),
            _ if columns.len() == self.width => Ok(self.labels().map(|label| columns[label.place]).collect()),
            _ => {
                let message = format!("has {} columns, but the training table has {}", columns.len(), self.width);
                Err(flaw(message, "give both the same columns, or give both a header"))
            }
        }
    }
}

pub fn no_labels() -> Flaw {
    flaw(
        "has no array `y`",
        "save the inputs and the labels by `numpy.savez(path, x=x, y=y)`, or give two files as `data.x` and `data.y`",
    )
}
