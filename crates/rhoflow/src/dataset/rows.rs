//! The rows of a table as samples, encoded as those of training were.

use super::encoding::{Encoding, Missing, Variable};
use super::{inputs, labels};
use crate::arrays::{Flaw, flaw};
use crate::tables::{Cell, Table};
use ndarray::Array2;
use rhoflow_core::model::Samples;

/// Which rows are kept. No mean stands in for a label.
pub fn kept(table: &Table, inputs: &[usize], labels: &[usize], missing: Missing) -> Result<Vec<bool>, Flaw> {
    let needed = match missing {
        Missing::Refuse => Vec::new(),
        Missing::Drop => [inputs, labels].concat(),
        Missing::Mean => labels.to_vec(),
    };
    let mut kept = vec![true; table.rows()];
    for (row, word) in needed.into_iter().flat_map(|column| table.columns[column].words()) {
        kept[row] &= !Cell::Word(word).is_missing();
    }
    let message = "has a missing cell in every row";
    if kept.contains(&true) { Ok(kept) } else { Err(flaw(message, "leave the emptiest columns out of `data.columns`")) }
}

impl Encoding {
    /// The rows that are `kept`, not yet standardised, and a note on the others.
    pub(super) fn samples(
        &self,
        table: Table,
        (columns, labels): (&[(usize, &[Variable])], &[usize]),
        (kept, missing): (&[bool], Missing),
        otherwise: &str,
    ) -> Result<(Samples, Option<String>), Flaw> {
        let y = labels::values(&table, labels, kept, self.classes.as_deref().map(|classes| (classes, self.one_hot)))?;
        let samples = Samples { x: inputs::matrix(table, columns, (kept, missing != Missing::Refuse), otherwise)?, y };
        let rows: Vec<usize> = (0..kept.len()).filter(|&row| kept[row]).collect();
        Ok(match kept.len() - rows.len() {
            0 => (samples, None),
            dropped => (samples.select(&rows), Some(format!("rows with a missing cell, left out: {dropped}"))),
        })
    }

    pub(super) fn standardize_inputs(&self, x: &mut Array2<f64>) {
        let inputs: Vec<&Variable> = self.read_inputs().map(|(_, input)| input).collect();
        for mut row in x.rows_mut() {
            row.iter_mut().zip(&inputs).for_each(|(value, input)| *value = input.encode(*value));
        }
    }

    /// Labels of 0 and 1 have the mean 0 and the scale 1, whichever column they are matched with.
    pub(super) fn standardize_labels(&self, y: &mut [f64]) {
        let labels: Vec<&Variable> = self.labels().collect();
        y.iter_mut().zip(labels.iter().cycle()).for_each(|(value, label)| *value = label.encode(*value));
    }

    /// The network's inputs for the rows of another table.
    pub(crate) fn encode(&self, table: Table) -> Result<Array2<f64>, Flaw> {
        let table = self.aligned(table);
        let (columns, kept) = (self.locate_inputs(&table)?, vec![true; table.rows()]);
        let mut x = inputs::matrix(table, &columns, (&kept, false), "")?;
        self.standardize_inputs(&mut x);
        Ok(x)
    }

    /// The same with their labels, and notes on how they were read.
    pub(super) fn test_set(&self, table: Table, missing: Missing) -> Result<(Samples, Vec<String>), Flaw> {
        let table = self.aligned(table);
        let (labels, columns, notes) = (self.locate_labels(&table)?, self.locate_inputs(&table)?, table.notes.clone());
        let kept = kept(&table, &Vec::from_iter(columns.iter().map(|&(column, _)| column)), &labels, missing)?;
        let (mut samples, dropped) = self.samples(table, (&columns, &labels), (&kept, missing), "")?;
        self.standardize_inputs(&mut samples.x);
        self.standardize_labels(&mut samples.y);
        Ok((samples, notes.into_iter().chain(dropped).collect()))
    }
}
