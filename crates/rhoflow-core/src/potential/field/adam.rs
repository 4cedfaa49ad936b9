//! Adam with small steps. Coordinate by coordinate it moves with g/(√(g² + 4·Var F/B) + ε), where g = 2G.

use super::predictor::Field;
use crate::model::{Activation, Batch, CloudView, InputRule, Order, Problem};
use crate::numerics::lanes::LANES;
use crate::numerics::parallel::{map_shards, tiles};
use crate::potential::{Potential, Quadratic};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis, Zip, aview1, concatenate, s};

/// The inputs that are taken at once.
const CHUNK: usize = 256;
/// Its work, in forces.
pub const WORK: f64 = 4.0;

#[derive(Clone)]
pub struct AdamFlow {
    activation: Activation,
    epsilon: f64,
    /// The variance of a batch's force over that of one sample's.
    share: f64,
}

/// Its force is half of that speed, so that the optimiser makes the usual velocity of it.
pub struct Normalised(pub Field, pub AdamFlow);

impl AdamFlow {
    pub fn of(problem: &Problem) -> Option<Self> {
        let share = match (problem.sgd.batch, problem.data.set()) {
            (Batch::Full, _) => 0.0,
            // A pass draws without replacement: (n − B)/(n − 1)/B.
            (Batch::Size(batch), Some(set)) if set.order != Order::Random => {
                let count = set.training.count();
                count.saturating_sub(batch) as f64 / (count - 1).max(1) as f64 / batch as f64
            }
            (Batch::Size(batch), _) => (batch as f64).recip(),
        };
        Some(Self { activation: problem.activation.clone(), epsilon: problem.optimizer.update.adam()?.epsilon, share })
    }

    /// Without noise the speed is nearly the sign of the force.
    pub fn has_jumps(&self) -> bool {
        self.share == 0.0
    }
}

impl Normalised {
    /// E F and E F² at the `points`, without α, given the residuals and their variances with a row for each input.
    fn moments(&self, points: ArrayView2<f64>, [residuals, variances]: [ArrayView2<f64>; 2]) -> [Array2<f64>; 2] {
        let (inputs, layout) = (self.0.inputs(), self.0.layout);
        let [a, _, w] = layout.layers(points.nrows());
        let (outer, mut moments) = (points.slice(s![a.clone(), ..]), [(); 2].map(|()| Array2::zeros(points.raw_dim())));
        for range in tiles(0..inputs.count(), CHUNK) {
            let (x, e) = (inputs.samples.x.slice(s![range.clone(), ..]), residuals.slice(s![range.clone(), ..]));
            let noise = variances.slice(s![range.clone(), ..]);
            let weights = aview1(&inputs.weight[range]).insert_axis(Axis(1));
            let arguments = x.dot(&points.slice(s![w.clone(), ..])) + points.row(layout.b);
            let flat = Vec::from_iter(arguments.iter().copied());
            let columns = self.1.activation.tape().columns(flat.len(), &[&flat]);
            let [value, slope] =
                [0, 1].map(|part| ArrayView2::from_shape(arguments.dim(), &columns[part]).expect("one for each"));
            // The bias is the weight of an input that is 1.
            let (x, back) = (concatenate![Axis(1), Array2::ones((x.nrows(), 1)), x], e.dot(&outer));
            let back_squared = back.pow2() + noise.dot(&outer.pow2());
            let first = [(&e * &weights, value.to_owned()), (x.clone(), back * slope * weights)];
            let second =
                [((e.pow2() + noise) * weights, value.pow2()), (x.pow2(), back_squared * slope.pow2() * weights)];
            for (moment, factors) in moments.iter_mut().zip([first, second]) {
                for (rows, (left, right)) in [a.clone(), layout.b..w.end].into_iter().zip(factors) {
                    general_mat_mul(1.0, &left.t(), &right, 1.0, &mut moment.slice_mut(s![rows, ..]));
                }
            }
        }
        moments
    }
}

impl Potential for Normalised {
    fn risk(&self, cloud: CloudView) -> f64 {
        self.0.risk(cloud)
    }

    fn force(&self, cloud: CloudView, points: Option<ArrayView2<f64>>) -> Array2<f64> {
        let (Self(field, AdamFlow { epsilon, share, .. }), outputs) = (self, self.0.layout.outputs());
        let (points, mut residuals) =
            (field.acted_on(points.map_or(cloud.theta.reborrow(), ArrayView2::reborrow)), field.predictions(cloud));
        let InputRule { samples, noise, .. } = field.inputs();
        let variances = field.loss.variances(&samples.y, &residuals, *noise);
        field.loss.to_residuals(outputs, &samples.y, &mut residuals, *noise);
        let residuals = [&residuals, &variances]
            .map(|values| ArrayView2::from_shape((samples.count(), outputs), values).expect("one for each"));
        let parts = map_shards(points.ncols(), 4 * LANES, self.work(0, points.ncols()), |shard| {
            let [mean, square] = self.moments(points.slice(s![.., shard]), residuals);
            Zip::from(&mean).and(&square).map_collect(|mean, square| {
                let root = ((1.0 - share) * mean * mean + share * square).sqrt();
                0.5 * mean / (root + 0.5 * epsilon / field.alpha)
            })
        });
        let parts: Vec<_> = parts.iter().map(|part| part.view()).collect();
        concatenate(Axis(1), &parts).expect("each has all the rows").as_standard_layout().into_owned()
    }

    fn quadratic(&self, cloud: CloudView) -> Quadratic {
        self.0.quadratic(cloud)
    }

    fn work(&self, sources: usize, points: usize) -> f64 {
        WORK * self.0.work(sources, points)
    }
}
