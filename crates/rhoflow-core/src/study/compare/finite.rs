//! The finite network of a comparison, trained by SGD or by its flow, and led past the sync points of a coupling.

use crate::coupling::{self, Checkpoint, Checkpointer, Coupling};
use crate::driver::{Solved, Training, settle_step};
use crate::model::{Cloud, Optimizer, Problem};
use crate::outcome::{Run, Solver};
use crate::refine::Axis;
use crate::solver::sgd::Iterate;
use crate::study::plan;
use crate::{Monitor, Refusal};

use std::time::Instant;

/// The flow has no steps, so the sync points count this many *ticks* between two output times.
const TICKS: u64 = 1024;

pub enum Finite<'a> {
    Sgd(Box<Training<'a>>),
    Flow(Box<Solved<'a>>, Box<Run>),
}

impl<'a> Finite<'a> {
    pub fn new(problem: &'a Problem, with: Solver, monitor: &dyn Monitor) -> Result<Self, Refusal> {
        if with == Solver::Sgd {
            return settle_step(problem, monitor).map(|training| Self::Sgd(training.into()));
        }
        let started = Instant::now();
        let solved = Solved::new(plan::flow(problem)?, monitor)?;
        let run = solved.run(started, monitor);
        Ok(Self::Flow(Box::new(solved), Box::new(run)))
    }

    pub fn times(&self) -> Vec<f64> {
        match self {
            Self::Sgd(training) => training.times(),
            Self::Flow(solved, _) => solved.plan.problem.times.clone(),
        }
    }

    pub fn step(&self) -> Option<f64> {
        if let Self::Sgd(training) = self { Some(training.h) } else { None }
    }

    /// The steps, or ticks, up to the last output.
    pub fn ticks(&self) -> u64 {
        match self {
            Self::Sgd(training) => training.outputs.last().copied().unwrap_or(0),
            Self::Flow(solved, _) => TICKS * solved.plan.problem.times.len() as u64,
        }
    }

    /// The stride at which sync points cost about twice the network, and `spare` work more.
    pub fn first_stride(&self, visit_work: f64, spare: f64) -> u64 {
        let visits = |own: f64, most: f64| ((2.0 * own + spare) / visit_work).clamp(64.0, most);
        let stride = |visits: f64| ((self.ticks() as f64 / visits).ceil() as u64).max(1);
        match self {
            Self::Sgd(training) => stride(visits(training.work(), 4000.0)),
            Self::Flow(solved, _) => stride(visits(solved.refined.work, 256.0)).next_power_of_two().min(TICKS / 2),
        }
    }

    pub fn run(
        &self,
        start: &Cloud,
        coupling: &mut Coupling,
        resumed: Option<Checkpoint>,
        monitor: &dyn Checkpointer,
    ) -> Run {
        let (solved, run) = match self {
            Self::Sgd(training) => return coupling::train(training, start, Some(coupling), resumed, monitor),
            Self::Flow(solved, run) => (solved, run),
        };
        // A noisy flow must end a step at each sync point, where the twins take its noise.
        let halvings = coupling.state().round.stride.map_or(0, |stride| (TICKS / stride).ilog2() as i32);
        let levels = solved.finer_than(&solved.refined.levels);
        let levels = levels.with(Axis::Halvings, (halvings - levels.of(Axis::Time)).max(0));
        let mut path = solved.path(&levels, None, run.t.last().copied().unwrap_or(0.0), monitor);
        let is_noisy = solved.plan.problem.ever(Optimizer::is_noisy);
        let (optimizer, mut from) = (&solved.plan.problem.optimizer, 0.0);
        for (index, &t) in run.t.iter().enumerate() {
            monitor.progress("twins", index as f64 / run.t.len() as f64);
            let (output, to) = (TICKS * (index as u64 + 1), optimizer.clock.elapsed(t));
            let mut steps = None;
            while steps != Some(output) {
                let next = *steps.insert(coupling.next_stop(output));
                let elapsed = to - (to - from) * (output - next) as f64 / TICKS as f64;
                let visited = path.at_elapsed(elapsed).and_then(|state| {
                    let noise = is_noisy.then_some(state.carried);
                    let iterate = Iterate { noise, ..Iterate::of(next, solved.plan.coordinates.expand(state.law)) };
                    coupling.visit(elapsed, &iterate, next == output)
                });
                if let Err(stop) = visited {
                    return Run { status: run.status.max(stop.into()), ..(**run).clone() };
                }
            }
            from = to;
        }
        (**run).clone()
    }
}
