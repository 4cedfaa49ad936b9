//! The running sums of the terms at the stride and at twice the stride, and Grönwall's bound.

use super::curves::Terms;
use crate::model::Optimizer;
use crate::numerics::linalg::column_squares;
use crate::outcome::Curve;
use ndarray::{Array1, Array2, Zip, s};
use serde::{Deserialize, Serialize};

/// The network and its velocities at one step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SyncPoint {
    pub steps: u64,
    /// The schedule's clock.
    pub elapsed: f64,
    pub twin_velocity: Array2<f64>,
    /// Of the neurons, in the fields ρ, μ and ρ̂.
    pub velocities: [Array2<f64>; 3],
    pub theta: Array2<f64>,
    pub overshoot: Vec<f64>,
    /// With temperature: the sum of the neurons' noise, and how far it has moved the twins.
    pub kicks: Option<(Array2<f64>, Array2<f64>)>,
    /// The largest distance from a neuron to its twin.
    pub gap: f64,
}

/// The steps between two sync points.
pub struct Interval<'a> {
    /// Their total length ℓ on the schedule's clock.
    pub length: f64,
    /// Σℓᵢ²/ℓ, which is h without a schedule; `None` for the flow.
    pub step: Option<f64>,
    pub optimizer: &'a Optimizer,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TermSums {
    /// Whether every step is a sync point, so that nothing is left to refine.
    is_exact: bool,
    fine: Option<Sums>,
    coarse: Option<Sums>,
    pub terms: Terms,
    pub error: Terms,
    pub bound: Curve,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Sums {
    latest: SyncPoint,
    /// `time_step`, `feedback`, `sampling`, `interaction`, `martingale` and `rescale`.
    terms: [Array2<f64>; 6],
    /// Grönwall's ε, and the rest of his bound: Σ 2h·L·B.
    forcing: f64,
    amplified: f64,
}

impl TermSums {
    pub fn new(is_exact: bool) -> Self {
        Self { is_exact, ..Self::default() }
    }

    /// The schedule's clock at the latest sync point.
    pub fn latest_elapsed(&self) -> Option<f64> {
        self.fine.as_ref().map(|sums| sums.latest.elapsed)
    }

    /// `middle` is the twins' velocity midway from the latest sync point.
    pub fn extend<'a>(
        &mut self,
        point: SyncPoint,
        middle: Option<Array2<f64>>,
        is_coarse: bool,
        interval: impl Fn(&SyncPoint, &SyncPoint) -> Interval<'a>,
    ) {
        let extend = |sums: &mut Option<Sums>, point: SyncPoint, middle| match sums {
            Some(sums) => sums.extend(interval(&sums.latest, &point), point, middle),
            None => *sums = Some(Sums::new(point)),
        };
        if is_coarse && !self.is_exact {
            extend(&mut self.coarse, point.clone(), None);
        }
        extend(&mut self.fine, point, middle);
    }

    /// Adds the latest sync point to the curves.
    pub fn record(&mut self, sphere: bool) {
        let Some(fine) = &self.fine else { return };
        let sizes = fine.sizes();
        let others = self.coarse.as_ref().map_or(sizes, Sums::sizes);
        push(&mut self.terms, sizes, sphere);
        push(&mut self.error, std::array::from_fn(|i| (sizes[i] - others[i]).abs()), sphere);
        // The inequality holds for the exact sums; where it is tight, as at the first step, ours may miss it by their error.
        self.bound.push((fine.forcing + fine.amplified).max(fine.latest.gap));
    }
}

fn push(
    terms: &mut Terms,
    [time_step, feedback, sampling, interaction, martingale, rescale, stochastic]: [f64; 7],
    sphere: bool,
) {
    terms.time_step.push(time_step);
    terms.feedback.push(feedback);
    terms.sampling.push(sampling);
    terms.interaction.push(interaction);
    terms.martingale.push(martingale);
    terms.stochastic.push(stochastic);
    if sphere {
        terms.rescale.get_or_insert_default().push(rescale);
    }
}

fn largest_norm(vectors: &Array2<f64>) -> f64 {
    column_squares(vectors.view()).into_iter().fold(0.0, f64::max).sqrt()
}

impl SyncPoint {
    /// 2L: how fast `feedback` and `interaction` grow, for each unit of the largest gap.
    fn growth(&self) -> f64 {
        let [in_limit, in_twins, in_own] = &self.velocities;
        let rate = Zip::from(&self.twin_velocity)
            .and(in_limit)
            .and(in_twins)
            .and(in_own)
            .map_collect(|a, b, c, d| (a - b) + (c - d));
        if self.gap > 1e-13 { largest_norm(&rate) / self.gap } else { 0.0 }
    }
}

impl Sums {
    fn new(latest: SyncPoint) -> Self {
        Self {
            terms: std::array::from_fn(|_| Array2::zeros(latest.theta.raw_dim())),
            latest,
            forcing: 0.0,
            amplified: 0.0,
        }
    }

    fn extend(&mut self, Interval { length, step, optimizer }: Interval, next: SyncPoint, middle: Option<Array2<f64>>) {
        let (last, h, sphere, w) = (&self.latest, step.unwrap_or(0.0), optimizer.sphere, s![optimizer.layout.w.., ..]);
        // The sum over steps of a linear function, taken at the start of each.
        let (early, late) = (0.5 * (length + h), 0.5 * (length - h));
        let add_sum = |term: &mut Array2<f64>, of: &dyn Fn(&SyncPoint) -> [&Array2<f64>; 2]| {
            let ([a, b], [c, d]) = (of(last), of(&next));
            Zip::from(term)
                .and(a)
                .and(b)
                .and(c)
                .and(d)
                .for_each(|term, a, b, c, d| *term += early * (a - b) + late * (c - d));
        };
        let [time_step, feedback, sampling, interaction, martingale, rescale] = &mut self.terms;
        add_sum(feedback, &|at| [&at.twin_velocity, &at.velocities[0]]);
        add_sum(sampling, &|at| [&at.velocities[0], &at.velocities[1]]);
        add_sum(interaction, &|at| [&at.velocities[1], &at.velocities[2]]);
        // Twin and neuron share their noise, which cancels but for its projection on a sphere.
        let noise = last.kicks.as_ref().zip(next.kicks.as_ref()).map(|((noise_then, twin_then), (noise, twin))| {
            let mut noise = noise - noise_then;
            if sphere {
                optimizer.project(last.theta.view(), noise.view_mut());
                *rescale += &(twin - twin_then - &noise);
            }
            noise
        });
        if let Some(noise) = noise.as_ref().filter(|_| step.is_none() && sphere) {
            *rescale -=
                &(&next.theta - &last.theta - (&last.velocities[2] + &next.velocities[2]) * (0.5 * length) - noise);
        }
        if step.is_some() {
            // The integral less the sum (Euler–Maclaurin): (h/2)·ΔV − (h²/12)·ΔV′, which keeps the true h at any stride.
            let (before, after) = (&last.twin_velocity, &next.twin_velocity);
            Zip::from(&mut *time_step)
                .and(before)
                .and(after)
                .for_each(|term, before, after| *term += 0.5 * h * (after - before));
            if let Some(middle) = middle.filter(|_| length > 0.0) {
                time_step.scaled_add(-h * h / (3.0 * length), &(before + after - 2.0 * middle));
            }
            // The sum of the steps F is how far the neurons moved, without their noise and before they were rescaled.
            let mut steps = noise.iter().fold(&next.theta - &last.theta, |steps, noise| steps - noise);
            if sphere {
                let grown = Array1::from(next.overshoot.clone()) - Array1::from(last.overshoot.clone());
                let share = if length > 0.0 { late / length } else { 0.0 };
                let pulled_in = (&last.theta.slice(w) * share + &next.theta.slice(w) * (1.0 - share)) * grown;
                rescale.slice_mut(w).scaled_add(1.0, &pulled_in);
                steps.slice_mut(w).scaled_add(1.0, &pulled_in);
            }
            let drifts = Zip::from(&mut *martingale).and(&last.velocities[2]).and(&next.velocities[2]).and(&steps);
            drifts.for_each(|term, before, after, step| *term += early * before + late * after - step);
        }
        let forcing = largest_norm(&(&*time_step + &*sampling + &*martingale + &*rescale));
        if length > 0.0 {
            let (growth, mean_forcing) = (
                (early * last.growth() + late * next.growth()) / length,
                (early * self.forcing + late * forcing) / length,
            );
            let rate = if h > 0.0 { (growth * h).ln_1p() / h } else { growth };
            self.amplified += (self.amplified + mean_forcing) * (rate * length).exp_m1();
        }
        (self.latest, self.forcing) = (next, forcing);
    }

    /// The root mean square of each term, and of the proof's ③.
    fn sizes(&self) -> [f64; 7] {
        let size = |term: &Array2<f64>| (term.iter().map(|x| x * x).sum::<f64>() / term.ncols() as f64).sqrt();
        let stochastic = &self.terms[2] + &self.terms[3] + &self.terms[4];
        std::array::from_fn(|i| size(self.terms.get(i).unwrap_or(&stochastic)))
    }
}
