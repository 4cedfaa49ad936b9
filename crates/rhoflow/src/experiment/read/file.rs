//! `[data]` with `kind = "file"`.

use super::reader::{MOST, Reader};
use crate::arrays::{Arrays, Flaw, flaw, idx};
use crate::dataset::{self, Dataset, Missing, Roles};
use crate::examples;
use crate::experiment::fault::Fault;
use crate::experiment::field::Field;
use crate::experiment::key::Key;
use crate::experiment::origin;
use crate::tables::{MOST_KINDS, Naming, Table};
use rhoflow_core::model::{Data, FiniteSet, Loss, Test};
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use toml::Value;

/// A table, with the setting and the words by which its flaws are told.
struct Source {
    field: Field,
    subject: String,
}

impl Source {
    fn fault(&self, flaw: Flaw) -> Fault {
        self.fault_at(&self.field, flaw)
    }

    fn fault_at(&self, field: &Field, flaw: Flaw) -> Fault {
        field.fault(format!("{} {}", self.subject, flaw.message), flaw.remedy)
    }

    fn missing_label(&self, flaw: Flaw) -> Fault {
        let message = format!("is missing, and the label is ambiguous: {} {}", self.subject, flaw.message);
        Fault::at_name(&Key::parse("data.label"), message, flaw.remedy)
    }
}

impl Reader {
    pub(super) fn file(&mut self) -> Result<Data, Fault> {
        let synthetic = ["data.target", "data.directions", "data.noise", "data.classes", "data.blocks", "data.samples"];
        self.forbid(&synthetic, "does not apply to data from a file", "remove it")?;
        let (mut table, source) = self.training_table()?;
        let (roles, own_test) = (self.roles(&table, &source)?, table.test.take());
        let mut set = Dataset::new(table, &roles).map_err(|flaw| source.fault(flaw))?;
        let default = match (&set.encoding.classes, set.encoding.one_hot) {
            (None, _) => "squared",
            (Some(_), false) => "logistic",
            (Some(_), true) => "cross-entropy",
        };
        self.or("train.loss", default);
        let held_out = self.hold_out(&mut set)?;
        if roles.missing == Missing::Mean {
            set.fill().map_err(|flaw| source.fault(flaw))?;
        }
        if self.or("data.standardize", true).flag()? {
            let given = self.arrays("init.from", |arrays| Ok(arrays.weights()?.w.ncols()))?;
            let are_numbers = self.chosen_loss()? == Some(Loss::Squared) && !set.encoding.one_hot;
            set.standardize(are_numbers, given == Some(set.encoding.inputs.len()));
        }
        if set.training.x.ncols() == 0 {
            let remedy = "give at least two different rows to train on";
            return Err(source.fault(flaw("has the same inputs in every training row", remedy)));
        }
        let stated = if held_out { None } else { self.test_table()? };
        if own_test.is_some() && (held_out || stated.is_some()) {
            set.encoding.notes.push("the array `x_test` is not used, since `data.test` is given".into());
        }
        if let Some((table, source)) = stated.or(own_test.filter(|_| !held_out).map(|table| (*table, source))) {
            set.test_on(table.for_testing(), roles.missing).map_err(|flaw| source.fault(flaw))?;
        }
        set.seal();
        let Dataset { training, test, encoding, .. } = set;
        let (test, label_unit) = (test.map_or(Test::None, |test| Test::Samples(Arc::new(test))), encoding.label.scale);
        self.encoding = Some(encoding);
        Ok(Data::Finite(FiniteSet { training: Arc::new(training), order: self.order()?, test, label_unit }))
    }

    fn roles(&mut self, table: &Table, source: &Source) -> Result<Roles, Fault> {
        let labels = self.labels(table, source)?;
        let inputs = self.inputs(table, &labels, source)?;
        let used = |entry: &Field| match column(entry, table, source)? {
            column if inputs.contains(&column) || labels == [column] => Ok(column),
            _ => Err(entry.is_not("an input, or the one column of the label", "remove it from this list")),
        };
        let categories = self.get("data.categories").map(|field| field.list(0..=MOST as usize, used)).transpose()?;
        let choices = [("refuse", Missing::Refuse), ("drop", Missing::Drop), ("mean", Missing::Mean)];
        let missing = self.get("data.missing").map_or(Ok(Missing::Refuse), |field| field.choice(&choices))?;
        Ok(Roles { categories: categories.unwrap_or_default(), inputs, labels, missing, loss: self.chosen_loss()? })
    }

    fn training_table(&mut self) -> Result<(Table, Source), Fault> {
        if self.get("data.x").is_some() {
            self.name_classes_of_idx()?;
            return self.table_of_arrays("data");
        }
        self.forbid(&["data.y"], "needs `data.x` beside it", "add that; a table's label is named by `data.label`")?;
        self.table(self.require("data.path", "\"table.csv\"")?)
    }

    /// IDX labels are classes. The copy in a run's folder would not tell, so the settings must.
    fn name_classes_of_idx(&mut self) -> Result<(), Fault> {
        let is_whole =
            |labels: &ndarray::ArrayD<f64>| labels.ndim() == 1 && labels.iter().all(|label| label.fract() == 0.0);
        if self.arrays("data.y", |arrays| Ok(arrays.get(idx::NAME).is_some_and(is_whole)))? == Some(true)
            && let Value::Array(mut listed) = self.or("data.categories", Value::Array(Vec::new())).value
            && !listed.contains(&"y".into())
        {
            listed.push("y".into());
            self.put("data.categories", listed.into());
        }
        Ok(())
    }

    fn test_table(&mut self) -> Result<Option<(Table, Source)>, Fault> {
        let Some(field) = self.get("data.test") else { return Ok(None) };
        if field.value.is_table() { self.table_of_arrays("data.test") } else { self.table(field) }.map(Some)
    }

    /// Reads the tables that the settings name, and keeps them in the experiment.
    pub(super) fn gather_tables(&mut self) -> Result<(), Fault> {
        for key in ["data.path", "data.test"] {
            if let Some(field) = self.get(key).filter(|field| field.value.is_str()) {
                let table = match self.experiment.tables.get(key) {
                    Some(held) => Arc::clone(held),
                    None => Arc::new(self.table(field)?.0),
                };
                self.experiment.tables.insert(key.to_owned(), table);
            }
        }
        Ok(())
    }

    /// The table that a field names. Its path is made absolute, since a run folder keeps no copy of it.
    fn table(&mut self, field: Field) -> Result<(Table, Source), Fault> {
        let bundled = field.value.as_str().filter(|path| examples::table(path).is_some()).map(PathBuf::from);
        let (key, path) = (field.key.to_string(), bundled.clone().map_or_else(|| self.path(&field), Ok)?);
        let source = Source { field, subject: path.display().to_string() };
        if let Some(held) = self.experiment.tables.remove(&key) {
            return Ok((Arc::unwrap_or_clone(held), source));
        }
        let table = Table::read(&path).map_err(|flaw| source.fault(flaw))?;
        if bundled.is_none() {
            self.put(&key, origin::lasting(&path).to_string_lossy().as_ref().into());
        }
        Ok((table, source))
    }

    /// The table of the arrays `x` and `y` under `parent`.
    fn table_of_arrays(&mut self, parent: &str) -> Result<(Table, Source), Fault> {
        let mut array = |name: &str| {
            let key = format!("{parent}.{name}");
            let field = self.require(&key, &format!("\"{name}.npy\""))?;
            let only = |arrays: &Arrays| match &arrays.0[..] {
                [(_, array)] => Ok(array.as_standard_layout().into_owned()),
                all => Err(flaw(format!("holds {} arrays", all.len()), "give one array")),
            };
            Ok::<_, Fault>((self.arrays(&key, only)?.expect("it is required"), field))
        };
        let ((x, field), (y, _)) = (array("x")?, array("y")?);
        let source = Source { field, subject: "the data".into() };
        Ok((Table::of_arrays(x, Some(&y)).map_err(|flaw| source.fault(flaw))?, source))
    }

    fn labels(&mut self, table: &Table, source: &Source) -> Result<Vec<usize>, Fault> {
        if table.naming == Naming::Arrays {
            self.forbid(&["data.label"], "does not apply to arrays, whose label is `y`", "remove it")?;
            return Some(table.array_labels())
                .filter(|labels| !labels.is_empty())
                .ok_or_else(|| source.fault(dataset::no_labels()));
        }
        let last = table.variables().pop().unwrap_or_default();
        let (stated, default) = (self.get("data.label"), &*table.columns[last].name);
        // A stored run names its label by the last place. That settles the doubt, unless the first row has it too.
        let names_a_place = stated.as_ref().is_some_and(|field| field.value.as_str() == Some(default));
        let is_settled = names_a_place && (0..=last).all(|column| table.cell(0, column).to_string() != default);
        if let Some(doubt) = table.doubt.clone().filter(|_| !is_settled && !self.experiment.is_resumed) {
            return Err(source.fault(doubt));
        }
        if stated.is_none() && !self.experiment.is_resumed {
            let inputs =
                self.get("data.columns").map(|field| field.list(1..=MOST as usize, |it| column(it, table, source)));
            let checked = table.check_label(last, &inputs.transpose()?.unwrap_or_default());
            checked.map_err(|flaw| source.missing_label(flaw))?;
        }
        let (field, mut seen) = (self.or("data.label", default), HashSet::new());
        let once = |entry: &Field| match column(entry, table, source)? {
            column if seen.insert(column) => Ok(column),
            _ => Err(entry.fault("this column is in the label already", "remove it from this list")),
        };
        if field.value.is_array() { field.list(1..=MOST_KINDS, once) } else { Ok(vec![column(&field, table, source)?]) }
    }

    fn inputs(&mut self, table: &Table, labels: &[usize], source: &Source) -> Result<Vec<usize>, Fault> {
        let mut seen = HashSet::<usize>::from_iter(labels.iter().copied());
        let once = |entry: &Field| {
            let column = column(entry, table, source)?;
            seen.insert(column).then_some(column).ok_or_else(|| {
                let (name, role) =
                    (&table.columns[column].name, if labels.contains(&column) { "the label" } else { "an input" });
                entry.fault(format!("`{name}` is {role} already"), "remove it from this list")
            })
        };
        let inputs = match self.get("data.columns") {
            Some(field) => field.list(1..=MOST as usize, once)?,
            None => all_but(labels, table).map_err(|flaw| source.fault(flaw))?,
        };
        if table.naming == Naming::Header {
            self.or("data.columns", Vec::from_iter(inputs.iter().map(|&column| &*table.columns[column].name)));
        }
        if let Some(dim) = self.get("data.dim").filter(|dim| dim.count(MOST).ok() != Some(inputs.len())) {
            return Err(dim.is_not(&format!("{}, the number of input columns", inputs.len()), "remove it"));
        }
        Ok(inputs)
    }

    /// Holds out rows if `data.test` is a fraction, and says whether it is.
    fn hold_out(&mut self, set: &mut Dataset) -> Result<bool, Fault> {
        let Some(field) = self.get("data.test").filter(|field| !field.value.is_str() && !field.value.is_table()) else {
            let remedy = "set `data.test` to a fraction, or remove it; the seed of a run is `train.seed`";
            return self.forbid(&["data.seed"], "applies only where rows are held out", remedy).map(|()| false);
        };
        let rows = set.training.count();
        let fraction = field.number().ok().filter(|fraction| (0.0..1.0).contains(fraction));
        let fraction = fraction.ok_or_else(|| field.is_not("a file, or a fraction below 1", "write it like 0.2"))?;
        let (count, seed) = ((fraction * rows as f64).round() as usize, self.or("data.seed", 0).seed()?);
        if count == rows || (count == 0 && fraction > 0.0) {
            let message = format!("this holds out {count} of the {rows} rows");
            return Err(field.fault(message, "leave at least one row for testing, and one for training"));
        }
        if count > 0 {
            set.hold_out(count, seed);
        }
        Ok(true)
    }
}

/// The column that a field names, or whose place it gives, counting from 1.
fn column(field: &Field, table: &Table, source: &Source) -> Result<usize, Fault> {
    let at_place = |place: i64| table.data_columns().get(usize::try_from(place).ok()?.checked_sub(1)?).copied();
    let found = match &field.value {
        Value::String(name) => table.find(name.trim()).or_else(|flaw| {
            // A run may have been stored with the names that the columns have without their loose header.
            name.parse().ok().filter(|_| table.loose_header).and_then(at_place).ok_or(flaw)
        }),
        Value::Integer(place) => table.find(&place.to_string()).or_else(|flaw| at_place(*place).ok_or(flaw)),
        _ => return Err(field.is_not("the name of a column", "write it in quotes")),
    };
    let index = || flaw("has only an index of the rows there", "give that column a name to use it, or choose another");
    let data = found.and_then(|column| if table.columns[column].is_index { Err(index()) } else { Ok(column) });
    data.map_err(|flaw| source.fault_at(field, flaw))
}

fn all_but(labels: &[usize], table: &Table) -> Result<Vec<usize>, Flaw> {
    let inputs: Vec<usize> = table.variables().into_iter().filter(|column| !labels.contains(column)).collect();
    if inputs.is_empty() {
        return Err(flaw("has only one column", "give inputs and a label, parted by commas, semicolons or tabs"));
    }
    // Each must be found again by its name.
    inputs.iter().map(|&column| table.find(&table.columns[column].name)).collect()
}
