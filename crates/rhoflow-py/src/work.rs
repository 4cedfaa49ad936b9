//! A job or a sweep, run here or handed out task by task.

use crate::convert::{OrRaise, arguments};
use crate::experiment::Experiment;
use crate::record::Record;
use crate::supervisor::Supervisor;
use pyo3::exceptions::{PyBaseException, PyRuntimeError};
use pyo3::prelude::*;
use rhoflow::sweep::{self, Answer, BlobKey, Sweep, Task};
use rhoflow::{Folder, JobManifest, Reopened};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A record, with any exception that stopped the work or its saving.
type RecordAndError = (Record, Option<Py<PyBaseException>>);

/// It holds the lock on its folder until it is closed.
#[pyclass(module = "rhoflow._native")]
pub struct Work {
    work: Option<rhoflow::Work>,
    folder: Option<Folder>,
    manifest: JobManifest,
    /// The names of the columns of `data.x`, if it was a frame.
    columns: Option<Vec<String>>,
}

fn ended() -> PyErr {
    PyRuntimeError::new_err("the work has ended, or is no sweep")
}

impl Work {
    fn sweep(&mut self) -> PyResult<(&mut Sweep, Option<&Folder>)> {
        let Some(rhoflow::Work::Sweep(sweep)) = &mut self.work else { return Err(ended()) };
        Ok((sweep, self.folder.as_ref()))
    }

    fn end(&self, py: Python, mut record: rhoflow::Record, stopped: Option<PyErr>) -> PyResult<RecordAndError> {
        if let Some((encoding, columns)) = record.encoding.as_mut().zip(self.columns.as_ref()) {
            encoding.name_inputs(columns);
        }
        let save = |folder: &Folder| {
            Supervisor::default()
                .finish(py, |_| folder.save(&record).and_then(|_| folder.check_in_place()).or_raise())
                .err()
        };
        let raised = self.folder.as_ref().and_then(save).or(stopped);
        Ok((Record { record, manifest: Some(self.manifest.clone()) }, raised.map(|error| error.into_value(py))))
    }
}

#[pymethods]
impl Work {
    /// Checks everything, and claims the folder.
    #[new]
    fn new(
        py: Python,
        experiment: &Experiment,
        columns: Option<Vec<String>>,
        command: &Bound<PyAny>,
        design: Option<&Bound<PyAny>>,
        out: Option<PathBuf>,
        supervisor: Supervisor,
    ) -> PyResult<Self> {
        let (command, design) = (arguments(command)?, design.map(arguments).transpose()?);
        supervisor.finish(py, |monitor| {
            let work = rhoflow::Work::new(&experiment.0, command, design, monitor).or_raise()?;
            let folder = out.map(|path| Folder::claim(&path, &work)).transpose().or_raise()?;
            Ok(Self { manifest: (&work).into(), work: Some(work), folder, columns })
        })
    }

    /// The unfinished work of a folder, or `None` if it has come to its end.
    #[staticmethod]
    fn reopen(py: Python, path: PathBuf, supervisor: Supervisor) -> PyResult<Option<Self>> {
        supervisor.finish(py, |monitor| {
            let Reopened::Unfinished(folder, work) = Folder::reopen(&path, monitor).or_raise()? else {
                return Ok(None);
            };
            Ok(Some(Self { manifest: (&work).into(), work: Some(work), folder: Some(*folder), columns: None }))
        })
    }

    fn is_sweep(&mut self) -> bool {
        self.sweep().is_ok()
    }

    /// Does what is left on this machine, and saves the record.
    fn run(&mut self, py: Python, supervisor: Supervisor) -> PyResult<RecordAndError> {
        let work = self.work.take().ok_or_else(ended)?;
        match supervisor.run(py, |monitor| work.run(self.folder.as_ref(), monitor))? {
            (Err(_), Some(stopped)) => Err(stopped),
            (record, stopped) => self.end(py, record.or_raise()?, stopped),
        }
    }

    /// The tasks that can start now, each with the blobs that it needs.
    fn ready(&mut self, py: Python, supervisor: Supervisor) -> PyResult<Vec<(Vec<u8>, Vec<BlobKey>)>> {
        let (sweep, folder) = self.sweep()?;
        let tasks = supervisor.finish(py, |monitor| sweep.ready(folder, monitor).or_raise())?;
        Ok(tasks.iter().map(|task| (task.to_bytes(), task.needs().collect())).collect())
    }

    fn blob(&mut self, py: Python, key: BlobKey) -> PyResult<Vec<u8>> {
        let (sweep, _) = self.sweep()?;
        py.detach(|| sweep.blobs().to_bytes(key)).or_raise()
    }

    fn accept(&mut self, py: Python, answer: &[u8]) -> PyResult<()> {
        let (sweep, folder) = self.sweep()?;
        py.detach(|| sweep.accept(Answer::from_bytes(answer)?, folder)).or_raise()
    }

    /// Makes the record of the answers so far, and saves it.
    fn reduce(&mut self, py: Python) -> PyResult<RecordAndError> {
        let Some(rhoflow::Work::Sweep(sweep)) = self.work.take() else { return Err(ended()) };
        let (record, stopped) = Supervisor::default().run(py, |_| sweep.record())?;
        self.end(py, record, stopped)
    }

    fn close(&mut self) {
        (self.work, self.folder) = (None, None);
    }
}

/// What a worker holds of a sweep. Its threads share one.
#[pyclass(frozen, module = "rhoflow._native")]
pub struct Blobs(Mutex<sweep::Blobs>);

impl Blobs {
    fn held(&self) -> MutexGuard<'_, sweep::Blobs> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Blobs {
    #[new]
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn holds(&self, py: Python, key: BlobKey) -> bool {
        py.detach(|| self.held().holds(key))
    }

    fn receive(&self, py: Python, blob: &[u8]) -> PyResult<()> {
        py.detach(|| self.held().receive(blob)).or_raise()
    }

    /// The answer to a task.
    fn run(&self, py: Python, task: &[u8], supervisor: Supervisor) -> PyResult<Vec<u8>> {
        supervisor.finish(py, |monitor| {
            let held = self.held().clone();
            Task::from_bytes(task).and_then(|task| task.run(&held, monitor)).map(|answer| answer.to_bytes()).or_raise()
        })
    }
}
