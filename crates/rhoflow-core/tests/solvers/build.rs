//! Short ways to state problems.

use rhoflow_core::model::*;
use rhoflow_core::numerics::expr::Expr;
use rhoflow_core::numerics::random::{Purpose, normal, stream};
use rhoflow_core::outcome::Run;
use rhoflow_core::{Unwatched, study};

pub type Inputs = &'static dyn InputLaw;

pub const INF: Dim = Dim::Infinite;
pub const GAUSSIAN: Inputs = &Gaussian;
pub const SPHERE: Inputs = &Sphere;
pub const HYPERCUBE: Inputs = &Hypercube;
pub const A: usize = SCALAR.a;
pub const B: usize = SCALAR.b;
pub const W: usize = SCALAR.w;

pub fn activation(text: &str) -> Activation {
    Activation::new(&Expr::parse_function(text, "u").unwrap()).unwrap()
}

pub fn function_of_z(text: &str) -> Expr {
    Expr::parse(text, &(1..=MAX_VARIABLES).map(|i| format!("z{i}")).collect::<Vec<_>>()).unwrap()
}

pub fn labelled(inputs: Inputs, dim: Dim, target: &str) -> Population {
    Population::new(Labelled::new(inputs, Target::expression(function_of_z(target), None).unwrap()), dim, 0.0).unwrap()
}

pub fn gaussian(dim: usize, target: &str) -> Population {
    labelled(GAUSSIAN, Dim::Finite(dim), target)
}

/// With an output for each target.
pub fn vector(dim: Dim, targets: &[&str]) -> Population {
    let target = Target::expressions(targets.iter().map(|text| function_of_z(text)).collect(), None).unwrap();
    Population::new(Labelled::new(GAUSSIAN, target), dim, 0.0).unwrap()
}

/// Three classes about the origin, with an output for each.
pub fn three_classes(dim: usize) -> Population {
    let class = |(label, mean): (f64, [f64; 2])| Class {
        label,
        weight: 1.0,
        mean: mean.into(),
        std: vec![0.8],
        covariance: None,
    };
    let classes = [(0.0, [1.0, 0.0]), (1.0, [-0.5, 0.9]), (2.0, [-0.5, -0.9])].map(class).into();
    let mixture =
        Mixture { classes, blocks: vec![1.0], vectors: Some(ndarray::Array2::eye(3).into()), arrangement: None };
    Population::new(mixture, Dim::Finite(dim), 0.0).unwrap()
}

/// Classes as (label, weight, mean, std for each block).
pub fn mixture(dim: Dim, blocks: &[f64], classes: &[(f64, f64, &[f64], &[f64])]) -> Population {
    let class = |&(label, weight, mean, std): &(f64, f64, &[f64], &[f64])| Class {
        label,
        weight,
        mean: mean.to_vec(),
        std: std.to_vec(),
        covariance: None,
    };
    Population::new(
        Mixture {
            classes: classes.iter().map(class).collect(),
            blocks: blocks.to_vec(),
            vectors: None,
            arrangement: None,
        },
        dim,
        0.0,
    )
    .unwrap()
}

pub fn random_matrix(rows: usize, columns: usize, std: f64, seed: u64) -> ndarray::Array2<f64> {
    let mut random = stream(seed, Purpose::Probe, 99);
    ndarray::Array2::from_shape_simple_fn((rows, columns), || std * normal(&mut random))
}

/// A teacher of `width` neurons that reads `reads` coordinates.
pub fn teacher(inputs: Inputs, dim: Dim, (width, reads): (usize, usize), sigma: &str, bias: bool) -> Population {
    let outer = random_matrix(2, width, 1.0, 5);
    let w = random_matrix(width, reads, (reads as f64).sqrt().recip(), 6);
    let network = Network::scalar(&outer.row(0) + 1.0, bias.then(|| &outer.row(1) * 0.5), w);
    Population::new(Labelled::new(inputs, Target::teacher(&network, activation(sigma), None).unwrap()), dim, 0.0)
        .unwrap()
}

pub fn values(values: &[f64]) -> ScalarLaw {
    ScalarLaw::Values(values.to_vec())
}

/// The defaults of the experiment file.
pub fn problem(population: Population, sigma: &str, times: &[f64]) -> Problem {
    let layout = population.space().layout;
    let laws = InitLaws {
        width: 1000,
        layout,
        a: ScalarLaw::Uniform(-1.0, 1.0),
        b: None,
        w: WeightLaw::Normal(1.0),
        paired: false,
    };
    let rates = Rates { a: 1.0, b: 0.0, w: 1.0 };
    Problem {
        data: Data::Population(population),
        activation: activation(sigma),
        alpha: 1.0,
        init: Init::Laws(laws),
        loss: Loss::Squared,
        optimizer: Optimizer::new(layout, rates),
        horizon: times[times.len() - 1],
        times: times.to_vec(),
        observables: Vec::new(),
        recording: Recording::default(),
        sgd: SgdSettings::default(),
        solver: SolverSettings::default(),
        limit: LimitSettings::default(),
        is_linearized: false,
        stages: Stages::default(),
        before: Before::default(),
    }
}

pub fn evenly(horizon: f64, intervals: usize) -> Vec<f64> {
    (0..=intervals).map(|i| horizon * i as f64 / intervals as f64).collect()
}

/// σ(u) = u², a = 1 frozen and y = z₁², which has a closed form.
pub fn phase_retrieval(dim: Dim, times: &[f64]) -> Problem {
    problem(labelled(GAUSSIAN, dim, "z1^2"), "u^2", times).frozen_a(1.0)
}

pub trait Settings: Sized {
    fn with(self, change: impl FnOnce(&mut Problem)) -> Problem;

    fn laws(self, change: impl FnOnce(&mut InitLaws)) -> Problem {
        self.with(|problem| match &mut problem.init {
            Init::Laws(laws) => change(laws),
            Init::Given(_) => panic!("the start is given"),
        })
    }

    fn width(self, width: usize) -> Problem {
        self.laws(|laws| laws.width = width)
    }

    fn a(self, a: ScalarLaw) -> Problem {
        self.laws(|laws| laws.a = a)
    }

    fn frozen_a(self, a: f64) -> Problem {
        self.a(values(&[a])).with(|problem| problem.optimizer.rates.a = 0.0)
    }

    fn bias(self, b: ScalarLaw) -> Problem {
        self.laws(|laws| laws.b = Some(b)).with(|problem| problem.optimizer.rates.b = 1.0)
    }

    fn w(self, w: WeightLaw) -> Problem {
        self.laws(|laws| laws.w = w)
    }

    fn step(self, h: f64) -> Problem {
        self.with(|problem| problem.sgd.step = Some(h))
    }

    fn seed(self, seed: u64) -> Problem {
        self.with(|problem| problem.sgd.seed = seed)
    }

    fn tolerance(self, tolerance: f64) -> Problem {
        self.with(|problem| problem.solver.tolerance = Some(tolerance))
    }

    fn logistic(self) -> Problem {
        self.with(|problem| problem.loss = Loss::Logistic)
    }

    fn cross_entropy(self) -> Problem {
        self.with(|problem| problem.loss = Loss::CrossEntropy)
    }

    fn batch(self, size: usize) -> Problem {
        self.with(|problem| problem.sgd.batch = Batch::Size(size))
    }

    fn update(self, update: Update) -> Problem {
        self.with(|problem| problem.optimizer = problem.optimizer.clone().with_update(update))
    }

    fn schedule(self, text: &str) -> Problem {
        self.with(|problem| {
            problem.optimizer.clock = Clock::new(&Expr::parse(text, &["t"]).unwrap(), problem.horizon).unwrap()
        })
    }

    fn temperature(self, text: &str) -> Problem {
        self.with(|problem| {
            let function = Expr::parse(text, &["t"]).unwrap();
            problem.optimizer.temperature =
                Some(Temperature::new(&function, &problem.optimizer.clock, problem.horizon).unwrap())
        })
    }

    fn effort(self, effort: f64) -> Problem {
        self.with(|problem| problem.solver.effort = effort)
    }

    fn observe(self, text: &str) -> Problem {
        self.with(|problem| {
            problem.observables.push((text.to_owned(), Expr::parse(text, &problem.space().variables()).unwrap()))
        })
    }

    /// Trains on `count` samples of its population.
    fn samples(self, count: usize, order: Order) -> Problem {
        self.with(|problem| {
            let population = problem.data.population().unwrap().clone();
            let training = population.samples(count, 0, Purpose::TrainingSet).into();
            problem.data =
                Data::Finite(FiniteSet { training, order, test: Test::Population(population), label_unit: 1.0 });
        })
    }
}

impl Settings for Problem {
    fn with(mut self, change: impl FnOnce(&mut Problem)) -> Problem {
        change(&mut self);
        self
    }
}

pub fn largest_difference<'a>(x: impl IntoIterator<Item = &'a f64>, y: impl IntoIterator<Item = &'a f64>) -> f64 {
    let (x, y): (Vec<_>, Vec<_>) = (x.into_iter().collect(), y.into_iter().collect());
    assert_eq!(x.len(), y.len());
    x.into_iter().zip(y).map(|(x, y)| (x - y).abs()).fold(0.0, |most, d| if d > most || d.is_nan() { d } else { most })
}

pub type Solve = fn(&Problem, &Unwatched) -> Result<Run, rhoflow_core::Refusal>;

pub const LIMIT: Solve = |problem, monitor| study::limit(problem, monitor);
pub const SGD: Solve = |problem, monitor| study::sgd(problem, monitor);
pub const FLOW: Solve = |problem, monitor| study::flow(problem, monitor);
