//! Adaptive time stepping for y′ = F(y), where each column of y is a particle.
//!
//! Steps are explicit until stability, not accuracy, limits them; then they are implicit for as long as that pays.

mod explicit;
mod implicit;
mod integrator;
mod system;
#[cfg(test)]
mod tests;

pub use integrator::{Integrator, Stalled};
pub use system::{State, System};
