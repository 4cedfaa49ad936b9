//! Looks up settings, and the files that they name.

use crate::Encoding;
use crate::arrays::{Arrays, Flaw};
use crate::experiment::fault::Fault;
use crate::experiment::field::Field;
use crate::experiment::key::Key;
use crate::experiment::{Experiment, schema};
use rhoflow_core::Refusal;
use rhoflow_core::model::Dim;
use std::path::PathBuf;
use std::sync::Arc;
use toml::Value;

/// The most coordinates, neurons or samples.
pub const MOST: u64 = 1_000_000_000;

pub struct Reader {
    pub experiment: Experiment,
    /// Once a table has been read.
    pub encoding: Option<Encoding>,
    /// The stage that is being read, whose keys stand before those of `[train]`.
    pub stage: Option<usize>,
}

impl Reader {
    pub fn new(experiment: &Experiment) -> Result<Self, Fault> {
        schema::check(&experiment.table)?;
        Ok(Self { experiment: experiment.clone(), encoding: None, stage: None })
    }

    /// Where the stage that is being read would state a key.
    pub fn in_stage(&self, key: &str) -> String {
        let own = |(stage, rest)| format!("train.stages.{stage}.{rest}");
        self.stage
            .zip(key.strip_prefix("train.").filter(|rest| !rest.starts_with("stages")))
            .map_or(key.to_owned(), own)
    }

    pub fn get(&self, key: &str) -> Option<Field> {
        let field = |key: Key| key.find(&self.experiment.table).cloned().map(|value| Field { key, value });
        field(Key::parse(&self.in_stage(key))).or_else(|| field(Key::parse(key)))
    }

    /// The same fault, at the key by which the stage that is being read states its subject.
    pub fn locate(&self, fault: Fault) -> Fault {
        Fault { key: self.get(&fault.key.to_string()).map_or(fault.key, |field| field.key), ..fault }
    }

    /// As [`or`](Self::or), for a default that holds for this stage alone.
    pub fn or_in_stage(&mut self, key: &str, default: impl Into<Value>) -> Field {
        self.get(key).unwrap_or_else(|| self.put(&self.in_stage(key), default.into()))
    }

    /// The value of a key, which is set to `default` if it is absent.
    pub fn or(&mut self, key: &str, default: impl Into<Value>) -> Field {
        self.get(key).unwrap_or_else(|| self.put(key, default.into()))
    }

    pub fn put(&mut self, key: &str, value: Value) -> Field {
        let key = Key::parse(key);
        key.insert(&mut self.experiment.table, value.clone()).expect("the tables on its way were checked");
        Field { key, value }
    }

    /// The value of a key that must be there, and might be `example`.
    pub fn require(&self, key: &str, example: &str) -> Result<Field, Fault> {
        self.get(key).ok_or_else(|| {
            let key = Key::parse(key);
            Fault::at_name(
                &key,
                "is missing",
                format!("add it to `{}`, as in `{} = {example}`", key.parent(), key.name()),
            )
        })
    }

    /// Refuses any of `keys` that is there. A stage may well inherit what it does not use.
    pub fn forbid(&self, keys: &[&str], message: &str, remedy: &str) -> Result<(), Fault> {
        let stray = keys.iter().find_map(|key| self.get(&self.in_stage(key)));
        stray.map_or(Ok(()), |field| Err(Fault::at_name(&field.key, message, remedy)))
    }

    pub fn path(&self, field: &Field) -> Result<PathBuf, Fault> {
        let written = field.value.as_str().ok_or_else(|| field.is_not("the path of a file", "write it in quotes"))?;
        if written.contains(char::is_control) {
            let message = "the path holds a control character, since in double quotes a backslash starts an escape";
            return Err(field.fault(message, "write paths with `/`"));
        }
        Ok(self.experiment.origin.resolve(&field.key, written))
    }

    /// Whether a key that may name an array file does. A covariance may be a list or an expression too.
    pub fn names_arrays(&self, key: &str) -> bool {
        let is_file = |field: Field| field.value.as_str().is_some_and(|text| text.contains(".np"));
        !key.ends_with("covariance") || self.get(key).is_some_and(is_file)
    }

    /// What `interpret` makes of the arrays that `key` names. From then on they are in memory, under their usual name.
    pub fn arrays<T>(&mut self, key: &str, interpret: impl Fn(&Arrays) -> Result<T, Flaw>) -> Result<Option<T>, Fault> {
        let Some(field) = self.get(key) else { return Ok(None) };
        let path = self.path(&field)?;
        let held = self.experiment.arrays.get(key).cloned();
        let subject = if held.is_some() { "what was given".to_owned() } else { path.display().to_string() };
        let fault = |flaw: Flaw| field.fault(format!("{subject} {}", flaw.message), flaw.remedy);
        let arrays = held.map_or_else(|| Arrays::read(&path).map(Arc::new), Ok).map_err(fault)?;
        let meaning = interpret(&arrays).map_err(fault)?;
        self.put(key, schema::array_file(key).expect("the key takes arrays").into());
        self.experiment.arrays.insert(key.to_owned(), arrays);
        Ok(Some(meaning))
    }
}

/// Refuses arrays whose rows are not vectors of the input.
pub fn check_columns(key: &'static str, what: &str, (rows, columns): (usize, usize), dim: Dim) -> Result<(), Refusal> {
    match dim {
        Dim::Finite(dim) if columns != dim => {
            let message = format!("{what} has shape ({rows}, {columns}), but `data.dim` is {dim}");
            let remedy = if rows == dim { "transpose it".into() } else { format!("set `data.dim` to {columns}") };
            Err(Refusal::new(key, message, format!("it needs a column for each coordinate of the input: {remedy}")))
        }
        _ => Ok(()),
    }
}
