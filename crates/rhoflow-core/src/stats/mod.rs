//! Intervals and power laws.

mod power_law;
mod sample;

pub use power_law::{PowerLaw, Series, power_law};
pub use sample::{mean, normal_quantile, spread};
