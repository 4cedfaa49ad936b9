//! Where the blocks of an input lie, if they are not runs of its coordinates: they are then a covariance's eigenspaces.

use ndarray::{Array2, Axis};
use std::sync::Arc;

#[derive(Debug, PartialEq)]
pub struct Arrangement {
    /// The axes as orthonormal rows, unless they are the coordinates.
    pub rotation: Option<Arc<Array2<f64>>>,
    /// The axes of each block. Those of none lie in the relevant subspace.
    pub blocks: Vec<Vec<usize>>,
}

impl Arrangement {
    /// Vectors, given as columns, in the axes of one block after another.
    pub fn arrange(&self, vectors: Array2<f64>) -> Array2<f64> {
        let turned = self.rotation.as_ref().map(|rotation| rotation.dot(&vectors));
        turned.unwrap_or(vectors).select(Axis(0), &self.blocks.concat())
    }

    /// The same vectors in the `dim` coordinates again.
    pub fn restore(&self, arranged: Array2<f64>, dim: usize) -> Array2<f64> {
        let mut vectors = Array2::zeros((dim, arranged.ncols()));
        self.blocks.iter().flatten().zip(arranged.rows()).for_each(|(&axis, row)| vectors.row_mut(axis).assign(&row));
        self.rotation.as_ref().map(|rotation| rotation.t().dot(&vectors)).unwrap_or(vectors)
    }
}
