//! What the commands return. Serialised, an [`Outcome`] is `result.json`.

mod arrays;
mod envelope;
mod fields;
mod run;

pub use crate::numerics::curve::Curve;
pub use crate::status::Status;
pub use arrays::{Arrays, Density, Kept, Snapshot};
pub use envelope::Outcome;
pub use fields::{Field, Fields, SPECTRUM};
pub use run::{Run, Solver, StageSpan};
