//! When the risk of SGD first falls to a level.

use super::evaluators::Evaluators;
use super::training::Training;
use crate::Monitor;
use crate::numerics::parallel::SECOND;

/// The work of one look at the risk, and how many looks are allowed beyond those that the steps pay for.
const LOOK: f64 = 0.02 * SECOND;
const FREE_LOOKS: f64 = 300.0;
/// From one look to the next the risk should cover this share of its way to the level, and the steps grow by this share at most.
const APPROACH: f64 = 0.2;
const GROWTH: f64 = 0.05;
/// A risk of so many times the scale has blown up.
const HOPELESS: f64 = 1e12;

/// The step at which the risk is first seen at `level`, and the first at which it may have been. The looks crowd as the risk
/// comes near, and do not depend on the output times.
pub fn first_passage(training: &Training, level: f64, monitor: &dyn Monitor) -> Option<[u64; 2]> {
    let (evaluators, problem) = (Evaluators::new(training, LOOK), training.problem);
    let (level, start) = (level / problem.data.label_unit().powi(2), training.start());
    let look_work = evaluators.at(0).work(start.count());
    let paid_stride = (look_work / training.step_work()).ceil();
    let ends = Vec::from_iter(problem.in_stages()[1..].iter().map(|next| next.before.steps).chain([training.total]));
    training.with_trainer(&start, None, monitor, |trainer| {
        let (mut steps, mut stride, mut looks) = (0, 1, 0.0);
        let (mut before, mut earliest) = (None::<f64>, None);
        loop {
            monitor.progress("crossing", steps as f64 / training.total.max(1) as f64);
            let iterate = training.reach(trainer, steps, monitor).filter(|iterate| iterate.steps == steps)?;
            let estimate = evaluators.estimate(steps, &iterate.neurons);
            let (above, change) = (estimate.risk - level, before.map_or(0.0, |before| (before - estimate.risk).abs()));
            let unseen = if stride > 1 { change } else { 0.0 };
            if above <= estimate.error + unseen {
                earliest.get_or_insert(steps.saturating_sub(stride - 1));
            }
            if above <= 0.0 {
                return earliest.map(|earliest| [steps, earliest]);
            }
            let end = ends.iter().find(|&&end| end > steps).filter(|_| above < HOPELESS * training.summary.scale)?;
            let wanted = (APPROACH * above / change).min(2.0) * stride as f64;
            let least = if looks < FREE_LOOKS + steps as f64 / paid_stride { 1.0 } else { paid_stride };
            stride = (wanted.min(GROWTH * steps as f64).max(least) as u64).min(end - steps);
            (steps, looks, before) = (steps + stride, looks + 1.0, Some(estimate.risk));
        }
    })
}
