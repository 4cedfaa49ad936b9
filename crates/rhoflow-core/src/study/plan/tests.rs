use super::*;
use crate::Unwatched;
use crate::measure::{Observation, Recorder, Setting};
use crate::model::*;
use crate::numerics::expr::Expr;
use crate::outcome::Run;
use crate::refine::{Axis, Levels};

fn problem(inputs: &'static dyn InputLaw, target: &str, activation: &str) -> Problem {
    let target = Target::expression(Expr::parse(target, &["z1", "z2", "z3", "z4", "z5"]).unwrap(), None).unwrap();
    let laws = InitLaws {
        width: 3,
        layout: SCALAR,
        a: ScalarLaw::Values(vec![1.0]),
        b: None,
        w: WeightLaw::Normal(1.0),
        paired: false,
    };
    Problem {
        data: Data::Population(Population::new(Labelled::new(inputs, target), Dim::Finite(9), 0.0).unwrap()),
        activation: Activation::new(&Expr::parse(activation, &["u"]).unwrap()).unwrap(),
        alpha: 1.0,
        init: Init::Laws(laws),
        loss: Loss::Squared,
        optimizer: Optimizer::new(SCALAR, Rates { a: 1.0, b: 0.0, w: 1.0 }),
        horizon: 0.3,
        times: vec![0.3],
        observables: vec![("φ".into(), Expr::parse("s1^2", &["a", "b", "s1", "r"]).unwrap())],
        sgd: SgdSettings::default(),
        solver: SolverSettings::default(),
        limit: LimitSettings::default(),
        is_linearized: false,
        recording: Default::default(),
        stages: Stages::default(),
        before: Before::default(),
    }
}

fn words(plan: &Plan) -> String {
    plan.describe(&Levels::default(), &Levels::default())
}

#[test]
fn the_scheme_follows_from_the_symmetry() {
    for (inputs, target, scheme, tolerance) in [
        (&Gaussian as &'static dyn InputLaw, "z1^2", "Hermite moments", TOLERANCE),
        (&Sphere, "z1^2", "quadrature rule of inputs", TOLERANCE),
        (&Hypercube, "z1*z2*z3*z4*z5", "quadrature rule of inputs", TOLERANCE),
        (&Sphere, "z1*z2*z3*z4*z5", "sampled inputs", SAMPLED_TOLERANCE),
    ] {
        let problem = problem(inputs, target, "tanh(u)");
        let plan = limit(&problem).unwrap();
        assert!(words(&plan).contains(scheme), "{}", words(&plan));
        assert_eq!(plan.tolerance, tolerance);
    }
}

#[test]
fn a_polynomial_has_no_degree_to_refine_and_finer_levels_cost_more() {
    let problems = ["u^2", "tanh(u)"].map(|activation| problem(&Gaussian, "z1^2", activation));
    let [exact, series] = problems.each_ref().map(|problem| limit(problem).unwrap());
    assert!(!exact.axes().contains(&Axis::Degree) && series.axes().contains(&Axis::Degree));
    let cost = |axis, level| series.cost(&Levels::default().moved(axis, level)).unwrap();
    assert!(series.axes().into_iter().all(|axis| cost(axis, 1) >= cost(axis, 0)));
    assert!([Axis::Time, Axis::Degree, Axis::Start(SCALAR.w)].into_iter().all(|axis| cost(axis, 4) > cost(axis, 0)));
}

#[test]
fn noise_takes_the_grid_where_it_fits_and_a_flow_keeps_to_its_span() {
    let mut problem = problem(&Gaussian, "z1^2", "tanh(u)");
    assert!(matches!(flow(&problem).unwrap().coordinates, Coordinates::Spanned(frame, _) if frame.nrows() == 4));
    problem.optimizer.temperature =
        Some(Temperature::new(&Expr::constant(0.1), &problem.optimizer.clock, 0.3).unwrap());
    assert!(words(&limit(&problem).unwrap()).contains("finite volumes"));
    assert!(matches!(flow(&problem).unwrap().coordinates, Coordinates::Full(_)));
    problem.solver.method = MethodChoice::Particles;
    assert!(words(&limit(&problem).unwrap()).contains("independent replicas"));
}

#[test]
fn the_weak_residual_catches_a_solver_given_the_wrong_velocity() {
    let (right, levels) = (problem(&Gaussian, "z1^2", "u^2"), Levels::default());
    let checker = limit(&right).unwrap();
    let residual = |solved: &Problem| {
        let (plan, mut run) = (limit(solved).unwrap(), Run::default());
        let mut path = plan.path(&levels, None, (0.3, f64::INFINITY), &Unwatched);
        let (summary, plan) = (&checker.summary, Some((&checker, &levels)));
        let mut recorder = Recorder::new(Setting {
            problem: &right,
            summary,
            summaries: &[],
            plan,
            is_search: false,
            sources: 1,
            times: 1,
            work: 0.0,
            budgets: [0.0; 2],
        });
        recorder.follow(&mut path, 0.3).unwrap();
        let law = &path.at(0.3).unwrap().law;
        recorder.record(
            &mut run,
            &Observation {
                t: 0.3,
                is_last: true,
                start: law,
                inexactness: 0.0,
                law,
                reduced: law,
                condensed: None,
                path: None,
                estimate: None,
            },
        );
        run.measures.curve(&["observables", "φ", "weak_residual"]).unwrap()[0].abs()
    };
    assert!(residual(&right) < 1e-4 && residual(&problem(&Gaussian, "1.02*z1^2", "u^2")) > 1e-2);
}
