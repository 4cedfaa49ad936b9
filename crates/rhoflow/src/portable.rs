//! Experiments and records apart from any folder: as bytes, and a record's parts as records of their own.

use crate::sealed::{seal, unseal};
use crate::sweep::Swept;
use crate::{Encoding, Error, Experiment, Outcome, Record, SweepParts};
use rhoflow_core::outcome::{Arrays, Solver};

const REMEDY: &str = "read it with the version of rhoflow that wrote it, and save it as a folder";

impl Experiment {
    /// With the arrays that it holds. Files are only named.
    pub fn to_bytes(&self) -> Vec<u8> {
        seal(self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        unseal(bytes, "an experiment", REMEDY)
    }
}

impl Record {
    pub fn to_bytes(&self) -> Vec<u8> {
        let arrays: Vec<&Arrays> = self.outcome.runs.iter().map(|(_, run)| &run.arrays).collect();
        seal(&(&self.name, &self.settings, &self.outcome, arrays, &self.encoding, &self.sweep))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        #[derive(serde::Deserialize)]
        struct Stored(String, Experiment, Outcome, Vec<Arrays>, Option<Encoding>, #[serde(default)] Option<SweepParts>);
        let Stored(name, settings, mut outcome, arrays, encoding, sweep) = unseal(bytes, "a result", REMEDY)?;
        outcome.runs.iter_mut().zip(arrays).for_each(|((_, run), arrays)| run.arrays = arrays);
        Ok(Self { name, settings, outcome, encoding, sweep })
    }

    /// The run of `limit`, `sgd` or `flow` in a comparison.
    pub fn part(&self, solver: &str) -> Option<Self> {
        let solver = Solver::named(solver)?;
        Some(self.with(self.settings.clone(), Outcome::of_run(solver, self.outcome.run(solver)?.clone())))
    }

    /// One of a sweep's runs.
    pub fn member(&self, index: usize) -> Result<Option<Self>, Error> {
        let (Some(mut run), mut settings) = (Swept::run_in(&self.outcome, index), self.settings.clone()) else {
            return Ok(None);
        };
        for (key, value) in &run.settings {
            toml::Value::try_from(value).map_or(Ok(()), |value| settings.replace(key, value))?;
        }
        settings.replace("train.seed", run.seed as i64)?;
        run.data_seed.map_or(Ok(()), |seed| settings.replace("data.seed", seed as i64))?;
        let kept = self.sweep.iter().flat_map(|sweep| sweep.arrays.get(index)).flatten();
        run.result.runs.iter_mut().zip(kept).for_each(|((_, run), (_, arrays))| run.arrays = arrays.clone());
        if self.outcome.fields.number(&["at"]).is_some() {
            settings.replace("output.times", run.result.times().to_vec())?;
        }
        Ok(Some(self.with(settings, run.result)))
    }

    pub(crate) fn with(&self, settings: Experiment, outcome: Outcome) -> Self {
        Self { name: self.name.clone(), settings, outcome, encoding: self.encoding.clone(), sweep: None }
    }
}
