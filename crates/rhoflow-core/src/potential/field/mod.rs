//! The general potential: the predictor is held on a rule of inputs. It is linear in the particles, for any loss and data.

pub mod pass;
mod predictor;
mod schemes;
mod smoothing;
mod surface;
mod tail;

pub use predictor::{Estimate, Field, Misses};
pub use schemes::{FullInputs, HELD_OUT, ReducedInputs};
pub use smoothing::Smoothing;
