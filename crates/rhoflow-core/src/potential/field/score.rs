//! What the predictions on a rule of inputs say: the risk, and the classes.

use super::predictor::Field;
use crate::model::{CloudView, Decision, best};

/// A prediction this near the threshold is on it, but for rounding.
const TIE: f64 = 1e-13;
/// A whole curve of sampled shares stays within this many of their standard errors in about 99 runs of 100.
const STANDARD_ERRORS: f64 = 3.0;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub risk: f64,
    /// The standard error of the risk, if the inputs are independent draws.
    pub standard_error: f64,
}

/// The share of the inputs that are put in the wrong class.
#[derive(Clone, Copy, Debug)]
pub struct Misses {
    pub share: f64,
    pub sampling_error: f64,
}

impl Field {
    pub fn estimate(&self, cloud: CloudView) -> Estimate {
        self.score(&self.predictions(cloud))
    }

    /// The predictions of f = 0.
    pub fn zeros(&self) -> Vec<f64> {
        vec![0.0; self.inputs().samples.y.len()]
    }

    pub fn score(&self, predictions: &[f64]) -> Estimate {
        let (inputs, losses) = (self.inputs(), self.losses(predictions));
        Estimate { risk: inputs.mean(&losses), standard_error: inputs.standard_error(&losses) }
    }

    /// At each input: how far the prediction is on the side of its own class, and among how many classes a tie would be.
    fn margins(&self, predictions: &[f64], decision: Decision) -> impl Iterator<Item = (f64, usize)> {
        let outputs = self.layout.outputs();
        self.inputs().samples.y.chunks(outputs).zip(predictions.chunks(outputs)).map(move |(y, f)| match decision {
            Decision::Threshold(threshold) => ((y[0] - threshold).signum() * (f[0] - threshold), 2),
            Decision::Largest => {
                let own = best(y);
                let leads = (0..outputs).filter(|&other| other != own).map(|other| f[own] - f[other]);
                (leads.clone().fold(f64::INFINITY, f64::min), 1 + leads.filter(|lead| lead.abs() < TIE).count())
            }
        })
    }

    /// How often the class is wrong. A tie is broken at random.
    pub fn misses(&self, predictions: &[f64], decision: Decision) -> Misses {
        let miss = |(margin, tied): (f64, usize)| {
            if margin.abs() < TIE { 1.0 - (tied as f64).recip() } else { f64::from(margin < 0.0) }
        };
        let (inputs, misses) = (self.inputs(), Vec::from_iter(self.margins(predictions, decision).map(miss)));
        // A sample without a miss still allows a few in as many again.
        let unseen = if inputs.is_whole() { 0.0 } else { STANDARD_ERRORS / misses.len() as f64 };
        Misses {
            share: inputs.mean(&misses),
            sampling_error: STANDARD_ERRORS * inputs.standard_error(&misses) + unseen,
        }
    }

    /// The probability of the inputs whose class would change if f were off by this `error`.
    pub fn borderline(&self, predictions: &[f64], decision: Decision, error: f64) -> f64 {
        let is_near = |(margin, _): (f64, usize)| f64::from((TIE..error).contains(&margin.abs()));
        self.inputs().mean(&Vec::from_iter(self.margins(predictions, decision).map(is_near)))
    }
}
