//! The law of the data, and draws from it.

use super::{Link, Samples, Space, Target};
use crate::Refusal;
use crate::numerics::random::{Purpose, Stream, fill_normal, normal, stream};
use crate::numerics::real::Real;
use ndarray::{Array2, ArrayViewMut2, s};
use rand::{Rng, RngExt};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dim {
    Finite(usize),
    Infinite,
}

impl Dim {
    pub fn value(self) -> f64 {
        match self {
            Self::Finite(dim) => dim as f64,
            Self::Infinite => f64::INFINITY,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Population {
    pub dim: Dim,
    pub source: Source,
    /// The standard deviation of Gaussian label noise.
    pub noise: f64,
}

#[derive(Clone, Debug)]
pub enum Source {
    Labelled(Inputs, Box<Target>),
    Mixture(Mixture),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Inputs {
    Gaussian,
    /// Of radius √d.
    Sphere,
    Hypercube,
}

#[derive(Clone, Debug)]
pub struct Mixture {
    pub classes: Vec<Class>,
    /// Each block's share of the coordinates. In finite dimension each share is a whole number of them.
    pub blocks: Vec<f64>,
}

#[derive(Clone, Debug)]
pub struct Class {
    pub label: f64,
    /// Its probability, up to a factor common to all classes.
    pub weight: f64,
    /// The first coordinates of the mean.
    pub mean: Vec<f64>,
    /// One for each block.
    pub std: Vec<f64>,
}

impl Mixture {
    /// Each class with its probability.
    pub fn probabilities(&self) -> impl Iterator<Item = (&Class, f64)> {
        let total: f64 = self.classes.iter().map(|class| class.weight).sum();
        self.classes.iter().map(move |class| (class, class.weight / total))
    }

    /// The standard deviation in a block, if all classes have the same.
    pub fn common_std(&self, block: usize) -> Option<f64> {
        Some(self.classes[0].std[block]).filter(|&std| self.classes.iter().all(|class| class.std[block] == std))
    }

    /// The class at the quantile `share`.
    fn class_at(&self, mut share: f64) -> &Class {
        let reached = self.probabilities().find(|(_, probability)| {
            share -= probability;
            share < 0.0
        });
        reached.map_or(&self.classes[self.classes.len() - 1], |(class, _)| class)
    }
}

impl Population {
    pub fn labelled(inputs: Inputs, dim: Dim, target: Target, noise: f64) -> Result<Self, Refusal> {
        let read = target.basis().ncols();
        if read as f64 > dim.value() {
            let message = format!("the target reads {read} coordinates, but the dimension is {}", dim.value());
            return Err(Refusal::new("data.target", message, format!("raise `data.dim` to {read} or more")));
        }
        let target = if inputs == Inputs::Hypercube { target.on_axes() } else { target };
        Ok(Self { dim, source: Source::Labelled(inputs, Box::new(target)), noise })
    }

    pub fn mixture(dim: Dim, mixture: Mixture, noise: f64) -> Result<Self, Refusal> {
        let population = Self { dim, source: Source::Mixture(mixture), noise };
        let space = population.space();
        if space.blocks[0] < 0.0 {
            let (k, size) = (space.relevant(), space.blocks[0] + space.relevant() as f64);
            let message = format!("a mean has {k} coordinates, but the first block of the input has {size}");
            return Err(Refusal::new("data.classes", message, "shorten the mean, or raise `data.dim`"));
        }
        Ok(population)
    }

    /// The same law in the dimension of `limit.dim`.
    pub fn in_dimension(&self, dim: Dim) -> Result<Self, Refusal> {
        let population = Self { dim, ..self.clone() };
        let space = population.space();
        if space.blocks[0] < 0.0 || space.basis.ncols() as f64 > dim.value() {
            let message = format!(
                "the data reads {} coordinates, which do not fit in dimension {}",
                space.basis.ncols(),
                dim.value()
            );
            return Err(Refusal::new("limit.dim", message, "raise it, or write `inf`"));
        }
        Ok(population)
    }

    /// The law of the inputs; that of a mixture's class is Gaussian.
    pub fn inputs(&self) -> Inputs {
        if let Source::Labelled(inputs, _) = self.source { inputs } else { Inputs::Gaussian }
    }

    /// Whether the label can take finitely many values, which a continuous function of continuous inputs does not.
    pub fn may_have_classes(&self) -> bool {
        match &self.source {
            Source::Labelled(Inputs::Gaussian | Inputs::Sphere, target) => {
                matches!(target.link(), Link::Expression(function, _) if function.piecewise_degree() == Some(0))
            }
            _ => true,
        }
    }

    /// The target, if the inputs are standard normal.
    pub fn gaussian_target(&self) -> Option<&Target> {
        match &self.source {
            Source::Labelled(Inputs::Gaussian, target) => Some(target),
            Source::Labelled(Inputs::Sphere, target) if self.dim == Dim::Infinite => Some(target),
            _ => None,
        }
    }

    /// Each block's share of the coordinates.
    pub fn shares(&self) -> &[f64] {
        if let Source::Mixture(mixture) = &self.source { &mixture.blocks } else { &[1.0] }
    }

    pub fn space(&self) -> Space {
        let basis = match &self.source {
            Source::Labelled(_, target) => target.basis().clone(),
            Source::Mixture(mixture) => Array2::eye(mixture.classes.iter().map(|c| c.mean.len()).max().unwrap_or(0)),
        };
        let mut blocks: Vec<f64> = self.shares().iter().map(|share| (share * self.dim.value()).round()).collect();
        blocks[0] -= basis.nrows() as f64;
        Space { basis, blocks }
    }

    /// Fills each row of `x` and its label from its own stream, so that a sample depends only on its number.
    pub fn draw<T: Real>(&self, stream_of: impl Fn(usize) -> Stream, mut x: ArrayViewMut2<T>, y: &mut [T]) {
        for (index, (row, y)) in x.rows_mut().into_iter().zip(y.iter_mut()).enumerate() {
            let (row, mut random) = (row.into_slice().expect("rows are contiguous"), stream_of(index));
            let label = match &self.source {
                Source::Labelled(inputs, _) => {
                    inputs.draw(&mut random, row);
                    0.0
                }
                Source::Mixture(mixture) => mixture.draw(&mut random, row),
            };
            *y = T::of(if self.noise > 0.0 { label + self.noise * normal(&mut random) } else { label });
        }
        if let Source::Labelled(_, target) = &self.source {
            let read = x.slice(s![.., ..target.basis().ncols()]).mapv(T::wide);
            for (y, value) in y.iter_mut().zip(target.values(target.basis().dot(&read.t()).view())) {
                *y += T::of(value);
            }
        }
    }

    /// `count` draws in `dim` dimensions, which must be the population's.
    pub fn samples(&self, count: usize, dim: usize, seed: u64, purpose: Purpose) -> Samples {
        let (mut x, mut y) = (Array2::zeros((count, dim)), vec![0.0; count]);
        self.draw(|index| stream(seed, purpose, index as u64), x.view_mut(), &mut y);
        Samples { x, y }
    }
}

impl Inputs {
    fn draw<T: Real>(self, random: &mut Stream, x: &mut [T]) {
        if self == Self::Hypercube {
            for part in x.chunks_mut(64) {
                let bits = random.next_u64();
                part.iter_mut().enumerate().for_each(|(i, x)| *x = T::of(((bits >> i & 1) * 2) as f64 - 1.0));
            }
            return;
        }
        fill_normal(random, 1.0, x);
        if self == Self::Sphere {
            let stretch = T::of((x.len() as f64 / x.iter().map(|x| x.wide().powi(2)).sum::<f64>()).sqrt());
            x.iter_mut().for_each(|x| *x *= stretch);
        }
    }
}

impl Mixture {
    /// Fills x, and returns its label.
    fn draw<T: Real>(&self, random: &mut Stream, x: &mut [T]) -> f64 {
        let class = self.class_at(random.random());
        let (dim, mut start) = (x.len(), 0);
        for (share, std) in self.blocks.iter().zip(&class.std) {
            let end = dim.min(start + (share * dim as f64).round() as usize);
            fill_normal(random, *std, &mut x[start..end]);
            start = end;
        }
        x.iter_mut().zip(&class.mean).for_each(|(x, &mean)| *x += T::of(mean));
        class.label
    }
}
