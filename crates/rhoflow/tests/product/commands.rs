//! What the commands print, and how they end.

use crate::test_dir::{Output, TestDir, numbers, untimed};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;

#[test]
fn json_is_all_that_is_printed_and_nothing_is_written() {
    let dir = TestDir::new();
    for command in ["limit", "sgd", "flow", "compare"] {
        let Output { stdout, stderr, .. } = dir.run(&format!("{command} small.toml --json --quiet"), 0);
        let result = untimed(&stdout);
        assert_eq!((&result["format"], &result["version"]), (&1.into(), &env!("CARGO_PKG_VERSION").into()));
        assert_eq!((&result["status"], numbers(&result["t"]).len(), &*stderr), (&"ok".into(), 6, ""));
    }
    assert_eq!(dir.list(""), ["small.toml"]);
}

#[test]
fn compare_sets_the_chosen_network_beside_the_limit() {
    let dir = TestDir::new();
    for (with, other) in [("sgd", "flow"), ("flow", "sgd")] {
        let result = dir.result(&format!("compare small.toml --with {with}"));
        let [limit, network, gap] = ["limit", with, "gap"].map(|part| numbers(&result[part]["risk"]));
        assert!((0..6).all(|i| (gap[i] - (limit[i] - network[i]).abs()).abs() < 1e-15) && result.get(other).is_none());
    }
}

#[test]
fn the_table_is_short_and_names_the_report() {
    let dir = TestDir::new();
    let Output { stdout, .. } = dir.run("compare small.toml --set output.points=51", 0);
    let times: Vec<f64> = stdout.lines().filter_map(|line| line.split_whitespace().next()?.parse().ok()).collect();
    assert_eq!(times[..11], [0.0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5], "{stdout}");
    assert!(stdout.contains("limit risk") && stdout.contains("small-compare-1") && stdout.contains("report.html"));
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let dir = TestDir::new();
    let run = |threads| dir.result(&format!("compare small.toml --set network.width=300 --threads {threads}"));
    assert_eq!(run(1), run(3));
}

#[test]
fn a_diverged_run_keeps_its_curve_and_suggests_a_step() {
    let dir = TestDir::new();
    let wild = "--set network.activation=u^2 --set train.step=2 --set train.time=400";
    assert!(dir.run(&format!("sgd small.toml {wild} --quiet --out run"), 3).stderr.contains("step"));
    let result = untimed(&dir.read("run/result.json"));
    assert_eq!((&result["status"], &result["t"][0]), (&"diverged".into(), &0.0.into()));
    dir.run("report run", 0);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (dir, (reader, writer)) = (TestDir::new(), std::io::pipe().unwrap());
    drop(reader);
    let mut command = dir.command("sgd small.toml --out run");
    assert_eq!(command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().code(), Some(0));
    assert!(dir.path("run/report.html").exists());
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_a_partial_result_and_meanwhile_the_folder_is_taken() {
    let dir = TestDir::new();
    let line = "sgd small.toml --set train.time=1e7 --out run";
    let mut child = dir.command(line).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    // The step is announced once the folder is claimed.
    BufReader::new(child.stderr.take().unwrap()).lines().next();
    let second = Output::from(dir.command("limit small.toml --out run").output().unwrap());
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(Output::from(child.wait_with_output().unwrap()).code, -signal_hook::consts::SIGINT);
    assert!(second.code == 2 && second.stderr.contains("in use by another process"), "{}", second.stderr);
    assert_eq!(untimed(&dir.read("run/result.json"))["status"], "interrupted");
    dir.run("report run", 0);
}

#[test]
fn an_interrupted_repeat_does_not_replace_a_finished_run() {
    let dir = TestDir::new();
    let [file, out] = ["small.toml", "run"].map(|name| dir.path(name).display().to_string());
    let run = |stop| rhoflow::cli::main(["rhoflow", "sgd", &file, "--out", &out, "--quiet"], &AtomicBool::new(stop));
    assert_eq!([run(true), run(false)], [130, 0]);
    let finished = dir.read("run/result.json");
    assert_eq!((run(true), dir.read("run/result.json")), (130, finished));
}

#[test]
fn examples_are_listed_and_printed() {
    let dir = TestDir::new();
    let list = dir.run("example", 0).stdout;
    for example in rhoflow::examples::ALL {
        assert!(list.lines().any(|line| line.starts_with(example.name) && line.ends_with(example.description())));
        assert_eq!(dir.run(&format!("example {}", example.name), 0).stdout, example.text);
        assert_ne!(example.description(), "");
    }
}
