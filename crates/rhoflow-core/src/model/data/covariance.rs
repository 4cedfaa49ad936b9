//! The covariance Σ of Gaussian inputs: a spectrum along the coordinates, or a matrix.

use crate::Refusal;
use crate::numerics::decomposition::Eigen;
use crate::numerics::linear_map::LinearMap;
use crate::numerics::random::{Stream, fill_normal};
use crate::numerics::real::Real;
use ndarray::{Array1, Array2, ArrayView2, s};
use std::sync::Arc;

/// Numbers that differ by less than this share of a matrix's largest are equal, but for the rounding of f64 and of f32.
const ROUNDING: f64 = 1e-11;
const SINGLE_ROUNDING: f64 = 1e-6;

#[derive(Debug)]
pub struct Covariance {
    eigenvalues: Array1<f64>,
    /// The eigenvectors as rows, unless they are the coordinates.
    rotation: Option<Arc<Array2<f64>>>,
    /// Σ^½.
    root: Arc<LinearMap>,
}

fn refusal(message: String, remedy: &str) -> Refusal {
    Refusal::new("data.covariance", message, remedy)
}

impl Covariance {
    /// With this variance in each coordinate.
    pub fn spectrum(eigenvalues: Array1<f64>) -> Result<Self, Refusal> {
        if let Some((index, value)) =
            eigenvalues.indexed_iter().find(|(_, value)| !(0.0..f64::INFINITY).contains(*value))
        {
            let message = format!("eigenvalue {} is {value}", index + 1);
            return Err(refusal(message, "each is a variance, and must be finite and not negative"));
        }
        if eigenvalues.iter().all(|&value| value == 0.0) {
            return Err(refusal("every eigenvalue is 0".into(), "give some coordinate a positive variance"));
        }
        Ok(Self { root: Arc::new(LinearMap::Diagonal(eigenvalues.sqrt())), eigenvalues, rotation: None })
    }

    /// From a square matrix of finite numbers.
    pub fn matrix(matrix: ArrayView2<f64>) -> Result<Self, Refusal> {
        let largest = matrix.fold(0.0, |largest, x| x.abs().max(largest));
        let is_askew = |&((i, j), x): &((usize, usize), &f64)| (x - matrix[[j, i]]).abs() > SINGLE_ROUNDING * largest;
        if let Some(((i, j), x)) = matrix.indexed_iter().find(is_askew) {
            let message =
                format!("the matrix is not symmetric: [{i}, {j}] is {x}, but [{j}, {i}] is {}", matrix[[j, i]]);
            return Err(refusal(message, "give Σ itself, and not a factor of it"));
        }
        let symmetric = match LinearMap::of((&matrix + &matrix.t()) * 0.5) {
            LinearMap::Diagonal(variances) if variances.iter().all(|&x| x >= 0.0) => return Self::spectrum(variances),
            LinearMap::Diagonal(variances) => Array2::from_diag(&variances),
            LinearMap::Dense(symmetric) => symmetric,
        };
        let Eigen { mut values, vectors } = Eigen::of(symmetric.view()).expect("the matrix is finite");
        let top = values[values.len() - 1];
        if values[0] < -SINGLE_ROUNDING * top.abs() {
            let message = format!("the matrix is not positive: it has the eigenvalue {:.3e}", values[0]);
            return Err(refusal(message, "a covariance has no negative eigenvalue"));
        }
        let mut last = 0.0;
        for value in &mut values {
            last = if *value - last > ROUNDING * top { *value } else { last };
            *value = last;
        }
        let root = Arc::new(LinearMap::Dense((&vectors * &values.sqrt()).dot(&vectors.t())));
        Ok(Self { eigenvalues: values, rotation: Some(Arc::new(vectors.reversed_axes())), root })
    }

    pub fn eigenvalues(&self) -> &Array1<f64> {
        &self.eigenvalues
    }

    pub(super) fn rotation(&self) -> Option<&Arc<Array2<f64>>> {
        self.rotation.as_ref()
    }

    pub fn root(&self) -> &Arc<LinearMap> {
        &self.root
    }

    /// These `rows` times Σ^½. Both may be shorter than an input: the rest is zero.
    pub(super) fn stretch(&self, rows: ArrayView2<f64>) -> Array2<f64> {
        match &*self.root {
            LinearMap::Diagonal(deviations) => &rows * &deviations.slice(s![..rows.ncols()]),
            LinearMap::Dense(root) => rows.dot(&root.slice(s![..rows.ncols(), ..])),
        }
    }

    pub(super) fn draw<T: Real>(&self, random: &mut Stream, x: &mut [T]) {
        fill_normal(random, 1.0, x);
        match &*self.root {
            LinearMap::Diagonal(deviations) => {
                let deviations = deviations.as_slice().expect("it owns them");
                x.iter_mut().zip(deviations).for_each(|(x, &deviation)| *x *= T::of(deviation));
            }
            LinearMap::Dense(root) => {
                let white = Array1::from_iter(x.iter().map(|x| x.wide()));
                x.iter_mut().zip(root.rows()).for_each(|(x, row)| *x = T::of(row.dot(&white)));
            }
        }
    }
}

/// The `axes` that have the same `key`, in the order of their first. `None` if there are more than `most` such groups.
pub(super) fn group<K: PartialEq>(
    axes: impl Iterator<Item = usize>,
    key: impl Fn(usize) -> K,
    most: usize,
) -> Option<Vec<Vec<usize>>> {
    let mut groups: Vec<(K, Vec<usize>)> = Vec::new();
    for (axis, own) in axes.map(|axis| (axis, key(axis))) {
        match groups.iter().position(|(known, _)| *known == own) {
            Some(place) => groups[place].1.push(axis),
            None if groups.len() == most => return None,
            None => groups.push((own, vec![axis])),
        }
    }
    Some(groups.into_iter().map(|(_, axes)| axes).collect())
}
