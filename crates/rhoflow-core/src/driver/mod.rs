//! Runs one solver to the end: a plan is refined to its tolerance, and SGD is stepped, watched and saved.

mod checks;
mod describe;
mod divergence;
mod evaluators;
mod gauge;
pub mod kernel;
mod movement;
mod observer;
mod passage;
mod probes;
mod refinable;
mod solved;
mod stages;
mod step;
mod tail;
mod training;
mod verify;

pub use observer::{Companion, train};
pub use passage::first_passage;
pub use refinable::most_kept;
pub use solved::Solved;
pub use step::{count_steps, default_step, on_steps, settle_step, step_of_stage};
pub use tail::Tail;
pub use training::{Training, summary};
