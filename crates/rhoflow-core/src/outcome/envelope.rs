//! The one form of every command's result, from which JSON, CSV, sweeps, Python and the report read.

use super::fields::{Field, Fields, convert};
use super::run::{Run, Solver};
use crate::numerics::curve::Curve;
use crate::{Note, Status};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};

/// Lists of numbers that are not functions of time.
const NOT_CURVES: [&str; 1] = ["check.errors"];

/// A command that is one run is written as that run. In any other, each run stands under its solver's name.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Fields")]
pub struct Outcome {
    pub command: String,
    pub status: Status,
    /// The limit comes first.
    pub runs: Vec<(Solver, Run)>,
    /// What the command adds to its runs, and its own notes.
    pub fields: Fields,
    pub notes: Vec<Note>,
    pub seconds: f64,
}

impl Outcome {
    pub fn of_run(solver: Solver, run: Run) -> Self {
        let (command, status, seconds) = (solver.name().to_owned(), run.status, run.seconds);
        Self { command, status, runs: vec![(solver, run)], fields: Fields::default(), notes: Vec::new(), seconds }
    }

    /// From any record with `status`, `notes` and `seconds`. Its runs come without their arrays.
    pub fn of(command: &str, record: &impl Serialize) -> Self {
        let mut fields = Fields::of(record);
        fields.0.insert("command".to_owned(), Field::Fact(command.into()));
        fields.try_into().expect("a result has a status, notes and seconds")
    }

    /// The record that it was made of, without arrays, if it is of this command.
    pub fn read<T: DeserializeOwned>(&self, command: &str) -> Option<T> {
        if self.command == command { convert(self).ok() } else { None }
    }

    pub fn run(&self, solver: Solver) -> Option<&Run> {
        self.runs.iter().find(|(own, _)| *own == solver).map(|(_, run)| run)
    }

    /// The risk that it is chiefly about: its own, or else that of its last run.
    pub fn risk(&self) -> Option<&Curve> {
        self.fields.curve(&["risk"]).or(self.runs.last().map(|(_, run)| &run.risk))
    }

    /// The path of a curve of its last run.
    pub fn path_of(&self, name: &str) -> String {
        let solver = self.runs.last().map(|(solver, _)| solver.name()).filter(|&solver| solver != self.command);
        solver.map_or(name.to_owned(), |solver| format!("{solver}.{name}"))
    }

    /// Each run's `crossing` that there is, with its path.
    pub fn crossings(&self) -> impl Iterator<Item = (String, f64)> {
        self.runs.iter().filter_map(|(solver, run)| {
            let path = if solver.name() == self.command { String::new() } else { format!("{}.", solver.name()) };
            Some((path + "crossing", run.measures.number(&["crossing"])?))
        })
    }

    /// The times of the part that got furthest. The others' are a prefix of them.
    pub fn times(&self) -> &[f64] {
        let own = self.fields.curve(&["t"]).map(|times| &times[..]);
        self.runs.iter().map(|(_, run)| &run.t[..]).chain(own).max_by_key(|times| times.len()).unwrap_or_default()
    }

    /// Each curve over time, with its path in `result.json`.
    pub fn curves(&self) -> Vec<(String, Curve)> {
        let is_curve = |path: &str| path != "t" && !path.ends_with(".t") && !NOT_CURVES.contains(&path);
        let mut all = self.as_written();
        let curves = all.curves_mut().into_iter().filter(|(path, curve)| is_curve(path) && !curve.is_empty());
        curves.map(|(path, curve)| (path, std::mem::take(curve))).collect()
    }

    /// Every note of its runs and its own, once.
    pub fn all_notes(&self) -> Vec<&Note> {
        let mut seen = std::collections::HashSet::new();
        self.runs.iter().flat_map(|(_, run)| &run.notes).chain(&self.notes).filter(|&note| seen.insert(note)).collect()
    }

    fn as_written(&self) -> Fields {
        let mut all = Fields::of(&serde_json::json!({ "command": self.command, "status": self.status }));
        if let Some(run) = Solver::named(&self.command).and_then(|solver| self.run(solver)) {
            all.0.extend(Fields::of(run).0);
            return all;
        }
        all.0.extend(self.fields.0.first().filter(|(name, _)| *name == "t").map(|(name, t)| (name.clone(), t.clone())));
        all.0.extend(self.runs.iter().map(|(solver, run)| (solver.name().to_owned(), Field::Group(Fields::of(run)))));
        all.0.extend(self.fields.0.clone());
        all.0.extend(Fields::of(&serde_json::json!({ "notes": self.notes, "seconds": self.seconds })).0);
        all
    }
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_written().serialize(serializer)
    }
}

impl TryFrom<Fields> for Outcome {
    type Error = serde_json::Error;

    fn try_from(mut fields: Fields) -> Result<Self, Self::Error> {
        fn take<T: DeserializeOwned>(fields: &mut Fields, name: &str) -> serde_json::Result<T> {
            convert(&fields.0.shift_remove(name))
        }
        // A file's stamp is not part of the result.
        fields.0.retain(|name, _| name != "format" && name != "version");
        let command: String = take(&mut fields, "command")?;
        if let Some(solver) = Solver::named(&command) {
            return Ok(Self::of_run(solver, convert(&fields)?));
        }
        let mut runs = Vec::new();
        for solver in Solver::ALL {
            runs.extend(take::<Option<Run>>(&mut fields, solver.name())?.map(|run| (solver, run)));
        }
        let (status, notes, seconds) =
            (take(&mut fields, "status")?, take(&mut fields, "notes")?, take(&mut fields, "seconds")?);
        Ok(Self { command, status, runs, fields, notes, seconds })
    }
}
