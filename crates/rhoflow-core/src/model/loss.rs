//! The loss ℓ(y, f) of a prediction. With several outputs, the numbers of one input stand together.

use super::loss_function::LossFunction;
use crate::numerics::elementary::{sigmoid, softplus};
use crate::numerics::expr::Expr;
use crate::numerics::real::Real;
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Loss {
    /// |y − f|², with no ½.
    #[default]
    Squared,
    /// log(1 + e^(−y·f)), for labels ±1.
    Logistic,
    /// log Σ e^f − y·f, where y holds the probability of each class.
    CrossEntropy,
    /// max(0, 1 − y·f), for labels ±1.
    Hinge,
    /// Summed over the outputs.
    Expression(Arc<LossFunction>),
}

/// In y and f.
type Polynomial = fn(f64, f64) -> f64;

/// Whether a function of y and f is this polynomial, whose degree in each is at most 2.
fn is_polynomial(function: &Expr, polynomial: Polynomial) -> bool {
    let grid = [-1.0, 0.0, 2.0];
    let agrees = |&y: &f64| grid.iter().all(|&f| (function.at(&[y, f]) - polynomial(y, f)).abs() < 1e-14);
    function.degree(|_| true).is_some_and(|degree| degree <= 2) && grid.iter().all(agrees)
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
    /// The named loss that an expression in y and f spells out, if there is one.
    pub fn spelt_by(function: &Expr) -> Option<Self> {
        let forms: [(_, Polynomial, _); 3] = [
            (Some(function.clone()), |y, f| (y - f) * (y - f), Self::Squared),
            (function.inside_softplus(), |y, f| -y * f, Self::Logistic),
            (function.inside_ramp(), |y, f| 1.0 - y * f, Self::Hinge),
        ];
        forms.into_iter().find_map(|(inner, polynomial, loss)| is_polynomial(&inner?, polynomial).then_some(loss))
    }

    /// Whether it is meant for the labels ±1.
    pub fn is_of_margin(&self) -> bool {
        matches!(self, Self::Logistic | Self::Hinge)
    }

    /// Whether its residual may jump as f moves.
    pub fn has_kinks(&self) -> bool {
        matches!(self, Self::Hinge) || matches!(self, Self::Expression(function) if function.has_kinks())
    }

    /// Whether it is known never to be negative.
    pub fn is_named(&self) -> bool {
        !matches!(self, Self::Expression(_))
    }

    /// Of one output. The cross-entropy of a single class is 0.
    #[inline(always)]
    pub fn value(&self, y: f64, f: f64) -> f64 {
        match self {
            Self::Squared => (y - f) * (y - f),
            Self::Logistic => softplus(-y * f),
            Self::CrossEntropy => 0.0,
            Self::Hinge => (1.0 - y * f).max(0.0),
            Self::Expression(function) => function.value(y, f),
        }
    }

    /// −½·∂ℓ/∂f of one output, the factor of ∇σ* in the force on a neuron. At a kink it is that of the constant side.
    #[inline(always)]
    pub fn residual<T: Real>(&self, y: T, f: T) -> T {
        match self {
            Self::Squared => y - f,
            Self::Logistic => T::of(0.5) * y * sigmoid(-y * f),
            Self::Hinge if y * f < T::one() => T::of(0.5) * y,
            Self::Hinge | Self::CrossEntropy => T::zero(),
            Self::Expression(function) => T::of(function.residual(y.wide(), f.wide())),
        }
    }

    /// The loss of each input, as the mean over noise of this variance in each output of its label.
    #[inline(always)]
    pub fn values(&self, outputs: usize, y: &[f64], f: &[f64], noise: f64) -> Vec<f64> {
        let mut losses = f.to_vec();
        match self {
            Self::CrossEntropy => {
                for (scores, y) in losses.chunks_exact_mut(outputs).zip(y.chunks_exact(outputs)) {
                    let total = log_sum_exp(scores);
                    scores.iter_mut().zip(y).for_each(|(f, y)| *f = y * (total - *f));
                }
            }
            Self::Expression(function) => losses = function.means(y, f, noise).iter().map(|at| at.value).collect(),
            // Of these only the squared loss has noise.
            Self::Squared | Self::Logistic | Self::Hinge => {
                for (f, &y) in losses.iter_mut().zip(y) {
                    *f = self.value(y, *f) + noise;
                }
            }
        }
        if outputs == 1 { losses } else { losses.chunks_exact(outputs).map(|parts| parts.iter().sum()).collect() }
    }

    /// Replaces the predictions by their residuals, likewise.
    #[inline(always)]
    pub fn to_residuals<T: Real>(&self, outputs: usize, y: &[T], f: &mut [T], noise: f64) {
        match self {
            Self::CrossEntropy => {
                f.chunks_exact_mut(outputs).for_each(softmax);
                f.iter_mut().zip(y).for_each(|(f, &y)| *f = T::of(0.5) * (y - *f));
            }
            Self::Expression(function) => {
                let [y, wide] = [&y[..f.len()], f].map(|values| Vec::from_iter(values.iter().map(|x| x.wide())));
                f.iter_mut().zip(function.means(&y, &wide, noise)).for_each(|(f, at)| *f = T::of(at.residual));
            }
            Self::Squared | Self::Logistic | Self::Hinge => {
                for (f, &y) in f.iter_mut().zip(y) {
                    *f = self.residual(y, *f);
                }
            }
        }
    }

    /// The variance that this noise gives each residual.
    pub fn variances(&self, y: &[f64], f: &[f64], noise: f64) -> Vec<f64> {
        let Self::Expression(function) = self else { return vec![noise; f.len()] };
        function.means(y, f, noise).iter().map(|at| (at.square - at.residual * at.residual).max(0.0)).collect()
    }

    /// The work of one output's residual, if that may be felt.
    pub fn work(&self, noise: f64) -> f64 {
        if let Self::Expression(function) = self { function.work(noise) } else { 0.0 }
    }

    /// The risk of f = 0, unless that depends on the labels.
    pub fn at_zero(&self, outputs: usize) -> Option<f64> {
        match self {
            Self::Squared | Self::Expression(_) => None,
            Self::Logistic => Some(outputs as f64 * std::f64::consts::LN_2),
            Self::CrossEntropy => Some((outputs as f64).ln()),
            Self::Hinge => Some(outputs as f64),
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
