//! How the force on a network changes as its neurons move: the derivative of G along any direction.

use super::features::{INPUTS_AT_ONCE, arguments, at_each};
use crate::model::{Cloud, InputRule, Loss, Problem, softmax};
use crate::numerics::expr::Tape;
use crate::numerics::parallel::{map_shards, tiles};
use crate::potential::Potential;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis, Zip, aview1, s};
use rayon::prelude::*;
use std::f64::consts::TAU;
use std::ops::Range;

/// The step of a central difference, as a share of what it changes.
const NUDGE: f64 = 1e-5;

pub trait Curvature: Sync {
    fn along(&self, direction: ArrayView2<f64>) -> Array2<f64>;
    /// The work of that.
    fn work(&self) -> f64;
}

/// From central differences of an exact force, in which a kink is smoothed by the population.
pub struct OfPotential<'a> {
    pub potential: &'a dyn Potential,
    pub model: &'a Cloud,
}

impl Curvature for OfPotential<'_> {
    fn along(&self, direction: ArrayView2<f64>) -> Array2<f64> {
        let longest = |rows: ArrayView2<f64>| rows.pow2().sum_axis(Axis(0)).fold(0.0, |most, &x| x.max(most)).sqrt();
        let size = self.model.theta.pow2().sum_axis(Axis(0)).dot(&aview1(&self.model.mass)).sqrt();
        let step = NUDGE * if size > 0.0 { size } else { 1.0 } / longest(direction).max(f64::MIN_POSITIVE);
        let [ahead, behind] = [step, -step].map(|step| {
            let mut moved = self.model.clone();
            moved.theta.slice_mut(s![..direction.nrows(), ..]).scaled_add(step, &direction);
            self.potential.force(moved.view(), None)
        });
        (ahead - behind) / (2.0 * step)
    }

    fn work(&self) -> f64 {
        2.0 * self.potential.work(self.model.count(), self.model.count())
    }
}

/// By the chain rule, on a list of inputs.
pub struct OnInputs<'a> {
    problem: &'a Problem,
    inputs: &'a InputRule,
    /// α·a, where the features are taken.
    outer: Array2<f64>,
    blocks: Vec<Block>,
}

/// Some inputs, each with a row.
struct Block {
    rows: Range<usize>,
    value: Array2<f64>,
    slope: Array2<f64>,
    /// The residual e times the input's weight, and σ″·(e·αa). The tangent model has neither.
    residual: Option<(Array2<f64>, Array2<f64>)>,
    /// −∂e/∂f of each output or, under the cross-entropy, the probabilities.
    stiffness: Array2<f64>,
}

impl<'a> OnInputs<'a> {
    /// Where the network makes these `predictions`. If the inputs stand for a population, each kink is spread over the share
    /// `blur` of its argument's size; on a finite set that is 0.
    pub fn new(problem: &'a Problem, inputs: &'a InputRule, model: &Cloud, (predictions, blur): (&[f64], f64)) -> Self {
        let (layout, outputs) = (problem.layout(), problem.layout().outputs());
        let theta = if problem.is_linearized { model.view().now_and_origin()[1].theta } else { model.theta.view() };
        let outer = &theta.slice(s![layout.a..layout.b, ..]) * problem.alpha;
        let (sigma, slope) = (problem.activation.function(), problem.activation.function().derivative(0));
        let tape = Tape::new(1, &[sigma, &slope, &slope.derivative(0)]);
        let block = |rows: Range<usize>| {
            let arguments = arguments(inputs.samples.x.slice(s![rows.clone(), ..]), theta, layout);
            let [value, slope, mut bend] = at_each(&tape, &arguments);
            for knot in problem.activation.knots().iter().filter(|_| blur > 0.0) {
                let widths = arguments.std_axis(Axis(0), 0.0).mapv(|std| (blur * std).max(f64::MIN_POSITIVE));
                Zip::from(&mut bend).and(&arguments).and_broadcast(&widths).for_each(|bend, u, width| {
                    *bend += knot.jumps[1] * (-0.5 * ((u - knot.at) / width).powi(2)).exp() / (width * TAU.sqrt());
                });
            }
            let numbers = rows.start * outputs..rows.end * outputs;
            let (y, f) = (&inputs.samples.y[numbers.clone()], &predictions[numbers]);
            let in_rows = |values| Array2::from_shape_vec((rows.len(), outputs), values).expect("one for each output");
            let mut residual = f.to_vec();
            problem.loss.to_residuals(outputs, y, &mut residual, inputs.noise);
            let residual = in_rows(residual) * aview1(&inputs.weight[rows.clone()]).insert_axis(Axis(1));
            let stiffness = in_rows(stiffness(&problem.loss, outputs, (y, f), (inputs.noise, blur)));
            let bent = (!problem.is_linearized).then(|| bend * residual.dot(&outer));
            Block { rows, value, slope, residual: Some(residual).zip(bent), stiffness }
        };
        let blocks = Vec::from_iter(tiles(0..inputs.count(), INPUTS_AT_ONCE)).into_par_iter().map(block).collect();
        Self { problem, inputs, outer, blocks }
    }

    fn add_block(&self, block: &Block, direction: ArrayView2<f64>, sums: &mut Array2<f64>) {
        let (layout, alpha, width) = (self.problem.layout(), self.problem.alpha, self.outer.ncols() as f64);
        let x = self.inputs.samples.x.slice(s![block.rows.clone(), ..]);
        let (outer_change, moved) =
            (&direction.slice(s![layout.a..layout.b, ..]) * alpha, arguments(x, direction, layout));
        let value_change = &moved * &block.slope;
        let prediction_change = (block.value.dot(&outer_change.t()) + value_change.dot(&self.outer.t())) / width;
        let mut residual_change = -(prediction_change * &block.stiffness);
        if self.problem.loss == Loss::CrossEntropy {
            let total = residual_change.sum_axis(Axis(1)).insert_axis(Axis(1));
            residual_change = (residual_change - &block.stiffness * &total) * 0.5;
        }
        residual_change *= &aview1(&self.inputs.weight[block.rows.clone()]).insert_axis(Axis(1));
        let (mut in_a, mut in_b, mut in_w) =
            sums.multi_slice_mut((s![layout.a..layout.b, ..], s![layout.b, ..], s![layout.w.., ..]));
        general_mat_mul(alpha, &residual_change.t(), &block.value, 1.0, &mut in_a);
        let mut back = residual_change.dot(&self.outer) * &block.slope;
        if let Some((residual, bent)) = &block.residual {
            general_mat_mul(alpha, &residual.t(), &value_change, 1.0, &mut in_a);
            back += &(residual.dot(&outer_change) * &block.slope + moved * bent);
        }
        in_b += &back.sum_axis(Axis(0));
        general_mat_mul(1.0, &x.t(), &back, 1.0, &mut in_w);
    }
}

fn stiffness(loss: &Loss, outputs: usize, (y, f): (&[f64], &[f64]), (noise, blur): (f64, f64)) -> Vec<f64> {
    let mut values = f.to_vec();
    let is_sharp = loss.has_kinks() && noise == 0.0;
    let size = (y.iter().map(|y| y * y).sum::<f64>() / y.len() as f64).sqrt();
    let step = if is_sharp && blur > 0.0 { blur } else { NUDGE } * if size > 0.0 { size } else { 1.0 };
    let shifted = |shift: f64| {
        let mut residuals = Vec::from_iter(f.iter().map(|f| f + shift));
        loss.to_residuals(outputs, y, &mut residuals, noise);
        residuals
    };
    match loss {
        Loss::Squared => values.fill(1.0),
        Loss::CrossEntropy => values.chunks_mut(outputs).for_each(softmax),
        _ => {
            let [below, at, above] = [-step, 0.0, step].map(shifted);
            for (index, value) in values.iter_mut().enumerate() {
                let [left, right] = [below[index] - at[index], at[index] - above[index]].map(|fall| fall / step);
                // On a finite set a kink adds nothing, so the side without it counts.
                let smooth_side = if left.abs() < right.abs() { left } else { right };
                *value = if is_sharp && blur == 0.0 { smooth_side } else { left.midpoint(right) };
            }
        }
    }
    values
}

impl Curvature for OnInputs<'_> {
    fn along(&self, direction: ArrayView2<f64>) -> Array2<f64> {
        // Each shard holds a sum, so there are few.
        let parts = map_shards(self.blocks.len(), self.blocks.len().div_ceil(8), self.work(), |shard| {
            let mut sums = Array2::zeros(direction.raw_dim());
            self.blocks[shard].iter().for_each(|block| self.add_block(block, direction, &mut sums));
            sums
        });
        parts.into_iter().reduce(|sum, part| sum + part).expect("there is an input")
    }

    fn work(&self) -> f64 {
        let (inputs, dim) = self.inputs.samples.x.dim();
        (inputs * self.outer.ncols() * (2 * dim + 6 * self.outer.nrows() + 40)) as f64
    }
}
