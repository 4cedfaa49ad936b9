//! The little linear algebra that `ndarray` lacks.

use super::parallel::tiles;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis, s};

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
