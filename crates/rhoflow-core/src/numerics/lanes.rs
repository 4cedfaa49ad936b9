//! Sixteen neurons side by side: the unit of all SIMD work.
//!
//! The width is the same on every processor, so the order of sums is too.

use super::real::Real;
use ndarray::{Array2, ArrayView1, ArrayView2};
use std::ops::{Add, AddAssign, Div, Mul, Neg, Range, Sub};

pub const LANES: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub struct Lanes<T = f64>(pub [T; LANES]);

impl<T: Real> Lanes<T> {
    #[inline(always)]
    pub fn from_fn(mut f: impl FnMut(usize) -> T) -> Self {
        let mut lanes = [T::zero(); LANES];
        for (index, lane) in lanes.iter_mut().enumerate() {
            *lane = f(index);
        }
        Self(lanes)
    }

    /// Lane by lane: a copy of the whole array would go by way of an unaligned place on the stack.
    #[inline(always)]
    pub fn of(values: &[T; LANES]) -> Self {
        Self::from_fn(|lane| values[lane])
    }

    #[inline(always)]
    pub fn splat(value: T) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn zero() -> Self {
        Self::splat(T::zero())
    }

    /// Inlined, unlike `vec!`, so that it has the caller's instructions.
    #[inline(always)]
    pub fn zeros(count: usize) -> Vec<Self> {
        let mut zeros = Vec::with_capacity(count);
        (0..count).for_each(|_| zeros.push(Self::zero()));
        zeros
    }

    /// Makes `column` this many copies of `value`.
    #[inline(always)]
    pub fn refill(column: &mut Vec<Self>, count: usize, value: Self) {
        column.resize(count, Self::zero());
        for slot in column {
            *slot = value;
            keep_lanes();
        }
    }

    /// Multiplies each of `column` by this.
    #[inline(always)]
    pub fn scale(self, column: &mut [Self]) {
        for entry in column {
            *entry = *entry * self;
            keep_lanes();
        }
    }

    /// Values `range` of `row`, and zeros after them.
    #[inline(always)]
    pub fn load(row: ArrayView1<f64>, range: &Range<usize>) -> Self {
        if let Some(values) = row.as_slice().and_then(|row| row[range.clone()].first_chunk::<LANES>()) {
            return Self::from_fn(|lane| T::of(values[lane]));
        }
        Self::from_fn(|lane| if lane < range.len() { T::of(row[range.start + lane]) } else { T::zero() })
    }

    /// Columns `range` of `matrix`, row by row.
    pub fn load_columns(matrix: ArrayView2<f64>, range: &Range<usize>) -> Vec<Self> {
        matrix.rows().into_iter().map(|row| Self::load(row, range)).collect()
    }

    /// The matrix with `count` columns that was loaded as these tiles.
    pub fn join_columns(tiles: impl IntoIterator<Item = impl AsRef<[Self]>>, rows: usize, count: usize) -> Array2<f64> {
        let mut matrix = vec![0.0; rows * count];
        for (tile, start) in tiles.into_iter().zip((0..count).step_by(LANES)) {
            for (row, lanes) in matrix.chunks_exact_mut(count).zip(tile.as_ref()) {
                row[start..].iter_mut().zip(lanes.0).for_each(|(value, lane)| *value = lane.wide());
            }
        }
        Array2::from_shape_vec((rows, count), matrix).expect("rows × count values")
    }

    #[inline(always)]
    pub fn map(self, f: impl Fn(T) -> T) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| f(self.0[lane]),
        )
    }

    #[inline(always)]
    pub fn zip(self, other: Self, f: impl Fn(T, T) -> T) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| f(self.0[lane], other.0[lane]),
        )
    }

    /// self ← self + x·y, rounded once.
    #[inline(always)]
    pub fn add_product(&mut self, x: Self, y: impl Into<Self>) {
        let y = y.into();
        for lane in 0..LANES {
            self.0[lane] = x.0[lane].mul_add(y.0[lane], self.0[lane]);
        }
    }

    /// The sum of the lanes, as a tree.
    #[inline(always)]
    pub fn sum(self) -> T {
        // Through memory, or the compiler splits whatever computed the lanes in the pattern of the tree.
        let x = std::hint::black_box(&self).0;
        let quarter: [T; 4] = std::array::from_fn(|i| (x[i] + x[i + 8]) + (x[i + 4] + x[i + 12]));
        (quarter[0] + quarter[2]) + (quarter[1] + quarter[3])
    }

    /// Adds Σ xᵢyᵢ over the lanes to the sum of four `parts`.
    #[inline(always)]
    pub fn add_dot(self, other: Self, parts: &mut [T; 4]) {
        let (x, y, mut sums) = (self.0, other.0, *parts);
        for lane in 0..LANES {
            sums[lane % 4] = x[lane].mul_add(y[lane], sums[lane % 4]);
        }
        *parts = sums;
        keep_lanes();
    }

    /// Whether every lane is smaller than `bound` in size.
    #[inline(always)]
    pub fn all_below(self, bound: T) -> bool {
        self.0.iter().fold(true, |all, x| all & (x.abs() < bound))
    }
}

/// Stops the compiler from vectorising the enclosing loop across its turns, which is far slower than across the lanes.
/// With AVX-512 the sign of a loop that lacks it is a `vgather` or `vscatter` in the profile.
#[inline(always)]
pub fn keep_lanes() {
    std::hint::black_box(());
}

impl<T: Real> From<T> for Lanes<T> {
    #[inline(always)]
    fn from(value: T) -> Self {
        Self::splat(value)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<T: Real, Other: Into<Self>> $trait<Other> for Lanes<T> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Other) -> Self {
                self.zip(other.into(), $trait::$method)
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<T: Real, Other: Into<Self>> AddAssign<Other> for Lanes<T> {
    #[inline(always)]
    fn add_assign(&mut self, other: Other) {
        *self = *self + other;
    }
}

impl<T: Real> Neg for Lanes<T> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        self.map(Neg::neg)
    }
}
