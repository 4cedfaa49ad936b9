//! `observables`: the mean over the neurons of each test function.

use super::observation::{Boxed, Estimated, Measure, Observation, Role, Setting};
use crate::numerics::expr::Tape;
use crate::outcome::Fields;

struct Observables<'a> {
    names: Vec<&'a str>,
    tape: Tape,
}

pub fn measure(Setting { problem, .. }: Setting) -> Boxed {
    let mut sorted: Vec<_> = problem.observables.iter().map(|(name, function)| (&**name, function)).collect();
    sorted.sort_by_key(|&(name, _)| name);
    let (names, functions): (_, Vec<_>) = sorted.into_iter().unzip();
    Some(Box::new(Observables { names, tape: Tape::new(problem.space().rows(), &functions) }))
}

impl Measure for Observables<'_> {
    fn record(&self, seen: &Observation, curves: &mut Fields) {
        for (name, values) in self.names.iter().zip(self.tape.over_columns(&seen.reduced.theta)) {
            curves.push(&["observables", name, "mean"], seen.reduced.mean(&values));
        }
    }

    fn estimated(&self) -> Vec<Estimated> {
        let of = |name: &&str| {
            Estimated::new(&["observables", name, "mean"], &["observables", name, "mean_error"], Role::Asked)
        };
        self.names.iter().map(of).collect()
    }
}
