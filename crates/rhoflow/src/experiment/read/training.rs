//! `[train]` but for its length, `[solver]`, and `output.observe`.

use super::reader::{MOST, Reader};
use crate::experiment::fault::Fault;
use crate::experiment::field::Field;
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
    pub(super) fn is_set(&self, key: &str) -> Result<bool, Fault> {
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
        let [a, b, w] = ["a", "b", "w"].map(|layer| self.or(&format!("train.rate.{layer}"), 1));
        if let Some(layer) = [&b, &w].into_iter().find(|layer| layer.is_infinite()) {
            return Err(layer.is_not("finite", "only a has an optimum that can be solved for"));
        }
        let is_a_optimal = a.is_infinite();
        let a = if is_a_optimal { 0.0 } else { a.non_negative()? };
        let rates = Rates { a, b: b.non_negative()? * f64::from(bias), w: w.non_negative()? };
        Ok(Optimizer {
            is_a_optimal,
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
            let betas = self.or_in_stage("train.betas", vec![0.9, 0.999]).list(2..=2, share)?;
            Update::Adam(Adam {
                betas: [betas[0], betas[1]],
                epsilon: self.or_in_stage("train.epsilon", 1e-8).positive()?,
            })
        } else {
            self.forbid_adam_keys()?;
            if momentum > 0.0 { Update::Momentum(momentum) } else { Update::Plain }
        };
        if update != Update::Plain && self.temperature()?.is_some() {
            let message = format!("its noise is that of plain steps, and has no Gibbs law under {}", update.name());
            return Err(Fault::at_name(&self.or("train.temperature", 0).key, message, "remove it, or use plain SGD"));
        }
        Ok(update)
    }

    pub(super) fn forbid_adam_keys(&self) -> Result<(), Fault> {
        self.forbid(
            &["train.betas", "train.epsilon"],
            "applies only to `optimizer = \"adam\"`",
            "set that, or remove it",
        )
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
