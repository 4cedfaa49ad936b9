//! Weighted points: a network, its twins, quadrature particles and grid cells are all clouds.

use super::Layout;
use ndarray::{Array2, ArrayView2, Axis, s};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cloud {
    /// A row for each coordinate and a column for each point, so that points lie along the SIMD lanes.
    pub theta: Array2<f64>,
    pub mass: Vec<f64>,
}

/// A borrowed [`Cloud`].
#[derive(Clone, Copy)]
pub struct CloudView<'a> {
    pub theta: ArrayView2<'a, f64>,
    pub mass: &'a [f64],
}

impl<'a> CloudView<'a> {
    /// A cloud of the tangent model: each point has its rows, and then those that it started with.
    pub fn with_origin(self, origin: ArrayView2<f64>) -> Cloud {
        let theta = ndarray::concatenate![Axis(0), self.theta, origin];
        Cloud { theta: theta.as_standard_layout().into_owned(), mass: self.mass.to_vec() }
    }

    /// The points of such a cloud now, and at the start.
    pub fn now_and_origin(self) -> [Self; 2] {
        <[_; 2]>::from(self.theta.split_at(Axis(0), self.theta.nrows() / 2)).map(|theta| Self { theta, ..self })
    }

    pub fn to_cloud(self) -> Cloud {
        Cloud { theta: self.theta.as_standard_layout().into_owned(), mass: self.mass.to_vec() }
    }

    /// The points with these numbers, each with a new mass.
    pub fn pick(self, points: impl Iterator<Item = (usize, f64)>) -> Cloud {
        let (kept, mass): (Vec<usize>, Vec<f64>) = points.unzip();
        let entry = |(row, i): (usize, usize)| self.theta[[row, kept[i]]];
        Cloud { theta: Array2::from_shape_fn((self.theta.nrows(), kept.len()), entry), mass }
    }
}

impl Cloud {
    pub fn view(&self) -> CloudView<'_> {
        CloudView { theta: self.theta.view(), mass: &self.mass }
    }

    /// Points of equal mass.
    pub fn uniform(theta: Array2<f64>) -> Self {
        Self { mass: vec![1.0 / theta.ncols() as f64; theta.ncols()], theta }
    }

    pub fn count(&self) -> usize {
        self.mass.len()
    }

    pub fn w(&self, layout: Layout) -> ArrayView2<'_, f64> {
        self.theta.slice(s![layout.w.., ..])
    }

    /// The points whose mass is at least `least`.
    pub fn without_below(&self, least: f64) -> std::borrow::Cow<'_, Self> {
        let kept = self.mass.iter().copied().enumerate().filter(|&(_, mass)| mass >= least);
        if kept.clone().count() == self.count() {
            return std::borrow::Cow::Borrowed(self);
        }
        std::borrow::Cow::Owned(self.view().pick(kept))
    }

    /// The mean over the points of their `values`.
    pub fn mean(&self, values: &[f64]) -> f64 {
        self.mass.iter().zip(values).map(|(mass, value)| mass * value).sum()
    }
}
