//! The axis of time, linear or logarithmic as the times are spaced.

use crate::Subject;
use crate::chart::{Axis, Label};

pub const TIME: &str = "time $t$";

pub fn time_axis(subject: Subject) -> Axis {
    axis_of_times(subject.runs().into_iter().map(|(_, run)| &run.t[..])).marking(stages(subject))
}

/// Where each stage but the first begins.
pub fn stages(subject: Subject) -> Vec<(f64, Label)> {
    let stages = subject.runs().first().map_or(&[][..], |(_, run)| &run.stages);
    stages.iter().zip(1..).skip(1).map(|(stage, number)| (stage.begins, format!("stage {number}").into())).collect()
}

pub fn axis_of_times<'a>(times: impl IntoIterator<Item = &'a [f64]>) -> Axis {
    if times.into_iter().max_by_key(|times| times.len()).is_some_and(is_log_spaced) {
        Axis::log(TIME).tight()
    } else {
        Axis::linear(TIME).holding(0.0).tight()
    }
}

/// Whether the middle one of the positive times is nearer to the geometric mean of their ends than to the plain mean.
fn is_log_spaced(times: &[f64]) -> bool {
    let positive = &times[times.partition_point(|&t| t <= 0.0)..];
    let [first, _, .., last] = *positive else { return false };
    let middle = (positive[(positive.len() - 1) / 2] * positive[positive.len() / 2]).sqrt();
    last >= 20.0 * first && middle < ((first * last).sqrt() + (first + last) / 2.0) / 2.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_geometric_times_from_even_ones() {
        let from_zero = |count: i32, time: fn(f64) -> f64| -> Vec<f64> {
            [0.0].into_iter().chain((1..=count).map(|index| time(index.into()))).collect()
        };
        assert!(is_log_spaced(&from_zero(100, |i| 1.04f64.powf(i))));
        assert!(is_log_spaced(&[0.0, 0.1, 1.0, 10.0]));
        assert!((0..200).all(|count| !is_log_spaced(&from_zero(count, |i| 0.2 * i))));
    }
}
