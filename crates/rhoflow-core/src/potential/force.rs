//! The risk of a cloud, and the force G = −∇Ψ in its field.

use crate::model::{CloudView, InputRule, Mirror};
use ndarray::{Array2, ArrayView2};

/// A risk takes this share of the work of a force.
pub const RISK_PER_FORCE: f64 = 0.4;

/// The squared loss's risk as a function of c = mass·a, which has a row for each point and a column for each output.
pub enum Quadratic {
    /// |labels − features·c|², and a constant.
    Features { features: Array2<f64>, labels: Array2<f64> },
    /// c·gram·c − 2c·overlaps, and a constant.
    Gram { gram: Array2<f64>, overlaps: Array2<f64> },
}

pub trait Potential: Send + Sync {
    fn risk(&self, cloud: CloudView) -> f64;

    /// G in the field of `cloud`, at `points` or else at the cloud's own, in the same layout.
    fn force(&self, cloud: CloudView, points: Option<ArrayView2<f64>>) -> Array2<f64>;

    /// What the risk is if only the a of `cloud` change. The loss must be the squared one.
    fn quadratic(&self, cloud: CloudView) -> Quadratic;

    /// The work of the force on `points` points from a cloud of `sources`.
    fn work(&self, sources: usize, points: usize) -> f64;

    /// The work so far that [`work`](Self::work) could not foresee: long neurons need many nodes.
    fn surcharge(&self) -> f64 {
        0.0
    }

    /// Whether it knows that every cloud has the risk of its image. A mirror in a negates the labels, and one in s the inputs.
    fn is_symmetric(&self, _mirror: Mirror) -> bool {
        false
    }

    /// From now on the force is that of a cloud and its image together. The potential must be symmetric.
    fn symmetrise(&mut self, _mirror: Mirror) {}

    /// The predictor at `inputs`, where the potential knows a shorter way than summing over the cloud.
    fn predict(&self, _cloud: CloudView, _inputs: &InputRule) -> Option<Vec<f64>> {
        None
    }
}
