//! The tangent model on a potential that has no inputs to hold it on, for the squared loss.
//!
//! The force is linear in its sources, so that of f₀ + ∇f₀·δ comes from the networks θ₀ ± εδ. The risk is quadratic in δ, and
//! so is R₀ − δ·(G₀ + G).

use super::adapter::Adapter;
use super::force::{Potential, Quadratic};
use super::scheme::Demand;
use crate::model::{Cloud, CloudView, SCALAR};
use crate::numerics::linalg::column_squares;
use crate::refine::Accuracy;
use ndarray::{Array2, ArrayView2, Axis, aview1, s};

/// |εδ| as a share of the neurons' size. Its square, and rounding divided by it, are both near the second number, which is
/// asked of the potential too.
const NUDGE: f64 = 1e-5;
const ACCURACY: f64 = 1e-10;

#[derive(Clone)]
pub struct Linearize;

struct Tangent(Box<dyn Potential>);

/// What a linear function of a network with one output is at the start of a tangent model's `cloud`, and for that model.
pub fn to_first_order(cloud: CloudView, function: impl Fn(CloudView) -> Array2<f64>) -> [Array2<f64>; 2] {
    let [now, origin] = cloud.now_and_origin();
    let size = |rows: ArrayView2<f64>| aview1(&column_squares(rows)).dot(&aview1(cloud.mass)).sqrt();
    let change = &now.theta - &origin.theta;
    let (inner, moved) = (size(origin.theta.slice(s![SCALAR.b.., ..])), size(change.view()));
    let epsilon = if moved > 0.0 { NUDGE * if inner > 0.0 { inner } else { 1.0 } / moved } else { 1.0 };
    let [ahead, behind] = [epsilon, -epsilon]
        .map(|step| function(Cloud { theta: &change * step + origin.theta, mass: cloud.mass.to_vec() }.view()));
    let at_start = (&ahead + &behind) * 0.5;
    let linear = (ahead - behind) / (2.0 * epsilon) + &at_start;
    [at_start, linear]
}

impl Adapter for Linearize {
    fn adapt(&self, potential: Box<dyn Potential>) -> Box<dyn Potential> {
        Box::new(Tangent(potential))
    }

    fn demand(&self, inner: Demand, _: f64, _: Option<f64>) -> Demand {
        Demand { work: 3.0 * inner.work, ..inner }
    }

    fn accuracy(&self, accuracy: Accuracy) -> Accuracy {
        Accuracy::new(accuracy.tolerance.min(ACCURACY))
    }
}

impl Tangent {
    /// G₀ and G, on points that have their origins too.
    fn forces(&self, cloud: CloudView, points: ArrayView2<f64>) -> [Array2<f64>; 2] {
        let origins = points.slice(s![points.nrows() / 2.., ..]);
        to_first_order(cloud, |network| self.0.force(network, Some(origins)))
    }
}

impl Potential for Tangent {
    fn risk(&self, cloud: CloudView) -> f64 {
        let ([now, origin], [first, force]) = (cloud.now_and_origin(), self.forces(cloud, cloud.theta));
        let fall = ((&now.theta - &origin.theta) * (first + force)).sum_axis(Axis(0)).dot(&aview1(cloud.mass));
        (self.0.risk(origin) - fall).max(0.0)
    }

    fn force(&self, cloud: CloudView, points: Option<ArrayView2<f64>>) -> Array2<f64> {
        let [_, force] = self.forces(cloud, points.map_or(cloud.theta.reborrow(), ArrayView2::reborrow));
        force
    }

    /// The features are those of the start. What the movement of b and w adds to f is taken from the labels.
    fn quadratic(&self, cloud: CloudView) -> Quadratic {
        let mut silent = cloud.to_cloud();
        silent.theta.row_mut(SCALAR.a).fill(0.0);
        let combined = |network: CloudView| match self.0.quadratic(network) {
            Quadratic::Features { features: matrix, .. } | Quadratic::Gram { gram: matrix, .. } => {
                matrix.dot(&(&network.theta.row(SCALAR.a) * &aview1(network.mass))).insert_axis(Axis(1))
            }
        };
        match self.0.quadratic(cloud.now_and_origin()[1]) {
            Quadratic::Features { features, labels } => {
                Quadratic::Features { features, labels: labels - &to_first_order(silent.view(), combined)[1] }
            }
            Quadratic::Gram { gram, .. } => {
                let overlaps = self.force(silent.view(), None).row(SCALAR.a).to_owned().insert_axis(Axis(1));
                Quadratic::Gram { gram, overlaps }
            }
        }
    }

    fn work(&self, sources: usize, points: usize) -> f64 {
        3.0 * self.0.work(sources, points)
    }

    fn surcharge(&self) -> f64 {
        self.0.surcharge()
    }
}
