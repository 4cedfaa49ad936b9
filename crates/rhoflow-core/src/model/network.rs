//! A network's weights, as users store them.

use super::{Cloud, SCALAR};
use ndarray::{Array1, Array2, ArrayView2, s};
use serde::{Deserialize, Serialize};

/// f(x) = (1/N) Σᵢ α·aᵢ·σ(wᵢ·x + bᵢ), with a row of `w` for each neuron.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    pub a: Array1<f64>,
    pub b: Option<Array1<f64>>,
    pub w: Array2<f64>,
}

impl Network {
    /// The network whose neurons are the columns of `theta`.
    pub fn from_columns(theta: ArrayView2<f64>, bias: bool) -> Self {
        let w = theta.slice(s![SCALAR.w.., ..]).t().as_standard_layout().into_owned();
        Self { a: theta.row(SCALAR.a).to_owned(), b: bias.then(|| theta.row(SCALAR.b).to_owned()), w }
    }

    pub fn cloud(&self) -> Cloud {
        let mut theta = Array2::zeros((SCALAR.w + self.w.ncols(), self.a.len()));
        theta.row_mut(SCALAR.a).assign(&self.a);
        if let Some(b) = &self.b {
            theta.row_mut(SCALAR.b).assign(b);
        }
        theta.slice_mut(s![SCALAR.w.., ..]).assign(&self.w.t());
        Cloud::uniform(theta)
    }
}
