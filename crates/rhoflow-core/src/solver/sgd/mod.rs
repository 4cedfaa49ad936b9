//! The exact iterates of SGD.
//!
//! Samples and block boundaries depend only on the seed and the step number, and sums have a fixed order, so neither
//! the threads, nor looking at the network, nor stopping and resuming changes a bit.

mod batch;
mod block;
mod gradient;
mod precision;
mod samples;

use crate::Monitor;
use crate::model::{A, B, Batch, Cloud, Precision, Problem, W};
use crate::numerics::lanes::{LANES, Lanes};
use crate::numerics::ledger::Ledger;
use crate::numerics::parallel::{WORTH_A_THREAD, tiles};
use crate::numerics::real::Real;
use crate::potential::pass::Tiles;
use ndarray::Array2;
use precision::Guarded;
pub use precision::Widening;
use samples::Samples;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Gives G on the neurons of a cloud: full-batch descent takes it in the place of samples.
pub type ExactForce<'a> = &'a (dyn Fn(&Cloud) -> Array2<f64> + Sync);

/// The network after some steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Iterate {
    pub steps: u64,
    pub neurons: Cloud,
    /// On a sphere: for each neuron, the sum over steps of the fraction by which |w| had grown before it was rescaled.
    pub overshoot: Vec<f64>,
    /// With temperature: the sum of each neuron's noise, before any projection.
    pub noise: Option<Array2<f64>>,
    #[serde(default)]
    pub widening: Widening,
}

pub trait Trainer: Send {
    /// The steps taken.
    fn steps(&self) -> u64;

    /// The network after `steps` steps, which must not be before those taken. It takes the whole blocks on the way.
    fn at(&mut self, steps: u64) -> Iterate;

    /// Takes as many whole blocks as fit within `steps` steps in all. It gives up a step of a large batch when cancelled.
    fn advance(&mut self, steps: u64);

    /// The steps in a block.
    fn block(&self) -> u64;

    fn is_finite(&self) -> bool;
}

/// A trainer with step h that began at `start`, and has come as far as `resumed`, if that is given.
pub fn trainer<'a>(
    problem: &'a Problem,
    h: f64,
    start: &Cloud,
    resumed: Option<&Iterate>,
    (exact, monitor): (ExactForce<'a>, &'a dyn Monitor),
) -> Box<dyn Trainer + 'a> {
    match problem.sgd.precision {
        Precision::F32 => {
            let single = Sgd::new(problem, h, start, resumed, (exact, monitor));
            Box::new(Guarded::new(single, Sgd::new(problem, h, start, resumed, (exact, monitor)), resumed))
        }
        Precision::F64 => Box::new(Sgd::<f64>::new(problem, h, start, resumed, (exact, monitor))),
    }
}

/// The work of one sample in a network of this size.
pub fn sample_work(problem: &Problem, width: usize, dim: usize) -> f64 {
    let neuron = 2.0 * dim as f64 + problem.activation.tape().work() + 30.0;
    let noise = if problem.dynamics.temperature.is_some() { 60.0 * (width * (dim + W)) as f64 } else { 0.0 };
    let batch = if let Batch::Size(size) = problem.sgd.batch { size as f64 } else { 1.0 };
    let share = if problem.sgd.precision == Precision::F32 { 0.5 } else { 1.0 };
    share * width.next_multiple_of(LANES) as f64 * neuron + noise / batch + 50.0 * dim as f64 + 2000.0
}

struct Sgd<'a, T> {
    rules: Rules<'a, T>,
    state: State<T>,
}

/// What stays the same from step to step.
struct Rules<'a, T> {
    problem: &'a Problem,
    h: f64,
    samples: Samples<'a>,
    exact: ExactForce<'a>,
    monitor: &'a dyn Monitor,
    dim: usize,
    /// Whether the steps go in blocks, and how many are in each; 1 if they do not.
    in_blocks: bool,
    block: usize,
    /// 1 in the lanes that hold a neuron.
    live: Vec<Lanes<T>>,
    /// |w|² at the start.
    squares: Vec<Lanes<T>>,
    sample_work: f64,
}

#[derive(Clone)]
struct State<T> {
    steps: u64,
    neurons: Tiles<T>,
    overshoot: Vec<Lanes>,
    noise: Option<Tiles>,
    ledger: Ledger,
}

/// The factors of one step in one layer: θ ← keep·θ + gain·F.
#[derive(Clone, Copy)]
struct Factors<T> {
    keep: T,
    gain: T,
}

impl<'a, T: Real> Sgd<'a, T> {
    fn new(
        problem: &'a Problem,
        h: f64,
        start: &Cloud,
        resumed: Option<&Iterate>,
        (exact, monitor): (ExactForce<'a>, &'a dyn Monitor),
    ) -> Self {
        let (width, dim) = (start.count(), start.theta.nrows() - W);
        let columns = || tiles(0..width, LANES);
        let squares = crate::numerics::linalg::column_squares(start.w());
        let block = block::steps_in_block(problem, width, dim);
        let rules = Rules {
            problem,
            h,
            samples: Samples::new(problem),
            exact,
            monitor,
            dim,
            in_blocks: block.is_some(),
            block: block.unwrap_or(1),
            live: columns().map(|columns| Lanes::from_fn(|lane| T::of(f64::from(lane < columns.len())))).collect(),
            squares: columns().map(|columns| Lanes::load(squares.as_slice().into(), &columns)).collect(),
            sample_work: sample_work(problem, width, dim),
        };
        let overshoot =
            |columns| resumed.map_or(Lanes::zero(), |at| Lanes::load(at.overshoot.as_slice().into(), &columns));
        let state = State {
            steps: resumed.map_or(0, |at| at.steps),
            neurons: Tiles::load(resumed.map_or(start, |at| &at.neurons).theta.view()),
            overshoot: columns().map(overshoot).collect(),
            ledger: Ledger::default(),
            noise: problem.dynamics.temperature.as_ref().map(|_| match resumed.and_then(|at| at.noise.as_ref()) {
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
        let State { neurons, overshoot, noise, .. } = ahead.as_ref().unwrap_or(&self.state);
        let overshoot = overshoot.iter().flat_map(|lanes| lanes.0).take(neurons.count).collect();
        Iterate {
            steps,
            neurons: Cloud::uniform(neurons.matrix()),
            overshoot,
            noise: noise.as_ref().map(Tiles::matrix),
            widening: Widening::default(),
        }
    }

    fn advance(&mut self, steps: u64) {
        let whole = steps - steps % self.block();
        self.rules.run(&mut self.state, whole);
    }

    fn block(&self) -> u64 {
        self.rules.block as u64
    }

    fn is_finite(&self) -> bool {
        self.state.neurons.iter().all(|tile| tile[..=W].iter().all(|lanes| lanes.all_below(T::infinity())))
    }
}

impl<T: Real> Rules<'_, T> {
    fn run(&self, state: &mut State<T>, until: u64) {
        let steps = state.steps..until;
        let work = steps.end.saturating_sub(steps.start) as f64 * self.batch() as f64 * self.sample_work;
        let mut run = || {
            if self.in_blocks { self.run_blocks(state, steps.clone()) } else { self.run_batches(state, steps.clone()) }
        };
        // From inside the pool, handing out work needs no thread to sleep and wake.
        if work > 20.0 * WORTH_A_THREAD { rayon::scope(|_| run()) } else { run() }
    }

    fn batch(&self) -> usize {
        if let Batch::Size(size) = self.problem.sgd.batch { size } else { 1 }
    }

    /// The factors of a, b and w in each of these steps. The gain includes α, and the mean over the batch.
    fn factors(&self, steps: &Range<u64>) -> Vec<[Factors<T>; 3]> {
        let dynamics = &self.problem.dynamics;
        // On a sphere the projection removes the decay of w.
        let decays = [A, B, W].map(|row| if dynamics.sphere && row == W { 0.0 } else { dynamics.weight_decay });
        let rates = [A, B, W].map(|row| 2.0 * dynamics.rates.of_row(row));
        let share = self.problem.alpha / self.batch() as f64;
        let of_step = |length: f64| -> [Factors<T>; 3] {
            std::array::from_fn(|row| Factors {
                keep: T::of(1.0 - length * rates[row] * decays[row]),
                gain: T::of(length * rates[row] * share),
            })
        };
        let count = (steps.end - steps.start) as usize;
        let mut factors: Vec<_> =
            dynamics.clock.step_lengths(self.h, steps.start, count).into_iter().map(of_step).collect();
        if !T::DOUBLE && dynamics.weight_decay > 0.0 {
            let clock = dynamics.clock.at_steps(self.h, steps.start, count);
            for (factors, span) in factors.iter_mut().zip(clock.array_windows()) {
                for (row, factors) in factors.iter_mut().enumerate() {
                    factors.keep =
                        T::of(precision::kept_in_quanta(span.map(|elapsed| elapsed * rates[row] * decays[row])));
                }
            }
        }
        factors
    }

    /// α/N, the weight of a·σ in f.
    fn share(&self, state: &State<T>) -> T {
        T::of(self.problem.alpha / state.neurons.count as f64)
    }
}

/// A step δ on the sphere |w|² = `square`, given w·δ and |δ|²: (κ, γ, 1/γ − 1), with w ← γ·(κ·w + δ).
#[inline(always)]
fn on_sphere<T: Real>(square: Lanes<T>, along: Lanes<T>, length: Lanes<T>) -> (Lanes<T>, Lanes<T>, Lanes<T>) {
    let one = Lanes::splat(T::one());
    let inverse = square.map(|square| if square > T::zero() { square.recip() } else { T::zero() });
    let excess = (length - along * along * inverse) * inverse;
    let grown = (excess + one).map(T::sqrt);
    // A neuron with w = 0 stays there.
    (
        one - along * inverse,
        square.zip(grown, |square, grown| if square > T::zero() { grown.recip() } else { T::zero() }),
        excess / (grown + one),
    )
}

/// Scales w to the length² `square`, which also removes what rounding has added.
#[inline(always)]
fn rescale<T: Real>(w: &mut [Lanes<T>], square: Lanes<T>) {
    let mut now = Lanes::zero();
    for &w in &*w {
        now.add_product(w, w);
    }
    let stretch = square.zip(now, |square, now| if now > T::zero() { (square / now).sqrt() } else { T::zero() });
    stretch.scale(w);
}
