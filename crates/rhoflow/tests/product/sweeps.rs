//! `sweep` and `width`.

use crate::test_dir::{TestDir, numbers, untimed};
use rhoflow::sweep::{Answer, Blobs, Design, Sweep, Task};
use rhoflow::{Command, Experiment};
use rhoflow_core::Unwatched;
use rhoflow_core::study::CompareOptions;
use serde_json::{Value, json};

/// σ(u) = u², a = 1 frozen and y = z₁², whose potential is cheap.
const QUADRATIC: &str = "small.toml --set data.dim=6 --set data.target=z1^2 --set network.activation=u^2 \
    --set init.a=1 --set train.rate.a=0 --set train.time=0.1";

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn fit<'a>(sweep: &'a Value, quantity: &str) -> &'a Value {
    list(&sweep["fits"]).iter().find(|fit| fit["quantity"] == quantity).unwrap()
}

#[track_caller]
fn recovers(sweep: &Value, quantity: &str, exponent: f64) {
    let fit = fit(sweep, quantity);
    let [low, found, high] = ["low", "exponent", "high"].map(|name| fit[name].as_f64().unwrap_or(f64::NAN));
    assert!((found - exponent).abs() < 0.1 && low < found && found < high && high - low < 0.3, "{fit}");
    assert!(low - 0.01 < exponent && exponent < high + 0.01 && fit["theory"] == exponent, "{fit}");
}

#[test]
fn the_exponents_of_the_width_are_recovered() {
    let line = format!("sweep {QUADRATIC} --vary network.width=16,64,256 --seeds 24 --terms");
    let sweep = TestDir::new().result(&format!("{line} --with flow"));
    recovers(&sweep, "gap.rms", -0.5);
    recovers(&sweep, "terms.sampling", -0.5);
}

#[test]
fn the_exponents_of_the_step_are_recovered() {
    let line = format!("sweep {QUADRATIC} --set network.width=64 --vary train.step=4e-4,1e-4,2.5e-5");
    let sweep = TestDir::new().result(&format!("{line} --seeds 16 --terms"));
    recovers(&sweep, "terms.martingale", 0.5);
    recovers(&sweep, "terms.time_step", 1.0);
}

#[test]
fn the_noise_of_sgd_makes_the_gap_level_off_in_the_width() {
    let line = format!("sweep {QUADRATIC} --set train.step=1e-3 --vary network.width=64,256,1024 --seeds 8");
    let sweep = TestDir::new().result(&line);
    let fit = fit(&sweep, "gap.rms");
    assert!(fit["levels_off"] == true && fit["exponent"].is_null(), "{fit}");
}

#[test]
fn each_run_is_the_run_that_its_settings_give_alone() {
    let dir = TestDir::new();
    let start = "small.toml --unset train.step --set train.seed=5";
    let varied = "--vary network.scale=1,2 --vary 'network.activation=tanh,max(u, 0)'";
    let tied = "--tie 'train.schedule=1/network.scale^2' --tie 'network.width=0.1*30*network.scale'";
    for command in ["compare", "sgd", "limit"] {
        let sweep = dir.result(&format!("sweep {start} --run {command} {varied} {tied} --seeds 2"));
        let settings = json!({
            "network.scale": 2, "network.activation": "max(u, 0)", "train.schedule": 0.25, "network.width": 6
        });
        let (runs, last) = (list(&sweep["runs"]), &sweep["runs"][7]);
        assert_eq!((runs.len(), &last["settings"], &last["seed"]), (8, &settings, &json!(6)));
        let sets = "--set network.scale=2 --set 'network.activation=max(u, 0)' --set train.schedule=0.25";
        let mut alone = dir.result(&format!("{command} {start} {sets} --set network.width=6 --set train.seed=6"));
        alone.as_object_mut().unwrap().retain(|name, _| name != "format" && name != "version");
        assert_eq!(last["result"], alone, "{command}");
        assert!(list(&sweep["fits"]).iter().all(|fit| fit["others"]["network.activation"].is_string()));
    }
}

#[test]
fn a_fit_is_of_the_root_mean_square_at_the_time_asked() {
    let line = "sweep small.toml --run sgd --vary network.scale=1,2 --seeds 3 --at 0.25";
    let sweep = TestDir::new().result(line);
    let size = |runs: &[Value]| {
        assert_eq!(runs[0]["result"]["t"][3], 0.25);
        (runs.iter().map(|run| numbers(&run["result"]["movement"])[3].powi(2)).sum::<f64>() / 3.0).sqrt()
    };
    let (first, second) = list(&sweep["runs"]).split_at(3);
    let exponent = fit(&sweep, "movement")["exponent"].as_f64().unwrap();
    assert!((exponent - (size(second) / size(first)).log2()).abs() < 1e-12);
}

#[test]
fn a_diverged_run_loses_no_other() {
    let dir = TestDir::new();
    let line = "sweep small.toml --run sgd --set network.activation=u^2 --set train.time=20";
    let output = dir.run(&format!("{line} --vary train.step=0.001,0.004,2 --seeds 2 --out run"), 3);
    assert!(output.stderr.contains("`diverged`: 2 of 6"), "{}", output.stderr);
    let sweep = untimed(&dir.read("run/result.json"));
    assert_eq!(list(&sweep["runs"]).iter().filter(|run| run["result"]["status"] == "ok").count(), 4);
    assert_eq!(fit(&sweep, "movement")["values"], json!([0.001, 0.004]));
}

#[test]
fn a_worker_needs_no_disk_and_gets_each_data_set_and_limit_once() {
    let dir = TestDir::new();
    dir.write("rows.csv", String::from_iter((0..12).map(|row| format!("{row},{},{}.5\n", row % 5, row * row % 7))));
    dir.write(
        "file.toml",
        "data.path = 'rows.csv'\ntrain.time = 0.2\noutput.points = 3\nsolver = { tolerance = 0.1, effort = 0.02 }",
    );
    let local = dir.result("sweep file.toml --vary network.width=4,8 --vary network.scale=1,2 --seeds 2");

    let mut design = Design { seeds: 2, ..Design::default() };
    ["network.width=4,8", "network.scale=1,2"].iter().for_each(|text| design.vary(text).unwrap());
    let experiment = Experiment::load(&dir.path("file.toml")).unwrap();
    let mut sweep = Sweep::new(&experiment, Command::Compare(CompareOptions::default()), design, &Unwatched).unwrap();
    drop(dir);
    let (mut worker, mut sent, mut phases) = (Blobs::default(), 0, Vec::new());
    while let tasks @ [_, ..] = &sweep.ready(None, &Unwatched).unwrap()[..] {
        phases.push(tasks.len());
        for task in tasks.iter().rev() {
            for key in Vec::from_iter(task.needs().filter(|&key| !worker.holds(key))) {
                worker.receive(&sweep.blobs().to_bytes(key).unwrap()).unwrap();
                sent += 1;
            }
            let answer = Task::from_bytes(&task.to_bytes()).unwrap().run(&worker, &Unwatched).unwrap();
            sweep.accept(Answer::from_bytes(&answer.to_bytes()).unwrap(), None).unwrap();
        }
    }
    assert_eq!((phases, sent), (vec![2, 2, 8], 3));
    assert_eq!(untimed(&sweep.record().to_json()), local);
}

#[test]
fn steps_that_land_on_the_same_times_share_a_limit() {
    let line = "sweep small.toml --vary train.step=0.01,0.005,0.003 --vary network.width=4,8 --seeds 2";
    assert!(TestDir::new().run(line, 0).stderr.contains("sweep: 2 limits\nsweep: 12 runs"));
}

#[test]
fn a_sweeps_folder_has_its_curves_and_its_report() {
    let dir = TestDir::new();
    let varied = "--vary network.width=4,8,16 --vary=data.target=-z1,z1/2 --seeds 2";
    assert!(dir.run(&format!("sweep small.toml {varied} --out run"), 0).stdout.contains("gap.rms"));
    let (sweep, page) = (untimed(&dir.read("run/result.json")), dir.read("run/report.html"));
    let curves = dir.read("run/curves.csv");
    let mut table = csv::Reader::from_reader(curves.as_bytes());
    let column = table.headers().unwrap().iter().position(|name| name == "sgd.risk").unwrap();
    let rows: Vec<_> = table.records().map(Result::unwrap).collect();
    assert_eq!((rows.len(), Vec::from_iter(rows[7].iter().take(4))), (72, vec!["4", "'-z1", "1", "0.1"]));
    assert_eq!(sweep["runs"][1]["result"]["sgd"]["risk"][1], rows[7][column].parse::<f64>().unwrap());

    std::fs::remove_file(dir.path("run/report.html")).unwrap();
    assert!(dir.run("report run --figures svg", 0).stdout.contains("gap-by-network-width.svg"));
    assert!(dir.read("run/report.html") == page && page.contains("theory’s slope"));
    assert_eq!(dir.result(&format!("sweep run/experiment.toml {varied}")), sweep);
}

#[test]
fn bad_sweeps_and_goals_are_refused() {
    let dir = TestDir::new();
    let many = Vec::from_iter((1..=200).map(|value| value.to_string())).join(",");
    for (options, word) in [
        ("--vary network.widht=1,2", "`width`"),
        ("--vary network.width", "no `=`"),
        ("--vary network.width=4,", "missing"),
        ("--vary network.width=4,4.0", "twice"),
        ("--vary network.width=4,-8", "-8"),
        ("--vary train.step=0.01,7", "train.step"),
        ("--vary network.width=4 --tie network.width=3", "twice"),
        ("--tie train.step=1/network.scale", "network.scale"),
        ("--tie train.step=1/", "train.step"),
        ("--at 3", "horizon"),
        ("--seeds 0", "seeds"),
        ("--seeds 1000000000000", "limits"),
        (&format!("--vary network.width={many} --vary data.dim={many}"), "40000 combinations"),
        ("--run sgd --terms", "only to `--run compare`"),
    ] {
        dir.refuses(&format!("sweep small.toml {options}"), &[word]);
    }
    for (options, word) in [("0", "--within"), ("-1", "--within"), ("nan", "--within"), ("1 --confidence 90", "0.9")] {
        dir.refuses(&format!("width small.toml --within {options}"), &[word]);
    }
    assert_eq!(dir.list("."), ["small.toml"]);
}

#[test]
fn the_answer_of_width_is_saved_as_an_experiment() {
    let dir = TestDir::new();
    let sizing = dir.result("width small.toml --within 0.1 --out run");
    assert_eq!(sizing, dir.result("width small.toml --within 0.1 --threads 1"));
    let (check, page) = (&sizing["check"], dir.read("run/report.html"));
    let first = dir.result(&format!("compare run/experiment.toml --set train.seed={}", check["first_seed"]));
    let gap = numbers(&first["gap"]["risk"]).into_iter().fold(0.0, f64::max);
    assert!(first["sgd"]["step"] == sizing["step"] && (gap - numbers(&check["errors"])[0]).abs() < 0.01, "{sizing}");
    assert!(dir.read("run/curves.csv").starts_with(r#""t","risk","risk_error","from_width","from_step""#));
    assert!(dir.run("report run --figures svg", 0).stdout.contains("check.svg"));
    assert!(dir.read("run/report.html") == page);
}

#[test]
fn a_sweep_of_forecasts_has_the_exponents_of_the_width() {
    let line = "sweep --example single-index --run forecast --set train.time=1 --set solver.effort=0.1";
    let sweep = TestDir::new().result(&format!("{line} --vary network.width=100,1000,10000 --seeds 2"));
    for (quantity, exponent) in [("from_width.shift", -1.0), ("from_width.spread", -0.5)] {
        let fit = fit(&sweep, quantity);
        assert!((fit["exponent"].as_f64().unwrap() - exponent).abs() < 0.03 && fit["theory"] == exponent, "{fit}");
    }
}
