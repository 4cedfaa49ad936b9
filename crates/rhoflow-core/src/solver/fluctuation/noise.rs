//! The noise of the samples in the reduced coordinates. Its covariance is for a unit of time, and for hξ/batch = 1.
//!
//! A sample moves the state by e·G + e²·D, where D is what it adds to the products of the ignored parts. The two are
//! correlated: a sample that teaches much also scatters much.

use super::predictor::{Predictor, column, weighted_sum};
use crate::model::SCALAR;
use crate::numerics::ode::State;
use crate::numerics::random::{Stream, normal};
use crate::numerics::sketch::{leading, sketch};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, aview1};

impl Predictor<'_> {
    /// `count` pairs of draws for [`shared_noise`](Self::shared_noise) that stand for all, with the largest first.
    pub(super) fn noise_modes(&self, sizes: &Array1<f64>, count: usize, random: &mut Stream) -> [Array2<f64>; 2] {
        let forces = sketch(leading(self.noise_gram(sizes).view(), count - 1, random).view(), count, random);
        // D is nearly the same for all inputs, so it is one mode. That takes the second place.
        let scatter = &self.errors.square / aview1(&self.equations.inputs.weight).sqrt() + 1e-100;
        let scatter = sketch((&scatter / scatter.dot(&scatter).sqrt()).insert_axis(Axis(0)).view(), count, random);
        let signs = Array1::from_shape_simple_fn(count, || normal(random).signum());
        let in_order = |modes: Array2<f64>, order: Vec<usize>| modes.select(Axis(0), &order) * column(&signs);
        [
            in_order(forces, [0, count - 1].into_iter().chain(1..count - 1).collect()),
            in_order(scatter, [1, 0].into_iter().chain(2..count).collect()),
        ]
    }

    /// The products between the inputs' e·G, where a particle's rows have these `sizes`.
    fn noise_gram(&self, sizes: &Array1<f64>) -> Array2<f64> {
        let ([value, slope, _], optimizer) = (&self.averages.value, &self.equations.problem.optimizer);
        let inner = slope * &self.outer;
        let rows = self.factors().map(|(row, factor)| (row, &inner * &column(&factor)));
        let of_row = |(row, forces): (usize, Array2<f64>)| {
            let changes =
                forces * column(&self.errors.square.sqrt()) * (self.mass.sqrt() * (optimizer.rate(row) / sizes[row]));
            changes.dot(&changes.t())
        };
        rows.map(of_row).fold(of_row((SCALAR.a, value * self.equations.problem.alpha)), |sum, gram| sum + gram)
    }

    /// What all neurons share, for two standard normal `draws` at each input, at this `pace` of the schedule.
    pub(super) fn shared_noise(&self, [first, second]: [ArrayView1<f64>; 2], pace: f64) -> State {
        // The moments of a normal e, and Cholesky's factor of those of (e, e²): [[root, 0], [skew·root, rest]].
        let weights = aview1(&self.equations.inputs.weight);
        let (mean, square) = (&self.errors.residual / &weights, &self.errors.square / &weights + f64::MIN_POSITIVE);
        let explained = (mean.pow2() / &square).mapv(|share| share.min(1.0));
        let (root, mean) = (square.sqrt(), explained.sqrt() * mean.signum());
        let skew = &mean * (3.0 - 2.0 * &explained);
        let rest = (3.0 - 2.0 * explained.pow2() - skew.pow2()).mapv(|rest| rest.max(0.0)).sqrt();
        // The mean is the draw v, so I − β·vvᵀ takes its square out of the covariance.
        let roots = weights.sqrt();
        let along = [&roots * &mean, &roots * (1.0 - &mean * &skew) / rest.mapv(|rest| rest.max(1e-12))];
        let length: f64 = along.iter().map(|along| along.dot(along)).sum();
        let beta = (1.0 - (1.0 - length).max(0.0).sqrt()) / length.max(f64::MIN_POSITIVE);
        let overlap = beta * (along[0].dot(&first) + along[1].dot(&second));
        let [first, second] = [&first - &along[0] * overlap, &second - &along[1] * overlap];
        let (linear, quadratic) = (&first * &roots * root, (first * skew + second * rest) * roots * square);
        let force = self.force(self.averages.value.each_ref().map(|part| part * &column(&linear)));
        self.displacement(force, &(quadratic * pace))
    }

    /// The change that each neuron's own ignored part gives to its b and s, for standard normal `draws`.
    pub(super) fn private_noise(&self, draws: ArrayView2<f64>) -> State {
        let variance =
            (&self.averages.squared_slope - self.averages.value[1].pow2()).mapv(|variance| variance.max(0.0));
        let mut force = Array2::zeros(self.theta.raw_dim());
        for (row, factor) in self.factors() {
            let deviation = weighted_sum(&(factor.pow2() * &self.errors.square), &variance).sqrt();
            force.row_mut(row).assign(&(deviation * &self.outer * draws.row(row)));
        }
        self.displacement(force, &Array1::zeros(self.mean.len()))
    }

    /// The rows of b and s, each with what multiplies it in a neuron's argument.
    fn factors(&self) -> impl Iterator<Item = (usize, Array1<f64>)> {
        let x = &self.equations.inputs.samples.x;
        let relevant = x.columns().into_iter().enumerate().map(|(axis, z)| (SCALAR.w + axis, z.to_owned()));
        [(SCALAR.b, Array1::ones(x.nrows()))].into_iter().chain(relevant)
    }

    /// What a force and each input's weighted ξ·e² do to the state.
    fn displacement(&self, mut force: Array2<f64>, square: &Array1<f64>) -> State {
        let optimizer = &self.equations.problem.optimizer;
        force *= &column(&(0..force.nrows()).map(|row| 2.0 * optimizer.rate(row)).collect());
        optimizer.project(self.theta.view(), force.view_mut());
        self.change(force, &Array1::zeros(square.len()), square)
    }
}
