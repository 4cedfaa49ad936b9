//! `[train]` but for its length, `[solver]`, and `output.observe`.

use super::reader::{MOST, Reader};
use crate::experiment::fault::Fault;
use crate::experiment::field::Field;
use rhoflow_core::Refusal;
use rhoflow_core::model::*;
use rhoflow_core::numerics::expr::Expr;
use toml::Table;

const MOST_OBSERVABLES: usize = 256;

impl Reader {
    pub(super) fn sgd(&mut self) -> Result<SgdSettings, Fault> {
        let batch = self.or("train.batch", 1);
        Ok(SgdSettings {
            step: self.get("train.step").map(|step| step.positive()).transpose()?,
            batch: match batch.value.as_str() {
                Some("full") => Batch::Full,
                Some(_) => return Err(batch.is_not("a size or \"full\"", "write a size without quotes")),
                None => Batch::Size(batch.count(MOST)?),
            },
            seed: self.or("train.seed", 0).seed()?,
            precision: self.or("train.precision", "f64").choice(&[("f64", Precision::F64), ("f32", Precision::F32)])?,
            reduced: self.is_set("train.reduced")?,
            frame: None,
        })
    }

    /// A flag that is false by default, and then is not written down.
    fn is_set(&self, key: &str) -> Result<bool, Fault> {
        self.get(key).map_or(Ok(false), |field| field.flag())
    }

    /// `None` if it is 0.
    pub(super) fn temperature(&mut self) -> Result<Option<Expr>, Fault> {
        let field = self.or("train.temperature", 0);
        let temperature = field.expression(&["t"])?;
        if temperature.as_constant().is_some_and(|constant| constant < 0.0) {
            return Err(field.is_not("0 or more", "drop the minus sign"));
        }
        Ok(Some(temperature).filter(|temperature| temperature.as_constant() != Some(0.0)))
    }

    /// The clock and the temperature are set later, with the horizon.
    pub(super) fn optimizer(&mut self, bias: bool) -> Result<Optimizer, Fault> {
        self.or("train.rate", Table::new()).entries("{ a = 0, w = 1 }; the step is `train.step`")?;
        let mut rate = |layer: &str| self.or(&format!("train.rate.{layer}"), 1).non_negative();
        let rates = Rates { a: rate("a")?, b: rate("b")? * f64::from(bias), w: rate("w")? };
        Ok(Optimizer {
            weight_decay: self.or("train.weight_decay", 0).non_negative()?,
            sphere: self.or("train.sphere", false).flag()?,
            ..Optimizer::new(SCALAR, rates)
        })
    }

    pub(super) fn chosen_loss(&self) -> Result<Option<Loss>, Fault> {
        let losses = [("squared", Loss::Squared), ("logistic", Loss::Logistic)];
        self.get("train.loss").map(|loss| loss.choice(&losses)).transpose()
    }

    pub(super) fn solver(&mut self) -> Result<SolverSettings, Fault> {
        let methods =
            [("auto", MethodChoice::Auto), ("particles", MethodChoice::Particles), ("grid", MethodChoice::Grid)];
        Ok(SolverSettings {
            tolerance: self.get("solver.tolerance").map(|tolerance| tolerance.within(1e-16..=1.0)).transpose()?,
            relative_tolerance: self
                .get("solver.relative_tolerance")
                .map(|share| share.within(1e-12..=1.0))
                .transpose()?,
            effort: self.or("solver.effort", 1).within(1e-9..=1e6)?,
            method: self.or("solver.method", "auto").choice(&methods)?,
            finite_step: self.is_set("solver.finite_step")?,
        })
    }

    pub(super) fn observables(&self, data: &Data, bias: bool) -> Result<Vec<(String, Expr)>, Fault> {
        let Some(field) = self.get("output.observe") else { return Ok(Vec::new()) };
        let (entries, variables) = (field.entries("{ overlap = \"a*s1\" }")?, data.space().variables());
        if entries.len() > MOST_OBSERVABLES {
            let message = format!("there are {} test functions", entries.len());
            return Err(field.fault(message, format!("give at most {MOST_OBSERVABLES}")));
        }
        let observable = |entry: &Field| match entry.expression(&variables)? {
            function if function.uses(data.space().layout.b) && !bias => {
                Err(entry.fault("the network has no bias b", "set `init.b`"))
            }
            function => Ok((entry.key.name().to_owned(), function)),
        };
        entries.iter().map(observable).collect()
    }
}

/// The logistic loss needs the labels ±1, and no others.
pub fn check_two_classes(population: &Population) -> Result<(), Refusal> {
    let refuse = |key, found: String, remedy: &str| {
        let message = format!("the logistic loss needs two classes with the labels 1 and -1, but {found}");
        Err(Refusal::new(key, message, format!("{remedy}, or set `train.loss` to \"squared\"")))
    };
    if population.noise > 0.0 {
        return refuse("data.noise", format!("the labels have noise {}", population.noise), "remove the noise");
    }
    let labels = population.law.some_labels();
    let (key, remedy) = if population.target().is_some() {
        ("data.target", "take the target's `sign(…)`")
    } else {
        ("data.classes", "relabel the classes")
    };
    match labels.iter().find(|label| label.abs() != 1.0) {
        Some(label) => refuse(key, format!("one label is {label}"), remedy),
        None if !labels.contains(&-labels[0]) => refuse(key, format!("every label is {}", labels[0]), "add a class"),
        None => Ok(()),
    }
}
