//! Chooses the coordinates, the start, the scheme and the method for a problem, or refuses it.

use crate::model::{Cloud, Dim, Init, LimitData, MethodChoice, Population, Problem, Source};
use crate::outcome::Solver;
use crate::potential::{Scheme, Summary, TOLERANCE, full_scheme, reduced_scheme};
use crate::solver::grid::{Domain, Grid};
use crate::solver::langevin::Langevin;
use crate::solver::particles::Particles;
use crate::solver::start::{Start, StartLaw};
use crate::solver::{Coordinates, Method, Plan, SAMPLED_TOLERANCE};
use crate::{NoteKind, Refusal};
use std::sync::Arc;

/// Each finite block multiplies the cost of a reduced force by about ten. Past this many, the full space is cheaper.
const MOST_BLOCKS: usize = 4;
/// The smallest start whose squares, and their errors, stay within the range of an `f64`.
const SMALLEST_START: f64 = 1e-100;
/// Particles are few if they lie on this many curves at most: a tile then holds four nodes of each.
const FEW_CURVES: usize = 4;

/// The limit: reduced wherever the problem has the symmetry.
pub fn limit(problem: &Problem) -> Result<Plan<'_>, Refusal> {
    let source = limit_source(problem);
    let plan = match (reduced_population(problem)?, &problem.init) {
        (Some(population), _) => reduced(problem, population)?,
        (None, Init::Given(given)) => network(problem, source, given.cloud())?,
        (None, Init::Laws(laws)) => {
            let (summary, start) =
                (Summary::new(problem, source)?, Start::Sampled(StartLaw::full(laws, problem.finite_dim()?)?));
            of_particles(
                problem,
                full_scheme(problem, &summary, source, None),
                summary,
                start,
                Coordinates::Full(problem.space()),
            )?
        }
    };
    with_limit_method(plan)
}

/// The gradient flow of the network that `sgd` starts from.
pub fn flow(problem: &Problem) -> Result<Plan<'_>, Refusal> {
    let neurons = problem.init.neurons(problem.finite_dim()?, problem.sgd.seed);
    Ok(Plan { solver: Solver::Flow, ..network(problem, problem.data.training(), neurons)? })
}

/// What the limit trains on.
pub fn limit_source(problem: &Problem) -> Source<'_> {
    let population = problem.data.population().filter(|_| problem.limit.data == LimitData::Population);
    population.map_or(problem.data.training(), Source::Population)
}

/// The population in the limit's dimension, if its particles are reduced.
pub fn reduced_population(problem: &Problem) -> Result<Option<Population>, Refusal> {
    let dim = problem.limit.dim.unwrap_or(problem.data.dim());
    let is_moved = dim != problem.data.dim();
    let Some(population) = limit_source(problem).population() else {
        let remedy = "remove `limit.dim`, or with `data.samples` set `limit.data = \"population\"`";
        return if is_moved {
            Err(Refusal::new("limit.dim", "a training set has its own dimension", remedy))
        } else {
            Ok(None)
        };
    };
    let has_many_blocks = dim != Dim::Infinite && population.law.shares().len() > MOST_BLOCKS;
    if has_many_blocks && is_moved {
        let message =
            format!("with more than {MOST_BLOCKS} blocks, the limit cannot be moved to another finite dimension");
        return Err(Refusal::new("limit.dim", message, "remove the key, or write `inf`"));
    }
    let is_network = matches!(problem.init, Init::Given(_)) && !is_moved && dim != Dim::Infinite;
    if is_network || has_many_blocks { Ok(None) } else { population.in_dimension(dim).map(Some) }
}

fn reduced(problem: &Problem, population: Population) -> Result<Plan<'_>, Refusal> {
    let (summary, mut notes) = (Summary::new(problem, Source::Population(&population))?, Vec::new());
    let start = match &problem.init {
        Init::Laws(laws) => Start::of_law(StartLaw::reduced(laws, &population)),
        Init::Given(network) => {
            notes.push(
                NoteKind::Remark
                    .note("The given neurons start the limit with their orthogonal parts in random directions."),
            );
            Start::Given(problem.space().reduce_cloud(&network.cloud()))
        }
    };
    notes.extend(population.symmetry().approximation.map(|text| NoteKind::Approximation.note(text)));
    let moves_particles = !problem.optimizer.is_noisy() && problem.solver.method != MethodChoice::Grid;
    let are_few = moves_particles && start.law().is_some_and(|law| law.is_curve() && law.atoms() <= FEW_CURVES);
    let scheme = reduced_scheme(problem, &summary, &population, are_few);
    let plan = of_particles(problem, scheme, summary, start, Coordinates::Reduced(population.space()))?;
    Ok(Plan { notes: [notes, plan.notes].concat(), population: Some(population), ..plan })
}

fn network<'a>(problem: &'a Problem, source: Source, neurons: Cloud) -> Result<Plan<'a>, Refusal> {
    let (summary, space) = (Summary::new(problem, source)?, problem.space());
    let scheme = full_scheme(problem, &summary, source, Some(problem.solver.tolerance.unwrap_or(TOLERANCE)));
    let dim = neurons.w(space.layout).nrows();
    // If rotations change nothing, the force on a neuron lies in the span of the target's directions and the neurons.
    let stays_in_span = !problem.optimizer.is_noisy() && scheme.in_span(&space, dim).is_some();
    if stays_in_span && dim > neurons.count() + space.relevant() {
        let (coordinates, spanned) = Coordinates::spanning(&space, &neurons);
        let scheme = scheme.in_span(coordinates.space(), spanned.w(space.layout).nrows()).unwrap_or(scheme);
        return of_particles(problem, scheme, summary, Start::Given(spanned), coordinates);
    }
    of_particles(problem, scheme, summary, Start::Given(neurons), Coordinates::Full(space))
}

fn of_particles(
    problem: &Problem,
    scheme: Arc<dyn Scheme>,
    summary: Summary,
    start: Start,
    coordinates: Coordinates,
) -> Result<Plan<'_>, Refusal> {
    if let Some(size) = problem.init.smallest_scale().filter(|&size| size < SMALLEST_START) {
        let message = format!("a layer starts at the size {size:e}, and the least is {SMALLEST_START:e}");
        return Err(Refusal::new("init", message, "start it larger, or at exactly 0"));
    }
    let method: Arc<dyn Method> =
        if problem.optimizer.is_noisy() { Arc::new(Langevin) } else { Arc::new(Particles::default()) };
    let sampled = "means over the inputs are taken on a fixed sample; `risk_error` includes the error of that.";
    let notes = Vec::from_iter(scheme.is_sampled().then(|| NoteKind::Approximation.note(sampled)));
    let population = problem.data.population().cloned();
    let plan = Plan {
        problem,
        solver: Solver::Limit,
        summary,
        scheme,
        method,
        fallback: None,
        start,
        coordinates,
        population,
        tolerance: TOLERANCE,
        notes,
    };
    let default = if plan.is_sampled() { SAMPLED_TOLERANCE } else { TOLERANCE };
    Ok(Plan { tolerance: problem.solver.tolerance.unwrap_or(default), ..plan })
}

/// On a grid if it is asked for, or if there is a temperature and few enough variables.
fn with_limit_method(plan: Plan) -> Result<Plan, Refusal> {
    let (Problem { optimizer, solver, .. }, space) = (plan.problem, plan.coordinates.reduced());
    if optimizer.is_noisy() && space.is_some_and(|space| space.blocks[0].is_infinite()) {
        let message = "with a temperature, r drifts by τ(d − k − 1)/r, which has no limit in infinite dimension";
        return Err(Refusal::new("train.temperature", message, "solve the limit at a finite `dim`"));
    }
    if !optimizer.is_noisy() && solver.method != MethodChoice::Grid {
        return Ok(plan);
    }
    let sampled = Plan { start: plan.start.clone().sampled(), ..plan.clone() };
    if solver.method == MethodChoice::Particles {
        return Ok(sampled);
    }
    match Domain::new(plan.problem, plan.start.law().zip(space)).and_then(|domain| Grid::surveyed(domain, &sampled)) {
        Ok(grid) => {
            let tolerance = solver.tolerance.unwrap_or(grid.default_tolerance(&plan));
            let fallback =
                (solver.method == MethodChoice::Auto && tolerance >= SAMPLED_TOLERANCE).then(|| sampled.method.clone());
            Ok(Plan { tolerance, method: Arc::new(grid), fallback, ..sampled })
        }
        Err(refusal) if solver.method == MethodChoice::Grid => Err(refusal),
        Err(_) => Ok(sampled),
    }
}

#[cfg(test)]
mod tests;
