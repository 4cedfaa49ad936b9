//! Maps a sweep's tasks on this machine.

use super::task::{Muted, Purpose};
use super::{Sweep, Task};
use crate::{Error, Folder, Record, memory};
use rhoflow_core::Monitor;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

/// The share of the machine's memory that tasks may fill side by side.
const MEMORY_SHARE: f64 = 0.6;

impl Sweep {
    /// Runs on the current rayon pool. It repeats no task whose answer the folder holds, and keeps each new one there.
    pub fn run(mut self, folder: Option<&Folder>, monitor: &dyn Monitor) -> Result<Record, Error> {
        loop {
            let tasks = match self.ready(folder, monitor) {
                Err(_) if monitor.cancelled() => break,
                ready => ready?,
            };
            let Some(first) = tasks.first().filter(|_| !monitor.cancelled()) else { break };
            let (stage, done) = match first.purpose {
                Purpose::Step(_) => ("default step", 0),
                Purpose::Limit(..) => ("limit", 0),
                Purpose::Run(..) => ("run", self.runs.len()),
            };
            let earlier = if done > 0 { format!(", after {done} finished earlier") } else { String::new() };
            let plural = if tasks.len() > 1 { "s" } else { "" };
            monitor.announce(&format!("sweep: {} {stage}{plural}{earlier}", tasks.len()));
            self.map(&tasks, folder, monitor, stage)?;
        }
        Ok(self.record())
    }

    /// A few lanes take the tasks in turn, which bounds the memory. Idle threads help within the tasks.
    fn map(
        &mut self,
        tasks: &[Task],
        folder: Option<&Folder>,
        monitor: &dyn Monitor,
        stage: &str,
    ) -> Result<(), Error> {
        let fits = |&lanes: &usize| memory::check(lanes as f64 * self.plan.memory / MEMORY_SHARE).is_ok();
        let lanes = (2..=rayon::current_num_threads().min(tasks.len())).rev().find(fits).unwrap_or(1);
        let (blobs, sweep, failure) = (self.blobs().clone(), Mutex::new(self), OnceLock::new());
        let (taken, finished) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let stop = Muted(&|| {
            monitor.progress(stage, finished.load(Ordering::Relaxed) as f64 / tasks.len() as f64);
            failure.get().is_some() || monitor.cancelled()
        });
        let lane = || {
            while let Some(task) = tasks.get(taken.fetch_add(1, Ordering::Relaxed)).filter(|_| !stop.cancelled()) {
                let accept = |answer| sweep.lock().expect("no holder panics").accept(answer, folder);
                if let Err(error) = task.run(&blobs, &stop).and_then(accept) {
                    failure.get_or_init(|| error);
                }
                finished.fetch_add(1, Ordering::Relaxed);
            }
        };
        rayon::scope(|scope| (0..lanes).for_each(|_| scope.spawn(|_| lane())));
        failure.into_inner().map_or(Ok(()), Err)
    }
}
