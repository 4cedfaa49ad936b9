//! Which settings a sweep runs.

use crate::{Error, Experiment};
use rhoflow_core::numerics::expr::Expr;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use toml::Value;

const MOST_POINTS: f64 = 10_000.0;
const MOST_RUNS: f64 = 100_000.0;

/// Values are written as for `--set`: TOML, or else a string.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Design {
    /// Each key with its values. Every combination is run, and the last key changes fastest.
    pub vary: Vec<(String, Vec<String>)>,
    /// Each key with an expression in other keys, such as `1/network.scale^2`.
    pub tie: Vec<(String, String)>,
    /// How many, counting up from `train.seed`.
    pub seeds: u64,
    /// The time at which to fit the curves, in the place of their last or largest values.
    pub at: Option<f64>,
    /// Whether all seeds share one training set, as in a stored sweep that began that way.
    #[serde(skip)]
    pub shares_data: bool,
}

impl Default for Design {
    fn default() -> Self {
        Self { vary: Vec::new(), tie: Vec::new(), seeds: 1, at: None, shares_data: false }
    }
}

/// Keys with their values.
pub type Settings = Vec<(String, Value)>;

impl Design {
    /// Adds `KEY=V1,V2,…`.
    pub fn vary(&mut self, text: &str) -> Result<(), Error> {
        let (key, values) = split(text, "--vary", "network.width=64,256,1024")?;
        self.vary.push((key, between_commas(values)));
        Ok(())
    }

    /// Adds `KEY=EXPRESSION`.
    pub fn tie(&mut self, text: &str) -> Result<(), Error> {
        let (key, expression) = split(text, "--tie", "train.step=1/network.width")?;
        self.tie.push((key, expression.trim_matches(['"', '\'']).to_owned()));
        Ok(())
    }

    /// The values of the varied keys, in every combination.
    pub(super) fn combinations(&self) -> Result<Vec<Settings>, Error> {
        self.check()?;
        Ok(self.vary.iter().fold(vec![Vec::new()], |earlier, (key, values)| {
            let extend = |start: &Settings| {
                Vec::from_iter(values.iter().map(|text| [start.clone(), vec![(key.clone(), value(text))]].concat()))
            };
            earlier.iter().flat_map(extend).collect()
        }))
    }

    fn check(&self) -> Result<(), Error> {
        let points: f64 = self.vary.iter().map(|(_, values)| values.len() as f64).product();
        if points > MOST_POINTS || points * self.seeds as f64 > MOST_RUNS || self.seeds == 0 {
            let message = format!(
                "the sweep has {points} combinations of {} seeds, and the limits are {MOST_POINTS} combinations and 1 to \
                 {MOST_RUNS} runs",
                self.seeds
            );
            return Err(Error::input(message, "change `--seeds`, or split the values among several sweeps"));
        }
        let mut keys = self.vary.iter().map(|(key, _)| key).chain(self.tie.iter().map(|(key, _)| key));
        let mut seen = HashSet::new();
        if let Some(key) = keys.find(|&key| !seen.insert(key)) {
            return Err(Error::input(format!("{key}: is varied or tied twice"), "give all its values in one `--vary`"));
        }
        for (key, values) in &self.vary {
            if values.is_empty() || values.iter().any(String::is_empty) {
                let remedy = format!("write `--vary {key}=V1,V2`, with no space and no comma at the end");
                return Err(Error::input(format!("{key}: a value is missing"), remedy));
            }
            let mut seen = HashSet::new();
            let spelling = |text: &str| number(&value(text)).map_or_else(|| value(text).to_string(), |x| x.to_string());
            if let Some(twice) = values.iter().find(|text| !seen.insert(spelling(text))) {
                return Err(Error::input(
                    format!("{key}: has the value {twice} twice"),
                    "use `--seeds` to repeat runs",
                ));
            }
        }
        match self.at {
            Some(at) if !(0.0..f64::INFINITY).contains(&at) => {
                Err(Error::input(format!("--at: {at} is not a time"), "give one from 0 to the horizon"))
            }
            _ => Ok(()),
        }
    }
}

fn split<'a>(text: &'a str, option: &str, example: &str) -> Result<(String, &'a str), Error> {
    let fault = || Error::input(format!("`{option} {text}` has no `=`"), format!("write it like `{option} {example}`"));
    text.split_once('=').map(|(key, rest)| (key.trim().to_owned(), rest.trim())).ok_or_else(fault)
}

/// Commas within brackets or quotes part nothing.
fn between_commas(text: &str) -> Vec<String> {
    let (mut depth, mut quote) = (0, None);
    let parts = text.split(|letter: char| {
        match (letter, quote) {
            (_, Some(open)) => quote = Some(open).filter(|&open| open != letter),
            ('"' | '\'', None) => quote = Some(letter),
            ('(' | '[' | '{', None) => depth += 1,
            (')' | ']' | '}', None) => depth -= 1,
            _ => {}
        }
        letter == ',' && depth == 0 && quote.is_none()
    });
    parts.map(|part| part.trim().to_owned()).collect()
}

pub fn value(text: &str) -> Value {
    let number = || text.parse::<f64>().ok().map(Value::from);
    text.parse().ok().or_else(number).unwrap_or_else(|| text.into())
}

pub fn number(value: &Value) -> Option<f64> {
    value.as_float().or(value.as_integer().map(|whole| whole as f64))
}

/// The value of a tied key. An expression that has variables of its own, as a schedule has `t`, stays one.
pub fn tied(key: &str, expression: &str, experiment: &Experiment) -> Result<Value, Error> {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "_.".contains(letter);
    let mut text = String::new();
    for piece in expression.split_inclusive(|letter| !is_in_name(letter)) {
        let (word, rest) = piece.split_at(piece.trim_end_matches(|letter| !is_in_name(letter)).len());
        if !word.starts_with(char::is_alphabetic) || !word.contains('.') {
            text += piece;
            continue;
        }
        let mut parts = word.split('.');
        let section = parts.next().and_then(|name| experiment.table().get(name));
        let found = parts.fold(section, |value, part| part.parse().map_or(value?.get(part), |i: usize| value?.get(i)));
        let found = found.and_then(number).filter(|number| number.is_finite()).ok_or_else(|| {
            let message = format!("{key}: is tied to `{word}`, which is not a finite number here");
            Error::input(message, "name a key that is varied, or that the experiment states")
        })?;
        text += &format!("({found:?}){rest}");
    }
    let Ok(constant) = Expr::parse(&text, &[""; 0]) else { return Ok(text.into()) };
    // Without the dust that rounding leaves in 30 × 0.1, so that a whole number is one.
    let result: f64 = format!("{:.14e}", constant.at(&[])).parse().unwrap_or(f64::NAN);
    Ok(if result.fract() == 0.0 && result.abs() < 1e15 { (result as i64).into() } else { result.into() })
}
