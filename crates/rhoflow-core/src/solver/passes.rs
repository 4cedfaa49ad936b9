//! The limit on a finite set, by SGD on its particles: whole passes over the shuffled set, in f32 where that is safe.
//!
//! A pass costs half of one force, and is as stable as one step for each of its batches. Since it takes each sample once,
//! its noise cancels to first order. The error falls as the step, which each level halves.
//!
//! The particles are seen, and the risk is taken, at the ends of *stretches* that grow with the time.

use super::path::{SolverState, Stepper, share_of_start};
use super::plan::{Method, Plan};
use super::sgd::{sample_work, trainer};
use crate::model::{Batch, Clock, Cloud, CloudView, Data, Order, Precision, Problem, SgdSettings, Update};
use crate::numerics::ode::FastestMode;
use crate::potential::{Field, Potential, RISK_PER_FORCE};
use crate::refine::{Axis, Levels};
use crate::{Stop, Unwatched};
use ndarray::{Array2, ArrayView2};

const LARGEST_BATCH: usize = 128;
/// At level 0: a stretch as a share of the time so far, and the fall of the risk that it aims at, as a share of the scale.
const STRETCH: f64 = 0.25;
const FALL: f64 = 0.06;
/// A stretch that changes the risk by this many times its aim is taken again.
const TOO_FAR: f64 = 3.0;
const FEWEST_STEPS: usize = 16;
/// The work of a stretch is at most this, so that a run can be stopped.
const MOST_WORK: f64 = 2e10;
/// The stretches of a short solution.
const FEWEST_STRETCHES: f64 = 8.0;

pub struct Passes;

struct Steps {
    /// With the batch and the order of the passes, on the schedule's clock.
    problem: Problem,
    potential: Box<dyn Potential>,
    /// One batch, whose fastest rate limits the step.
    batch: Field,
    fastest: Option<FastestMode>,
    /// The share of the steps of level 0.
    share: f64,
    scale: f64,
    end: f64,
    before: Cloud,
    now: Cloud,
    /// The time and the risk at the end of each stretch.
    risks: Vec<(f64, f64)>,
    /// The inverse of the first rate, and the longest next stretch that the risk allows.
    first_time: Option<f64>,
    longest: f64,
    work: f64,
}

/// The batches in a pass, and their size.
fn batches(problem: &Problem) -> (usize, usize) {
    let samples = problem.data.set().map_or(1, |set| set.training.count());
    let count = samples.div_ceil(LARGEST_BATCH);
    (count, samples.div_ceil(count))
}

fn in_passes(problem: &Problem, end: f64) -> Problem {
    let mut problem = Problem { horizon: end, times: Vec::new(), ..problem.clone() };
    problem.sgd = SgdSettings {
        step: None,
        batch: Batch::Size(batches(&problem).1),
        seed: 0,
        precision: Precision::F32,
        ..Default::default()
    };
    (problem.optimizer.clock, problem.optimizer.update) = (Clock::Steady(1.0), Update::Plain);
    if let Data::Finite(set) = &mut problem.data {
        set.order = Order::Shuffle;
    }
    problem
}

fn step_work(problem: &Problem, particles: usize) -> f64 {
    batches(problem).1 as f64 * sample_work(problem, particles, problem.data.dim().value() as usize)
}

impl Method for Passes {
    fn axes(&self, plan: &Plan) -> Vec<Axis> {
        [vec![Axis::Time], plan.start.axes()].concat()
    }

    fn cost(&self, plan: &Plan, levels: &Levels) -> Option<f64> {
        let steps = batches(plan.problem).0.max(FEWEST_STEPS) as f64 * 2f64.powi(levels.of(Axis::Time));
        // Longer steps would not be stable.
        let particles = plan.start.count(levels, plan.accuracy()).filter(|_| levels.of(Axis::Time) >= 0)?;
        Some(steps * step_work(plan.problem, particles))
    }

    fn least_work(&self, plan: &Plan, levels: &Levels) -> Option<f64> {
        Some(FEWEST_STRETCHES * self.cost(plan, levels)?)
    }

    fn stepper<'a>(
        &self,
        plan: &Plan<'a>,
        levels: &Levels,
        _: Option<ArrayView2<f64>>,
        end: f64,
    ) -> Box<dyn Stepper + 'a> {
        let (problem, potential) = (in_passes(plan.problem, end), plan.potential(levels));
        let (start, inputs) =
            (plan.start.cloud(levels, plan.accuracy()), problem.data.training().inputs(LARGEST_BATCH, 0));
        Box::new(Steps {
            batch: plan.field(inputs, 1),
            fastest: None,
            share: 0.5f64.powi(levels.of(Axis::Time)),
            scale: plan.summary.scale,
            end,
            risks: vec![(0.0, potential.risk(start.view()))],
            work: RISK_PER_FORCE * potential.work(start.count(), start.count()),
            before: start.clone(),
            now: start,
            first_time: None,
            longest: f64::INFINITY,
            problem,
            potential,
        })
    }

    fn describe(&self, plan: &Plan, levels: &Levels, finest: &Levels) -> String {
        plan.start.describe(levels, finest, plan.accuracy())
    }

    fn is_sampled(&self, _: &Plan) -> bool {
        true
    }
}

impl Steps {
    fn fastest_rate(&mut self) -> f64 {
        let Self { problem, batch, fastest, now, work, .. } = self;
        let mut velocity = |theta: &Array2<f64>| {
            *work += batch.work(now.count(), now.count());
            let mut velocity = batch.force(CloudView { theta: theta.view(), mass: &now.mass }, None);
            problem.optimizer.velocity(theta.view(), velocity.view_mut());
            velocity
        };
        let slope = velocity(&now.theta);
        fastest.get_or_insert_with(|| FastestMode::new(slope.clone())).bound(velocity, &now.theta, &slope)
    }

    /// The length of the next stretch, and its steps.
    fn next_stretch(&mut self) -> (f64, u64) {
        let (rate, elapsed) = (self.fastest_rate().max(self.end.recip()), self.elapsed());
        let (step, pass) = (self.share / rate, batches(&self.problem).0);
        let most_steps = (MOST_WORK / step_work(&self.problem, self.now.count())).max(pass as f64);
        let grown = self.share * STRETCH * (elapsed + *self.first_time.get_or_insert(rate.recip()));
        let length = grown.min(self.longest).min(most_steps * step).min(self.end - elapsed);
        (length, ((length / step).ceil() as usize).max(FEWEST_STEPS).next_multiple_of(pass) as u64)
    }
}

impl Stepper for Steps {
    fn potential(&self) -> &dyn Potential {
        &*self.potential
    }

    fn elapsed(&self) -> f64 {
        self.risks[self.risks.len() - 1].0
    }

    fn advance(&mut self) -> Result<(), Stop> {
        let ((length, steps), (elapsed, before)) = (self.next_stretch(), self.risks[self.risks.len() - 1]);
        if elapsed + length <= elapsed {
            return Err(Stop::Diverged);
        }
        // Each stretch has its own order of the samples.
        self.problem.sgd.seed += 1;
        let no_force = |_: &Cloud| unreachable!("only full batches ask");
        let next =
            trainer(&self.problem, length / steps as f64, &self.now, None, (&no_force, &Unwatched)).at(steps).neurons;
        let (risk, count) = (self.potential.risk(next.view()), next.count());
        self.work +=
            steps as f64 * step_work(&self.problem, count) + RISK_PER_FORCE * self.potential.work(count, count);
        let change = (risk - before).abs() / (self.share * FALL * self.scale.max(before));
        self.longest = length / if change.is_finite() { change.min(TOO_FAR * TOO_FAR) } else { TOO_FAR };
        if change <= TOO_FAR {
            self.risks.push((if length < self.end - elapsed { elapsed + length } else { self.end }, risk));
            self.before = std::mem::replace(&mut self.now, next);
        }
        Ok(())
    }

    fn at(&self, elapsed: f64) -> SolverState {
        let share = share_of_start(self.risks[self.risks.len().saturating_sub(2)].0, self.elapsed(), elapsed);
        let theta = &self.now.theta * (1.0 - share) + &self.before.theta * share;
        SolverState { law: Cloud::uniform(theta), condensed: None, carried: Default::default() }
    }

    /// On the parabola through the last three.
    fn risk(&self, elapsed: f64) -> Option<f64> {
        let known = &self.risks[self.risks.len().saturating_sub(3)..];
        let others = |t: f64| known.iter().filter(move |(other, _)| *other != t);
        let term =
            |&(t, risk): &(f64, f64)| others(t).fold(risk, |term, (other, _)| term * (elapsed - other) / (t - other));
        Some(known.iter().map(term).sum())
    }

    fn work(&self) -> f64 {
        self.work
    }

    fn describe(&self) -> &'static str {
        "shuffled passes in mini-batches"
    }
}
