//! The ways to move neurons through time. They do not know of each other.

mod coordinates;
pub mod grid;
pub mod langevin;
pub mod particles;
pub mod path;
mod plan;
pub mod replay;
mod saddle;
pub mod sgd;
pub mod start;

pub use coordinates::Coordinates;
pub use plan::{Method, Plan, SAMPLED_TOLERANCE};
