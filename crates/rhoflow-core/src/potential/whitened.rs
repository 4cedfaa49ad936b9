//! The potential under a covariance: that of standard normal inputs, for the neurons v = M·w. The force on w is Mᵀ·G.

use super::adapter::Adapter;
use super::force::{Potential, Quadratic};
use super::scheme::Demand;
use crate::model::{Cloud, CloudView, InputRule, Mirror, SCALAR, Samples};
use crate::numerics::linalg::solve_gram;
use crate::numerics::linear_map::LinearMap;
use ndarray::{Array2, ArrayView2, Axis, concatenate, s};
use std::sync::Arc;

#[derive(Clone)]
pub struct Whiten(pub Arc<LinearMap>);

struct Whitened {
    map: Whiten,
    inner: Box<dyn Potential>,
}

/// The same rows of a and b, with new ones of w.
fn with_w(theta: ArrayView2<f64>, change: impl Fn(ArrayView2<f64>) -> Array2<f64>) -> Array2<f64> {
    let (outer, w) = theta.split_at(Axis(0), SCALAR.w);
    concatenate![Axis(0), outer, change(w)].as_standard_layout().into_owned()
}

impl Whiten {
    fn points(&self, theta: ArrayView2<f64>) -> Array2<f64> {
        with_w(theta, |w| self.0.apply(w))
    }

    /// Of neurons with one output.
    pub fn cloud(&self, cloud: CloudView) -> Cloud {
        Cloud { theta: self.points(cloud.theta), mass: cloud.mass.to_vec() }
    }
}

impl Adapter for Whiten {
    fn adapt(&self, inner: Box<dyn Potential>) -> Box<dyn Potential> {
        Box::new(Whitened { map: self.clone(), inner })
    }

    fn demand(&self, inner: Demand, _: f64, _: Option<f64>) -> Demand {
        Demand { work: inner.work + 2.0 * self.0.work(), ..inner }
    }
}

impl Potential for Whitened {
    fn risk(&self, cloud: CloudView) -> f64 {
        self.inner.risk(self.map.cloud(cloud).view())
    }

    fn force(&self, cloud: CloudView, points: Option<ArrayView2<f64>>) -> Array2<f64> {
        let points = points.map(|points| self.map.points(points));
        let force = self.inner.force(self.map.cloud(cloud).view(), points.as_ref().map(|points| points.view()));
        with_w(force.view(), |force| self.map.0.apply_transposed(force))
    }

    fn work(&self, sources: usize, points: usize) -> f64 {
        self.inner.work(sources, points) + (sources + points) as f64 * self.map.0.work()
    }

    fn surcharge(&self) -> f64 {
        self.inner.surcharge()
    }

    fn quadratic(&self, cloud: CloudView) -> Quadratic {
        self.inner.quadratic(self.map.cloud(cloud).view())
    }

    fn is_symmetric(&self, mirror: Mirror) -> bool {
        matches!(*self.map.0, LinearMap::Diagonal(_)) && self.inner.is_symmetric(mirror)
    }

    fn symmetrise(&mut self, mirror: Mirror) {
        self.inner.symmetrise(mirror);
    }

    /// A reduced input (z, q) is Mᵀ times its white one.
    fn predict(&self, cloud: CloudView, inputs: &InputRule) -> Option<Vec<f64>> {
        let blocks = Some(inputs.radii.ncols()).filter(|&blocks| blocks > 0)?;
        let given = concatenate![Axis(1), inputs.samples.x, inputs.radii];
        let map = self.map.0.apply(Array2::eye(given.ncols()).view());
        let white = solve_gram(map.dot(&map.t()).view(), map.dot(&given.t()).view()).reversed_axes();
        let [x, radii] = [s![.., ..-(blocks as isize)], s![.., -(blocks as isize)..]]
            .map(|part| white.slice(part).as_standard_layout().into_owned());
        let samples = Arc::new(Samples { x, y: inputs.samples.y.clone() });
        self.inner.predict(self.map.cloud(cloud).view(), &InputRule { samples, radii, ..inputs.clone() })
    }
}
