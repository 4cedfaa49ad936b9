//! x′ = v − A·x from x = 0, for a symmetric A with no negative eigenvalue: x(t) = A⁻¹(1 − e^(−tA))·v.
//!
//! Lanczos' method finds a subspace that holds x, in which one eigendecomposition gives every time, however late.

use super::decomposition::Eigen;
use ndarray::{Array1, Array2, ArrayView1, Axis};

/// What is left of A·q is rounding below this share of the largest eigenvalue.
const EXHAUSTED: f64 = 1e-14;
/// The subspace grows by this many vectors at least, and by this share of those that it has.
const GROWTH: (usize, f64) = (4, 0.2);

/// Below this rate times t, two terms of a series are better than a difference.
const EARLY: f64 = 1e-5;

/// (1 − e^(−rate·t))/rate.
fn saturating(rate: f64, t: f64) -> f64 {
    if rate > 0.0 { -(-rate * t).exp_m1() / rate } else { t }
}

pub struct Krylov {
    /// |v|.
    length: f64,
    /// Orthonormal rows, and the next one unless there is none.
    basis: Array2<f64>,
    next: Option<Array1<f64>>,
    /// A in that basis is tridiagonal. The last number beside the diagonal leads out of it.
    diagonal: Vec<f64>,
    beside: Vec<f64>,
    modes: Option<Eigen>,
}

impl Krylov {
    pub fn new(v: Array1<f64>) -> Self {
        let length = v.dot(&v).sqrt();
        let (basis, next) = (Array2::zeros((0, v.len())), (length != 0.0).then(|| v / length));
        Self { length, basis, next, diagonal: Vec::new(), beside: Vec::new(), modes: None }
    }

    pub fn size(&self) -> usize {
        self.basis.nrows()
    }

    /// The numbers that it holds.
    pub fn numbers(&self) -> usize {
        self.basis.len()
    }

    /// Adds some vectors, given the product with A. It is false if they are not finite.
    pub fn grow(&mut self, mut product: impl FnMut(ArrayView1<f64>) -> Array1<f64>) -> bool {
        for _ in 0..GROWTH.0.max((GROWTH.1 * self.size() as f64) as usize) {
            let Some(last) = self.next.take() else { break };
            let mut image = product(last.view());
            self.diagonal.push(image.dot(&last));
            self.basis.push_row(last.view()).expect("each vector is as long");
            // Twice is enough: the second pass removes what rounding left of the first.
            for rows in [self.size().saturating_sub(2)..self.size(), 0..self.size()] {
                for known in self.basis.slice_axis(Axis(0), rows.into()).rows() {
                    let overlap = image.dot(&known);
                    image.scaled_add(-overlap, &known);
                }
            }
            let (rest, largest) =
                (image.dot(&image).sqrt(), self.diagonal.iter().fold(0.0, |most, x| x.abs().max(most)));
            let goes_on = rest > EXHAUSTED * largest && self.size() < last.len();
            self.beside.push(if goes_on { rest } else { 0.0 });
            self.next = goes_on.then(|| image / rest);
        }
        let entry = |(i, j): (usize, usize)| match i.checked_sub(j) {
            Some(0) => self.diagonal[i],
            Some(1) => self.beside[j],
            _ => 0.0,
        };
        let is_finite = self.diagonal.iter().all(|x| x.is_finite());
        self.modes =
            is_finite.then(|| Eigen::of(Array2::from_shape_fn((self.size(), self.size()), entry).view())).flatten();
        self.modes.is_some()
    }

    /// The smallest and the largest eigenvalue, of any symmetric A. Each has a distance within which A has one.
    pub fn ends(&self) -> Option<[(f64, f64); 2]> {
        let (Eigen { values, vectors }, last) = (self.modes.as_ref()?, self.size() - 1);
        Some([0, last].map(|mode| (values[mode], (self.beside[last] * vectors[[last, mode]]).abs())))
    }

    /// The part of each mode in a `function` of A times v.
    fn amplitudes(&self, Eigen { values, vectors }: &Eigen, function: impl Fn(f64) -> f64) -> Array1<f64> {
        values.mapv(|rate| function(rate.max(0.0))) * vectors.row(0) * self.length
    }

    fn apply(&self, function: impl Fn(f64) -> f64) -> Array1<f64> {
        let mut x = Array1::zeros(self.basis.ncols());
        if let Some(modes) = &self.modes {
            let coordinates = modes.vectors.dot(&self.amplitudes(modes, function));
            self.basis.rows().into_iter().zip(coordinates).for_each(|(row, factor)| x.scaled_add(factor, &row));
        }
        x
    }

    pub fn at(&self, t: f64) -> Array1<f64> {
        self.apply(|rate| saturating(rate, t))
    }

    /// The mean of x from 0 to t.
    pub fn mean_up_to(&self, t: f64) -> Array1<f64> {
        self.apply(
            |rate| if rate * t > EARLY { (1.0 - saturating(rate, t) / t) / rate } else { t * (0.5 - rate * t / 6.0) },
        )
    }

    /// |v − A·x − x′| at time t.
    pub fn residual(&self, t: f64) -> f64 {
        let Some((modes, beside)) = self.modes.as_ref().zip(self.beside.last()) else { return self.length };
        (beside * modes.vectors.row(self.size() - 1).dot(&self.amplitudes(modes, |rate| saturating(rate, t)))).abs()
    }
}
