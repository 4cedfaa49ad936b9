//! Every bundled example, and every experiment and command in the README and the docs, runs at a small size.
//!
//! In a page, a `toml` block is a whole experiment. If its first line is `# NAME.toml`, later commands may use that file.

use crate::downloads::{gzip, idx};
use crate::test_dir::{TestDir, npy, two_neurons};
use rhoflow::{Experiment, examples};
use std::fs;
use std::path::{Path, PathBuf};

/// A few steps and a loose tolerance, whatever the experiment asks for.
const FEW_STEPS: &str = "--set train.steps=10";
const SHRINK: &str = "--set output.points=3 --unset output.start --set solver.tolerance=0.01";

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let files = [root.join("docs"), root].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    files.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "md")).collect()
}

/// A fresh clone, with the array files that the pages speak of.
fn clone() -> TestDir {
    let dir = TestDir::new();
    examples::ALL.iter().for_each(|example| dir.write(&format!("examples/{}.toml", example.name), example.text));
    dir.write("teacher.npz", two_neurons(20));
    dir.write("directions.npy", npy("(2, 20)", &Vec::from_iter((0..40).map(|index| f64::from(index).sin() / 3.0))));
    let pixels = (0..60 * 9).map(|index: u32| (index * index % 251) as u8);
    dir.write("t10k-images-idx3-ubyte.gz", gzip(&idx(&[60, 3, 3], pixels)));
    dir.write("t10k-labels-idx1-ubyte.gz", gzip(&idx(&[60], (0..60).map(|row| row % 10))));
    dir
}

/// As written it must be valid.
fn checked(experiment: &Experiment) -> rhoflow::Job {
    rhoflow::Job::new(experiment, rhoflow::Command::Limit, &rhoflow_core::Unwatched)
        .unwrap_or_else(|error| panic!("{error}"))
}

/// Stages keep their own lengths, and solving for a has none.
fn shrunk(line: &str, job: Option<&rhoflow::Job>) -> String {
    let has_length = job.is_none_or(|job| !job.problem().has_stages() && job.problem().horizon > 0.0);
    format!("{line} {SHRINK} {}", if has_length { FEW_STEPS } else { "" })
}

/// Made small, it must run.
fn run_experiment(dir: &TestDir, file: &str) {
    let job = checked(&Experiment::load(&dir.path(file)).unwrap_or_else(|error| panic!("{error}")));
    let commands: &[&str] = match job.problem() {
        problem if !problem.data.dim().value().is_finite() => &["limit"],
        // Where a is only solved for, no twin moves.
        problem if problem.horizon == 0.0 => &["limit", "sgd"],
        _ => &["compare"],
    };
    for command in commands {
        dir.result(&shrunk(&format!("{command} {file}"), Some(&job)));
    }
}

fn run_command(dir: &TestDir, line: &str) {
    let line = line.split(" #").next().unwrap();
    let (line, file) = line.split_once(" > ").map_or((line, None), |(line, file)| (line, Some(file.trim())));
    let solves = ["limit ", "sgd ", "flow ", "compare ", "sweep ", "width ", "forecast "]
        .iter()
        .any(|command| line.starts_with(command));
    let example = examples::ALL.iter().find(|example| line.contains(&format!("--example {} ", example.name)));
    let job = example.map(|example| checked(&example.experiment().unwrap()));
    let output = dir
        .run(&if solves { shrunk(&line.replace("--seeds 8", "--seeds 2"), job.as_ref()) } else { line.to_owned() }, 0);
    file.into_iter().for_each(|file| dir.write(file, &output.stdout));
}

#[test]
fn every_example_runs() {
    let dir = clone();
    assert!(!examples::ALL.is_empty());
    examples::ALL.iter().for_each(|example| run_experiment(&dir, &format!("examples/{}.toml", example.name)));
}

#[test]
fn every_experiment_and_command_in_the_docs_runs() {
    let mut count = 0;
    for page in pages() {
        let (dir, text) = (clone(), fs::read_to_string(&page).unwrap().replace("\r\n", "\n").replace("\\\n", ""));
        println!("{}", page.display());
        for (language, block) in text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
            if language == "toml" {
                let named = block.lines().next().and_then(|line| line.strip_prefix("# "));
                let file = named.filter(|name| name.ends_with(".toml")).unwrap_or("block.toml");
                dir.write(file, block);
                run_experiment(&dir, file);
                count += 1;
            }
            for line in block.lines().map(|line| line.trim().trim_start_matches("$ ")) {
                if let Some(words) = line.strip_prefix("rhoflow ").or(line.strip_prefix("cargo run --release -- ")) {
                    run_command(&dir, words);
                    count += 1;
                }
            }
        }
    }
    assert!(count >= 10, "only {count} were found");
}
