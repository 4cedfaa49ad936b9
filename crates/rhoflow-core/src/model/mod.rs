//! What is being learned, by which network, from which start and with which optimiser.

mod activation;
mod arrangement;
mod clock;
mod cloud;
mod data;
mod frame;
mod in_frame;
mod init;
mod layout;
mod loss;
mod loss_function;
mod mirror;
mod network;
mod optimizer;
mod overlaps;
mod problem;
mod recording;
mod space;
mod stages;
mod target;
mod temperature;
mod update;

pub use activation::{Activation, Knot};
pub use arrangement::Arrangement;
pub use clock::Clock;
pub use cloud::{Cloud, CloudView};
pub use data::*;
pub use frame::Frame;
pub use init::{Init, InitLaws, ScalarLaw, WeightLaw};
pub use layout::{Layout, SCALAR};
pub use loss::{Decision, Loss, best, softmax};
pub use loss_function::LossFunction;
pub use mirror::Mirror;
pub use network::Network;
pub use optimizer::{Factors, Optimizer, Rates, SphereStep, rescale_tile};
pub use overlaps::MOST_WEIGHTS;
pub use problem::{
    Batch, Before, LimitData, LimitSettings, MethodChoice, Precision, Problem, SgdSettings, SolverSettings, Stage,
    Stages,
};
pub use recording::{Measured, Recording, spread_over};
pub use space::{MOST_BLOCKS, Space, has_many};
pub use stages::AT_END;
pub use target::{Link, MAX_VARIABLES, Target, Teacher};
pub use temperature::Temperature;
pub use update::{Adam, Update};
