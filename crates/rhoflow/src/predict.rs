//! Applies a trained network, or a limit, to new rows.

use crate::arrays::Flaw;
use crate::dataset::Encoding;
use crate::tables::Table;
use crate::{Command, Error, Job, Record};
use ndarray::{ArrayView2, Axis, s};
use rhoflow_core::model::{Activation, Cloud, Dim, Loss, Network};
use rhoflow_core::numerics::elementary::sigmoid;
use rhoflow_core::numerics::parallel::{map_shards, tiles};
use rhoflow_core::outcome::{Arrays, Solver};
use rhoflow_core::{Monitor, study};
use serde_json::{Map, Value};
use std::path::Path;

/// What a network says of each row.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// f(x) in the label's units. Under the logistic loss it is the log-odds of the second class.
    pub values: Vec<f64>,
    pub classes: Option<Classes>,
    /// What was passed over in reading the rows.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Classes {
    pub names: [String; 2],
    /// The index of each row's class.
    pub chosen: Vec<usize>,
    /// Under the logistic loss: each class's probability, for each row.
    pub probabilities: Option<[Vec<f64>; 2]>,
}

/// The rows between two looks at whether to stop.
const BATCH: usize = 2048;

/// What a record predicts with. Of a comparison that is its network.
enum Predictor<'a> {
    Network(&'a Network),
    Limit(Box<Job>, &'a Cloud),
}

impl Record {
    /// For rows in the data's own units, with a column for each input in the order of training.
    pub fn predict(&self, x: ArrayView2<f64>, monitor: &dyn Monitor) -> Result<Prediction, Error> {
        let read = || Table::of_arrays(x.as_standard_layout().into_owned().into_dyn(), None);
        self.predict_table("the array", read, monitor)
    }

    /// For the rows of a file, whose columns are matched by name if it and the training table have names.
    pub fn predict_file(&self, path: &Path, monitor: &dyn Monitor) -> Result<Prediction, Error> {
        self.predict_table(&path.display().to_string(), || Table::read(path), monitor)
    }

    fn predict_table(
        &self,
        name: &str,
        read: impl FnOnce() -> Result<Table, Flaw>,
        monitor: &dyn Monitor,
    ) -> Result<Prediction, Error> {
        let (predictor, (activation, alpha, loss)) = (self.predictor(monitor)?, self.settings.predictor()?);
        let flawed = |flaw: Flaw| Error::input(format!("{name} {}", flaw.message), flaw.remedy);
        let table = read().map_err(flawed)?;
        let dim = match &predictor {
            Predictor::Network(network) => network.w.ncols(),
            Predictor::Limit(job, _) => match job.problem().data.dim() {
                Dim::Finite(dim) => dim,
                Dim::Infinite => table.variables().len(),
            },
        };
        let encoding = match &self.encoding {
            Some(encoding) if encoding.read_inputs().count() == dim => encoding,
            None if !self.settings.reads_a_table() => &Encoding::plain(dim, loss == Loss::Logistic),
            _ => {
                let message = "the run's data.json is missing, or does not fit its weights";
                return Err(Error::input(message, "run the folder's experiment.toml again"));
            }
        };
        let (notes, label, mut values) = (table.notes.clone(), &encoding.label, Vec::new());
        for x in encoding.encode(table).map_err(flawed)?.axis_chunks_iter(Axis(0), BATCH) {
            Error::unless_stopped(monitor)?;
            let (factor, outputs) = match &predictor {
                Predictor::Network(network) => (alpha, outputs(network, &activation, x)),
                Predictor::Limit(job, law) => {
                    (1.0, study::predict(job.problem(), law, x).map_err(|refusal| self.settings.refuse(refusal))?)
                }
            };
            values.extend(outputs.iter().map(|output| label.mean + label.scale * factor * output));
        }
        if let Some(row) = values.iter().position(|value| !value.is_finite()) {
            let message = format!("the prediction for row {} of {name} is not finite", row + 1);
            return Err(Error::input(message, "check that row's inputs, and that the run did not diverge"));
        }
        let classes = encoding.classes.as_ref().map(|[low, high]| Classes {
            names: [low.name.clone(), high.name.clone()],
            chosen: values.iter().map(|&value| usize::from(value > 0.5 * (low.value + high.value))).collect(),
            probabilities: (loss == Loss::Logistic)
                .then(|| [-1.0, 1.0].map(|sign| values.iter().map(|value| sigmoid(sign * value)).collect())),
        });
        Ok(Prediction { values, classes, notes })
    }

    fn predictor(&self, monitor: &dyn Monitor) -> Result<Predictor<'_>, Error> {
        match self.outcome.runs.last().map(|(solver, run)| (*solver, &run.arrays)) {
            Some((_, Arrays { weights: Some(network), .. })) => Ok(Predictor::Network(network)),
            Some((Solver::Limit, Arrays { law: Some(law), .. })) => {
                Ok(Predictor::Limit(Job::new(&self.settings, Command::Limit, monitor)?.into(), law))
            }
            _ => {
                let remedy = "give a run of `limit`, `sgd`, `flow` or `compare` that did not diverge and kept its weights: \
                    a sweep keeps none, nor does a flow with finite steps";
                Err(Error::input("this run holds no trained network", remedy))
            }
        }
    }
}

/// (1/N) Σᵢ aᵢ·σ(wᵢ·x + bᵢ) for each row x.
fn outputs(network: &Network, activation: &Activation, x: ArrayView2<f64>) -> Vec<f64> {
    let width = network.a.len();
    let tile = |rows: std::ops::Range<usize>| {
        let mut arguments = x.slice(s![rows, ..]).dot(&network.w.t());
        network.b.iter().for_each(|b| arguments += b);
        let arguments = crate::tables::row_major(arguments);
        let values = activation.tape().columns(arguments.len(), &[&arguments]).swap_remove(0);
        let mean = |row: &[f64]| row.iter().zip(&network.a).map(|(value, a)| a * value).sum::<f64>() / width as f64;
        values.chunks(width).map(mean).collect::<Vec<f64>>()
    };
    let (work, rows) = (x.nrows() as f64 * (width * (x.ncols() + 20)) as f64, ((1 << 18) / width).clamp(1, 256));
    map_shards(x.nrows(), rows, work, |shard| tiles(shard, rows).flat_map(tile).collect::<Vec<f64>>()).concat()
}

impl Prediction {
    /// `prediction`, and with classes `probability_NAME` for each, and the network's output as `score`.
    fn columns(&self) -> Vec<(String, Vec<Value>)> {
        let numbers = |values: &Vec<f64>| values.iter().map(|&value| Value::from(value)).collect();
        let Some(Classes { names, chosen, probabilities }) = &self.classes else {
            return vec![("prediction".into(), numbers(&self.values))];
        };
        let cells = names.each_ref().map(|name| name.parse().map_or_else(|_| Value::from(&**name), Value::Number));
        let mut columns = vec![("prediction".into(), chosen.iter().map(|&class| cells[class].clone()).collect())];
        let odds = names.iter().zip(probabilities.iter().flatten());
        columns.extend(odds.map(|(name, values)| (format!("probability_{name}"), numbers(values))));
        columns.push(("score".into(), numbers(&self.values)));
        columns
    }

    /// An object with a list for each column of [`Prediction::to_csv`].
    pub fn to_json(&self) -> String {
        let columns = self.columns().into_iter().map(|(name, cells)| (name, Value::Array(cells)));
        format!("{}\n", Value::Object(Map::from_iter(columns)))
    }

    pub fn to_csv(&self) -> String {
        let spell = |cell: &Value| match cell.as_str() {
            // A spreadsheet would run such a name as a formula.
            Some(name) if name.len() > 1 && name.starts_with(['=', '+', '-', '@']) => format!("'{name}"),
            Some(name) => name.to_owned(),
            None => cell.to_string(),
        };
        let (columns, mut table) = (self.columns(), csv::Writer::from_writer(Vec::new()));
        let header = columns.iter().map(|(name, _)| name.clone()).collect();
        let rows = (0..self.values.len()).map(|row| columns.iter().map(|(_, cells)| spell(&cells[row])).collect());
        let written = [header].into_iter().chain(rows).try_for_each(|row: Vec<String>| table.write_record(row));
        written.ok().and_then(|()| String::from_utf8(table.into_inner().ok()?).ok()).expect("text goes into memory")
    }
}
