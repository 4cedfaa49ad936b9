//! The steps of momentum and of Adam, from the sums of one tile.

use super::batch::Part;
use super::state::Rules;
use crate::model::{Adam, Factors, Update};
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
        let (decay, is_final) = (T::of(-self.problem.optimizer.weight_decay), self.takes_steps_at_once());
        for ((rows, lacking), factors) in self.layers(part).into_iter().zip(factors) {
            // The rates are those of the flow, which is 1/(1 − β) times as fast as the steps.
            let (mean, gain) = (lacking * T::of(self.mean()), factors.gain * T::of(1.0 - beta));
            let entries = part.sums[rows.clone()].iter_mut().zip(&mut part.tile[rows.clone()]);
            for ((sum, theta), velocity) in entries.zip(&mut part.memory[rows]) {
                *velocity = flushed(*velocity * T::of(beta) + *sum * mean + *theta * decay);
                deliver(*velocity * gain, (sum, theta), T::one(), is_final);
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
        let seen = (self.problem.before.remembered + step + 1) as f64;
        let (layers, [first, second]) = (self.layers(part), betas.map(|beta| 1.0 - beta.powf(seen)));
        let ((means, squares), is_final) = (part.memory.split_at_mut(part.sums.len()), self.takes_steps_at_once());
        let ([keep_mean, keep_square], epsilon) = (betas.map(T::of), T::of(epsilon * second.sqrt()));
        let [new_mean, new_square] = betas.map(|beta| T::of(1.0 - beta));
        for ((rows, lacking), Factors { keep, gain }) in layers.into_iter().zip(factors) {
            let (twice, gain) = (lacking * T::of(2.0 * self.mean()), gain * T::of(0.5 * second.sqrt() / first));
            let (to_mean, to_square) = (twice * new_mean, twice * twice * new_square);
            let entries = part.sums[rows.clone()].iter_mut().zip(&mut part.tile[rows.clone()]);
            for ((sum, theta), (mean, square)) in entries.zip(means[rows.clone()].iter_mut().zip(&mut squares[rows])) {
                let (mut first, mut second) = (*mean * keep_mean, *square * keep_square);
                first.add_product(*sum, to_mean);
                second.add_product(*sum * to_square, *sum);
                (*mean, *square) = (flushed(first), flushed(second));
                deliver(first * gain / (square.map(T::sqrt) + epsilon), (sum, theta), keep, is_final);
            }
        }
    }

    /// Whether momentum and Adam move each row as they come to it, while the divider is busy. A sphere needs the whole step
    /// first.
    #[inline(always)]
    pub(super) fn takes_steps_at_once(&self) -> bool {
        !self.problem.optimizer.sphere && self.problem.optimizer.update != Update::Plain
    }
}

/// Takes the `step` of a row and clears its sum, if that `is_final`, or else leaves it in the place of the sum.
#[inline(always)]
fn deliver<T: Real>(mut step: Lanes<T>, (sum, theta): (&mut Lanes<T>, &mut Lanes<T>), keep: T, is_final: bool) {
    if is_final {
        step.add_product(*theta, keep);
        (*theta, *sum) = (step, Lanes::zero());
    } else {
        *sum = step;
    }
    keep_lanes();
}
