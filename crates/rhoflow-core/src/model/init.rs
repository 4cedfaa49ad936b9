//! The law of the neurons at the start.

use super::{Cloud, Layout, Network};
use crate::numerics::law::Law;
use crate::numerics::parallel::map_shards;
use crate::numerics::random::{Purpose, Stream, normal, stream};
use ndarray::{Array2, Axis};
use rand::RngExt;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum Init {
    Laws(InitLaws),
    /// The initial law is these neurons.
    Given(Arc<Network>),
}

#[derive(Clone, Debug)]
pub struct InitLaws {
    pub width: usize,
    pub layout: Layout,
    /// Of each entry.
    pub a: ScalarLaw,
    /// `None` is a network without bias.
    pub b: Option<ScalarLaw>,
    pub w: WeightLaw,
    /// Neurons 2i and 2i + 1 share w and b, with a and −a.
    pub paired: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ScalarLaw {
    /// Equally likely values; a number is one value.
    Values(Vec<f64>),
    Normal(f64),
    Uniform(f64, f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WeightLaw {
    /// N(0, c²I/d).
    Normal(f64),
    /// Uniform on the sphere of this radius.
    Sphere(f64),
}

impl ScalarLaw {
    fn draw(&self, random: &mut Stream) -> f64 {
        match self {
            Self::Values(values) => values[random.random_range(0..values.len() as u64) as usize],
            Self::Normal(std) => std * normal(random),
            Self::Uniform(low, high) => low + (high - low) * random.random::<f64>(),
        }
    }

    /// A standard law, and the factor that scales it to this one.
    pub fn standard(&self) -> (Law, f64) {
        match *self {
            Self::Values(ref values) => (Law::Atoms(values.clone()), 1.0),
            Self::Normal(0.0) => (Law::point(0.0), 1.0),
            Self::Normal(std) => (Law::Normal, std),
            Self::Uniform(low, high) if low == high => (Law::point(low), 1.0),
            Self::Uniform(low, high) => (Law::Uniform(low, high), 1.0),
        }
    }
}

impl WeightLaw {
    /// The root mean square of |w|.
    pub fn length(self) -> f64 {
        let (Self::Normal(length) | Self::Sphere(length)) = self;
        length
    }

    /// Turns a standard normal vector of `dim` dimensions, in any basis that holds it, into a draw.
    pub fn shape(self, dim: f64, w: &mut [f64]) {
        let square = if let Self::Sphere(_) = self { w.iter().map(|x| x * x).sum() } else { dim };
        let stretch = self.length() / square.sqrt();
        w.iter_mut().for_each(|x| *x *= stretch);
    }
}

impl Init {
    pub fn width(&self) -> usize {
        match self {
            Self::Laws(laws) => laws.width,
            Self::Given(network) => network.width(),
        }
    }

    /// The root mean square of |w|.
    pub fn length(&self) -> f64 {
        match self {
            Self::Laws(laws) => laws.w.length(),
            Self::Given(network) => (network.w.iter().map(|x| x * x).sum::<f64>() / network.width() as f64).sqrt(),
        }
    }

    /// The size of the smallest layer that does not start at 0.
    pub fn smallest_scale(&self) -> Option<f64> {
        let largest = |values: &mut dyn Iterator<Item = &f64>| values.fold(0.0, |size, x| x.abs().max(size));
        let of_law = |law: &ScalarLaw| match law {
            ScalarLaw::Values(values) => largest(&mut values.iter()),
            ScalarLaw::Normal(std) => *std,
            ScalarLaw::Uniform(low, high) => low.abs().max(high.abs()),
        };
        let sizes = match self {
            Self::Laws(laws) => [of_law(&laws.a), laws.b.as_ref().map_or(0.0, of_law), laws.w.length()],
            Self::Given(network) => [
                largest(&mut network.a.iter()),
                largest(&mut network.b.iter().flatten()),
                largest(&mut network.w.iter()),
            ],
        };
        sizes.into_iter().filter(|&size| size > 0.0).reduce(f64::min)
    }

    pub fn has_bias(&self) -> bool {
        match self {
            Self::Laws(laws) => laws.b.is_some(),
            Self::Given(network) => network.b.is_some(),
        }
    }

    /// The network at the start. Neuron i depends only on the seed and i, so a wider network extends a narrower one.
    pub fn neurons(&self, dim: usize, seed: u64) -> Cloud {
        let laws = match self {
            Self::Laws(laws) => laws,
            Self::Given(network) => return network.cloud(),
        };
        let parts = map_shards(laws.width, 16, 50.0 * laws.width as f64 * dim as f64, |range| {
            let mut part = Array2::zeros((range.len(), laws.layout.w + dim));
            for (neuron, index) in part.rows_mut().into_iter().zip(range) {
                laws.draw(index as u64, seed, neuron.into_slice().expect("rows are contiguous"));
            }
            part
        });
        let mut theta = Array2::zeros((laws.layout.w + dim, laws.width));
        let mut rest = theta.view_mut();
        for part in parts {
            let (mut columns, later) = rest.split_at(Axis(1), part.nrows());
            columns.assign(&part.t());
            rest = later;
        }
        Cloud::uniform(theta)
    }
}

impl InitLaws {
    fn draw(&self, index: u64, seed: u64, neuron: &mut [f64]) {
        let mut random = stream(seed, Purpose::Neuron, self.source_of(index));
        neuron[self.layout.w..].fill_with(|| normal(&mut random));
        self.w.shape((neuron.len() - self.layout.w) as f64, &mut neuron[self.layout.w..]);
        self.draw_outer(index, &mut random, neuron);
    }

    /// The number that a neuron's stream has: the two of a pair share one.
    pub(super) fn source_of(&self, index: u64) -> u64 {
        if self.paired { index / 2 } else { index }
    }

    /// Draws a and b.
    pub(super) fn draw_outer(&self, index: u64, random: &mut Stream, neuron: &mut [f64]) {
        let sign = if self.paired && index % 2 == 1 { -1.0 } else { 1.0 };
        neuron[self.layout.a..self.layout.b].fill_with(|| sign * self.a.draw(random));
        neuron[self.layout.b] = self.b.as_ref().map_or(0.0, |b| b.draw(random));
    }
}
