//! The label column: numbers, or two classes.

use super::encoding::Class;
use crate::arrays::{Flaw, flaw};
use crate::tables::{Cell, Table};
use rhoflow_core::model::Loss;

/// Whole labels with no more values than this may have been meant as classes.
const FEW: usize = 10;

pub struct Labels<'a> {
    table: &'a Table,
    column: usize,
}

impl<'a> Labels<'a> {
    /// Refuses a missing label.
    pub fn new(table: &'a Table, column: usize) -> Result<Self, Flaw> {
        let missing = table.columns[column].usable()?.words().find(|&(_, word)| Cell::Word(word).is_missing());
        missing.map_or(Ok(Self { table, column }), |(row, _)| Err(table.not_a_number(row, column, "")))
    }

    fn cells(&self) -> impl Iterator<Item = (usize, Cell<'a>)> {
        (0..self.table.rows()).map(|row| (row, self.table.cell(row, self.column)))
    }

    /// The first few different labels, each with its first row.
    fn distinct(&self) -> Vec<(usize, Cell<'a>)> {
        let mut found: Vec<(usize, Cell)> = Vec::new();
        for (row, cell) in self.cells() {
            if found.len() <= FEW && found.iter().all(|&(_, known)| known != cell) {
                found.push((row, cell));
            }
        }
        found
    }

    /// The two classes, if that is what the labels are. They stand for ±1, unless they are numbers under the squared loss.
    pub fn classes(&self, loss: Option<Loss>) -> Result<Option<[Class; 2]>, Flaw> {
        let (distinct, name) = (self.distinct(), &self.table.columns[self.column].name);
        let words = distinct.iter().filter(|(_, cell)| matches!(cell, Cell::Word(_))).count();
        let class = |cell: Cell, value| Class { name: cell.to_string(), value };
        match distinct[..] {
            [(_, Cell::Number(one)), (_, Cell::Number(other))] => {
                let value = |number, sign| if loss == Some(Loss::Squared) { number } else { sign };
                let pairs = [(one.min(other), -1.0), (one.max(other), 1.0)];
                Ok(Some(pairs.map(|(number, sign)| class(Cell::Number(number), value(number, sign)))))
            }
            [(_, one), (_, other)] => {
                let mut pair = [one, other];
                pair.sort_by_key(|cell| (cell.to_string().to_lowercase(), cell.to_string()));
                Ok(Some([class(pair[0], -1.0), class(pair[1], 1.0)]))
            }
            // Words among numbers are met as faults when the values are read.
            _ if 2 * words <= distinct.len() && loss != Some(Loss::Logistic) => Ok(None),
            [(_, one), (_, other), (row, third), ..] => {
                let place = self.table.place(row, self.column);
                let message = format!("has a third class, `{third}`, in {place}, after `{one}` and `{other}`");
                let numbers = if words == 0 { "; for numbers, set `train.loss` to \"squared\"" } else { "" };
                Err(flaw(message, format!("keep or merge the rows into two classes, or set `data.label`{numbers}")))
            }
            _ => {
                let message = format!("has the one class `{}` in column `{name}`", distinct[0].1);
                Err(flaw(message, "give rows of two classes, or name another column in `data.label`"))
            }
        }
    }

    /// A warning for numbers that look like more than two classes.
    pub fn doubt(&self) -> Option<String> {
        let distinct = self.distinct();
        let whole = distinct.iter().all(|(_, cell)| matches!(cell, Cell::Number(number) if number.fract() == 0.0));
        let &(row, third) = distinct.get(2).filter(|_| whole && distinct.len() <= FEW)?;
        Some(format!(
            "the label has only {} values, with a third, {third}, in {}; they are fitted as numbers, so if they are \
             classes, keep two of them",
            distinct.len(),
            self.table.place(row, self.column)
        ))
    }

    pub fn values(&self, classes: Option<&[Class; 2]>) -> Result<Vec<f64>, Flaw> {
        let value = |(row, cell): (usize, Cell)| match (classes, cell) {
            (None, Cell::Number(number)) => Ok(number),
            (None, Cell::Word(_)) => Err(self.table.not_a_number(row, self.column, "")),
            (Some(classes @ [low, high]), _) => {
                let name = cell.to_string();
                let same = |class: &&Class| class.name == name;
                let alike = |class: &&Class| class.name.eq_ignore_ascii_case(&name);
                classes.iter().find(same).or(classes.iter().find(alike)).map(|class| class.value).ok_or_else(|| {
                    let message = format!("has a third class, `{cell}`, in {}", self.table.place(row, self.column));
                    flaw(message, format!("write each label as in training: `{}` or `{}`", low.name, high.name))
                })
            }
        };
        self.cells().map(value).collect()
    }
}
