//! Dᵢⱼ = aᵢaⱼ·E[e²·σ′ᵢσ′ⱼ·|x|²/d] for the part of x in each block. A unit of time adds 4γ(ξηα)²·D to the products of w.

use crate::model::CloudView;
use ndarray::{Array1, Array2, ArrayView2};

pub trait StepNoise: Send + Sync {
    fn covariance(&self, cloud: CloudView) -> Covariance;

    /// Its work, with that of one product.
    fn work(&self, count: usize) -> f64;
}

pub struct Covariance {
    /// Between two different neurons.
    pub(super) between: Between,
    /// For each block, Dᵢᵢ of a neuron with itself.
    pub own: Vec<Array1<f64>>,
}

pub(super) enum Between {
    /// For one block.
    Matrix(Array2<f64>),
    /// a·σ′ with a row for each input, and for each block the inputs' weights.
    Sum(Array2<f64>, Vec<Array1<f64>>),
}

impl Covariance {
    /// `rows`·D in a block.
    pub fn times(&self, block: usize, rows: ArrayView2<f64>) -> Array2<f64> {
        match &self.between {
            Between::Matrix(matrix) => rows.dot(matrix),
            Between::Sum(slopes, weights) => (rows.dot(&slopes.t()) * &weights[block]).dot(slopes),
        }
    }
}
