//! The general potential: the predictor is held on a rule of inputs. It is linear in the particles, for any loss and data.

mod inputs;
pub mod pass;
mod smoothing;
mod surface;
mod tail;

pub use inputs::InputRule;
pub use smoothing::Smoothing;

use super::Potential;
use crate::model::{A, Activation, B, CloudView, Loss, W};
use crate::numerics::lanes::{LANES, Lanes};
use crate::numerics::parallel::{WORTH_A_THREAD, map_shards, tiles};
use crate::numerics::real::vectorized;
use ndarray::{Array2, ArrayView2, s};
use pass::{Activity, Rows, Tiles};
use smoothing::Scratch;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub struct Field {
    inputs: InputRule,
    smoothing: Arc<Smoothing>,
    alpha: f64,
    loss: Loss,
    /// Whether the smoothing's surfaces serve these inputs, and the work so far where they did not.
    by_surfaces: bool,
    missed: AtomicU64,
}

/// What the predictions on a rule say.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub risk: f64,
    /// The standard error of the risk, if the inputs are independent draws.
    pub standard_error: f64,
}

/// A cloud in tiles, with α·a·mass for each.
struct Loaded {
    neurons: Tiles,
    weights: Vec<Lanes>,
}

impl Field {
    /// For neurons in the full space.
    pub fn full(inputs: InputRule, activation: &Activation, alpha: f64, loss: Loss) -> Self {
        Self::reduced(inputs, activation, alpha, loss, (&[], 1, 0.0))
    }

    /// For neurons with a radius in each of the `blocks`, averaged with `nodes` nodes out to `reach`.
    pub fn reduced(
        inputs: InputRule,
        activation: &Activation,
        alpha: f64,
        loss: Loss,
        (blocks, nodes, reach): (&[f64], usize, f64),
    ) -> Self {
        Self::new(inputs, Arc::new(Smoothing::new(activation, blocks, nodes, reach)), alpha, loss)
    }

    /// With a smoothing that other fields may share, along with what it has learnt.
    pub fn new(inputs: InputRule, smoothing: Arc<Smoothing>, alpha: f64, loss: Loss) -> Self {
        Self {
            by_surfaces: smoothing.suits(inputs.radii.view()),
            inputs,
            smoothing,
            alpha,
            loss,
            missed: AtomicU64::new(0),
        }
    }

    pub fn inputs(&self) -> &InputRule {
        &self.inputs
    }

    /// f at each input.
    pub fn predictions(&self, cloud: CloudView) -> Vec<f64> {
        let neurons = self.load(cloud);
        let parts = map_shards(self.inputs.count(), 12, 0.5 * self.work(0, cloud.mass.len()), |shard| {
            let (mut scratch, mut kept) = (self.smoothing.scratch(), [Activity::default()]);
            tiles(shard, 96).flat_map(|rows| self.forward(&neurons, rows, &mut kept, &mut scratch)).collect::<Vec<_>>()
        });
        parts.concat()
    }

    pub fn estimate(&self, cloud: CloudView) -> Estimate {
        self.score(&self.predictions(cloud))
    }

    /// The estimate from a prediction at each input.
    pub fn score(&self, predictions: &[f64]) -> Estimate {
        let InputRule { samples, weight, noise, .. } = &self.inputs;
        let mut losses = predictions.to_vec();
        vectorized!(for (f, &y) in losses.iter_mut().zip(&samples.y) {
            *f = self.loss.value(y, *f);
        });
        let mean = |of: &dyn Fn(f64) -> f64| losses.iter().zip(weight).map(|(&loss, w)| w * of(loss)).sum::<f64>();
        let risk = mean(&|loss| loss);
        let variance = mean(&|loss| (loss - risk).powi(2));
        Estimate { risk: risk + noise, standard_error: (variance / (weight.len() as f64 - 1.0).max(1.0)).sqrt() }
    }

    /// The probability that f and y lie on different sides of `threshold`; a tie counts as half.
    pub fn classification_error(&self, predictions: &[f64], threshold: f64) -> f64 {
        let miss = |(y, f): (&f64, &f64)| {
            if (f - threshold).abs() < 1e-13 { 0.5 } else { f64::from((y - threshold) * (f - threshold) < 0.0) }
        };
        self.inputs
            .samples
            .y
            .iter()
            .zip(predictions)
            .map(miss)
            .zip(&self.inputs.weight)
            .map(|(miss, weight)| miss * weight)
            .sum()
    }

    fn load(&self, cloud: CloudView) -> Loaded {
        let neurons = padded(cloud.theta);
        let weight = |(tile, columns): (&[Lanes], _)| tile[A] * Lanes::load(cloud.mass.into(), &columns) * self.alpha;
        Loaded { weights: neurons.iter().zip(tiles(0..neurons.count, LANES)).map(weight).collect(), neurons }
    }

    fn rows(&self, range: &Range<usize>) -> Rows<'_, f64> {
        let (x, dim) =
            (self.inputs.samples.x.as_slice().expect("samples are in standard layout"), self.inputs.samples.x.ncols());
        Rows { x: &x[range.start * dim..], dim, count: range.len() }
    }

    fn activate(&self, tile: &[Lanes], range: &Range<usize>, activity: &mut Activity, scratch: &mut Scratch) {
        let radii = &tile[W + self.inputs.samples.x.ncols()..];
        self.smoothing.average(radii, self.inputs.radii.slice(s![range.clone(), ..]), activity, scratch);
    }

    fn forward(&self, cloud: &Loaded, range: Range<usize>, kept: &mut [Activity], scratch: &mut Scratch) -> Vec<f64> {
        let activate = |tile: &[Lanes], activity: &mut Activity| self.activate(tile, &range, activity, scratch);
        vectorized!(self.rows(&range).forward(&cloud.neurons, &cloud.weights, kept, activate))
    }

    /// The sums over the inputs `shard` that make the force.
    fn partial_force(&self, cloud: &Loaded, points: Option<&Tiles>, shard: Range<usize>) -> Tiles {
        let mut scratch = self.smoothing.scratch();
        let mut kept = vec![Activity::default(); if points.is_none() { cloud.weights.len() } else { 1 }];
        let pushed = points.unwrap_or(&cloud.neurons);
        let mut force = pushed.zeros_like();
        for range in tiles(shard, pass::inputs_at_once(pushed, self.inputs.samples.x.ncols())) {
            let (rows, mut pulls) = (self.rows(&range), self.forward(cloud, range.clone(), &mut kept, &mut scratch));
            let (weights, labels) = (&self.inputs.weight[range.clone()], &self.inputs.samples.y[range.clone()]);
            vectorized!(for ((f, weight), &y) in pulls.iter_mut().zip(weights).zip(labels) {
                *f = weight * self.loss.pull(y, *f);
            });
            let transposed = rows.transposed();
            for (index, (tile, force)) in pushed.iter().zip(force.iter_mut()).enumerate() {
                let activity = &mut kept[if points.is_none() { index } else { 0 }];
                if points.is_some() {
                    rows.project(tile, activity);
                    self.activate(tile, &range, activity, &mut scratch);
                }
                vectorized!(rows.backward(&transposed, activity, &pulls, force));
            }
        }
        self.missed.fetch_add(scratch.tools.missed as u64, Ordering::Relaxed);
        force
    }
}

/// The neurons in tiles, with copies of the last in the spare lanes, which then ask for nothing that it does not.
fn padded(theta: ArrayView2<f64>) -> Tiles {
    let (mut tiles, used) = (Tiles::load(theta), theta.ncols() % LANES);
    for Lanes(row) in tiles.iter_mut().last().filter(|_| used > 0).into_iter().flatten() {
        let last = row[used - 1];
        row[used..].fill(last);
    }
    tiles
}

impl Potential for Field {
    fn risk(&self, cloud: CloudView) -> f64 {
        self.estimate(cloud).risk
    }

    fn force(&self, cloud: CloudView, points: Option<ArrayView2<f64>>) -> Array2<f64> {
        let neurons = self.load(cloud);
        let others = points.map(padded);
        let theta = points.map_or(cloud.theta.reborrow(), ArrayView2::reborrow);
        // Each shard holds a whole force, so large ones get few shards.
        let most = (2e7 / theta.len() as f64).clamp(2.0, 16.0).min(self.inputs.count().div_ceil(48).max(2) as f64)
            * WORTH_A_THREAD;
        let parts = map_shards(self.inputs.count(), 1, self.work(0, theta.ncols()).min(most), |shard| {
            self.partial_force(&neurons, others.as_ref(), shard).matrix()
        });
        let mut force = parts.into_iter().reduce(|sum, part| sum + part).expect("there is always a shard") * self.alpha;
        let mut inner = force.slice_mut(s![B.., ..]);
        inner *= &theta.row(A);
        force
    }

    fn surcharge(&self) -> f64 {
        if self.by_surfaces { self.missed.load(Ordering::Relaxed) as f64 } else { 0.0 }
    }

    fn work(&self, sources: usize, points: usize) -> f64 {
        let each = self.smoothing.work(self.by_surfaces) + 2.0 * self.inputs.samples.x.ncols() as f64;
        self.inputs.count() as f64 * (sources.max(points).next_multiple_of(LANES) as f64 * each + 300.0)
    }
}
