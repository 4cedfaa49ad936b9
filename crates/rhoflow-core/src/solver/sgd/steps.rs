//! SGD in one precision: in blocks where they pay, and else a step at a time.

use super::block;
use super::state::{Rules, State};
use super::trainer::{ExactForce, Iterate, Trainer};
use crate::Monitor;
use crate::model::{Batch, Cloud, Precision, Problem, SampleStream};
use crate::numerics::lanes::{LANES, Lanes};
use crate::numerics::linalg::column_squares;
use crate::numerics::parallel::{WORTH_A_THREAD, tiles};
use crate::numerics::real::Real;
use crate::numerics::sharing::SharingTrial;
use crate::potential::pass::Tiles;

/// The work of one sample in a network of this size.
pub fn sample_work(problem: &Problem, width: usize, dim: usize) -> f64 {
    let (optimizer, layout) = (&problem.optimizer, problem.layout());
    let neuron = ((2 + usize::from(problem.is_linearized)) * dim + 5 * (layout.outputs() - 1)) as f64
        + problem.activation.tape().work()
        + 30.0;
    // What a step does to each parameter, whatever the batch.
    let each = 60.0 * f64::from(optimizer.is_noisy()) + 6.0 * optimizer.update.memory() as f64;
    let update = each * (width * (dim + layout.w)) as f64;
    let batch = if let Batch::Size(size) = problem.sgd.batch { size as f64 } else { 1.0 };
    let share = if problem.sgd.precision == Precision::F32 { 0.5 } else { 1.0 };
    share * width.next_multiple_of(LANES) as f64 * neuron + update / batch + 50.0 * dim as f64 + 2000.0
}

pub struct Sgd<'a, T> {
    pub rules: Rules<'a, T>,
    pub state: State<T>,
}

impl<'a, T: Real> Sgd<'a, T> {
    pub fn new(
        problem: &'a Problem,
        h: f64,
        start: &Cloud,
        resumed: Option<&Iterate>,
        (exact, monitor): (ExactForce<'a>, &'a dyn Monitor),
    ) -> Self {
        let (width, dim) = (start.count(), start.theta.nrows() - problem.layout().w);
        let columns = || tiles(0..width, LANES);
        let squares =
            resumed.and_then(|at| at.squares.clone()).unwrap_or_else(|| column_squares(start.w(problem.layout())));
        let block = block::steps_in_block(problem, width, dim);
        let rules = Rules {
            problem,
            h,
            samples: SampleStream::new(&problem.data, problem.sgd.seed, problem.before.samples, None),
            exact,
            monitor,
            dim,
            in_blocks: block.is_some(),
            block: block.unwrap_or(1),
            live: columns().map(|columns| Lanes::from_fn(|lane| T::of(f64::from(lane < columns.len())))).collect(),
            squares: columns().map(|columns| Lanes::load(squares.as_slice().into(), &columns)).collect(),
            sample_work: sample_work(problem, width, dim),
            origin: problem.is_linearized.then(|| Tiles::load(start.theta.view())),
        };
        let overshoot =
            |columns| resumed.map_or(Lanes::zero(), |at| Lanes::load(at.overshoot.as_slice().into(), &columns));
        let remembered = problem.optimizer.update.memory() * start.theta.nrows();
        let state = State {
            steps: resumed.map_or(0, |at| at.steps),
            neurons: Tiles::load(resumed.map_or(start, |at| &at.neurons).theta.view()),
            overshoot: columns().map(overshoot).collect(),
            memory: (remembered > 0).then(|| match resumed.and_then(|at| at.memory.as_ref()) {
                Some(memory) => Tiles::load(memory.view()),
                None => Tiles { lanes: Lanes::zeros(remembered * columns().count()), rows: remembered, count: width },
            }),
            sharing: SharingTrial::default(),
            noise: problem.optimizer.temperature.as_ref().map(|_| match resumed.and_then(|at| at.noise.as_ref()) {
                Some(noise) => Tiles::load(noise.view()),
                None => Tiles::load(start.theta.view()).zeros_like(),
            }),
        };
        Self { rules, state }
    }
}

impl<T: Real> Trainer for Sgd<'_, T> {
    fn steps(&self) -> u64 {
        self.state.steps
    }

    fn at(&mut self, steps: u64) -> Iterate {
        self.advance(steps);
        let mut ahead = None;
        if steps > self.state.steps {
            self.rules.run(ahead.insert(self.state.clone()), steps);
        }
        ahead.as_ref().unwrap_or(&self.state).iterate(steps)
    }

    fn advance(&mut self, steps: u64) {
        let whole = steps - steps % self.block();
        self.rules.run(&mut self.state, whole);
    }

    fn block(&self) -> u64 {
        self.rules.block as u64
    }

    fn is_finite(&self) -> bool {
        let first = self.rules.problem.layout().w;
        self.state.neurons.iter().all(|tile| tile[..=first].iter().all(|lanes| lanes.all_below(T::infinity())))
    }
}

impl<T: Real> Rules<'_, T> {
    pub fn run(&self, state: &mut State<T>, until: u64) {
        let steps = state.steps..until;
        let work = steps.end.saturating_sub(steps.start) as f64 * self.batch() as f64 * self.sample_work;
        let mut run = || {
            if self.in_blocks {
                self.run_blocks(state, steps.clone());
            } else if self.is_fused() {
                self.run_fused(state, steps.clone());
            } else {
                self.run_batches(state, steps.clone());
            }
        };
        // From inside the pool, handing out work needs no thread to sleep and wake.
        if work > 20.0 * WORTH_A_THREAD { rayon::scope(|_| run()) } else { run() }
    }
}
