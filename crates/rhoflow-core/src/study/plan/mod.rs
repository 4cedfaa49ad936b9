//! Picks the space, the particles and the potential for a problem, or refuses it.

mod accuracy;
mod layout;
mod scheme;
mod solver;
mod start;
mod summary;

pub use accuracy::Accuracy;
pub use scheme::Scheme;
pub use solver::Solver;
pub use summary::{Summary, modest_rule};

use super::refine::{Axis, Levels};
use crate::Refusal;
use crate::model::{Cloud, Data, Dim, Init, Inputs, LimitData, Method, Network, Population, Problem, Source, Space, W};
use crate::numerics::linalg::orthonormal_rows;
use crate::potential::Potential;
use ndarray::{Array2, Axis as Along, s};
use start::{Start, StartLaw};

/// The default tolerances where expectations are integrated, and where they must be sampled.
const TOLERANCE: f64 = 1e-4;
const SAMPLED_TOLERANCE: f64 = 1e-2;
/// Each finite block multiplies the cost of a reduced force by about ten. Past this many, the full space is cheaper.
const MOST_BLOCKS: usize = 4;
/// The smallest start whose squares, and their errors, stay within the range of an `f64`.
const SMALLEST_START: f64 = 1e-100;

/// How a problem will be solved, at any levels of refinement.
#[derive(Clone)]
pub struct Plan<'a> {
    pub problem: &'a Problem,
    pub summary: Summary,
    pub scheme: Scheme<'a>,
    start: Start,
    pub solver: Solver,
    pub coordinates: Coordinates,
    /// The population in the limit's dimension, if the particles are reduced.
    pub population: Option<Population>,
    pub tolerance: f64,
    /// The approximations made, in words.
    pub notes: Vec<String>,
}

/// What the rows of a particle are.
#[derive(Clone)]
pub enum Coordinates {
    /// Those of this space.
    Reduced(Space),
    Full,
    /// w is in the basis of these orthonormal rows, which span all that the flow can reach. It reduces by this space.
    Spanned(Array2<f64>, Space),
}

fn has_too_many_blocks(population: &Population) -> bool {
    population.dim != Dim::Infinite && population.shares().len() > MOST_BLOCKS
}

/// The dimension of a network, which must be finite.
pub fn finite_dim(problem: &Problem) -> Result<usize, Refusal> {
    match problem.data.dim() {
        Dim::Finite(dim) => Ok(dim),
        Dim::Infinite => {
            let remedy = "give a whole number, and set `limit.dim = inf` to have the limit in infinite dimension";
            Err(Refusal::new("data.dim", "a network cannot be trained in infinite dimension", remedy))
        }
    }
}

impl<'a> Plan<'a> {
    /// The limit: reduced wherever the problem has the symmetry.
    pub fn limit(problem: &'a Problem) -> Result<Self, Refusal> {
        Self::limit_of_particles(problem)?.with_limit_solver()?.within_reach()
    }

    fn limit_of_particles(problem: &'a Problem) -> Result<Self, Refusal> {
        let population = match (&problem.data, problem.limit.data) {
            (Data::Finite(_), LimitData::Training) => None,
            (data, _) => data.population(),
        };
        let dim = problem.limit.dim.unwrap_or(problem.data.dim());
        match (population, &problem.init) {
            (None, _) if dim != problem.data.dim() => {
                let remedy = "remove `limit.dim`, or with `data.samples` set `limit.data = \"population\"`";
                Err(Refusal::new("limit.dim", "a training set has its own dimension", remedy))
            }
            (None, Init::Given(_)) => Self::flow(problem),
            (None, Init::Laws(laws)) => {
                let summary = Summary::new(problem, None)?;
                let start = Start::Sampled(StartLaw::full(laws, finite_dim(problem)?)?);
                Ok(Self::new(problem, Scheme::full(problem, &summary, None), summary, start, Coordinates::Full))
            }
            (Some(population), Init::Given(network)) if dim == population.dim && dim != Dim::Infinite => {
                Self::network(problem, Some(population), network.cloud())
            }
            (Some(population), Init::Laws(laws)) if dim == population.dim && has_too_many_blocks(population) => {
                let summary = Summary::new(problem, Some(population))?;
                let start = Start::Sampled(StartLaw::full(laws, finite_dim(problem)?)?);
                Ok(Self::new(
                    problem,
                    Scheme::full(problem, &summary, Some(population)),
                    summary,
                    start,
                    Coordinates::Full,
                ))
            }
            (Some(population), _) => Self::reduced(problem, population.in_dimension(dim)?),
        }
    }

    /// The gradient flow of the network that `sgd` starts from.
    pub fn flow(problem: &'a Problem) -> Result<Self, Refusal> {
        Self::network(problem, problem.data.fresh(), problem.init.neurons(finite_dim(problem)?, problem.sgd.seed))?
            .within_reach()
    }

    /// Refuses a start that is below the range of numbers.
    fn within_reach(self) -> Result<Self, Refusal> {
        if let Some(size) = self.problem.init.smallest_scale().filter(|&size| size < SMALLEST_START) {
            let message = format!("a layer starts at the size {size:e}, and the least is {SMALLEST_START:e}");
            return Err(Refusal::new("init", message, "start it larger, or at exactly 0"));
        }
        Ok(self)
    }

    fn reduced(problem: &'a Problem, population: Population) -> Result<Self, Refusal> {
        if has_too_many_blocks(&population) {
            let message =
                format!("with more than {MOST_BLOCKS} blocks, the limit cannot be moved to another finite dimension");
            return Err(Refusal::new("limit.dim", message, "remove the key, or write `inf`"));
        }
        let (space, summary) = (population.space(), Summary::new(problem, Some(&population))?);
        let mut notes = Vec::new();
        let start = match &problem.init {
            Init::Laws(laws) => Start::of_law(StartLaw::reduced(laws, &population)),
            Init::Given(network) => {
                notes.push(
                    "The given neurons start the limit with their orthogonal parts in random directions.".to_owned(),
                );
                Start::Given(problem.space().reduce_cloud(&network.cloud()))
            }
        };
        if matches!(population.source, Source::Labelled(Inputs::Hypercube, _))
            && (1.0..f64::INFINITY).contains(&space.blocks[0])
        {
            notes.push("Approximation: the coordinates that the target ignores are taken to be Gaussian, which is exact only at dim = inf.".to_owned());
        }
        let moves_particles = problem.dynamics.temperature.is_none() && problem.solver.method != Method::Grid;
        let are_few = moves_particles && start.law().is_some_and(|law| law.is_curve() && law.atoms() <= 4);
        let scheme = Scheme::reduced(problem, &summary, population.clone(), are_few);
        Ok(Self {
            notes,
            population: Some(population),
            ..Self::new(problem, scheme, summary, start, Coordinates::Reduced(space))
        })
    }

    fn network(problem: &'a Problem, population: Option<&Population>, mut neurons: Cloud) -> Result<Self, Refusal> {
        let summary = Summary::new(problem, population)?;
        let (space, dim) = (problem.space(), neurons.w().nrows());
        let mut scheme =
            Scheme::full(problem, &summary, population).aimed_at(problem.solver.tolerance.unwrap_or(TOLERANCE));
        let mut coordinates = Coordinates::Full;
        if scheme.is_rotation_invariant()
            && problem.dynamics.temperature.is_none()
            && dim > neurons.count() + space.relevant()
        {
            // The force on a neuron lies in the span of the target's directions and the neurons.
            let mut rows = Array2::zeros((space.relevant(), dim));
            rows.slice_mut(s![.., ..space.basis.ncols()]).assign(&space.basis);
            let frame = orthonormal_rows(ndarray::concatenate![Along(0), rows, neurons.w().t()].view(), 1e-12);
            neurons =
                Network { w: neurons.w().t().dot(&frame.t()), ..Network::from_columns(neurons.theta.view(), true) }
                    .cloud();
            let spanned = Space { basis: Array2::eye(space.relevant()), ..space };
            scheme = scheme.in_span(spanned.clone(), frame.nrows());
            coordinates = Coordinates::Spanned(frame, spanned);
        }
        Ok(Self::new(problem, scheme, summary, Start::Given(neurons), coordinates))
    }

    fn new(problem: &'a Problem, scheme: Scheme<'a>, summary: Summary, start: Start, coordinates: Coordinates) -> Self {
        let noisy = problem.dynamics.temperature.is_some();
        let sampled = scheme.is_sampled() || start.is_sampled() || noisy;
        let solver = if noisy { Solver::Langevin } else { Solver::Particles };
        let tolerance = problem.solver.tolerance.unwrap_or(if sampled { SAMPLED_TOLERANCE } else { TOLERANCE });
        Self { problem, summary, scheme, start, solver, coordinates, population: None, tolerance, notes: Vec::new() }
    }

    /// The same with sampled particles, if they may do better than its product rule.
    pub fn alternative(&self) -> Option<Self> {
        Some(Self { start: self.start.alternative()?, ..self.clone() })
    }

    /// Whether the particles or the inputs are sampled, so that each digit costs a hundred times the work.
    pub fn is_sampled(&self) -> bool {
        self.scheme.is_sampled()
            || (self.start.is_sampled() && self.layout().is_none())
            || matches!(self.solver, Solver::Langevin)
    }

    /// An axis, in words.
    pub fn name_of(&self, axis: Axis) -> String {
        match axis {
            Axis::Cells => "the size of the cells".to_owned(),
            Axis::Domain => "the extent of the grid".to_owned(),
            Axis::Nodes => "the nodes of the field".to_owned(),
            Axis::Time | Axis::Stations => "the time steps".to_owned(),
            Axis::Start(row) => {
                format!("the nodes in {}", self.problem.space().variables().get(row).map_or("w", String::as_str))
            }
            Axis::Particles => "the number of particles".to_owned(),
            Axis::Degree | Axis::Order => "the highest Hermite degree".to_owned(),
            Axis::Bandwidth | Axis::Cosines => "the quadrature of the activation".to_owned(),
            Axis::Inputs | Axis::Radii => "the quadrature of the inputs".to_owned(),
            Axis::Samples => "the number of sampled inputs".to_owned(),
        }
    }

    /// The potential one level finer on each of its axes, as far as that is within reach.
    pub fn finer_potential(&self, levels: &Levels) -> Box<dyn Potential> {
        let raise = |levels: Levels, axis| {
            Some(levels.moved(axis, 1)).filter(|finer| self.cost(finer).is_some()).unwrap_or(levels)
        };
        self.scheme.potential(&self.scheme.axes().into_iter().fold(levels.clone(), raise), self.accuracy())
    }

    fn accuracy(&self) -> Accuracy {
        Accuracy::new(self.tolerance)
    }

    /// Evenly spread draws from the initial law, where the particles themselves are too few or too uneven to picture it.
    pub fn portrait(&self) -> Option<Cloud> {
        self.start.portrait()
    }

    /// The space of the particles, if they are reduced.
    pub fn reduced_space(&self) -> Option<&Space> {
        if let Coordinates::Reduced(space) = &self.coordinates { Some(space) } else { None }
    }

    /// The space in which neurons are reported, in the dimension that they move in.
    pub fn reported_space(&self) -> Space {
        self.reduced_space().cloned().unwrap_or_else(|| self.problem.space())
    }

    /// The particles in the coordinates in which neurons are reported.
    pub fn reduce(&self, cloud: &Cloud) -> Cloud {
        match &self.coordinates {
            Coordinates::Reduced(_) => cloud.clone(),
            Coordinates::Full => self.problem.space().reduce_cloud(cloud),
            Coordinates::Spanned(_, space) => space.reduce_cloud(cloud),
        }
    }

    /// The velocity of those coordinates, from that of the particles.
    pub fn reduce_velocity(&self, cloud: &Cloud, velocity: Array2<f64>) -> Array2<f64> {
        match &self.coordinates {
            Coordinates::Reduced(_) => velocity,
            Coordinates::Full => self.problem.space().reduce_velocity(cloud.theta.view(), velocity.view()),
            Coordinates::Spanned(_, space) => space.reduce_velocity(cloud.theta.view(), velocity.view()),
        }
    }

    /// Particles that are not reduced, with w in ℝᵈ.
    pub fn expand(&self, theta: Array2<f64>) -> Array2<f64> {
        let Coordinates::Spanned(frame, _) = &self.coordinates else { return theta };
        let w = frame.t().dot(&theta.slice(s![W.., ..]));
        ndarray::concatenate![Along(0), theta.slice(s![..W, ..]), w].as_standard_layout().into_owned()
    }

    /// The plan with w in ℝᵈ, where it was in a span: neurons other than its own need that.
    pub fn unspanned(mut self) -> Self {
        if let (Coordinates::Spanned(frame, _), Start::Given(neurons)) = (&self.coordinates, &self.start) {
            self.scheme = self.scheme.clone().in_span(self.problem.space(), frame.ncols());
            self.start = Start::Given(Cloud::uniform(self.expand(neurons.theta.clone())));
            self.coordinates = Coordinates::Full;
        }
        self
    }
}
