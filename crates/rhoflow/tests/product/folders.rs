//! The run folder.

use crate::test_dir::{TestDir, npy, numbers, two_neurons, untimed};
use ndarray::ArrayD;
use rhoflow::{Command, Experiment, Folder, Job, Record};
use rhoflow_core::Unwatched;
use rhoflow_core::outcome::{Density, Field};
use rhoflow_core::study::CompareOptions;
use std::fs;

#[test]
fn each_run_gets_a_new_folder_with_every_file() {
    let dir = TestDir::new();
    dir.run("limit small.toml", 0);
    dir.run("limit small.toml", 0);
    dir.run("compare small.toml", 0);
    assert_eq!(dir.list("runs"), ["small-compare-1", "small-limit-1", "small-limit-2"]);
    let files = "curves.csv experiment.toml job.json law.npz report.html result.json snapshots.npz";
    assert_eq!(dir.list("runs/small-limit-2").join(" "), files);
    assert_eq!(dir.list("runs/small-compare-1").join(" "), format!("{files} weights.npz weights.safetensors"));
}

#[test]
fn the_saved_experiment_repeats_the_run_from_anywhere() {
    let dir = TestDir::new();
    let chosen = "--unset train.step --set output.spacing=log";
    let arrays = "--set data.directions=in/u.npy --set data.target.network=in/t.npz --set init.from=in/s.npz";
    let cases = [
        ("limit", chosen.to_owned()),
        ("compare", chosen.to_owned()),
        ("compare --with flow", chosen.to_owned()),
        ("sgd", "--unset train.step --set data.samples=20 --set train.epochs=2".to_owned()),
        ("sgd", format!("--unset network.width {arrays}")),
    ];
    for (command, options) in cases {
        dir.write("in/u.npy", npy("(2, 3)", &[1.0, 2.0, 3.0, 0.0, 1.0, 0.0]));
        dir.write("in/t.npz", two_neurons(2));
        dir.write("in/s.npz", two_neurons(3));
        let first = dir.result(&format!("{command} small.toml {options} --out run"));
        assert_eq!(first, untimed(&dir.read("run/result.json")));
        fs::remove_dir_all(dir.path("in")).unwrap();
        fs::rename(dir.path("run"), dir.path("moved")).unwrap();
        let second = dir.result(&format!("{command} moved/experiment.toml --out again"));

        assert_eq!(first, second, "{command} {options}");
        assert_eq!(dir.read("moved/experiment.toml"), dir.read("again/experiment.toml"));
        ["moved", "again"].iter().for_each(|folder| fs::remove_dir_all(dir.path(folder)).unwrap());
    }
}

#[test]
fn chosen_defaults_are_written_down() {
    let dir = TestDir::new();
    let result = dir.result("compare small.toml --unset train.step --set output.spacing=log --out run");
    let saved: toml::Table = dir.read("run/experiment.toml").parse().unwrap();
    assert_eq!(saved["train"]["step"].as_float(), result["sgd"]["step"].as_f64());
    assert_eq!(saved["solver"]["tolerance"].as_float(), result["limit"]["tolerance"].as_f64());
    assert!(saved["output"]["start"].is_float() && saved["init"]["w"].is_table());
    dir.result("limit run/experiment.toml --set data.dim=4");
}

#[test]
fn a_folder_that_holds_something_else_is_left_alone() {
    let dir = TestDir::new();
    dir.write("thesis/result.json", "mine");
    dir.write("other/job.json", "mine");
    dir.refuses("sgd small.toml --out thesis", &["other files"]);
    dir.refuses("sgd small.toml --out other", &["other files"]);
    dir.refuses("sgd small.toml --out small.toml", &["is a file"]);
    assert_eq!((dir.list("thesis").len(), dir.read("thesis/result.json")), (1, "mine".into()));
    assert_eq!(dir.read("other/job.json"), "mine");

    fs::create_dir(dir.path("run")).unwrap();
    dir.run("sgd small.toml --out run", 0);
    dir.run("sgd small.toml --out run", 0);
    let result = dir.read("run/result.json");
    dir.refuses("sgd small.toml --out run --set train.seed=1", &["different run"]);
    dir.refuses("flow small.toml --out run", &["different run"]);
    assert_eq!(dir.read("run/result.json"), result);
}

#[test]
fn a_run_that_cannot_be_saved_is_kept_elsewhere() {
    let dir = TestDir::new();
    let expected = dir.result("sgd small.toml --out run");
    fs::remove_file(dir.path("run/curves.csv")).unwrap();
    dir.write("run/curves.csv/in the way", "");
    let output = dir.run("sgd small.toml --out run --json", 1);
    assert!(output.stderr.contains("curves.csv") && output.stderr.contains("small-sgd-1"), "{}", output.stderr);
    assert_eq!([untimed(&output.stdout), untimed(&dir.read("small-sgd-1/result.json"))], [expected.clone(), expected]);
    assert!(!dir.list("run").iter().any(|name| name.ends_with("partial")));
}

#[test]
fn the_report_is_drawn_again_from_the_folder_alone() {
    let dir = TestDir::new();
    dir.run("compare small.toml --out run", 0);
    let page = dir.read("run/report.html");
    ["small.toml", "run/report.html"].iter().for_each(|name| fs::remove_file(dir.path(name)).unwrap());
    let written = dir.run("report run --figures svg,pdf --figures png", 0).stdout;
    assert!(dir.read("run/report.html") == page);
    for (extension, start) in [(".svg", &b"<"[..]), (".pdf", b"%PDF"), (".png", b"\x89PNG")] {
        let figure = written.lines().find(|path| path.ends_with(extension)).unwrap();
        assert!(fs::read(dir.path(figure)).unwrap().starts_with(start));
    }
}

#[test]
fn a_newer_or_damaged_folder_is_refused_by_name() {
    let dir = TestDir::new();
    dir.run("limit small.toml --out run", 0);
    dir.write("run/snapshots.npz", "PK");
    dir.refuses("report run", &["snapshots.npz is damaged"]);
    dir.write("run/result.json", r#"{ "format": 1, "t": [0, "#);
    dir.refuses("report run", &["result.json is damaged"]);
    dir.write("run/result.json", r#"{ "format": 2, "version": "9.0.0", "t": "anything" }"#);
    dir.refuses("report run", &["format 2", "9.0.0"]);
}

#[test]
fn the_table_of_curves_holds_the_numbers_of_the_result() {
    let dir = TestDir::new();
    let result = dir.result("compare small.toml --out run");
    let mut table = csv::Reader::from_path(dir.path("run/curves.csv")).unwrap();
    let (header, rows) = (table.headers().unwrap().clone(), table.deserialize().map(Result::unwrap));
    let rows: Vec<Vec<f64>> = rows.collect();
    assert!(["t", "limit.risk", "sgd.risk_error", "gap.risk"].iter().all(|name| header.iter().any(|h| h == *name)));
    for (column, name) in header.iter().enumerate() {
        let curve = numbers(result.pointer(&format!("/{}", name.replace('.', "/"))).unwrap());
        assert_eq!(rows.iter().map(|row| row[column]).collect::<Vec<_>>(), curve, "{name}");
    }
}

#[test]
fn a_record_is_read_back_whole_and_users_names_stay_text() {
    let dir = TestDir::new();
    let command = Command::Compare(CompareOptions::default());
    let job = Job::new(&Experiment::load(&dir.path("small.toml")).unwrap(), command, &Unwatched).unwrap();
    let mut record = job.run(&Unwatched).unwrap();
    let limit = &mut record.outcome.runs[0].1;
    let (name, mean) = ("=1+1,\"x\"\n;@y", limit.risk.clone());
    *limit.measures.entry(&["observables", name, "mean"]) = Field::Curve(mean);
    let edges = vec![("s1".into(), vec![-1.0, 0.0, 1.0]), ("r".into(), vec![0.0, 2.0])];
    limit.arrays.density = Some(Density { edges, mass: ArrayD::from_elem(vec![6, 2, 1], 0.5) });
    Folder::claim(&dir.path("run"), &job).unwrap().save(&record).unwrap();

    let loaded = Record::load(&dir.path("run")).unwrap();
    assert_eq!((loaded.outcome.runs, loaded.settings.table()), (record.outcome.runs, record.settings.table()));
    let mut table = csv::Reader::from_path(dir.path("run/curves.csv")).unwrap();
    assert!(table.headers().unwrap().iter().any(|heading| heading == format!("limit.observables.{name}.mean")));
}
