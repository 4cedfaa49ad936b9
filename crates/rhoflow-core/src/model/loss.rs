//! The loss ℓ(y, f) of one prediction.

use crate::numerics::elementary::{sigmoid, softplus};
use crate::numerics::real::Real;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    /// (y − f)², with no ½.
    #[default]
    Squared,
    /// log(1 + e^(−y·f)), for labels ±1.
    Logistic,
}

impl Loss {
    #[inline(always)]
    pub fn value(self, y: f64, f: f64) -> f64 {
        match self {
            Self::Squared => (y - f) * (y - f),
            Self::Logistic => softplus(-y * f),
        }
    }

    /// −½·∂ℓ/∂f, the factor of ∇σ* in the force on a neuron.
    #[inline(always)]
    pub fn residual<T: Real>(self, y: T, f: T) -> T {
        match self {
            Self::Squared => y - f,
            Self::Logistic => T::of(0.5) * y * sigmoid(-y * f),
        }
    }
}
