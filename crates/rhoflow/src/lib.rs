//! Everything between a user and the mathematics of [`rhoflow_core`].
//!
//! An [`Experiment`] and a [`Command`] make a [`Job`]. Running it gives a [`Record`], which a [`Folder`] stores.
//! A [`sweep`] is many jobs, and either is a [`Work`] that a folder can resume. [`cli`] is one caller of these.

pub mod arrays;
mod bundled;
pub mod cli;
mod dataset;
mod error;
pub mod examples;
mod experiment;
mod folder;
mod footprint;
mod job;
mod kept;
mod memory;
mod portable;
mod predict;
mod prediction;
pub mod process;
mod record;
mod report;
mod sealed;
mod stamp;
mod summary;
pub mod sweep;
mod tables;
pub mod threads;
mod work;

pub use dataset::{Class, Encoding, Variable};
pub use error::{Complaint, Error};
pub use experiment::Experiment;
pub use folder::{Folder, JobManifest, Reopened};
pub use job::Job;
pub use prediction::{Classes, Prediction};
pub use record::{Record, SweepParts};
pub use rhoflow_core::outcome::Outcome;
pub use rhoflow_core::study::Command;
pub use work::Work;
