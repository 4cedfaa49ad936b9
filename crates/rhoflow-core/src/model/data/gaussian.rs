//! Standard normal inputs.

use super::labelled::InputLaw;
use super::law::Symmetry;
use crate::model::Space;
use crate::numerics::law::Law;
use crate::numerics::random::{Stream, fill_normal};
use crate::numerics::real::{Floats, with_floats};

#[derive(Debug)]
pub struct Gaussian;

impl InputLaw for Gaussian {
    fn symmetry(&self, _: &Space) -> Symmetry {
        Symmetry { is_normal: true, has_free_radii: true, ..Symmetry::default() }
    }

    fn draw(&self, random: &mut Stream, x: Floats) {
        with_floats!(x => fill_normal(random, 1.0, x));
    }

    fn coordinate(&self, _: f64) -> Law {
        Law::Normal
    }
}
