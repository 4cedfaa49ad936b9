//! A few directions that stand for white noise in many.

use super::linalg::orthonormal_rows;
use super::random::{Stream, normal};
use ndarray::{Array2, ArrayView2, Axis, concatenate, s};

const TURNS: usize = 4;
/// A direction with less than this share of its length beyond the earlier ones is none.
const DEPENDENT: f64 = 1e-9;

pub fn normals(random: &mut Stream, shape: (usize, usize)) -> Array2<f64> {
    Array2::from_shape_simple_fn(shape, || normal(random))
}

/// Orthonormal rows near the first `count` eigenvectors of a positive matrix, by the power method.
pub fn leading(gram: ArrayView2<f64>, count: usize, random: &mut Stream) -> Array2<f64> {
    let spare = normals(random, (count, gram.nrows()));
    let turn = |basis: Array2<f64>, _| {
        let basis = orthonormal_rows(concatenate![Axis(0), basis.dot(&gram), spare].view(), DEPENDENT);
        basis.slice_move(s![..count.min(gram.nrows()), ..])
    };
    (0..TURNS).fold(spare.clone(), turn)
}

/// `count` rows Ω with E ΩᵀΩ = I. They hold the orthonormal `basis` exactly, and the rest at random.
pub fn sketch(basis: ArrayView2<f64>, count: usize, random: &mut Stream) -> Array2<f64> {
    let scatter = normals(random, (count, basis.ncols())) / (count as f64).sqrt();
    let mut rows = &scatter - &scatter.dot(&basis.t()).dot(&basis);
    rows.slice_mut(s![..basis.nrows(), ..]).scaled_add(1.0, &basis);
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::random::{Purpose, stream};

    #[test]
    fn a_sketch_finds_the_trace_of_a_falling_spectrum() {
        let mut random = stream(0, Purpose::Probe, 0);
        let spectrum = ndarray::Array1::from_shape_fn(60, |i| 0.6f64.powi(i as i32));
        let factor = orthonormal_rows(normals(&mut random, (60, 60)).view(), 0.0) * spectrum.sqrt();
        let gram = factor.dot(&factor.t());
        let rows = sketch(leading(gram.view(), 10, &mut random).view(), 10, &mut random);
        assert!((rows.dot(&factor).pow2().sum() / spectrum.sum() - 1.0).abs() < 0.03);
    }
}
