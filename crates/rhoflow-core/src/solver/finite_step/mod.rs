//! Particles that keep the effect of SGD's step and batch.
//!
//! Few large steps are taken as they are, and many small ones become a differential equation. On fresh samples each step
//! also adds noise to the products of the neurons, as [`overlaps`](crate::potential::overlaps) gives it.

mod continuous;
mod discrete;
mod equations;
mod factor;
mod method;
mod spreading;

pub use method::FiniteStep;
