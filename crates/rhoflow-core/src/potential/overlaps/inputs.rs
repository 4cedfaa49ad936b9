//! Sampled inputs with a coordinate for each shared direction.

use super::shape::Shape;
use crate::model::{InputRule, Population, Samples};
use crate::numerics::linalg::column_squares;
use ndarray::Array2;

/// In up to so many directions z is drawn this many times as wide.
const WIDENING: (usize, f64) = (3, 1.4);

/// About `count` Sobol points of a population in infinite dimension. Their radii are the standard deviations of the blocks.
pub fn shared_inputs(population: &Population, shape: Shape, count: usize, scramble: u64) -> InputRule {
    let (mut rule, normals) = population.sobol_with_normals(count, scramble, shape.blocks * shape.rank);
    widen(&mut rule, population);
    // The sequence's first coordinates, which are its best, go to each block's first directions.
    let entry = |(input, axis): (usize, usize)| {
        let Some(axis) = axis.checked_sub(shape.relevant) else { return rule.samples.x[[input, axis]] };
        let (block, direction) = (axis / shape.rank, axis % shape.rank);
        normals[[input, direction * shape.blocks + block]] * rule.radii[[input, block]]
    };
    let x = Array2::from_shape_fn((rule.count(), shape.relevant + normals.ncols()), entry);
    InputRule { samples: Samples { x, y: rule.samples.y.clone() }.into(), ..rule }
}

/// Draws Gaussian z from a wider law, with weights: e² has much of its mean far out, where Sobol points are few.
fn widen(rule: &mut InputRule, population: &Population) {
    let (space, (most, factor)) = (population.space(), WIDENING);
    let suits = population.symmetry().is_normal && space.relevant() <= most && !population.law.has_rare_part(&space);
    let Some(target) = population.target().filter(|_| suits) else { return };
    let squares = column_squares(rule.samples.x.t());
    rule.weight
        .iter_mut()
        .zip(squares)
        .for_each(|(weight, square)| *weight *= (0.5 * (1.0 - factor * factor) * square).exp());
    let (total, x) = (rule.weight.iter().sum::<f64>(), &rule.samples.x * factor);
    rule.weight.iter_mut().for_each(|weight| *weight /= total);
    rule.samples = Samples { y: target.values(x.t()), x }.into();
}
