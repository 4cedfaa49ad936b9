//! What the commands return. Serialised, an [`Outcome`] is `result.json`.

mod arrays;
mod envelope;
mod fields;
mod run;

pub use crate::numerics::curve::Curve;
pub use crate::status::Status;
pub use arrays::{Arrays, Density, Snapshot};
pub use envelope::Outcome;
pub use fields::{Field, Fields};
pub use run::{Run, Solver, StageSpan};
