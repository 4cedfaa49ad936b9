//! Inputs that are uniform on the sphere of radius √d. In infinite dimension they are standard normal.

use super::labelled::InputLaw;
use super::law::Symmetry;
use crate::model::Space;
use crate::numerics::law::Law;
use crate::numerics::random::{Stream, fill_normal};
use crate::numerics::real::{Floats, Real, with_floats};

#[derive(Debug)]
pub struct Sphere;

impl InputLaw for Sphere {
    fn symmetry(&self, space: &Space) -> Symmetry {
        let is_infinite = space.dim().is_infinite();
        Symmetry { is_normal: is_infinite, has_free_radii: is_infinite, ..Symmetry::default() }
    }

    fn draw(&self, random: &mut Stream, x: Floats) {
        with_floats!(x => draw(random, x));
    }

    fn coordinate(&self, dimensions_left: f64) -> Law {
        if dimensions_left.is_finite() { Law::cosine(dimensions_left) } else { Law::Normal }
    }

    fn radius_left(&self, dim: f64, outer: &[f64]) -> Option<f64> {
        dim.is_finite().then(|| (dim - outer.iter().map(|z| z * z).sum::<f64>()).max(0.0).sqrt())
    }
}

fn draw<T: Real>(random: &mut Stream, x: &mut [T]) {
    fill_normal(random, 1.0, x);
    let stretch = T::of((x.len() as f64 / x.iter().map(|x| x.wide().powi(2)).sum::<f64>()).sqrt());
    x.iter_mut().for_each(|x| *x *= stretch);
}
