//! The mean and the variance V of f given z, and the velocity that they give to a corrected state.
//!
//! With gₚ = αaₚ·Eσ′ and M the products of the particles' mean vectors, V = Σ μₚμ_q gₚg_q Mₚ_q + (α²/N) Σ μₚaₚ²·(the rest of
//! Var σ). The risk is that of a normal f with these moments, and the particles descend it.

use super::averages::{Averages, WithSlopes};
use super::corrected::{Causes, Corrected};
use crate::model::{CloudView, Loss, SCALAR};
use crate::numerics::ode::State;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, Zip, aview1, s};

/// The least distance between the three values of f that a loss is averaged over.
const LEAST_OFFSET: f64 = 1e-4;
/// The quadratic part has several modes in z. This share of their rates stands for that of the one with the most variance.
const LEADING_SHARE: f64 = 0.75;

pub struct Predictor<'a> {
    pub(super) equations: &'a Corrected<'a>,
    pub(super) state: &'a State,
    pub(super) mass: ArrayView1<'a, f64>,
    pub(super) causes: Causes,
    pub(super) theta: Array2<f64>,
    pub(super) averages: Averages,
    /// αa.
    pub(super) outer: Array1<f64>,
    /// g, and for each block the covariance of f with a particle's argument, over q².
    pub(super) slopes: Array2<f64>,
    pub(super) covariances: Vec<Array2<f64>>,
    pub mean: Array1<f64>,
    pub(super) variance: Array1<f64>,
    pub(super) errors: Errors,
    pub risk: f64,
}

/// At each input, times its weight.
#[derive(Default)]
pub(super) struct Errors {
    /// The residual e of the mean, and what the variance adds to it.
    pub residual: Array1<f64>,
    pub added: Array1<f64>,
    /// ½·ℓ″.
    pub curvature: Array1<f64>,
    /// E e², with the label noise.
    pub square: Array1<f64>,
}

pub(super) fn column(values: &Array1<f64>) -> ArrayView2<'_, f64> {
    values.view().insert_axis(Axis(1))
}

/// Σ weights·rows.
pub(super) fn weighted_sum(weights: &Array1<f64>, matrix: &Array2<f64>) -> Array1<f64> {
    let mut sum = Array1::zeros(matrix.ncols());
    matrix.rows().into_iter().zip(weights).for_each(|(row, &weight)| sum.scaled_add(weight, &row));
    sum
}

impl<'a> Predictor<'a> {
    pub fn new(equations: &'a Corrected<'a>, state: &'a State, mass: &'a [f64], causes: Causes) -> Self {
        let Corrected { problem, inputs, space, rule, .. } = equations;
        let (theta, mass) = (equations.particles(state), aview1(mass));
        let damped = -(-state[[equations.damping(), 0]]).exp_m1();
        let averages = Averages::new(&problem.activation, rule, inputs, theta.view(), damped);
        let outer = &theta.row(SCALAR.a) * problem.alpha;
        let slopes = &averages.slope[0] * &outer;
        let weighted = &slopes * &mass;
        let mut variance = averages.rest[0].dot(&(outer.pow2() * mass)) * causes.width;
        let of_block = |block: usize| {
            let products = state.slice(s![equations.products(block, mass.len()), ..]);
            // One term in N is the neuron's own, whose product is r².
            let own = (&state.row(space.first_radius() + block) - &products.diag()) * causes.width;
            let mut covariance = weighted.dot(&products);
            Zip::from(&mut covariance).and(&slopes).and_broadcast(&own).for_each(|sum, g, own| *sum += g * own);
            let sums = Zip::from(covariance.rows()).and(weighted.rows()).map_collect(|x, y| x.dot(&y));
            variance += &(sums * inputs.radii.column(block).pow2());
            covariance
        };
        let covariances = (0..space.blocks.len()).map(of_block).collect();
        let (mean, errors) = (averages.value[0].dot(&(&outer * &mass)), Errors::default());
        Self {
            equations,
            state,
            mass,
            causes,
            theta,
            averages,
            outer,
            slopes,
            covariances,
            mean,
            variance,
            errors,
            risk: 0.0,
        }
        .scored()
    }

    pub(super) fn cloud(&self) -> CloudView<'_> {
        CloudView { theta: self.theta.view(), mass: self.mass.as_slice().expect("it was made of a slice") }
    }

    /// Averages the loss over f, by Gauss's rule of three nodes.
    fn scored(mut self) -> Self {
        let (inputs, loss) = (&self.equations.inputs, &self.equations.problem.loss);
        let (mut terms, mut added_risk) = (Array2::zeros((4, inputs.count())), 0.0);
        for (input, mut terms) in terms.columns_mut().into_iter().enumerate() {
            let (y, f, variance) = (inputs.samples.y[input], self.mean[input], self.variance[input]);
            let offset = (3.0 * variance.abs()).sqrt().max(LEAST_OFFSET);
            let gain = |[below, at, above]: [f64; 3]| 0.5 * variance * (below + above - 2.0 * at) / (offset * offset);
            let nodes = [f - offset, f, f + offset];
            let residuals @ [below, e, above] = nodes.map(|f| loss.residual(y, f));
            let square = (e * e + gain(residuals.map(|e| e * e)) + inputs.noise).max(0.0);
            terms.assign(&aview1(&[e, gain(residuals), 0.5 * (below - above) / offset, square]));
            terms *= inputs.weight[input];
            added_risk += inputs.weight[input] * gain(nodes.map(|f| loss.value(y, f)));
        }
        let [residual, added, curvature, mut square] = [0, 1, 2, 3].map(|row| terms.row(row).to_owned());
        self.risk = self.equations.potential.risk(self.cloud()) + added_risk;
        if *loss == Loss::Squared {
            // E e² is the risk, which takes most of the error out of a rough rule.
            square *= self.risk.max(0.0) / square.sum().max(f64::MIN_POSITIVE);
        }
        Self { errors: Errors { residual, added, curvature, square }, ..self }
    }

    pub(super) fn squared_radii(&self, block: usize) -> Array1<f64> {
        self.equations.inputs.radii.column(block).pow2()
    }

    /// The force that the variance adds.
    fn added_force(&self) -> Array2<f64> {
        let Self { averages, errors, outer, .. } = self;
        let mut restoring = Array2::zeros(self.slopes.raw_dim());
        for (block, covariance) in self.covariances.iter().enumerate() {
            restoring += &(covariance * &column(&(self.squared_radii(block) * &errors.curvature)));
        }
        // The rest has a², whose derivative is twice that of the others.
        let terms = [(0, 1.0), (1, 0.5), (2, 0.5)].map(|(part, share)| {
            let mut terms = &averages.value[part] * &column(&errors.added);
            Zip::from(&mut terms)
                .and(&restoring)
                .and(&averages.slope[part])
                .and(&averages.rest[part])
                .and_broadcast(&(outer * (share * self.causes.width)))
                .and_broadcast(column(&errors.curvature))
                .for_each(|sum, restoring, slope, rest, own, curvature| {
                    *sum -= restoring * slope + curvature * own * rest
                });
            terms
        });
        self.force(terms)
    }

    /// The sum over the inputs of terms in a, in m and in ρ.
    pub(super) fn force(&self, [in_outer, in_centre, in_spread]: WithSlopes) -> Array2<f64> {
        let (space, mut force) = (&self.equations.space, Array2::zeros(self.theta.raw_dim()));
        force.row_mut(SCALAR.b).assign(&in_centre.sum_axis(Axis(0)));
        force
            .slice_mut(s![SCALAR.w..space.first_radius(), ..])
            .assign(&self.equations.inputs.samples.x.t().dot(&in_centre));
        for (block, row) in (space.first_radius()..space.rows()).enumerate() {
            force.row_mut(row).assign(&(weighted_sum(&self.squared_radii(block), &in_spread) * self.theta.row(row)));
        }
        force *= &self.outer;
        force.row_mut(SCALAR.a).assign(&(in_outer.sum_axis(Axis(0)) * self.equations.problem.alpha));
        force
    }

    /// On the schedule's clock, where that has this `pace`.
    pub fn velocity(&self, pace: f64) -> State {
        let mut drift = self.equations.potential.force(self.cloud(), None) + self.added_force();
        self.equations.problem.optimizer.velocity(self.theta.view(), drift.view_mut());
        let mut velocity = self.change(drift, &self.errors.curvature, &(&self.errors.square * pace));
        velocity.row_mut(self.equations.damping()).fill(self.damping_rate());
        velocity
    }

    /// That of the state, from the `drift` of the particles, and from each input's weighted ½·ℓ″ and ξ·e².
    pub(super) fn change(&self, mut drift: Array2<f64>, curvature: &Array1<f64>, square: &Array1<f64>) -> State {
        let (equations @ Corrected { problem, space, .. }, count) = (self.equations, self.mass.len());
        let blocks: Vec<_> = (0..space.blocks.len()).map(|block| self.gains(block, curvature, square)).collect();
        if problem.optimizer.sphere {
            // The rescaling takes from all of w what these gains add to its length.
            let w = self.theta.slice(s![SCALAR.w.., ..]);
            let gained = blocks.iter().fold(Array1::<f64>::zeros(count), |sum, (_, own)| sum + own);
            drift.slice_mut(s![SCALAR.w.., ..]).scaled_add(-0.5, &(&w * &(gained / w.pow2().sum_axis(Axis(0)))));
        }
        let mut velocity = State::zeros(self.state.raw_dim());
        velocity.slice_mut(s![..space.rows(), ..]).assign(&drift);
        for (block, (half, own)) in blocks.into_iter().enumerate() {
            let (row, rows) = (space.first_radius() + block, s![equations.products(block, count), ..]);
            let rate = &drift.row(row) / &self.theta.row(row);
            velocity.row_mut(row).assign(&(&rate * &self.state.row(row) * 2.0 + own));
            Zip::from(velocity.slice_mut(rows))
                .and(self.state.slice(rows))
                .and(&half)
                .and(half.t())
                .and_broadcast(&rate)
                .and_broadcast(column(&rate))
                .for_each(|change, product, half, other, p, q| *change = half + other + (p + q) * product);
        }
        velocity
    }

    /// What the other neurons and the noise add to C in a block, as H with C′ = H + Hᵀ, and to r².
    fn gains(&self, block: usize, curvature: &Array1<f64>, square: &Array1<f64>) -> (Array2<f64>, Array1<f64>) {
        let (space, rates) = (&self.equations.space, self.equations.problem.optimizer.rates);
        let (m, squares) = (space.blocks[block], self.squared_radii(block));
        let (curvature, noise) = (&squares * curvature, squares * square);
        let (noise, covariance) = (noise * (4.0 * self.causes.noise * m), &self.covariances[block]);
        let own = weighted_sum(&noise, &self.averages.squared_slope) * self.outer.pow2() * rates.w.powi(2)
            - weighted_sum(&curvature, &(&self.slopes * covariance)) * (4.0 * rates.w);
        // A change in a moves a·w too, along the neuron's own direction.
        let [outer, radial] =
            [SCALAR.a, space.first_radius() + block].map(|row| self.theta.row(row).pow2().dot(&self.mass));
        let mobility = rates.w + rates.a * radial / (m * outer + radial);
        let pulls = &self.slopes * &column(&(noise * (0.5 * mobility * mobility)))
            - covariance * &column(&(curvature * (2.0 * mobility)));
        (self.slopes.t().dot(&pulls), own)
    }

    /// The neurons undo the quadratic part of the variance together, at a rate of order 1/d.
    fn damping_rate(&self) -> f64 {
        let (space, bends) = (&self.equations.space, self.averages.slope[1].pow2());
        let of_block = |block: usize| {
            let weights = self.outer.pow2() * self.mass * self.theta.row(space.first_radius() + block).pow2();
            (bends.dot(&weights) * self.squared_radii(block).pow2()).dot(&self.errors.curvature)
        };
        let sum: f64 = (0..space.blocks.len()).map(of_block).sum();
        8.0 * LEADING_SHARE * self.equations.problem.optimizer.rates.w * sum / space.blocks.iter().sum::<f64>()
    }

    /// What the variance leaves out of the risk: the second power of C.
    pub fn omitted(&self) -> f64 {
        let bends = &self.averages.slope[1] * &(&self.outer * &self.mass);
        let of_block = |block: usize| {
            let squares = self.state.slice(s![self.equations.products(block, self.mass.len()), ..]).pow2();
            let variance = (bends.dot(&squares) * &bends).sum_axis(Axis(1)) * self.squared_radii(block).pow2();
            0.5 * variance.dot(&self.errors.curvature)
        };
        (0..self.covariances.len()).map(of_block).sum()
    }

    /// How much the variance differs from seed to seed: its linear part is a sum of squares over the m ignored directions.
    pub fn deviation(&self) -> f64 {
        let of_block = |(block, covariance): (usize, &Array2<f64>)| {
            let weights = (self.squared_radii(block) * &self.errors.curvature).abs().sqrt();
            let gram = (covariance * &column(&weights)).dot(&(&self.slopes * &self.mass * column(&weights)).t());
            2.0 * gram.pow2().sum() / self.equations.space.blocks[block]
        };
        self.covariances.iter().enumerate().map(of_block).sum::<f64>().sqrt()
    }
}
