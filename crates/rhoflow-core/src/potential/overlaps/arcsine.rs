//! The noise in closed form, for students and a teacher of erf without bias: Saad and Solla's four-point integral.
//!
//! σ′ᵢσ′ⱼ is a Gaussian weight, which only changes the covariance of the other *units*, students and teachers alike. Under
//! that covariance E e² is the usual sum of arcsines over their pairs.

use super::covariance::{Between, Covariance, StepNoise};
use super::shape::Shape;
use crate::model::{Activation, CloudView, SCALAR, Teacher};
use crate::numerics::expr::Erf;
use crate::numerics::lanes::{LANES, Lanes};
use crate::numerics::parallel::{map_shards, tiles};
use crate::numerics::real::vectorized;
use crate::potential::hermite::Pair;
use ndarray::{Array1, Array2, Axis, concatenate, s};
use std::f64::consts::{FRAC_2_PI, SQRT_2};

/// The work of one arcsine.
const ARCSINE_WORK: f64 = 25.0;

#[derive(Clone)]
pub struct ArcsineNoise {
    student: Erf,
    alpha: f64,
    /// The teacher's w, and its weights in y, for units of erf(u/√2).
    teachers: Array2<f64>,
    weights: Array1<f64>,
    /// The variance of the label noise.
    noise: f64,
    pub shape: Shape,
}

/// The units, with the students first.
struct Units {
    /// w·w′ of two different neurons, and 1 + w·w.
    cross: Array2<f64>,
    spread: Array1<f64>,
    /// In the residual.
    weights: Array1<f64>,
}

/// Two students, and w·w′ between them.
type Students = (usize, usize, f64);

impl ArcsineNoise {
    /// For students without bias that are [closed](crate::potential::Kernel::is_closed) with the teacher.
    pub fn new(activation: &Activation, alpha: f64, teacher: &Teacher, noise: f64, shape: Shape) -> Option<Self> {
        let [student, own] =
            [activation, &teacher.activation].map(|activation| activation.erf().filter(|erf| erf.offset == 0.0));
        let (student, own, neurons) = (student?, own?, &teacher.neurons);
        let weights = &neurons.theta.row(SCALAR.a) * (own.height / neurons.count() as f64);
        Some(Self { student, alpha, teachers: &neurons.w(SCALAR) * (SQRT_2 * own.rate), weights, noise, shape })
    }

    fn units(&self, CloudView { theta, mass }: CloudView) -> Units {
        let (w, count) = (&theta.slice(s![SCALAR.w.., ..]) * (SQRT_2 * self.student.rate), mass.len());
        let (seen, private) = w.view().split_at(Axis(0), self.shape.private().start - SCALAR.w);
        let mut all = Array2::zeros((seen.nrows(), count + self.weights.len()));
        all.slice_mut(s![.., ..count]).assign(&seen);
        all.slice_mut(s![..self.teachers.nrows(), count..]).assign(&self.teachers);
        let cross = all.t().dot(&all);
        let mut spread = &cross.diag() + 1.0;
        spread.slice_mut(s![..count]).scaled_add(1.0, &private.pow2().sum_axis(Axis(0)));
        let students = &theta.row(SCALAR.a) * &ndarray::aview1(mass) * (-self.alpha * self.student.height);
        Units { cross, spread, weights: concatenate![Axis(0), students, self.weights] }
    }

    /// E[e²·σ′σ′] for a tile of pairs, for units of erf(u/√2).
    fn four_point(&self, Units { cross, spread, weights }: &Units, pairs: &[Students]) -> Lanes {
        let pair = |lane: usize| pairs[lane.min(pairs.len() - 1)];
        let (first, second) =
            (Lanes::from_fn(|lane| spread[pair(lane).0]), Lanes::from_fn(|lane| spread[pair(lane).1]));
        let between = Lanes::from_fn(|lane| pair(lane).2);
        let inverse = (first * second - between * between).map(f64::recip);
        let arcsine = Pair::ArcSine { constant: 0.0, bent: FRAC_2_PI };
        vectorized!(simd => {
            // For each unit so far: its products with the two students, over its new length, and the inverse of that length.
            let (mut earlier, mut sum) = (Vec::<[Lanes; 3]>::with_capacity(weights.len()), Lanes::splat(self.noise));
            for (unit, products) in cross.rows().into_iter().enumerate() {
                let (x, y) = (Lanes::from_fn(|lane| products[pair(lane).0]), Lanes::from_fn(|lane| products[pair(lane).1]));
                let (on_x, on_y) = ((second * x - between * y) * inverse, (first * y - between * x) * inverse);
                let shrink = (-on_x * x - on_y * y + spread[unit]).map(|square| square.sqrt().recip());
                earlier.push([x * shrink, y * shrink, shrink]);
                let mut row = Lanes::zero();
                for (other, &[x, y, other_shrink]) in earlier.iter().enumerate() {
                    let correlation = (other_shrink * products[other] - on_x * x - on_y * y) * shrink;
                    row.add_product(arcsine.at(simd, correlation).0, weights[other] * if other == unit { 1.0 } else { 2.0 });
                }
                sum.add_product(row, weights[unit]);
            }
            sum * inverse.map(f64::sqrt) * FRAC_2_PI
        })
    }
}

impl StepNoise for ArcsineNoise {
    fn covariance(&self, cloud: CloudView) -> Covariance {
        let (units, count) = (self.units(cloud), cloud.mass.len());
        let mut pairs: Vec<Students> =
            (0..count).flat_map(|i| (0..=i).map(move |j| (i, j))).map(|(i, j)| (i, j, units.cross[[i, j]])).collect();
        let different = pairs.len();
        pairs.extend((0..count).filter(|_| self.shape.is_class).map(|i| (i, i, units.spread[i] - 1.0)));
        let parts = map_shards(pairs.len(), LANES, self.work(count), |shard| {
            tiles(shard, LANES).flat_map(|tile| self.four_point(&units, &pairs[tile]).0).collect::<Vec<_>>()
        });
        let gains = &cloud.theta.row(SCALAR.a) * (self.student.height * SQRT_2 * self.student.rate);
        let (mut matrix, mut own) = (Array2::zeros((count, count)), Array1::zeros(count));
        for (place, (&(i, j, _), mean)) in pairs.iter().zip(parts.concat()).enumerate() {
            let value = gains[i] * gains[j] * mean;
            if place < different {
                (matrix[[i, j]], matrix[[j, i]]) = (value, value);
            }
            if i == j {
                own[i] = value;
            }
        }
        Covariance { between: Between::Matrix(matrix), own: vec![own] }
    }

    fn work(&self, count: usize) -> f64 {
        let (count, units) = (count as f64, (count + self.weights.len()) as f64);
        0.25 * count * (count + 3.0) * units * (units + 1.0) * ARCSINE_WORK
    }
}
