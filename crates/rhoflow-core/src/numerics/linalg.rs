//! The little linear algebra that `ndarray` lacks.

use super::parallel::tiles;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis, s};

/// A pivot below this share of its diagonal entry is rounding.
pub const LEAST_PIVOT: f64 = 1e-14;

/// The Gram–Schmidt basis of the rows, as rows. A row within `tolerance` (relative) of the earlier ones adds none.
pub fn orthonormal_rows(rows: ArrayView2<f64>, tolerance: f64) -> Array2<f64> {
    const BLOCK: usize = 48;
    let mut basis = Array2::zeros((rows.nrows().min(rows.ncols()), rows.ncols()));
    let mut rank = 0;
    for range in tiles(0..rows.nrows(), BLOCK) {
        let mut block = rows.slice(s![range, ..]).as_standard_layout().into_owned();
        let lengths = block.map_axis(Axis(1), |row| row.dot(&row).sqrt());
        // Twice is enough: the second pass removes what rounding left of the first.
        for _ in 0..2 {
            let earlier = basis.slice(s![..rank, ..]);
            general_mat_mul(-1.0, &block.dot(&earlier.t()), &earlier, 1.0, &mut block);
        }
        let first = rank;
        for (mut row, length) in block.rows_mut().into_iter().zip(lengths) {
            for known in (first..rank).chain(first..rank) {
                let overlap = row.dot(&basis.row(known));
                row.scaled_add(-overlap, &basis.row(known));
            }
            let rest = row.dot(&row).sqrt();
            if rest > tolerance * length && rank < basis.nrows() {
                basis.row_mut(rank).assign(&(&row / rest));
                rank += 1;
            }
        }
    }
    basis.slice_move(s![..rank, ..])
}

/// The lower triangular L with L·Lᵀ = `gram`, which may be singular: a pivot that is only rounding gives a column of zeros.
pub fn cholesky(gram: ArrayView2<f64>) -> Array2<f64> {
    let mut root = Array2::<f64>::zeros(gram.raw_dim());
    for (i, j) in (0..gram.nrows()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let rest = gram[[i, j]] - root.slice(s![i, ..j]).dot(&root.slice(s![j, ..j]));
        root[[i, j]] = match i == j {
            true if rest > LEAST_PIVOT * gram[[i, i]] => rest.sqrt(),
            false if root[[j, j]] > 0.0 => rest / root[[j, j]],
            _ => 0.0,
        };
    }
    root
}

/// L⁻¹·x for a lower triangular L, with zeros in the rows where L has no pivot.
pub fn solve_lower(lower: ArrayView2<f64>, mut x: Array2<f64>) -> Array2<f64> {
    for i in 0..lower.nrows() {
        let (solved, mut rest) = x.view_mut().split_at(Axis(0), i);
        let mut row = rest.row_mut(0);
        solved.rows().into_iter().zip(lower.row(i)).for_each(|(known, &factor)| row.scaled_add(-factor, &known));
        row *= if lower[[i, i]] > 0.0 { lower[[i, i]].recip() } else { 0.0 };
    }
    x
}

/// gram⁻¹·x, for a positive definite `gram`.
pub fn solve_gram(gram: ArrayView2<f64>, x: ArrayView2<f64>) -> Array2<f64> {
    let inverse_root = solve_lower(cholesky(gram).view(), Array2::eye(gram.nrows()));
    inverse_root.t().dot(&inverse_root.dot(&x))
}

/// The rows of several matrices, with zeros after those that are shorter than the longest.
pub fn stacked<'a>(parts: impl IntoIterator<Item = &'a Array2<f64>> + Clone) -> Array2<f64> {
    let columns = parts.clone().into_iter().map(Array2::ncols).max().unwrap_or(0);
    let rows = Vec::from_iter(parts.into_iter().flat_map(|part| part.rows()));
    Array2::from_shape_fn((rows.len(), columns), |(row, column)| rows[row].get(column).copied().unwrap_or(0.0))
}

/// The squared length of each column.
pub fn column_squares(matrix: ArrayView2<f64>) -> Vec<f64> {
    let mut squares = vec![0.0; matrix.ncols()];
    for row in matrix.rows() {
        ndarray::Zip::from(&mut squares).and(row).for_each(|square, &x| *square += x * x);
    }
    squares
}

/// The squared distance between each column of `x` and that of `y`.
pub fn squared_distances(x: ArrayView2<f64>, y: ArrayView2<f64>) -> Vec<f64> {
    let mut squares = vec![0.0; x.ncols()];
    for (x, y) in x.rows().into_iter().zip(y.rows()) {
        ndarray::Zip::from(&mut squares).and(x).and(y).for_each(|square, x, y| *square += (x - y) * (x - y));
    }
    squares
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::random::{Purpose, normal, stream};

    #[test]
    fn a_singular_gram_matrix_has_a_root_and_a_regular_one_an_inverse() {
        let mut random = stream(0, Purpose::Probe, 0);
        let rows = Array2::from_shape_simple_fn((9, 5), || normal(&mut random));
        let (singular, regular) = (rows.dot(&rows.t()), rows.t().dot(&rows));
        let root = cholesky(singular.view());
        assert!((root.dot(&root.t()) - singular).iter().all(|e| e.abs() < 1e-10));
        assert!((regular.dot(&solve_gram(regular.view(), rows.t())) - rows.t()).iter().all(|e| e.abs() < 1e-12));
    }

    #[test]
    fn the_basis_is_orthonormal_and_spans_the_rows() {
        let mut random = stream(0, Purpose::Probe, 0);
        let half = Array2::from_shape_simple_fn((70, 100), || normal(&mut random));
        let rows = ndarray::concatenate![Axis(0), half, half];
        let basis = orthonormal_rows(rows.view(), 1e-10);
        assert_eq!(basis.nrows(), 70);
        assert!((basis.dot(&basis.t()) - Array2::<f64>::eye(70)).iter().all(|e| e.abs() < 1e-13));
        assert!((rows.dot(&basis.t()).dot(&basis) - rows).iter().all(|e| e.abs() < 1e-12));
    }
}
