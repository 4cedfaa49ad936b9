//! How a network of finite width and step strays from the limit, to first order.
//!
//! What depends on the ignored directions of the input adds a variance to f given z. It has closed equations, the *corrected*
//! ones, which move the mean risk. What is symmetric is random from seed to seed: the masses of the start, and the noise of
//! the samples. An ensemble of disturbed solutions gives the response to those.

mod averages;
mod corrected;
mod ensemble;
mod member;
mod neurons;
mod noise;
mod predictor;

pub use corrected::{Causes, Corrected, Resolution};
pub use ensemble::{Ensemble, Instant, Response};
pub use neurons::Neurons;
