//! The force and the noise of SGD as d → ∞ at a fixed h·d/batch.
//!
//! All neurons see the same sample, so its noise makes their ignored parts correlated. A particle is (a, b, s, c, r): c holds
//! what it shares with others, in a few directions for each block, and r what it shares with none. A network has no r.

mod arcsine;
mod covariance;
mod directions;
mod inputs;
mod sampled;
mod scheme;
mod shape;

pub use covariance::{Covariance, StepNoise};
pub use directions::{features, scatter};
pub use scheme::OverlapScheme;
pub use shape::Shape;
