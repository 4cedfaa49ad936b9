//! Whether SGD has blown up, and at which step. A spike of the risk that passes, as at the edge of stability, is no blow-up.

use super::evaluators::Evaluators;
use super::training::Training;
use crate::Monitor;
use crate::model::{Clock, Cloud, InputRule, Problem};
use crate::solver::sgd::Iterate;

use ndarray::s;
use std::cell::OnceCell;

/// Risks, as multiples of the *usual* one: the scale, or the first risk if that is larger. From the first on, a run's end
/// is followed further. From the second on, the risk has left. From the third, no spike returns.
const RISEN: f64 = 1.1;
const HIGH: f64 = 10.0;
const HOPELESS: f64 = 1e12;
/// A network is dead if fewer than this share of its neurons still have a slope, and it has learned less than this share.
const DEAD: f64 = 0.5;
/// A gradient flow moves the neurons by at most √(η·t·R), and the noise of a stable step adds a few times that. Weights
/// have exploded if they have gone this many times as far.
const EXPLODED: f64 = 4.0;
/// A slope below this share of the start's largest is none.
const FLAT: f64 = 1e-6;
/// A step that moves the weights by this share of their size is no longer a gradient flow.
const VIOLENT: f64 = 0.3;
/// The neurons and the inputs on which slopes are looked at.
const NEURONS_SEEN: usize = 64;
const INPUTS_SEEN: usize = 32;
/// The fewest steps for which a run's end is followed, and the most, unless its risk is high and the run was longer.
const STEPS_AHEAD: (u64, u64) = (16, 4096);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Health {
    Sound,
    High,
    Dead,
    Hopeless,
}

pub struct Watch<'s, 'a> {
    training: &'s Training<'a>,
    start: &'s Cloud,
    evaluator: &'s Evaluators<'s>,
    monitor: &'s dyn Monitor,
    first_risk: OnceCell<f64>,
    inputs: OnceCell<InputRule>,
    /// The network at the latest look that found it sound.
    last_sound: Option<Iterate>,
}

fn size(theta: &ndarray::Array2<f64>) -> f64 {
    (theta.iter().map(|x| x * x).sum::<f64>() / theta.ncols() as f64).sqrt()
}

impl<'s, 'a> Watch<'s, 'a> {
    pub fn new(
        training: &'s Training<'a>,
        start: &'s Cloud,
        evaluator: &'s Evaluators<'s>,
        monitor: &'s dyn Monitor,
    ) -> Self {
        Self {
            training,
            start,
            evaluator,
            monitor,
            first_risk: OnceCell::new(),
            inputs: OnceCell::new(),
            last_sound: None,
        }
    }

    /// Looks at the network, whose risk is known.
    pub fn see(&mut self, iterate: &Iterate, risk: f64) -> Health {
        if iterate.steps == 0 {
            self.first_risk.get_or_init(|| risk);
        }
        let health = self.health(iterate, risk);
        if health == Health::Sound {
            self.last_sound = Some(iterate.clone());
        }
        health
    }

    fn first_risk(&self) -> f64 {
        *self.first_risk.get_or_init(|| self.evaluator.estimate(0, self.start).risk)
    }

    fn usual(&self) -> f64 {
        self.first_risk().max(self.training.summary.scale)
    }

    fn health(&self, iterate: &Iterate, risk: f64) -> Health {
        if !risk.is_finite() || risk > HOPELESS * self.usual() {
            return Health::Hopeless;
        }
        if risk > HIGH * self.usual() {
            return Health::High;
        }
        let has_learned = risk < DEAD * self.first_risk().min(self.training.summary.scale);
        let may_die = !self.training.problem.is_linearized;
        let is_dead = may_die && (!has_learned || self.has_exploded(iterate)) && self.is_mostly_flat(&iterate.neurons);
        if is_dead { Health::Dead } else { Health::Sound }
    }

    fn has_exploded(&self, iterate: &Iterate) -> bool {
        let optimizer = &self.training.problem.optimizer;
        let t = self.training.time(iterate.steps).min(self.training.problem.horizon);
        let rate = optimizer.fastest_rate();
        let furthest = size(&self.start.theta) + (rate * optimizer.clock.elapsed(t) * self.usual()).sqrt();
        let is_gradient = !optimizer.is_noisy() && !optimizer.is_adam() && self.training.problem.is_plain();
        is_gradient && self.training.problem.loss.is_named() && size(&iterate.neurons.theta) > EXPLODED * furthest
    }

    fn is_mostly_flat(&self, neurons: &Cloud) -> bool {
        let problem = self.training.problem;
        let inputs = self.inputs.get_or_init(|| problem.data.training().inputs(INPUTS_SEEN, 0));
        let steepest = |cloud: &Cloud| {
            let seen = cloud.count().min(NEURONS_SEEN);
            let arguments = inputs.samples.x.dot(&cloud.w(problem.layout()).slice(s![.., ..seen]))
                + cloud.theta.slice(s![problem.layout().b, ..seen]);
            let arguments: Vec<f64> = arguments.t().iter().copied().collect();
            let slopes = problem.activation.tape().columns(arguments.len(), &[&arguments]).swap_remove(1);
            let largest = |slopes: &[f64]| slopes.iter().fold(0.0, |largest, slope| slope.abs().max(largest));
            slopes.chunks(inputs.count()).map(largest).collect::<Vec<f64>>()
        };
        let (at_start, now) = (steepest(self.start), steepest(neurons));
        let least = FLAT * at_start.iter().copied().fold(0.0, f64::max);
        let alive = |slopes: &[f64]| slopes.iter().filter(|&&slope| slope > least).count() as f64;
        alive(&now) < DEAD * alive(&at_start)
    }

    fn look(&self, iterate: &Iterate) -> (Health, f64) {
        let risk = self.evaluator.estimate(iterate.steps, &iterate.neurons).risk;
        (self.health(iterate, risk), risk)
    }

    /// The step at which the run blew up, if it has, given its `end` and the risk there if that is known.
    pub fn blow_up_before(&self, end: &Iterate, risk: Option<f64>) -> Option<u64> {
        let risk = risk.unwrap_or_else(|| self.evaluator.estimate(end.steps, &end.neurons).risk);
        let is_lost = match self.health(end, risk) {
            Health::Hopeless => true,
            Health::Dead if self.has_exploded(end) => true,
            Health::Dead => return self.onset(end.steps).filter(|onset| onset.is_violent).map(|onset| onset.step),
            Health::High => !self.recovers(end, end.steps),
            Health::Sound => risk > RISEN * self.usual() && !self.recovers(end, 0),
        };

        is_lost.then(|| self.onset_step(end.steps))
    }

    /// The step at which a network that is lost by step `lost` ceased to be sound.
    pub fn onset_step(&self, lost: u64) -> u64 {
        self.onset(lost).map_or(lost, |onset| onset.step)
    }

    /// Trains on from the end, at the last step's pace and without noise, to see whether the risk comes back.
    fn recovers(&self, end: &Iterate, least_steps: u64) -> bool {
        let (training, mut problem): (_, Problem) = (self.training, self.training.problem.clone());
        let last = training.problem.in_stages().last().expect("there is a stage");
        if last.is_still() {
            return true;
        }
        let h = training.problem.step_of(last, training.h);
        let length = last.optimizer.clock.step_lengths(h, end.steps.saturating_sub(last.before.steps + 1), 1)[0];
        let optimizer = problem.stages.last_mut().map_or(&mut problem.optimizer, |stage| &mut stage.optimizer);
        let was_heated = optimizer.temperature.take().is_some();
        optimizer.clock = Clock::Steady(length / h);
        let affordable = (problem.side_budget() / training.step_work()) as u64;
        let most = least_steps.max(affordable.clamp(STEPS_AHEAD.0, STEPS_AHEAD.1));
        let (onward, resumed) = (training.of(&problem), Iterate { noise: None, ..end.clone() });
        onward.with_trainer(self.start, Some(&resumed), self.monitor, |trainer| {
            let mut health = Health::Sound;
            for ahead in
                std::iter::successors(Some(1), |&ahead| (ahead < most).then(|| most.min(ahead + ahead / 4 + 1)))
            {
                let Some(iterate) = onward.reach(trainer, end.steps + ahead, self.monitor) else { return true };
                let risk;
                (health, risk) = self.look(&iterate);
                if matches!(health, Health::Hopeless | Health::Dead) {
                    return false;
                }
                if risk <= self.usual() {
                    return true;
                }
            }
            // Heat raises the risk as far as it likes, and it falls back slowly.
            health == Health::Sound || was_heated
        })
    }

    /// Trains again from the last sound network, in strides that double and then halve, to the first step that is not sound.
    fn onset(&self, lost: u64) -> Option<Onset> {
        let (mut sound, mut stride) = (self.last_sound.clone().filter(|sound| sound.steps < lost), 1);
        let (mut lost, mut found) = (lost + 1, None::<(Health, Iterate)>);
        loop {
            let from = sound.as_ref().map_or(0, |sound| sound.steps);
            if from + 1 >= lost {
                break;
            }
            let next = from + stride.min((lost - from) / 2);
            let iterate = self.training.with_trainer(self.start, sound.as_ref(), self.monitor, |trainer| {
                self.training.reach(trainer, next, self.monitor)
            })?;
            match self.look(&iterate).0 {
                Health::Sound => (sound, stride) = (Some(iterate), 2 * stride),
                health => (lost, found) = (iterate.steps, Some((health, iterate))),
            }
        }
        let ((health, after), before) = (found?, sound.as_ref().map_or(self.start, |sound| &sound.neurons));
        let has_leapt = size(&(&after.neurons.theta - &before.theta)) > VIOLENT * size(&before.theta);
        Some(Onset { step: after.steps, is_violent: health != Health::Dead || has_leapt })
    }
}

struct Onset {
    step: u64,
    /// False where neurons died slowly, as they may in the gradient flow too.
    is_violent: bool,
}
