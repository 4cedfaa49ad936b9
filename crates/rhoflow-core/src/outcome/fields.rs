//! Named curves and facts, nested as in `result.json`. A curve's *path* is its names joined by dots, such as `gap.rms`.

use crate::numerics::curve::Curve;
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A list of eigenvalues, which is no function of time.
pub const SPECTRUM: &str = "spectrum";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fields(pub IndexMap<String, Field>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Field {
    Curve(Curve),
    Group(Fields),
    Fact(Value),
}

/// The same JSON as another type.
pub(super) fn convert<T: DeserializeOwned>(value: &impl Serialize) -> serde_json::Result<T> {
    serde_json::from_value(serde_json::to_value(value)?)
}

impl Fields {
    pub fn of(record: &impl Serialize) -> Self {
        convert(record).expect("a record is an object with names for keys")
    }

    /// The record that it was made of. `None` if it is of another kind.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        convert(self).ok()
    }

    /// Whether a path is that of another curve's error, or lies in a group of such.
    pub fn is_error(path: &str) -> bool {
        let is_error = |name: &str| {
            name.ends_with("_uncertainty") || (name.ends_with("_error") && !name.ends_with("classification_error"))
        };
        [path.split('.').next(), path.rsplit('.').next()].into_iter().flatten().any(is_error)
    }

    pub fn get(&self, path: &[&str]) -> Option<&Field> {
        match (self.0.get(*path.first()?)?, &path[1..]) {
            (field, []) => Some(field),
            (Field::Group(group), rest) => group.get(rest),
            _ => None,
        }
    }

    pub fn curve(&self, path: &[&str]) -> Option<&Curve> {
        if let Field::Curve(curve) = self.get(path)? { Some(curve) } else { None }
    }

    pub fn group(&self, path: &[&str]) -> Option<&Self> {
        if let Field::Group(group) = self.get(path)? { Some(group) } else { None }
    }

    pub fn number(&self, path: &[&str]) -> Option<f64> {
        if let Field::Fact(fact) = self.get(path)? { fact.as_f64() } else { None }
    }

    /// The names in a group.
    pub fn names(&self, path: &[&str]) -> Vec<&str> {
        self.group(path).into_iter().flat_map(|group| group.0.keys()).map(|name| &**name).collect()
    }

    /// The field at a path, which is an empty curve if it is new.
    pub fn entry(&mut self, path: &[&str]) -> &mut Field {
        let blank = || if path.len() == 1 { Field::Curve(Curve::default()) } else { Field::Group(Self::default()) };
        match (self.0.entry(path[0].to_owned()).or_insert_with(blank), &path[1..]) {
            (Field::Group(group), rest @ [_, ..]) => group.entry(rest),
            (field, _) => field,
        }
    }

    /// Extends a curve by its value at the next time.
    pub fn push(&mut self, path: &[&str], value: f64) {
        if let Field::Curve(curve) = self.entry(path) {
            curve.push(value);
        }
    }

    /// Each curve with its path.
    pub fn curves_mut(&mut self) -> Vec<(String, &mut Curve)> {
        let mut curves = Vec::new();
        for (name, field) in &mut self.0 {
            match field {
                Field::Curve(_) if name == SPECTRUM => {}
                Field::Curve(curve) => curves.push((name.clone(), curve)),
                Field::Group(group) => {
                    curves
                        .extend(group.curves_mut().into_iter().map(|(path, curve)| (format!("{name}.{path}"), curve)));
                }
                Field::Fact(_) => {}
            }
        }
        curves
    }

    /// Keeps the first `count` times of every curve.
    pub fn truncate(&mut self, count: usize) {
        self.curves_mut().into_iter().for_each(|(_, curve)| curve.truncate(count));
    }
}
