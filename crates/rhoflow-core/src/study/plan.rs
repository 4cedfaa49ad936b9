//! Chooses the coordinates, the start, the scheme and the method for a problem, or refuses it.

use crate::model::{
    Cloud, Dim, Init, LimitData, Loss, MOST_BLOCKS, MethodChoice, Optimizer, Population, Problem, SCALAR, Source,
};
use crate::outcome::Solver;
use crate::potential::{Scheme, Summary, TOLERANCE, adam_scheme, full_scheme, reduced_scheme, teacher_scheme};
use crate::solver::grid::{Domain, Grid};
use crate::solver::passes::Passes;
use crate::solver::start::{Start, StartLaw};
use crate::solver::{Coordinates, Plan, SAMPLED_TOLERANCE, joined, particle_method};
use crate::{Note, NoteKind, Refusal};
use std::sync::Arc;

/// The smallest start whose squares, and their errors, stay within the range of an `f64`.
const SMALLEST_START: f64 = 1e-100;
/// Particles are few if they lie on this many curves at most: a tile then holds four nodes of each.
const FEW_CURVES: usize = 4;
/// The tightest tolerance that a few thousand sampled particles meet.
const FINEST_AT_ONCE: f64 = 1e-3;
/// The default tolerance for a loss with kinks, whose error falls only as the square of the spacing of the inputs.
const KINKED_TOLERANCE: f64 = 1e-3;
/// From so many samples and so many numbers on, a set is large: a pass over it is several batches, and dear.
const LARGE_SET: (usize, usize) = (1000, 50_000);

const ADAM_FLOW: &str =
    "this is the flow of Adam for small steps and β₂ near 1, with the noise of `train.batch` in its denominator.";

/// The limit: reduced wherever the problem has the symmetry.
pub fn limit(problem: &Problem) -> Result<Plan<'_>, Refusal> {
    Ok(joined(problem, stages(problem, Solver::Limit)?))
}

/// The gradient flow of the network that `sgd` starts from.
pub fn flow(problem: &Problem) -> Result<Plan<'_>, Refusal> {
    Ok(joined(problem, stages(problem, Solver::Flow)?))
}

/// The plan of each stage, before they are joined.
pub(super) fn stages(whole: &Problem, solver: Solver) -> Result<Vec<Plan<'_>>, Refusal> {
    if solver == Solver::Limit {
        let dim = reduced_population(whole)?.map(|population| population.dim);
        return whole.in_stages().iter().map(|stage| limit_of_stage(whole, stage, dim)).collect();
    }
    whole.finite_dim()?;
    let start = whole.start();
    let of_stage = |stage| Ok(Plan { solver, ..network(whole, stage, stage.data.training(), start.clone())? });
    whole.in_stages().iter().map(of_stage).collect()
}

/// In reduced coordinates, if it is given their dimension.
fn limit_of_stage<'a>(whole: &Problem, problem: &'a Problem, dim: Option<Dim>) -> Result<Plan<'a>, Refusal> {
    let source = limit_source(problem);
    let plan = match (source.population().zip(dim), &problem.init) {
        (Some((population, dim)), _) => reduced(whole, problem, population.in_dimension(dim)?)?,
        (None, Init::Given(given)) => network(whole, problem, source, given.cloud())?,
        (None, Init::Laws(laws)) => {
            let (summary, law) = (Summary::new(problem, source)?, StartLaw::full(laws, problem.finite_dim()?)?);
            let (scheme, coordinates) =
                (moving_scheme(problem, &summary, source, None), Coordinates::Full(problem.space()));
            let plan =
                of_particles(whole, problem, scheme, summary, Start::Sampled(as_needed(whole, law)), coordinates)?;
            if whole.is_plain() { with_passes(plan) } else { plan }
        }
    };
    with_limit_method(whole, plan)
}

/// An a that is solved for at once needs no nodes of its own. In the tangent model a neuron moves linearly with its first a.
fn as_needed(whole: &Problem, law: StartLaw) -> StartLaw {
    let is_nonlinear = whole.ever(|optimizer| optimizer.sphere || optimizer.is_adam()) || !whole.observables.is_empty();
    match (whole.is_linearized, whole.optimizer.is_a_optimal) {
        (false, true) => law.without_a(),
        (true, _) if !is_nonlinear => law.linear_in_a(),
        _ => law,
    }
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
    let asymmetries = [
        (problem.ever(Optimizer::is_adam), "train.optimizer", "Adam"),
        (problem.is_linearized && problem.ever(Optimizer::is_noisy), "train.temperature", "a tangent model with noise"),
    ];
    if let Some((_, key, subject)) = asymmetries.into_iter().find(|(applies, ..)| *applies) {
        let message = format!(
            "{subject} has no symmetry, so its limit needs every coordinate of the data's own, finite dimension"
        );
        let refusal = Refusal::new(key, message, "give a finite `data.dim`, and remove `limit.dim`");
        return if is_moved || dim == Dim::Infinite { Err(refusal) } else { Ok(None) };
    }
    if population.symmetry().is_irreducible {
        return population.in_dimension(dim).map(|_| None);
    }
    // Hermite moments serve any number of blocks. With other schemes the full space is then cheaper.
    let is_squared = problem.in_stages().iter().all(|stage| stage.loss == Loss::Squared);
    let has_moments = population.law.whitening().is_some() && is_squared && problem.layout() == SCALAR;
    let has_many_blocks = dim != Dim::Infinite && population.law.shares().len() > MOST_BLOCKS && !has_moments;
    if has_many_blocks && is_moved {
        let message =
            format!("with more than {MOST_BLOCKS} blocks, the limit cannot be moved to another finite dimension");
        return Err(Refusal::new("limit.dim", message, "remove the key, or write `inf`"));
    }
    let is_network = matches!(problem.init, Init::Given(_)) && !is_moved && dim != Dim::Infinite;
    if is_network || has_many_blocks { Ok(None) } else { population.in_dimension(dim).map(Some) }
}

/// The limit's start in reduced coordinates.
pub(super) fn reduced_start(problem: &Problem, population: &Population) -> (Start, Vec<Note>) {
    let random = "The given neurons start the limit with their orthogonal parts in random directions.";
    match &problem.init {
        Init::Laws(laws) => (Start::of_law(as_needed(problem, StartLaw::reduced(laws, population))), Vec::new()),
        Init::Given(network) => {
            (Start::Given(problem.space().reduce_cloud(&network.cloud())), vec![NoteKind::Remark.note(random)])
        }
    }
}

fn reduced<'a>(whole: &Problem, problem: &'a Problem, population: Population) -> Result<Plan<'a>, Refusal> {
    let (summary, (start, mut notes)) =
        (Summary::new(problem, Source::Population(&population))?, reduced_start(whole, &population));
    notes.extend(population.symmetry().approximation.map(|text| NoteKind::Approximation.note(text)));
    let moves_particles = !whole.ever(Optimizer::is_noisy) && problem.solver.method != MethodChoice::Grid;
    let are_few = moves_particles && start.law().is_some_and(|law| law.is_curve() && law.atoms() <= FEW_CURVES);
    let scheme = reduced_scheme(problem, &summary, &population, are_few);
    let plan = of_particles(whole, problem, scheme, summary, start, Coordinates::Reduced(population.space()))?;
    let plan = Plan { notes: [notes, plan.notes].concat(), population: Some(population), ..plan };
    Ok(if moves_particles { with_samples(plan) } else { plan })
}

/// Sampled particles may do better than a product of many rules. With a teacher they meet in pairs, whose error has no floor.
fn with_samples(plan: Plan) -> Plan {
    let pairs = plan.population.as_ref().and_then(|population| teacher_scheme(plan.problem, &plan.summary, population));
    let Some(scheme) = pairs.filter(|_| plan.start.is_sampled() || plan.start.alternative().is_some()) else {
        let alternative = plan.start.alternative().map(|start| Plan { start, ..plan.clone() });
        return plan.with_alternative(alternative);
    };
    let in_pairs = Plan { scheme, start: plan.start.clone().sampled(), ..plan.clone() };
    let wants_no_floor = plan.problem.solver.relative_tolerance.is_some();
    if plan.start.is_sampled() || wants_no_floor || plan.tolerance >= FINEST_AT_ONCE {
        return in_pairs;
    }
    plan.with_alternative(Some(in_pairs))
}

/// On a finite set, passes of SGD may do better than the whole force. They are sure to where that is dear, or has
/// jumps, which keep every method to short steps.
fn with_passes(plan: Plan) -> Plan {
    let Problem { data, optimizer, .. } = plan.problem;
    let is_gradient = !optimizer.is_noisy() && optimizer.update.adam().is_none();
    let may_serve = plan.scheme.is_finite_set() && is_gradient && plan.tolerance >= FINEST_AT_ONCE;
    let Some(set) = data.set().filter(|_| may_serve) else { return plan };
    let (by_passes, samples) = (Plan { method: Arc::new(Passes), ..plan.clone() }, &set.training);
    let is_large = samples.count() >= LARGE_SET.0 && samples.x.len() >= LARGE_SET.1;
    if is_large || plan.scheme.has_jumps() {
        return by_passes;
    }
    plan.with_alternative(Some(by_passes))
}

/// What moves neurons in the full space.
fn moving_scheme(problem: &Problem, summary: &Summary, source: Source, aim: Option<f64>) -> Arc<dyn Scheme> {
    adam_scheme(problem, source).unwrap_or_else(|| full_scheme(problem, summary, source, aim))
}

fn network<'a>(whole: &Problem, problem: &'a Problem, source: Source, neurons: Cloud) -> Result<Plan<'a>, Refusal> {
    let (summary, space) = (Summary::new(problem, source)?, problem.space());
    let scheme = moving_scheme(problem, &summary, source, Some(problem.solver.tolerance.unwrap_or(TOLERANCE)));
    let dim = neurons.w(space.layout).nrows();
    // If rotations change nothing, the force on a neuron lies in the span of the target's directions and the neurons.
    let stays_in_span = !problem.optimizer.is_noisy() && !whole.has_stages() && scheme.in_span(&space, dim).is_some();
    if stays_in_span && dim > neurons.count() + space.relevant() {
        let (coordinates, spanned) = Coordinates::spanning(&space, &neurons);
        let scheme = scheme.in_span(coordinates.space(), spanned.w(space.layout).nrows()).unwrap_or(scheme);
        return of_particles(whole, problem, scheme, summary, Start::Given(spanned), coordinates);
    }
    of_particles(whole, problem, scheme, summary, Start::Given(neurons), Coordinates::Full(space))
}

pub(super) fn of_particles<'a>(
    whole: &Problem,
    problem: &'a Problem,
    scheme: Arc<dyn Scheme>,
    summary: Summary,
    start: Start,
    coordinates: Coordinates,
) -> Result<Plan<'a>, Refusal> {
    if let Some(size) = problem.init.smallest_scale().filter(|&size| size < SMALLEST_START) {
        let message = format!("a layer starts at the size {size:e}, and the least is {SMALLEST_START:e}");
        return Err(Refusal::new("init", message, "start it larger, or at exactly 0"));
    }
    let sampled = "means over the inputs are taken on a fixed sample; `risk_error` includes the error of that.";
    let is_adam = problem.optimizer.update.adam().is_some();
    let notes = [(scheme.is_sampled(), sampled), (is_adam, ADAM_FLOW)].into_iter().filter(|(applies, _)| *applies);
    let notes = notes.map(|(_, text)| NoteKind::Approximation.note(text)).collect();
    let population = problem.data.population().cloned();
    let plan = Plan {
        problem,
        solver: Solver::Limit,
        summary,
        scheme,
        method: particle_method(whole, problem),
        alternative: None,
        start,
        coordinates,
        population,
        tolerance: TOLERANCE,
        step_tolerance: None,
        stages: Vec::new(),
        notes,
    };
    let is_noiseless = problem.data.training().population().is_none_or(|population| population.noise == 0.0);
    let exact = if problem.loss.has_kinks() && is_noiseless { KINKED_TOLERANCE } else { TOLERANCE };
    let default = if plan.is_sampled() || is_adam { SAMPLED_TOLERANCE } else { exact };
    Ok(Plan { tolerance: problem.solver.tolerance.unwrap_or(default), ..plan })
}

/// On a grid if it is asked for, or if there is a temperature and few enough variables.
fn with_limit_method<'a>(whole: &Problem, plan: Plan<'a>) -> Result<Plan<'a>, Refusal> {
    let (solver, is_noisy, space) = (&whole.solver, whole.ever(Optimizer::is_noisy), plan.coordinates.reduced());
    if is_noisy && space.is_some_and(|space| space.blocks[0].is_infinite()) {
        let message = "with a temperature, r drifts by τ(d − k − 1)/r, which has no limit in infinite dimension";
        return Err(Refusal::new("train.temperature", message, "solve the limit at a finite `dim`"));
    }
    if !is_noisy && solver.method != MethodChoice::Grid {
        return Ok(plan);
    }
    let sampled = Plan { start: plan.start.clone().sampled(), ..plan.clone() };
    if solver.method == MethodChoice::Grid && !whole.is_plain() {
        let message = "a density knows neither stages, nor where a neuron began, nor an a that is solved for";
        return Err(Refusal::new("solver.method", message, "remove the key"));
    }
    if solver.method == MethodChoice::Particles || !whole.is_plain() {
        return Ok(sampled);
    }
    match Domain::new(plan.problem, plan.start.law().zip(space)).and_then(|domain| Grid::surveyed(domain, &sampled)) {
        Ok(grid) => {
            let tolerance = solver.tolerance.unwrap_or(grid.default_tolerance(&plan));
            let may_sample = solver.method == MethodChoice::Auto && tolerance >= SAMPLED_TOLERANCE;
            let alternative = may_sample.then(|| Plan { tolerance, ..sampled.clone() });
            Ok(Plan { tolerance, method: Arc::new(grid), ..sampled }.with_alternative(alternative))
        }
        Err(refusal) if solver.method == MethodChoice::Grid => Err(refusal),
        Err(_) => Ok(sampled),
    }
}

#[cfg(test)]
mod tests;
