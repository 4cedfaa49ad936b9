//! Stopping, killing and resuming.
#![cfg(unix)]

use crate::test_dir::{Output, TestDir, npy, npz, two_neurons, untimed};
use rhoflow_core::numerics::random::sobol;
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGSTOP, SIGTERM};
use std::fs;
use std::os::unix::fs::symlink;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

/// A second or two of SGD.
const LONG: &str = "small.toml --set network.width=64 --set train.step=2.5e-7 --threads 1";
/// Hours of it.
pub const ENDLESS: &str = "small.toml --set network.width=512 --set train.step=1e-10 --threads 1";

/// Starts a command, and waits until it has made `file`.
fn start(dir: &TestDir, line: &str, file: &str) -> Child {
    spawn(dir, dir.command(line), file)
}

pub fn spawn(dir: &TestDir, mut command: Command, file: &str) -> Child {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while fs::metadata(dir.path(file)).map_or(true, |file| file.len() == 0) && child.try_wait().unwrap().is_none() {
        sleep(Duration::from_millis(2));
    }
    child
}

fn send(child: &Child, signal: i32) {
    Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
}

pub fn end(mut child: Child, signal: i32) -> Output {
    if child.try_wait().unwrap().is_none() {
        send(&child, signal);
    }
    child.wait_with_output().unwrap().into()
}

pub fn contents(dir: &TestDir, folder: &str) -> Vec<(String, Vec<u8>)> {
    let read = |name: String| (name.clone(), fs::read(dir.path(folder).join(name)).unwrap_or_default());
    dir.list(folder).into_iter().map(read).collect()
}

/// Ends the line and its resumptions at seeded moments, and holds the folder to that of an unbroken run.
fn survives(dir: &TestDir, line: &str, seed: u64) {
    let started = Instant::now();
    let whole = dir.result(&format!("{line} --out whole"));
    let (duration, mut line) = (started.elapsed(), format!("{line} --out broken"));
    for (round, signal) in [SIGKILL, SIGINT, SIGKILL, SIGTERM, SIGKILL].into_iter().enumerate() {
        let child = start(dir, &line, "broken/job.json");
        sleep(Duration::from_millis(20) + duration.mul_f64(0.4 * sobol(seed, round, 0)));
        let output = end(child, signal);
        assert!([0, -signal].contains(&output.code), "{}", output.stderr);
        line = "resume broken --threads 1".to_owned();
    }
    assert_eq!(dir.result("resume broken"), whole);
    assert_eq!(untimed(&dir.read("broken/result.json")), whole);
    let timeless = |folder| {
        let files = contents(dir, folder).into_iter();
        Vec::from_iter(files.filter(|(name, _)| name != "result.json" && name != "report.html"))
    };
    assert!(timeless("broken") == timeless("whole"), "{:?}", dir.list("broken"));
}

#[test]
fn sgd_resumes_to_the_same_bits() {
    let options = "--set train.precision=f32 --set train.sphere=true --set data.samples=50 --set data.order=shuffle";
    survives(&TestDir::new(), &format!("sgd {LONG} {options}"), 1);
}

#[test]
fn adam_resumes_to_the_same_bits() {
    survives(&TestDir::new(), &format!("sgd {LONG} --set train.optimizer=adam --set train.step=1e-6"), 1);
}

#[test]
fn stages_and_what_they_keep_resume_to_the_same_bits() {
    let stages = "train.stages=[{time=0.1,momentum=0.5},{time=0,rate={a=inf}},{time=0.1,target='z2'}]";
    survives(
        &TestDir::new(),
        &format!("sgd {LONG} --set \"{stages}\" --set output.keep=3 --set \"output.measure=['overlap']\""),
        5,
    );
}

#[test]
fn the_coupling_and_its_terms_resume_to_the_same_bits() {
    survives(&TestDir::new(), &format!("compare {LONG} --terms --set network.activation=u --set train.time=0.25"), 2);
}

#[test]
fn a_reduced_comparison_resumes_to_the_same_bits() {
    let options =
        "--set train.reduced=true --set data.dim=1e9 --set network.width=5 --set train.step=1e-10 --set train.batch=3";
    survives(&TestDir::new(), &format!("compare small.toml {options} --set train.time=4e-5 --threads 1"), 4);
}

#[test]
fn a_sweep_resumes_to_the_same_bits() {
    survives(
        &TestDir::new(),
        &format!("sweep {LONG} --set network.activation=u --vary train.step=4e-6,2e-6 --seeds 6"),
        3,
    );
}

#[test]
fn a_sweep_repeats_no_finished_run() {
    let dir = TestDir::new();
    let line = format!("sweep {LONG} --run sgd --vary train.step=2e-6,4e-6 --seeds 4 --out run");
    assert_eq!(end(start(&dir, &line, "run/tasks/run-1-0.bin"), SIGINT).code, -SIGINT);
    let (partial, earlier) = (untimed(&dir.read("run/result.json")), contents(&dir, "run/tasks"));
    assert!(partial["status"] == "interrupted" && partial["runs"].as_array().unwrap().len() == earlier.len());
    assert!(dir.run("resume run", 0).stderr.contains(&format!("after {} finished earlier", earlier.len())));
    // A run holds its seconds, so one that was repeated would differ.
    let later = contents(&dir, "run/tasks");
    assert!(later.len() == 8 && earlier.iter().all(|file| later.contains(file)));
}

/// A folder `run` with a checkpoint, of a run that would take hours.
fn stopped(dir: &TestDir, file: &str) -> String {
    let line = format!("sgd {file} --set train.step=1e-10 --set network.width=512 --threads 1 --out run");
    let child = start(dir, &line, "run/checkpoint.bin");
    dir.refuses("resume run", &["in use by another process"]);
    dir.refuses(&line, &["in use by another process"]);
    let output = end(child, SIGINT);
    assert!(output.code == -SIGINT && output.stderr.contains("rhoflow resume"), "{}", output.stderr);
    assert_eq!(untimed(&dir.read("run/result.json"))["status"], "interrupted");
    line
}

#[test]
fn a_truncated_altered_or_newer_checkpoint_is_refused_and_left() {
    let dir = TestDir::new();
    stopped(&dir, "small.toml");
    let sound = fs::read(dir.path("run/checkpoint.bin")).unwrap();
    let with_byte = |place: usize, byte: u8| [&sound[..place], &[byte], &sound[place + 1..]].concat();
    for (bytes, words) in [
        (sound[..sound.len() / 2].to_vec(), "checkpoint.bin is damaged"),
        (Vec::new(), "checkpoint.bin is damaged"),
        (with_byte(1000, !sound[1000]), "checkpoint.bin is damaged"),
        (with_byte(8, 7), "newer format 7"),
    ] {
        dir.write("run/checkpoint.bin", bytes);
        let before = contents(&dir, "run");
        dir.refuses("resume run", &[words]);
        assert!(contents(&dir, "run") == before);
    }
    dir.refuses("resume .", &["no run to resume"]);
}

#[test]
fn a_data_file_that_changed_is_refused() {
    let dir = TestDir::new();
    dir.write("rows.csv", "x,y\n1,2\n2,3\n4,4\n");
    dir.write("file.toml", "data.path = 'rows.csv'\ntrain.time = 1");
    let line = stopped(&dir, "file.toml");
    let before = contents(&dir, "run");
    dir.write("rows.csv", "x,y\n1,2\n2,3\n4,5\n");
    dir.refuses("resume run", &["rows.csv", "has changed"]);
    dir.refuses(&line, &["has changed"]);
    assert!(contents(&dir, "run") == before);
}

#[test]
fn a_full_disk_ends_the_run_and_keeps_the_last_checkpoint() {
    let dir = TestDir::new();
    stopped(&dir, "small.toml");
    let before = contents(&dir, "run");
    let limited = ["-c", "ulimit -f 4 && exec \"$0\" resume run", env!("CARGO_BIN_EXE_rhoflow")];
    let output = Output::from(Command::new("sh").args(limited).current_dir(dir.path(".")).output().unwrap());
    assert!(output.code == 1 && output.stderr.contains("cannot write run/checkpoint.bin"), "{}", output.stderr);
    assert!(output.stderr.contains("going on from step") && contents(&dir, "run") == before);
}

#[test]
fn the_other_solvers_start_again_from_the_folder_alone() {
    let dir = TestDir::new();
    dir.write("start.npz", two_neurons(3));
    let whole = dir.result("flow small.toml --unset network.width --set init.from=start.npz --out run");
    let files = ["small.toml", "start.npz", "run/result.json", "run/experiment.toml"];
    files.iter().for_each(|name| fs::remove_file(dir.path(name)).unwrap());
    fs::rename(dir.path("run"), dir.path("moved")).unwrap();
    assert_eq!(dir.result("resume moved"), whole);
    assert!(dir.run("resume moved", 0).stderr.contains("finished already"));
}

#[test]
fn a_signal_saves_the_work_and_then_ends_the_process() {
    let dir = TestDir::new();
    let signals = [SIGTERM, if cfg!(target_os = "linux") { SIGHUP } else { SIGINT }];
    for (index, command) in ["sgd", "compare", "sweep --run sgd"].into_iter().enumerate() {
        for signal in signals {
            let out = format!("{index}-{signal}");
            let child = start(&dir, &format!("{command} {ENDLESS} --out {out}"), &format!("{out}/job.json"));
            assert_eq!(end(child, signal).code, -signal);
            assert_eq!(untimed(&dir.read(&format!("{out}/result.json")))["status"], "interrupted");
        }
    }
}

#[test]
fn a_signal_ends_a_command_that_waits_for_input() {
    let dir = TestDir::new();
    dir.run("sgd small.toml --out run", 0);
    assert!(Command::new("mkfifo").arg(dir.path("pipe")).status().unwrap().success());
    for line in ["sgd pipe", "predict run pipe"] {
        let child = dir.command(line).spawn().unwrap();
        // Opening returns once the command has the other end.
        let _writer = fs::File::create(dir.path("pipe")).unwrap();
        assert_eq!(end(child, SIGTERM).code, -SIGTERM);
    }
}

/// Holds a run still while `disturb` takes its folder away and another run finishes under the old name.
/// Its result must then be in `kept`, and the other's untouched.
fn outlives(disturb: impl Fn(&TestDir), kept: &str, code: i32) {
    for line in [format!("sgd {LONG}"), format!("sweep {LONG} --run sgd --set train.step=1e-6 --seeds 4")] {
        let dir = TestDir::new();
        let first = start(&dir, &format!("{line} --out run"), "run/job.json");
        send(&first, SIGSTOP);
        disturb(&dir);
        let second = Output::from(dir.command("limit small.toml --out run").output().unwrap());
        let before = contents(&dir, "run");
        let first = end(first, SIGCONT);
        assert!(second.code == 0 && contents(&dir, "run") == before, "{}", second.stderr);
        assert!(first.code == code && (first.stdout + &first.stderr).contains(kept), "{}", first.stderr);
        assert_eq!(untimed(&dir.read(&format!("{kept}/result.json")))["status"], "ok");
        assert!(dir.run(&format!("resume {kept}"), 0).stderr.contains("finished already"));
    }
}

#[test]
fn a_run_follows_its_folder_when_that_is_moved() {
    let shelve = |dir: &TestDir| {
        fs::create_dir(dir.path("shelf")).unwrap();
        fs::rename(dir.path("run"), dir.path("shelf/old")).unwrap();
    };
    outlives(shelve, "shelf/old", 0);
}

#[test]
fn a_run_whose_folder_is_removed_or_emptied_is_kept_beside_it() {
    outlives(|dir| fs::remove_dir_all(dir.path("run")).unwrap(), "run-rescued-1", 1);
    let empty =
        |dir: &TestDir| dir.list("run").iter().for_each(|name| fs::remove_file(dir.path("run").join(name)).unwrap());
    outlives(empty, "run-rescued-1", 1);
}

#[test]
fn files_may_be_links_to_names_without_an_extension() {
    let dir = TestDir::new();
    let rows = npz(&[("x", npy("(3, 2)", &[1.0, 0.0, 0.0, 2.0, 3.0, 1.0])), ("y", npy("(3,)", &[1.0, 2.0, 4.0]))]);
    dir.write(
        "cache/snapshot/e.toml",
        "data = { path = 'train.npz', test = 'test.npz' }\ninit.from = 'start.npz'\ntrain = { time = 0.1, loss = 'squared' }",
    );
    for (name, blob, bytes) in [("train", "a1", rows.clone()), ("test", "b2", rows), ("start", "c3", two_neurons(2))] {
        dir.write(&format!("cache/blobs/{blob}"), bytes);
        symlink(format!("../blobs/{blob}"), dir.path(&format!("cache/snapshot/{name}.npz"))).unwrap();
    }
    symlink("cache/snapshot", dir.path("linked")).unwrap();
    for command in ["limit", "sgd", "sweep"] {
        let whole = dir.result(&format!("{command} linked/e.toml --out {command}"));
        fs::remove_file(dir.path(command).join("result.json")).unwrap();
        assert_eq!(dir.result(&format!("resume {command}")), whole);
    }
    assert!(dir.read("limit/experiment.toml").contains("snapshot/train.npz"));
    assert_eq!(dir.run("predict limit linked/test.npz", 0).stdout.lines().count(), 4);
}
