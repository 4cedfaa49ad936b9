//! Bad input exits with 2, points at the place, and leaves nothing behind.

use crate::test_dir::{SMALL, TestDir};

#[test]
fn faults_in_a_file_are_shown_at_their_line_and_column() {
    let dir = TestDir::new();
    let cases: &[(&str, &str, &[&str])] = &[
        ("width = 8", "widht = 8", &["bad.toml:7:1", "widht = 8", "did you mean `width`"]),
        ("[train]", "[trian]", &["bad.toml:9:2", "did you mean `train`"]),
        ("step = 0.01", "width = 4", &["bad.toml:11:1", "`network.width`"]),
        ("step = 0.01", "lr = 0.01", &["bad.toml:11:1", "`train.step`"]),
        ("\"z1\"", "\"z1 + * z2\"", &["bad.toml:3:16", "data.target", "expected a value"]),
        ("\"z1\"", "'''\nz1 +\n  tnah(z2)'''", &["bad.toml:5:3", "did you mean `tanh`"]),
        ("\"z1\"", "\"z5\"", &["bad.toml:3:10", "dimension is 3", "raise `data.dim`"]),
        ("\"tanh\"", "\"log\"", &["bad.toml:6:14", "network.activation", "not finite"]),
        ("\"tanh\"", "tanh", &["bad.toml:6:14", "quotes"]),
        ("\"tanh\"", "“tanh”", &["bad.toml:6:14", "curly"]),
        ("0.01", "-0.01", &["bad.toml:11:8", "train.step", "positive", "-0.01"]),
        ("0.01", "nan", &["bad.toml:11:8", "finite"]),
        ("0.01", "0,01", &["bad.toml:11", "no comma"]),
        ("0.01", "\"0.01\"", &["bad.toml:11:8", "without quotes"]),
        ("width = 8", "width = 8.5", &["bad.toml:7:9", "whole number"]),
        ("time = 0.5\n", "", &["bad.toml:9:2", "train.time", "missing"]),
        ("time = 0.5", "time = 0.5\nsteps = 9", &["train.time", "`train.steps`"]),
        ("time = 0.5", "time = 0.5\ntime = 9", &["bad.toml:11:1", "duplicate"]),
        ("points = 6", "times = [0, 0.3, 0.2]", &["bad.toml:14:18", "later than 0.3"]),
        ("dim = 3", "dim = 3\ndirections = \"C:\\Users\\u.npy\"", &["bad.toml:3", "backslash"]),
        ("dim = 3", "dim = 3\ndirections = \"data\\teacher.npy\"", &["bad.toml:3", "backslash"]),
        (SMALL, "", &["data.dim", "missing"]),
    ];
    for (good, bad, words) in cases {
        dir.write("bad.toml", SMALL.replace(good, bad));
        dir.refuses("compare bad.toml", words);
    }
    assert_eq!(dir.list(""), ["bad.toml", "small.toml"]);
}

#[test]
fn faults_in_a_set_value_are_shown_there() {
    let dir = TestDir::new();
    let cases: &[(&str, &[&str])] = &[
        ("train.step=-1", &["--set:1:12", "train.step=-1"]),
        ("train.stpe=1", &["--set:1:1", "did you mean `step`"]),
        ("train.step", &["KEY=VALUE"]),
        ("'data.target=z1 + (z2'", &["--set:1:18", "never closed"]),
        ("'init.a={ normal = -1 }'", &["--set:1:19", "init.a.normal"]),
        ("'init.a={ uniform = [1, -1] }'", &["[low, high]"]),
        ("init.w=1", &["{ sphere = 1 }"]),
        ("train.rate=0.1", &["`train.step`"]),
        ("train.loss=logstic", &["did you mean `logistic`"]),
        ("train.schedule=1/t", &["--set:1:16", "no finite integral"]),
        ("train.temperature=-1", &["0 or more"]),
        ("train.temperature=0.001-t", &["not negative"]),
        ("train.epochs=2", &["`data.samples`"]),
        ("data.order=shuffle", &["finite training set"]),
        ("data.blocks=[1,2]", &["mixture"]),
        ("data.standardize=true", &["kind = \"file\""]),
        ("data.kind=mixture", &["small.toml:3:1", "does not apply"]),
        ("output.start=0.1", &["log"]),
        ("output.times=[0,9]", &["9 is after the horizon, 0.5"]),
        ("output.observe.m=b", &["no bias"]),
        ("limit.dim=0", &["or inf"]),
        ("init.paired=true --set network.width=7", &["even"]),
        ("data.dim=inf", &["data.dim"]),
        ("data.dim=inf --set data.samples=9", &["infinite dimension"]),
        ("train.loss=logistic", &["small.toml:3:10", "labels 1 and -1"]),
        ("train.loss=logistic --set 'data.target=sign(z1)' --set data.noise=0.1", &["data.noise"]),
    ];
    for (setting, words) in cases {
        dir.refuses(&format!("sgd small.toml --out new/run --set {setting}"), words);
    }
    assert_eq!(dir.list(""), ["small.toml"]);
}

#[test]
fn mixtures_are_checked() {
    let dir = TestDir::new();
    let mixture = "sgd small.toml --unset data.target --set 'data.classes=[{ label = 1 }, { label = -1 }]' --set";
    let cases: &[(&str, &[&str])] = &[
        ("data.blocks=[1,1]", &["sum to 2", "3"]),
        ("data.blocks=[0.01,0.99]", &["none of 3 coordinates"]),
        ("data.classes.1.std=[1,2]", &["data.classes.1.std", "each block"]),
        ("data.classes.0.mean=[1,2,3,4]", &["4 coordinates"]),
        ("data.classes.0.sdt=1", &["did you mean `std`"]),
        ("data.classes.2.std=1", &["list of 2"]),
        ("data.classes.1.label=0 --set train.loss=logistic", &["one label is 0"]),
        ("data.classes.1.label=1 --set train.loss=logistic", &["every label is 1"]),
    ];
    for (setting, words) in cases {
        dir.refuses(&format!("{mixture} {setting}"), words);
    }
}

#[test]
fn what_is_past_a_limit_is_refused_before_any_work() {
    let dir = TestDir::new();
    let cases: &[(&str, &[&str])] = &[
        ("network.width=1e9 --set data.dim=1e6", &["network.width", "memory"]),
        ("network.width=1e12", &["network.width", "1000000000"]),
        ("data.samples=1e9 --set data.dim=1e6", &["data.samples", "memory"]),
        ("data.dim=1e10", &["1000000000, or inf"]),
        ("output.points=1e6", &["100000"]),
        ("train.step=1e-20", &["train.step", "1e15"]),
        ("data.target=z65", &["z1 to z64"]),
    ];
    for (setting, words) in cases {
        dir.refuses(&format!("compare small.toml --set {setting}"), words);
    }
    dir.write("huge.toml", format!("{SMALL}#{}", " ".repeat(8_000_000)));
    dir.refuses("sgd huge.toml", &["8 MB"]);
}

#[test]
fn bad_command_lines_say_what_is_wanted() {
    let dir = TestDir::new();
    dir.refuses("limit", &["FILE"]);
    dir.refuses("limit absent.toml", &["absent.toml"]);
    dir.refuses("limit --example staircas", &["did you mean `staircase`"]);
    dir.refuses("limit small.toml --threads 0", &["--threads"]);
    dir.refuses("limit small.toml --unset train.stpe", &["did you mean `step`"]);
    dir.refuses("report .", &["result.json"]);
}
