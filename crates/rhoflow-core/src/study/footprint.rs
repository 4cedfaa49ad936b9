//! The memory that a command needs, estimated before any is taken.

use crate::Refusal;
use crate::driver::{kernel, most_kept};
use crate::measure::hessian_memory;
use crate::model::{Batch, Init, Measured, Problem};
use crate::outcome::Solver;
use crate::solver::sgd::reduced_dim;

/// About what a run's result takes for each output time, in all the forms that saving it needs at once.
pub const BYTES_PER_TIME: f64 = 1500.0;
/// The limit refines itself until it meets its tolerance, so only its usual peak is known, as measured: for particles at an
/// ordinary tolerance, and for a density or a tight one.
const REFINING: [f64; 2] = [30e6, 350e6];
const TIGHT_TOLERANCE: f64 = 1e-5;
/// Finding a frame holds the start, and twice as many vectors, a few times over.
const COPIES_OF_START: f64 = 12.0;
/// A decomposition holds the features so many times. A population without a closed form is sampled at so many inputs.
const COPIES_OF_FEATURES: f64 = 7.0;
const SAMPLED_FEATURES: f64 = 8192.0;

/// A checkpoint copies what is kept, and then writes it out. A limit has about so many particles.
const COPIES_OF_KEPT: f64 = 3.0;
const USUAL_PARTICLES: f64 = 4096.0;

/// In bytes, beyond the problem's own data.
pub struct Footprint {
    /// What it is sure to hold at once, and what refining the limit usually adds.
    pub known: f64,
    pub refining: f64,
    pub checkpoint: f64,
    /// The part of `known` that `output.keep` holds.
    pub kept: f64,
    /// What to say if `known` is too much. The message lacks its predicate.
    pub refusal: Refusal,
}

impl Footprint {
    pub fn of(problem: &Problem, solvers: &[Solver]) -> Self {
        let (width, dim) = (problem.init.width(), problem.data.dim().value());
        let copies = (1 + problem.optimizer.update.memory()) as f64;
        let weights =
            copies * width as f64 * (held_dim(problem, Solver::Sgd) + (problem.layout().outputs() - 1) as f64);
        let is_demanding = problem.optimizer.is_noisy()
            || problem.solver.tolerance.is_some_and(|tolerance| tolerance < TIGHT_TOLERANCE);
        let of_stages = |solver| problem.in_stages().iter().map(|stage| memory(stage, solver)).fold(0.0, f64::max);
        let running = solvers.iter().map(|&solver| of_stages(solver)).sum::<f64>();
        let kept = solvers.iter().map(|&solver| kept_memory(problem, solver)).sum::<f64>();
        let has_network = solvers != [Solver::Limit] && dim.is_finite();
        let hessian =
            if has_network && problem.recording.asks_for(Measured::Hessian) { hessian_memory(problem) } else { 0.0 };
        let refusal = if kept > running.max(hessian) {
            Refusal::new(
                "output.keep",
                format!("keeping the neurons at {} times", problem.recording.keep.len()),
                "keep fewer",
            )
        } else if hessian > running {
            Refusal::new("output.measure", format!("the Hessian of {width} neurons"), "remove it, or lower the width")
        } else if solvers == [Solver::Limit] {
            Refusal::new("solver.effort", "the limit", "lower it, or `data.dim`")
        } else {
            let key = if let Init::Given(_) = problem.init { "init.from" } else { "network.width" };
            let remedy = match problem.obstacle_to_frame().is_none()
                && !problem.sgd.reduced
                && 10.0 * (width as f64) < dim
            {
                true => {
                    "set `train.reduced` for `sgd`, or lower the width or `data.dim`; `rhoflow limit` needs no network"
                }
                false => "lower the width, `data.dim` or `train.batch`; `rhoflow limit` needs no network",
            };
            Refusal::new(key, format!("training {width} neurons in dimension {dim}"), remedy)
        };
        Self {
            kept,
            known: running + kept + hessian + BYTES_PER_TIME * problem.times.len() as f64,
            refining: if solvers.contains(&Solver::Limit) { REFINING[usize::from(is_demanding)] } else { 0.0 },
            checkpoint: if solvers.contains(&Solver::Sgd) && dim.is_finite() { 8.0 * weights } else { 0.0 },
            refusal,
        }
    }

    pub fn total(&self) -> f64 {
        self.known + self.refining
    }
}

/// The bytes of the weights or the particles that are kept, and of their snapshots.
fn kept_memory(problem: &Problem, solver: Solver) -> f64 {
    let (rows, dim) = (problem.space().rows() as f64, problem.data.dim().value());
    let numbers = match solver {
        Solver::Limit => USUAL_PARTICLES * (rows + if problem.data.set().is_some() { dim } else { rows }),
        _ if dim.is_finite() => problem.init.width() as f64 * (rows + dim + problem.layout().w as f64),
        _ => 0.0,
    };
    COPIES_OF_KEPT * 8.0 * numbers * problem.recording.keep.len() as f64
}

/// The coordinates of w that a solver holds.
fn held_dim(problem: &Problem, solver: Solver) -> f64 {
    let (width, dim, space) = (problem.init.width(), problem.data.dim().value(), problem.space());
    let has_overlaps = problem.solver.finite_step && problem.sgd.batch != Batch::Full && problem.data.set().is_none();
    match solver {
        Solver::Sgd if problem.sgd.reduced && dim.is_finite() => dim.min(reduced_dim(problem, width) as f64),
        Solver::Flow if has_overlaps => (space.relevant() + space.blocks.len() * width) as f64,
        _ => dim,
    }
}

/// About the most bytes that a solver holds at once, beyond the problem's own data.
pub fn memory(problem: &Problem, solver: Solver) -> f64 {
    let (width, dim) = (problem.init.width().max(16) as f64, held_dim(problem, solver));
    if !dim.is_finite() {
        return 0.0;
    }
    // A start is drawn whole before it is reduced, if it has few enough weights.
    let whole = problem.data.dim().value();
    let is_reduced = dim < whole && !problem.init.is_drawn_by_overlaps(whole);
    let start = if is_reduced { COPIES_OF_START * 8.0 * problem.init.width() as f64 * whole } else { 0.0 };
    let network = 8.0 * width * (dim + problem.layout().w as f64);
    // Snapshots and twins, activations over a block of samples, and the samples that evaluator the network.
    let around = 8.0 * (width * (12.0 * problem.space().rows() as f64 + 300.0) + 600.0 * dim);
    let gradients = if matches!(problem.sgd.batch, Batch::Size(1..=6)) { 0.0 } else { 2.0 };
    let stages = 24.0 * 8.0 * width * dim.min(if problem.data.population().is_some() { 2.0 * width } else { dim });
    let kept = 3.0 * (problem.times.len() as f64 * network).min(8.0 * most_kept(Solver::Flow) as f64);
    // Solving for a holds a number for each neuron at each input, or for each pair of neurons.
    let features = problem.data.set().map_or(width.max(SAMPLED_FEATURES), |set| set.training.count() as f64);
    let solving = if problem.optimizer.is_a_optimal { COPIES_OF_FEATURES * 8.0 * width * features } else { 0.0 };
    let network = if problem.is_linearized { 2.0 * network } else { network };
    start
        + match solver {
            Solver::Sgd => {
                (6.0 * (1 + problem.optimizer.update.memory()) as f64 + gradients) * network + around + solving
            }
            Solver::Limit if matches!(problem.init, Init::Laws(_)) => kernel::memory(problem),
            Solver::Flow | Solver::Limit => 6.0 * network + stages + around + kept + solving,
        }
}
