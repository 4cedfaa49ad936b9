//! A network's start in as few coordinates as its overlaps need, at a cost that does not grow with the dimension.

use super::cloud::Cloud;
use super::init::{Init, InitLaws};
use super::space::Space;
use crate::numerics::linalg::cholesky;
use crate::numerics::random::{Purpose, fill_bartlett, fill_normal, stream};
use ndarray::{Array2, Axis, concatenate, s};

/// The most weights that are drawn one by one: 32 MB.
pub const MOST_WEIGHTS: f64 = 4e6;

impl Init {
    /// Whether the start has too many weights, so that only its overlaps are drawn.
    pub fn is_drawn_by_overlaps(&self, dim: f64) -> bool {
        matches!(self, Self::Laws(laws) if laws.width as f64 * dim > MOST_WEIGHTS)
    }

    /// The N neurons as (a, b, s), and for each block of `space` N coordinates that have the products of their parts in it.
    pub fn overlaps(&self, space: &Space, seed: u64) -> Cloud {
        if let (Self::Laws(laws), true) = (self, self.is_drawn_by_overlaps(space.dim())) {
            return laws.draw_overlaps(space, seed);
        }
        let neurons = self.neurons(space.dim() as usize, seed);
        let (relevant, rest) = space.ignored(neurons.w(space.layout));
        let mut theta = concatenate![Axis(0), neurons.theta.slice(s![..space.layout.w, ..]), relevant];
        for range in space.block_ranges(rest.nrows()) {
            let part = rest.slice(s![range, ..]);
            theta = concatenate![Axis(0), theta, cholesky(part.t().dot(&part).view()).t()];
        }
        Cloud::uniform(theta.as_standard_layout().into_owned())
    }
}

impl InitLaws {
    fn draw_overlaps(&self, space: &Space, seed: u64) -> Cloud {
        let mut neurons = Array2::zeros((self.width, space.first_radius() + space.blocks.len() * self.width));
        for (neuron, index) in neurons.rows_mut().into_iter().zip(0..) {
            let (neuron, source) = (neuron.into_slice().expect("rows are contiguous"), self.source_of(index));
            let mut random = stream(seed, Purpose::Neuron, source);
            self.draw_outer(index, &mut random, neuron);
            let (relevant, rest) = neuron[space.layout.w..].split_at_mut(space.relevant());
            fill_normal(&mut random, 1.0, relevant);
            for (part, &m) in rest.chunks_mut(self.width).zip(&space.blocks) {
                fill_bartlett(&mut random, source as usize, m as usize, part);
            }
            self.w.shape(space.dim(), &mut neuron[space.layout.w..]);
        }
        Cloud::uniform(neurons.t().as_standard_layout().into_owned())
    }
}
