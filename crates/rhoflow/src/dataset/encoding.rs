//! How the columns of a user's table became a network's inputs and label. A run folder keeps it as `data.json`.

use crate::arrays::{Flaw, flaw};
use crate::tables::{Naming, Table};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    pub inputs: Vec<Variable>,
    pub label: Variable,
    /// The lower class and the higher, if there are two.
    pub classes: Option<[Class; 2]>,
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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    pub name: String,
    /// The number that stands for it.
    pub value: f64,
}

impl Variable {
    pub(crate) fn plain(name: impl ToString, place: usize) -> Self {
        Self { name: name.to_string(), place, mean: 0.0, scale: 1.0 }
    }

    pub(crate) fn encode(&self, value: f64) -> f64 {
        (value - self.mean) / self.scale
    }
}

impl Encoding {
    /// For a network that was trained on synthetic data, whose inputs are `x1`…`xd`.
    pub(crate) fn plain(dim: usize, classes: bool) -> Self {
        Self {
            inputs: (0..dim).map(|place| Variable::plain(format!("x{}", place + 1), place)).collect(),
            label: Variable::plain("y", dim),
            classes: classes.then(|| [-1.0, 1.0].map(|value: f64| Class { name: value.to_string(), value })),
            header: false,
            width: dim,
            digest: String::new(),
            notes: Vec::new(),
        }
    }

    /// Gives names to the columns of an array `x`, so that later tables are matched by them.
    pub fn name_inputs(&mut self, columns: &[String]) {
        if columns.len() + 1 == self.width {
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
        self.inputs.iter().enumerate().filter(|(_, input)| input.scale != 0.0)
    }

    /// The network's inputs for the rows of another table.
    pub(crate) fn encode(&self, table: Table) -> Result<Array2<f64>, Flaw> {
        table.doubt.clone().map_or(Ok(()), Err)?;
        let columns = self.locate_inputs(&table)?;
        let mut x = table.into_matrix(&columns, "")?;
        let inputs: Vec<&Variable> = self.read_inputs().map(|(_, input)| input).collect();
        for mut row in x.rows_mut() {
            row.iter_mut().zip(&inputs).for_each(|(value, input)| *value = input.encode(*value));
        }
        Ok(x)
    }

    /// Whether both tables have names. Free text that names no input is a title.
    fn shares_names(&self, table: &Table) -> bool {
        let is_title = table.loose_header && self.inputs.iter().all(|input| table.find(&input.name).is_err());
        self.header && table.naming == Naming::Header && !is_title
    }

    /// By name where there are names. Otherwise the table has the inputs alone, or the columns of the training table.
    fn locate_inputs(&self, table: &Table) -> Result<Vec<usize>, Flaw> {
        let by_name = || self.read_inputs().map(|(_, input)| table.find(&input.name)).collect::<Result<Vec<_>, _>>();
        let synthetic = self.label.place == self.width;
        if self.shares_names(table) || (table.naming == Naming::Header && synthetic && by_name().is_ok()) {
            return by_name();
        }
        let mut columns = table.variables();
        columns.retain(|&column| table.naming != Naming::Arrays || table.columns[column].name != "y");
        // One named column with decimal commas looks like a title over two columns.
        let whole = columns.len() == self.width && (self.width > 2 || table.notes.is_empty());
        let unlabelled = columns.len() + 1 == self.width;
        let place = |(index, input): (usize, &Variable)| {
            if columns.len() == self.inputs.len() {
                Some(columns[index])
            } else if whole && table.naming != Naming::Arrays {
                Some(columns[input.place])
            } else if unlabelled && !synthetic {
                Some(columns[input.place - usize::from(input.place > self.label.place)])
            } else {
                None
            }
        };
        self.read_inputs().map(place).collect::<Option<_>>().ok_or_else(|| {
            let message = format!("has {} columns, but the network has {} inputs", columns.len(), self.inputs.len());
            let names = if self.header { ", or a header that names them" } else { "" };
            flaw(message, format!("give a column for each input, in the order of training{names}"))
        })
    }

    pub(crate) fn locate_label(&self, table: &Table) -> Result<usize, Flaw> {
        table.doubt.clone().map_or(Ok(()), Err)?;
        let columns = table.variables();
        match table.naming {
            Naming::Arrays => table.find("y").map_err(|_| no_labels()),
            _ if self.shares_names(table) => table.find(&self.label.name),
            _ if columns.len() == self.width => Ok(columns[self.label.place]),
            _ => {
                let message = format!("has {} columns, but the training table has {}", columns.len(), self.width);
                Err(flaw(message, "give both the same columns, or give both a header"))
            }
        }
    }
}

pub fn no_labels() -> Flaw {
    flaw("has no array `y`", "save the inputs and the labels by `numpy.savez(path, x=x, y=y)`")
}
