//! Seeded random expressions and experiments: every fast path against the general one, and against plain evaluation.

use crate::build::*;
use crate::sgd::assert_matches_plain_loop;
use rand::RngExt;
use rayon::prelude::*;
use rhoflow_core::model::*;
use rhoflow_core::numerics::random::{Purpose, Stream, stream};
use rhoflow_core::outcome::{Run, Status};
use rhoflow_core::{Unwatched, study};

struct Dice(Stream);

impl Dice {
    fn new(seed: u64) -> Self {
        Self(stream(seed, Purpose::Probe, 7))
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.random_range(0..choices.len())].clone()
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.0.random::<f64>() < probability
    }

    fn expression(&mut self, variables: &[&str], numbers: &[&str], depth: usize) -> String {
        if depth == 0 {
            return self.pick(variables).to_owned();
        }
        let form = self.pick(&[
            "relu(X)",
            "abs(X)",
            "tanh(X)",
            "erf(X)",
            "sigmoid(X)",
            "softplus(X)",
            "gelu(X)",
            "cos(X)",
            "sin(X)",
            "(X)^2",
            "exp(-(X)^2)",
            "(X + Y)",
            "(X - Y)",
            "X*tanh(Y)",
            "C*X",
            "(X + C)",
            "(X - C)",
            "min(X, C)",
            "max(X, C*Y)",
            "X/(1 + (Y)^2)",
            "X",
            "X",
        ]);
        let [x, y] = [depth - 1, depth.saturating_sub(2)].map(|depth| self.expression(variables, numbers, depth));
        form.replace('C', self.pick(numbers)).replace('X', &x).replace('Y', &y)
    }

    /// An activation that is often one with a fast path, or nearly one.
    fn activation(&mut self) -> String {
        let usual = ["relu(u)", "abs(u)", "erf(u)", "tanh(u)", "u^2", "u + u^3/9", "abs(u^2)", "min(relu(u), 2)"];
        if self.chance(0.5) { self.pick(&usual).to_owned() } else { self.expression(&["u"], MILD, 2) }
    }

    fn population(&mut self) -> (Population, Loss) {
        let (dim, is_logistic) = (self.pick(&[4, 6, 12]), self.chance(0.25));
        let population = match self.pick(&[Some(GAUSSIAN), Some(GAUSSIAN), Some(SPHERE), Some(HYPERCUBE), None]) {
            None => {
                let (weight, std) = (self.pick(&[1.0, 0.01]), self.pick(&[0.5, 1.0]));
                mixture(Dim::Finite(dim), &[1.0], &[(1.0, 1.0, &[0.8], &[1.0]), (-1.0, weight, &[-0.8], &[std])])
            }
            Some(inputs) if inputs.coordinate(2.0).is_discrete() => {
                labelled(HYPERCUBE, Dim::Finite(2), if is_logistic { "z1*z2" } else { "z1 + z1*z2" })
            }
            Some(inputs) if is_logistic => labelled(inputs, Dim::Finite(dim), "sign(z1 - 0.3)"),
            Some(inputs) if self.chance(0.25) => {
                teacher(inputs, Dim::Finite(dim), (2, 1), &self.activation(), self.chance(0.5))
            }
            Some(inputs) => labelled(inputs, Dim::Finite(dim), &self.expression(&["z1"], MILD, 2)),
        };
        let noise = if is_logistic { 0.0 } else { self.pick(&[0.0, 0.3]) };
        (Population { noise, ..population }, if is_logistic { Loss::Logistic } else { Loss::Squared })
    }

    fn experiment(&mut self, sigma: &str) -> Problem {
        let (population, loss) = self.population();
        let a =
            self.pick(&[ScalarLaw::Uniform(-1.0, 1.0), ScalarLaw::Normal(0.5), values(&[1.0]), values(&[-1.0, 1.0])]);
        let w = self.pick(&[WeightLaw::Normal(1.0), WeightLaw::Normal(0.3), WeightLaw::Sphere(1.0)]);
        let mut problem =
            problem(population, sigma, &[0.0, 0.15, 0.3]).a(a).w(w).width(6).step(0.005).seed(self.0.random());
        if self.chance(0.3) {
            problem = problem.bias(self.pick(&[values(&[0.0]), ScalarLaw::Normal(0.5)]));
        }
        let paired = self.chance(0.2);
        problem = problem.laws(|laws| laws.paired = paired).schedule(self.pick(&["1", "1", "2*t + 0.5"])).effort(0.02);
        (problem.loss, problem.alpha) = (loss, self.pick(&[1.0, 0.7]));
        (problem.optimizer.sphere, problem.optimizer.weight_decay) = (self.chance(0.2), self.pick(&[0.0, 0.0, 0.2]));
        (problem.optimizer.rates.a, problem.sgd.batch) =
            (self.pick(&[1.0, 0.0, 0.5]), Batch::Size(self.pick(&[1, 3, 40])));
        problem
    }
}

const MILD: &[&str] = &["0.5", "2", "0.25", "1"];
const WILD: &[&str] = &["0.5", "2", "1", "300", "1e6", "1e-9", "0.001"];

/// The risk of a run's last predictor on plain draws, with its standard error.
pub fn monte_carlo_risk(problem: &Problem, run: &Run, count: usize) -> (f64, f64) {
    let population = problem.data.population().unwrap();
    let Samples { x, y } = population.samples(count, 99, Purpose::Probe);
    let predictions = match &run.arrays.weights {
        Some(Network { a, b, w }) => {
            let arguments = x.dot(&w.t()) + b.clone().unwrap_or_else(|| ndarray::Array1::zeros(w.nrows()));
            let outputs = arguments.mapv(|u| problem.activation.function().at(&[u])).dot(a);
            outputs.iter().map(|output| output * problem.alpha / w.nrows() as f64).collect()
        }
        None => study::predict(problem, run.arrays.law.as_ref().unwrap(), x.view()).unwrap(),
    };
    let losses: ndarray::Array1<f64> = problem.loss.values(problem.layout().outputs(), &y, &predictions, 0.0).into();
    (losses.mean().unwrap(), losses.std(1.0) / (count as f64).sqrt())
}

#[test]
fn what_is_claimed_of_an_activation_holds_at_every_size() {
    let mut claims = [0; 4];
    for seed in 0..3000 {
        let text = Dice::new(seed).expression(&["u"], WILD, 3);
        let function = rhoflow_core::numerics::expr::Expr::parse(&text, &["u"]).unwrap();
        let Ok(sigma) = Activation::new(&function) else { continue };
        let f = |u: f64| function.at(&[u]);
        let between = sigma.breaks().array_windows().map(|[left, right]| 0.3 * left + 0.7 * right);
        for u in
            (-40..=40).map(|power| 1.7f64.powi(power)).chain(between).flat_map(|u| [u, -u]).filter(|u| u.abs() < 1e10)
        {
            let size = f(u).abs() + f(-u).abs() + (f(1.0).abs() + f(-1.0).abs() + 1.0) * u.abs().max(1.0);
            let mut holds = |claim: usize, found: f64, right: f64| {
                claims[claim] += 1;
                assert!((found - right).abs() <= 1e-8 * size, "claim {claim} on {text} at {u}: {found} for {right}");
            };
            match sigma.parity() {
                Some(0) => holds(0, f(u) - f(-u), u * (f(1.0) - f(-1.0))),
                Some(_) => holds(0, f(u) + f(-u), f(1.0) + f(-1.0)),
                None => {}
            }
            sigma.reflection().into_iter().for_each(|sign| holds(1, sign * f(-u), f(u)));
            sigma.erf().into_iter().for_each(|erf| holds(2, erf.offset + erf.height * libm::erf(erf.rate * u), f(u)));
            if let Some([c0, c1, c2]) = sigma.quadratic_remainder().filter(|_| u.abs() < 1e3) {
                holds(
                    3,
                    c0 + u * (c1 + 0.5 * c2 * u) + sigma.knots().iter().map(|knot| knot.terms(u).0).sum::<f64>(),
                    f(u),
                );
            }
        }
    }
    assert!(claims.iter().all(|&count| count > 1000), "{claims:?}");
}

#[test]
fn a_target_s_mean_square_is_that_of_plain_quadrature() {
    (0..32).into_par_iter().for_each(|seed| {
        let mut dice = Dice::new(seed);
        let narrow = dice.pick(&[
            "relu(1 - V^2)",
            "exp(-V^2)",
            "1/(1 + V^4)",
            "relu(1 - abs(V))",
            "(tanh(V + 2) - tanh(V - 2))",
        ]);
        let place = format!("((z1 - {:.3})*{})", 3.0 * dice.0.random::<f64>() - 1.5, dice.pick(&[3, 20, 150, 900]));
        let text = format!("{} + 6*{}", dice.expression(&["z1"], MILD, 2), narrow.replace('V', &place));
        let (function, cells) = (function_of_z(&text), 4_000_000);
        let z: Vec<f64> = (0..cells).map(|i| 16.0 * ((i as f64 + 0.5) / cells as f64 - 0.5)).collect();
        let y = rhoflow_core::numerics::expr::Tape::new(1, &[&function]).columns(cells, &[&z]).swap_remove(0);
        let weighted = |of: &dyn Fn(usize) -> f64| (0..cells).map(|i| of(i) * (-0.5 * z[i] * z[i]).exp()).sum::<f64>();
        let right = weighted(&|i| y[i] * y[i]) / weighted(&|_| 1.0);
        for (inputs, allowed) in [(GAUSSIAN, 1e-5), (SPHERE, 3e-4)] {
            let silent = problem(labelled(inputs, Dim::Finite(1_000_000_000), &text), "u", &[0.0]).frozen_a(0.0);
            let run = study::limit(&silent, &Unwatched).unwrap();
            assert!(
                run.status == Status::Ok && (run.risk[0] / right - 1.0).abs() < allowed,
                "{text}: {:?} for {right}; {:?}",
                run.risk,
                run.notes
            );
        }
    });
}

#[test]
fn random_experiments_agree_with_the_general_path_and_with_monte_carlo() {
    let compared = (0..64).into_par_iter().map(|seed| {
        let sigma = Dice::new(seed).activation();
        // This has no parity, no closed form and no degree, and changes no number.
        let [fast, general] =
            [sigma.clone(), format!("{sigma} + 1e-13*sin(u + 1)")].map(|text| Dice::new(!seed).experiment(&text));
        assert_matches_plain_loop(fast.clone(), &sigma, 60);
        let mut compared = 0;
        for (solver, draws) in [(LIMIT, 4000), (FLOW, 40_000), (SGD, 40_000)] {
            let [run, other]: [Run; 2] = [&fast, &general].map(|problem| solver(problem, &Unwatched).unwrap());
            let label = format!("seed {seed}, {sigma}: {} {:?} {:?}", run.method, run.risk, run.notes);
            assert!(!label.contains("check of this run"), "{label}");
            if run.status.max(other.status) == Status::Ok {
                let allowed = 3.0 * (run.risk_error.peak() + other.risk_error.peak()) + 1e-9;
                assert!(
                    largest_difference(run.risk.iter(), other.risk.iter()) <= allowed,
                    "{label} for {:?}",
                    other.risk
                );
                let (sampled, error) = monte_carlo_risk(&fast, &run, draws);
                let allowed = 5.0 * error + 3.0 * run.risk_error.peak() + 1e-9;
                assert!((run.risk[2] - sampled).abs() <= allowed, "{label} for {sampled} ± {error}");
                compared += 1;
            }
        }
        compared
    });
    assert!(compared.sum::<usize>() > 170);
}
