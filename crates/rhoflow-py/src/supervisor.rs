//! Long work runs on threads of its own, while the calling thread shows its progress and listens for Ctrl-C.
//!
//! Each call starts and joins its own pool. Rayon's global one would be left without threads by a fork.

use crate::convert::OrRaise;
use pyo3::prelude::*;
use rhoflow_core::Monitor;
use rhoflow_core::study::Checkpointer;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(50);

/// Where the work leaves its progress, so that it never waits for the GIL.
#[derive(Default)]
pub struct SharedMonitor {
    stop: AtomicBool,
    latest: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    stage: String,
    done: f64,
    messages: Vec<String>,
}

impl SharedMonitor {
    fn latest(&self) -> MutexGuard<'_, Progress> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Checkpointer for SharedMonitor {}

impl Monitor for SharedMonitor {
    fn progress(&self, stage: &str, done: f64) {
        if let Ok(mut latest) = self.latest.try_lock() {
            stage.clone_into(&mut latest.stage);
            latest.done = done;
        }
    }

    fn announce(&self, message: &str) {
        self.latest().messages.push(message.to_owned());
    }

    fn cancelled(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

/// How to run: on how many threads, and with which `tick(stage, done, messages)` to call now and then.
#[derive(Default, FromPyObject)]
pub struct Supervisor {
    threads: Option<usize>,
    tick: Option<Py<PyAny>>,
}

impl Supervisor {
    /// What the work gave, and the exception of a signal or of `tick` that told it to stop early, if any did.
    pub fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&SharedMonitor) -> T + Send,
    ) -> PyResult<(T, Option<PyErr>)> {
        let (monitor, mut raised) = (&SharedMonitor::default(), None);
        let attend = |pool: &rayon::ThreadPool| {
            let (sender, receiver) = channel();
            pool.in_place_scope(|scope| {
                scope.spawn(move |_| drop(sender.send(work(monitor))));
                loop {
                    let received = receiver.recv_timeout(TICK);
                    if let Err(error) = Python::attach(|py| self.tick(py, monitor)) {
                        monitor.stop.store(true, Ordering::Relaxed);
                        raised.get_or_insert(error);
                    }
                    if !matches!(received, Err(RecvTimeoutError::Timeout)) {
                        return received;
                    }
                }
            })
        };
        let received = py.detach(|| rhoflow::threads::with_pool(self.threads, attend)).or_raise()?;
        Ok((received.expect("the scope passes on a panic"), raised))
    }

    /// For work that is of no use if it is stopped.
    pub fn finish<T: Send>(&self, py: Python, work: impl FnOnce(&SharedMonitor) -> PyResult<T> + Send) -> PyResult<T> {
        let (result, raised) = self.run(py, work)?;
        raised.map_or(result, Err)
    }

    fn tick(&self, py: Python, monitor: &SharedMonitor) -> PyResult<()> {
        py.check_signals()?;
        let Some(tick) = &self.tick else { return Ok(()) };
        let latest = {
            let mut latest = monitor.latest();
            (latest.stage.clone(), latest.done, std::mem::take(&mut latest.messages))
        };
        tick.call1(py, latest).map(drop)
    }
}
