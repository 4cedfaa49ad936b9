//! Dense decompositions, by `faer`. Each runs on one thread, so that the threads change no bit.

use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Mat, MatRef, Side};
use ndarray::{Array1, Array2, ArrayView2};

fn to_faer(matrix: ArrayView2<f64>) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[[i, j]])
}

fn from_faer(matrix: MatRef<f64>) -> Array2<f64> {
    Array2::from_shape_fn((matrix.ncols(), matrix.nrows()), |(j, i)| matrix[(i, j)]).reversed_axes()
}

/// A symmetric matrix as V·diag(values)·Vᵀ.
pub struct Eigen {
    /// In increasing order.
    pub values: Array1<f64>,
    /// As columns.
    pub vectors: Array2<f64>,
}

impl Eigen {
    /// From the lower triangle. `None` if that is not finite.
    pub fn of(matrix: ArrayView2<f64>) -> Option<Self> {
        let eigen = to_faer(matrix).self_adjoint_eigen(Side::Lower).ok()?;
        Some(Self { values: eigen.S().column_vector().iter().copied().collect(), vectors: from_faer(eigen.U()) })
    }
}

/// The values alone, likewise.
pub fn eigenvalues(matrix: ArrayView2<f64>) -> Option<Vec<f64>> {
    to_faer(matrix).self_adjoint_eigenvalues(Side::Lower).ok()
}

/// A matrix as U·diag(values)·Vᵀ, with as many values as its shorter side has.
pub struct Singular {
    pub left: Array2<f64>,
    /// In decreasing order.
    pub values: Array1<f64>,
    pub right: Array2<f64>,
}

impl Singular {
    /// `None` if the matrix is not finite.
    pub fn of(matrix: ArrayView2<f64>) -> Option<Self> {
        let svd = to_faer(matrix).thin_svd().ok()?;
        let values = svd.S().column_vector().iter().copied().collect();
        Some(Self { left: from_faer(svd.U()), values, right: from_faer(svd.V()) })
    }
}

/// matrix⁻¹·x by Cholesky's method, from the lower triangle. `None` unless the matrix is positive definite.
pub fn solve_positive(matrix: ArrayView2<f64>, x: ArrayView2<f64>) -> Option<Array2<f64>> {
    Some(from_faer(to_faer(matrix).llt(Side::Lower).ok()?.solve(to_faer(x)).as_ref()))
}

/// `None` if the matrix is singular.
pub fn inverse(matrix: ArrayView2<f64>) -> Option<Array2<f64>> {
    Some(from_faer(to_faer(matrix).partial_piv_lu().inverse().as_ref())).filter(|x| x.iter().all(|x| x.is_finite()))
}
