//! The general potential: the predictor is held on a rule of inputs. It is linear in the particles, for any loss and data.

mod adam;
pub mod pass;
mod predictor;
mod schemes;
mod score;
mod smoothing;
mod surface;
mod tail;

pub use predictor::Field;
pub use schemes::{FullInputs, HELD_OUT, ReducedInputs, adam_scheme};
pub use score::{Estimate, Misses};
pub use smoothing::Smoothing;
