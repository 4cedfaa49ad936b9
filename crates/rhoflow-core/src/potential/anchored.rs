//! The tangent model's potential for solvers, whose points do not hold their own origins.

use super::adapter::Adapter;
use super::force::{Potential, Quadratic};
use super::scheme::Demand;
use crate::model::{Cloud, CloudView};
use ndarray::{Array2, ArrayView2, s};
use std::sync::Arc;

/// The start of each particle, and then of each tracer.
#[derive(Clone)]
pub struct Origins(pub Arc<Array2<f64>>);

struct Anchored {
    origins: Origins,
    inner: Box<dyn Potential>,
}

impl Origins {
    /// The first points with their origins, unless they have them.
    pub fn behind(&self, cloud: CloudView) -> Cloud {
        let has_them = cloud.theta.nrows() > self.0.nrows();
        if has_them { cloud.to_cloud() } else { cloud.with_origin(self.0.slice(s![.., ..cloud.theta.ncols()])) }
    }
}

impl Adapter for Origins {
    fn adapt(&self, inner: Box<dyn Potential>) -> Box<dyn Potential> {
        Box::new(Anchored { origins: self.clone(), inner })
    }

    fn demand(&self, inner: Demand, _: f64, _: Option<f64>) -> Demand {
        inner
    }
}

impl Potential for Anchored {
    fn risk(&self, cloud: CloudView) -> f64 {
        self.inner.risk(self.origins.behind(cloud).view())
    }

    fn force(&self, cloud: CloudView, points: Option<ArrayView2<f64>>) -> Array2<f64> {
        let points = points.map(|theta| self.origins.behind(CloudView { theta: theta.reborrow(), mass: &[] }).theta);
        self.inner.force(self.origins.behind(cloud).view(), points.as_ref().map(|points| points.view()))
    }

    fn quadratic(&self, cloud: CloudView) -> Quadratic {
        self.inner.quadratic(self.origins.behind(cloud).view())
    }

    fn work(&self, sources: usize, points: usize) -> f64 {
        self.inner.work(sources, points)
    }

    fn surcharge(&self) -> f64 {
        self.inner.surcharge()
    }
}
