//! A matrix that may be diagonal.

use ndarray::{Array1, Array2, ArrayView2, Axis};

#[derive(Clone, Debug, PartialEq)]
pub enum LinearMap {
    Diagonal(Array1<f64>),
    Dense(Array2<f64>),
}

impl LinearMap {
    pub fn of(matrix: Array2<f64>) -> Self {
        let is_diagonal = matrix.is_square() && matrix.indexed_iter().all(|((i, j), &x)| i == j || x == 0.0);
        if is_diagonal { Self::Diagonal(matrix.diag().to_owned()) } else { Self::Dense(matrix) }
    }

    /// The images of these columns.
    pub fn apply(&self, columns: ArrayView2<f64>) -> Array2<f64> {
        match self {
            Self::Diagonal(factors) => &columns * &factors.view().insert_axis(Axis(1)),
            Self::Dense(matrix) => matrix.dot(&columns),
        }
    }

    pub fn apply_transposed(&self, columns: ArrayView2<f64>) -> Array2<f64> {
        if let Self::Dense(matrix) = self { matrix.t().dot(&columns) } else { self.apply(columns) }
    }

    /// The work for each column.
    pub fn work(&self) -> f64 {
        match self {
            Self::Diagonal(factors) => 20.0 * factors.len() as f64,
            Self::Dense(matrix) => matrix.len() as f64,
        }
    }
}
