//! The predictor on a rule of inputs, and the force from it.

use super::pass::{self, Activity, Moved, Rows, Tiles};
use super::smoothing::{Scratch, Smoothing};
use super::surface::Wanted;
use crate::model::{CloudView, InputRule, Layout, Loss, Mirror, SCALAR};
use crate::numerics::lanes::{LANES, Lanes};
use crate::numerics::parallel::{WORTH_A_THREAD, map_shards, tiles};
use crate::numerics::real::vectorized;
use crate::potential::{Objective, Potential, Quadratic};
use ndarray::{Array, Array1, Array2, ArrayView2, Axis, Dimension, s};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The inputs, and the neurons of a wide network, that are taken at once.
const CHUNK: usize = 96;
const PIECE: usize = 256;

pub struct Field {
    inputs: InputRule,
    smoothing: Arc<Smoothing>,
    pub(super) alpha: f64,
    pub(super) loss: Loss,
    pub(super) layout: Layout,
    /// Whether its clouds are those of the tangent model.
    is_linearized: bool,
    /// If it is positive, each residual is its mean over the predictions within this of its own.
    blur: f64,
    /// Whether the smoothing's surfaces serve these inputs, and the work so far where they did not.
    by_surfaces: bool,
    missed: AtomicU64,
    /// If the inputs stand in pairs of images: the sign by which f at the one gives f of the image cloud at the other.
    parity: Option<f64>,
}

/// A cloud in tiles, with α·a·mass for each of their outputs.
struct Loaded {
    neurons: Tiles,
    weights: Vec<Lanes>,
    /// In the tangent model those neurons are the start. These are they now, and the weights of the start.
    moved: Option<(Tiles, Vec<Lanes>)>,
}

impl Field {
    /// For neurons in the full space.
    pub fn full(inputs: InputRule, objective: &Objective) -> Self {
        Self::reduced(inputs, objective, (&[], 1, 0.0))
    }

    /// For neurons with a radius in each of the `blocks`, averaged with `nodes` nodes out to `reach`.
    pub fn reduced(inputs: InputRule, objective: &Objective, (blocks, nodes, reach): (&[f64], usize, f64)) -> Self {
        Self::new(inputs, Arc::new(Smoothing::new(&objective.activation, blocks, nodes, reach)), objective)
    }

    /// With a smoothing that other fields may share, along with what it has learnt.
    pub fn new(inputs: InputRule, smoothing: Arc<Smoothing>, objective: &Objective) -> Self {
        Self {
            by_surfaces: smoothing.suits(inputs.radii.view()),
            layout: Layout::with_outputs(inputs.samples.outputs()),
            inputs,
            smoothing,
            alpha: objective.alpha,
            loss: objective.loss.clone(),
            is_linearized: objective.is_linearized,
            blur: 0.0,
            missed: AtomicU64::new(0),
            parity: None,
        }
    }

    /// For a loss with kinks, on a rule whose nodes each stand for a cell. Within a cell f varies by about this `share` of the
    /// labels' size, and a kink that crosses it then changes the force gradually.
    pub fn blurred(self, share: f64) -> Self {
        let (labels, outputs) = (&self.inputs.samples.y, self.layout.outputs());
        let squares = labels.chunks(outputs).map(|label| label.iter().map(|y| y * y).sum::<f64>() / outputs as f64);
        let size = self.inputs.mean(&Vec::from_iter(squares)).sqrt();
        Self { blur: share * if size > 0.0 { size } else { 1.0 }, ..self }
    }

    pub fn inputs(&self) -> &InputRule {
        &self.inputs
    }

    /// f at each input, with its outputs together.
    pub fn predictions(&self, cloud: CloudView) -> Vec<f64> {
        let (inputs, count) = (self.inputs.count(), cloud.mass.len());
        let work = 0.5 * self.work(0, count);
        if !self.is_outnumbered(count) {
            let neurons = self.load(cloud);
            return map_shards(inputs, 12, work, |shard| self.predict(&neurons, shard)).concat();
        }
        let of_piece = |piece: Range<usize>| {
            let piece = CloudView { theta: cloud.theta.slice(s![.., piece.clone()]), mass: &cloud.mass[piece] };
            Array1::from(self.predict(&self.load(piece), 0..inputs))
        };
        total(map_shards(count, LANES, work, |shard| total(tiles(shard, PIECE).map(of_piece)))).to_vec()
    }

    /// f at each input, and a `part` of the activity there, with a column for each neuron.
    pub fn with_activity(&self, cloud: CloudView, part: fn(&Activity) -> &[Lanes]) -> (Vec<f64>, Array2<f64>) {
        let (neurons, count) = (self.load(cloud), cloud.mass.len());
        let shards = map_shards(self.inputs.count(), 12, self.work(0, count), |shard| {
            let (mut scratch, mut kept) =
                (self.smoothing.scratch(Wanted::Slopes), vec![Activity::default(); count.div_ceil(LANES)]);
            let (mut predictions, mut parts) = (Vec::new(), Vec::with_capacity(shard.len() * count));
            for range in tiles(shard, CHUNK) {
                predictions.extend(self.forward(&neurons, range.clone(), &mut kept, &mut scratch));
                for input in 0..range.len() {
                    for (activity, columns) in kept.iter().zip(tiles(0..count, LANES)) {
                        parts.extend_from_slice(&part(activity)[input].0[..columns.len()]);
                    }
                }
            }
            (predictions, parts)
        });
        let (predictions, parts): (Vec<_>, Vec<_>) = shards.into_iter().unzip();
        let parts = Array2::from_shape_vec((self.inputs.count(), count), parts.concat()).expect("a row for each input");
        (predictions.concat(), parts)
    }

    /// Whether the threads share out this many neurons, and not the inputs. They then go a piece at a time, which stays in
    /// cache and needs no second copy of them all.
    fn is_outnumbered(&self, neurons: usize) -> bool {
        neurons > self.inputs.count().max(PIECE)
    }

    fn predict(&self, cloud: &Loaded, inputs: Range<usize>) -> Vec<f64> {
        let wanted = if self.is_linearized { Wanted::Slopes } else { Wanted::Value };
        let (mut scratch, mut kept) = (self.smoothing.scratch(wanted), [Activity::default()]);
        tiles(inputs, CHUNK).flat_map(|range| self.forward(cloud, range, &mut kept, &mut scratch)).collect()
    }

    /// The loss at each input.
    pub fn losses(&self, predictions: &[f64]) -> Vec<f64> {
        vectorized!(self.loss.values(self.layout.outputs(), &self.inputs.samples.y, predictions, self.inputs.noise))
    }

    fn load(&self, cloud: CloudView) -> Loaded {
        let with_weights = |cloud: CloudView| {
            let neurons = padded(cloud.theta);
            let of_tile = |(tile, columns): (&[Lanes], _)| {
                let mass = Lanes::load(cloud.mass.into(), &columns);
                Vec::from_iter(tile[self.layout.a..self.layout.b].iter().map(|&a| a * mass * self.alpha))
            };
            (neurons.iter().zip(tiles(0..neurons.count, LANES)).flat_map(of_tile).collect(), neurons)
        };
        if self.is_linearized {
            let [(weights, now), (first_weights, neurons)] = cloud.now_and_origin().map(with_weights);
            return Loaded { neurons, weights, moved: Some((now, first_weights)) };
        }
        let (weights, neurons) = with_weights(cloud);
        Loaded { neurons, weights, moved: None }
    }

    /// Where the force on these points is taken: in the tangent model, at their start.
    pub(super) fn acted_on<'a>(&self, points: ArrayView2<'a, f64>) -> ArrayView2<'a, f64> {
        if self.is_linearized { points.split_at(Axis(0), points.nrows() / 2).1 } else { points }
    }

    fn rows(&self, range: &Range<usize>) -> Rows<'_, f64> {
        let (x, dim) =
            (self.inputs.samples.x.as_slice().expect("samples are in standard layout"), self.inputs.samples.x.ncols());
        Rows { x: &x[range.start * dim..], dim, count: range.len(), layout: self.layout }
    }

    fn activate(&self, tile: &[Lanes], range: &Range<usize>, activity: &mut Activity, scratch: &mut Scratch) {
        let radii = &tile[self.layout.w + self.inputs.samples.x.ncols()..];
        self.smoothing.average(radii, self.inputs.radii.slice(s![range.clone(), ..]), activity, scratch);
    }

    /// f at a range of inputs. If `kept` has room for each tile, it keeps their activity.
    fn forward(&self, cloud: &Loaded, range: Range<usize>, kept: &mut [Activity], scratch: &mut Scratch) -> Vec<f64> {
        let outputs = self.layout.outputs();
        let mut f = vec![Lanes::zero(); range.len() * outputs];
        vectorized!({
            for (index, (tile, weights)) in cloud.neurons.iter().zip(cloud.weights.chunks_exact(outputs)).enumerate() {
                let activate = |activity: &mut Activity| self.activate(tile, &range, activity, scratch);
                let moved = cloud.moved.as_ref().map(|(now, first)| Moved {
                    tile: now.tile(index),
                    first_weights: &first[index * outputs..][..outputs],
                });
                let activity = &mut kept[index.min(kept.len() - 1)];
                self.rows(&range).forward((tile, weights), moved, activity, activate, &mut f);
            }
            f.iter()
                .map(
                    #[inline(always)]
                    |f| f.sum(),
                )
                .collect()
        })
    }

    /// The weight times the residual at each input from `first` on, given f there.
    fn residuals(&self, mut predictions: Vec<f64>, first: usize) -> Vec<f64> {
        if let Some(sign) = self.parity {
            for [f, image] in predictions.as_chunks_mut().0 {
                *f = 0.5 * (*f + sign * *image);
                *image = sign * *f;
            }
        }
        let (weights, outputs) = (&self.inputs.weight[first..], self.layout.outputs());
        let labels = &self.inputs.samples.y[first * outputs..];
        if self.blur > 0.0 {
            let at =
                |offset: f64| self.loss.values(1, labels, &Vec::from_iter(predictions.iter().map(|f| f + offset)), 0.0);
            predictions = at(-self.blur)
                .iter()
                .zip(at(self.blur))
                .map(|(below, above)| (below - above) / (4.0 * self.blur))
                .collect();
        } else {
            vectorized!(self.loss.to_residuals(outputs, labels, &mut predictions, self.inputs.noise));
        }
        if outputs == 1 {
            predictions.iter_mut().zip(weights).for_each(|(residual, weight)| *residual *= weight);
        } else {
            predictions.iter_mut().enumerate().for_each(|(index, residual)| *residual *= weights[index / outputs]);
        }
        predictions
    }

    /// Σ residual·(σ, ∇σ) over some `inputs`, for the cloud's own neurons, whose activity serves both passes.
    fn own_sums(&self, cloud: &Loaded, inputs: Range<usize>) -> Array2<f64> {
        let (mut scratch, mut kept) =
            (self.smoothing.scratch(Wanted::Slopes), vec![Activity::default(); cloud.neurons.iter().len()]);
        let mut sums = cloud.neurons.zeros_like();
        for range in tiles(inputs, pass::inputs_at_once(&cloud.neurons, self.inputs.samples.x.ncols())) {
            let residuals = self.residuals(self.forward(cloud, range.clone(), &mut kept, &mut scratch), range.start);
            let (rows, transposed) = (self.rows(&range), self.rows(&range).transposed());
            vectorized!(for ((tile, activity), sums) in cloud.neurons.iter().zip(&mut kept).zip(sums.iter_mut()) {
                rows.backward((tile, &transposed), activity, &residuals, sums);
            });
        }
        self.missed.fetch_add(scratch.tools.missed as u64, Ordering::Relaxed);
        sums.matrix()
    }

    /// The same at other `points`, given the residuals at all inputs.
    fn sums_at(&self, points: ArrayView2<f64>, residuals: &[f64], inputs: Range<usize>) -> Array2<f64> {
        let (points, mut scratch, mut activity) =
            (padded(points), self.smoothing.scratch(Wanted::Slopes), Activity::default());
        let mut sums = points.zeros_like();
        for range in tiles(inputs, CHUNK) {
            let (rows, transposed) = (self.rows(&range), self.rows(&range).transposed());
            let residuals = &residuals[range.start * self.layout.outputs()..range.end * self.layout.outputs()];
            vectorized!(for (tile, sums) in points.iter().zip(sums.iter_mut()) {
                rows.project(tile, &mut activity);
                self.activate(tile, &range, &mut activity, &mut scratch);
                rows.backward((tile, &transposed), &mut activity, residuals, sums);
            });
        }
        self.missed.fetch_add(scratch.tools.missed as u64, Ordering::Relaxed);
        sums.matrix()
    }

    /// The total of `sums` over shards of the inputs. Each holds as much as `theta`, so a large one gets few shards.
    fn over_inputs(
        &self,
        theta: ArrayView2<f64>,
        sums: impl Fn(Range<usize>) -> Array2<f64> + Sync + Send,
    ) -> Array2<f64> {
        let most = (2e7 / theta.len() as f64).clamp(2.0, 16.0).min(self.inputs.count().div_ceil(48).max(2) as f64);
        total(map_shards(self.inputs.count(), 2, self.work(0, theta.ncols()).min(most * WORTH_A_THREAD), sums))
    }

    fn over_points(&self, points: ArrayView2<f64>, residuals: &[f64]) -> Array2<f64> {
        let mut sums = Array2::zeros(points.raw_dim());
        let pieces = sums.axis_chunks_iter_mut(Axis(1), PIECE).zip(points.axis_chunks_iter(Axis(1), PIECE));
        pieces
            .par_bridge()
            .for_each(|(mut sums, points)| sums.assign(&self.sums_at(points, residuals, 0..self.inputs.count())));
        sums
    }
}

fn total<D: Dimension>(parts: impl IntoIterator<Item = Array<f64, D>>) -> Array<f64, D> {
    parts.into_iter().reduce(|sum, part| sum + part).expect("there is always a part")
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
        self.inputs.mean(&self.losses(&self.predictions(cloud)))
    }

    fn force(&self, cloud: CloudView, points: Option<ArrayView2<f64>>) -> Array2<f64> {
        let theta = self.acted_on(points.map_or(cloud.theta.reborrow(), ArrayView2::reborrow));
        let mut force = if points.is_none() {
            let neurons = self.load(cloud);
            self.over_inputs(theta, |inputs| self.own_sums(&neurons, inputs))
        } else {
            let residuals = self.residuals(self.predictions(cloud), 0);
            if self.is_outnumbered(theta.ncols()) {
                self.over_points(theta, &residuals)
            } else {
                self.over_inputs(theta, |inputs| self.sums_at(theta, &residuals, inputs))
            }
        } * self.alpha;
        if self.layout == SCALAR {
            let mut inner = force.slice_mut(s![SCALAR.b.., ..]);
            inner *= &theta.row(SCALAR.a);
        }
        force
    }

    fn quadratic(&self, cloud: CloudView) -> Quadratic {
        let mut silent = cloud.to_cloud();
        silent.theta.slice_mut(s![self.layout.a..self.layout.b, ..]).fill(0.0);
        let (rest, values) = self.with_activity(silent.view(), |activity| &activity.value);
        let roots = ndarray::aview1(&self.inputs.weight).sqrt().insert_axis(Axis(1));
        let labels = ndarray::aview1(&self.inputs.samples.y).to_owned() - Array1::from(rest);
        let labels = labels.into_shape_with_order((roots.len(), self.layout.outputs())).expect("one for each output");
        Quadratic::Features { features: values * &(&roots * self.alpha), labels: labels * roots }
    }

    fn is_symmetric(&self, mirror: Mirror) -> bool {
        // An expression may tell (y, f) from (−y, −f).
        (self.loss.is_named() || !mirror.flips(SCALAR.a)) && self.inputs.in_pairs(mirror).is_some()
    }

    fn symmetrise(&mut self, mirror: Mirror) {
        self.inputs = self.inputs.in_pairs(mirror).expect("the inputs are symmetric");
        self.parity = Some(if mirror.flips(SCALAR.a) { -1.0 } else { 1.0 });
    }

    fn surcharge(&self) -> f64 {
        if self.by_surfaces { self.missed.load(Ordering::Relaxed) as f64 } else { 0.0 }
    }

    fn work(&self, sources: usize, points: usize) -> f64 {
        let each = self.smoothing.work(self.by_surfaces)
            + ((2 + usize::from(self.is_linearized)) * self.inputs.samples.x.ncols() + 5 * (self.layout.outputs() - 1))
                as f64;
        let scoring = self.layout.outputs() as f64 * self.loss.work(self.inputs.noise) + 300.0;
        self.inputs.count() as f64 * (sources.max(points).next_multiple_of(LANES) as f64 * each + scoring)
    }
}
