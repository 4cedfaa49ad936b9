//! `[data]` with `kind = "mixture"`.

use super::reader::Reader;
use crate::dataset::Classes;
use crate::experiment::fault::Fault;
use crate::experiment::field::Field;
use crate::tables::{Cell, MOST_KINDS};
use ndarray::Array2;
use rhoflow_core::model::{Class, Dim, Loss, Mixture, Population};
use std::sync::Arc;
use toml::Value;

const LONGEST_MEAN: usize = 1024;
const MOST_BLOCKS: usize = 64;

fn cell(label: &Field) -> Result<Cell<'_>, Fault> {
    label.value.as_str().map_or_else(|| label.number().map(Cell::Number), |word| Ok(Cell::Word(word)))
}

impl Reader {
    pub(super) fn mixture(&mut self, dim: Dim) -> Result<Mixture, Fault> {
        let message = "does not apply to a mixture, whose labels are those of its classes";
        self.forbid(&["data.target", "data.directions"], message, "remove it, or set `data.kind`")?;
        let classes = self.require("data.classes", "[{ label = 1, mean = [1] }, { label = -1, mean = [-1] }]")?;
        let blocks = self.or("data.blocks", vec![1.0]).shares(dim)?;
        let (labels, vectors) = self.class_labels(&classes)?;
        let mut labels = labels.into_iter();
        let classes =
            classes.list(1..=MOST_KINDS, |class| self.class(class, labels.next().unwrap_or(0.0), blocks.len(), dim))?;
        let mixture = Mixture { classes, blocks, vectors: vectors.map(Arc::new), arrangement: None };
        if mixture.classes.iter().all(|class| class.covariance.is_none()) {
            return Ok(mixture);
        }
        Population::new(Mixture { blocks: vec![1.0], ..mixture.clone() }, dim, 0.0)?;
        Ok(mixture.with_covariances(dim.value() as usize)?)
    }

    fn label_fields(&self, classes: &Field) -> Result<Vec<Field>, Fault> {
        classes.list(1..=MOST_KINDS, |class| {
            class.entries("{ label = 1, mean = [1, 0], std = 0.5 }")?;
            self.require(&class.key.join("label").to_string(), "1")
        })
    }

    /// The classes that a mixture's labels name, if they are words or the loss is the cross-entropy.
    pub(super) fn named_classes(&mut self) -> Result<Option<Classes>, Fault> {
        let Some(field) = self.get("data.classes") else { return Ok(None) };
        let labels = self.label_fields(&field)?;
        if labels.iter().any(|label| label.value.is_str()) {
            self.or("train.loss", "cross-entropy");
        } else if self.chosen_loss()? != Some(Loss::CrossEntropy) || labels.iter().any(|label| label.value.is_array()) {
            return Ok(None);
        }
        let mut cells = labels.iter().map(cell).collect::<Result<Vec<_>, _>>()?;
        cells.sort_by(|one, other| one.order(*other));
        cells.dedup();
        let names: Vec<String> = cells.iter().map(Cell::to_string).collect();
        match (names.len(), self.chosen_loss()?) {
            (1, _) => Err(field.fault(format!("every label is `{}`", names[0]), "add a class")),
            (2, Some(Loss::Logistic | Loss::Hinge | Loss::Expression(_))) => {
                Ok(Some(Classes::pair(names, [-1.0, 1.0])))
            }
            _ => Ok(Some(Classes::one_hot(names))),
        }
    }

    /// Each class's label and, with several outputs, the vectors that those are the rows of.
    fn class_labels(&mut self, classes: &Field) -> Result<(Vec<f64>, Option<Array2<f64>>), Fault> {
        let labels = self.label_fields(classes)?;
        if let Some(Classes { classes, is_one_hot }) = self.named_classes()? {
            let value = |label: &Field| {
                let name = cell(label)?.to_string();
                Ok::<_, Fault>(classes.iter().find(|class| class.name == name).map_or(0.0, |class| class.value))
            };
            return Ok((
                labels.iter().map(value).collect::<Result<_, _>>()?,
                is_one_hot.then(|| Array2::eye(classes.len())),
            ));
        }
        let Some(outputs) = labels[0].value.as_array().map(|label| label.len().clamp(1, MOST_KINDS)) else {
            return Ok((labels.iter().map(Field::number).collect::<Result<_, _>>()?, None));
        };
        let rows =
            labels.iter().map(|label| label.list(outputs..=outputs, Field::number)).collect::<Result<Vec<_>, _>>()?;
        let vectors = Array2::from_shape_vec((rows.len(), outputs), rows.concat()).expect("each is as long");
        Ok(((0..rows.len()).map(|row| row as f64).collect(), Some(vectors)))
    }

    fn class(&mut self, class: &Field, label: f64, blocks: usize, dim: Dim) -> Result<Class, Fault> {
        let key = |name: &str| class.key.join(name).to_string();
        let weight = self.or(&key("weight"), 1).positive()?;
        let mean = self.or(&key("mean"), Value::Array(Vec::new())).list(0..=LONGEST_MEAN, Field::number)?;
        if let covariance @ Some(_) = self.covariance(&key("covariance"), dim)? {
            return Ok(Class { label, weight, mean, std: Vec::new(), covariance });
        }
        let spread = self.or(&key("std"), 1);
        let std = match spread.value.as_array().map(Vec::len) {
            None => vec![spread.non_negative()?; blocks],
            Some(length) if length == blocks => spread.list(blocks..=blocks, Field::non_negative)?,
            Some(length) => {
                let message = format!("the list has {length} entries, but `data.blocks` has {blocks}");
                return Err(spread.fault(message, "give one number, or one for each block"));
            }
        };
        Ok(Class { label, weight, mean, std, covariance: None })
    }
}

impl Field {
    /// Each block's share of the coordinates, from sizes or fractions. In finite dimension a block ends at the
    /// nearest whole coordinate.
    fn shares(&self, dim: Dim) -> Result<Vec<f64>, Fault> {
        let parts = self.list(1..=MOST_BLOCKS, Field::positive)?;
        let (total, d) = (parts.iter().sum::<f64>(), dim.value());
        let sizes = total == d && parts.iter().all(|part| part.fract() == 0.0);
        if !sizes && (total - 1.0).abs() > 1e-6 {
            let remedy = format!("give whole sizes that sum to `data.dim` = {d}, or fractions that sum to 1");
            return Err(self.fault(format!("the blocks sum to {total}"), remedy));
        }
        let (mut sum, mut start) = (0.0, 0.0);
        let share = |part: &f64| {
            sum += part;
            let end = (sum / total * d).round();
            match end - std::mem::replace(&mut start, end) {
                _ if dim == Dim::Infinite => Ok(part / total),
                0.0 => {
                    Err(self.fault(format!("a share of {part} is none of {d} coordinates"), "raise it, or `data.dim`"))
                }
                size => Ok(size / d),
            }
        };
        parts.iter().map(share).collect()
    }
}
