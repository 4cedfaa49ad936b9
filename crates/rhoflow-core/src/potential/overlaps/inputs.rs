//! Sampled inputs with a coordinate for each shared direction.

use super::shape::Shape;
use crate::model::{InputRule, Population, Samples};
use ndarray::{Array2, s};

pub struct Inputs {
    /// For particles whose private parts are averaged over.
    pub averaged: InputRule,
    /// The same with one draw of each private part, as further coordinates.
    pub drawn: InputRule,
    /// The standard deviation of each block's coordinates, with a row for each input.
    pub spreads: Array2<f64>,
}

impl Inputs {
    /// About `count` Sobol points of a population in infinite dimension.
    pub fn new(population: &Population, shape: Shape, count: usize, scramble: u64) -> Self {
        let (shared, further) = (shape.blocks * shape.rank, shape.rows() - shape.first_shared());
        let (rule, normals) = population.sobol_with_normals(count, scramble, further);
        // The sequence's first coordinates, which are its best, go to the private parts and then to each block's first directions.
        let private = shape.private().len();
        let entry = |(input, axis): (usize, usize)| {
            let Some(axis) = axis.checked_sub(shape.relevant) else { return rule.samples.x[[input, axis]] };
            let block = axis.checked_sub(shared).unwrap_or(axis / shape.rank);
            let place = if axis < shared { private + axis % shape.rank * shape.blocks + block } else { block };
            normals[[input, place]] * rule.radii[[input, block]]
        };
        let x = Array2::from_shape_fn((rule.count(), shape.relevant + further), entry);
        let with = |x: Array2<f64>, radii: usize| InputRule {
            samples: Samples { x, y: rule.samples.y.clone() }.into(),
            radii: rule.radii.slice(s![.., ..radii]).to_owned(),
            ..rule.clone()
        };
        let averaged = with(x.slice(s![.., ..shape.relevant + shared]).as_standard_layout().into_owned(), private);
        Self { averaged, drawn: with(x, 0), spreads: rule.radii }
    }
}
