//! A forecast or pilots that close in on the cheapest size, and checks of it on fresh seeds, within a budget of work.

use super::policy::*;
use super::quantile::Quantile;
use super::sizing::{Goal, Trial};
use crate::Refusal;
use crate::model::Init;
use crate::outcome::Curve;
use crate::study::forecast::{Equations, Model, RiskProbe, SeedRunner, Size};
use ndarray::{Array1, Array2};

pub struct Search<'a> {
    runner: SeedRunner<'a>,
    goal: Goal,
    quantile: Quantile,
    /// The distance allowed, less the limit's own error.
    allowed: f64,
    offset: Array1<f64>,
    budget: f64,
    spent: f64,
    /// The work of the latest risk curve, for each neuron.
    evaluating: f64,
    /// No larger step is tried.
    ceiling: f64,
    next_seed: u64,
    /// Whether the model comes from the equations, and not from a pilot.
    is_forecast: bool,
    pub trials: Vec<Trial>,
}

pub struct Answer {
    pub size: Size,
    pub model: Model,
    pub is_forecast: bool,
    /// What the checks found, over what the model foretold.
    pub correction: f64,
    /// Its place among the trials.
    pub check: Option<usize>,
}

impl<'a> Search<'a> {
    pub fn new(runner: SeedRunner<'a>, goal: Goal, allowed: f64, offset: Array1<f64>, budget: f64) -> Self {
        let (problem, quantile) = (runner.problem, Quantile::new(goal.confidence));
        // A curve needs a step for each of its points.
        let (ceiling, next_seed) = (problem.horizon / (problem.times.len() - 1).max(1) as f64, problem.sgd.seed);
        let (spent, evaluating, trials) = (0.0, 0.0, Vec::new());
        Self {
            runner,
            goal,
            quantile,
            allowed,
            offset,
            budget,
            spent,
            evaluating,
            ceiling,
            next_seed,
            is_forecast: false,
            trials,
        }
    }

    /// Starts from a step that is known to be stable.
    pub fn run(&mut self, step: f64, equations: Option<&Equations>) -> Result<Option<Answer>, Refusal> {
        if let Some(model) = equations.and_then(|equations| self.forecast(equations, step)) {
            self.is_forecast = true;
            return self.confirm(model);
        }
        let first = Size { width: FIRST_WIDTH, step: (4.0 * step).min(self.ceiling) };
        let least = PILOT_SEEDS.0 * self.pilot_work(first);
        if least > OVERDRAFT * self.budget {
            let effort = (2.0 * self.runner.problem.solver.effort * least / self.budget).ceil();
            let remedy = format!("raise it to {effort}, which is about as many minutes, or shorten `train.time`");
            return Err(Refusal::new("solver.effort", "it does not pay for the smallest pilot runs", remedy));
        }
        let Some(model) = self.explore(first)? else { return Ok(None) };
        self.confirm(model)
    }

    /// The forecast near its own answer, if it holds there.
    fn forecast(&self, equations: &Equations, step: f64) -> Option<Model> {
        let mut size = Size { width: FORECAST_WIDTH, step: step.min(self.ceiling) };
        for _ in 0..ROUNDS / 2 {
            let estimate = equations.estimate(size, &self.runner.problem.times, self.runner.monitor).ok()?;
            let model = Model { offset: self.offset.clone(), ..estimate.model };
            size = self.cheapest(&model, 1.0)?;
            let factors: [f64; 2] = model.factors(size).into();
            if factors.iter().all(|factor| factor.max(factor.recip()) <= FORECAST_REACH) {
                return estimate.doubt.is_none().then_some(model);
            }
        }
        None
    }

    fn left(&self) -> f64 {
        self.budget - self.spent
    }

    fn run_work(&self, size: Size) -> f64 {
        self.runner.work(size) + self.evaluating * size.width as f64
    }

    /// For each seed.
    fn pilot_work(&self, size: Size) -> f64 {
        self.run_work(size) + self.run_work(Size { step: size.step / 4.0, ..size })
    }

    /// Moves the pilot towards its own answer, until they meet or the budget lets it come no closer.
    fn explore(&mut self, mut pilot: Size) -> Result<Option<Model>, Refusal> {
        let (mut latest, mut share) = (None, FIRST_SHARE);
        for _ in 0..ROUNDS {
            let model = self.pilot(pilot, share * self.left())?;
            if self.runner.monitor.cancelled() {
                break;
            }
            let Some(model) = model else {
                self.ceiling = pilot.step / 2.0;
                pilot.step /= 2.0;
                if self.left() > 0.0 { continue } else { break }
            };
            let answer = self.cheapest(&model, 1.0).unwrap_or(Size { width: 4 * pilot.width, step: pilot.step / 4.0 });
            let ((x, y), seeds) = (model.factors(answer), model.draws() as f64);
            latest = Some(model);
            // Without a check to pay for, the pilots get all that is left, once they are near enough to be believed.
            let is_checkable = CHECKS_IN_RESERVE * CHECK_SEEDS * self.run_work(answer) <= self.left();
            let is_far = x * y < 1.0 / FAR && share == FIRST_SHARE;
            share = if is_checkable || is_far { LATER_SHARE } else { LAST_SHARE };
            let next = self.affordable_pilot(answer, pilot, share * self.left());
            let has_met = NEAR_WIDTH.contains(&x) && NEAR_STEP.contains(&y) && seeds >= 2.0 * PILOT_SEEDS.0;
            let has_overshot = x > NEAR_WIDTH.end || y > *NEAR_STEP.end();
            let is_better = has_overshot || share * self.left() > WORTH_A_PILOT * seeds * self.pilot_work(pilot);
            let is_shrunk = (next.width as f64) < LEAST_WIDTH_KEPT * pilot.width.min(answer.width) as f64;
            let is_affordable = PILOT_SEEDS.0 * self.pilot_work(next) <= self.left();
            if (has_met && is_checkable) || !is_better || is_shrunk || !is_affordable {
                break;
            }

            pilot = next;
        }
        Ok(latest)
    }

    /// A pilot whose two steps lie around the answer's, or else the nearest to that which `work` pays for.
    fn affordable_pilot(&self, answer: Size, last: Size, work: f64) -> Size {
        let largest = self.ceiling.min(last.step.max(2.0 * answer.step));
        let shrunk = |factor: f64| Size {
            width: self.round_width((answer.width as f64 / factor).max(NARROWEST_PILOT.min(answer.width as f64))),
            step: (2.0 * answer.step * factor).min(largest),
        };
        let mut sizes = (0..400).map(|index| shrunk(1.1f64.powi(index)));
        sizes.find(|&size| 2.0 * PILOT_SEEDS.0 * self.pilot_work(size) <= work).unwrap_or(shrunk(WIDEST))
    }

    /// `None` if a run blew up.
    fn pilot(&mut self, size: Size, work: f64) -> Result<Option<Model>, Refusal> {
        let probe = self.probe(size, self.left() / (3.0 * PILOT_SEEDS.0))?;
        let count = (work / self.pilot_work(size)).clamp(PILOT_SEEDS.0, PILOT_SEEDS.1) as usize;
        let seeds = self.take_seeds(count);
        let coarse = self.trial(size, seeds, &probe)?;
        if !self.runner.is_sound(&coarse) {
            return Ok(None);
        }
        let fine = self.trial(Size { step: size.step / 4.0, ..size }, seeds, &probe)?;
        Ok(self.runner.is_sound(&fine).then(|| Model::of_pilot(size, &coarse, &fine, &self.offset)))
    }

    /// Checks the model's answer, and corrects the model by what is found, until a check passes with little to spare.
    fn confirm(&mut self, model: Model) -> Result<Option<Answer>, Refusal> {
        let (mut correction, mut passed) = (1.0, None::<(Size, f64, usize)>);
        let wanted = self.seeds_wanted();
        for _ in 0..ROUNDS / 2 {
            let Some(size) = self.cheapest(&model, correction) else { break };
            let is_gain = passed.is_none_or(|(best, ..)| cost(size) < WORTH_A_CHECK * cost(best));
            if !is_gain || (CHECK_SEEDS + PROBE_RUNS) * self.run_work(size) > self.left() {
                break;
            }
            let probe = self.probe(size, self.left() / (1.5 * CHECK_SEEDS))?;
            let affordable = self.left() / self.run_work(size);
            let count =
                (CHECK_SHARE * affordable).max(affordable.min(2.0 * CHECK_SEEDS)).clamp(CHECK_SEEDS, wanted) as usize;
            let seeds = self.take_seeds(count);
            self.trial(size, seeds, &probe)?;
            let Some(check) = self.trials.last().filter(|_| !self.runner.monitor.cancelled()) else { break };
            let found = self.quantile.safely(&check.errors, count);
            let foretold = self.foretell(&model, size);
            correction = if found.is_finite() { found / foretold } else { correction };
            if found <= PASSES * self.allowed && check.successes as f64 >= self.goal.confidence * count as f64 {
                passed = Some((size, correction, self.trials.len() - 1));
                if found >= TIGHT * self.allowed {
                    break;
                }
            } else if found > UNSTABLE * self.allowed {
                (self.ceiling, correction) = (size.step / 2.0, correction.min(2.0));
            } else {
                correction = correction.max(CAUTION * self.allowed / foretold);
            }
        }
        // Without a check, only a step that has been tried is known to be stable.
        self.ceiling = self.ceiling.min(model.size.step);
        let (size, correction, check) = match passed {
            Some((size, correction, check)) => (Some(size), correction, Some(check)),
            None => (self.cheapest(&model, CAUTION * correction), correction, None),
        };
        Ok(size.map(|size| Answer { size, model, is_forecast: self.is_forecast, correction, check }))
    }

    fn seeds_wanted(&self) -> f64 {
        let failures = if self.is_forecast { FAILURES_AFTER_FORECAST } else { FAILURES_SEEN };
        (failures / (1.0 - self.goal.confidence)).round().clamp(SEEDS_WANTED.0, SEEDS_WANTED.1)
    }

    /// With the margin of the fewer seeds: the model's, or those of its check.
    fn foretell(&self, model: &Model, size: Size) -> f64 {
        self.quantile.safely(&model.errors(model.factors(size)), model.draws().min(self.seeds_wanted() as usize))
    }

    /// The size of least cost that meets the goal if the model is off by `correction`, not far below the pilot.
    fn cheapest(&self, model: &Model, correction: f64) -> Option<Size> {
        let meets = |width: f64, step| {
            correction * self.foretell(model, Size { width: self.round_width(width), step }) <= self.allowed
        };
        let narrowest = |step: f64| {
            let (mut low, mut high) = (model.size.width as f64 / 4.0, WIDEST);
            meets(high, step).then(|| {
                while high > 1.01 * low {
                    let middle = (low * high).sqrt();
                    *(if meets(middle, step) { &mut high } else { &mut low }) = middle;
                }
                Size { width: self.round_width(high), step }
            })
        };
        let largest = self.ceiling.min(2.0 * model.size.step) * (1.0 + 1e-9);
        let decades = (0..16).map(|below| largest.log10().floor() - f64::from(below));
        let steps = decades.flat_map(|decade| STEPS.map(|digits| format!("{digits}e{decade}").parse().unwrap_or(0.0)));
        // A step that lands on every output time is worth a little.
        let lands = |step: f64| self.runner.problem.times.iter().all(|t| (t / step - (t / step).round()).abs() < 1e-6);
        let price = |size: &Size| cost(*size) * if lands(size.step) { 1.0 } else { OFF_GRID_PRICE };
        let sizes = steps.filter(|&step| step <= largest).filter_map(narrowest).take(2 * STEPS.len());
        sizes.min_by(|x, y| price(x).total_cmp(&price(y)))
    }

    /// Up to two digits, and even if the neurons are paired.
    fn round_width(&self, width: f64) -> usize {
        let unit = 10f64.powf(width.log10().floor() - 1.0).max(1.0);
        let is_paired = matches!(&self.runner.problem.init, Init::Laws(laws) if laws.paired);
        (((width / unit).ceil() * unit) as usize).next_multiple_of(1 + usize::from(is_paired))
    }

    fn probe(&mut self, size: Size, affordable: f64) -> Result<RiskProbe, Refusal> {
        let probe = self.runner.probe(size, self.allowed, affordable)?;
        self.evaluating = probe.work / size.width as f64;
        self.spent += probe.spent;
        Ok(probe)
    }

    fn take_seeds(&mut self, count: usize) -> (u64, usize) {
        let first = self.next_seed;
        self.next_seed = first.wrapping_add(count as u64);
        (first, count)
    }

    fn trial(
        &mut self,
        size: Size,
        (first_seed, seeds): (u64, usize),
        probe: &RiskProbe,
    ) -> Result<Array2<f64>, Refusal> {
        self.runner.monitor.progress("width", (self.spent / self.budget).min(0.99));
        let distances = self.runner.distances(size, (first_seed, seeds), probe)?;
        self.spent += seeds as f64 * self.run_work(size);
        let errors: Curve =
            distances.abs().rows().into_iter().map(|row| row.fold(0.0, |most, x| x.max(most))).collect();
        let successes = errors.iter().filter(|&&error| error <= self.goal.within).count();
        if !self.runner.monitor.cancelled() {
            self.trials.push(Trial { width: size.width, step: size.step, first_seed, seeds, successes, errors });
        }
        Ok(distances)
    }
}

/// In proportion to the arithmetic of a run.
fn cost(size: Size) -> f64 {
    size.width as f64 / size.step
}
