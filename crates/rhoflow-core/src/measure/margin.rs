//! `margin`: the least margin on a training set of classes, over the mean of |θ|².

use super::observation::{Absent, Boxed, Estimated, Measure, Observation, Role, Setting};
use super::sampling::field_on;
use crate::model::{Decision, InputRule, Measured, best};
use crate::numerics::linalg::column_squares;
use crate::outcome::Fields;
use crate::potential::{Field, Potential};

struct Margin<'a> {
    setting: Setting<'a>,
    decision: Decision,
    field: Field,
}

pub fn measure(setting @ Setting { problem, .. }: Setting) -> Boxed {
    let set = problem.data.set().filter(|_| problem.recording.asks_for(Measured::Margin))?;
    let Some(decision) = problem.decision().filter(|_| setting.has_whole_neurons()) else {
        return Some(Box::new(Absent("There is no `margin` here: it needs classes, and training on a finite set.")));
    };
    Some(Box::new(Margin { setting, decision, field: field_on(problem, InputRule::of_samples(set.training.clone())) }))
}

impl Measure for Margin<'_> {
    fn record(&self, seen: &Observation, curves: &mut Fields) {
        let (samples, scores) = (&self.field.inputs().samples, self.field.predictions(self.setting.model(seen).view()));
        let margin = |(row, f): (usize, &[f64])| match self.decision {
            Decision::Threshold(middle) => (samples.label(row)[0] - middle).signum() * (f[0] - middle),
            Decision::Largest => {
                let own = best(samples.label(row));
                let others = f.iter().enumerate().filter(|&(class, _)| class != own);
                f[own] - others.map(|(_, &score)| score).fold(f64::NEG_INFINITY, f64::max)
            }
        };
        let least = scores.chunks(samples.outputs()).enumerate().map(margin).fold(f64::INFINITY, f64::min);
        let square = seen.law.mean(&column_squares(seen.law.theta.view()));
        curves.push(&["margin"], if square > 0.0 { least / square } else { 0.0 });
    }

    fn work(&self, count: usize) -> f64 {
        self.field.work(0, count)
    }

    fn estimated(&self) -> Vec<Estimated> {
        vec![Estimated::new(&["margin"], &["margin_error"], Role::Uncorrected)]
    }
}
