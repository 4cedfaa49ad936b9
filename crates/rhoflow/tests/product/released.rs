//! Folders that earlier releases wrote. `tests/data/format-1/write` made them, and says how.

use crate::test_dir::{TestDir, untimed};
use rhoflow::Record;
use std::fs;
use std::path::Path;

const FINISHED: [&str; 9] = ["limit", "grid", "sgd", "flow", "compare", "terms", "width", "sweep", "table"];
const STOPPED: [&str; 4] = ["stopped-sgd", "stopped-f32", "stopped-terms", "stopped-sweep"];

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy(&from, &to);
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}

fn stored() -> TestDir {
    let dir = TestDir::new();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/format-1"), &dir.path(""));
    let here = dir.path(".").display().to_string().replace('\\', "/");
    for name in ["table/job.json", "table/experiment.toml"] {
        dir.write(name, dir.read(name).replace("HERE", &here));
    }
    dir
}

/// Whether all that is in `old` is in `new`, which may have gained fields.
fn is_within(old: &serde_json::Value, new: &serde_json::Value) -> bool {
    use serde_json::Value::{Array, Object};
    match (old, new) {
        (Object(old), _) => old.iter().all(|(name, value)| name == "version" || is_within(value, &new[name])),
        (Array(old), Array(new)) => old.len() == new.len() && old.iter().zip(new).all(|(x, y)| is_within(x, y)),
        _ => old == new,
    }
}

#[test]
fn each_opens_whole_and_is_drawn_again() {
    let dir = stored();
    for name in FINISHED.into_iter().chain(STOPPED) {
        let record = Record::load(&dir.path(name)).unwrap();
        assert!(is_within(&untimed(&dir.read(&format!("{name}/result.json"))), &untimed(&record.to_json())), "{name}");
        for (solver, run) in record.outcome.runs {
            let has_end =
                if solver.name() == "limit" { run.arrays.law.is_some() } else { run.arrays.weights.is_some() };
            assert!(has_end && !run.arrays.snapshots.is_empty(), "{name}");
            assert_eq!(run.arrays.density.is_some(), name == "grid");
        }
        assert!(dir.run(&format!("report {name} --figures svg"), 0).stdout.contains(".svg"), "{name}");
        assert!(dir.read(&format!("{name}/report.html")).contains("<svg"), "{name}");
    }
}

#[test]
fn a_finished_one_is_shown_again_and_predicts() {
    let dir = stored();
    for name in FINISHED {
        let result = dir.read(&format!("{name}/result.json"));
        assert!(is_within(&untimed(&result), &dir.result(&format!("resume {name}"))), "{name}");
        assert_eq!(dir.read(&format!("{name}/result.json")), result);
    }
    let values = |text: &str| Vec::from_iter(text.lines().skip(1).map(|value| value.parse::<f64>().unwrap()));
    for name in ["limit", "grid", "sgd", "flow", "compare", "terms", "table"] {
        let rows = if name == "table" { "rows.csv" } else { "new.csv" };
        let now = values(&dir.run(&format!("predict {name} {rows}"), 0).stdout);
        let then = values(&dir.read(&format!("predictions/{name}.csv")));
        assert!(now.len() == then.len() && now.iter().zip(&then).all(|(x, y)| (x - y).abs() < 1e-9), "{name}: {now:?}");
    }
}

#[test]
fn one_that_was_killed_before_it_saved_starts_again() {
    let dir = stored();
    for name in FINISHED {
        let earlier = untimed(&dir.read(&format!("{name}/result.json")));
        fs::remove_file(dir.path(name).join("result.json")).unwrap();
        let again = dir.result(&format!("resume {name}"));
        assert_eq!([&again["command"], &again["t"]], [&earlier["command"], &earlier["t"]], "{name}");
    }
}

#[test]
fn a_stopped_run_reaches_the_weights_of_an_unbroken_one() {
    let dir = stored();
    for name in ["stopped-sgd", "stopped-f32", "stopped-terms"] {
        assert!(dir.run(&format!("resume {name}"), 0).stderr.contains("going on from step"), "{name}");
        dir.run(&format!("sgd {name}/experiment.toml --out whole-{name}"), 0);
        let weights = |folder: &str| fs::read(dir.path(folder).join("weights.safetensors")).unwrap();
        assert!(weights(name) == weights(&format!("whole-{name}")), "{name}");
    }
    assert_eq!(untimed(&dir.read("stopped-terms/result.json"))["terms"]["martingale"].as_array().unwrap().len(), 3);
}

#[test]
fn a_stopped_sweep_keeps_its_runs_and_does_the_rest() {
    let dir = stored();
    let (earlier, whole) = (untimed(&dir.read("stopped-sweep/result.json")), dir.result("resume stopped-sweep"));
    let [earlier, whole] = [&earlier, &whole].map(|sweep| sweep["runs"].as_array().unwrap());
    assert_eq!([earlier.len(), whole.len()], [2, 4]);
    assert!(earlier.iter().all(|old| whole.iter().any(|new| is_within(old, new))));
}

#[test]
fn one_that_lacks_a_field_of_its_command_is_damaged() {
    let dir = stored();
    for (name, field) in [("compare", "gap"), ("compare", "limit"), ("width", "trials"), ("sweep", "runs")] {
        let path = dir.path(&format!("{name}/result.json"));
        let whole = std::fs::read(&path).unwrap();
        let mut fields: serde_json::Map<_, _> = serde_json::from_slice(&whole).unwrap();
        fields.remove(field).unwrap();
        std::fs::write(&path, serde_json::to_vec(&fields).unwrap()).unwrap();
        assert!(
            Record::load(&dir.path(name)).unwrap_err().to_string().contains("is damaged"),
            "{name} without {field}"
        );
        std::fs::write(&path, whole).unwrap();
    }
}
