//! Products of a plain matrix with a column of [`Lanes`].
//!
//! Neurons stay in lanes from one product to the next, which saves the packing that a general matrix product repeats.

use super::lanes::{LANES, Lanes};
use super::parallel::tiles;
use super::real::{Real, Vector, vectorized};
use fearless_simd::{Simd, SimdBase, SimdFloat};

/// outᵣ += Σₖ matrix[r][k]·columnₖ, where rows of `matrix` are `stride` apart.
pub fn add_product<T: Real>(matrix: &[T], stride: usize, column: &[Lanes<T>], out: &mut [Lanes<T>]) {
    vectorized!(simd => product::<_, T, false>(simd, matrix, stride, column, out));
}

/// outᵣ += Σₖ matrix[k][r]·columnₖ, where rows of `matrix` are `stride` apart.
pub fn add_transposed_product<T: Real>(matrix: &[T], stride: usize, column: &[Lanes<T>], out: &mut [Lanes<T>]) {
    vectorized!(simd => product::<_, T, true>(simd, matrix, stride, column, out));
}

/// The transpose of `rows` rows of a matrix with this many `columns`. A product reads it in order, which suits the caches.
pub fn transposed<T: Real>(matrix: &[T], rows: usize, columns: usize) -> Vec<T> {
    let mut result = vec![T::zero(); rows * columns];
    for start in (0..rows).step_by(8) {
        for (column, line) in result.chunks_exact_mut(rows).enumerate() {
            for (row, value) in line.iter_mut().enumerate().skip(start).take(8) {
                *value = matrix[row * columns + column];
            }
        }
    }
    result
}

/// The lower triangle of x·xᵀ, for a matrix x with this many `rows`, which is also given `transposed`.
pub fn gram<T: Real>(x: &[T], transposed: &[T], rows: usize) -> Vec<T> {
    let (dim, mut gram) = (x.len() / rows, vec![T::zero(); rows * rows]);
    for range in tiles(0..rows, LANES) {
        let (mut column, mut out) = (Vec::with_capacity(dim), vec![Lanes::zero(); rows - range.start]);
        // Spare lanes may hold anything.
        vectorized!(for k in 0..dim {
            let rest = &transposed[k * rows + range.start..];
            column.push(match rest.first_chunk() {
                Some(values) => Lanes::of(values),
                None => Lanes::from_fn(|lane| rest[lane.min(rest.len() - 1)]),
            });
        });
        add_product(&x[range.start * dim..], dim, &column, &mut out);
        for (row, lanes) in gram.chunks_exact_mut(rows).skip(range.start).zip(&out) {
            row[range.clone()].copy_from_slice(&lanes.0[..range.len()]);
        }
    }
    gram
}

/// Takes as many rows at once as keep about twelve sums in registers.
#[inline(always)]
fn product<S: Simd, T: Real, const TRANSPOSED: bool>(
    simd: S,
    matrix: &[T],
    stride: usize,
    column: &[Lanes<T>],
    out: &mut [Lanes<T>],
) {
    let mut done = 0;
    macro_rules! blocks {
        ($vectors:literal: $($rows:literal)*) => {{$(
            while out.len() - done >= $rows {
                let first = &matrix[if TRANSPOSED { done } else { done * stride }..];
                for lane in (0..LANES).step_by($vectors * Vector::<T, S>::LEN) {
                    block::<S, T, $rows, $vectors, TRANSPOSED>(simd, (first, stride), (column, lane), &mut out[done..]);
                }
                done += $rows;
            }
        )*}};
    }
    match LANES / Vector::<T, S>::LEN {
        _ if column.is_empty() => {}
        1 => blocks!(1: 12 4 1),
        _ => blocks!(2: 6 4 2 1),
    }
}

/// `ROWS` rows, for `VECTORS` vectors from `lane` on.
#[inline(always)]
// Fixed ranges unroll, which keeps the sums in registers.
fn block<S: Simd, T: Real, const ROWS: usize, const VECTORS: usize, const TRANSPOSED: bool>(
    simd: S,
    (matrix, stride): (&[T], usize),
    (column, lane): (&[Lanes<T>], usize),
    out: &mut [Lanes<T>],
) {
    let width = Vector::<T, S>::LEN;
    let lane = lane.min(LANES - VECTORS * width);
    let out = &mut out[..ROWS];
    let mut sums = [[Vector::<T, S>::splat(simd, T::zero()); VECTORS]; ROWS];
    let mut rows = [matrix; ROWS];
    for r in 0..ROWS {
        if !TRANSPOSED {
            rows[r] = &matrix[r * stride..][..column.len()];
        }
    }
    for k in 0..column.len() {
        let across = if TRANSPOSED { &matrix[k * stride..][..ROWS] } else { matrix };
        for r in 0..ROWS {
            let factor = Vector::<T, S>::splat(simd, if TRANSPOSED { across[r] } else { rows[r][k] });
            for v in 0..VECTORS {
                let part = Vector::<T, S>::from_slice(simd, &column[k].0[lane + v * width..][..width]);
                sums[r][v] = part.mul_add(factor, sums[r][v]);
            }
        }
    }
    for r in 0..ROWS {
        for v in 0..VECTORS {
            let part = &mut out[r].0[lane + v * width..][..width];
            (Vector::<T, S>::from_slice(simd, part) + sums[r][v]).store_slice(part);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::Array2;

    fn matches_a_plain_product<T: Real>(rows: usize, inner: usize) {
        let matrix = Array2::from_shape_fn((rows, inner), |(i, j)| ((i * 7 + j * 3) % 11) as f64 - 5.0);
        let columns = Array2::from_shape_fn((inner, LANES), |(i, j)| ((i * 5 + j) % 13) as f64 - 6.0);
        let column = Lanes::<T>::load_columns(columns.view(), &(0..LANES));
        let mut out = vec![Lanes::splat(T::one()); rows];
        add_product(&matrix.iter().map(|&x| T::of(x)).collect::<Vec<_>>(), inner, &column, &mut out);
        add_transposed_product(&matrix.t().iter().map(|&x| T::of(x)).collect::<Vec<_>>(), rows, &column, &mut out);
        assert_eq!(Lanes::join_columns([out], rows, LANES), 2.0 * matrix.dot(&columns) + 1.0);
    }

    #[test]
    fn products_match_plain_ones_at_every_size() {
        for (rows, inner) in (0..30).flat_map(|rows| [0, 1, 7, 33].map(|inner| (rows, inner))) {
            matches_a_plain_product::<f32>(rows, inner);
            matches_a_plain_product::<f64>(rows, inner);
        }
    }
}
