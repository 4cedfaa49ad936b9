//! `train.rate.a = inf`: a minimises R + λ·E a². By the envelope theorem the force on b and w is the usual one at that a.

use super::adapter::Adapter;
use super::force::{Potential, Quadratic};
use super::scheme::Demand;
use crate::model::{Cloud, CloudView};
use crate::numerics::ridge;
use ndarray::{Array2, ArrayView2, Axis, aview1, s};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

/// A point without mass has a = G/λ, where λ is at least this share of the features' mean square.
const LEAST_RIDGE: f64 = 1e-9;
/// The work of solving, in products of the features with each other.
const WORK: f64 = 4.0;

/// With this λ.
#[derive(Clone, Copy)]
pub struct Optimum(pub f64);

struct Optimised {
    optimum: Optimum,
    inner: Box<dyn Potential>,
    /// The work of one solution, which is a surcharge for each.
    each: OnceLock<f64>,
    solutions: AtomicU64,
}

impl Quadratic {
    /// The mean square of a feature.
    fn trace(&self, mass: &[f64]) -> f64 {
        match self {
            Self::Features { features, .. } => features.pow2().sum_axis(Axis(0)).dot(&aview1(mass)),
            Self::Gram { gram, .. } => gram.diag().dot(&aview1(mass)),
        }
    }

    /// The cloud with the best a. In x = √mass·a the penalty is λ|x|².
    fn minimise(&self, cloud: CloudView, decay: f64) -> Cloud {
        let roots = aview1(cloud.mass).sqrt();
        let column = roots.view().insert_axis(Axis(1));
        let x = match self {
            Self::Features { features, labels } => {
                ridge::least_squares((features * &roots).view(), labels.view(), decay)
            }
            Self::Gram { gram, overlaps } => ridge::solve(gram * &roots * column, (overlaps * &column).view(), decay),
        };
        let mut best = cloud.to_cloud();
        best.theta.slice_mut(s![..x.ncols(), ..]).assign(&(x / column).t());
        best
    }

    fn features(&self) -> Option<f64> {
        if let Self::Features { features, .. } = self { Some(features.nrows() as f64) } else { None }
    }

    fn outputs(&self) -> usize {
        let (Self::Features { labels: matrix, .. } | Self::Gram { overlaps: matrix, .. }) = self;
        matrix.ncols()
    }
}

impl Optimum {
    pub fn of(self, potential: &dyn Potential, cloud: CloudView) -> Cloud {
        potential.quadratic(cloud).minimise(cloud, self.0)
    }

    /// The same, and `points` in its field with the a that each would have. They may begin with the cloud's own.
    pub fn with_points(
        self,
        potential: &dyn Potential,
        cloud: CloudView,
        points: ArrayView2<f64>,
    ) -> (Cloud, Array2<f64>) {
        let (quadratic, mut placed) = (potential.quadratic(cloud), points.as_standard_layout().into_owned());
        let (best, decay) = (quadratic.minimise(cloud, self.0), self.0.max(LEAST_RIDGE * quadratic.trace(cloud.mass)));
        let damped = (decay > self.0).then(|| quadratic.minimise(cloud, decay));
        let (force, a) =
            (potential.force(damped.as_ref().unwrap_or(&best).view(), Some(points)), s![..quadratic.outputs(), ..]);
        placed.slice_mut(a).assign(&(&force.slice(a) / decay.max(f64::MIN_POSITIVE)));
        let own = s![.., ..best.count().min(points.ncols())];
        if points.slice(own) == cloud.theta {
            placed.slice_mut(own).assign(&best.theta);
        }
        (best, placed)
    }

    /// The work of solving for so many points, with so many features if there are any.
    pub fn work(count: f64, features: Option<f64>) -> f64 {
        let features = features.unwrap_or(count);
        count * features * (WORK * count.min(features) + 100.0)
    }
}

impl Adapter for Optimum {
    fn adapt(&self, inner: Box<dyn Potential>) -> Box<dyn Potential> {
        Box::new(Optimised { optimum: *self, inner, each: OnceLock::new(), solutions: AtomicU64::new(0) })
    }

    fn demand(&self, inner: Demand, count: f64, features: Option<f64>) -> Demand {
        let numbers = inner.numbers + count * features.unwrap_or(count);
        Demand { work: 2.0 * inner.work + Self::work(count, features) / count, numbers }
    }
}

impl Potential for Optimised {
    fn risk(&self, cloud: CloudView) -> f64 {
        self.inner.risk(self.optimum.of(&*self.inner, cloud).view())
    }

    fn force(&self, cloud: CloudView, points: Option<ArrayView2<f64>>) -> Array2<f64> {
        self.solutions.fetch_add(1, Ordering::Relaxed);
        self.each.get_or_init(|| Optimum::work(cloud.mass.len() as f64, self.inner.quadratic(cloud).features()));
        let Some(points) = points else { return self.inner.force(self.optimum.of(&*self.inner, cloud).view(), None) };
        let (best, placed) = self.optimum.with_points(&*self.inner, cloud, points);
        self.inner.force(best.view(), Some(placed.view()))
    }

    fn quadratic(&self, cloud: CloudView) -> Quadratic {
        self.inner.quadratic(cloud)
    }

    fn work(&self, sources: usize, points: usize) -> f64 {
        2.0 * self.inner.work(sources, points)
    }

    fn surcharge(&self) -> f64 {
        self.inner.surcharge()
            + self.each.get().map_or(0.0, |each| each * self.solutions.load(Ordering::Relaxed) as f64)
    }
}
