//! The ways to move neurons through time. They do not know of each other.

mod choice;
mod coordinates;
pub mod finite_step;
pub mod fluctuation;
pub mod grid;
pub mod langevin;
mod linear;
mod linearized;
mod optimal;
pub mod particles;
pub mod passes;
pub mod path;
mod plan;
pub mod replay;
mod saddle;
pub mod sgd;
mod staged;
pub mod start;
mod whole;
mod wrapped;

pub use choice::particle_method;
pub use coordinates::Coordinates;
pub use plan::{Plan, SAMPLED_TOLERANCE};
pub use whole::joined;
