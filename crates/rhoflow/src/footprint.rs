//! The memory that a command needs for a problem, known before any is taken.

use crate::{Command, memory};
use rhoflow_core::Refusal;
use rhoflow_core::model::{Init, Problem};
use rhoflow_core::study::{self, Contrast, Solver};

/// About what a run's result takes for each output time, in all the forms that saving it needs at once.
pub const BYTES_PER_TIME: f64 = 1500.0;
/// The terms keep sums of the size of the weights, at two strides.
const COPIES_WITH_TERMS: f64 = 23.0;
/// The state, its copy, and the growing buffer that this is encoded into.
const COPIES_IN_SAVING: f64 = 4.0;
/// The width and the fewest seeds of the first networks that `width` trains.
const PILOT: (usize, usize) = (32, 10);
/// The limit refines itself until it meets its tolerance, so only its usual peak is known: for particles at an
/// ordinary tolerance, and for a density or a tight one.
const REFINING: [f64; 2] = [30e6, 350e6];
const TIGHT_TOLERANCE: f64 = 1e-5;

impl Command {
    /// About the most bytes that it holds at once, beyond the problem's own data.
    pub(crate) fn memory(self, problem: &Problem) -> f64 {
        self.known_memory(problem) + self.refining_memory(problem)
    }

    /// About the size of its checkpoint.
    pub(crate) fn checkpoint_bytes(self, problem: &Problem) -> f64 {
        let copies = if self.has_terms() { COPIES_WITH_TERMS } else { 1.0 };
        let weights = problem.init.width() as f64 * problem.data.dim().value();
        if self.takes_steps() && weights.is_finite() { 8.0 * copies * weights } else { 0.0 }
    }

    pub(crate) fn check_memory(self, problem: &Problem) -> Result<(), Refusal> {
        let known = self.known_memory(problem);
        let fits = memory::check_room(known).and_then(|()| memory::check(known));
        let (width, dim) = (problem.init.width(), problem.data.dim().value());
        fits.map_err(|need| match self {
            Self::Limit => Refusal::new("solver.effort", format!("the limit {need}"), "lower it, or `data.dim`"),
            Self::Width(_) => {
                let message = format!("training even the narrowest networks in dimension {dim} {need}");
                Refusal::new("data.dim", message, "lower it, or `--threads`; `rhoflow limit` needs no network")
            }
            _ => {
                let key = if let Init::Given(_) = problem.init { "init.from" } else { "network.width" };
                let remedy = "lower the width, `data.dim` or `train.batch`; `rhoflow limit` needs no network";
                Refusal::new(key, format!("training {width} neurons in dimension {dim} {need}"), remedy)
            }
        })?;
        memory::check_room(self.memory(problem)).map_err(|need| {
            let message = format!("with room to refine the limit, the work {need}");
            Refusal::new("solver.tolerance", message, "raise the `ulimit`; temperature and tight tolerances take most")
        })
    }

    fn has_terms(self) -> bool {
        matches!(self, Self::Compare(Contrast { terms: true, .. }))
    }

    fn known_memory(self, problem: &Problem) -> f64 {
        let solvers: f64 = self.solvers().iter().map(|&solver| study::memory(problem, solver)).sum();
        let further = match self {
            Self::Width(_) => pilots(problem),
            _ if self.has_terms() => COPIES_IN_SAVING * self.checkpoint_bytes(problem),
            _ => 0.0,
        };
        solvers + further + BYTES_PER_TIME * problem.times.len() as f64
    }

    fn refining_memory(self, problem: &Problem) -> f64 {
        let is_tight = problem.solver.tolerance.is_some_and(|tolerance| tolerance < TIGHT_TOLERANCE);
        let is_demanding = is_tight || problem.dynamics.temperature.is_some();
        if self.solvers().contains(&Solver::Limit) { REFINING[usize::from(is_demanding)] } else { 0.0 }
    }
}

/// Each thread trains one of them.
fn pilots(problem: &Problem) -> f64 {
    let ((width, seeds), mut pilot) = (PILOT, problem.clone());
    if let Init::Laws(laws) = &mut pilot.init {
        laws.width = width;
    }
    rayon::current_num_threads().min(seeds) as f64 * study::memory(&pilot, Solver::Sgd)
}
