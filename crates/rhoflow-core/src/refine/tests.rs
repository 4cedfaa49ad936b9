//! Refinement on a made-up problem, whose true curve is 1 and whose errors are known.

use super::*;
use crate::{Status, Stop};

/// Each axis has an error at level 0 that falls by a ratio, and each two add `interplay` times their product.
struct Known {
    axes: Vec<(Axis, f64, f64)>,
    interplay: f64,
    /// The first level of the degree that cannot be solved, and how that ends.
    breaks: Option<(i32, Stop)>,
    spare: f64,
}

const THREE_AXES: [(Axis, f64, f64); 3] =
    [(Axis::Time, 1e-4, 0.125), (Axis::Degree, 0.1, 0.3), (Axis::Start(2), -0.05, 0.5)];

impl Refinable for Known {
    type Kept = ();

    fn axes(&self) -> Vec<Axis> {
        self.axes.iter().map(|&(axis, ..)| axis).collect()
    }

    /// A curve with a hundred times the error of the last axis.
    fn goals(&self) -> Vec<Goal> {
        vec![Goal { tolerance: 1e-3, size: 1.0, spare: Some(self.spare) }]
    }

    fn is_rough(&self) -> bool {
        false
    }

    fn rough_start(&self) -> Option<Levels> {
        None
    }

    fn cost(&self, levels: &Levels) -> Option<f64> {
        Some(self.axes().into_iter().map(|axis| 1.5f64.powi(levels.of(axis))).product())
    }

    fn least_work(&self, _: &Levels) -> f64 {
        0.0
    }

    fn solve(&self, levels: &Levels, _: f64) -> Solution<()> {
        let errors: Vec<f64> =
            self.axes.iter().map(|&(axis, first, ratio)| first * ratio.powi(levels.of(axis))).collect();
        let sum: f64 = errors.iter().sum();
        let pairs = 0.5 * (sum * sum - errors.iter().map(|error| error * error).sum::<f64>());
        let stop = self.breaks.filter(|&(level, _)| levels.of(Axis::Degree) >= level).map(|(_, stop)| stop);
        let risk =
            (0..if stop.is_some() { 1 } else { 4 }).map(|t| 1.0 + f64::from(t) / 3.0 * (sum + self.interplay * pairs));
        Solution {
            curves: vec![risk.collect(), vec![100.0 * errors[errors.len() - 1]]],
            overfit: Vec::new(),
            stop,
            work: 1e8 * self.cost(levels).unwrap(),
            kept: Some(()),
        }
    }

    fn progress(&self, _: f64) {}
}

fn true_error(refined: &Refined) -> f64 {
    refined.risk.iter().map(|risk| (risk - 1.0).abs()).fold(0.0, f64::max)
}

#[test]
fn the_estimate_holds_and_the_tolerance_is_met() {
    for (interplay, allowed) in
        [0.0, 1.0, -8.0].into_iter().flat_map(|interplay| [1e-2, 1e-4, 1e-7].map(|allowed| (interplay, allowed)))
    {
        let (refined, _) =
            refine(&Known { axes: THREE_AXES.into(), interplay, breaks: None, spare: 0.0 }, allowed, 1e20);
        assert!(refined.status == Status::Ok && refined.error.peak() <= allowed);
        assert!(true_error(&refined) <= refined.error.peak(), "{interplay} {allowed}: {refined:?}");
    }
}

#[test]
fn axes_that_add_cost_far_less_than_one_solution_that_is_fine_on_all() {
    let problem = Known { axes: THREE_AXES.into(), interplay: 0.0, breaks: None, spare: 0.0 };
    let (refined, _) = refine(&problem, 1e-7, 1e20);
    assert!(refined.work < 0.5 * problem.solve(&refined.finest, 0.0).work, "{refined:?}");
    assert!(refined.finest.of(Axis::Start(2)) > refined.finest.of(Axis::Degree));
}

#[test]
fn a_small_budget_is_kept_and_the_slowest_axis_is_named() {
    let (refined, _) = refine(&Known { axes: THREE_AXES.into(), interplay: 0.0, breaks: None, spare: 0.0 }, 1e-9, 2e10);
    assert_eq!((refined.status, refined.worst.unwrap().0), (Status::Unconverged, Axis::Start(2)));
    assert!(refined.work <= 2e10 && true_error(&refined) <= refined.error.peak(), "{refined:?}");
}

#[test]
fn a_finer_solution_that_stops_loses_no_curve() {
    for (stop, status) in [(Stop::Diverged, Status::Unconverged), (Stop::Interrupted, Status::Interrupted)] {
        let (refined, _) =
            refine(&Known { axes: THREE_AXES.into(), interplay: 0.0, breaks: Some((4, stop)), spare: 0.0 }, 1e-9, 1e20);
        assert_eq!((refined.status, refined.risk.len()), (status, 4));
    }
}

#[test]
fn another_curve_has_its_own_estimate_and_is_refined_with_what_can_be_spared() {
    let [frugal, generous] = [0.0, 1e15].map(|spare| {
        let (refined, _) = refine(&Known { axes: THREE_AXES.into(), interplay: 0.0, breaks: None, spare }, 1e-2, 1e20);
        let Estimate { value, error, .. } = &refined.others[0];
        assert!(refined.status == Status::Ok && value[0].abs() <= error[0], "{refined:?}");
        error[0]
    });
    assert!(frugal > 0.1 && generous <= 5e-3, "{frugal} {generous}");
}
