//! SGD through the stages, each with a trainer of its own, and with a solved for where that is asked.

use crate::Monitor;
use crate::measure::ExactRisk;
use crate::model::{Cloud, Optimizer, Problem};
use crate::numerics::linalg::column_squares;
use crate::potential::Summary;
use crate::solver::sgd::{ExactForce, Iterate, Trainer, trainer};
use ndarray::{Array2, s};
use std::sync::OnceLock;

/// What a stage takes from its exact risk, if it has full batches or solves for a.
pub struct StageForces<'a> {
    pub problem: &'a Problem,
    h: f64,
    summary: Summary,
    exact: OnceLock<ExactRisk>,
}

impl<'a> StageForces<'a> {
    pub fn new(problem: &'a Problem, summary: &Summary, h: f64) -> Self {
        Self { problem, h, summary: summary.clone(), exact: OnceLock::new() }
    }

    fn exact(&self) -> &ExactRisk {
        self.exact.get_or_init(|| ExactRisk::of_training(self.problem, &self.summary))
    }

    pub fn is_still(&self) -> bool {
        self.problem.is_still()
    }

    pub fn solves_on_sample(&self) -> bool {
        self.problem.optimizer.is_a_optimal && self.exact().is_sampled()
    }

    /// The `neurons` of a network that began at `start`, with the best a if the stage solves for it.
    fn solved(&self, neurons: &Cloud, start: &Cloud) -> Cloud {
        let Optimizer { is_a_optimal, weight_decay, layout, .. } = self.problem.optimizer;
        if !is_a_optimal {
            return neurons.clone();
        }
        let best = self.exact().optimum(&self.problem.model(neurons, start), layout.outputs(), weight_decay);
        Cloud::uniform(best.theta.slice(s![..neurons.theta.nrows(), ..]).to_owned())
    }

    pub fn force(&self, neurons: &Cloud, start: &Cloud) -> Array2<f64> {
        let neurons = self.solved(neurons, start);
        let model = self.problem.model(&neurons, start);
        self.exact().settle(&model).0.force(model.view(), None)
    }

    /// The work of that.
    pub fn work(&self, width: usize) -> f64 {
        self.exact().work(width)
            + if self.problem.optimizer.is_a_optimal { self.exact().optimum_work(width) } else { 0.0 }
    }

    pub fn describe(&self) -> String {
        self.exact().describe()
    }
}

/// Its steps count from the start of the run. At the end of a stage it has entered the next.
pub struct InStages<'a> {
    stages: Vec<(&'a StageForces<'a>, ExactForce<'a>)>,
    start: &'a Cloud,
    monitor: &'a dyn Monitor,
    index: usize,
    /// What the present stage began or was resumed with, in its own steps.
    entered: Iterate,
    present: Present<'a>,
}

enum Present<'a> {
    Moving(Box<dyn Trainer + 'a>),
    /// The steps that have passed, and the neurons once they are solved for.
    Still(u64, OnceLock<Cloud>),
}

impl<'a> InStages<'a> {
    pub fn new(
        whole: &Problem,
        stages: Vec<(&'a StageForces<'a>, ExactForce<'a>)>,
        start: &'a Cloud,
        resumed: Option<&Iterate>,
        monitor: &'a dyn Monitor,
    ) -> Self {
        let noise = whole.ever(Optimizer::is_noisy).then(|| Array2::zeros(start.theta.raw_dim()));
        let first = Iterate { noise, ..Iterate::of(0, start.clone()) };
        let mut this = Self {
            stages,
            start,
            monitor,
            index: 0,
            entered: first.clone(),
            present: Present::Still(0, OnceLock::new()),
        };
        match resumed {
            Some(saved) => {
                let index = whole.stage_of_step(saved.steps);
                this.open(
                    index,
                    Iterate { steps: saved.steps - this.stages[index].0.problem.before.steps, ..saved.clone() },
                );
            }
            None => this.enter(0, first),
        }
        this.advance(this.steps());
        this
    }

    fn problem(&self) -> &'a Problem {
        self.stages[self.index].0.problem
    }

    /// Begins a stage from the `end` of the last.
    fn enter(&mut self, index: usize, mut end: Iterate) {
        let problem = self.stages[index].0.problem;
        end.memory = end.memory.filter(|_| problem.before.remembered > 0);
        end.squares = problem.optimizer.sphere.then(|| column_squares(end.neurons.w(problem.layout())));
        (end.steps, end.widening.is_on) = (0, true);
        self.open(index, end);
    }

    fn open(&mut self, index: usize, entered: Iterate) {
        let (stage, force) = self.stages[index];
        self.present = if stage.is_still() {
            Present::Still(entered.steps, OnceLock::new())
        } else {
            Present::Moving(trainer(stage.problem, stage.h, self.start, Some(&entered), (force, self.monitor)))
        };
        (self.index, self.entered) = (index, entered);
    }

    /// After so many of the present stage's own steps.
    fn within(&mut self, steps: u64) -> Iterate {
        let (stage, entered) = (self.stages[self.index].0, &self.entered);
        let mut iterate = match &mut self.present {
            Present::Still(_, solved) => {
                let neurons = solved.get_or_init(|| stage.solved(&entered.neurons, self.start)).clone();
                Iterate { neurons, ..entered.clone() }
            }
            Present::Moving(trainer) => {
                let moved = trainer.at(steps);
                Iterate { neurons: stage.solved(&moved.neurons, self.start), ..moved }
            }
        };
        iterate.noise = iterate.noise.or_else(|| entered.noise.clone());
        iterate.widening.steps = iterate.widening.steps.max(entered.widening.steps);
        Iterate { squares: entered.squares.clone(), ..iterate }
    }
}

impl Trainer for InStages<'_> {
    fn steps(&self) -> u64 {
        self.problem().before.steps
            + match &self.present {
                Present::Moving(trainer) => trainer.steps(),
                Present::Still(steps, _) => *steps,
            }
    }

    fn at(&mut self, steps: u64) -> Iterate {
        self.advance(steps);
        let problem = self.problem();
        // The time at which a stage begins belongs to the last, unless it has no length.
        let is_before = steps == problem.before.steps && self.index > 0 && problem.horizon > 0.0;
        Iterate { steps, ..if is_before { self.entered.clone() } else { self.within(steps - problem.before.steps) } }
    }

    fn advance(&mut self, steps: u64) {
        loop {
            let (first, next) = (self.problem().before.steps, self.stages.get(self.index + 1));
            let end = next.map(|(next, _)| next.problem.before.steps).filter(|&end| end <= steps);
            let until = end.unwrap_or(steps).max(self.steps());
            match &mut self.present {
                Present::Moving(trainer) => trainer.advance(until - first),
                Present::Still(passed, _) => *passed = until - first,
            }
            let is_abandoned = self.steps() + self.block() <= until;
            if end.is_none() || is_abandoned {
                return;
            }
            let last = self.within(until - first);
            self.enter(self.index + 1, last);
        }
    }

    fn block(&self) -> u64 {
        if let Present::Moving(trainer) = &self.present { trainer.block() } else { 1 }
    }

    fn is_finite(&self) -> bool {
        if let Present::Moving(trainer) = &self.present { trainer.is_finite() } else { true }
    }
}
