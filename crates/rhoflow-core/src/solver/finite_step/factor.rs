//! The products C = cᵀc of what the particles share, held as a factor c with a row for each direction.
//!
//! Any factor gives products that neurons can have, which a step in C itself would not. With fewer rows than particles, it
//! follows the part of C that has the most mass.

use crate::numerics::linalg::{cholesky, orthonormal_rows, solve_gram, solve_lower};
use crate::potential::overlaps::scatter;
use ndarray::{Array2, ArrayView1, ArrayView2, s};

/// The turns of the power method that find the directions after a step.
const TURNS: usize = 2;
/// A direction with less than this share of its length beyond the earlier ones is none.
const DEPENDENT: f64 = 1e-9;
/// The share of the first directions that is random, so that a new one can be found.
const STIR: f64 = 1e-3;

/// How c moves when C gains D, which `times` multiplies rows by. It gains all of D but the part that lies outside its rows
/// on both sides. A direction whose mean square is below `least` gains less.
pub fn growth(
    c: ArrayView2<f64>,
    mass: ArrayView1<f64>,
    least: f64,
    times: impl Fn(ArrayView2<f64>) -> Array2<f64>,
) -> Array2<f64> {
    let weighted = &c * &mass;
    let mut gram = weighted.dot(&c.t());
    gram.diag_mut().mapv_inplace(|square| square + least);
    let dual = solve_gram(gram.view(), weighted.view());
    let image = times(dual.view());
    &image - &(image.dot(&dual.t()).dot(&c) * 0.5)
}

/// A factor of C + D with as many rows as c, by Nyström's method. It never exceeds that sum.
pub fn enlarged(
    c: ArrayView2<f64>,
    mass: ArrayView1<f64>,
    times: impl Fn(ArrayView2<f64>) -> Array2<f64>,
) -> Array2<f64> {
    let root = mass.sqrt();
    let image_of = |basis: &Array2<f64>| {
        let probes = basis * &root;
        probes.dot(&c.t()).dot(&c) + times(probes.view())
    };
    let basis = if c.nrows() >= c.ncols() {
        Array2::eye(c.ncols())
    } else {
        let size = c.pow2().mean().unwrap_or(0.0).sqrt().max(1e-100);
        let first = (scatter(c.nrows(), c.ncols()) * (STIR * size) + c) * &root;
        let turn = |basis, _| orthonormal_rows((image_of(&basis) * &root).view(), DEPENDENT);
        (0..TURNS).fold(orthonormal_rows(first.view(), DEPENDENT), turn)
    };
    let (image, mut factor) = (image_of(&basis), Array2::zeros(c.raw_dim()));
    let core = cholesky((&image * &root).dot(&basis.t()).view());
    factor.slice_mut(s![..basis.nrows(), ..]).assign(&solve_lower(core.view(), image));
    factor
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::Array1;

    #[test]
    fn a_factor_gains_all_that_its_rank_allows() {
        let all = scatter(7, 12);
        let (c, added) = (all.slice(s![..5, ..]), all.slice(s![3..5, ..]).t().dot(&all.slice(s![3..5, ..])));
        let mass = Array1::linspace(0.01, 0.15, 12);
        let rate = growth(c, mass.view(), 0.0, |rows| rows.dot(&added));
        assert!((rate.t().dot(&c) + c.t().dot(&rate) - &added).iter().all(|e| e.abs() < 1e-10));

        let mut roomy = c.to_owned();
        roomy.slice_mut(s![3.., ..]).fill(0.0);
        let after = enlarged(roomy.view(), mass.view(), |rows| rows.dot(&added));
        assert!((after.t().dot(&after) - c.t().dot(&c)).iter().all(|e| e.abs() < 1e-9));
    }
}
