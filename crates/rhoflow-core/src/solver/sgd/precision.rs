//! Keeps f32 true to f64. Where f32 would round the updates away, the
//! steps are taken in f64. That is reviewed at fixed steps, from the weights alone, so resuming changes no bit.

use super::reduced::Reduced;
use super::state::State;
use super::steps::Sgd;
use super::trainer::{ExactForce, Iterate, Trainer, Widening};
use crate::Monitor;
use crate::model::{Batch, Cloud, Precision, Problem};
use crate::numerics::lanes::{LANES, Lanes};
use crate::numerics::real::Real;
use crate::potential::pass::Tiles;
use ndarray::{Array2, ArrayView2, s};

/// The least update of a layer in one step, relative to its size. Rounding then adds under 4% to the update's own noise.
const LEAST_UPDATE: f64 = 8.0 * f32::EPSILON as f64;
/// The sizes of a layer whose products stay within the range of f32.
const SIZES: std::ops::Range<f64> = 1e-12..1e12;
/// The fewest samples, and steps, between two reviews. Later ones are half of the steps so far apart.
const SAMPLES_BETWEEN: u64 = 8192;
const STEPS_BETWEEN: u64 = 32;
/// The tiles of neurons that a review looks at, and the stretches in which it looks for the schedule's slowest.
const TILES_SEEN: usize = 8;
const STRETCHES: u64 = 16;

/// A trainer with step h that began at `start`, and has come as far as `resumed`, if that is given.
pub fn trainer<'a>(
    problem: &'a Problem,
    h: f64,
    start: &Cloud,
    resumed: Option<&Iterate>,
    (exact, monitor): (ExactForce<'a>, &'a dyn Monitor),
) -> Box<dyn Trainer + 'a> {
    match problem.sgd.precision {
        _ if problem.sgd.frame.is_some() => Box::new(Reduced::new(problem, h, start, resumed, (exact, monitor))),
        Precision::F32 => {
            let single = Sgd::new(problem, h, start, resumed, (exact, monitor));
            Box::new(Guarded::new(single, Sgd::new(problem, h, start, resumed, (exact, monitor)), resumed))
        }
        Precision::F64 => Box::new(Sgd::<f64>::new(problem, h, start, resumed, (exact, monitor))),
    }
}

struct Guarded<'a> {
    single: Sgd<'a, f32>,
    double: Sgd<'a, f64>,
    widening: Widening,
}

impl<'a> Guarded<'a> {
    /// From both trainers at the same iterate. The start is held in f64 until the first review.
    fn new(single: Sgd<'a, f32>, double: Sgd<'a, f64>, resumed: Option<&Iterate>) -> Self {
        Self { single, double, widening: resumed.map_or(Widening { is_on: true, steps: 0 }, |at| at.widening) }
    }

    fn current(&mut self) -> &mut dyn Trainer {
        if self.widening.is_on { &mut self.double } else { &mut self.single }
    }

    /// The first step from `steps` on at which the precision is reviewed.
    fn review_from(&self, steps: u64) -> u64 {
        let least = match self.single.rules.problem.sgd.batch {
            Batch::Size(size) => (SAMPLES_BETWEEN / size as u64).max(STEPS_BETWEEN),
            Batch::Full => STEPS_BETWEEN,
        };
        let next = |&review: &u64| Some((review + least.max(review / 2)).next_multiple_of(self.block()));
        std::iter::successors(Some(0), next).find(|&review| review >= steps).unwrap_or(u64::MAX)
    }

    /// Tries a block in f32, and keeps it if its updates will stay large enough up to the next review.
    fn review(&mut self) {
        let (steps, block) = (self.steps(), self.block());
        let before = if self.widening.is_on { head(&self.double.state) } else { head(&self.single.state) };
        let mut trial = if self.widening.is_on { self.double.state.cast() } else { self.single.state.clone() };
        let rounded = head(&trial);
        self.single.rules.run(&mut trial, steps + block);
        if trial.steps == steps {
            return;
        }
        let (after, optimizer) = (head(&trial), &self.single.rules.problem.optimizer);
        let least = LEAST_UPDATE * (block as f64).sqrt() / self.slowing(steps);
        let suits = |rows: std::ops::Range<usize>| {
            let [before, rounded, after] = [&before, &rounded, &after].map(|theta| theta.slice(s![rows.clone(), ..]));
            let is_in_range = size(before) == 0.0 || SIZES.contains(&size(before));
            is_in_range && (!optimizer.trains(rows.start) || size(turn(rounded, after).view()) >= least * size(after))
        };
        if optimizer.layout.layers(before.nrows()).into_iter().all(suits) {
            (self.single.state, self.widening.is_on) = (trial, false);
        } else if !self.widening.is_on {
            (self.double.state, self.widening.is_on) = (self.single.state.cast(), true);
        }
    }

    /// The schedule's slowest pace before the next review, as a share of that in the block from `steps` on.
    fn slowing(&self, steps: u64) -> f64 {
        let (problem, h) = (self.single.rules.problem, self.single.rules.h);
        let pace = |from: f64, to: f64| {
            (problem.optimizer.clock.elapsed(to * h) - problem.optimizer.clock.elapsed(from * h)) / (to - from)
        };
        let (first, block) = (steps as f64, self.block() as f64);
        let last = (self.review_from(steps + 1) as f64).min(problem.horizon / h).max(first + 1.0);
        let edge = |stretch: u64| first + (last - first) * stretch as f64 / STRETCHES as f64;
        let slowest =
            (0..STRETCHES).map(|stretch| pace(edge(stretch), edge(stretch + 1))).fold(f64::INFINITY, f64::min);
        (slowest / pace(first, last.min(first + block))).clamp(0.0, 1.0)
    }
}

impl Trainer for Guarded<'_> {
    fn steps(&self) -> u64 {
        if self.widening.is_on { self.double.steps() } else { self.single.steps() }
    }

    fn at(&mut self, steps: u64) -> Iterate {
        self.advance(steps);
        let iterate = self.current().at(steps);
        Iterate { widening: self.widening, ..iterate }
    }

    fn advance(&mut self, steps: u64) {
        while self.steps() + self.block() <= steps {
            let from = self.steps();
            if self.review_from(from) == from {
                self.review();
            }
            let until = steps.min(self.review_from(from + 1));
            self.current().advance(until);
            self.widening.steps += if self.widening.is_on { self.steps() - from } else { 0 };
            if self.steps() == from {
                return;
            }
        }
    }

    fn block(&self) -> u64 {
        self.single.block()
    }

    fn is_finite(&self) -> bool {
        if self.widening.is_on { self.double.is_finite() } else { self.single.is_finite() }
    }
}

impl<T: Real> State<T> {
    fn cast<U: Real>(&self) -> State<U> {
        let cast = |Tiles { lanes, rows, count }: &Tiles<T>| {
            let lanes = lanes.iter().map(|lanes| Lanes::from_fn(|lane| U::of(lanes.0[lane].wide()))).collect();
            Tiles { lanes, rows: *rows, count: *count }
        };
        State {
            steps: self.steps,
            neurons: cast(&self.neurons),
            memory: self.memory.as_ref().map(cast),
            overshoot: self.overshoot.clone(),
            noise: self.noise.clone(),
            sharing: self.sharing.clone(),
        }
    }
}

/// The first few neurons.
fn head<T: Real>(State { neurons, .. }: &State<T>) -> Array2<f64> {
    Lanes::join_columns(neurons.iter(), neurons.rows, neurons.count.min(TILES_SEEN * LANES))
}

fn size(layer: ArrayView2<f64>) -> f64 {
    (layer.iter().map(|x| x * x).sum::<f64>() / layer.len() as f64).sqrt()
}

/// How a layer has changed, apart from shrinking as a whole, which a quantum of decay does.
fn turn(before: ArrayView2<f64>, after: ArrayView2<f64>) -> Array2<f64> {
    let along = (&before * &after).sum() / (&before * &before).sum().max(f64::MIN_POSITIVE);
    &after - &(&before * along)
}
