//! A few particles that stand for the limit's many: a sample, with masses that give the limit's own predictor at all times.

use super::corrected::Corrected;
use super::predictor::{column, weighted_sum};
use crate::Stop;
use crate::model::{Cloud, SCALAR};
use crate::numerics::linalg::solve_gram;
use crate::potential::Field;
use crate::potential::Objective;
use crate::solver::path::Path;
use ndarray::{Array1, Array2, Axis, aview1, concatenate, s};

/// The limit is looked at after so many even shares of its clock, and after the first of them halved so often.
const LOOKS: (u32, i32) = (12, 4);
const FIELD_NODES: (usize, f64) = (8, 4.5);
/// The ridges that are tried, as shares of the trace, until the masses change by more than this root mean square.
const RIDGES: [f64; 7] = [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7];
const MOST_CHANGE: f64 = 0.3;
const LEAST_KEPT: f64 = 0.05;
/// The length of a feature that stands for a whole time's potential or noise, where its predictions have the length 1.
const FURTHER_WEIGHT: f64 = 0.3;

pub struct Neurons {
    pub start: Cloud,
    /// What a change of the masses acts through: a row for each function, and a column for each particle.
    features: Array2<f64>,
}

/// What one sample has shown so far.
#[derive(Default)]
struct Seen {
    /// Weighted αa·σ at the inputs, and the same of the limit's predictor.
    values: Vec<Array2<f64>>,
    targets: Vec<f64>,
    further: Vec<Array1<f64>>,
}

impl Neurons {
    /// `path` is the limit's as far as `end` on its clock, with these `samples` as its tracers, one after another.
    pub fn along<const N: usize>(
        mut path: Path,
        samples: [Cloud; N],
        equations: &Corrected,
        end: f64,
    ) -> Result<[Self; N], Stop> {
        let Corrected { problem, inputs, space, .. } = equations;
        let (blocks, roots) = (vec![f64::INFINITY; space.blocks.len()], aview1(&inputs.weight).sqrt());
        let smoothing = (&blocks[..], FIELD_NODES.0, FIELD_NODES.1);
        let field = Field::reduced(inputs.clone(), &Objective::of(problem), smoothing);
        let early = (1..=LOOKS.1).rev().map(|halvings| 0.5f64.powi(halvings));
        let mut seen = [(); N].map(|()| Seen::default());
        for look in [0.0].into_iter().chain(early).chain((1..=LOOKS.0).map(f64::from)) {
            let state = path.at_elapsed(end * look / f64::from(LOOKS.0))?;
            let (predictions, mut first) = (field.predictions(state.law.view()), 0);
            let residual = |((&y, &f), weight)| weight * problem.loss.residual(y, f);
            let residuals = inputs.samples.y.iter().zip(&predictions).zip(&inputs.weight).map(residual).collect();
            for (sample, seen) in samples.iter().zip(&mut seen) {
                let theta = state.carried.slice(s![.., first..first + sample.count()]).to_owned();
                let (outer, moved) = (&theta.row(SCALAR.a) * problem.alpha, Cloud { theta, mass: sample.mass.clone() });
                let values = field.with_activity(moved.view(), |activity| &activity.value).1 * &outer;
                let slopes = field.with_activity(moved.view(), |activity| &activity.slope).1 * &outer;
                let length = |features: &Array1<f64>| features.dot(&aview1(&sample.mass)).sqrt() + f64::MIN_POSITIVE;
                for further in [weighted_sum(&residuals, &values), weighted_sum(&roots.pow2(), &slopes.pow2())] {
                    seen.further.push(&further * (FURTHER_WEIGHT / length(&further.pow2())));
                }
                let weights = &roots / length(&weighted_sum(&roots.pow2(), &values.pow2()));
                seen.targets.extend(&weights * &aview1(&predictions));
                seen.values.push(values * column(&weights));
                first += sample.count();
            }
        }
        let mut seen = seen.into_iter();
        Ok(samples.map(|sample| seen.next().expect("one for each sample").calibrate(sample)))
    }

    /// The Gram matrix of the features, for changes √μ·ω of the masses.
    pub(super) fn gram(&self) -> Array2<f64> {
        let whitened = whiten(&self.features, &self.start.mass);
        whitened.t().dot(&whitened)
    }
}

/// The features less their means, times √μ.
fn whiten(features: &Array2<f64>, mass: &[f64]) -> Array2<f64> {
    (features - &column(&features.dot(&aview1(mass)))) * aview1(mass).sqrt()
}

impl Seen {
    fn calibrate(self, mut start: Cloud) -> Neurons {
        let stacked = |parts: Vec<_>| concatenate(Axis(0), &parts).expect("each has a column for each particle");
        let values = stacked(self.values.iter().map(|values| values.view()).collect());
        let further = stacked(self.further.iter().map(|row| row.view().insert_axis(Axis(0))).collect());
        let (whitened, mass) = (whiten(&values, &start.mass), Array1::from(start.mass.clone()));
        let (gram, gap) = (whitened.t().dot(&whitened), aview1(&self.targets).to_owned() - values.dot(&mass));
        let pull = weighted_sum(&gap, &whitened);
        let change = |ridge: f64| {
            let ridged = &gram + Array2::<f64>::eye(mass.len()) * (ridge * gram.diag().sum() + f64::MIN_POSITIVE);
            solve_gram(ridged.view(), column(&pull)).remove_axis(Axis(1))
        };
        let modest = RIDGES.into_iter().map(change).take_while(|change| change.dot(change).sqrt() <= MOST_CHANGE);
        if let Some(change) = modest.last() {
            let changed = (change / mass.sqrt() + 1.0).mapv(|factor| factor.max(LEAST_KEPT)) * &mass;
            start.mass = (&changed / changed.sum()).to_vec();
        }
        Neurons { start, features: concatenate![Axis(0), values, further] }
    }
}
