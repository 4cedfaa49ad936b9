//! `test_risk`, its error and `test_classification_error`: on what a finite training set is tested on.

use super::observation::{Boxed, Measure, Observation, Setting};
use super::risk::RiskEvaluator;
use crate::model::Source;
use crate::outcome::Fields;

const RISKS: [&str; 2] = ["test_risk", "test_risk_error"];

struct TestRisk<'a> {
    setting: Setting<'a>,
    source: Source<'a>,
    evaluator: RiskEvaluator,
}

pub fn measure(setting: Setting) -> Boxed {
    let source = setting.problem.data.test().filter(|_| setting.trains_on_set())?;
    let evaluator = RiskEvaluator::new(setting.problem, setting.summary, source, setting.sources, setting.budgets[0]);
    Some(Box::new(TestRisk { setting, source, evaluator }))
}

impl Measure for TestRisk<'_> {
    fn record(&self, seen: &Observation, curves: &mut Fields) {
        let Setting { problem, summary, sources, budgets: [each, last], .. } = self.setting;
        let can_gain = seen.is_last && last > each && !self.evaluator.is_exact();
        let finer = can_gain.then(|| RiskEvaluator::new(problem, summary, self.source, sources, last));
        let estimate = finer.as_ref().unwrap_or(&self.evaluator).estimate(seen.law);
        RISKS.into_iter().zip([estimate.risk, estimate.error]).for_each(|(name, value)| curves.push(&[name], value));
        estimate.classification_error.into_iter().for_each(|error| curves.push(&["test_classification_error"], error));
    }

    fn risks(&self) -> &[&str] {
        &RISKS
    }
}
