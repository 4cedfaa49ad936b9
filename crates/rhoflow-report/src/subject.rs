//! What a page is about.

use rhoflow_core::outcome::{Outcome, Run, Solver, Status};
use rhoflow_core::study::{Band, Comparison};

/// A solver's name in prose.
pub fn in_prose(solver: Solver) -> &'static str {
    match solver {
        Solver::Limit => "mean-field limit",
        Solver::Sgd => "SGD",
        Solver::Flow => "gradient flow",
    }
}

/// That of a run. A limit or a flow has a step only if it keeps its effect.
pub fn name_of(solver: Solver, run: &Run) -> &'static str {
    match (solver, run.step) {
        (Solver::Limit, Some(_)) => "limit with finite steps",
        (Solver::Flow, Some(_)) => "flow with finite steps",
        (Solver::Sgd, _) if run.method.contains("Adam") => "Adam",
        _ => in_prose(solver),
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Subject<'a>(pub &'a Outcome);

impl<'a> Subject<'a> {
    /// What was run, in words.
    pub fn topic(self) -> String {
        let mut names = Vec::from_iter(self.runs().into_iter().rev().map(|(solver, run)| name_of(solver, run)));
        names.splice(..0, (self.0.command == "forecast").then_some("a forecast of SGD"));
        names.join(" against the ")
    }

    /// The limit comes first.
    pub(crate) fn runs(self) -> Vec<(Solver, &'a Run)> {
        self.0.runs.iter().map(|(solver, run)| (*solver, run)).collect()
    }

    pub(crate) fn limit(self) -> Option<&'a Run> {
        self.0.run(Solver::Limit)
    }

    pub(crate) fn network(self) -> Option<(Solver, &'a Run)> {
        self.runs().into_iter().find(|(solver, _)| *solver != Solver::Limit)
    }

    pub(crate) fn comparison(self) -> Option<Comparison> {
        Comparison::gaps_in(self.0)
    }

    pub(crate) fn band(self) -> Option<Band> {
        Band::of(self.0).filter(|band| !band.t.is_empty())
    }

    pub(crate) fn status(self) -> Status {
        self.0.status
    }
}
