//! From a cloud of neurons: the risk, the predictor, and the force G = −∇Ψ at any points.
//!
//! [`Field`] holds the predictor on a rule of inputs, and serves any loss and data. For the squared loss on Gaussian
//! data, [`Moments`] and [`Pairwise`] integrate over the inputs exactly, and are far faster.

mod adapter;
mod anchored;
mod choice;
mod field;
mod force;
mod hermite;
mod objective;
mod optimum;
pub mod overlaps;
mod scheme;
mod summary;
mod tangent;
mod whitened;

pub use adapter::Adapter;
pub use anchored::Origins;
pub use choice::{full_scheme, reduced_scheme, teacher_scheme};
pub use field::{Estimate, Field, Misses, Smoothing, adam_scheme, pass};
pub use force::{Potential, Quadratic, RISK_PER_FORCE};
pub use hermite::{
    DualKernel, Expansion, Features, Kernel, Moments, Pairwise, Projection, SERIES_ERROR, Spectra, TargetPart,
    TargetTerm,
};
pub use objective::Objective;
pub use optimum::Optimum;
pub use scheme::{Scheme, TOLERANCE};
pub use summary::Summary;
pub use tangent::to_first_order;
pub use whitened::Whiten;
