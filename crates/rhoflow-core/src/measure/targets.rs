//! `risks`: with a change of target, the risk under each one at every time.

use super::observation::{Boxed, Estimated, Measure, Observation, Role, Setting};
use super::risk::RiskEvaluator;
use crate::outcome::Fields;

const GROUPS: [&str; 2] = ["risks", "risks_error"];

struct Targets {
    names: Vec<String>,
    /// For SGD. A limit or a flow has a potential for each.
    evaluators: Vec<RiskEvaluator>,
}

pub fn measure(setting: Setting) -> Boxed {
    let stages = Some(setting.problem.targets()).filter(|stages| stages.len() > 1)?;
    let evaluator = |&stage: &usize| {
        let Setting { problem, summary, sources, budgets: [each, _], .. } = setting.of_stage(stage);
        RiskEvaluator::new(problem, summary, problem.data.training(), sources, each)
    };
    Some(Box::new(Targets {
        names: (1..=stages.len()).map(|number| format!("target{number}")).collect(),
        evaluators: stages.iter().filter(|_| setting.plan.is_none()).map(evaluator).collect(),
    }))
}

impl Measure for Targets {
    fn record(&self, seen: &Observation, curves: &mut Fields) {
        for (name, potential) in self.names.iter().zip(seen.path.iter().flat_map(|path| path.stepper.targets())) {
            curves.push(&[GROUPS[0], name], potential.risk(seen.sources().view()));
        }
        for (name, evaluator) in self.names.iter().zip(&self.evaluators) {
            let estimate = evaluator.estimate(seen.sources());
            GROUPS
                .into_iter()
                .zip([estimate.risk, estimate.error])
                .for_each(|(group, value)| curves.push(&[group, name], value));
        }
    }

    fn estimated(&self) -> Vec<Estimated> {
        self.names.iter().map(|name| Estimated::new(&[GROUPS[0], name], &[GROUPS[1], name], Role::Risk)).collect()
    }
}
