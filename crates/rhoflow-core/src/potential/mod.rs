//! From a cloud of neurons: the risk, the predictor, and the force G = −∇Ψ at any points.
//!
//! [`Field`] holds the predictor on a rule of inputs, and serves any loss and data. For the squared loss on Gaussian
//! data, [`Moments`] and [`Pairwise`] integrate over the inputs exactly, and are far faster.

mod choice;
mod field;
mod force;
mod hermite;
pub mod overlaps;
mod scheme;
mod summary;

pub use choice::{full_scheme, reduced_scheme, teacher_scheme};
pub use field::{Estimate, Field, Misses, Smoothing, adam_scheme, pass};
pub use force::{Potential, RISK_PER_FORCE};
pub use hermite::{Expansion, Kernel, Moments, Pairwise, Projection, Spectra, TargetPart, TargetTerm};
pub use scheme::{Scheme, TOLERANCE};
pub use summary::Summary;
