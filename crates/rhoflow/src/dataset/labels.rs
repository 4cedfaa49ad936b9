//! The label: numbers, or classes.

use super::encoding::Class;
use super::tally::{Kind, Tally};
use crate::arrays::{Flaw, flaw};
use crate::tables::{Cell, Table};
use rhoflow_core::model::Loss;
use std::collections::HashMap;

/// So many whole numbers may have been meant as classes.
const FEW: std::ops::RangeInclusive<usize> = 3..=32;

/// The classes that a label's values stand for.
pub struct Classes {
    pub classes: Vec<Class>,
    /// Whether each has an output of its own.
    pub is_one_hot: bool,
}

impl Classes {
    /// With an output for each.
    pub fn one_hot(names: Vec<String>) -> Self {
        Self {
            classes: names.into_iter().zip(0..).map(|(name, place)| Class { name, value: place.into() }).collect(),
            is_one_hot: true,
        }
    }

    /// Two classes at these values of one output.
    pub fn pair(names: Vec<String>, values: [f64; 2]) -> Self {
        Self {
            classes: names.into_iter().zip(values).map(|(name, value)| Class { name, value }).collect(),
            is_one_hot: false,
        }
    }

    /// Those of a column, if that is what it holds, or if it `is_listed` as categories. `loss` is the one that the user chose.
    pub fn of(
        table: &Table,
        column: usize,
        kept: &[bool],
        loss: Option<&Loss>,
        is_listed: bool,
    ) -> Result<Option<Self>, Flaw> {
        let (tally, name) = (Tally::new(table, column, kept), &table.columns[column].usable()?.name);
        let (kinds, words) = (&tally.kinds[..], tally.words().count());
        let is_whole = |kind: &Kind| matches!(kind.cell, Cell::Number(number) if number.fract() == 0.0);
        let wants_classes = is_listed || matches!(loss, Some(Loss::Logistic | Loss::Hinge | Loss::CrossEntropy));
        match kinds {
            [one, other] if loss != Some(&Loss::CrossEntropy) => {
                let values = match (one.cell, other.cell, loss) {
                    (Cell::Number(one), Cell::Number(other), Some(Loss::Squared | Loss::Expression(_))) => {
                        [one.min(other), one.max(other)]
                    }
                    _ => [-1.0, 1.0],
                };
                Ok(Some(Self::pair(tally.names(), values)))
            }
            [one, other, third, ..] if loss.is_some_and(Loss::is_of_margin) => {
                let (place, [one, other, third]) =
                    (table.place(third.row, column), [one, other, third].map(|kind| kind.cell));
                let message = format!("has a third class, `{third}`, in {place}, after `{one}` and `{other}`");
                Err(flaw(
                    message,
                    "set `train.loss` to \"cross-entropy\" for more classes, or to \"squared\" for numbers",
                ))
            }
            // Words among numbers are met as faults when the values are read.
            _ if words > 0 && !is_listed && !tally.is_of_words() => Ok(None),
            _ if words == 0 && !wants_classes => {
                let mostly_repeat = 2 * kinds.iter().filter(|kind| kind.count > 1).count() > kinds.len();
                if loss.is_none() && FEW.contains(&kinds.len()) && kinds.iter().all(is_whole) && mostly_repeat {
                    let message =
                        format!("has only {} whole numbers in its label `{name}`, which is ambiguous", kinds.len());
                    return Err(flaw(
                        message,
                        "set `train.loss` to \"cross-entropy\" for classes, or to \"squared\" for numbers",
                    ));
                }
                Ok(None)
            }
            [] | [_] => {
                let found =
                    kinds.first().map_or("no class".to_owned(), |kind| format!("the one class `{}`", kind.cell));
                Err(flaw(
                    format!("has {found} in column `{name}`"),
                    "give rows of two classes, or name another column in `data.label`",
                ))
            }
            _ => {
                check_classes(table, column, &tally, is_listed || (words == 0 && kinds.iter().all(is_whole)))?;
                Ok(Some(Self::one_hot(tally.names())))
            }
        }
    }
}

/// Refuses a class that is another one misspelt, and too many classes.
fn check_classes(table: &Table, column: usize, tally: &Tally, may_all_differ: bool) -> Result<(), Flaw> {
    if let Some((earlier, Kind { cell, row, .. })) = tally.two_spellings() {
        let message = format!("has a class `{cell}` in {}, beside `{earlier}`", table.place(row, column));
        return Err(flaw(message, "spell each class in one way"));
    }
    if let Some(objection) = tally.objection(may_all_differ) {
        let message = format!("has {objection} in its label `{}`, which are no classes", table.columns[column].name);
        return Err(flaw(message, "name another column in `data.label`; for numbers, set `train.loss` to \"squared\""));
    }
    Ok(())
}

/// The labels of all rows, one after another. Those of the rows that are not `kept` mean nothing.
pub fn values(
    table: &Table,
    columns: &[usize],
    kept: &[bool],
    classes: Option<(&[Class], bool)>,
) -> Result<Vec<f64>, Flaw> {
    columns.iter().try_for_each(|&column| table.columns[column].usable().map(drop))?;
    let cells =
        (0..table.rows()).flat_map(|row| columns.iter().map(move |&column| (row, column, table.cell(row, column))));
    let Some((classes, is_one_hot)) = classes else {
        let number = |(row, column, cell): (usize, usize, Cell)| match cell {
            Cell::Number(number) => Ok(number),
            Cell::Word(_) if !kept[row] => Ok(0.0),
            Cell::Word(_) => Err(table.not_a_number(row, column, "")),
        };
        return cells.map(number).collect();
    };
    let exact: HashMap<&str, &Class> = classes.iter().map(|class| (&*class.name, class)).collect();
    let outputs = if is_one_hot { classes.len() } else { 1 };
    crate::arrays::fits(8.0 * (outputs * table.rows()) as f64)?;
    let mut labels = vec![0.0; outputs * table.rows()];
    for (row, column, cell) in cells.filter(|&(row, ..)| kept[row]) {
        let name = cell.to_string();
        let class =
            exact.get(&*name).copied().or_else(|| classes.iter().find(|class| class.name.eq_ignore_ascii_case(&name)));
        match class {
            _ if cell.is_missing() => return Err(table.not_a_number(row, column, "")),
            Some(class) if is_one_hot => labels[row * outputs + class.value as usize] = 1.0,
            Some(class) => labels[row] = class.value,
            None => return Err(unknown_class(&name, &table.place(row, column), classes)),
        }
    }
    Ok(labels)
}

fn unknown_class(name: &str, place: &str, classes: &[Class]) -> Flaw {
    let (which, names) = match classes {
        [low, high] => ("a third class", format!(": `{}` or `{}`", low.name, high.name)),
        _ => ("a new class", format!(", such as `{}`", classes[0].name)),
    };
    flaw(format!("has {which}, `{name}`, in {place}"), format!("write each label as in training{names}"))
}
