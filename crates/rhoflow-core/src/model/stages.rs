//! `train.stages`: runs that follow one another, each from where the last one ended.

use super::optimizer::Optimizer;
use super::problem::{Batch, Before, Problem, SgdSettings, Stage, Stages};
use crate::numerics::curve::without_dust;

/// A time within this share of a stage's end is that end.
pub const AT_END: f64 = 1e-12;

impl Stage {
    /// A problem without stages, as one.
    pub fn of(problem: &Problem, target: usize) -> Self {
        let Problem { horizon, data, loss, optimizer, sgd: SgdSettings { step, batch, precision, .. }, .. } =
            problem.clone();
        Self { length: horizon, data, target, loss, optimizer, step, batch, precision }
    }
}

impl Problem {
    /// The same network in these stages, with the horizon that they reach and that as its only time.
    pub fn with_stages(&self, stages: Vec<Stage>) -> Self {
        let horizon = stages.iter().fold(0.0, |end, stage| without_dust(end + stage.length));
        let mut whole = Self { horizon, times: vec![horizon], ..self.for_stage(&stages[0], Before::default()) };
        (whole.optimizer.clock, whole.sgd.step) = (super::clock::Clock::Steady(1.0), None);
        Self { stages: stages.into(), ..whole }
    }

    /// The same run up to an earlier time, which is its last output.
    pub fn ending_at(&self, end: f64) -> Self {
        let cut = |times: &[f64]| {
            let early = times.iter().copied().filter(|&t| t < end * (1.0 - AT_END));
            Vec::from_iter(early.chain([end]))
        };
        let mut short = self.clone();
        if self.has_stages() {
            let last = self.stage_at(end);
            let mut stages = self.stages[..=last].to_vec();
            stages[last].length = (end - self.in_stages()[last].before.time).max(0.0);
            short.stages = stages.into();
        }
        if self.recording.keep.last().is_some_and(|&last| last > end) {
            short.recording.keep = cut(&self.recording.keep);
        }
        Self { horizon: end, times: cut(&self.times), ..short }
    }

    pub fn has_stages(&self) -> bool {
        !self.stages.is_empty()
    }

    /// Each stage as a problem of its own, whose time begins at 0. Without stages it is the only one.
    pub fn in_stages(&self) -> &[Self] {
        if !self.has_stages() {
            return std::slice::from_ref(self);
        }
        self.stages.problems.get_or_init(|| {
            let mut problems: Vec<Self> = Vec::new();
            for stage in self.stages.iter() {
                let before = problems.last().map_or(Before::default(), |last| last.after(stage));
                problems.push(self.for_stage(stage, before));
            }
            problems
        })
    }

    fn for_stage(&self, stage: &Stage, before: Before) -> Self {
        let Stage { length, data, loss, optimizer, step, batch, precision, .. } = stage.clone();
        let own = self.times.iter().map(|t| t - before.time).filter(|t| (0.0..length).contains(t));
        Self {
            horizon: length,
            times: own.chain([length]).collect(),
            sgd: SgdSettings { step, batch, precision, ..self.sgd.clone() },
            stages: Stages::default(),
            data,
            loss,
            optimizer,
            before,
            ..self.clone()
        }
    }

    /// What the `next` stage has behind it.
    fn after(&self, next: &Stage) -> Before {
        let (steps, before) = (self.steps(), self.before);
        let drawn = if let Batch::Size(size) = self.sgd.batch { size as u64 } else { 0 };
        let remembers = self.optimizer.update.memory() == next.optimizer.update.memory();
        Before {
            stages: before.stages + 1,
            time: self.end(),
            steps: before.steps + steps,
            samples: before.samples.wrapping_add(steps.wrapping_mul(drawn)),
            remembered: if remembers { before.remembered + steps } else { 0 },
        }
    }

    /// The steps up to its horizon, or 0 if its step is not settled.
    pub fn steps(&self) -> u64 {
        self.sgd.step.map_or(0, |h| (self.horizon / h).round() as u64)
    }

    /// When a stage ends, in the time of the whole run.
    pub fn end(&self) -> f64 {
        without_dust(self.before.time + self.horizon)
    }

    /// The number of the stage that a curve shows at time t: the one that ends there, or the last after it of no length.
    pub fn stage_at(&self, t: f64) -> usize {
        let stages = self.in_stages();
        let first = stages.partition_point(|stage| stage.end() < t * (1.0 - AT_END)).min(stages.len() - 1);
        let has_ended = t >= stages[first].end() * (1.0 - AT_END);
        first + stages[first + 1..].iter().take_while(|next| has_ended && next.horizon == 0.0).count()
    }

    /// The number of the stage that takes the next step after so many, or of the last.
    pub fn stage_of_step(&self, steps: u64) -> usize {
        self.in_stages()[1..].partition_point(|next| next.before.steps <= steps)
    }

    /// The step of one of its stages, or 0 if that takes none. Without stages it is h.
    pub fn step_of(&self, stage: &Self, h: f64) -> f64 {
        if self.has_stages() { stage.sgd.step.unwrap_or(0.0) } else { h }
    }

    /// The time after so many steps, likewise.
    pub fn time_after(&self, steps: u64, h: f64) -> f64 {
        let stage = &self.in_stages()[self.stage_of_step(steps)];
        without_dust(stage.before.time + (steps - stage.before.steps) as f64 * self.step_of(stage, h))
    }

    /// Whether it takes steps on batches that are a part of the data.
    pub fn has_noisy_steps(&self) -> bool {
        self.sgd.batch != Batch::Full && !self.is_still()
    }

    /// Whether nothing happens in it but that a is solved for, once.
    pub fn is_still(&self) -> bool {
        self.optimizer.is_a_optimal && (self.horizon == 0.0 || self.optimizer.fastest_rate() == 0.0)
    }

    /// The number of the first stage with each target.
    pub fn targets(&self) -> Vec<usize> {
        (0..).map_while(|target| self.stages.iter().position(|stage| stage.target == target)).collect()
    }

    /// For each stage, the number of the first that has its target and its loss, and so its risk.
    fn tasks(&self) -> Vec<usize> {
        let first =
            |own: &Stage| self.stages.iter().position(|stage| (stage.target, &stage.loss) == (own.target, &own.loss));
        if self.has_stages() { self.stages.iter().filter_map(first).collect() } else { vec![0] }
    }

    /// For each stage, what `make` gives for the number of the first with its risk.
    pub fn by_task<T: Clone>(&self, mut make: impl FnMut(usize) -> T) -> Vec<T> {
        let mut made: Vec<T> = Vec::new();
        for (stage, first) in self.tasks().into_iter().enumerate() {
            made.push(if first == stage { make(stage) } else { made[first].clone() });
        }
        made
    }

    /// Whether this holds of the optimiser of some stage.
    pub fn ever(&self, holds: impl Fn(&Optimizer) -> bool) -> bool {
        self.in_stages().iter().any(|stage| holds(&stage.optimizer))
    }

    /// Whether no risk can be negative.
    pub fn has_named_losses(&self) -> bool {
        self.in_stages().iter().all(|stage| stage.loss.is_named())
    }

    /// Whether it is one run of the network itself, in which every layer follows its force.
    pub fn is_plain(&self) -> bool {
        !self.has_stages() && self.before.stages == 0 && !self.is_linearized && !self.optimizer.is_a_optimal
    }
}
