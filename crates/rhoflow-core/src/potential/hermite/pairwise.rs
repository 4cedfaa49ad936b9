//! The potential as a sum over pairs of neurons: quadratic in their number, but for any dimension and any teacher.

use super::kernel::Kernel;
use super::projection::Coefficients;
use super::sources::Sources;
use super::{Expansion, Spectra};
use crate::model::{Cloud, CloudView, SCALAR, Space};
use crate::numerics::elementary::at_least;
use crate::numerics::lanes::LANES;
use crate::numerics::rule::Rule;
use crate::potential::{Potential, Quadratic};
use ndarray::{Array2, ArrayView2, Axis};

/// Neurons in their own field take this share of the work, since each pair meets once.
pub const MUTUAL_SHARE: f64 = 0.55;

pub struct Pairwise {
    pub kernel: Kernel,
    pub alpha: f64,
    /// The rows of w, or of (s, r).
    pub dim: usize,
    /// In reduced coordinates: the rule for the cosine u between orthogonal parts, in ρ = ŝ·ŝ′ + r̂r̂′u.
    pub cosine: Option<Rule>,
    pub target: TargetTerm,
    /// E y².
    pub energy: f64,
}

/// The target, as the neurons meet it.
pub enum TargetTerm {
    /// Its neurons, in the same coordinates as the students'.
    Teacher(Sources),
    Expanded(Box<TargetPart>),
}

/// The overlap of neurons with a target, through its coefficients.
pub struct TargetPart {
    expansion: Expansion,
    coefficients: Vec<f64>,
    /// How neurons reduce, if they are in the full space.
    space: Option<Space>,
}

impl TargetPart {
    pub fn new(spectra: Spectra, alpha: f64, target: &Coefficients, space: Option<Space>) -> Self {
        let k = target.variables();
        let present = target.values.iter().filter(|(_, phi)| **phi != 0.0);
        let expansion = Expansion::covering(spectra, alpha, k + 1, present.map(|(index, _)| index));
        let mut coefficients = Vec::new();
        expansion.for_each_index(|index| coefficients.push(target.of(&index[..k])));
        Self { expansion, coefficients, space }
    }

    /// E[y·∇σ*].
    fn force(&self, theta: ArrayView2<f64>) -> Array2<f64> {
        match &self.space {
            Some(space) => {
                space.lift(self.expansion.force(&self.coefficients, space.reduce(theta).view(), None).view(), theta)
            }
            None => self.expansion.force(&self.coefficients, theta, None),
        }
    }

    /// E[y·f].
    fn overlap(&self, cloud: CloudView) -> f64 {
        let reduced = self.space.as_ref().map(|space| space.reduce(cloud.theta));
        let theta = reduced.as_ref().map_or(cloud.theta.reborrow(), |reduced| reduced.view());
        let moments = self.expansion.sum(CloudView { theta, mass: cloud.mass }, false).moments;
        moments.iter().zip(&self.coefficients).map(|(moment, phi)| moment * phi).sum()
    }
}

impl Pairwise {
    /// E[y·∇σ*].
    fn of_target(&self, theta: ArrayView2<f64>) -> Array2<f64> {
        match &self.target {
            TargetTerm::Teacher(teacher) => self.kernel.force(theta, self.alpha, teacher, false),
            TargetTerm::Expanded(target) => target.force(theta),
        }
    }

    /// Whether the sources are the neurons themselves, one for one.
    fn has_one_copy(&self) -> bool {
        self.cosine.as_ref().is_none_or(|rule| rule.count() == 1)
    }
}

impl Potential for Pairwise {
    fn risk(&self, cloud: CloudView) -> f64 {
        let sources = self.kernel.sources(cloud, self.alpha, self.cosine.as_ref());
        let own = self.alpha * self.kernel.overlap(cloud, &sources, self.has_one_copy());
        let target = match &self.target {
            TargetTerm::Teacher(teacher) => self.alpha * self.kernel.overlap(cloud, teacher, false),
            TargetTerm::Expanded(target) => target.overlap(cloud),
        };
        at_least(self.energy - 2.0 * target + own, 0.0)
    }

    fn force(&self, cloud: CloudView, points: Option<ArrayView2<f64>>) -> Array2<f64> {
        let own = self.kernel.sources(cloud, -self.alpha, self.cosine.as_ref());
        let theta = points.map_or(cloud.theta.reborrow(), ArrayView2::reborrow);

        self.kernel.force(theta, self.alpha, &own, points.is_none() && self.has_one_copy()) + self.of_target(theta)
    }

    fn quadratic(&self, cloud: CloudView) -> Quadratic {
        let (count, mut alone) = (cloud.mass.len(), Cloud { mass: vec![1.0; cloud.mass.len()], ..cloud.to_cloud() });
        alone.theta.row_mut(SCALAR.a).fill(1.0);
        let sources = self.kernel.sources(alone.view(), self.alpha * self.alpha, self.cosine.as_ref());
        let by_copy = self.kernel.matrix(cloud.theta, &sources);
        let by_copy =
            by_copy.into_shape_with_order((count, sources.count() / count, count)).expect("copies stand together");
        let overlaps = self.of_target(cloud.theta).row(SCALAR.a).to_owned().insert_axis(Axis(1));
        Quadratic::Gram { gram: by_copy.sum_axis(Axis(1)), overlaps }
    }

    fn surcharge(&self) -> f64 {
        1.5 * self.kernel.surcharge()
    }

    fn work(&self, sources: usize, points: usize) -> f64 {
        let pair = self.kernel.pair_work(self.dim);
        let target = match &self.target {
            TargetTerm::Teacher(teacher) => teacher.count() as f64 * pair,
            TargetTerm::Expanded(target) => target.expansion.work() + 60.0 * self.dim as f64,
        };
        let is_mutual = sources == points && self.has_one_copy() && matches!(self.kernel, Kernel::Closed(_));
        let share = if is_mutual { MUTUAL_SHARE } else { 1.0 };
        let sources = share * (sources * self.cosine.as_ref().map_or(1, Rule::count)) as f64;
        points.max(LANES) as f64 * (sources * pair + target + 2.0 * self.kernel.neuron_work(self.dim))
    }
}
