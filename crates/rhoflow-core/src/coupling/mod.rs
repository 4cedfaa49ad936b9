//! A network beside the twins of its neurons, which follow the limit: their gap, and the terms that make it up.

mod checkpoint;
mod curves;
mod follower;
mod sums;
mod terms;
mod twins;

pub use checkpoint::{Checkpoint, Checkpointer, train};
pub use curves::{Gap, Terms};
pub use follower::{Coupling, CouplingState, Round};
pub use sums::TermSums;
pub use terms::Splitter;
