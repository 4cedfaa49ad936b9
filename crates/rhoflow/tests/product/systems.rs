//! File systems that cannot sync, lock or be written, and processes with limits.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use crate::long_runs::{ENDLESS, contents, end, spawn};
use crate::test_dir::{Output, TestDir, untimed};
use rustix::io::Errno;
use signal_hook::consts::{SIGHUP, SIGKILL, SIGTERM};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

const PROGRAM: &str = env!("CARGO_BIN_EXE_rhoflow");
const NOBODY: u32 = 65534;

/// The binary, on a system where one kind of `call` of `failing.c` gives an error.
fn failing(dir: &TestDir, call: &str, error: Errno, line: &str) -> Command {
    let (source, library) = (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/failing.c"), dir.path("failing.so"));
    if !library.exists() {
        assert!(
            Command::new("cc")
                .args(["-shared", "-fPIC", source, "-ldl", "-o"])
                .arg(&library)
                .status()
                .unwrap()
                .success()
        );
    }
    let mut command = dir.command(line);
    command.env("LD_PRELOAD", library).env(call, error.raw_os_error().to_string());
    command
}

fn shell(dir: &TestDir, script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script, PROGRAM]).current_dir(dir.path(".")).env("TMPDIR", dir.path("."));
    command
}

#[track_caller]
fn expect(mut command: Command, code: i32, words: &str) -> Output {
    let output = Output::from(command.output().unwrap());
    assert!(output.code == code && output.stderr.contains(words), "{command:?}: {}\n{}", output.code, output.stderr);
    output
}

#[test]
fn a_file_system_that_cannot_sync_keeps_everything() {
    let (dir, line) = (TestDir::new(), "sweep small.toml --run sgd --seeds 2");
    let whole = dir.result(line);
    for (index, error) in [Errno::NOTSUP, Errno::INVAL, Errno::NOSYS, Errno::NOTTY].into_iter().enumerate() {
        expect(failing(&dir, "SYNC", error, &format!("{line} --out {index}")), 0, "");
        assert_eq!(untimed(&dir.read(&format!("{index}/result.json"))), whole);
        assert_eq!(dir.list(&format!("{index}/tasks")).len(), 2);
    }
}

#[test]
fn a_folder_stays_to_be_resumed_if_its_first_write_fails() {
    let dir = TestDir::new();
    for (index, line) in ["limit small.toml", "sweep small.toml --run sgd --seeds 2"].into_iter().enumerate() {
        expect(failing(&dir, "SYNC", Errno::IO, &format!("{line} --out {index}")), 1, "rhoflow resume");
        assert_eq!(dir.result(&format!("resume {index}")), dir.result(line));
    }
    expect(failing(&dir, "SYNC", Errno::NOSPC, &format!("sgd {ENDLESS} --out run")), 1, "rhoflow resume");
    assert_eq!(end(spawn(&dir, dir.command("resume run"), "run/checkpoint.bin"), SIGTERM).code, -SIGTERM);
}

#[test]
fn without_locks_a_folder_still_has_one_writer_and_outlives_it() {
    for error in [Errno::NOLCK, Errno::NOTSUP, Errno::NOSYS] {
        let (dir, line) = (TestDir::new(), &format!("sgd {ENDLESS} --out run"));
        let lockless = |line: &str| failing(&dir, "LOCK", error, line);
        let first = spawn(&dir, lockless(line), "run/job.json");
        let seconds = [lockless("limit small.toml --out run"), dir.command("flow small.toml --out run")];
        let seconds = seconds.map(|mut second| Output::from(second.output().unwrap()));
        end(first, SIGKILL);
        assert!(seconds.iter().all(|second| second.code == 2 && second.stderr.contains("in use by another process")));
        assert_eq!(end(spawn(&dir, lockless("resume run"), "run/checkpoint.bin"), SIGTERM).code, -SIGTERM);
        assert!(!dir.list("run").iter().any(|name| name.ends_with(".in-use")));
    }
}

#[test]
fn another_machines_mark_is_believed_unless_a_lock_belies_it() {
    let dir = TestDir::new();
    dir.write("run/elsewhere_77_1_1.in-use", "");
    expect(failing(&dir, "LOCK", Errno::NOLCK, "sgd small.toml --out run"), 2, "remove run/elsewhere_77_1_1.in-use");
    dir.run("sgd small.toml --out run", 0);
}

#[test]
fn a_read_only_folder_is_shown_drawn_and_used() {
    let dir = TestDir::new();
    let whole = dir.result("compare small.toml --out run");
    dir.write("rows.csv", "1,2,3\n");
    let (before, predicted) = (contents(&dir, "run"), dir.run("predict run rows.csv", 0).stdout);
    // Root may write anywhere, so it hands over to a user who may not be able to reach the build.
    expect(shell(&dir, "cp \"$0\" rhoflow && chmod -R a+rX . && chmod a+w . && chmod -R a-w run"), 0, "");
    let as_reader = |line: &str| {
        let mut command = shell(&dir, &format!("./rhoflow {line}"));
        if dir.path("run").metadata().unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    };
    assert_eq!(untimed(&expect(as_reader("resume run --json"), 0, "finished already").stdout), whole);
    assert_eq!(expect(as_reader("predict run rows.csv"), 0, "").stdout, predicted);
    let drawn = expect(as_reader("report run --figures svg"), 0, "read-only").stdout;
    assert!(dir.read(drawn.lines().next().unwrap()) == dir.read("run/report.html") && drawn.contains(".svg"));
    assert!(contents(&dir, "run") == before);
    expect(shell(&dir, "chmod -R u+w run"), 0, "");
}

#[test]
fn under_nohup_a_closed_terminal_stops_nothing() {
    let dir = TestDir::new();
    let line = "trap '' HUP && exec \"$0\" sgd small.toml --set train.step=1e-7 --out run";
    assert_eq!(end(spawn(&dir, shell(&dir, line), "run/job.json"), SIGHUP).code, 0);
}

#[test]
fn a_run_that_passes_a_ulimit_is_refused_and_one_within_it_works() {
    let dir = TestDir::new();
    let whole = dir.result("compare small.toml");
    for limit in ["ulimit -v", "ulimit -d"] {
        let under = |line: &str| shell(&dir, &format!("{limit} 400000 && exec \"$0\" {line}"));
        let sized =
            |width: u32| format!("small.toml --set data.dim=1000 --set network.width={width} --set train.steps=2");
        for command in ["sgd", "flow", "compare --terms", "sweep --run sgd"] {
            expect(under(&format!("{command} {} --out large", sized(50_000))), 2, limit);
            assert!(!dir.path("large").exists());
        }
        expect(under(&format!("sgd {} --json", sized(2000))), 0, "");
        assert_eq!(untimed(&expect(under("compare small.toml --threads 1000 --json"), 0, "").stdout), whole);
    }
}

#[test]
fn width_is_refused_where_no_network_fits() {
    TestDir::new().refuses("width small.toml --within 0.1 --set data.dim=1e9", &["data.dim", "of memory"]);
}

#[test]
fn without_threads_the_work_is_done_on_one() {
    let dir = TestDir::new();
    let line = "sweep small.toml --set network.width=2000 --set data.dim=100 --seeds 2";
    for threads in ["", "--threads 8"] {
        let output = expect(failing(&dir, "THREAD", Errno::AGAIN, &format!("{line} {threads} --json")), 0, "");
        assert_eq!(untimed(&output.stdout), dir.result(line));
    }
}
