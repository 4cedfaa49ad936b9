//! The reduced coordinates (a, b, s, r₁, …) of a neuron: s is w in the relevant subspace, and each r is the length of
//! the rest of w within one block of coordinates.

use super::{Arrangement, Cloud, Layout};
use crate::numerics::linalg::column_squares;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis, s};
use std::ops::Range;
use std::sync::Arc;

/// Each finite block multiplies the cost of a product rule by about ten, so there is none for more than this many.
pub const MOST_BLOCKS: usize = 4;

/// Whether blocks of these dimensions are more than that.
pub fn has_many(blocks: &[f64]) -> bool {
    blocks.iter().filter(|m| m.is_finite()).count() > MOST_BLOCKS
}

#[derive(Clone, Debug, PartialEq)]
pub struct Space {
    pub layout: Layout,
    /// Orthonormal rows that span the relevant subspace. They may be shorter than w: the rest is zero.
    pub basis: Array2<f64>,
    /// For each block, its dimension m once the relevant subspace, which lies in the first, is left out. May be ∞.
    pub blocks: Vec<f64>,
    /// Where they lie, unless each follows the last in the coordinates.
    pub arrangement: Option<Arc<Arrangement>>,
}

impl Space {
    /// k, the number of relevant directions.
    pub fn relevant(&self) -> usize {
        self.basis.nrows()
    }

    /// d.
    pub fn dim(&self) -> f64 {
        self.relevant() as f64 + self.blocks.iter().sum::<f64>()
    }

    /// The row of the first radius.
    pub fn first_radius(&self) -> usize {
        self.layout.w + self.relevant()
    }

    pub fn rows(&self) -> usize {
        self.first_radius() + self.blocks.len()
    }

    /// The names of the rows: `a`, `b`, `s1`…`sk`, and `r` or `r1`, `r2`….
    pub fn variables(&self) -> Vec<String> {
        let radius = |block| if self.blocks.len() == 1 { "r".to_owned() } else { format!("r{block}") };
        let relevant = (1..=self.relevant()).map(|i| format!("s{i}"));
        self.layout.names().into_iter().chain(relevant).chain((1..=self.blocks.len()).map(radius)).collect()
    }

    pub fn has_many_blocks(&self) -> bool {
        has_many(&self.blocks)
    }

    /// Each block's rows of an [`ignored`](Self::ignored) part with `dim` of them. The last block takes what remains.
    pub fn block_ranges(&self, dim: usize) -> Vec<Range<usize>> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for (block, &m) in self.blocks.iter().enumerate() {
            let start = ranges.last().map_or(0, |range| range.end);
            let size = match &self.arrangement {
                Some(arrangement) => arrangement.blocks[block].len() as f64,
                None if block == 0 => m + self.relevant() as f64,
                None => m,
            };
            let end = if block + 1 == self.blocks.len() { dim } else { (start as f64 + size).min(dim as f64) as usize };
            ranges.push(start..end);
        }
        ranges
    }

    /// Splits vectors in ℝᵈ, given as columns, into their relevant coordinates and the orthogonal rest.
    pub fn split(&self, vectors: ArrayView2<f64>) -> (Array2<f64>, Array2<f64>) {
        let touched = s![..self.basis.ncols(), ..];
        let relevant = self.basis.dot(&vectors.slice(touched));
        let mut rest = vectors.to_owned();
        general_mat_mul(-1.0, &self.basis.t(), &relevant, 1.0, &mut rest.slice_mut(touched));
        (relevant, rest)
    }

    /// The same, with the rest in the axes of one block after another.
    pub fn ignored(&self, vectors: ArrayView2<f64>) -> (Array2<f64>, Array2<f64>) {
        let (relevant, rest) = self.split(vectors);
        (relevant, if let Some(arrangement) = &self.arrangement { arrangement.arrange(rest) } else { rest })
    }

    /// (s, r₁, …) of vectors in ℝᵈ, given as columns.
    pub fn reduce_vectors(&self, vectors: ArrayView2<f64>) -> Array2<f64> {
        // The coordinates beyond those that the basis touches need no copy.
        let copied = if self.arrangement.is_some() { vectors.nrows() } else { self.basis.ncols() };
        let (mut reduced, head) = self.ignored(vectors.slice(s![..copied, ..]));
        let (touched, vectors) = (head.nrows(), vectors.slice(s![copied - head.nrows().., ..]));
        for range in self.block_ranges(vectors.nrows()) {
            let in_head = column_squares(head.slice(s![range.start.min(touched)..range.end.min(touched), ..]));
            let in_tail = column_squares(vectors.slice(s![range.start.max(touched)..range.end.max(touched), ..]));
            let radii: Vec<f64> = in_head.iter().zip(in_tail).map(|(head, tail)| (head + tail).sqrt()).collect();
            reduced.push_row((&radii).into()).expect("one radius for each column");
        }
        reduced
    }

    /// The reduced coordinates of neurons in the full space.
    pub fn reduce(&self, theta: ArrayView2<f64>) -> Array2<f64> {
        let (outer, w) = theta.split_at(Axis(0), self.layout.w);
        let mut reduced = Array2::zeros((self.rows(), theta.ncols()));
        reduced.slice_mut(s![..self.layout.w, ..]).assign(&outer);
        reduced.slice_mut(s![self.layout.w.., ..]).assign(&self.reduce_vectors(w));
        reduced
    }

    /// How fast the reduced coordinates of neurons change, from their velocity in the full space.
    pub fn reduce_velocity(&self, theta: ArrayView2<f64>, velocity: ArrayView2<f64>) -> Array2<f64> {
        let mut rates = self.reduce(velocity);
        let [rest, moving] =
            [theta.view(), velocity.view()].map(|rows| self.ignored(rows.slice(s![self.layout.w.., ..])).1);
        for (block, range) in self.block_ranges(rest.nrows()).into_iter().enumerate() {
            let part = rest.slice(s![range.clone(), ..]);
            let along = (&part * &moving.slice(s![range, ..])).sum_axis(Axis(0));
            let squares = column_squares(part);
            let rates = ndarray::Zip::from(rates.row_mut(self.first_radius() + block)).and(&along).and(&squares);
            rates.for_each(|rate, along, &square| *rate = if square > 0.0 { along / square.sqrt() } else { *rate });
        }
        rates
    }

    pub fn reduce_cloud(&self, cloud: &Cloud) -> Cloud {
        Cloud { theta: self.reduce(cloud.theta.view()), mass: cloud.mass.clone() }
    }

    /// Neurons, or velocities, in the full space: s + Σ r·e, where each e is the direction of `along` in its block.
    pub fn lift(&self, reduced: ArrayView2<f64>, along: ArrayView2<f64>) -> Array2<f64> {
        let mut full = Array2::zeros(along.raw_dim());
        full.slice_mut(s![..self.layout.w, ..]).assign(&reduced.slice(s![..self.layout.w, ..]));
        let (_, mut rest) = self.ignored(along.slice(s![self.layout.w.., ..]));
        for (block, range) in self.block_ranges(rest.nrows()).into_iter().enumerate() {
            let (mut part, radii) = (rest.slice_mut(s![range, ..]), reduced.row(self.first_radius() + block));
            let stretch = |(square, r): (f64, &f64)| if square > 0.0 { r / square.sqrt() } else { 0.0 };
            part *= &column_squares(part.view()).into_iter().zip(radii).map(stretch).collect::<ndarray::Array1<f64>>();
        }
        let mut w = full.slice_mut(s![self.layout.w.., ..]);
        let dim = w.nrows();
        w.assign(&if let Some(arrangement) = &self.arrangement { arrangement.restore(rest, dim) } else { rest });
        let relevant = reduced.slice(s![self.layout.w..self.first_radius(), ..]);
        general_mat_mul(1.0, &self.basis.t(), &relevant, 1.0, &mut w.slice_mut(s![..self.basis.ncols(), ..]));
        full
    }
}
