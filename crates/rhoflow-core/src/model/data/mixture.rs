//! A mixture of Gaussian classes, each with a label, a mean, and a spread in each block of coordinates.

use super::covariance::{Covariance, group};
use super::law::{DataLaw, Nodes, Point, Product, Symmetry, allocate, in_parallel, radius_law};
use crate::Refusal;
use crate::model::{Arrangement, MOST_BLOCKS, Space, Target};
use crate::numerics::law::Law;
use crate::numerics::random::{Stream, fill_normal, sobol};
use crate::numerics::real::{Floats, Real, with_floats};
use ndarray::Array2;
use rand::RngExt;
use std::sync::Arc;

/// The fewest coordinates of a block that tell an input's spread better than the classes do, where those agree on it.
const TELLING: f64 = 32.0;

#[derive(Clone, Debug)]
pub struct Mixture {
    pub classes: Vec<Class>,
    /// Each block's share of the coordinates. In finite dimension each share is a whole number of them.
    pub blocks: Vec<f64>,
    /// See [`DataLaw::vectors`].
    pub vectors: Option<Arc<Array2<f64>>>,
    /// Where the blocks lie, if the classes have spectra with few distinct values.
    pub arrangement: Option<Arc<Arrangement>>,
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
    /// In the place of that. If one class has it, all do.
    pub covariance: Option<Arc<Covariance>>,
}

impl Class {
    /// The relevant coordinate on an `axis`, where a standard normal one is g.
    fn relevant(&self, axis: usize, g: f64) -> f64 {
        let std = self.covariance.as_ref().map_or(self.std[0], |covariance| covariance.eigenvalues()[axis].sqrt());
        self.mean.get(axis).unwrap_or(&0.0) + std * g
    }
}

impl Mixture {
    /// The same in `dim` dimensions, where some classes have a covariance. Its blocks are then the coordinates beyond the
    /// means whose variances agree in every class, if there are few such groups.
    pub fn with_covariances(mut self, dim: usize) -> Result<Self, Refusal> {
        for class in self.classes.iter_mut().filter(|class| class.covariance.is_none()) {
            let of_block = |(share, std): (&f64, &f64)| vec![std * std; (share * dim as f64).round() as usize];
            let variances = self.blocks.iter().zip(&class.std).flat_map(of_block).collect();
            class.covariance = Some(Arc::new(Covariance::spectrum(variances)?));
        }
        let (covariances, k) =
            (Vec::from_iter(self.classes.iter().filter_map(|class| class.covariance.clone())), self.basis().nrows());
        let variances =
            |axis: usize| Vec::from_iter(covariances.iter().map(|covariance| covariance.eigenvalues()[axis]));
        let are_spectra = covariances.iter().all(|covariance| covariance.rotation().is_none());
        let groups = group(k.min(dim - 1)..dim, variances, MOST_BLOCKS).filter(|_| are_spectra);
        let share = |(block, axes): (usize, &Vec<usize>)| {
            (axes.len() + if block == 0 { k.min(dim - 1) } else { 0 }) as f64 / dim as f64
        };
        self.blocks = groups.as_ref().map_or(vec![1.0], |groups| groups.iter().enumerate().map(share).collect());
        for (index, class) in self.classes.iter_mut().enumerate() {
            let std = |axes: &Vec<usize>| variances(axes[0])[index].sqrt();
            class.std = groups.as_ref().map_or(vec![1.0], |groups| groups.iter().map(std).collect());
        }
        Ok(Self { arrangement: groups.map(|blocks| Arc::new(Arrangement { rotation: None, blocks })), ..self })
    }

    /// Each class with its probability.
    fn probabilities(&self) -> impl Iterator<Item = (&Class, f64)> {
        let total: f64 = self.classes.iter().map(|class| class.weight).sum();
        self.classes.iter().map(move |class| (class, class.weight / total))
    }

    /// The class at the quantile `share`.
    fn class_at(&self, mut share: f64) -> &Class {
        let reached = self.probabilities().find(|(_, probability)| {
            share -= probability;
            share < 0.0
        });
        reached.map_or(&self.classes[self.classes.len() - 1], |(class, _)| class)
    }

    /// Fills x, and returns its label.
    fn fill<T: Real>(&self, random: &mut Stream, x: &mut [T]) -> f64 {
        let class = self.class_at(random.random());
        if let Some(covariance) = &class.covariance {
            covariance.draw(random, x);
        } else {
            let (dim, mut start) = (x.len(), 0);
            for (share, std) in self.blocks.iter().zip(&class.std) {
                let end = dim.min(start + (share * dim as f64).round() as usize);
                fill_normal(random, *std, &mut x[start..end]);
                start = end;
            }
        }
        x.iter_mut().zip(&class.mean).for_each(|(x, &mean)| *x += T::of(mean));
        class.label
    }
}

impl DataLaw for Mixture {
    fn target(&self) -> Option<&Target> {
        None
    }

    fn vectors(&self) -> Option<&Array2<f64>> {
        self.vectors.as_deref()
    }

    fn basis(&self) -> Array2<f64> {
        Array2::eye(self.classes.iter().map(|class| class.mean.len()).max().unwrap_or(0))
    }

    fn shares(&self) -> &[f64] {
        &self.blocks
    }

    fn arrangement(&self) -> Option<Arc<Arrangement>> {
        self.arrangement.clone()
    }

    fn symmetry(&self, _: &Space) -> Symmetry {
        let is_irreducible = self.classes[0].covariance.is_some() && self.arrangement.is_none();
        Symmetry { has_free_radii: true, is_irreducible, ..Symmetry::default() }
    }

    fn draw(&self, random: &mut Stream, x: Floats) -> f64 {
        with_floats!(x => self.fill(random, x))
    }

    fn quadrature(&self, space: &Space, relevant: Nodes, radial: Nodes) -> Vec<Point> {
        let line = Law::Normal.rule(relevant.count, relevant.reach);
        let of_class = |(class, probability): (&Class, f64)| {
            let start = Product::new(class.label, probability, relevant.reach.max(radial.reach));
            let extend = |product: Product, axis| product.extend(|_| line.clone().map(|g| class.relevant(axis, g)));
            (0..space.relevant()).fold(start, extend).with_radii(space, &class.std, radial).points
        };
        self.probabilities().flat_map(of_class).collect()
    }

    fn sobol_points(&self, space: &Space, count: usize, scramble: u64, spare: usize) -> Vec<Point> {
        let (k, laws) = (space.relevant(), space.blocks.iter().map(|&m| radius_law(m)).collect::<Vec<_>>());
        let (coordinate, radii) = (Law::Normal.quantile(), laws.iter().map(Law::quantile).collect::<Vec<_>>());
        let probabilities: Vec<f64> = self.probabilities().map(|(_, probability)| probability).collect();
        let of_class = |(number, count): (usize, usize)| {
            let class = &self.classes[number];
            in_parallel(space, count, |index| {
                let share = |axis: usize| sobol(scramble ^ ((number as u64) << 32), index, axis);
                let relevant = (0..k).map(|axis| class.relevant(axis, coordinate(share(axis))));
                let lengths = radii.iter().enumerate().map(|(block, q)| class.std[block] * q(share(k + block)));
                Point {
                    x: relevant.chain(lengths).chain((0..spare).map(|axis| share(k + radii.len() + axis))).collect(),
                    label: class.label,
                    weight: probabilities[number] / count as f64,
                }
            })
        };
        allocate(&probabilities, count).into_iter().enumerate().flat_map(of_class).collect()
    }

    fn strata(&self) -> Vec<(Arc<dyn DataLaw>, f64)> {
        let alone = |class: &Class| {
            let (blocks, vectors, arrangement) = (self.blocks.clone(), self.vectors.clone(), self.arrangement());
            Arc::new(Self { classes: vec![class.clone()], blocks, vectors, arrangement })
        };
        self.probabilities().map(|(class, probability)| (alone(class) as _, probability)).collect()
    }

    fn has_rare_part(&self, _: &Space) -> bool {
        false
    }

    fn known_spread(&self, block: usize, coordinates: f64) -> Option<f64> {
        let std = self.classes[0].std[block];
        (coordinates < TELLING && self.classes.iter().all(|class| class.std[block] == std)).then_some(std)
    }

    fn some_labels(&self) -> Vec<f64> {
        self.classes.iter().map(|class| class.label).collect()
    }
}
