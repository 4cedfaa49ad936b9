//! A standard basis of the shared directions.
//!
//! Any rotation of c gives the same neurons, but another error of sampling. In a basis that the particles themselves fix,
//! that error is nearly the same at every level of refinement, and cancels in their differences.

use super::shape::Shape;
use crate::model::{Cloud, CloudView};
use crate::numerics::linalg::orthonormal_rows;
use crate::numerics::random::{Purpose, stream};
use crate::numerics::sketch::normals;
use ndarray::{Array2, Axis, aview1, concatenate, s};

/// A direction with less than this share of its length beyond the earlier ones is none.
const DEPENDENT: f64 = 1e-9;

/// Standard normals that are the same in every run.
pub fn scatter(rows: usize, columns: usize) -> Array2<f64> {
    normals(&mut stream(0, Purpose::Probe, 0), (rows, columns))
}

/// So many smooth functions of the particles, a row for each.
pub fn features(CloudView { theta, mass }: CloudView, count: usize) -> Array2<f64> {
    let sizes = (theta.pow2().dot(&aview1(mass)) * theta.nrows() as f64).sqrt() + 1e-100;
    let waves = scatter(count, theta.nrows() + 1);
    ((&waves.slice(s![.., 1..]) / &sizes).dot(&theta) + waves.slice(s![.., ..1])).sin()
}

/// The same particles, with each direction the first that its feature of (a, b, s) has a part in.
pub fn in_standard_basis(cloud: CloudView, shape: Shape) -> Cloud {
    let outer = CloudView { theta: cloud.theta.slice(s![..shape.first_shared(), ..]), mass: cloud.mass };
    let (weighted, mut theta) = (features(outer, shape.rank) * aview1(cloud.mass), cloud.theta.to_owned());
    for block in 0..shape.blocks {
        let c = cloud.theta.slice(s![shape.shared(block), ..]);
        let basis =
            orthonormal_rows(concatenate![Axis(0), weighted.dot(&c.t()), Array2::eye(shape.rank)].view(), DEPENDENT);
        theta.slice_mut(s![shape.shared(block), ..]).assign(&basis.dot(&c));
    }
    Cloud { theta, mass: cloud.mass.to_vec() }
}
