//! `train.loss`.

use super::reader::Reader;
use crate::experiment::fault::Fault;
use crate::experiment::field::Field;
use rhoflow_core::Refusal;
use rhoflow_core::model::{Data, Loss, LossFunction, Optimizer, Population};
use rhoflow_core::numerics::expr::Expr;

const NAMED: [(&str, Loss); 4] = [
    ("squared", Loss::Squared),
    ("logistic", Loss::Logistic),
    ("cross-entropy", Loss::CrossEntropy),
    ("hinge", Loss::Hinge),
];

impl Field {
    /// `None` if it is a word, as a name is.
    fn loss_expression(&self) -> Result<Option<Expr>, Fault> {
        let is_word =
            |text: &str| text.len() > "y-f".len() && text.chars().all(|c| c.is_alphabetic() || "-_".contains(c));
        (!self.value.as_str().is_some_and(is_word)).then(|| self.expression(&["y", "f"])).transpose()
    }
}

fn unnamed(function: &Expr) -> Result<Loss, Refusal> {
    Ok(Loss::Expression(LossFunction::new(function)?.into()))
}

impl Reader {
    /// An expression that spells out a named loss is that loss.
    pub(super) fn chosen_loss(&self) -> Result<Option<Loss>, Fault> {
        let Some(field) = self.get("train.loss") else { return Ok(None) };
        Ok(Some(match field.loss_expression()? {
            Some(function) => Loss::spelt_by(&function).map_or_else(|| unnamed(&function), Ok)?,
            None => field.choice(&NAMED.each_ref().map(|(name, loss)| (*name, loss)))?.clone(),
        }))
    }

    /// The same, once it is known to suit the labels and the other settings.
    pub(super) fn loss(&mut self, data: &Data, optimizer: &Optimizer) -> Result<Loss, Fault> {
        let (field, chosen) = (self.or("train.loss", "squared"), self.chosen_loss()?.unwrap_or_default());
        let loss = match (check_labels(data, &chosen), field.loss_expression()?) {
            (Ok(()), _) => chosen,
            // What is spelt out has a meaning for any labels.
            (Err(_), Some(function)) => unnamed(&function)?,
            (Err(refusal), None) => return Err(refusal.into()),
        };
        let is_scaled =
            self.encoding.as_ref().is_some_and(|encoding| (encoding.label.mean, encoding.label.scale) != (0.0, 1.0));
        if loss != Loss::Squared && is_scaled {
            let remedy = "state it in `[train]`, and \"squared\" in the other stages";
            return Err(field.fault("the labels are standardised for the squared loss of `[train]`", remedy));
        }
        if loss != Loss::Squared && optimizer.is_a_optimal {
            let message = "the best a is solved for under the squared loss alone";
            return Err(Refusal::new("train.rate.a", message, "give a finite rate, or `loss = \"squared\"`").into());
        }
        let grid = || (-12..=12).map(|step| f64::from(step) / 2.0);
        if grid().any(|y| grid().any(|f| loss.value(y, f) < 0.0)) {
            let message = "has no meaning for a loss that can be negative";
            self.forbid(&["solver.relative_tolerance"], message, "remove it")?;
        }
        Ok(loss)
    }
}

/// Refuses labels that the loss has no meaning for.
fn check_labels(data: &Data, loss: &Loss) -> Result<(), Refusal> {
    let refuse = |message: String, remedy: &str| Err(Refusal::new("train.loss", message, remedy));
    let name = if *loss == Loss::Hinge { "hinge" } else { "logistic" };
    match (loss, data.outputs()) {
        (Loss::Squared | Loss::Expression(_), _) => Ok(()),
        (Loss::Logistic | Loss::Hinge, 1) => check_two_classes(data, name),
        (Loss::Logistic | Loss::Hinge, outputs) => refuse(
            format!("the {name} loss serves one output, and there are {outputs}"),
            "write \"cross-entropy\", \"squared\", or an expression, which is summed over them",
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

/// A loss of the margin needs the labels ±1, and no others.
fn check_two_classes(data: &Data, name: &str) -> Result<(), Refusal> {
    let refuse = |key, found: String, remedy: &str| {
        let message = format!("the {name} loss needs two classes with the labels 1 and -1, but {found}");
        Err(Refusal::new(key, message, format!("{remedy}, or set `train.loss` to \"squared\"")))
    };
    let Some(population) = data.population() else {
        let stray = data.set().and_then(|set| set.training.y.iter().find(|label| label.abs() != 1.0));
        return stray
            .map_or(Ok(()), |label| refuse("train.loss", format!("one label is {label}"), "state it in `[train]`"));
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
