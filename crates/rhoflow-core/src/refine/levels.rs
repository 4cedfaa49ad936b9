//! The ways in which a solution can be made finer, and how fine it is in each.

use super::policy;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// One way in which a solution can be made finer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Axis {
    Time,
    /// The nodes of one variable of the initial law.
    Start(usize),
    /// The number of sampled particles.
    Particles,
    /// The highest Hermite degree, and the highest power of r̂.
    Degree,
    Order,
    /// The nodes of the activation's Hermite coefficients.
    Bandwidth,
    /// The nodes in z, in q and in u.
    Inputs,
    Radii,
    Cosines,
    /// The number of sampled inputs.
    Samples,
    /// A grid's cells, its extent, and the nodes that its field is interpolated from.
    Cells,
    Domain,
    Nodes,
    /// How often a noisy flow halves each interval, for its twins' sake.
    Halvings,
    /// With finite steps: the directions that neurons share, and the inputs that the noise is sampled on.
    Rank,
    Noise,
}

impl Axis {
    /// Whether each level draws afresh, so that two levels may agree by luck.
    pub fn is_random(self) -> bool {
        matches!(self, Self::Particles | Self::Samples | Self::Noise)
    }

    /// A change below this share of the one before is chance. Extrapolated cells are of fourth order at best.
    pub fn fastest_fall(self) -> f64 {
        if self == Self::Cells { policy::GROWTH.powi(-4) } else { 0.0 }
    }

    /// The lowest level at which a search may begin, if it cannot afford level 0.
    pub fn roughest(self) -> i32 {
        match self {
            Self::Samples => -4,
            Self::Particles | Self::Noise => -3,
            Self::Start(_) | Self::Inputs | Self::Radii | Self::Cosines => -2,
            Self::Time => -1,
            _ => 0,
        }
    }

    /// In words, given the names of a particle's `variables`.
    pub fn describe(self, variables: &[String]) -> String {
        let words = match self {
            Self::Start(row) => return format!("the nodes in {}", variables.get(row).map_or("w", String::as_str)),
            Self::Cells => "the size of the cells",
            Self::Domain => "the extent of the grid",
            Self::Nodes => "the nodes of the field",
            Self::Time | Self::Halvings => "the time steps",
            Self::Particles => "the number of particles",
            Self::Degree | Self::Order => "the highest Hermite degree",
            Self::Bandwidth | Self::Cosines => "the quadrature of the activation",
            Self::Inputs | Self::Radii => "the quadrature of the inputs",
            Self::Samples | Self::Noise => "the number of sampled inputs",
            Self::Rank => "the directions that the neurons share",
        };
        words.to_owned()
    }
}

/// The level of each axis; 0 unless set.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Levels(BTreeMap<Axis, i32>);

impl Levels {
    pub fn of(&self, axis: Axis) -> i32 {
        self.0.get(&axis).copied().unwrap_or(0)
    }

    pub fn moved(&self, axis: Axis, by: i32) -> Self {
        let mut levels = self.clone();
        levels.0.insert(axis, self.of(axis) + by);
        levels.0.retain(|_, level| *level != 0);
        levels
    }

    /// The same with `axis` at this level.
    pub fn with(&self, axis: Axis, level: i32) -> Self {
        self.moved(axis, level - self.of(axis))
    }

    /// `first`, grown by about √2 and by at least `grain` for each level of `axis`, in multiples of `grain`.
    pub fn count(&self, axis: Axis, first: usize, grain: usize) -> usize {
        let times = |count: usize, factor: f64| (factor * count as f64 / grain as f64).round() as usize * grain;
        let shrunk = |count: usize, _| times(count, policy::GROWTH.recip()).min(count.saturating_sub(grain)).max(grain);
        let first = (self.of(axis)..0).fold(first, shrunk);
        (0..self.of(axis)).fold(first, |count, _| times(count, policy::GROWTH).max(count + grain))
    }
}

/// What a tolerance lets every level leave out.
#[derive(Clone, Copy)]
pub struct Accuracy {
    pub tolerance: f64,
}

impl Accuracy {
    pub fn new(tolerance: f64) -> Self {
        Self { tolerance: tolerance.clamp(policy::ACCURACIES.0, policy::ACCURACIES.1) }
    }

    /// The standard deviations that a rule covers. They grow with its level, so that refining shows what is left out.
    pub fn reach(self, level: i32) -> f64 {
        let levels = f64::from(level.min(policy::LAST_GROWING_LEVEL));
        (-2.0 * self.tolerance.ln()).sqrt() + policy::SPARE_REACH + policy::REACH_PER_LEVEL * levels
    }

    pub fn negligible_mass(self) -> f64 {
        self.tolerance / policy::TOLERANCE_PER_MASS
    }
}
