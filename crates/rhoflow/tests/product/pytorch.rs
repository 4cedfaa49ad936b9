//! `sgd` against the weights that PyTorch reached, which `scripts/pytorch_reference.py` stored.

use crate::test_dir::TestDir;
use rhoflow::arrays::Arrays;
use std::fs;
use std::path::Path;

/// Runs the experiment of the docs' page with some `options`.
fn matches_pytorch(options: &str, expected: &str) {
    let (dir, store) = (TestDir::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/pytorch"));
    let page = include_str!("../../../../docs/pytorch.md");
    dir.write("pytorch.toml", page.split("```").find_map(|block| block.strip_prefix("toml pytorch.toml")).unwrap());
    ["rows.npz", "start.safetensors"].iter().for_each(|name| dir.write(name, fs::read(store.join(name)).unwrap()));
    dir.run(&format!("sgd pytorch.toml --out run {options}"), 0);
    let [start, expected] = ["start.safetensors", expected].map(|name| Arrays::read(&store.join(name)).unwrap());
    for file in ["run/weights.safetensors", "run/weights.npz"] {
        let trained = Arrays::read(&dir.path(file)).unwrap();
        for name in ["a", "b", "w"] {
            let distance = |from: &Arrays| (from.get(name).unwrap() - expected.get(name).unwrap()).pow2().sum().sqrt();
            assert!(distance(&trained) < 1e-10 && distance(&start) > 0.1, "{name}: {}", distance(&trained));
        }
    }
}

#[test]
fn a_thousand_steps_give_pytorchs_weights() {
    matches_pytorch("", "trained.safetensors");
}

#[test]
fn so_they_do_for_a_model_without_the_factor() {
    let rates = "--set train.step=0.001 --set train.rate.a=256 --unset train.weight_decay";
    matches_pytorch(&format!("{rates} --set network.activation=relu --set train.batch=4"), "trained-plain.safetensors");
}

#[test]
fn so_they_do_with_momentum_and_with_adam() {
    matches_pytorch("--set train.step=0.001 --set train.momentum=0.9", "trained-momentum.safetensors");
    matches_pytorch("--set train.step=0.001 --set train.optimizer=adam", "trained-adam.safetensors");
}
