//! Inputs whose coordinates are ±1.

use super::labelled::InputLaw;
use super::law::Symmetry;
use crate::model::{Space, Target};
use crate::numerics::law::Law;
use crate::numerics::random::Stream;
use crate::numerics::real::{Floats, Real, with_floats};
use rand::Rng;

const APPROXIMATION: &str =
    "the coordinates that the target ignores are taken to be Gaussian, which is exact only at dim = inf.";

#[derive(Debug)]
pub struct Hypercube;

impl InputLaw for Hypercube {
    fn symmetry(&self, space: &Space) -> Symmetry {
        let approximation = (1.0..f64::INFINITY).contains(&space.blocks[0]).then_some(APPROXIMATION);
        Symmetry { is_normal: false, is_binary: true, has_free_radii: true, is_irreducible: false, approximation }
    }

    fn draw(&self, random: &mut Stream, x: Floats) {
        with_floats!(x => for part in x.chunks_mut(64) {
            let bits = random.next_u64();
            part.iter_mut().enumerate().for_each(|(i, x)| *x = Real::of(((bits >> i & 1) * 2) as f64 - 1.0));
        });
    }

    fn coordinate(&self, _: f64) -> Law {
        Law::Atoms(vec![-1.0, 1.0])
    }

    /// The hypercube has no rotations.
    fn adapt(&self, target: Target) -> Target {
        target.on_axes()
    }
}
