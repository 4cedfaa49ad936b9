//! `solver.finite_step`: the plan of a limit or a flow that keeps the effect of the step and the batch.

use super::plan;
use crate::driver::{Solved, on_steps};
use crate::model::{Dim, Gaussian, Labelled, MethodChoice, Optimizer, Problem, Source, Update};
use crate::numerics::expr::Ridge;
use crate::outcome::{Run, Solver};
use crate::potential::overlaps::OverlapScheme;
use crate::potential::{Scheme, Summary, TOLERANCE};
use crate::refine::{Accuracy, Levels};
use crate::solver::finite_step::FiniteStep;
use crate::solver::start::Start;
use crate::solver::{Coordinates, Plan, SAMPLED_TOLERANCE, joined};
use crate::{Monitor, NoteKind, Refusal};
use std::sync::Arc;
use std::time::Instant;

/// The default tolerance where only the noise is sampled.
const NOISE_TOLERANCE: f64 = 1e-3;
/// From this dimension on the start is nearly a point in w, and a limit is likely to need no more than so many times the
/// particles that it begins with.
const NEARLY_INFINITE: f64 = 1e5;
const LIKELY_GROWTH: usize = 4;

const LARGE_DIMENSION: &str = "finite steps are those of a large dimension, and leave out terms of order 1/d and the spread over \
    seeds. So they lack the noise of order 1/√d in s, on which an escape from a saddle depends, \
    and which solving for a with a small ridge magnifies.";
const DRAWN_START: &str = "There are too many weights to draw, so the start has its overlaps drawn. It is that of `sgd` with `train.reduced`.";

pub fn solve(problem: &Problem, solver: Solver, monitor: &dyn Monitor) -> Result<Run, Refusal> {
    let started = Instant::now();
    check(problem)?;
    let problem = on_steps(problem, monitor)?;
    let stages = if has_noise(&problem) {
        problem.in_stages().iter().map(|stage| with_noise(&problem, stage, solver)).collect::<Result<_, _>>()?
    } else {
        plan::stages(&problem, solver)?.into_iter().map(with_full_batches).collect()
    };
    let step = problem.sgd.step.filter(|_| problem.horizon > 0.0);
    Ok(Run { step, ..Solved::new(joined(&problem, stages), monitor)?.run(started, monitor) })
}

fn has_noise(problem: &Problem) -> bool {
    problem.in_stages().iter().any(Problem::has_noisy_steps)
}

/// That of a stage of no length plays no part.
fn step(stage: &Problem) -> f64 {
    stage.sgd.step.unwrap_or(1.0)
}

pub fn check(problem: &Problem) -> Result<(), Refusal> {
    let (has_noise, is_infinite) = (has_noise(problem), problem.data.dim() == Dim::Infinite);
    let is_adapted = |stage: &Problem| stage.is_linearized || (stage.optimizer.is_a_optimal && !stage.is_still());
    let obstacles = [
        (
            problem.ever(Optimizer::is_noisy),
            "a temperature has no limit in a large dimension",
            "remove it, or `train.temperature`",
        ),
        (
            problem.ever(|optimizer| optimizer.update != Update::Plain),
            "its equations are those of plain SGD",
            "remove it, or `train.momentum` and `train.optimizer`",
        ),
        (
            has_noise && problem.layout().outputs() > 1,
            "the noise of SGD has equations for one output",
            "set `train.batch = \"full\"`, or train with `sgd` and `train.reduced`",
        ),
        (
            has_noise && problem.in_stages().iter().any(is_adapted),
            "the noise of SGD has no equations for the tangent model, nor for neurons that move with the best a",
            "set `train.batch = \"full\"`, or train with `sgd`",
        ),
        (
            has_noise && problem.data.population().is_some_and(|population| population.symmetry().is_irreducible),
            "the noise of SGD has equations for a covariance with few distinct eigenvalues",
            "set `train.batch = \"full\"`, or train with `sgd`",
        ),
        (problem.solver.method == MethodChoice::Grid, "the grid cannot take steps", "remove it, or `solver.method`"),
        (
            has_noise && problem.data.set().is_some(),
            "on a finite set a sample comes again, and its noise has no closed equations",
            "set `train.batch = \"full\"`, or train with `sgd`",
        ),
        (
            has_noise && is_infinite,
            "the noise depends on h·d/batch, which is infinite",
            "give a finite `data.dim`, and `limit.dim = inf` for the start",
        ),
        (
            is_infinite && problem.in_stages().iter().any(|stage| stage.sgd.step.is_none() && stage.horizon > 0.0),
            "in infinite dimension there is no default step",
            "set `train.step`",
        ),
    ];
    let found = obstacles.into_iter().find(|(applies, ..)| *applies);
    found.map_or(Ok(()), |(_, message, remedy)| Err(Refusal::new("solver.finite_step", message, remedy)))
}

fn with_full_batches(plan: Plan) -> Plan {
    // Passes in mini-batches are a way to the gradient flow alone.
    let alternative = plan.alternative.as_deref().filter(|_| !plan.scheme.is_finite_set());
    let alternative = alternative.map(|other| with_full_batches(other.clone()));
    Plan { method: Arc::new(FiniteStep::new(&plan, step(plan.problem), None)), ..plan }.with_alternative(alternative)
}

fn with_noise<'a>(whole: &Problem, problem: &'a Problem, solver: Solver) -> Result<Plan<'a>, Refusal> {
    let population = problem.data.population().expect("the noise of a finite set is refused");
    let mut infinite = population.in_dimension(Dim::Infinite)?;
    let may_be_closed = infinite.symmetry().is_normal && problem.activation.erf().is_some();
    if let Some(teacher) = infinite.target().and_then(|target| target.as_teacher(Ridge::Erf)).filter(|_| may_be_closed)
    {
        infinite.law = Arc::new(Labelled::new(&Gaussian, teacher));
    }
    let summary = Summary::new(problem, Source::Population(&infinite))?;
    let (start, mut notes) = if solver == Solver::Flow {
        let is_drawn = problem.init.is_drawn_by_overlaps(population.dim.value());
        let start = Start::Given(problem.init.overlaps(&population.space(), problem.sgd.seed));
        (start, Vec::from_iter(is_drawn.then(|| NoteKind::Remark.note(DRAWN_START))))
    } else {
        plan::reduced_start(whole, &population.in_dimension(problem.limit.dim.unwrap_or(population.dim))?)
    };
    notes.push(NoteKind::Approximation.note(LARGE_DIMENSION));
    let start = start.frugal();
    let first = start.count(&Levels::default(), Accuracy::new(TOLERANCE)).unwrap_or(usize::MAX);
    let is_point = problem.limit.dim.unwrap_or(population.dim).value() >= NEARLY_INFINITE;
    let growth = if is_point { LIKELY_GROWTH } else { usize::MAX };
    let particles = first.saturating_mul(if start.axes().is_empty() { 1 } else { growth });
    let width = (solver == Solver::Flow).then(|| problem.init.width());
    let scheme = Arc::new(OverlapScheme::new(problem, &summary, infinite.clone(), width, particles)?);
    let exact = if scheme.is_closed() { TOLERANCE } else { NOISE_TOLERANCE };
    let default = if scheme.is_sampled() || start.is_sampled() { SAMPLED_TOLERANCE } else { exact };
    let plan =
        plan::of_particles(whole, problem, scheme.clone(), summary, start, Coordinates::Reduced(infinite.space()))?;
    let (tolerance, notes) = (problem.solver.tolerance.unwrap_or(default), [notes, plan.notes.clone()].concat());
    let plan = Plan { solver, population: Some(infinite), tolerance, notes, ..plan };
    Ok(Plan { method: Arc::new(FiniteStep::new(&plan, step(problem), Some(scheme))), ..plan })
}
