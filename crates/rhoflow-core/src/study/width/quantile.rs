//! What the largest distance of a run stays below.

use super::policy::{OUTLIER, SAFE_MARGIN};
use crate::stats::{mean, normal_quantile, spread};

/// Estimates what an error stays below, with some probability.
#[derive(Clone, Copy)]
pub struct Quantile {
    probability: f64,
    /// Of the standard normal law.
    normal: f64,
}

impl Quantile {
    pub fn new(probability: f64) -> Self {
        Self { probability, normal: normal_quantile(probability) }
    }

    /// The square root of the largest |Gaussian| is close to normal, which steadies an estimate from few seeds. It is
    /// raised by `margin` standard deviations, and the plain quantile guards against a heavier tail.
    fn raised(self, errors: &[f64], margin: f64) -> f64 {
        let mut roots: Vec<f64> = errors.iter().map(|error| error.sqrt()).collect();
        roots.sort_by(f64::total_cmp);
        let plain = roots[(self.probability * roots.len() as f64).ceil() as usize - 1];
        // A rare run that blows up is one failure, however far it goes.
        roots.iter_mut().for_each(|root| *root = root.min(OUTLIER * plain));
        let deviation = (spread(&roots) / (roots.len() - 1) as f64).sqrt();
        (mean(&roots) + (self.normal + margin) * deviation).max(plain).powi(2)
    }

    pub fn of(self, errors: &[f64]) -> f64 {
        self.raised(errors, 0.0)
    }

    /// On the safe side: by a margin, and by the standard error that `seeds` seeds leave.
    pub fn safely(self, errors: &[f64], seeds: usize) -> f64 {
        self.raised(errors, SAFE_MARGIN + ((1.0 + 0.5 * self.normal.powi(2)) / seeds as f64).sqrt())
    }
}
