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
    pub(super) fn optimizer(&mut self, layout: Layout, bias: bool) -> Result<Optimizer, Fault> {
        self.or("train.rate", Table::new()).entries("{ a = 0, w = 1 }; the step is `train.step`")?;
        let mut rate = |layer: &str| self.or(&format!("train.rate.{layer}"), 1).non_negative();
        let rates = Rates { a: rate("a")?, b: rate("b")? * f64::from(bias), w: rate("w")? };
        Ok(Optimizer {
            weight_decay: self.or("train.weight_decay", 0).non_negative()?,
            sphere: self.or("train.sphere", false).flag()?,
            ..Optimizer::new(layout, rates).with_update(self.update()?)
        })
    }

    fn update(&mut self) -> Result<Update, Fault> {
        let share = |field: &Field| match field.non_negative()? {
            beta if beta < 1.0 => Ok(beta),
            _ => Err(field.is_not("below 1", "write it like 0.9")),
        };
        let is_adam =
            self.get("train.optimizer").map_or(Ok(false), |field| field.choice(&[("sgd", false), ("adam", true)]))?;
        let momentum = self.get("train.momentum").map_or(Ok(0.0), |field| share(&field))?;
        let update = if is_adam {
            if momentum > 0.0 {
                self.forbid(&["train.momentum"], "does not apply to Adam", "give it as the first of `train.betas`")?;
            }
            let betas = self.or("train.betas", vec![0.9, 0.999]).list(2..=2, share)?;
            Update::Adam(Adam { betas: [betas[0], betas[1]], epsilon: self.or("train.epsilon", 1e-8).positive()? })
        } else {
            let remedy = "set that, or remove it";
            self.forbid(&["train.betas", "train.epsilon"], "applies only to `optimizer = \"adam\"`", remedy)?;
            if momentum > 0.0 { Update::Momentum(momentum) } else { Update::Plain }
        };
        if update != Update::Plain && self.temperature()?.is_some() {
            let message = format!("its noise is that of plain steps, and has no Gibbs law under {}", update.name());
            self.forbid(&["train.temperature"], &message, "remove it, or use plain SGD")?;
        }
        Ok(update)
    }

    pub(super) fn chosen_loss(&self) -> Result<Option<Loss>, Fault> {
        let losses = [("squared", Loss::Squared), ("logistic", Loss::Logistic), ("cross-entropy", Loss::CrossEntropy)];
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

/// Refuses labels that the loss has no meaning for.
pub fn check_labels(data: &Data, loss: Loss) -> Result<(), Refusal> {
    let refuse = |message: String, remedy: &str| Err(Refusal::new("train.loss", message, remedy));
    match (loss, data.outputs()) {
        (Loss::Squared, _) => Ok(()),
        (Loss::Logistic, 1) => data.population().map_or(Ok(()), check_two_classes),
        (Loss::Logistic, outputs) => refuse(
            format!("the logistic loss serves one output, and there are {outputs}"),
            "write \"cross-entropy\" or \"squared\"",
        ),
        (Loss::CrossEntropy, 1) => refuse(
            "the cross-entropy needs an output for each class, and the target has one".into(),
            "give a list of probabilities, or write \"logistic\"",
        ),
        (Loss::CrossEntropy, _) if data.population().is_some_and(|population| population.noise > 0.0) => {
            refuse("the cross-entropy needs probabilities, which noise would spoil".into(), "remove `data.noise`")
        }
        (Loss::CrossEntropy, outputs) => {
            let of_set = || data.set().map(|set| set.training.y.clone());
            let labels = data.population().map(Population::some_labels).or_else(of_set).unwrap_or_default();
            let is_law =
                |label: &&[f64]| label.iter().all(|&y| y >= 0.0) && (label.iter().sum::<f64>() - 1.0).abs() < 1e-6;
            labels.chunks(outputs).find(|label| !is_law(label)).map_or(Ok(()), |label| {
                let message = format!(
                    "the cross-entropy needs probabilities that sum to 1, but a label begins {:?}",
                    &label[..2]
                );
                refuse(message, "write \"squared\"")
            })
        }
    }
}

/// The logistic loss needs the labels ±1, and no others.
fn check_two_classes(population: &Population) -> Result<(), Refusal> {
    let refuse = |key, found: String, remedy: &str| {
        let message = format!("the logistic loss needs two classes with the labels 1 and -1, but {found}");
        Err(Refusal::new(key, message, format!("{remedy}, or set `train.loss` to \"squared\"")))
    };
    if population.noise > 0.0 {
        return refuse("data.noise", format!("the labels have noise {}", population.noise), "remove the noise");
    }
    let labels = population.some_labels();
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
