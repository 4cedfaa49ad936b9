//! The mathematics of rhoflow: no files, no terminal and no Python.
//!
//! A [`model::Problem`] goes in to a [`study::Study`], watched by a [`Monitor`], and an [`outcome::Outcome`] comes out.
//! Each folder imports only from those after it: `study`, `coupling`, `driver`, `measure`, `solver`, `potential`,
//! `outcome`, `model`, `refine`, `stats` and `numerics`. The files here are for all.

mod coupling;
mod driver;
mod measure;
pub mod model;
mod monitor;
mod note;
pub mod numerics;
pub mod outcome;
pub mod potential;
mod refine;
mod refusal;
mod solver;
pub mod stats;
mod status;
pub mod study;

pub use monitor::{Monitor, Unwatched};
pub use note::{Note, NoteKind};
pub use refusal::Refusal;
pub use status::{Status, Stop};
