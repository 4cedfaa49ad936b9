//! An experiment: the settings as a user states them, and their conversion to a problem.

mod edit;
mod fault;
mod field;
mod key;
mod origin;
mod read;
mod schema;
mod text;

pub(crate) use read::Predictor;

use crate::arrays::Arrays;
use crate::error::suggest;
use crate::{Error, tables};
use fault::Fault;
use key::Key;
use origin::Origin;
use rhoflow_core::Refusal;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::Arc;
use toml::{Table, Value};

/// Settings, with any arrays that stand in for files. Values are checked when a [`crate::Job`] is made of it.
///
/// Clones share their arrays. After [`Experiment::gathered`] it serialises whole, and needs no disk.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Experiment {
    #[serde(with = "text::as_toml")]
    table: Table,
    /// By the key whose path they stand in for.
    arrays: BTreeMap<String, Arc<Arrays>>,
    /// Likewise, once gathered.
    tables: BTreeMap<String, Arc<tables::Table>>,
    origin: Origin,
    /// A stored run began with these settings, and its hash of the data will show whether they are read as they were.
    is_resumed: bool,
}

impl Experiment {
    /// From settings that no file holds. Paths are relative to the working directory.
    pub fn new(table: Table) -> Self {
        Self { table, ..Self::default() }
    }

    pub fn load(path: &Path) -> Result<Self, Error> {
        Self::parse(&text::read(path)?, path)
    }

    /// From the `text` of the file at `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self, Error> {
        let origin = Origin::file(text, path);
        Ok(Self { table: origin.parse()?, origin, ..Self::default() })
    }

    pub(crate) fn resumed(self) -> Self {
        Self { is_resumed: true, ..self }
    }

    /// The name of its file, without the extension.
    pub fn name(&self) -> &str {
        self.origin.name()
    }

    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The text of an experiment file.
    pub fn to_toml(&self) -> String {
        text::write(&self.table)
    }

    /// Sets a dotted key such as `train.rate.a` or `data.classes.0.std`. The keys that state the same thing in another
    /// way, as `train.time` does for `train.steps`, give way to it.
    pub fn replace(&mut self, key: &str, value: impl Into<Value>) -> Result<(), Error> {
        let value = value.into();
        self.put(&Key::parse(key), &value.to_string(), value, "setting")
    }

    /// Applies `KEY=VALUE`, where the value is TOML, or else a string.
    pub fn set(&mut self, assignment: &str) -> Result<(), Error> {
        let Some((key, text)) = assignment.split_once('=') else {
            let remedy = "write `--set KEY=VALUE`, as in `--set network.width=4096`";
            return Err(Error::input(format!("`--set {assignment}` gives no value"), remedy));
        };
        let value = text.trim().parse().unwrap_or_else(|_| Value::from(text.trim()));
        self.put(&Key::parse(key), text.trim(), value, "--set")
    }

    /// Refuses unknown keys, and those that cannot stand side by side.
    pub fn check_keys(&self) -> Result<(), Error> {
        schema::check(&self.table).map_err(|fault| self.explain(fault))
    }

    pub fn takes_arrays(key: &str) -> bool {
        schema::array_file(key).is_some()
    }

    /// Puts arrays where `key` takes the path of a file.
    pub fn replace_with_arrays(&mut self, key: &str, arrays: Arrays) -> Result<(), Error> {
        let Some(file) = schema::array_file(key) else {
            let keys = schema::ARRAY_FILES.map(|(key, _)| key);
            return Err(Error::input(format!("{key}: does not take arrays"), suggest(key, &keys)));
        };
        self.replace(key, file)?;
        self.arrays.insert(Key::parse(key).to_string(), Arc::new(arrays));
        Ok(())
    }

    /// Removes a key, so that it has its default.
    pub fn remove(&mut self, key: &str) -> Result<(), Error> {
        let key = Key::parse(key);
        schema::check_name(&key)
            .map_err(|fault| Error::input(format!("{}: {}", fault.key, fault.message), fault.remedy))?;
        self.clear(&key);
        Ok(())
    }

    fn put(&mut self, key: &Key, text: &str, value: Value, source: &str) -> Result<(), Error> {
        self.origin.assign(key, text, source);
        schema::check_name(key).map_err(|fault| self.explain(fault))?;
        // A saved run spells out `limit.dim`, which must go on following `data.dim`.
        let limit_dim = Key::parse("limit.dim");
        if *key == Key::parse("data.dim") && limit_dim.find(&self.table) == key.find(&self.table) {
            self.clear(&limit_dim);
        }
        schema::rivals(key).for_each(|rival| self.clear(&rival));
        self.release(key);
        key.insert(&mut self.table, value).map_err(|fault| self.explain(fault))
    }

    fn clear(&mut self, key: &Key) {
        self.release(key);
        key.remove(&mut self.table);
    }

    /// Forgets what is held in memory for a key.
    fn release(&mut self, key: &Key) {
        self.arrays.retain(|held, _| !Key::parse(held).starts_with(key));
        self.tables.retain(|held, _| !Key::parse(held).starts_with(key));
    }

    pub(crate) fn reads_a_table(&self) -> bool {
        ["data.path", "data.x"].iter().any(|key| Key::parse(key).find(&self.table).is_some())
    }

    /// Records a default that a solver chose.
    pub(crate) fn fill(&mut self, key: &str, value: f64) {
        Key::parse(key).insert(&mut self.table, value.into()).expect("only an index into a list can be missing");
    }

    /// The arrays in memory, each with the name of the file that the settings give for it.
    pub(crate) fn files(&self) -> impl Iterator<Item = (String, &Arrays)> {
        schema::array_keys(&self.table).filter_map(|key| Some((schema::array_file(&key)?, &**self.arrays.get(&key)?)))
    }

    pub(crate) fn refuse(&self, refusal: Refusal) -> Error {
        self.explain(refusal.into())
    }

    fn explain(&self, fault: Fault) -> Error {
        let place = self.origin.locate(&fault.key, &fault.part, &self.table);
        Error::at(place, format!("{}: {}", fault.key, fault.message), fault.remedy)
    }
}

/// Of the settings and the arrays, and not of where they came from.
impl Hash for Experiment {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.to_toml().hash(state);
        for (name, array) in self.arrays.values().flat_map(|arrays| &arrays.0) {
            (name, array.shape()).hash(state);
            array.iter().for_each(|value| value.to_bits().hash(state));
        }
        for table in self.tables.values() {
            state.write(bytemuck::cast_slice(&table.values));
            table.columns.iter().for_each(|column| (&column.name, Vec::from_iter(column.words())).hash(state));
        }
    }
}
