//! Many classes and labels of several numbers, from the settings to the predictions.

use crate::test_dir::{TestDir, numbers};
use rhoflow::arrays::Arrays;

const MIXTURE: &str = "[data]\ndim = 3\nclasses = [{ label = 'up', mean = [0, 3] }, { label = 'left', mean = [-3] }, \
    { label = 'right', mean = [3] }]\n[network]\nwidth = 32\n[train]\ntime = 6\nstep = 0.02\n[output]\npoints = 3";

#[test]
fn a_mixture_of_words_predicts_its_classes() {
    let dir = TestDir::new();
    dir.write("mixture.toml", MIXTURE);
    dir.write("new.csv", "0,3,0.5\n-3,0,0\n3,0,0\n");
    for command in ["sgd", "flow", "limit", "compare"] {
        dir.run(&format!("{command} mixture.toml --out {command}"), 0);
        let predicted = dir.result(&format!("predict {command} new.csv"));
        assert_eq!(predicted["prediction"], serde_json::json!(["up", "left", "right"]));
        let total: f64 =
            ["left", "right", "up"].map(|name| numbers(&predicted[format!("probability_{name}")])[0]).iter().sum();
        assert!((total - 1.0).abs() < 1e-12);
    }
    assert_eq!(Arrays::read(&dir.path("sgd/weights.npz")).unwrap().get("a").unwrap().shape(), [32, 3]);
    let again = dir.result("sgd mixture.toml --unset network.width --set init.from=sgd/weights.safetensors");
    assert!(numbers(&again["classification_error"])[0] < 0.1);
}

#[test]
fn several_numbers_keep_their_own_units() {
    let dir = TestDir::new();
    let rows = (0..40).map(f64::from).map(|i| format!("{},{},{}\n", i.sin(), 100.0 + 3.0 * i.sin(), -i.sin()));
    dir.write("table.csv", String::from("x,p,q\n") + &rows.collect::<String>());
    dir.write(
        "any.toml",
        "[data]\npath = 'table.csv'\nlabel = ['p', 'q']\n[network]\nwidth = 32\n[train]\ntime = 3\nstep = 0.01",
    );
    let risk = numbers(&dir.result("sgd any.toml --out run")["risk"]);
    let predicted = dir.result("predict run table.csv");
    let [p, q] = ["prediction_p", "prediction_q"].map(|name| numbers(&predicted[name]));
    let square = |i: usize| (p[i] - 100.0 - 3.0 * (i as f64).sin()).powi(2) + (q[i] + (i as f64).sin()).powi(2);
    let last = risk[risk.len() - 1];
    assert!(((0..40).map(square).sum::<f64>() / 40.0 / last - 1.0).abs() < 1e-9 && last < 0.05 * risk[0], "{risk:?}");
}

#[test]
fn what_has_no_meaning_is_refused() {
    let dir = TestDir::new();
    dir.write("mixture.toml", MIXTURE);
    for (line, words) in [
        ("sgd --set train.loss=logistic", ["train.loss", "one output"]),
        ("sgd --set data.noise=0.1", ["train.loss", "data.noise"]),
        ("compare --terms --set train.optimizer=adam", ["train.optimizer", "--terms"]),
        ("compare --terms --set train.momentum=0.9", ["train.momentum", "--terms"]),
        ("limit --set train.optimizer=adam --set data.dim=inf", ["train.optimizer", "no symmetry"]),
        ("sgd --set train.momentum=1", ["train.momentum", "below 1"]),
        ("sgd --set train.epsilon=1e-6", ["train.epsilon", "adam"]),
        ("sgd --set train.optimizer=adam --set train.temperature=0.1", ["train.temperature", "Adam"]),
    ] {
        dir.refuses(&format!("{line} mixture.toml"), &words);
    }
}
