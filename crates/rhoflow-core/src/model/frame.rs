//! A few orthonormal vectors that hold a network in a large dimension: the target's k, the start's N, and N more.
//!
//! Gaussian samples have no preferred direction, so the last N may turn as the neurons do, and nothing tells.

use super::cloud::Cloud;
use super::init::Init;
use super::layout::Layout;
use super::space::Space;
use crate::numerics::linalg::orthonormal_rows;
use crate::numerics::random::{Purpose, normal, stream};
use ndarray::{Array2, Axis, concatenate, s};

#[derive(Debug)]
pub struct Frame {
    /// The dimensions outside it.
    pub outside: usize,
    /// The neurons at the start, in its coordinates.
    pub start: Cloud,
    layout: Layout,
    /// Its vectors as rows, unless they would not fit.
    vectors: Option<Array2<f64>>,
}

impl Frame {
    /// The vectors of a frame for so many neurons.
    pub fn size(space: &Space, width: usize) -> usize {
        space.relevant() + 2 * width
    }

    /// The dimension must be above its size.
    pub fn new(init: &Init, space: &Space, seed: u64) -> Self {
        let (dim, width, layout) = (space.dim() as usize, init.width(), space.layout);
        let (size, outside) = (Self::size(space, width), dim - Self::size(space, width));
        if init.is_drawn_by_overlaps(space.dim()) {
            let start = concatenate![Axis(0), init.overlaps(space, seed).theta, Array2::zeros((width, width))];
            return Self {
                outside,
                start: Cloud::uniform(start.as_standard_layout().into_owned()),
                layout,
                vectors: None,
            };
        }
        let (neurons, mut random) = (init.neurons(dim, seed), stream(seed, Purpose::Outside, u64::MAX));
        let mut spanned = Array2::zeros((space.relevant(), dim));
        spanned.slice_mut(s![.., ..space.basis.ncols()]).assign(&space.basis);
        let spanned = orthonormal_rows(concatenate![Axis(0), spanned, neurons.w(layout).t()].view(), 1e-12);
        let others = Array2::from_shape_simple_fn((size - spanned.nrows(), dim), || normal(&mut random));
        let vectors = orthonormal_rows(concatenate![Axis(0), spanned, others].view(), 0.0);
        let start = concatenate![Axis(0), neurons.theta.slice(s![..layout.w, ..]), vectors.dot(&neurons.w(layout))];
        Self { outside, start: Cloud::uniform(start.as_standard_layout().into_owned()), layout, vectors: Some(vectors) }
    }

    /// Neurons in its coordinates, in the whole space if they fit there.
    pub fn expand(&self, neurons: &Cloud) -> Option<Array2<f64>> {
        let w = self.vectors.as_ref()?.t().dot(&neurons.w(self.layout));
        Some(concatenate![Axis(0), neurons.theta.slice(s![..self.layout.w, ..]), w])
    }
}
