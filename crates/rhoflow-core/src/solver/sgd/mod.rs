//! The exact iterates of SGD.
//!
//! Samples and block boundaries depend only on the seed and the step number, and sums have a fixed order, so neither
//! the threads, nor looking at the network, nor stopping and resuming changes a bit.

mod batch;
mod block;
mod fused;
mod gradient;
mod memory;
mod precision;
mod reduced;
mod state;
mod steps;
mod trainer;

pub use precision::trainer;
pub use reduced::{reduced_dim, reduced_sample_work};
pub use steps::sample_work;
pub use trainer::{ExactForce, Iterate, Trainer};
