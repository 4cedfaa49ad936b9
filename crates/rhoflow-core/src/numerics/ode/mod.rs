//! Adaptive time stepping for y′ = F(y), where each column of y is a particle.
//!
//! Steps are explicit until stability, not accuracy, limits them; then they are stabilised or implicit for as long as that
//! pays.

mod explicit;
mod fastest;
mod implicit;
mod integrator;
mod shared;
mod stabilised;
mod system;
#[cfg(test)]
mod tests;

pub use fastest::FastestMode;
pub use integrator::{Integrator, Stalled};
pub use shared::{SharedStep, StepLimits};
pub use system::{State, System};
