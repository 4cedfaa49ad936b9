//! Applies a trained network, or a limit, to new rows.

use crate::arrays::Flaw;
use crate::dataset::{Classes, Encoding};
use crate::experiment::Predictor;
use crate::prediction::Prediction;
use crate::tables::Table;
use crate::{Command, Error, Job, Record, memory};
use ndarray::{Array2, ArrayView2, Axis};
use rhoflow_core::model::{Cloud, Dim, Loss, Network};
use rhoflow_core::outcome::{Arrays, Solver};
use rhoflow_core::{Monitor, study};
use std::path::Path;

/// The rows between two looks at whether to stop.
const BATCH: usize = 2048;
const COPIES_OF_KERNEL: f64 = 4.0;

/// What a record predicts with. Of a comparison that is its network.
enum Trained<'a> {
    Network(&'a Network, Option<&'a Network>),
    Limit(Box<Job>, &'a Cloud),
}

impl Record {
    /// For rows in the data's own units, with a column for each input in the order of training.
    pub fn predict(&self, x: ArrayView2<f64>, monitor: &dyn Monitor) -> Result<Prediction, Error> {
        self.predict_table("the array", || of_rows(x), monitor)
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
        let (encoding, x, notes) = self.inputs(&predictor, &loss, name, read)?;
        let (labels, count, mut values) = (Vec::from_iter(encoding.labels()), encoding.outputs(), Vec::new());
        for x in x.axis_chunks_iter(Axis(0), BATCH) {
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
        Ok(Prediction::new(values, &encoding, &loss, notes))
    }

    /// The tangent kernel between the rows of two matrices, which are read as [`predict`](Self::predict) reads them.
    pub fn tangent_kernel(&self, sides: [ArrayView2<f64>; 2], monitor: &dyn Monitor) -> Result<Array2<f64>, Error> {
        let Predictor { activation, alpha, loss, is_linearized } = self.settings.predictor()?;
        let trained = self.trained(is_linearized, monitor)?;
        let size = COPIES_OF_KERNEL * 8.0 * sides[0].nrows() as f64 * sides[1].nrows() as f64;
        memory::check(size).map_err(|need| Error::input(format!("the kernel {need}"), "give fewer rows at once"))?;
        let [x, others] = sides.map(|x| self.inputs(&trained, &loss, "the array", || of_rows(x)).map(|(_, x, _)| x));
        let (sides, (solver, run)) = ([x?, others?], self.outcome.runs.last().expect("it is trained"));
        let (sides, t) = ([sides[0].view(), sides[1].view()], self.end(*solver, run).unwrap_or(0.0));
        match trained {
            Trained::Network(network, origin) => {
                let stage = run.stages.iter().rposition(|stage| stage.begins < t || stage.ends <= t);
                let stage = stage.or((!run.stages.is_empty()).then_some(0));
                let rates = self.settings.kernel_rates(stage, network.layout(), network.b.is_some())?;
                Ok(study::kernel_of_network(origin.unwrap_or(network), (&activation, alpha, rates), sides))
            }
            Trained::Limit(job, law) => {
                study::kernel_of_limit(job.problem(), (t, law), sides).map_err(|refusal| self.settings.refuse(refusal))
            }
        }
    }

    /// How a table is read, its rows as the `predictor` takes them, and the notes on it.
    fn inputs(
        &self,
        predictor: &Trained,
        loss: &Loss,
        name: &str,
        read: impl FnOnce() -> Result<Table, Flaw>,
    ) -> Result<(Encoding, Array2<f64>, Vec<String>), Error> {
        let flawed = |flaw: Flaw| Error::input(format!("{name} {}", flaw.message), flaw.remedy);
        let table = read().map_err(flawed)?.for_testing();
        let (dim, count) = match predictor {
            Trained::Network(network, _) => (network.w.ncols(), network.a.ncols()),
            Trained::Limit(job, _) => match &job.problem().data {
                data if data.dim() == Dim::Infinite => (table.variables().len(), data.outputs()),
                data => (data.dim().value() as usize, data.outputs()),
            },
        };
        let encoding = match &self.encoding {
            Some(encoding) if encoding.read_inputs().count() == dim && encoding.outputs() == count => encoding.clone(),
            None if !self.settings.reads_a_table() => self.synthetic(dim, count, loss)?,
            _ => {
                let message = "the run's data.json is missing, or does not fit its weights";
                return Err(Error::input(message, "run the folder's experiment.toml again"));
            }
        };
        let (notes, x) = (table.notes.clone(), encoding.encode(table).map_err(flawed)?);
        Ok((encoding, x, notes))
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
                    a sweep keeps them only with `output.keep`, and a flow with finite steps has none";
                Err(Error::input("this run holds no trained network", remedy))
            }
        }
    }
}

fn of_rows(x: ArrayView2<f64>) -> Result<Table, Flaw> {
    Table::of_arrays(x.as_standard_layout().into_owned().into_dyn(), None)
}
