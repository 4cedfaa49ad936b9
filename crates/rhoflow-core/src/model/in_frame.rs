//! `train.reduced`: the same problem in the coordinates of a [`Frame`].

use super::data::{Data, Dim, Gaussian, Labelled, Population};
use super::frame::Frame;
use super::init::Init;
use super::network::Network;
use super::problem::{Batch, Precision, Problem};
use super::update::Update;
use crate::Refusal;
use std::borrow::Cow;
use std::sync::Arc;

impl Problem {
    /// Why SGD cannot be reduced, if it cannot.
    pub fn obstacle_to_frame(&self) -> Option<&'static str> {
        let is_gaussian = self.data.training().population().is_some_and(|population| population.symmetry().is_normal);
        let obstacles = [
            (!is_gaussian, "only fresh Gaussian samples have no preferred direction"),
            (self.sgd.batch == Batch::Full, "a full batch draws no samples"),
            (self.optimizer.is_noisy(), "a temperature moves each neuron in a direction of its own"),
            (self.optimizer.update != Update::Plain, "the optimiser remembers directions that the span does not hold"),
            (self.sgd.precision == Precision::F32, "f32 would lose the overlaps in rounding"),
        ];
        obstacles.into_iter().find_map(|(applies, obstacle)| applies.then_some(obstacle))
    }

    /// What SGD trains on: in a frame if that is asked for, and smaller than the whole space. Its limit is the same.
    pub fn in_frame(&self) -> Result<Cow<'_, Self>, Refusal> {
        let (dim, space) = (self.finite_dim()?, self.space());
        if let Some(obstacle) = self.obstacle_to_frame().filter(|_| self.sgd.reduced) {
            return Err(Refusal::new("train.reduced", obstacle, "remove the key"));
        }
        let size = Frame::size(&space, self.init.width());
        let is_due = self.sgd.reduced && self.sgd.frame.is_none() && size < dim;
        let population = self.data.population().filter(|_| is_due);
        let Some((noise, target)) = population.and_then(|population| Some((population.noise, population.target()?)))
        else {
            return Ok(Cow::Borrowed(self));
        };
        let (frame, mut framed) = (Frame::new(&self.init, &space, self.sgd.seed), self.clone());
        framed.data = Data::Population(Population::new(
            Labelled::new(&Gaussian, target.in_own_basis()),
            Dim::Finite(size),
            noise,
        )?);
        match &mut framed.init {
            Init::Laws(_) => framed.limit.dim = self.limit.dim.or(Some(Dim::Finite(dim))),
            Init::Given(network) => {
                *network =
                    Arc::new(Network::from_columns(frame.start.theta.view(), self.layout(), self.init.has_bias()));
                framed.limit.dim = self.limit.dim.filter(|&own| own != Dim::Finite(dim));
            }
        }
        framed.sgd.frame = Some(Arc::new(frame));
        Ok(Cow::Owned(framed))
    }
}
