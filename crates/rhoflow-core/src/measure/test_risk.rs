//! `test_risk`, its error and `test_classification_error`: on what a finite training set is tested on.

use super::observation::{Boxed, Estimated, Measure, Observation, Role, Setting};
use super::risk::RiskEvaluator;
use crate::model::Source;
use crate::numerics::memo::Memo;
use crate::outcome::Fields;
use crate::potential::Misses;
use std::sync::Arc;

const RISKS: [&str; 2] = ["test_risk", "test_risk_error"];

/// An exact estimate is allowed this many budgets.
const MOST_BUDGETS: f64 = 4.0;

struct TestRisk<'a> {
    setting: Setting<'a>,
    source: Source<'a>,
    evaluator: Arc<RiskEvaluator>,
    /// By their width: those for more neurons than that was made for, which might take it far too long.
    wider: Memo<usize, Arc<RiskEvaluator>>,
}

pub fn measure(setting: Setting) -> Boxed {
    let source = setting.problem.data.test().filter(|_| setting.trains_on_set())?;
    let evaluator = RiskEvaluator::new(setting.problem, setting.summary, source, setting.sources, setting.budgets[0]);
    Some(Box::new(TestRisk { setting, source, evaluator: evaluator.into(), wider: Memo::default() }))
}

impl Measure for TestRisk<'_> {
    fn record(&self, seen: &Observation, curves: &mut Fields) {
        let Setting { problem, summary, sources, budgets: [each, last], .. } = self.setting;
        let (width, new) = (sources.max(seen.law.count()), |width, budget| {
            Arc::new(RiskEvaluator::new(problem, summary, self.source, width, budget))
        });
        let evaluator = if seen.is_last && last > each && !self.evaluator.is_exact() {
            new(width, last)
        } else if width > sources {
            self.wider.get(&width, || new(width, each))
        } else {
            self.evaluator.clone()
        };
        let estimate = evaluator.estimate(seen.sources());
        RISKS.into_iter().zip([estimate.risk, estimate.error]).for_each(|(name, value)| curves.push(&[name], value));
        if let Some(Misses { share, sampling_error, .. }) = estimate.misses {
            curves.push(&["test_classification_error"], share);
            self.setting.plan.iter().for_each(|_| curves.push(&["test_classification_uncertainty"], sampling_error));
        }
    }

    fn estimated(&self) -> Vec<Estimated> {
        let classes =
            Estimated::new(&["test_classification_error"], &["test_classification_uncertainty"], Role::Uncorrected);
        [Estimated::new(&RISKS[..1], &RISKS[1..], Role::Risk)]
            .into_iter()
            .chain(self.setting.problem.decision().map(|_| classes))
            .collect()
    }

    fn work(&self, count: usize) -> f64 {
        self.evaluator.work(count).min(MOST_BUDGETS * self.setting.budgets[0])
    }

    fn risks(&self) -> &[&str] {
        &RISKS
    }
}
