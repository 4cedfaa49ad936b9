//! σ and its derivatives for each input and neuron, and the tangent kernel that they make.

use crate::model::{Activation, CloudView, Layout, Rates};
use crate::numerics::expr::Tape;
use crate::numerics::parallel::tiles;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, aview1, s};
use rayon::prelude::*;

/// The inputs and the neurons that are taken at once.
pub const INPUTS_AT_ONCE: usize = 128;
const NEURONS_AT_ONCE: usize = 512;

/// w·x + b, with a row for each input and a column for each neuron.
pub fn arguments(x: ArrayView2<f64>, theta: ArrayView2<f64>, layout: Layout) -> Array2<f64> {
    let mut sums = Array2::zeros((x.nrows(), theta.ncols())) + theta.row(layout.b);
    general_mat_mul(1.0, &x, &theta.slice(s![layout.w.., ..]), 1.0, &mut sums);
    sums
}

/// Each output of a `tape` in one variable, at each of the `arguments`.
pub fn at_each<const N: usize>(tape: &Tape, arguments: &Array2<f64>) -> [Array2<f64>; N] {
    let mut columns = tape.columns(arguments.len(), &[arguments.as_slice().expect("it is in rows")]).into_iter();
    std::array::from_fn(|_| {
        let values = columns.next().expect("the tape has so many outputs");
        Array2::from_shape_vec(arguments.raw_dim(), values).expect("one for each argument")
    })
}

/// K(x, x′) = α²·E[C·η_a·σσ′ + |a|²·σ̇σ̇′·(η_b + η_w·x·x′)], with C outputs. Without `others` it is between the rows of `x`.
pub fn tangent_kernel(
    (activation, alpha): (&Activation, f64),
    (layout, rates): (Layout, Rates),
    neurons: CloudView,
    (x, others): (ArrayView2<f64>, Option<ArrayView2<f64>>),
) -> Array2<f64> {
    let columns = others.map_or(x.reborrow(), ArrayView2::reborrow);
    let mut sums = [(); 2].map(|()| Array2::zeros((x.nrows(), columns.nrows())));
    let is_needed = [rates.a > 0.0, rates.b > 0.0 || rates.w > 0.0];
    // A symmetric kernel is taken up to its diagonal.
    let width = |block: usize| others.map_or((INPUTS_AT_ONCE * (block + 1)).min(x.nrows()), |others| others.nrows());
    for range in tiles(0..neurons.mass.len(), NEURONS_AT_ONCE) {
        let (theta, mass) = (neurons.theta.slice(s![.., range.clone()]), aview1(&neurons.mass[range]));
        let squares: Array1<f64> = theta.slice(s![layout.a..layout.b, ..]).pow2().sum_axis(Axis(0));
        let features = |x: ArrayView2<f64>| at_each::<2>(activation.tape(), &arguments(x, theta, layout));
        let (left, right) = (features(x), others.map(features));
        for (part, weights) in [mass.to_owned(), squares * mass].iter().enumerate().filter(|(part, _)| is_needed[*part])
        {
            let right = &right.as_ref().unwrap_or(&left)[part];
            let rows = left[part].axis_chunks_iter(Axis(0), INPUTS_AT_ONCE);
            let blocks = Vec::from_iter(sums[part].axis_chunks_iter_mut(Axis(0), INPUTS_AT_ONCE).zip(rows));
            blocks.into_par_iter().enumerate().with_max_len(1).for_each(|(block, (mut sum, rows))| {
                let (right, mut sum) = (right.slice(s![..width(block), ..]), sum.slice_mut(s![.., ..width(block)]));
                general_mat_mul(alpha * alpha, &(&rows * weights), &right.t(), 1.0, &mut sum);
            });
        }
    }
    let [values, slopes] = sums;
    let mut kernel = values * (layout.outputs() as f64 * rates.a) + slopes * (x.dot(&columns.t()) * rates.w + rates.b);
    if others.is_none() {
        mirror_lower(kernel.view_mut());
    }
    kernel
}

fn mirror_lower(mut matrix: ArrayViewMut2<f64>) {
    for row in 1..matrix.nrows() {
        let (lower, mut upper) = matrix.multi_slice_mut((s![row, ..row], s![..row, row]));
        upper.assign(&lower);
    }
}
