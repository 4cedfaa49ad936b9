//! The points of a sweep, each checked, and what they share: files, default steps and limits.

use super::design::{Design, Settings, number, tied};
use super::task::{BlobKey, Blobs, Purpose, Task};
use crate::sealed::digest;
use crate::{Command, Error, Experiment, Job, memory};
use rhoflow_core::Monitor;
use rhoflow_core::model::{Batch, LimitData};
use rhoflow_core::study::BYTES_PER_TIME;
use std::collections::HashMap;
use toml::{Table, Value};

/// The keys that may name a file, or hold one that does.
const FILES: [&str; 7] = ["data.path", "data.test", "data.x", "data.y", "data.directions", "data.target", "init.from"];
/// What the default step does not depend on.
const APART_FROM_STEP: [&str; 2] = ["network.width", "train.seed"];
/// What the limit does not depend on, once its times are given.
const APART_FROM_LIMIT: [&str; 7] =
    ["network.width", "train.seed", "train.step", "train.batch", "train.precision", "data.order", "output.times"];
/// Those of them that a limit with finite steps does depend on.
const STEPS: [&str; 2] = ["train.step", "train.batch"];

pub struct Plan {
    /// As stated, with its files in memory.
    pub base: Experiment,
    /// The same, with the defaults that all points agree on.
    pub filled: Experiment,
    pub command: Command,
    pub design: Design,
    /// A hash of every point's data and arrays.
    pub inputs: u64,
    pub(super) points: Vec<Point>,
    /// For each point, the first one with the same limit. It is empty until the steps are known.
    pub(super) limit_of: Vec<usize>,
    pub(super) blobs: Blobs,
    /// The most that one task holds, in bytes.
    pub(super) memory: f64,
    /// Whether some point has `train.until`, so that its runs have times of their own.
    pub(super) ends_early: bool,
}

pub(super) struct Point {
    /// The varied keys, and then the tied ones.
    pub settings: Settings,
    pub first_seed: u64,
    /// Whether each seed draws its own training set, and whether the limit is that of the set.
    pub draws_data: bool,
    limit_reads_set: bool,
    pub is_full_batch: bool,
    /// The first point with the same default step, if a task must find that.
    pub step_of: Option<usize>,
    /// How many output times a run has, once the step is known.
    pub times: usize,
    experiment: BlobKey,
    changes: Vec<(String, String)>,
}

impl Point {
    /// Equal for points that differ in nothing but these keys.
    fn apart_from(&self, keys: &[&str]) -> (BlobKey, Vec<(String, String)>) {
        (self.experiment, self.changes.iter().filter(|(key, _)| !keys.contains(&key.as_str())).cloned().collect())
    }
}

impl Plan {
    pub fn new(
        experiment: &Experiment,
        command: Command,
        design: Design,
        monitor: &dyn Monitor,
    ) -> Result<Self, Error> {
        if !command.can_be_swept() {
            return Err(Error::input(
                format!("a sweep cannot run `{}`", command.name()),
                "choose `compare`, `limit`, `sgd`, `flow` or `forecast`",
            ));
        }
        let combinations = design.combinations()?;
        // A file that cannot be read is a fault only if some point needs it.
        let base = experiment.gathered().unwrap_or_else(|_| experiment.clone());
        let (filled, blobs, limit_of) = (base.clone(), Blobs::default(), Vec::new());
        let mut plan = Self {
            base,
            filled,
            command,
            design,
            inputs: 0,
            points: vec![],
            limit_of,
            blobs,
            memory: 0.0,
            ends_early: false,
        };
        let (mut gathered, mut first_with_step, mut steps) = (HashMap::new(), HashMap::new(), HashMap::new());
        let (mut common, mut bytes) = (None::<Table>, 0.0);
        for (index, settings) in combinations.into_iter().enumerate() {
            Error::unless_stopped(monitor)?;
            let point = plan.point(settings, &mut gathered)?;
            let first = *first_with_step.entry(point.apart_from(&APART_FROM_STEP)).or_insert(index);
            plan.points.push(Point { step_of: Some(first), ..point });
            let job = plan.task(index, Purpose::Step(index), &steps).job(&plan.blobs, monitor)?;
            Error::unless_stopped(monitor)?;
            // With `train.steps`, reading the settings has found the default step already.
            steps.extend(job.problem().sgd.step.map(|step| (first, step)));
            plan.settle(index, &job)?;
            bytes += BYTES_PER_TIME * job.problem().times.len() as f64 + command.footprint(job.problem()).kept;
            common = Some(agreed(common.as_ref().unwrap_or(job.settings().table()), job.settings().table()));
        }
        memory::check(bytes * plan.design.seeds as f64).map_err(|need| {
            Error::input(
                format!("the sweep's result {need}"),
                "lower `output.points`, `output.keep`, `--seeds` or the number of values",
            )
        })?;
        plan.fill(&common.unwrap_or_default()).map(|()| plan)
    }

    /// `gathered` has the experiments with their files in memory, by the settings that name the files.
    fn point(&mut self, mut settings: Settings, gathered: &mut HashMap<String, BlobKey>) -> Result<Point, Error> {
        let apply = |settings: &Settings| {
            let mut experiment = self.base.clone();
            settings.iter().try_for_each(|(key, value)| experiment.replace(key, value.clone())).map(|()| experiment)
        };
        for (key, expression) in &self.design.tie {
            settings.push((key.clone(), tied(key, expression, &apply(&settings)?)?));
        }
        let names_a_file = |(key, value): &(String, Value)| {
            number(value).is_none() && FILES.iter().any(|file| key.starts_with(file) || file.starts_with(key))
        };
        let (files, rest): (Settings, Settings) = settings.iter().cloned().partition(names_a_file);
        let experiment = match gathered.get(&format!("{files:?}")) {
            Some(&key) => key,
            None => self.blobs.add_experiment(apply(&files)?.gathered()?),
        };
        gathered.insert(format!("{files:?}"), experiment);
        let changes = rest.into_iter().map(|(key, value)| (key, value.to_string())).collect();
        Ok(Point {
            settings,
            first_seed: 0,
            draws_data: false,
            limit_reads_set: false,
            is_full_batch: false,
            step_of: None,
            times: 0,
            experiment,
            changes,
        })
    }

    /// Notes what reading a point's settings has told.
    fn settle(&mut self, index: usize, job: &Job) -> Result<(), Error> {
        let (point, problem) = (&mut self.points[index], job.problem());
        (point.first_seed, point.is_full_batch) = (problem.sgd.seed, problem.sgd.batch == Batch::Full);
        let is_stated =
            self.base.stated("data", "seed").is_some() || point.settings.iter().any(|(key, _)| key == "data.seed");
        let may_draw = job.settings().stated("data", "seed").is_some() && !is_stated;
        point.draws_data = may_draw && self.design.seeds > 1 && !self.design.shares_data;
        point.limit_reads_set = point.draws_data && problem.limit.data == LimitData::Training;
        self.ends_early |= problem.recording.until.is_some();
        if i64::try_from(point.first_seed.saturating_add(self.design.seeds - 1)).is_err() {
            return Err(Error::input("train.seed: the seeds would count past 2^63", "start from a smaller one"));
        }
        // Stages have found their steps already, and solving for a takes none.
        let lacks_step = problem.sgd.step.is_none() && !problem.has_stages() && problem.horizon > 0.0;
        point.step_of = point.step_of.filter(|_| lacks_step && self.command.takes_steps());
        point.changes.extend(problem.sgd.step.map(|step| ("train.step".to_owned(), format!("{step:?}"))));
        if let Some(at) = self.design.at.filter(|at| problem.times.iter().all(|t| (t - at).abs() > 1e-9 * at)) {
            if at > problem.horizon {
                let message = format!("--at: {at} is after the horizon, {}", problem.horizon);
                return Err(Error::input(message, "choose an earlier time, or train for longer"));
            }
            let mut times = problem.times.clone();
            times.insert(times.partition_point(|&t| t < at), at);
            point.changes.push(("output.times".to_owned(), format!("{times:?}")));
        }
        self.inputs = digest([self.inputs, job.inputs()].map(u64::to_le_bytes).as_flattened());
        self.memory = self.memory.max(job.memory());
        Ok(())
    }

    fn fill(&mut self, common: &Table) -> Result<(), Error> {
        let sections = common.iter().filter_map(|(section, keys)| Some((section, keys.as_table()?)));
        for (section, keys) in sections {
            let is_default =
                |name: &str| self.base.table().get(section).is_none_or(|stated| stated.get(name).is_none());
            let is_counted = |name: &str| (&**section, name) == ("data", "seed") && self.draws_data();
            for (name, value) in
                keys.iter().filter(|(name, _)| is_default(name) && !is_counted(name)).collect::<Vec<_>>()
            {
                self.filled.replace(&format!("{section}.{name}"), value.clone())?;
            }
        }
        Ok(())
    }

    pub fn draws_data(&self) -> bool {
        self.points.iter().any(|point| point.draws_data)
    }

    /// A task of a point, without a limit. `steps` are the default steps found so far.
    pub(super) fn task(&self, index: usize, purpose: Purpose, steps: &HashMap<usize, f64>) -> Task {
        let point = &self.points[index];
        let mut changes = point.changes.clone();
        let step = point.step_of.and_then(|first| steps.get(&first));
        changes.extend(step.map(|step| ("train.step".to_owned(), format!("{step:?}"))));
        if let Purpose::Run(_, seed) = purpose {
            changes.push(("train.seed".to_owned(), (point.first_seed + seed).to_string()));
        }
        if let (Purpose::Run(_, seed) | Purpose::Limit(_, seed), true) = (purpose, point.draws_data) {
            changes.push(("data.seed".to_owned(), seed.to_string()));
        }
        Task { purpose, command: self.command, experiment: point.experiment, changes, limit: None }
    }

    /// Finds which points have the same limit at the same times, and so refuses a step that cannot be taken.
    pub(super) fn share_limits(&mut self, steps: &HashMap<usize, f64>, monitor: &dyn Monitor) -> Result<(), Error> {
        let (mut firsts, mut limit_of) = (HashMap::new(), Vec::new());
        for index in self.limit_of.len()..self.points.len() {
            Error::unless_stopped(monitor)?;
            let job = self.task(index, Purpose::Limit(index, 0), steps).job(&self.blobs, monitor)?;
            let (point, times) = (&mut self.points[index], job.times()?);
            point.times = times.len();
            let times = digest(bytemuck::cast_slice(&[times, vec![job.problem().horizon]].concat()));
            // A comparison shares only the plain limit.
            let keeps_steps = job.problem().solver.finite_step && self.command.is_limit();
            let apart =
                Vec::from_iter(APART_FROM_LIMIT.into_iter().filter(|key| !(keeps_steps && STEPS.contains(key))));
            limit_of.push(*firsts.entry((point.apart_from(&apart), times)).or_insert(index));
        }
        self.limit_of.extend(limit_of);
        Ok(())
    }

    /// The run that stands for a point and a seed's place: itself, but for a result that another has too.
    pub(super) fn run_of(&self, point: usize, seed: u64) -> (usize, u64) {
        let same_limit = self.limit_of.get(point).filter(|_| self.command.is_limit());
        (
            same_limit.copied().unwrap_or(point),
            if self.command.is_random() { seed } else { self.limit_for(point, seed).1 },
        )
    }

    /// Likewise for its limit.
    pub(super) fn limit_for(&self, point: usize, seed: u64) -> (usize, u64) {
        (self.limit_of.get(point).copied().unwrap_or(point), if self.points[point].limit_reads_set { seed } else { 0 })
    }

    /// Seed by seed, so that a sweep that is stopped has seen every point.
    pub(super) fn distinct_runs(&self) -> impl Iterator<Item = (usize, u64)> {
        let all = (0..self.design.seeds).flat_map(|seed| (0..self.points.len()).map(move |point| (point, seed)));
        all.filter(|&(point, seed)| self.run_of(point, seed) == (point, seed))
    }
}

/// The keys of each section that have the same value in both.
fn agreed(first: &Table, second: &Table) -> Table {
    let mut common = first.clone();
    for (section, keys) in common.iter_mut().filter_map(|(section, keys)| Some((section, keys.as_table_mut()?))) {
        keys.retain(|name, value| second.get(section).and_then(|keys| keys.get(name)) == Some(value));
    }
    common
}
