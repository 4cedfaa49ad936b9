//! `solver.finite_step`: the plan of a limit or a flow that keeps the effect of the step and the batch.

use super::plan;
use crate::driver::{Solved, on_steps};
use crate::model::{Batch, Dim, Gaussian, Labelled, MethodChoice, Population, Problem, Source, Target, Update};
use crate::outcome::{Run, Solver};
use crate::potential::overlaps::OverlapScheme;
use crate::potential::{Scheme, Summary, TOLERANCE};
use crate::refine::{Accuracy, Levels};
use crate::solver::finite_step::FiniteStep;
use crate::solver::start::Start;
use crate::solver::{Coordinates, Plan, SAMPLED_TOLERANCE};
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
    seeds. So they lack the noise of order 1/√d in s, on which an escape from a saddle depends.";
const DRAWN_START: &str = "There are too many weights to draw, so the start has its overlaps drawn. It is that of `sgd` with `train.reduced`.";

pub fn solve(problem: &Problem, solver: Solver, monitor: &dyn Monitor) -> Result<Run, Refusal> {
    let started = Instant::now();
    check(problem)?;
    let problem = on_steps(problem, monitor)?;
    let h = problem.sgd.step.expect("it is settled");
    let plan = match problem.data.population().filter(|_| problem.sgd.batch != Batch::Full) {
        Some(population) => with_noise(&problem, population, solver, h)?,
        None => {
            with_full_batches(if solver == Solver::Flow { plan::flow(&problem)? } else { plan::limit(&problem)? }, h)
        }
    };
    Ok(Run { step: Some(h), ..Solved::new(plan, monitor)?.run(started, monitor) })
}

pub fn check(problem: &Problem) -> Result<(), Refusal> {
    let (has_noise, is_infinite) = (problem.sgd.batch != Batch::Full, problem.data.dim() == Dim::Infinite);
    let obstacles = [
        (
            problem.optimizer.is_noisy(),
            "a temperature has no limit in a large dimension",
            "remove it, or `train.temperature`",
        ),
        (
            problem.optimizer.update != Update::Plain,
            "its equations are those of plain SGD",
            "remove it, or `train.momentum` and `train.optimizer`",
        ),
        (
            has_noise && problem.layout().outputs() > 1,
            "the noise of SGD has equations for one output",
            "set `train.batch = \"full\"`, or train with `sgd` and `train.reduced`",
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
            is_infinite && problem.sgd.step.is_none(),
            "in infinite dimension there is no default step",
            "set `train.step`",
        ),
    ];
    let found = obstacles.into_iter().find(|(applies, ..)| *applies);
    found.map_or(Ok(()), |(_, message, remedy)| Err(Refusal::new("solver.finite_step", message, remedy)))
}

fn with_full_batches(plan: Plan, h: f64) -> Plan {
    // Passes in mini-batches are a way to the gradient flow alone.
    let alternative = plan.alternative.as_deref().filter(|_| !plan.scheme.is_finite_set());
    let alternative = alternative.map(|other| with_full_batches(other.clone(), h));
    Plan { method: Arc::new(FiniteStep::new(&plan, h, None)), ..plan }.with_alternative(alternative)
}

fn with_noise<'a>(problem: &'a Problem, population: &Population, solver: Solver, h: f64) -> Result<Plan<'a>, Refusal> {
    let mut infinite = population.in_dimension(Dim::Infinite)?;
    let may_be_closed = infinite.symmetry().is_normal && problem.activation.erf().is_some();
    if let Some(teacher) = infinite.target().and_then(Target::as_erf_teacher).filter(|_| may_be_closed) {
        infinite.law = Arc::new(Labelled::new(&Gaussian, teacher));
    }
    let summary = Summary::new(problem, Source::Population(&infinite))?;
    let (start, mut notes) = if solver == Solver::Flow {
        let is_drawn = problem.init.is_drawn_by_overlaps(population.dim.value());
        let start = Start::Given(problem.init.overlaps(&population.space(), problem.sgd.seed));
        (start, Vec::from_iter(is_drawn.then(|| NoteKind::Remark.note(DRAWN_START))))
    } else {
        plan::reduced_start(problem, &population.in_dimension(problem.limit.dim.unwrap_or(population.dim))?)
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
    let plan = plan::of_particles(problem, scheme.clone(), summary, start, Coordinates::Reduced(infinite.space()))?;
    let (tolerance, notes) = (problem.solver.tolerance.unwrap_or(default), [notes, plan.notes.clone()].concat());
    let plan = Plan { solver, population: Some(infinite), tolerance, notes, ..plan };
    Ok(Plan { method: Arc::new(FiniteStep::new(&plan, h, Some(scheme))), ..plan })
}
