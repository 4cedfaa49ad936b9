//! Keys and curves in words and symbols. One that has none keeps its name.

use crate::chart::Label;
use crate::study::Settings;
use crate::subject::in_prose;
use rhoflow_core::outcome::Solver;

/// Each key with its words, and its symbol if it has one.
const KEYS: [(&str, &str, &str); 26] = [
    ("network.width", "width", "$N$"),
    ("network.scale", "scale", "$α$"),
    ("network.activation", "activation", "$σ$"),
    ("network.linearized", "linearised", ""),
    ("data.dim", "dimension", "$d$"),
    ("limit.dim", "dimension of the limit", ""),
    ("data.samples", "samples", "$n$"),
    ("data.noise", "label noise", ""),
    ("data.target", "target", "$y$"),
    ("data.covariance", "covariance", ""),
    ("train.step", "step", "$h$"),
    ("train.batch", "batch", ""),
    ("train.time", "horizon", "$T$"),
    ("train.steps", "steps", ""),
    ("train.epochs", "epochs", ""),
    ("train.weight_decay", "weight decay", "$λ$"),
    ("train.temperature", "temperature", "$τ$"),
    ("train.schedule", "schedule", "$ξ$"),
    ("train.momentum", "momentum", "$β$"),
    ("train.optimizer", "optimiser", ""),
    ("train.loss", "loss", ""),
    ("train.until", "risk to reach", ""),
    ("train.rate.a", "rate of $a$", "$η_a$"),
    ("train.rate.b", "rate of $b$", "$η_b$"),
    ("train.rate.w", "rate of $w$", "$η_w$"),
    ("solver.finite_step", "finite steps", ""),
];

const QUANTITIES: [(&str, &str); 19] = [
    ("test_risk", "test risk"),
    ("classification_error", "classification error"),
    ("test_classification_error", "test error"),
    ("crossing", "crossing time"),
    ("free_energy", "free energy"),
    ("gap.risk", "gap in the risk"),
    ("gap.function", "gap in the predictor"),
    ("gap.rms", "neurons’ rms gap"),
    ("gap.max", "neurons’ largest gap"),
    ("bound", "Grönwall bound"),
    ("terms.time_step", "① time step"),
    ("terms.feedback", "② feedback"),
    ("terms.stochastic", "③ stochastic"),
    ("terms.sampling", "sampling, in ③"),
    ("terms.interaction", "interaction, in ③"),
    ("terms.martingale", "martingale, in ③"),
    ("terms.rescale", "rescaling"),
    ("hessian.largest", "largest eigenvalue"),
    ("hessian.smallest", "smallest eigenvalue"),
];

/// Its words, its symbol, and the stage that it is of.
fn parts(key: &str) -> Option<(&'static str, &'static str, String)> {
    let in_stage = key.strip_prefix("train.stages.").and_then(|rest| rest.split_once('.'));
    let (key, stage) = match in_stage.and_then(|(index, rest)| Some((index.parse::<usize>().ok()?, rest))) {
        Some((index, rest)) => (format!("train.{rest}"), format!(" in stage {}", index + 1)),
        None => (key.to_owned(), String::new()),
    };
    KEYS.into_iter().find(|(known, ..)| *known == key).map(|(_, words, symbol)| (words, symbol, stage))
}

pub fn key(key: &str) -> Label {
    parts(key).map_or(Label::plain(key), |(words, symbol, stage)| {
        format!("{}{stage}", format!("{words} {symbol}").trim_end()).into()
    })
}

pub fn settings(settings: &Settings) -> Label {
    let setting = |(index, (key, value)): (usize, &(String, String))| {
        let name = parts(key)
            .map_or(Label::plain(key), |(words, symbol, _)| if symbol.is_empty() { words } else { symbol }.into());
        let short = value.parse::<f64>().ok().filter(|_| value.len() > 5).map(Label::number);
        let stage = parts(key).map(|(.., stage)| stage).unwrap_or_default();
        Label::from(if index > 0 { ", " } else { "" })
            .then(name)
            .then(" = ")
            .then(short.unwrap_or(Label::plain(value)))
            .then(stage)
    };
    settings.iter().enumerate().map(setting).fold(Label::default(), Label::then)
}

/// The solver that a path begins with, and the rest.
pub fn split(path: &str) -> (Option<Solver>, &str) {
    path.split_once('.').and_then(|(first, rest)| Some((Some(Solver::named(first)?), rest))).unwrap_or((None, path))
}

pub fn quantity(path: &str) -> Label {
    let (solver, name) = split(path);
    let words = QUANTITIES.into_iter().find(|(known, _)| *known == name).map(|(_, words)| words.to_owned());
    let whose = solver.map(|solver| format!("{}: ", if solver == Solver::Limit { "limit" } else { in_prose(solver) }));
    Label::plain(&(whose.unwrap_or_default() + &words.unwrap_or_else(|| name.replace(['.', '_'], " "))))
}
