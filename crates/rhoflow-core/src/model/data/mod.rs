//! Where the samples come from. Each law of the data is a file here, and nothing else in the core knows its name.

mod breaks;
mod correlated;
mod covariance;
mod finite;
mod gaussian;
mod hypercube;
mod labelled;
mod law;
mod mixture;
mod population;
mod rule;
mod source;
mod sphere;
mod stream;

pub use breaks::Breaks;
pub use correlated::Correlated;
pub use covariance::Covariance;
pub use finite::{FiniteSet, Order, Test};
pub use gaussian::Gaussian;
pub use hypercube::Hypercube;
pub use labelled::{InputLaw, Labelled};
pub use law::{DataLaw, Nodes, Symmetry, Whitening};
pub use mixture::{Class, Mixture};
pub use population::{Dim, Population};
pub use rule::{InputRule, Samples};
pub use source::{Data, Source};
pub use sphere::Sphere;
pub use stream::{Outside, SampleStream};

/// The laws of inputs that take a target, by their `data.kind`.
pub const INPUT_LAWS: &[(&str, &dyn InputLaw)] =
    &[("gaussian", &Gaussian), ("sphere", &Sphere), ("hypercube", &Hypercube)];
