//! Training on a user's table, and predicting from the run.

use crate::test_dir::{TestDir, npy, numbers};
use ndarray::{Array1, Array2, Axis, concatenate};
use rhoflow::arrays::Arrays;
use rhoflow::examples::Example;
use rhoflow::{Command, Experiment, Job, Record};
use rhoflow_core::Unwatched;
use rhoflow_core::model::{Data, FiniteSet, Samples, Test};
use serde_json::Value;
use std::fs;
use std::ops::Range;

const EXPERIMENT: &str = "[data]\npath = 'train.csv'\n[network]\nwidth = 16\nactivation = 'tanh'\nscale = 2\n\
                          [train]\ntime = 2\nstep = 0.01\n[output]\npoints = 3\n";

/// Two inputs and a label, each with its own offset and unit.
fn row(index: usize) -> [f64; 3] {
    let (u, v) = ((index as f64).sin(), (2.7 * index as f64).cos());
    [100.0 + 30.0 * u, 0.01 * v, 500.0 + 40.0 * u * v + 20.0 * u]
}

fn table(header: &str, rows: Range<usize>, line: impl Fn([f64; 3]) -> String) -> String {
    format!("{header}\n{}", String::from_iter(rows.map(|index| line(row(index)) + "\n")))
}

fn dir() -> TestDir {
    let dir = TestDir::new();
    dir.write("own.toml", EXPERIMENT);
    dir.write("train.csv", table("u,v,y", 0..40, |[u, v, y]| format!("{u},{v},{y}")));
    dir.write("test.csv", table("y,name,v,u", 40..50, |[u, v, y]| format!("{y},any,{v},{u}")));
    dir
}

fn last(curve: &Value) -> f64 {
    numbers(curve).pop().unwrap()
}

fn job(experiment: &Experiment) -> Job {
    Job::new(experiment, Command::Sgd, &Unwatched).unwrap_or_else(|error| panic!("{error}"))
}

fn sets(job: &Job) -> (&Samples, &Samples) {
    let Data::Finite(FiniteSet { training, test: Test::Samples(test), .. }) = &job.problem().data else { panic!() };
    (training, test)
}

#[test]
fn predictions_give_the_reported_risks_without_the_training_file() {
    for command in ["sgd", "flow", "compare"] {
        let dir = dir();
        let result =
            dir.result(&format!("{command} own.toml --set data.test=test.csv --set solver.tolerance=0.03 --out run"));
        let run = if command == "compare" { &result["sgd"] } else { &result };
        assert!(run["notes"][0].as_str().unwrap().contains("the label is column `y`"));
        fs::rename(dir.path("train.csv"), dir.path("moved.csv")).unwrap();
        dir.run("report run", 0);
        for (file, rows, curve) in [("moved.csv", 0..40, "risk"), ("test.csv", 40..50, "test_risk")] {
            let predictions = numbers(&dir.result(&format!("predict run {file}"))["prediction"]);
            let errors = Array1::from_iter(rows.zip(predictions).map(|(index, value)| value - row(index)[2]));
            let slack = 1e-9 + last(&run[format!("{curve}_error")]);
            assert!((errors.pow2().mean().unwrap() - last(&run[curve])).abs() <= slack, "{command} {curve}");
        }
    }
}

#[test]
fn classes_are_predicted_by_name_with_their_probabilities() {
    let dir = dir();
    let class = |y: f64| if y > 500.0 { "high" } else { "=low()" };
    dir.write("train.csv", table("u,v,y", 0..40, |[u, v, y]| format!("{u},{v},{}", class(y))));
    let result = dir.result("sgd own.toml --out run");
    let predicted = dir.result("predict run train.csv");
    let truth = |index: usize| class(row(index)[2]);
    let loss = (0..40).map(|index| -predicted[format!("probability_{}", truth(index))][index].as_f64().unwrap().ln());
    assert!((loss.sum::<f64>() / 40.0 - last(&result["risk"])).abs() < 1e-12);
    let wrong = (0..40).filter(|&index| predicted["prediction"][index] != truth(index)).count();
    assert!((wrong as f64 / 40.0 - last(&result["classification_error"])).abs() < 1e-12);
    dir.run("predict run train.csv --out said.csv", 0);
    let text = dir.read("said.csv");
    assert!(text.starts_with("prediction,probability_=low(),probability_high,score\n") && text.contains("\n'=low(),"));
    dir.refuses("predict run train.csv --out said.csv", &["new file"]);
    dir.refuses("sgd own.toml --set data.test=test.csv", &["third class", "row 1 (line 2), column `y`"]);
}

#[test]
fn a_network_trained_on_synthetic_data_predicts_too() {
    let dir = dir();
    dir.run("sgd small.toml --out run", 0);
    let network = Arrays::read(&dir.path("run/weights.npz")).unwrap().network().unwrap();
    let expected = network.a.column(0).dot(&network.w.dot(&ndarray::array![0.5, -1.0, 2.0]).mapv(f64::tanh)) / 8.0;
    dir.write("x.npy", npy("(1, 3)", &[0.5, -1.0, 2.0]));
    dir.write("named.csv", "x3,x1,x2,y\n2,0.5,-1,7\n");
    dir.write("bare.csv", "0.5,-1,2\n");
    for file in ["x.npy", "named.csv", "bare.csv"] {
        assert!((last(&dir.result(&format!("predict run {file}"))["prediction"]) - expected).abs() < 1e-14, "{file}");
    }
    dir.refuses("predict run test.csv", &["4 columns", "3 inputs"]);
    dir.run("limit small.toml --out law", 0);
    assert!(last(&dir.result("predict law x.npy")["prediction"]) > 0.0);
    std::fs::remove_file(dir.path("law/law.npz")).unwrap();
    dir.refuses("predict law x.npy", &["no trained network"]);
}

#[test]
fn new_rows_are_found_under_comments_and_beside_an_index() {
    let dir = dir();
    dir.write("bare.csv", table("", 0..40, |[u, v, y]| format!("{u},{v},{y}")));
    dir.run("sgd own.toml --out named", 0);
    dir.run("sgd own.toml --set data.path=bare.csv --out bare", 0);
    let expected = dir.result("predict named test.csv");
    for (folder, text) in [
        ("named", table("# v u", 40..50, |[u, v, _]| format!("{v},{u}"))),
        ("named", table("Second batch retaken", 40..50, |[u, v, y]| format!("{u};{v};{y}"))),
        ("bare", table("__index_level_0__,u,v", 40..50, |[u, v, _]| format!("7,{u},{v}"))),
    ] {
        dir.write("new.csv", &text);
        assert_eq!(dir.result(&format!("predict {folder} new.csv")), expected, "{text}");
    }
    dir.write("new.csv", "0,1\n100,0\n");
    dir.refuses("predict bare new.csv", &["ambiguous", "header"]);
}

#[test]
fn only_the_training_rows_set_the_scales() {
    let mut experiment = Experiment::load(&dir().path("own.toml")).unwrap();
    experiment.set("data.path=example:concrete.csv").and_then(|()| experiment.set("data.test=0.25")).unwrap();
    let job = job(&experiment);
    let (training, test) = sets(&job);
    assert_eq!((training.y.len(), test.y.len()), (772, 258));
    for column in training.x.columns().into_iter().chain([ndarray::aview1(&training.y)]) {
        assert!(column.mean().unwrap().abs() < 1e-12 && (column.std(0.0) - 1.0).abs() < 1e-12);
    }
    assert!(test.x.mean_axis(Axis(0)).unwrap().iter().all(|mean| mean.abs() > 1e-6));
}

#[test]
fn a_constant_column_changes_nothing() {
    let dir = dir();
    dir.write("more.csv", table("u,k,v,y", 0..40, |[u, v, y]| format!("{u},0.1,{v},{y}")));
    let [clean, more] = ["train", "more"].map(|name| {
        let result = dir.result(&format!("sgd own.toml --set data.path={name}.csv --out {name}"));
        (result["risk"].clone(), dir.result(&format!("predict {name} test.csv")))
    });
    assert_eq!(clean, more);
}

#[test]
fn a_folder_repeats_its_run_and_notices_changed_data() {
    let dir = dir();
    let first = dir.result("sgd own.toml --set data.test=0.2 --out run");
    assert_eq!(dir.result("sgd run/experiment.toml --out again"), first);
    assert!(!dir.list("run").iter().any(|name| name.starts_with("train")));
    dir.run("sgd own.toml --set data.test=0.2 --out run", 0);
    dir.write("train.csv", dir.read("train.csv").replacen("100,", "101,", 1));
    dir.run("sgd own.toml --set data.test=0.2 --out run", 2);
}

#[test]
fn arrays_and_gathered_tables_give_the_result_of_the_files() {
    let dir = dir();
    let mut files = Experiment::load(&dir.path("own.toml")).unwrap();
    files.set("data.test=test.csv").unwrap();
    let run = |experiment: &Experiment| job(experiment).run(&Unwatched).unwrap();
    let curves = |record: &Record| {
        record.outcome.runs.last().map(|(_, run)| (run.risk.clone(), run.measures.curve(&["test_risk"]).cloned()))
    };
    let (expected, sent) = (run(&files), serde_json::to_string(&files.gathered().unwrap()).unwrap());
    let (digest, from_file) = (
        job(&files).data_digest().unwrap().to_owned(),
        expected.predict_file(&dir.path("test.csv"), &Unwatched).unwrap(),
    );
    drop(dir);
    let gathered: Experiment = serde_json::from_str(&sent).unwrap();
    assert_eq!(
        (curves(&run(&gathered)), job(&gathered).data_digest().unwrap().to_owned()),
        (curves(&expected), digest)
    );

    let inputs =
        |rows: Range<usize>| Array2::from_shape_fn((2, rows.len()), |(j, i)| row(rows.start + i)[j]).reversed_axes();
    for (parent, rows) in [("data", 0..40), ("data.test", 40..50)] {
        let y = Array1::from_iter(rows.clone().map(|index| row(index)[2]));
        for (name, array) in [("x", inputs(rows).into_dyn()), ("y", y.into_dyn())] {
            files.replace_with_arrays(&format!("{parent}.{name}"), Arrays(vec![(String::new(), array)])).unwrap();
        }
    }
    let record = run(&files);
    assert_eq!(curves(&record), curves(&expected));
    assert_eq!(record.predict(inputs(40..50).view(), &Unwatched).unwrap(), from_file);
}

#[test]
fn settings_that_do_not_fit_the_file_are_refused() {
    let dir = dir();
    for (setting, words) in [
        ("data.dim=3", &["2, the number of input columns"][..]),
        ("data.test=20", &["fraction"]),
        ("data.test=0.001", &["0 of the 40 rows"]),
        ("data.seed=1", &["held out"]),
        ("data.noise=1", &["does not apply"]),
        ("limit.dim=inf", &["does not apply"]),
        ("train.loss=logistic", &["third class", "row 3 (line 4)"]),
        ("data.path=none.csv", &["cannot be opened"]),
    ] {
        dir.refuses(&format!("sgd own.toml --set {setting}"), words);
    }
}

#[test]
fn the_example_beats_least_squares_on_held_out_rows() {
    let mut experiment = Example::named("concrete").unwrap().experiment().unwrap();
    let mut raw = experiment.clone();
    raw.set("data.standardize=false").unwrap();
    let raw = job(&raw);
    let (training, test) = sets(&raw);
    // Gram–Schmidt on the training rows, with the test rows carried along, leaves the residuals in the last column.
    let with_ones = |set: &Samples| {
        let y = ndarray::aview1(&set.y).insert_axis(Axis(1));
        concatenate![Axis(1), Array2::ones((set.y.len(), 1)), set.x, y]
    };
    let (all, count) = (concatenate![Axis(0), with_ones(training), with_ones(test)], training.y.len());
    let dot = |u: &Array1<f64>, v: &Array1<f64>| u.iter().zip(v).take(count).map(|(u, v)| u * v).sum::<f64>();
    let mut basis: Vec<Array1<f64>> = Vec::new();
    for column in all.columns() {
        basis.push(
            basis.iter().fold(column.to_owned(), |rest, axis| &rest - axis * (dot(&rest, axis) / dot(axis, axis))),
        );
    }
    let linear = basis.pop().unwrap().slice(ndarray::s![count..]).pow2().mean().unwrap();
    for _ in ["as bundled", "with the default network"] {
        let record = job(&experiment).run(&Unwatched).unwrap();
        let risk = *record.outcome.runs[0].1.measures.curve(&["test_risk"]).unwrap().last().unwrap();
        println!("network {risk}, least squares {linear}");
        assert!(risk < 0.7 * linear);
        experiment.remove("network").unwrap();
    }
}
