//! The four parts from the [equations of the fluctuations](crate::solver::fluctuation).

use super::curves::{Curves, MOST_NONLINEAR};
use super::estimate::{Doubt, Estimate, peak};
use super::model::Size;
use crate::driver::Solved;
use crate::model::{Batch, Init, Population, Problem, Update};
use crate::numerics::parallel::SECOND;
use crate::outcome::Run;
use crate::potential::Potential;
use crate::refine::Levels;
use crate::solver::Plan;
use crate::solver::fluctuation::{Causes, Corrected, Ensemble, Neurons, Resolution};
use crate::{Monitor, Stop};
use ndarray::{Axis, concatenate};

/// The equations are those of many ignored directions.
const FEWEST_IGNORED: f64 = 10.0;
/// By the relevant directions, from one to three or more: the level of the fewest particles, and the rough inputs.
const ROUGH: [(i32, usize); 3] = [(-2, 16), (-2, 40), (-1, 128)];
/// For the rough and the fine equations: a factor on those inputs, and the nodes in an ignored part.
const RESOLUTIONS: [(usize, usize); 2] = [(1, 8), (3, 14)];
/// The work of the limit's force is lowered to this for each rough particle, as far as level 0.
const FORCE_WORK: f64 = 4e4;
/// The doublings of the particles, and the directions of a random cause: the first choice that fits in this much work.
const CHOICES: [(usize, usize); 5] = [(1, 16), (1, 12), (0, 16), (0, 12), (0, 9)];
const USUAL_WORK: f64 = 1.5 * SECOND;

pub struct Equations {
    problem: Problem,
    population: Population,
    potential: Box<dyn Potential>,
    /// Each twice as many as the last.
    neurons: [Neurons; 3],
    /// The limit's risk, on the schedule's clock.
    limit: [Vec<f64>; 2],
}

/// Why there are no equations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    /// What they lack, as in "the equations do not hold …".
    Problem(&'static str),
    Stop(Stop),
}

impl From<Stop> for Obstacle {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

fn obstacle(plan: &Plan) -> Option<&'static str> {
    let (problem, space) = (plan.problem, plan.coordinates.reduced());
    let obstacles = [
        (problem.data.set().is_some(), "on a finite set"),
        (problem.optimizer.is_noisy(), "with a temperature"),
        (problem.optimizer.update != Update::Plain, "with momentum or Adam"),
        (problem.layout().outputs() > 1, "for several outputs"),
        (matches!(problem.init, Init::Given(_)), "from given weights"),
        (matches!(&problem.init, Init::Laws(laws) if laws.paired), "for paired neurons"),
        (problem.activation.has_jumps(), "for an activation that jumps"),
        (problem.loss.has_kinks() || !problem.loss.is_named(), "for this loss"),
        (problem.is_linearized, "for the tangent model"),
        (problem.optimizer.is_a_optimal, "with a at its optimum"),
        (space.is_none() || !plan.carries_tracers(), "without a reduced limit"),
        (space.is_some_and(|space| space.blocks.iter().any(|&m| m < FEWEST_IGNORED)), "in so few dimensions"),
    ];
    obstacles.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}

fn rough(population: &Population) -> (i32, usize) {
    ROUGH[population.space().relevant().clamp(1, ROUGH.len()) - 1]
}

fn resolutions(population: &Population) -> [Resolution; 2] {
    RESOLUTIONS.map(|(factor, nodes)| Resolution { inputs: factor * rough(population).1, nodes })
}

/// The `levels`, with the scheme's highest lowered until the force on so many particles is cheap.
fn affordable(plan: &Plan, mut levels: Levels, count: usize) -> Levels {
    let cost = |levels: &Levels| plan.scheme.cost(levels, plan.accuracy(), count);
    while cost(&levels).is_none_or(|cost| cost > FORCE_WORK * count as f64)
        && let Some(axis) = plan.scheme.axes().into_iter().max_by_key(|&axis| levels.of(axis))
        && levels.of(axis) > 0
    {
        levels = levels.moved(axis, -1);
    }
    levels
}

impl Equations {
    /// About a limit in the network's own dimension, and its `run`.
    pub fn new(limit: &Solved, run: &Run, monitor: &dyn Monitor) -> Result<Self, Obstacle> {
        let (plan, problem) = (&limit.plan, limit.plan.problem);
        obstacle(plan).map_or(Ok(()), |reason| Err(Obstacle::Problem(reason)))?;
        let population = plan.population.clone().expect("the limit is reduced");
        let sample = |doublings| plan.start.sample(rough(&population).0 + doublings).expect("the start is a law");
        let samples = [0, 1, 2].map(sample);
        let potential = plan.potential(&affordable(plan, limit.refined.levels.clone(), samples[0].count()));
        let elapsed = Vec::from_iter(run.t.iter().map(|&t| problem.optimizer.clock.elapsed(t)));
        let (&end, tracers) = (
            run.t.last().ok_or(Stop::OutOfWork)?,
            concatenate![Axis(1), samples[0].theta, samples[1].theta, samples[2].theta],
        );
        let path = limit.path(&limit.refined.levels, Some(tracers.view()), end, monitor);
        let equations = Corrected::new(problem, &population, &*potential, resolutions(&population)[0]);
        let neurons = Neurons::along(path, samples, &equations, problem.optimizer.clock.elapsed(end))?;
        Ok(Self { problem: problem.clone(), population, potential, neurons, limit: [elapsed, run.risk.to_vec()] })
    }

    /// At these `times`, none of which is after the limit's last.
    pub fn estimate(&self, size: Size, times: &[f64], monitor: &dyn Monitor) -> Result<Estimate, Stop> {
        let Self { problem, population, potential, neurons, .. } = self;
        let noise = if let Batch::Size(batch) = problem.sgd.batch { size.step / batch as f64 } else { 0.0 };
        let causes = Causes { width: (size.width as f64).recip(), noise, lag: size.step };
        let [rough, fine] = resolutions(population).map(|each| Corrected::new(problem, population, &**potential, each));
        let end = self.limit[0].last().copied().unwrap_or(0.0);
        let ensemble = |doublings: usize| Ensemble {
            rough: (&rough, &neurons[doublings]),
            fine: (&fine, &neurons[doublings + 1]),
            causes,
            end,
        };
        let (work, least) =
            (|(doublings, directions)| ensemble(doublings).work(directions), CHOICES[CHOICES.len() - 1]);
        let most_evaluations = (problem.budget() / work(least)) as u64;
        let steps = ensemble(0).steps(most_evaluations, monitor)?;
        let evaluations = steps.iter().map(|step| step.stages).sum::<usize>() as f64;
        let is_cheap = |&choice: &_| evaluations * work(choice) <= USUAL_WORK * problem.solver.effort;
        let (doublings, directions) = CHOICES.into_iter().find(is_cheap).unwrap_or(least);
        let ensemble = ensemble(doublings);
        let steps = if doublings == 0 { steps } else { ensemble.steps(most_evaluations, monitor)? };
        let instants = ensemble.solve(&steps, directions, monitor)?;
        let elapsed = times.iter().map(|&t| problem.optimizer.clock.elapsed(t)).collect();
        let curves = Curves { instants: &instants, elapsed };
        let (model, nonlinearity) = (curves.model(size), curves.nonlinearity(size));
        let stiffness = size.step * steps.iter().map(|step| step.rate * step.length).sum::<f64>() / problem.horizon;
        let error = curves.error(curves.relative_error(&fine.space, &self.limit) + nonlinearity, stiffness);
        let doubt = Doubt::of(nonlinearity > MOST_NONLINEAR, peak(&error) > model.allowed(size));
        let method = format!(
            "the equations of first order in 1/N and h, on {} and {} particles; {directions} directions each for the start \
             and for the noise; {} time steps",
            ensemble.rough.1.start.count(),
            ensemble.fine.1.start.count(),
            steps.len()
        );
        Ok(Estimate { model, error, doubt, method })
    }
}
