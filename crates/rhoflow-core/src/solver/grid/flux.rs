//! The mass that crosses each face.
//!
//! A flux is the fall of the chemical potential Φ + τ·log ρ, times the density at the face, which is reconstructed to third
//! order from upwind. Next to an empty cell that fall is infinite, so the flux is held to twice the Scharfetter–Gummel flux,
//! which has the same sign, is finite, and is of first order.

use super::mesh::{Mesh, Variable};
use crate::model::Optimizer;
use crate::numerics::elementary::{at_least, at_most, exp};
use crate::numerics::lanes::LANES;
use crate::numerics::real::{Real, vectorized};
use fearless_simd::{Simd, SimdBase};

/// Less mass than this is none: subnormal numbers are slow.
const EMPTY: f64 = 1e-150;

pub struct Transport {
    directions: Vec<Direction>,
    /// The masses, between margins of zeros.
    padded: Vec<f64>,
    margin: usize,
    logarithms: Vec<f64>,
    /// How fast each cell empties, and then the factor that slows its outflow.
    rates: Vec<f64>,
}

/// The faces along one axis. Face i lies between cells i and i + `stride`; all three arrays begin with `stride` closed faces.
struct Direction {
    stride: usize,
    /// η·mobility/spacing², or 0 at the boundary.
    conductance: Vec<f64>,
    /// The logarithm of the ratio of the two cells' volumes in the full space.
    widening: Vec<f64>,
    flux: Vec<f64>,
    /// How fast each face empties the cell beyond it.
    backward: Vec<f64>,
}

impl Transport {
    pub fn new(mesh: &Mesh, optimizer: &Optimizer) -> Self {
        let count = mesh.count();
        let direction = |(row, variable): (usize, &Variable)| {
            let (stride, cells, rate) = (mesh.stride(row), variable.values.len(), optimizer.rate(row));
            let on_faces = |of: &dyn Fn(usize) -> f64| {
                let face =
                    |cell: usize| if cell / stride % cells + 1 < cells { of(cell / stride % cells) } else { 0.0 };
                std::iter::repeat_n(0.0, stride)
                    .chain((0..count).map(face))
                    .chain(std::iter::repeat_n(0.0, stride))
                    .collect()
            };
            (variable.edges.is_some() && rate > 0.0).then(|| Direction {
                stride,
                conductance: on_faces(&|face| rate * variable.conductances[face]),
                widening: on_faces(&|face| variable.log_volumes[face + 1] - variable.log_volumes[face]),
                flux: vec![0.0; count + stride],
                backward: vec![0.0; count + stride],
            })
        };
        let directions: Vec<Direction> = mesh.variables.iter().enumerate().filter_map(direction).collect();
        let margin = 2 * directions.iter().map(|direction| direction.stride).max().unwrap_or(0);
        Self {
            directions,
            padded: vec![0.0; count + 2 * margin],
            margin,
            logarithms: vec![0.0; count.next_multiple_of(LANES)],
            rates: vec![0.0; count + margin],
        }
    }

    /// Computes the fluxes of `mass` under the potential `energy`.
    pub fn set(&mut self, mass: &[f64], energy: &[f64], temperature: f64) {
        self.padded[self.margin..][..mass.len()].copy_from_slice(mass);
        self.rates.fill(0.0);
        if temperature > 0.0 {
            self.logarithms.iter_mut().zip(mass).for_each(|(log, &mass)| *log = at_least(mass, EMPTY));
            self.logarithms[mass.len()..].fill(1.0);
            vectorized!(simd => take_logarithms(simd, &mut self.logarithms));
        }
        for direction in &mut self.directions {
            let padded = &self.padded[self.margin - direction.stride..];
            vectorized!(direction.set(padded, &self.logarithms, energy, temperature, &mut self.rates));
        }
    }

    /// The rate at which the fastest cell empties, among those with more than a `negligible` share of the fullest one's mass.
    pub fn fastest_rate(&self, mass: &[f64], negligible: f64) -> f64 {
        let least = negligible * mass.iter().copied().fold(0.0, at_least);
        mass.iter().zip(&self.rates).map(|(&mass, &rate)| if mass > least { rate } else { 0.0 }).fold(0.0, at_least)
    }

    /// An Euler step. A flux is at most twice its first-order part, so no cell that loses at most half by that goes negative.
    pub fn apply(&mut self, mass: &mut [f64], length: f64) {
        vectorized!({
            for rate in &mut self.rates {
                *rate = at_most(0.499 / *rate, length);
            }
            for Direction { stride, flux, .. } in &mut self.directions {
                for ((flux, &left), &right) in flux[*stride..].iter_mut().zip(&self.rates).zip(&self.rates[*stride..]) {
                    *flux *= if *flux > 0.0 { left } else { right };
                }
                for ((mass, entering), leaving) in mass.iter_mut().zip(&*flux).zip(&flux[*stride..]) {
                    *mass += entering - leaving;
                }
            }
            for mass in mass {
                *mass = if *mass < EMPTY { 0.0 } else { *mass };
            }
        });
    }
}

impl Direction {
    /// `mass` begins one stride before the first cell.
    #[inline(always)]
    fn set(&mut self, mass: &[f64], logarithms: &[f64], energy: &[f64], temperature: f64, rates: &mut [f64]) {
        let (stride, count) = (self.stride, energy.len() - self.stride);
        let shifted = |values, by: usize| -> &[f64] { &(values as &[f64])[by * stride..][..count] };
        let faces = Faces {
            mass: [0, 1, 2, 3].map(|by| shifted(mass, by)),
            logarithms: [0, 1].map(|by| shifted(logarithms, by)),
            energy: [0, 1].map(|by| shifted(energy, by)),
            conductance: [0, 1, 2].map(|by| shifted(&self.conductance, by)),
            widening: shifted(&self.widening, 1),
        };
        faces.fluxes(temperature, &mut self.flux[stride..][..count], &mut self.backward[stride..], rates);
        for (rate, backward) in rates.iter_mut().zip(&self.backward) {
            *rate += backward;
        }
    }
}

/// What each face sees along its axis: the cells on both sides, and itself between the faces before and after.
struct Faces<'a> {
    mass: [&'a [f64]; 4],
    logarithms: [&'a [f64]; 2],
    energy: [&'a [f64]; 2],
    conductance: [&'a [f64]; 3],
    widening: &'a [f64],
}

impl Faces<'_> {
    /// Sets each flux and the rate at which it may empty the cell beyond, and adds that for the cell before to `forward`.
    #[inline(always)]
    fn fluxes(&self, temperature: f64, flux: &mut [f64], backward: &mut [f64], forward: &mut [f64]) {
        let count = flux.len();
        macro_rules! cut {
            ($from:expr => $($name:ident)*) => {
                let [$($name),*] = $from;
                $(let $name = &$name[..count];)*
            };
        }
        cut!(self.mass => before left right after);
        cut!(self.logarithms => log_left log_right);
        cut!(self.energy => near far);
        cut!(self.conductance => behind here ahead);
        let (widening, backward, forward) = (&self.widening[..count], &mut backward[..count], &mut forward[..count]);
        let coldness = temperature.max(1e-150).recip();
        for i in 0..count {
            let drift = near[i] - far[i] + temperature * widening[i];
            let peclet = at_most(at_least(drift.abs() * coldness, 1e-6), 300.0);
            let diffusion = temperature * peclet / (exp(peclet) - 1.0);
            let (out, back) = (at_least(drift, 0.0) + diffusion, at_least(-drift, 0.0) + diffusion);
            let (first_order, across) = (out * left[i] - back * right[i], right[i] - left[i]);
            let (into_left, out_of_right) = (left[i] - before[i], after[i] - right[i]);
            let from_left = left[i] + (if behind[i] > 0.0 { into_left } else { across } + 2.0 * across) * (1.0 / 6.0);
            let from_right =
                right[i] - (if ahead[i] > 0.0 { out_of_right } else { across } + 2.0 * across) * (1.0 / 6.0);
            let velocity = drift + temperature * (log_left[i] - log_right[i]);
            let density =
                at_least(if velocity > 0.0 { from_left } else { from_right }, 0.5 * at_most(left[i], right[i]));
            flux[i] = here[i] * at_most(velocity.abs() * density, 2.0 * first_order.abs()).copysign(first_order);
            forward[i] += here[i] * out;
            backward[i] = here[i] * back;
        }
    }
}

#[inline(always)]
fn take_logarithms<S: Simd>(simd: S, values: &mut [f64]) {
    for part in values.chunks_exact_mut(S::f64s::LEN) {
        f64::vector_log(simd, S::f64s::from_slice(simd, part)).store_slice(part);
    }
}
