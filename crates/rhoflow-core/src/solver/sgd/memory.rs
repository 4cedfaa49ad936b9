//! The steps of momentum and of Adam, from the sums of one tile.

use super::batch::Part;
use super::state::Rules;
use crate::model::{Adam, Factors};
use crate::numerics::lanes::{Lanes, keep_lanes};
use crate::numerics::real::Real;

/// Zero in the place of what is about to be subnormal, and so slow. The memory of a dead neuron decays to that.
#[inline(always)]
fn flushed<T: Real>(value: Lanes<T>) -> Lanes<T> {
    let least = T::min_positive_value() * T::of(4.0);
    value.map(
        #[inline(always)]
        |x: T| if x.abs() < least { T::zero() } else { x },
    )
}

impl<T: Real> Rules<'_, T> {
    /// The decay is a part of the velocity, so it leaves the `factors`.
    #[inline(always)]
    pub(super) fn momentum_step(&self, part: &mut Part<T>, beta: f64, factors: &mut [Factors<T>; 3]) {
        let decay = T::of(-self.problem.optimizer.weight_decay);
        for ((rows, lacking), factors) in self.layers(part).into_iter().zip(factors) {
            // The rates are those of the flow, which is 1/(1 − β) times as fast as the steps.
            let (mean, gain) = (lacking * T::of(self.mean()), factors.gain * T::of(1.0 - beta));
            let entries = part.sums[rows.clone()].iter_mut().zip(&mut part.memory[rows.clone()]).zip(&part.tile[rows]);
            for ((sum, velocity), &theta) in entries {
                *velocity = flushed(*velocity * T::of(beta) + *sum * mean + theta * decay);
                *sum = *velocity * gain;
                keep_lanes();
            }
            factors.keep = T::one();
        }
    }

    #[inline(always)]
    pub(super) fn adam_step(
        &self,
        part: &mut Part<T>,
        Adam { betas, epsilon }: Adam,
        step: u64,
        factors: [Factors<T>; 3],
    ) {
        let (layers, [first, second]) = (self.layers(part), betas.map(|beta| 1.0 - beta.powf(step as f64 + 1.0)));
        let (means, squares) = part.memory.split_at_mut(part.sums.len());
        let ([keep_mean, keep_square], epsilon) = (betas.map(T::of), T::of(epsilon * second.sqrt()));
        let [new_mean, new_square] = betas.map(|beta| T::of(1.0 - beta));
        for ((rows, lacking), Factors { gain, .. }) in layers.into_iter().zip(factors) {
            let (twice, gain) = (lacking * T::of(2.0 * self.mean()), gain * T::of(0.5 * second.sqrt() / first));
            for ((sum, mean), square) in
                part.sums[rows.clone()].iter_mut().zip(&mut means[rows.clone()]).zip(&mut squares[rows])
            {
                let gradient = *sum * twice;
                *mean = flushed(*mean * keep_mean + gradient * new_mean);
                *square = flushed(*square * keep_square + gradient * gradient * new_square);
                *sum = *mean * gain / (square.map(T::sqrt) + epsilon);
                keep_lanes();
            }
        }
    }
}
