//! A sweep is plan, map and reduce over [`Task`]s.
//!
//! [`Sweep::run`] maps them on this machine's threads. To map them anywhere else:
//!
//! ```
//! # use rhoflow::{Command, Experiment};
//! use rhoflow::sweep::{Answer, Blobs, Design, Sweep, Task};
//! # let monitor = &rhoflow_core::Unwatched;
//! # let experiment = Experiment::new("data = { dim = 2, target = 'z1' }\ntrain = { time = 0.1 }".parse().unwrap());
//! let mut design = Design { seeds: 2, ..Design::default() };
//! design.vary("network.width=8,16")?;
//! let mut sweep = Sweep::new(&experiment, Command::Sgd, design, monitor)?;
//! let mut held_by_worker = Blobs::default();
//! while let tasks @ [_, ..] = &sweep.ready(None, monitor)?[..] {
//!     for task in tasks {
//!         for key in task.needs() {
//!             if !held_by_worker.holds(key) {
//!                 held_by_worker.receive(&sweep.blobs().to_bytes(key)?)?;
//!             }
//!         }
//!         let answer = Task::from_bytes(&task.to_bytes())?.run(&held_by_worker, monitor)?;
//!         sweep.accept(Answer::from_bytes(&answer.to_bytes())?, None)?;
//!     }
//! }
//! let record = sweep.record();
//! # assert_eq!(record.outcome.status, rhoflow_core::outcome::Status::Ok);
//! # Ok::<(), rhoflow::Error>(())
//! ```

mod design;
mod plan;
mod reduce;
mod seeds;
mod swept;
mod task;
mod threads;

pub use design::Design;
pub(crate) use design::number;
pub(crate) use seeds::means;
pub use seeds::{OverSeeds, summarised};
pub use swept::{Fit, Means, SweepRun, Swept};
pub(crate) use swept::{in_words, spell};
pub use task::{Answer, BlobKey, Blobs, Task};

use crate::folder::TASKS;
use crate::{Command, Error, Experiment, Folder, JobManifest, Outcome, Record, SweepParts};
use plan::Plan;
use rhoflow_core::Monitor;
use rhoflow_core::outcome::Solver;
use std::collections::HashMap;
use std::time::Instant;
use task::{Product, Purpose};

pub struct Sweep {
    plan: Plan,
    /// What the finished tasks gave, each by the first point that needs it, and by its seed's place too.
    steps: HashMap<usize, f64>,
    limits: HashMap<(usize, u64), BlobKey>,
    runs: HashMap<(usize, u64), Outcome>,
    started: Instant,
}

impl Sweep {
    /// Checks every combination, and reads the files that they name. `command` is what each run does.
    pub fn new(
        experiment: &Experiment,
        command: Command,
        design: Design,
        monitor: &dyn Monitor,
    ) -> Result<Self, Error> {
        let (started, plan) = (Instant::now(), Plan::new(experiment, command, design, monitor)?);
        Ok(Self { plan, steps: HashMap::new(), limits: HashMap::new(), runs: HashMap::new(), started })
    }

    /// The data sets and solved limits that the tasks name.
    pub fn blobs(&self) -> &Blobs {
        &self.plan.blobs
    }

    /// The unfinished tasks that wait for no other, and that the folder holds no answer to: first the default steps,
    /// then the limits, and then the runs. There are none at the end.
    pub fn ready(&mut self, folder: Option<&Folder>, monitor: &dyn Monitor) -> Result<Vec<Task>, Error> {
        loop {
            let (wanted, mut missing) = (self.wanted(monitor)?, Vec::new());
            for &purpose in &wanted {
                match folder.map_or(Ok(None), |folder| folder.kept(&file(purpose)))? {
                    Some(product) => self.accept(Answer { purpose, product: Some(product) }, None)?,
                    None => missing.push(self.task(purpose)),
                }
            }
            if wanted.is_empty() || !missing.is_empty() {
                return Ok(missing);
            }
        }
    }

    fn wanted(&mut self, monitor: &dyn Monitor) -> Result<Vec<Purpose>, Error> {
        let points = || self.plan.points.iter().enumerate();
        let steps = points().filter(|&(index, point)| point.step_of == Some(index) && !self.steps.contains_key(&index));
        if let steps @ [_, ..] = &Vec::from_iter(steps.map(|(index, _)| Purpose::Step(index)))[..] {
            return Ok(steps.to_vec());
        }
        self.plan.share_limits(&self.steps, monitor)?;
        let plan = &self.plan;
        if plan.command.solvers().contains(&Solver::Limit) && !plan.command.is_limit() && !plan.ends_early {
            let firsts = plan.distinct_runs().filter(|&(point, seed)| plan.limit_for(point, seed) == (point, seed));
            let missing = firsts.filter(|limit| !self.limits.contains_key(limit));
            if let limits @ [_, ..] = &Vec::from_iter(missing.map(|(point, seed)| Purpose::Limit(point, seed)))[..] {
                return Ok(limits.to_vec());
            }
        }
        let runs = self.plan.distinct_runs().filter(|run| !self.runs.contains_key(run));
        Ok(runs.map(|(point, seed)| Purpose::Run(point, seed)).collect())
    }

    fn task(&self, purpose: Purpose) -> Task {
        let (Purpose::Step(point) | Purpose::Limit(point, _) | Purpose::Run(point, _)) = purpose;
        let mut task = self.plan.task(point, purpose, &self.steps);
        if let Purpose::Run(point, seed) = purpose {
            task.limit = self.limits.get(&self.plan.limit_for(point, seed)).copied();
        }
        task
    }

    /// Takes a task's answer, and keeps it in the folder. That of a task that was stopped is passed over.
    pub fn accept(&mut self, Answer { purpose, product }: Answer, folder: Option<&Folder>) -> Result<(), Error> {
        let Some(product) = product else { return Ok(()) };
        let kept = folder.map_or(Ok(()), |folder| folder.keep(&file(purpose), &product));
        match (purpose, product) {
            (Purpose::Step(point), Product::Step(step)) => drop(self.steps.insert(point, step)),
            (Purpose::Limit(point, seed), Product::Limit(limit)) => {
                self.limits.insert((point, seed), self.plan.blobs.add_limit(*limit));
            }
            (Purpose::Run(point, seed), Product::Run(outcome)) => drop(self.runs.insert((point, seed), *outcome)),
            (Purpose::Run(point, seed), Product::Kept(mut outcome, arrays)) => {
                outcome.runs.iter_mut().zip(arrays).for_each(|((_, run), arrays)| run.arrays = arrays);
                self.runs.insert((point, seed), *outcome);
            }
            _ => {
                return Err(Error::input(format!("{} holds another task's answer", file(purpose)), "remove that file"));
            }
        }
        kept
    }

    /// How many runs are finished, and how many there are.
    pub fn progress(&self) -> (usize, usize) {
        (self.runs.len(), self.plan.points.len() * self.plan.design.seeds as usize)
    }

    /// The finished runs, with their fits. Its status is `interrupted` if any is missing.
    pub fn record(self) -> Record {
        let mut swept = reduce::reduce(&self.plan, &self.runs);
        swept.seconds = self.started.elapsed().as_secs_f64();
        let (name, outcome) = (self.plan.base.name().to_owned(), swept.outcome());
        let of_run = |run: SweepRun| run.result.runs.into_iter().map(|(solver, run)| (solver, run.arrays)).collect();
        let sweep = SweepParts { design: Some(self.plan.design), arrays: swept.runs.into_iter().map(of_run).collect() };
        Record { name, settings: self.plan.filled, outcome, encoding: None, sweep: Some(sweep) }
    }
}

impl From<&Sweep> for JobManifest {
    fn from(sweep: &Sweep) -> Self {
        let plan = &sweep.plan;
        Self::new(&plan.base, plan.command, Some(plan.design.clone()), plan.inputs).drawing_data(plan.draws_data())
    }
}

fn file(purpose: Purpose) -> String {
    match purpose {
        Purpose::Step(point) => format!("{TASKS}/step-{point}.bin"),
        Purpose::Limit(point, 0) => format!("{TASKS}/limit-{point}.bin"),
        Purpose::Limit(point, seed) => format!("{TASKS}/limit-{point}-{seed}.bin"),
        Purpose::Run(point, seed) => format!("{TASKS}/run-{point}-{seed}.bin"),
    }
}
