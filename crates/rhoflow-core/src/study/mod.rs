//! The questions that users ask. `plan` chooses how a problem is solved, and each command is a [`Study`].

mod command;
mod compare;
mod crossing;
mod finite_step;
mod footprint;
mod forecast;
mod interface;
mod plan;
mod predict;
mod single;
mod width;

pub use crate::coupling::{Checkpoint, Checkpointer, Gap, Terms};
pub use crate::driver::{count_steps, default_step, step_of_stage};
pub use command::Command;
pub use compare::{CompareOptions, Comparison, Trainee, compare};
pub use crossing::run;
pub use footprint::{BYTES_PER_TIME, Footprint};
pub use forecast::{Band, Contribution, Forecast, forecast};
pub use interface::{LimitSolution, Study};
pub use predict::{kernel_of_limit, kernel_of_network, predict, predict_network};
pub use single::{first_change, flow, limit, sgd};
pub use width::{Goal, Shares, Sizing, Trial, width};
