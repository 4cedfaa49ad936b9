//! The forward and the backward pass of neurons over a few inputs, in either precision. SGD shares them.

use crate::model::{Layout, SCALAR};
use crate::numerics::lanes::{LANES, Lanes, keep_lanes};
use crate::numerics::parallel::tiles;
use crate::numerics::product::{add_product, add_transposed_product, transposed};
use crate::numerics::real::{Real, vectorized};
use ndarray::{Array2, ArrayView2};

/// Neurons in tiles of sixteen; each tile holds its rows one after another.
#[derive(Clone)]
pub struct Tiles<T = f64> {
    pub lanes: Vec<Lanes<T>>,
    pub rows: usize,
    pub count: usize,
}

/// What the activation gives for one tile, with an entry for each input.
#[derive(Clone, Default)]
pub struct Activity<T = f64> {
    /// On entry b + w·x, and then σ of that, or its average.
    pub value: Vec<Lanes<T>>,
    pub slope: Vec<Lanes<T>>,
    /// The derivative in each radius.
    pub radial: Vec<Vec<Lanes<T>>>,
    /// In the tangent model: what the neuron's movement adds to σ.
    change: Vec<Lanes<T>>,
}

/// For the tangent model about a tile: where its neurons are now, and the weights that its outputs began with.
#[derive(Clone, Copy)]
pub struct Moved<'a, T> {
    pub tile: &'a [Lanes<T>],
    pub first_weights: &'a [Lanes<T>],
}

/// `count` inputs of `dim` coordinates each, at the start of `x`, for neurons with this `layout`.
#[derive(Clone, Copy)]
pub struct Rows<'a, T> {
    pub x: &'a [T],
    pub dim: usize,
    pub count: usize,
    pub layout: Layout,
}

impl<T: Real> Tiles<T> {
    pub fn load(theta: ArrayView2<f64>) -> Self {
        let mut lanes = Vec::with_capacity(theta.ncols().div_ceil(LANES) * theta.nrows());
        for columns in tiles(0..theta.ncols(), LANES) {
            lanes.extend(theta.rows().into_iter().map(|row| Lanes::load(row, &columns)));
        }
        Self { lanes, rows: theta.nrows(), count: theta.ncols() }
    }

    pub fn zeros_like(&self) -> Self {
        Self { lanes: vec![Lanes::zero(); self.lanes.len()], ..*self }
    }

    pub fn iter(&self) -> std::slice::ChunksExact<'_, Lanes<T>> {
        self.lanes.chunks_exact(self.rows)
    }

    pub fn iter_mut(&mut self) -> std::slice::ChunksExactMut<'_, Lanes<T>> {
        self.lanes.chunks_exact_mut(self.rows)
    }

    pub fn tile(&self, index: usize) -> &[Lanes<T>] {
        &self.lanes[index * self.rows..][..self.rows]
    }

    pub fn matrix(&self) -> Array2<f64> {
        Lanes::join_columns(self.iter(), self.rows, self.count)
    }
}

impl<T: Real> Rows<'_, T> {
    /// Sets `activity.value` to b + w·x.
    #[inline(always)]
    pub fn project(self, tile: &[Lanes<T>], activity: &mut Activity<T>) {
        Lanes::refill(&mut activity.value, self.count, tile[self.layout.b]);
        activity.slope.resize(self.count, Lanes::zero());
        add_product(self.x, self.dim, &tile[self.layout.w..self.layout.w + self.dim], &mut activity.value);
    }

    /// Adds weight·σ to the sums of f at each input, for a weight in each lane of each output. If the tile has `moved`, it
    /// adds the first order of that too.
    #[inline(always)]
    pub fn forward(
        self,
        (tile, weights): (&[Lanes<T>], &[Lanes<T>]),
        moved: Option<Moved<T>>,
        activity: &mut Activity<T>,
        activate: impl FnOnce(&mut Activity<T>),
        f: &mut [Lanes<T>],
    ) {
        self.project(tile, activity);
        if let Some(moved) = moved {
            self.project_change(moved.tile, activity);
        }
        activate(activity);
        add_weighted(&activity.value, weights, f);
        if let Some(moved) = moved {
            self.add_change(tile, moved, activity, f);
        }
    }

    /// Sets `activity.change` to how b + w·x has changed.
    fn project_change(self, moved: &[Lanes<T>], Activity { value, change, .. }: &mut Activity<T>) {
        change.clear();
        change.extend(value.iter().map(|&first| moved[self.layout.b] - first));
        add_product(self.x, self.dim, &moved[self.layout.w..self.layout.w + self.dim], change);
    }

    fn add_change(self, tile: &[Lanes<T>], moved: Moved<T>, activity: &mut Activity<T>, f: &mut [Lanes<T>]) {
        let (Activity { slope, radial, change, .. }, first_radius) = (activity, self.layout.w + self.dim);
        vectorized!({
            for (input, change) in change.iter_mut().enumerate() {
                *change = *change * slope[input];
                for (row, radial) in (first_radius..).zip(&*radial) {
                    change.add_product(radial[input], moved.tile[row] - tile[row]);
                }
                keep_lanes();
            }
            add_weighted(change, moved.first_weights, f);
        });
    }

    /// The inputs as [`backward`](Self::backward) reads them.
    pub fn transposed(self) -> Vec<T> {
        transposed(self.x, self.count, self.dim)
    }

    /// Adds Σ residual·(σ, a·∇σ) to one tile's `force`. With one output the factor a is left out, to be applied once.
    #[inline(always)]
    pub fn backward(
        self,
        (tile, transposed): (&[Lanes<T>], &[T]),
        activity: &mut Activity<T>,
        residuals: &[T],
        force: &mut [Lanes<T>],
    ) {
        if self.layout == SCALAR {
            self.back_from_one(activity, residuals, force);
        } else {
            self.back_from_several(tile, activity, residuals, force);
        }
        add_product(transposed, self.count, &activity.slope, &mut force[self.layout.w..self.layout.w + self.dim]);
    }

    /// All rows but those of w, for which it multiplies each slope by what comes back to it.
    #[inline(always)]
    fn back_from_several(self, tile: &[Lanes<T>], activity: &mut Activity<T>, residuals: &[T], force: &mut [Lanes<T>]) {
        let (Layout { a, b, w }, Activity { value, slope, radial, .. }) = (self.layout, activity);
        add_transposed_product(residuals, b - a, value, &mut force[a..b]);
        Lanes::refill(value, self.count, Lanes::zero());
        add_product(residuals, b - a, &tile[a..b], value);
        for (slope, &back) in slope.iter_mut().zip(&*value) {
            *slope = *slope * back;
            force[b] += *slope;
            keep_lanes();
        }
        for (force, radial) in force[w + self.dim..].iter_mut().zip(&*radial) {
            for (&radial, &back) in radial.iter().zip(&*value) {
                force.add_product(radial, back);
                keep_lanes();
            }
        }
    }

    #[inline(always)]
    fn back_from_one(self, activity: &mut Activity<T>, residuals: &[T], force: &mut [Lanes<T>]) {
        let (mut in_a, mut in_b) = (force[SCALAR.a], force[SCALAR.b]);
        for ((&value, slope), &residual) in activity.value.iter().zip(&mut activity.slope).zip(residuals) {
            in_a.add_product(value, residual);
            *slope = *slope * residual;
            in_b += *slope;
            keep_lanes();
        }
        (force[SCALAR.a], force[SCALAR.b]) = (in_a, in_b);
        for (force, radial) in force[SCALAR.w + self.dim..].chunks_mut(1).zip(&activity.radial) {
            add_product(residuals, residuals.len(), radial, force);
        }
    }
}

#[inline(always)]
fn add_weighted<T: Real>(values: &[Lanes<T>], weights: &[Lanes<T>], f: &mut [Lanes<T>]) {
    if let [weight] = *weights {
        for (sum, &value) in f.iter_mut().zip(values) {
            sum.add_product(value, weight);
            keep_lanes();
        }
        return;
    }
    for (sums, &value) in f.chunks_exact_mut(weights.len()).zip(values) {
        for (sum, &weight) in sums.iter_mut().zip(weights) {
            sum.add_product(value, weight);
            keep_lanes();
        }
    }
}

/// How many inputs to take at once: few enough that the activity stays in cache, enough to pay for reading the weights.
pub fn inputs_at_once<T: Real>(neurons: &Tiles<T>, dim: usize) -> usize {
    let fitting = 150_000 / (2 * size_of::<T>() * neurons.count.max(1));
    fitting.max(dim).clamp(12, 96) / 12 * 12
}
