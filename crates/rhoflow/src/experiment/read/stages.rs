//! `train.stages`.

use super::reader::Reader;
use crate::Command;
use crate::experiment::fault::Fault;
use rhoflow_core::Monitor;
use rhoflow_core::model::{Data, Optimizer, Problem, Stage};

const MOST_STAGES: usize = 256;

impl Reader {
    /// 0 without the key.
    pub(super) fn count_stages(&self) -> Result<usize, Fault> {
        let Some(field) = self.get("train.stages") else { return Ok(0) };
        if !field.value.is_array() {
            return Err(field.is_not("a list of tables", "begin each stage with `[[train.stages]]`"));
        }
        Ok(field.list(1..=MOST_STAGES, |stage| stage.entries("{ time = 5, rate = { a = 0 } }"))?.len())
    }

    /// The key of each stage's target: its own, or the latest before it. Targets that are written alike are one.
    fn target_of_each(&self) -> Result<Vec<String>, Fault> {
        let (mut keys, of_data) = (Vec::<String>::new(), "data.target".to_owned());
        for stage in 0..self.count_stages()?.max(1) {
            let own = format!("train.stages.{stage}.target");
            let stated = |key: &String| self.get(key).map(|field| field.value);
            let key = match stated(&own) {
                None => keys.last().cloned().unwrap_or(of_data.clone()),
                // A teacher's file is known by its key alone, once it is in memory.
                Some(value) if value.is_table() => own,
                value => keys.iter().chain([&of_data]).find(|key| stated(key) == value).cloned().unwrap_or(own),
            };
            keys.push(key);
        }
        Ok(keys)
    }

    /// Those keys, once each.
    pub(super) fn target_keys(&self) -> Result<Vec<String>, Fault> {
        let (mut keys, mut seen) = (self.target_of_each()?, std::collections::HashSet::new());
        keys.retain(|key| seen.insert(key.clone()));
        if !seen.contains("data.target") {
            self.forbid(
                &["data.target"],
                "is never trained on, since the first stage has its own",
                "remove one of them",
            )?;
        }
        Ok(keys)
    }

    /// Refuses a stage's target, for data whose labels come from elsewhere.
    pub(super) fn forbid_targets(&self) -> Result<(), Fault> {
        let keys = self.target_of_each()?;
        let own = Vec::from_iter(keys.iter().map(String::as_str).filter(|&key| key != "data.target"));
        self.forbid(&own, "applies only to data whose labels come from a target", "remove it")
    }

    /// The whole problem, given the data under each target.
    pub(super) fn stages(
        &mut self,
        sources: &[Data],
        command: Command,
        monitor: &dyn Monitor,
    ) -> Result<Problem, Fault> {
        let (keys, mut stages, mut whole) = (self.target_keys()?, Vec::new(), None::<Problem>);
        for (index, key) in self.target_of_each()?.iter().enumerate() {
            self.stage = Some(index);
            let target = keys.iter().position(|known| known == key).expect("each is listed");
            let own = self
                .run(sources[target].clone(), whole.as_ref(), command, monitor)
                .map_err(|fault| self.locate(fault))?;
            stages.push(Stage::of(&own, target));
            whole = Some(own.with_stages(stages.clone()));
        }
        self.stage = None;
        let whole = whole.expect("there is a stage");
        if !whole.ever(Optimizer::is_adam) {
            self.forbid_adam_keys()?;
        }
        Ok(whole)
    }
}
