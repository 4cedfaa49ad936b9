//! The loss ℓ(y, f) of a prediction. With several outputs, the numbers of one input stand together.

use crate::numerics::elementary::{sigmoid, softplus};
use crate::numerics::real::Real;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Loss {
    /// |y − f|², with no ½.
    #[default]
    Squared,
    /// log(1 + e^(−y·f)), for labels ±1.
    Logistic,
    /// log Σ e^f − y·f, where y holds the probability of each class.
    CrossEntropy,
}

/// How a prediction names a class.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    /// By its side of the value midway between the two labels.
    Threshold(f64),
    /// By its largest output.
    Largest,
}

impl Loss {
    /// Of one output. The cross-entropy of a single class is 0.
    #[inline(always)]
    pub fn value(self, y: f64, f: f64) -> f64 {
        match self {
            Self::Squared => (y - f) * (y - f),
            Self::Logistic => softplus(-y * f),
            Self::CrossEntropy => 0.0,
        }
    }

    /// −½·∂ℓ/∂f of one output, the factor of ∇σ* in the force on a neuron.
    #[inline(always)]
    pub fn residual<T: Real>(self, y: T, f: T) -> T {
        match self {
            Self::Squared => y - f,
            Self::Logistic => T::of(0.5) * y * sigmoid(-y * f),
            Self::CrossEntropy => T::zero(),
        }
    }

    /// The loss of each input.
    #[inline(always)]
    pub fn values(self, outputs: usize, y: &[f64], f: &[f64]) -> Vec<f64> {
        if outputs == 1 {
            let mut losses = f.to_vec();
            for (f, &y) in losses.iter_mut().zip(y) {
                *f = self.value(y, *f);
            }
            return losses;
        }
        let of_input = |(y, f): (&[f64], &[f64])| {
            if self != Self::CrossEntropy {
                return y.iter().zip(f).map(|(&y, &f)| self.value(y, f)).sum();
            }
            let total = log_sum_exp(f);
            y.iter().zip(f).map(|(y, f)| y * (total - f)).sum::<f64>()
        };
        y.chunks_exact(outputs).zip(f.chunks_exact(outputs)).map(of_input).collect()
    }

    /// Replaces the predictions by their residuals.
    #[inline(always)]
    pub fn to_residuals<T: Real>(self, outputs: usize, y: &[T], f: &mut [T]) {
        if self != Self::CrossEntropy {
            for (f, &y) in f.iter_mut().zip(y) {
                *f = self.residual(y, *f);
            }
            return;
        }
        f.chunks_exact_mut(outputs).for_each(softmax);
        f.iter_mut().zip(y).for_each(|(f, &y)| *f = T::of(0.5) * (y - *f));
    }

    /// The risk of f = 0, unless that depends on the labels.
    pub fn at_zero(self, outputs: usize) -> Option<f64> {
        match self {
            Self::Squared => None,
            Self::Logistic => Some(std::f64::consts::LN_2),
            Self::CrossEntropy => Some((outputs as f64).ln()),
        }
    }
}

fn largest<T: Real>(scores: &[T]) -> T {
    scores.iter().fold(T::neg_infinity(), |most, &score| if score > most { score } else { most })
}

fn log_sum_exp(scores: &[f64]) -> f64 {
    let most = largest(scores);
    most + scores.iter().map(|score| (score - most).exp()).sum::<f64>().ln()
}

/// Replaces the scores of the classes by their probabilities.
pub fn softmax<T: Real>(scores: &mut [T]) {
    let most = largest(scores);
    scores.iter_mut().for_each(|score| *score = (*score - most).exp());
    let total = scores.iter().fold(T::zero(), |total, &weight| total + weight);
    scores.iter_mut().for_each(|weight| *weight /= total);
}

/// The first place of the largest score.
pub fn best(scores: &[f64]) -> usize {
    let most = largest(scores);
    scores.iter().position(|&score| score == most).unwrap_or(0)
}
