//! The squared loss on Gaussian data, through Hermite expansions.
//!
//! With ω = |w| and ŵ = w/ω, a neuron is σ(w·x + b) = Σ cₙ(b, ω)·hₙ(ŵ·x). Its overlap with any function of x is
//! Σ cₙ·Tₙ(ŵ), for homogeneous polynomials Tₙ that the potentials here compute in their own ways.

mod analysis;
mod closed;
mod degrees;
mod dual;
mod expansion;
mod kernel;
mod mehler;
mod moments;
mod mutual;
mod pairwise;
mod profile;
mod projection;
mod schemes;
mod series;
mod sources;
mod spectrum;

pub use closed::Pair;
pub use dual::{DualKernel, Features, SERIES_ERROR};
pub use expansion::Expansion;
pub use kernel::Kernel;
pub use moments::Moments;
pub use pairwise::{Pairwise, TargetPart, TargetTerm};
pub use projection::Projection;
pub use schemes::{MANY_TEACHERS, MomentScheme, PairScheme};
pub use series::Series;
pub use spectrum::Spectra;
