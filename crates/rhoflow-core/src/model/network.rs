//! A network's weights, as users store them.

use super::{Cloud, Layout};
use ndarray::{Array1, Array2, ArrayView2, s};
use serde::{Deserialize, Serialize};

/// f(x) = (1/N) Σᵢ α·aᵢ·σ(wᵢ·x + bᵢ). `a` and `w` have a row for each neuron, and `a` a column for each output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    pub a: Array2<f64>,
    pub b: Option<Array1<f64>>,
    pub w: Array2<f64>,
}

impl Network {
    /// With one output.
    pub fn scalar(a: Array1<f64>, b: Option<Array1<f64>>, w: Array2<f64>) -> Self {
        Self { a: a.insert_axis(ndarray::Axis(1)), b, w }
    }

    /// The network whose neurons are the columns of `theta`.
    pub fn from_columns(theta: ArrayView2<f64>, layout: Layout, bias: bool) -> Self {
        let [a, _, w] =
            layout.layers(theta.nrows()).map(|rows| theta.slice(s![rows, ..]).t().as_standard_layout().into_owned());
        Self { a, b: bias.then(|| theta.row(layout.b).to_owned()), w }
    }

    pub fn layout(&self) -> Layout {
        Layout::with_outputs(self.a.ncols())
    }

    pub fn width(&self) -> usize {
        self.a.nrows()
    }

    pub fn cloud(&self) -> Cloud {
        let layout = self.layout();
        let mut theta = Array2::zeros((layout.w + self.w.ncols(), self.width()));
        theta.slice_mut(s![layout.a..layout.b, ..]).assign(&self.a.t());
        if let Some(b) = &self.b {
            theta.row_mut(layout.b).assign(b);
        }
        theta.slice_mut(s![layout.w.., ..]).assign(&self.w.t());
        Cloud::uniform(theta)
    }
}
