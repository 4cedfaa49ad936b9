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
        let in_a_stage = |holds: fn(&Self) -> bool| self.in_stages().iter().any(holds);
        let obstacles = [
            (!is_gaussian, "only fresh Gaussian samples without a covariance have no preferred direction"),
            (
                in_a_stage(|stage| stage.sgd.batch == Batch::Full && stage.horizon > 0.0),
                "a full batch draws no samples",
            ),
            (self.is_linearized, "the tangent model needs its start in the whole space"),
            (self.ever(|optimizer| optimizer.is_noisy()), "a temperature moves each neuron in a direction of its own"),
            (
                self.ever(|optimizer| optimizer.update != Update::Plain),
                "the optimiser remembers directions that the span does not hold",
            ),
            (in_a_stage(|stage| stage.sgd.precision == Precision::F32), "f32 would lose the overlaps in rounding"),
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
        if !is_due {
            return Ok(Cow::Borrowed(self));
        }
        let (frame, mut framed) = (Frame::new(&self.init, &space, self.sgd.seed), self.clone());
        for data in framed.stages.iter_mut().map(|stage| &mut stage.data).chain([&mut framed.data]) {
            let population = data.population().expect("the samples are Gaussian");
            let target = population.target().expect("Gaussian samples have a target").in_own_basis();
            *data = Data::Population(Population::new(
                Labelled::new(&Gaussian, target),
                Dim::Finite(size),
                population.noise,
            )?);
        }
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
