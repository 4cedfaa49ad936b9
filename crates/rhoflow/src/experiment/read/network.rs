//! `[network]` and `[init]`.

use super::reader::{MOST, Reader, check_columns};
use crate::arrays::Arrays;
use crate::experiment::fault::Fault;
use crate::experiment::field::Field;
use rhoflow_core::Refusal;
use rhoflow_core::model::{Activation, Dim, Init, InitLaws, Layout, ScalarLaw, WeightLaw};
use std::sync::Arc;
use toml::{Value, toml};

/// The longest list of `values`.
const MOST_VALUES: usize = 10_000;

impl Reader {
    pub(super) fn activation(&mut self, key: &str, default: Value) -> Result<Activation, Fault> {
        let field = self.or(key, default);
        Activation::new(&field.function()?).map_err(|refusal| field.fault(refusal.message, refusal.remedy))
    }

    pub(super) fn init(&mut self, dim: Dim, layout: Layout) -> Result<Init, Fault> {
        let Some(network) = self.arrays("init.from", Arrays::network)? else {
            return self.laws(layout).map(Init::Laws);
        };
        let laws = ["init.a", "init.b", "init.w", "init.paired", "network.width"];
        let remedy = "remove it from the file, or with `--unset KEY`";
        self.forbid(&laws, "cannot stand beside `init.from`, which gives the neurons", remedy)?;
        if dim == Dim::Infinite {
            let remedy = format!("set `data.dim` to {}", network.w.ncols());
            return Err(Refusal::new("init.from", "given neurons have a finite dimension, not inf", remedy).into());
        }
        if self.encoding.is_some() && dim != Dim::Finite(network.w.ncols()) {
            let message = format!("`w` has {} columns, but the data has {} inputs", network.w.ncols(), dim.value());
            return Err(
                Refusal::new("init.from", message, "give `w` a column for each input, or set `data.columns`").into()
            );
        }
        if network.layout() != layout {
            let message = format!("`a` has {} outputs, but the labels have {}", network.a.ncols(), layout.outputs());
            return Err(Refusal::new("init.from", message, "give `a` the shape (neurons, outputs)").into());
        }
        check_columns("init.from", "`w`", network.w.dim(), dim)?;
        Ok(Init::Given(Arc::new(network)))
    }

    fn laws(&mut self, layout: Layout) -> Result<InitLaws, Fault> {
        let (width, paired) = (self.or("network.width", 1000), self.or("init.paired", false).flag()?);
        if paired && width.count(MOST)? % 2 == 1 {
            return Err(width.is_not("even, since `init.paired` makes pairs of neurons", "add a neuron"));
        }
        if self.encoding.is_some() {
            self.or("init.b", toml! { normal = 1 });
        }
        Ok(InitLaws {
            width: width.count(MOST)?,
            layout,
            a: self.or("init.a", toml! { uniform = [-1, 1] }).scalar_law()?,
            b: self.get("init.b").map(|b| b.scalar_law()).transpose()?,
            w: self.or("init.w", toml! { normal = 1 }).weight_law()?,
            paired,
        })
    }
}

impl Field {
    /// The one entry of a table such as `{ normal = 1 }`.
    fn law(&self, forms: &str) -> Result<Field, Fault> {
        self.entries(forms)?.pop().ok_or_else(|| self.fault("names no law", format!("write it like {forms}")))
    }

    fn scalar_law(&self) -> Result<ScalarLaw, Fault> {
        if self.value.is_integer() || self.value.is_float() {
            return Ok(ScalarLaw::Values(vec![self.number()?]));
        }
        let law = self.law("{ normal = 1 }, { uniform = [-1, 1] } or { values = [-1, 1] }, or give a number")?;
        match law.key.name() {
            "normal" => law.non_negative().map(ScalarLaw::Normal),
            "values" => law.list(1..=MOST_VALUES, Field::number).map(ScalarLaw::Values),
            _ => match law.list(2..=2, Field::number)?[..] {
                [low, high] if low <= high => Ok(ScalarLaw::Uniform(low, high)),
                _ => Err(law.is_not("[low, high]", "swap the two")),
            },
        }
    }

    fn weight_law(&self) -> Result<WeightLaw, Fault> {
        let law = self.law("{ normal = 1 } or { sphere = 1 }")?;
        law.non_negative().map(if law.key.name() == "normal" { WeightLaw::Normal } else { WeightLaw::Sphere })
    }
}
