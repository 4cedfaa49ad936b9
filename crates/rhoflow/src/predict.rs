//! Applies a trained network, or a limit, to new rows.

use crate::arrays::Flaw;
use crate::dataset::{Classes, Encoding};
use crate::experiment::Predictor;
use crate::prediction::Prediction;
use crate::tables::Table;
use crate::{Command, Error, Job, Record};
use ndarray::{ArrayView2, Axis};
use rhoflow_core::model::{Cloud, Dim, Loss, Network};
use rhoflow_core::outcome::{Arrays, Solver};
use rhoflow_core::{Monitor, study};
use std::path::Path;

/// The rows between two looks at whether to stop.
const BATCH: usize = 2048;

/// What a record predicts with. Of a comparison that is its network.
enum Trained<'a> {
    Network(&'a Network, Option<&'a Network>),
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
        let Predictor { activation, alpha, loss, is_linearized } = self.settings.predictor()?;
        let predictor = self.trained(is_linearized, monitor)?;
        let flawed = |flaw: Flaw| Error::input(format!("{name} {}", flaw.message), flaw.remedy);
        let table = read().map_err(flawed)?.for_testing();
        let (dim, count) = match &predictor {
            Trained::Network(network, _) => (network.w.ncols(), network.a.ncols()),
            Trained::Limit(job, _) => match &job.problem().data {
                data if data.dim() == Dim::Infinite => (table.variables().len(), data.outputs()),
                data => (data.dim().value() as usize, data.outputs()),
            },
        };
        let encoding = match &self.encoding {
            Some(encoding) if encoding.read_inputs().count() == dim && encoding.outputs() == count => encoding,
            None if !self.settings.reads_a_table() => &self.synthetic(dim, count, &loss)?,
            _ => {
                let message = "the run's data.json is missing, or does not fit its weights";
                return Err(Error::input(message, "run the folder's experiment.toml again"));
            }
        };
        let (notes, labels, mut values) = (table.notes.clone(), Vec::from_iter(encoding.labels()), Vec::new());
        for x in encoding.encode(table).map_err(flawed)?.axis_chunks_iter(Axis(0), BATCH) {
            Error::unless_stopped(monitor)?;
            let outputs = match &predictor {
                Trained::Network(network, origin) => study::predict_network(network, *origin, (&activation, alpha), x),
                Trained::Limit(job, law) => {
                    study::predict(job.problem(), law, x).map_err(|refusal| self.settings.refuse(refusal))?
                }
            };
            values.extend(
                outputs.iter().zip(labels.iter().cycle()).map(|(output, label)| label.mean + label.scale * output),
            );
        }
        if let Some(row) = values.iter().position(|value| !value.is_finite()) {
            let message = format!("the prediction for row {} of {name} is not finite", row / count + 1);
            return Err(Error::input(message, "check that row's inputs, and that the run did not diverge"));
        }
        Ok(Prediction::new(values, encoding, &loss, notes))
    }

    /// The encoding of a run on synthetic data.
    fn synthetic(&self, dim: usize, outputs: usize, loss: &Loss) -> Result<Encoding, Error> {
        let classes = self.settings.named_classes()?.or(match loss {
            Loss::Squared | Loss::Expression(_) => None,
            Loss::Logistic | Loss::Hinge => Some(Classes::pair(vec!["-1".into(), "1".into()], [-1.0, 1.0])),
            Loss::CrossEntropy => Some(Classes::one_hot((0..outputs).map(|class| class.to_string()).collect())),
        });
        let one_hot = classes.as_ref().is_some_and(|classes| classes.is_one_hot);
        Ok(Encoding { classes: classes.map(|classes| classes.classes), one_hot, ..Encoding::plain(dim, outputs) })
    }

    fn trained(&self, is_linearized: bool, monitor: &dyn Monitor) -> Result<Trained<'_>, Error> {
        match self.outcome.runs.last().map(|(solver, run)| (*solver, &run.arrays)) {
            Some((_, Arrays { weights: Some(network), origin, .. })) => {
                let fits = |origin: &Network| (origin.a.dim(), origin.w.dim()) == (network.a.dim(), network.w.dim());
                let origin = origin.as_ref().filter(|origin| is_linearized && fits(origin));
                if is_linearized && origin.is_none() {
                    let message = "the run's start.npz is missing, or does not fit its weights";
                    return Err(Error::input(message, "run the folder's experiment.toml again"));
                }
                Ok(Trained::Network(network, origin))
            }
            Some((Solver::Limit, Arrays { law: Some(law), .. })) => {
                Ok(Trained::Limit(Job::new(&self.settings, Command::Limit, monitor)?.into(), law))
            }
            _ => {
                let remedy = "give a run of `limit`, `sgd`, `flow` or `compare` that did not diverge and kept its weights: \
                    a sweep keeps none, nor does a flow with finite steps";
                Err(Error::input("this run holds no trained network", remedy))
            }
        }
    }
}
