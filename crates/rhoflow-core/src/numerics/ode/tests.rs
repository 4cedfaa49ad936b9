use super::integrator::norm;
use super::system::{Attempt, Counted};
use super::*;
use ndarray::array;

/// One particle, with this velocity.
struct Single(fn(f64, f64) -> [f64; 2]);

impl System for Single {
    fn velocity(&self, y: &State) -> State {
        let [first, second] = self.0(y[[0, 0]], y[[1, 0]]);
        array![[first], [second]]
    }
    fn velocity_in_field(&self, _: &State, moved: &State) -> Option<State> {
        Some(self.velocity(moved))
    }
    fn weights(&self) -> &[f64] {
        &[1.0]
    }
}

/// The order of the error at t = 1, for x′ = 3x and y′ = x² − y from (1, 1), so that x = e^(3t) and y = (e^(6t) + 6e^(−t))/7.
fn order(steps: usize, step: impl Fn(&mut Counted<Single>, &State, &State, f64) -> Attempt) -> f64 {
    let system = Single(|x, y| [3.0 * x, x * x - y]);
    let error = |steps: usize| {
        let mut y = array![[1.0], [1.0]];
        for _ in 0..steps {
            let slope = system.velocity(&y);
            y = step(&mut Counted { system: &system, evaluations: &mut 0 }, &y, &slope, 1.0 / steps as f64).end;
        }
        (y[[0, 0]] - 3f64.exp()).hypot(y[[1, 0]] - (6f64.exp() + 6.0 * (-1f64).exp()) / 7.0)
    };
    (error(steps) / error(2 * steps)).log2()
}

#[test]
fn the_methods_have_their_orders() {
    // The leading error is so small that the next hides it in longer steps.
    let measured = order(160, explicit::step);
    assert!((measured / explicit::ORDER - 1.0).abs() < 0.05, "{measured}");
    let norm = norm(&[1.0, 1.0], &[false; 2], &[1.0], 1e-9, f64::INFINITY);
    let measured = order(40, |system, y, slope, h| implicit::step(system, y, slope, h, &norm).unwrap());
    assert!((measured / implicit::ORDER - 1.0).abs() < 0.05, "{measured}");
    for stages in [2.0f64, 7.0, 60.0] {
        let measured =
            order(400, |system, y, slope, h| stabilised::step(system, y, slope, h, 0.6 * (stages * stages - 1.0) / h));
        assert!((measured / stabilised::ORDER - 1.0).abs() < 0.05, "{measured}");
    }
}

#[test]
fn the_explicit_interpolant_has_order_four() {
    let error = |h: f64| {
        let mut integrator = Integrator::new(Single(|x, _| [x * x, 0.0]), array![[1.0], [0.0]], h, 1.0);
        integrator.step = h;
        integrator.advance().unwrap();
        (integrator.at(0.3 * h)[[0, 0]] - 1.0 / (1.0 - 0.3 * h)).abs()
    };
    // That of one step is one more.
    let measured = (error(0.01) / error(0.005)).log2() - 1.0;
    assert!((measured - 4.0).abs() < 0.2, "{measured}");
}

#[test]
fn a_stiff_problem_switches_method_and_interpolates() {
    // y = x² + 5·e^(−10⁶t) along x = e^(−t).
    let system = Single(|x, y| [-x, -1e6 * (y - x * x) - 2.0 * x * x]);
    let mut integrator = Integrator::new(system, array![[1.0], [6.0]], 3.0, 1e-7);
    for t in [1e-6, 3e-6, 0.37, 1.9, 3.0] {
        while integrator.time() < t {
            integrator.advance().unwrap();
        }
        assert!((integrator.at(t)[[1, 0]] - (-2.0 * t).exp() - 5.0 * (-1e6 * t).exp()).abs() < 1e-5, "t = {t}");
    }
    assert!(integrator.implicit_steps() > 0 && integrator.evaluations() < 5000, "{}", integrator.evaluations());
}

#[test]
fn a_loose_tolerance_takes_stabilised_steps() {
    let system = Single(|x, y| [-x, -3e3 * (y - x * x) - 2.0 * x * x]);
    let mut integrator = Integrator::new(system, array![[1.0], [6.0]], 3.0, 1e-3);
    while integrator.time() < 3.0 {
        integrator.advance().unwrap();
    }
    assert!((integrator.at(3.0)[[0, 0]] - (-3f64).exp()).abs() < 1e-3);
    // Explicit steps would take 16,000.
    assert!(integrator.stabilised_steps() > 0 && integrator.evaluations() < 2000, "{}", integrator.evaluations());
}

#[test]
fn a_blow_up_stalls() {
    let mut integrator = Integrator::new(Single(|x, _| [x * x, 0.0]), array![[1.0], [0.0]], 2.0, 1e-6);
    while integrator.advance().is_ok() {}
    assert!((integrator.time() - 1.0).abs() < 1e-4);
}
