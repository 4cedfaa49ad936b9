//! Least squares with a ridge λ. Where λ = 0 leaves a choice, the solution has the least norm.

use super::decomposition::{Eigen, Singular, solve_positive};
use ndarray::{Array2, ArrayView2, Axis};

/// From this share of the trace on, a ridge leaves the normal equations nine digits.
const WELL_POSED: f64 = 1e-7;

fn undefined(rows: usize, like: ArrayView2<f64>) -> Array2<f64> {
    Array2::from_elem((rows, like.ncols()), f64::NAN)
}

/// The x that minimises |y − matrix·x|² + λ|x|². A small ridge takes the singular values, which lose half as many digits.
pub fn least_squares(matrix: ArrayView2<f64>, y: ArrayView2<f64>, ridge: f64) -> Array2<f64> {
    if ridge > WELL_POSED * matrix.pow2().sum() {
        return if matrix.nrows() < matrix.ncols() {
            matrix.t().dot(&solve(matrix.dot(&matrix.t()), y, ridge))
        } else {
            solve(matrix.t().dot(&matrix), matrix.t().dot(&y).view(), ridge)
        };
    }
    let Some(Singular { left, values, right }) = Singular::of(matrix) else { return undefined(matrix.ncols(), y) };
    let least = f64::EPSILON * matrix.nrows().max(matrix.ncols()) as f64 * values[0];
    let factors = values.mapv(|value| if value > least { value / (value * value + ridge) } else { 0.0 });
    right.dot(&(left.t().dot(&y) * factors.insert_axis(Axis(1))))
}

/// (gram + λ)⁻¹·y, from the lower triangle of a matrix that is positive but for its errors.
pub fn solve(mut gram: Array2<f64>, y: ArrayView2<f64>, ridge: f64) -> Array2<f64> {
    let is_well_posed = ridge > WELL_POSED * gram.diag().sum();
    gram.diag_mut().mapv_inplace(|square| square + ridge);
    if let Some(x) = is_well_posed.then(|| solve_positive(gram.view(), y)).flatten() {
        return x;
    }
    let Some(Eigen { values, vectors }) = Eigen::of(gram.view()) else { return undefined(gram.ncols(), y) };
    // The most negative eigenvalue shows how large the errors are.
    let rounding = f64::EPSILON * values.len() as f64 * values[values.len() - 1];
    let least = rounding.max(3.0 * (ridge - values[0]));
    let factors = values.mapv(|value| if value > least { value.recip() } else { 0.0 });
    vectors.dot(&(vectors.t().dot(&y) * factors.insert_axis(Axis(1))))
}
