//! What a trainer gives, whatever its precision.

use crate::model::Cloud;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

/// Gives G on the neurons of a cloud: full-batch descent takes it in the place of samples.
pub type ExactForce<'a> = &'a (dyn Fn(&Cloud) -> Array2<f64> + Sync);

/// The network after some steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Iterate {
    pub steps: u64,
    pub neurons: Cloud,
    /// On a sphere: for each neuron, the sum over steps of the fraction by which |w| had grown before it was rescaled.
    pub overshoot: Vec<f64>,
    /// With temperature: the sum of each neuron's noise, before any projection.
    pub noise: Option<Array2<f64>>,
    /// What momentum or Adam remember: the rows of a neuron, once for each number that they keep.
    #[serde(default)]
    pub memory: Option<Array2<f64>>,
    #[serde(default)]
    pub widening: Widening,
    /// In a later stage: each |w|² at its beginning, which a sphere keeps.
    #[serde(default)]
    pub squares: Option<Vec<f64>>,
}

impl Iterate {
    /// Of neurons that no optimiser has touched.
    pub fn of(steps: u64, neurons: Cloud) -> Self {
        let (overshoot, widening) = (vec![0.0; neurons.count()], Widening::default());
        Self { steps, neurons, overshoot, noise: None, memory: None, widening, squares: None }
    }
}

/// Where a run in f32 has taken steps in f64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Widening {
    /// Whether it does so now.
    pub is_on: bool,
    pub steps: u64,
}

pub trait Trainer: Send {
    /// The steps taken.
    fn steps(&self) -> u64;

    /// The network after `steps` steps, which must not be before those taken. It takes the whole blocks on the way.
    fn at(&mut self, steps: u64) -> Iterate;

    /// Takes as many whole blocks as fit within `steps` steps in all. It gives up a step of a large batch when cancelled.
    fn advance(&mut self, steps: u64);

    /// The steps in a block.
    fn block(&self) -> u64;

    fn is_finite(&self) -> bool;
}
