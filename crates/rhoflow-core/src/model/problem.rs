//! Everything that an experiment states, in the form that the solvers read.

use super::recording::Recording;
use super::{Activation, Cloud, Data, Decision, Dim, Frame, Init, Layout, Loss, Optimizer, Space};
use crate::Refusal;
use crate::numerics::expr::Expr;
use crate::numerics::parallel::{EFFORT, SECOND};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

#[derive(Clone, Debug)]
pub struct Problem {
    pub data: Data,
    pub activation: Activation,
    /// α, in σ*(x; θ) = α·a·σ(w·x + b).
    pub alpha: f64,
    /// Whether what trains is the tangent model f₀ + ∇f₀·(θ − θ₀).
    pub is_linearized: bool,
    pub init: Init,
    pub loss: Loss,
    pub optimizer: Optimizer,
    /// When training ends.
    pub horizon: f64,
    /// The times to report: increasing, and within [0, horizon].
    pub times: Vec<f64>,
    /// Test functions by name, in the variables of [`Space::variables`].
    pub observables: Vec<(String, Expr)>,
    pub recording: Recording,
    pub sgd: SgdSettings,
    pub solver: SolverSettings,
    pub limit: LimitSettings,
    pub stages: Stages,
    /// If it is itself a stage.
    pub before: Before,
}

/// What the earlier stages have done.
#[derive(Clone, Copy, Debug, Default)]
pub struct Before {
    pub stages: usize,
    pub time: f64,
    pub steps: u64,
    pub samples: u64,
    /// The steps that the optimiser's memory has seen.
    pub remembered: u64,
}

/// What a stage has of its own. Its optimiser's clock begins at 0.
#[derive(Clone, Debug)]
pub struct Stage {
    pub length: f64,
    pub data: Data,
    /// The number of its target, in the order in which those first appear.
    pub target: usize,
    pub loss: Loss,
    pub optimizer: Optimizer,
    pub step: Option<f64>,
    pub batch: Batch,
    pub precision: Precision,
}

/// None for a run of one stage. Otherwise the problem's own data, loss and optimiser are the first stage's, on a steady clock.
#[derive(Debug, Default)]
pub struct Stages {
    list: Vec<Stage>,
    /// Made when they are first asked for.
    pub(super) problems: OnceLock<Vec<Problem>>,
}

/// A problem is cloned in order to be changed, so its stages' problems are made anew.
impl Clone for Stages {
    fn clone(&self) -> Self {
        self.list.clone().into()
    }
}

impl From<Vec<Stage>> for Stages {
    fn from(list: Vec<Stage>) -> Self {
        Self { list, problems: OnceLock::new() }
    }
}

impl std::ops::Deref for Stages {
    type Target = [Stage];

    fn deref(&self) -> &[Stage] {
        &self.list
    }
}

impl std::ops::DerefMut for Stages {
    fn deref_mut(&mut self) -> &mut [Stage] {
        self.problems.take();
        &mut self.list
    }
}

#[derive(Clone, Debug, Default)]
pub struct SgdSettings {
    /// h, or `None` to have it chosen.
    pub step: Option<f64>,
    pub batch: Batch,
    /// Seeds the neurons too, so `flow` starts where `sgd` does.
    pub seed: u64,
    pub precision: Precision,
    /// Whether to train in the span of the neurons and the target.
    pub reduced: bool,
    /// That span, once the problem is [in it](Problem::in_frame).
    pub frame: Option<Arc<Frame>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Batch {
    Size(usize),
    /// Gradient descent on the exact risk.
    Full,
}

impl Default for Batch {
    fn default() -> Self {
        Self::Size(1)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    F32,
    #[default]
    F64,
}

#[derive(Clone, Debug)]
pub struct SolverSettings {
    /// The error allowed in each risk, as a fraction of the scale; `None` is the default of the method.
    pub tolerance: Option<f64>,
    /// The error allowed in each risk, as a fraction of itself less the label noise.
    pub relative_tolerance: Option<f64>,
    /// Caps refinement by a count of work; 1 is about a minute.
    pub effort: f64,
    pub method: MethodChoice,
    /// Whether `limit` and `flow` keep the effect of the step and the batch.
    pub finite_step: bool,
}

impl Default for SolverSettings {
    fn default() -> Self {
        Self { tolerance: None, relative_tolerance: None, effort: 1.0, method: MethodChoice::Auto, finite_step: false }
    }
}

impl SolverSettings {
    /// The least error that may be asked for under this `tolerance`, as a fraction of the scale.
    pub fn finest(&self, tolerance: f64) -> f64 {
        /// What no level refines is fine enough for risks down to this fraction of the scale.
        const DEPTH: f64 = 1e-5;
        self.relative_tolerance.map_or(tolerance, |relative| tolerance.min(DEPTH * relative))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MethodChoice {
    #[default]
    Auto,
    Particles,
    Grid,
}

#[derive(Clone, Debug, Default)]
pub struct LimitSettings {
    /// The dimension in which to solve the limit, if not that of the data.
    pub dim: Option<Dim>,
    pub data: LimitData,
}

/// With a training set drawn from a population: which of the two the limit trains on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LimitData {
    #[default]
    Training,
    Population,
}

impl Problem {
    /// The reduced coordinates in which neurons are reported. Data from a file has no relevant directions: r is |w|.
    pub fn space(&self) -> Space {
        self.data.space()
    }

    /// The same with so many neurons, unless they are given.
    pub fn with_width(&self, width: usize) -> Self {
        let mut problem = self.clone();
        if let Init::Laws(laws) = &mut problem.init {
            laws.width = width;
        }
        problem
    }

    pub fn layout(&self) -> Layout {
        self.optimizer.layout
    }

    /// The dimension of a network, which must be finite.
    pub fn finite_dim(&self) -> Result<usize, Refusal> {
        let Dim::Finite(dim) = self.data.dim() else {
            let remedy = "give a whole number, and set `limit.dim = inf` to have the limit in infinite dimension";
            return Err(Refusal::new("data.dim", "a network cannot be trained in infinite dimension", remedy));
        };
        Ok(dim)
    }

    /// The network that `sgd` and `flow` start from, in a dimension that is finite.
    pub fn start(&self) -> Cloud {
        let drawn = || self.init.neurons(self.data.dim().value() as usize, self.sgd.seed);
        self.sgd.frame.as_ref().map_or_else(drawn, |frame| frame.start.clone())
    }

    /// The `neurons` as a potential takes them: the tangent model needs their `start` too.
    pub fn model<'a>(&self, neurons: &'a Cloud, start: &Cloud) -> Cow<'a, Cloud> {
        if self.is_linearized {
            Cow::Owned(neurons.view().with_origin(start.theta.view()))
        } else {
            Cow::Borrowed(neurons)
        }
    }

    /// γ = h·d/batch, which sets the noise of SGD in a large dimension.
    pub fn noise_ratio(&self, h: f64) -> f64 {
        let Batch::Size(batch) = self.sgd.batch else { return 0.0 };
        h * self.data.dim().value() / batch as f64
    }

    /// The dimensions that its frame leaves out.
    pub fn outside(&self) -> usize {
        self.sgd.frame.as_ref().map_or(0, |frame| frame.outside)
    }

    /// How a prediction names a class, if the labels are classes.
    pub fn decision(&self) -> Option<Decision> {
        let outputs = self.layout().outputs();
        let of_labels = |labels: &[f64]| {
            let (low, high) =
                labels.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &y| (low.min(y), high.max(y)));
            let has_two_values = low < high && labels.iter().all(|&y| y == low || y == high);
            let marks_one = |label: &[f64]| label.iter().filter(|&&y| y == high).count() == 1;
            let decision = if outputs == 1 { Decision::Threshold(0.5 * (low + high)) } else { Decision::Largest };
            (has_two_values && (outputs == 1 || labels.chunks(outputs).all(marks_one))).then_some(decision)
        };
        match &self.data {
            _ if self.loss.is_of_margin() && outputs == 1 => Some(Decision::Threshold(0.0)),
            _ if self.loss == Loss::CrossEntropy => Some(Decision::Largest),
            Data::Finite(set) => of_labels(&set.training.y),
            Data::Population(population) if population.noise > 0.0 || !population.may_have_classes() => None,
            Data::Population(population) => of_labels(&population.modest_rule(1.0).samples.y),
        }
    }

    /// The work that `solver.effort` allows.
    pub fn budget(&self) -> f64 {
        self.solver.effort * EFFORT
    }

    /// The work that a side job such as recording may always take: a second's, or less where the effort is below a tenth.
    pub fn side_budget(&self) -> f64 {
        SECOND * (10.0 * self.solver.effort).min(1.0)
    }
}
