//! `forecast`: the mean and the spread of SGD's risk over seeds, from equations or else from small trained networks.

mod band;
mod curves;
mod equations;
mod estimate;
mod model;
mod pilots;
mod runner;
mod study;

pub use band::{Band, Contribution, Forecast};
pub(super) use equations::Equations;
pub(super) use model::{Model, Size};
pub(super) use runner::{RiskProbe, SeedRunner};
pub(super) use study::own_limit;
pub use study::{Forecaster, check_one_step, forecast};
