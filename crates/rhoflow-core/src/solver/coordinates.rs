//! What the rows of a particle are.

use crate::model::{Cloud, Space};
use crate::numerics::linalg::orthonormal_rows;
use ndarray::{Array2, Axis, concatenate, s};

#[derive(Clone)]
pub enum Coordinates {
    /// Those of this space.
    Reduced(Space),
    /// w is in ℝᵈ, and reduces by this space.
    Full(Space),
    /// w is in the basis of these orthonormal rows, which span all that the flow can reach. It reduces by this space.
    Spanned(Array2<f64>, Space),
}

impl Coordinates {
    /// Those of the span of the relevant directions and the neurons, and the neurons in them.
    pub fn spanning(space: &Space, neurons: &Cloud) -> (Self, Cloud) {
        let (outer, w) = neurons.theta.view().split_at(Axis(0), space.layout.w);
        let mut relevant = Array2::zeros((space.relevant(), w.nrows()));
        relevant.slice_mut(s![.., ..space.basis.ncols()]).assign(&space.basis);
        let frame = orthonormal_rows(concatenate![Axis(0), relevant, w.t()].view(), 1e-12);
        let theta = concatenate![Axis(0), outer, w.t().dot(&frame.t()).t()].as_standard_layout().into_owned();
        (Self::Spanned(frame, Space { basis: Array2::eye(space.relevant()), ..space.clone() }), Cloud::uniform(theta))
    }

    /// The space in which neurons are reported, in the dimension that they move in.
    pub fn space(&self) -> &Space {
        let (Self::Reduced(space) | Self::Full(space) | Self::Spanned(_, space)) = self;
        space
    }

    /// The same, if the particles are reduced.
    pub fn reduced(&self) -> Option<&Space> {
        if let Self::Reduced(space) = self { Some(space) } else { None }
    }

    /// The particles in that space.
    pub fn reduce(&self, cloud: &Cloud) -> Cloud {
        if self.reduced().is_some() { cloud.clone() } else { self.space().reduce_cloud(cloud) }
    }

    /// The velocity there, from that of the particles.
    pub fn reduce_velocity(&self, cloud: &Cloud, velocity: Array2<f64>) -> Array2<f64> {
        if self.reduced().is_some() {
            velocity
        } else {
            self.space().reduce_velocity(cloud.theta.view(), velocity.view())
        }
    }

    /// The particles with w in ℝᵈ, where it was in a span.
    pub fn expand(&self, cloud: Cloud) -> Cloud {
        let Self::Spanned(frame, space) = self else { return cloud };
        let (outer, w) = cloud.theta.view().split_at(Axis(0), space.layout.w);
        Cloud {
            theta: concatenate![Axis(0), outer, frame.t().dot(&w)].as_standard_layout().into_owned(),
            mass: cloud.mass,
        }
    }
}
