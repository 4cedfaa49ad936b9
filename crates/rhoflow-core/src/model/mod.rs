//! What is being learned, by which network, from which start and under which dynamics.

mod activation;
mod clock;
mod cloud;
mod data;
mod dynamics;
mod init;
mod loss;
mod mirror;
mod network;
mod population;
mod problem;

mod space;
mod target;
mod temperature;

pub use activation::{Activation, Knot};
pub use clock::Clock;
pub use cloud::{A, B, Cloud, CloudView, W};
pub use data::{Data, FiniteSet, Order, Samples, Test};
pub use dynamics::{Dynamics, Rates, project, rescale};
pub use init::{Init, InitLaws, ScalarLaw, WeightLaw};
pub use loss::Loss;
pub use mirror::Mirror;
pub use network::Network;
pub use population::{Class, Dim, Inputs, Mixture, Population, Source};
pub use problem::{Batch, LimitData, LimitSettings, Method, Precision, Problem, SgdSettings, SolverSettings};

pub use space::Space;
pub use target::{Link, MAX_VARIABLES, Target, Teacher};

pub use temperature::Temperature;
