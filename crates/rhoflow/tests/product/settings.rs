//! What the settings mean.

use crate::test_dir::{SMALL, TestDir, two_neurons};
use ndarray::array;
use rhoflow::arrays::Arrays;
use rhoflow::{Command, Experiment, Job};
use rhoflow_core::Unwatched;
use rhoflow_core::model::*;
use std::path::Path;

fn problem(assignments: &[&str]) -> Problem {
    let mut experiment = Experiment::parse(SMALL, Path::new("small.toml")).unwrap();
    if assignments.iter().any(|assignment| assignment.starts_with("data.classes")) {
        experiment.remove("data.target").unwrap();
    }
    assignments.iter().for_each(|assignment| experiment.set(assignment).unwrap());
    problem_of(&experiment)
}

fn problem_of(experiment: &Experiment) -> Problem {
    Job::new(experiment, Command::Limit, &Unwatched).unwrap_or_else(|error| panic!("{error}")).problem().clone()
}

#[test]
fn the_defaults_are_those_of_the_reference() {
    let problem = problem_of(&Experiment::new(toml::toml! { data = { dim = 5, target = "z1" }
    train = { time = 2 } }));
    let Init::Laws(laws) = &problem.init else { panic!() };
    assert_eq!((laws.width, &laws.a, &laws.b), (1000, &ScalarLaw::Uniform(-1.0, 1.0), &None));
    assert_eq!((laws.w, laws.paired, problem.alpha), (WeightLaw::Normal(1.0), false, 1.0));
    assert_eq!(problem.optimizer.rates, Rates { a: 1.0, b: 0.0, w: 1.0 });
    assert!(problem.optimizer.temperature.is_none() && problem.activation.is_ramps());
    assert_eq!((problem.times.len(), problem.times[1], problem.times[100]), (101, 0.02, 2.0));
    assert_eq!((problem.sgd.step, problem.sgd.batch, problem.solver.tolerance), (None, Batch::Size(1), None));
}

#[test]
fn stated_values_reach_the_problem() {
    let problem = problem(&[
        "data.dim=1e9",
        "limit.dim=\"inf\"",
        "init.b=0",
        "init.w.normal=1",
        "init.w.sphere=2",
        "train.rate.b=0.5",
        "train.batch=full",
        "train.schedule=2*t",
        "train.temperature=0.1/(1 + t)",
        "output.observe.overlap=a*s1 + r",
        "solver.method=grid",
    ]);
    assert_eq!((problem.data.dim(), problem.limit.dim), (Dim::Finite(1_000_000_000), Some(Dim::Infinite)));
    assert!(matches!(problem.init, Init::Laws(InitLaws { w: WeightLaw::Sphere(2.0), b: Some(_), .. })));
    assert_eq!(
        (problem.optimizer.rates.b, problem.sgd.batch, problem.solver.method),
        (0.5, Batch::Full, MethodChoice::Grid)
    );
    assert!((problem.optimizer.clock.elapsed(0.5) - 0.25).abs() < 1e-12);
    assert_eq!(problem.optimizer.temperature.unwrap().at(1.0), 0.05);
    assert_eq!(problem.observables[0].1.at(&[2.0, 0.0, 3.0, 1.0]), 7.0);
}

#[test]
fn steps_and_epochs_stand_in_for_the_time() {
    assert_eq!(problem(&["train.steps=1e2"]).horizon, 1.0);
    assert_eq!(problem(&["data.samples=100", "train.epochs=1.1"]).horizon, 110.0 * 0.01);
    assert_eq!(problem(&["data.samples=10", "train.batch=4", "train.epochs=3"]).horizon, 8.0 * 0.01);
    assert_eq!(problem(&["data.samples=10", "train.batch=full", "train.epochs=3"]).horizon, 3.0 * 0.01);
    assert_eq!(problem(&["train.steps=3", "train.step=0.3", "output.times=[0.9]"]).times, [3.0 * 0.3]);
}

#[test]
fn log_spacing_is_zero_and_then_geometric() {
    let times = problem(&["train.time=100", "output.spacing=log", "output.start=0.01"]).times;
    assert_eq!((times.len(), times[0], times[1], times[5]), (6, 0.0, 0.01, 100.0));
    assert!(times[1..].array_windows().all(|[earlier, later]| (later / earlier - 10.0).abs() < 1e-12));
    let chosen = problem(&["output.spacing=log"]).times[1];
    assert!(0.0 < chosen && chosen <= 0.05);
}

#[test]
fn blocks_become_whole_numbers_of_coordinates() {
    let blocks = |dim: &str, blocks: &str| {
        let (dim, blocks) = (format!("data.dim={dim}"), format!("data.blocks={blocks}"));
        problem(&["data.classes=[{ label = 1, mean = [1] }]", &dim, &blocks]).data.population().unwrap().clone()
    };
    assert_eq!(blocks("320", "[60, 260]").space().blocks, [59.0, 260.0]);
    assert_eq!(blocks("10", "[0.25, 0.25, 0.5]").space().blocks, [2.0, 2.0, 5.0]);
    assert_eq!(blocks("inf", "[0.25, 0.75]").law.shares(), [0.25, 0.75]);
}

#[test]
fn a_training_set_depends_on_its_own_seed_alone() {
    let labels = |assignment: &str| match problem(&["data.samples=5", assignment]).data {
        Data::Finite(set) => set.training.y.clone(),
        Data::Population(_) => panic!(),
    };
    assert_eq!(labels("data.seed=0"), labels("train.seed=1"));
    assert_ne!(labels("data.seed=0"), labels("data.seed=1"));
}

#[test]
fn a_target_of_signs_suits_the_logistic_loss() {
    assert_eq!(problem(&["train.loss=logistic", "data.target=sign(z1 - 4)"]).loss, Loss::Logistic);
    assert_eq!(problem(&["train.loss=logistic", "data.kind=hypercube", "data.target=z1*z2"]).loss, Loss::Logistic);
}

#[test]
fn an_experiment_travels_with_its_arrays() {
    let dir = TestDir::new();
    dir.write("teacher.npz", two_neurons(2));
    let mut experiment = Experiment::load(&dir.path("small.toml")).unwrap();
    experiment.replace("data.target.network", "teacher.npz").unwrap();
    experiment.replace("limit.dim", f64::INFINITY).unwrap();
    let directions = array![[0.6, 0.0], [0.8, 0.0], [0.0, 1.0]].reversed_axes().into_dyn();
    experiment.replace_with_arrays("data.directions", Arrays(vec![(String::new(), directions)])).unwrap();
    let (here, parcel) = (problem_of(&experiment), serde_json::to_string(&experiment.gathered().unwrap()).unwrap());
    drop(dir);
    let there = problem_of(&serde_json::from_str(&parcel).unwrap());
    assert_eq!((there.space(), there.limit.dim), (here.space(), Some(Dim::Infinite)));
    assert!((&there.space().basis - array![[0.6, 0.8, 0.0], [0.0, 0.0, 1.0]]).iter().all(|error| error.abs() < 1e-15));
}

#[test]
fn files_saved_on_windows_give_the_same_result() {
    let dir = TestDir::new();
    dir.write("nets/teacher.npz", two_neurons(3));
    let clean = SMALL.replace("\"z1\"", "{ network = 'nets/teacher.npz' } # für σ");
    dir.write("clean.toml", &clean);
    let expected = dir.result("sgd clean.toml");
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n").replace('/', "\\"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let latin1 = clean.chars().map(|letter| u8::try_from(letter).unwrap_or(b'?')).collect();
    for bytes in [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), latin1] {
        dir.write("windows.toml", bytes);
        assert_eq!(dir.result("sgd windows.toml"), expected);
    }
}
