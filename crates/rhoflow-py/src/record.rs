//! A result: its JSON, its arrays, and what can be done with it.

use crate::convert::{InputError, OrRaise};
use crate::experiment::Experiment;
use crate::supervisor::Supervisor;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayDyn, PyArrayMethods, PyReadonlyArray2, ToPyArray};
use pyo3::prelude::*;
use rhoflow::sweep::{Swept, summarised};
use rhoflow::{Folder, JobManifest};
use rhoflow_core::outcome::{Arrays, Snapshot};
use std::path::PathBuf;

type Vector<'py> = Bound<'py, PyArray1<f64>>;
type Named<'py> = Vec<(String, Bound<'py, PyArrayDyn<f64>>)>;
/// The time, the names of the coordinates, a row for each of them, and the masses.
type Particles<'py> = (f64, Vec<String>, Bound<'py, PyArray2<f64>>, Vector<'py>);

#[pyclass(frozen, module = "rhoflow._native")]
pub struct Record {
    pub record: rhoflow::Record,
    /// What its folder is claimed for, unless it is a part of another record.
    pub manifest: Option<JobManifest>,
}

impl Record {
    fn alone(record: rhoflow::Record) -> Self {
        Self { record, manifest: None }
    }

    /// Of a comparison, those of its network.
    fn arrays(&self) -> Option<&Arrays> {
        self.record.outcome.runs.last().map(|(_, run)| &run.arrays)
    }
}

#[pymethods]
impl Record {
    /// From what `__getnewargs__` gave.
    #[new]
    fn new(record: &[u8], manifest: &str) -> PyResult<Self> {
        let record = rhoflow::Record::from_bytes(record).or_raise()?;
        Ok(Self { record, manifest: serde_json::from_str(manifest).ok().flatten() })
    }

    fn __getnewargs__(&self) -> (Vec<u8>, String) {
        (self.record.to_bytes(), serde_json::to_string(&self.manifest).expect("every key is a string"))
    }

    /// With the arrays of its experiment, so that it outlives the folder.
    #[staticmethod]
    fn load(py: Python, folder: PathBuf) -> PyResult<Self> {
        Supervisor::default().finish(py, |_| {
            let mut record = rhoflow::Record::load(&folder).or_raise()?;
            record.settings = record.settings.with_arrays().unwrap_or(record.settings);
            Ok(Self { record, manifest: JobManifest::read(&folder) })
        })
    }

    fn save(&self, py: Python, folder: PathBuf) -> PyResult<()> {
        Supervisor::default().finish(py, |_| {
            let manifest = self.manifest.clone().map_or_else(|| JobManifest::of(&self.record), Ok).or_raise()?;
            if Folder::claim(&folder, manifest).and_then(|folder| folder.save(&self.record)).or_raise()? {
                return Ok(());
            }
            let message = "holds a run of this job that got further, and is left as it is";
            Err(InputError::new_err(format!("{} {message}", folder.display())))
        })
    }

    fn part(&self, solver: &str) -> Option<Self> {
        self.record.part(solver).map(Self::alone)
    }

    fn member(&self, index: usize) -> PyResult<Option<Self>> {
        Ok(self.record.member(index).or_raise()?.map(Self::alone))
    }

    /// With the time that was found.
    fn at(&self, t: f64) -> PyResult<(f64, Self)> {
        let state = self.record.at(t).or_raise()?;
        Ok((state.outcome.times()[0], Self::alone(state)))
    }

    /// Of a sweep, as JSON: each combination's settings, its whole runs, and each quantity over those.
    fn combinations(&self) -> String {
        let Some(sweep) = Swept::of(&self.record.outcome) else { return "[]".to_owned() };
        let rows = sweep
            .points()
            .map(|runs| (&runs[0].settings, runs.iter().filter(|run| run.whole).count(), summarised(runs, sweep.at)));
        serde_json::to_string(&Vec::from_iter(rows)).expect("every key is a string")
    }

    fn tangent_kernel<'py>(
        &self,
        py: Python<'py>,
        x: PyReadonlyArray2<f64>,
        others: PyReadonlyArray2<f64>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let [x, others] = [x, others].map(|rows| rows.as_array().to_owned());
        let sides = [x.view(), others.view()];
        Ok(Supervisor::default()
            .finish(py, |monitor| self.record.tangent_kernel(sides, monitor).or_raise())?
            .into_pyarray(py))
    }

    fn experiment(&self) -> Experiment {
        Experiment(self.record.settings.clone())
    }

    fn to_json(&self) -> String {
        self.record.to_json()
    }

    fn notes(&self) -> Vec<String> {
        self.record.outcome.all_notes().into_iter().map(ToString::to_string).collect()
    }

    fn summary(&self) -> String {
        rhoflow::cli::summary(&self.record.outcome)
    }

    /// The first figure of the report, in SVG.
    fn figure(&self, py: Python) -> PyResult<Option<Vec<u8>>> {
        Supervisor::default().finish(py, |_| Ok(self.record.first_figure()))
    }

    /// The columns of `curves.csv`.
    fn curves<'py>(&self, py: Python<'py>) -> Vec<(String, Vector<'py>)> {
        let curves = self.record.outcome.curves().into_iter().map(|(path, curve)| (path, curve.0.into_pyarray(py)));
        [("t".to_owned(), self.record.outcome.times().to_pyarray(py))].into_iter().chain(curves).collect()
    }

    fn weights<'py>(&self, py: Python<'py>) -> Option<Named<'py>> {
        let views = rhoflow::arrays::weights(self.arrays()?.weights.as_ref()?);
        Some(views.into_iter().map(|(name, view)| (name, view.to_pyarray(py))).collect())
    }

    fn density<'py>(&self, py: Python<'py>) -> Option<Named<'py>> {
        let views = rhoflow::arrays::density(self.arrays()?.density.as_ref()?);
        Some(views.into_iter().map(|(name, view)| (name, view.to_pyarray(py))).collect())
    }

    fn snapshots<'py>(&self, py: Python<'py>) -> Vec<Particles<'py>> {
        let convert = |Snapshot { t, names, coordinates, mass }: &Snapshot| {
            (*t, names.clone(), coordinates.to_pyarray(py), mass.to_pyarray(py))
        };
        self.arrays().iter().flat_map(|arrays| &arrays.snapshots).map(convert).collect()
    }

    /// The names of the inputs, if the training table had any.
    fn columns(&self) -> Option<Vec<&str>> {
        let encoding = self.record.encoding.as_ref().filter(|encoding| encoding.header)?;
        Some(encoding.columns().map(|variables| variables[0].name.as_str()).collect())
    }

    fn predict<'py>(&self, py: Python<'py>, x: PyReadonlyArray2<f64>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let x = x.as_array().to_owned();
        let prediction =
            Supervisor::default().finish(py, |monitor| self.record.predict(x.view(), monitor).or_raise())?;
        by_rows(py, prediction)
    }

    fn predict_file<'py>(&self, py: Python<'py>, path: PathBuf) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let prediction =
            Supervisor::default().finish(py, |monitor| self.record.predict_file(&path, monitor).or_raise())?;
        by_rows(py, prediction)
    }
}

/// With a column for each output.
fn by_rows(py: Python<'_>, prediction: rhoflow::Prediction) -> PyResult<Bound<'_, PyArray2<f64>>> {
    let shape = [prediction.values.len() / prediction.outputs.len(), prediction.outputs.len()];
    prediction.values.into_pyarray(py).reshape(shape)
}
