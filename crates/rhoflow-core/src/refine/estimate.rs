//! A curve and its error, from the solutions of a design.

use super::design::Line;
use super::levels::{Axis, Levels};
use super::policy;
use super::search::{RISK, Refinable, Search};
use crate::numerics::curve::Curve;

impl<P: Refinable> Search<'_, P> {
    /// What taking `axis` from level `low` to `high` changes, the rest being at `anchor`.
    fn change(&self, anchor: &Levels, axis: Axis, low: i32, high: i32) -> Option<Vec<f64>> {
        self.change_in(self.curve, anchor, axis, [low, high])
    }

    fn change_in(&self, curve: usize, anchor: &Levels, axis: Axis, levels: [i32; 2]) -> Option<Vec<f64>> {
        let [low, high] = levels.map(|level| self.solved.get(&anchor.with(axis, level)));
        Some(high?.curves[curve].iter().zip(&low?.curves[curve]).map(|(high, low)| high - low).collect())
    }

    fn at(&self, levels: &Levels) -> &[f64] {
        &self.solved[levels].curves[self.curve]
    }

    /// The size of what `axis` adds above a `level`. Across levels that were skipped it is taken to fall geometrically.
    pub(super) fn correction(&self, axis: Axis, level: i32) -> f64 {
        let (anchor, end) = (&self.design.anchor, self.design.end(axis));
        let known = |level: i32| Some((level, largest(&self.change(anchor, axis, level, end)?)));
        match ((anchor.of(axis)..=level.min(end)).rev().find_map(known), (level..end).find_map(known)) {
            (Some((low, below)), Some((high, above))) if low < high && below > 0.0 => {
                below * (above / below).powf(f64::from(level - low) / f64::from(high - low))
            }
            (below, _) => below.map_or(0.0, |(_, size)| size),
        }
    }

    pub(super) fn whole_correction(&self, axis: Axis) -> f64 {
        self.correction(axis, self.design.anchor.of(axis))
    }

    /// The sum of the deep axes' corrections: how far the anchor is from the estimate.
    pub(super) fn way_left(&self) -> f64 {
        self.design
            .axes()
            .filter(|&axis| axis != Axis::Time && self.design.is_deep(axis))
            .map(|axis| self.whole_correction(axis))
            .sum()
    }

    /// How many times larger an axis' error may be than it looks from these `levels`; `None` if they are too far off to tell.
    pub(super) fn safety_factor(&self, levels: &Levels) -> Option<f64> {
        Some(self.distance(levels)).filter(|&distance| distance <= policy::LIKENESS).map(safety_at)
    }

    /// How far the risk at some levels is from the estimate, as a share of it.
    fn distance(&self, levels: &Levels) -> f64 {
        let risk = self.combined(RISK, |axis| self.design.end(axis));
        let errors: Vec<f64> = risk.iter().zip(&self.solved[levels].curves[RISK]).map(|(x, y)| x - y).collect();
        largest(&errors) / largest(&risk).max(f64::MIN_POSITIVE)
    }

    /// How fast the changes fall along the lines of the present anchor.
    pub(super) fn falls_seen(&self) -> Vec<((usize, Axis, i32), f64)> {
        let anchor = &self.design.anchor;
        let size = |curve, axis, level| Some(largest(&self.change_in(curve, anchor, axis, [level - 1, level])?));
        let levels = |axis| (anchor.of(axis) + 2..=self.design.end(axis)).map(move |level| (axis, level));
        let of_curve = |curve| self.design.axes().flat_map(levels).map(move |(axis, level)| (curve, axis, level));
        let fall = |key @ (curve, axis, level)| Some((key, size(curve, axis, level)? / size(curve, axis, level - 1)?));
        (0..self.solved[anchor].curves.len()).flat_map(of_curve).filter_map(fall).collect()
    }

    /// The error at the top of a line, as seen from its own anchor.
    fn last_error(&self, axis: Axis) -> Vec<f64> {
        let line = &self.design.lines[&axis];
        let [last, before] =
            [line.top, line.top - 1].map(|level| self.change(&line.from, axis, level - 1, level).unwrap_or_default());
        if axis.is_random() {
            let top = self
                .solved
                .get(&line.from.with(axis, line.top))
                .filter(|_| axis == Axis::Samples && self.curve == RISK);
            let overfit = top.into_iter().flat_map(|top| &top.overfit).chain(std::iter::repeat(&0.0));
            let size = |((last, before), overfit): ((&f64, f64), &f64)| {
                (policy::LEFT_OF_RANDOM * last.abs().max(policy::RANDOM_FALL * before.abs())).max(*overfit)
            };
            return last.iter().zip(before).zip(overfit).map(size).collect();
        }
        // Where the changes fall fast, a small part of the last is left; where slowly, the rest of their series.
        let fall = |level| self.falls.get(&(self.curve, axis, level));
        let remembered = fall(line.top).filter(|_| before.is_empty()).map(|fall| policy::REMEMBERED_FALL * fall);
        let is_erratic = self.problem.is_rough() && axis != Axis::Time;
        let least = if is_erratic { policy::LEFT_IF_ROUGH } else { policy::LEFT_OF_LAST.0 };
        let part = match remembered.unwrap_or(largest(&last) / largest(&before)) {
            ratio @ ..1.0 => {
                let left = (policy::FAST_FALL * ratio.sqrt()).max(policy::SLOW_FALL * ratio / (1.0 - ratio));
                left.clamp(least, policy::LEFT_OF_LAST.1)
            }
            _ if axis == Axis::Time && before.is_empty() => policy::LEFT_UNSEEN_IN_TIME,
            _ => policy::LEFT_UNSEEN,
        };
        let floor = fall(line.top - 1).map_or(0.0, |fall| policy::FLOOR_AFTER_SLOW_FALL * fall.min(1.0).powi(2));
        let floor = floor.max(axis.fastest_fall());
        let earlier = before.into_iter().chain(std::iter::repeat(0.0));
        last.into_iter().zip(earlier).map(|(last, earlier)| (part * last.abs()).max(floor * earlier.abs())).collect()
    }

    /// The error of stopping an axis at `level`, if another anchor relies on what its line saw there.
    pub(super) fn borrowed_error(&self, axis: Axis, level: i32) -> Option<Curve> {
        let line = &self.design.lines[&axis];
        let (beyond, safety_factor) =
            (self.change(&line.from, axis, level, line.top)?, safety_at(self.distance(&line.from)));
        // The last change is often the error too, and counts once.
        let sizes =
            beyond.iter().zip(self.last_error(axis)).map(|(beyond, last)| safety_factor * beyond.abs().max(last));
        Some(envelope(sizes.collect()))
    }

    pub(super) fn axis_error(&self, axis: Axis) -> Curve {
        if self.design.is_fresh(axis) {
            return envelope(self.last_error(axis));
        }
        self.borrowed_error(axis, self.design.end(axis)).unwrap_or_default()
    }

    /// The anchor's curve with the correction of each axis, up to its level in `ends`.
    fn combined(&self, curve: usize, ends: impl Fn(Axis) -> i32) -> Vec<f64> {
        let anchor = &self.design.anchor;
        let mut sum = self.solved[anchor].curves[curve].clone();
        for axis in self.design.axes() {
            let change = self.change_in(curve, anchor, axis, [anchor.of(axis), ends(axis)]).unwrap_or_default();
            sum.iter_mut().zip(change).for_each(|(sum, change)| *sum += change);
        }
        sum
    }

    /// What the corner's curve has beyond the sum of its axes' changes.
    fn excess(&self) -> Vec<f64> {
        let corner = self.design.corner_levels();
        let sum = self.combined(self.curve, |axis| corner.of(axis));
        self.at(&corner).iter().zip(sum).map(|(together, sum)| together - sum).collect()
    }

    /// How far the corrections may be from adding up: never more than they are.
    pub(super) fn interplay(&self) -> Curve {
        let (design, left) = (&self.design, self.way_left());
        let (anchor, excess) = (&design.anchor, self.excess());
        let Some(safety_factor) = self.safety_factor(anchor) else { return self.corrections_in_time(left) };
        // The excess is that of a level on each axis, and grows with the way left on each of two.
        let first = |axis: Axis| self.change(anchor, axis, anchor.of(axis), anchor.of(axis) + 1).unwrap_or_default();
        let mut stretches: Vec<f64> =
            design.corner.iter().map(|&axis| (self.whole_correction(axis) / largest(&first(axis))).max(1.0)).collect();
        stretches.sort_by(|x, y| y.total_cmp(x));
        let stretch: f64 = stretches.iter().take(2).product();
        let others = self.ranked(|axis| self.whole_correction(axis)).into_iter().skip(1);
        let unmeasured: f64 =
            others.filter(|(axis, _)| *axis != Axis::Time && !design.corner.contains(axis)).map(|(_, size)| size).sum();
        envelope(
            excess
                .iter()
                .map(|excess| {
                    (policy::LEFT_OF_EXCESS * stretch * excess.abs() + (safety_factor - 1.0) * unmeasured).min(left)
                })
                .collect(),
        )
    }

    /// When the corrections are large, as a curve with this `peak`.
    fn corrections_in_time(&self, peak: f64) -> Curve {
        let anchor = &self.design.anchor;
        let mut sizes = vec![f64::MIN_POSITIVE; self.at(anchor).len()];
        for change in
            self.design.axes().filter_map(|axis| self.change(anchor, axis, anchor.of(axis), self.design.end(axis)))
        {
            sizes.iter_mut().zip(change).for_each(|(size, change)| *size += change.abs());
        }
        let largest = largest(&sizes);
        envelope(sizes.into_iter().map(|size| size / largest * peak).collect())
    }

    /// The part of the time steps' error that may differ from one solution to the next.
    pub(super) fn noise(&self) -> Curve {
        let seen = |line: &Line| self.change(&line.from, Axis::Time, self.design.anchor.of(Axis::Time), line.top);
        let change = self.design.lines.get(&Axis::Time).filter(|_| self.design.lines.len() > 1).and_then(seen);
        let none = || vec![0.0; self.at(&self.design.anchor).len()];
        change.unwrap_or_else(none).iter().map(|change| policy::TIME_NOISE * change.abs()).collect()
    }

    /// What beginning afresh has changed.
    pub(super) fn surprise(&self) -> Curve {
        let Some(earlier) = &self.earlier else { return Curve(vec![0.0; self.at(&self.design.anchor).len()]) };
        envelope(
            self.value()
                .iter()
                .zip(earlier[self.curve].iter())
                .map(|(now, before)| policy::LEFT_OF_SURPRISE * (now - before).abs())
                .collect(),
        )
    }

    pub(super) fn value(&self) -> Curve {
        let sum = self.combined(self.curve, |axis| self.design.end(axis));
        sum.into_iter().zip(self.excess()).map(|(sum, excess)| sum + excess).collect()
    }

    pub(super) fn error(&self) -> Curve {
        let parts: Vec<Curve> = self
            .design
            .axes()
            .map(|axis| self.axis_error(axis))
            .chain([self.interplay(), self.noise(), self.surprise()])
            .collect();
        let at = |time: usize| total(parts.iter().map(|part| part.get(time).copied().unwrap_or(f64::INFINITY)));
        (0..self.at(&self.design.anchor).len()).map(at).collect()
    }

    /// The axes with their sizes, the largest first.
    pub(super) fn ranked(&self, size: impl Fn(Axis) -> f64) -> Vec<(Axis, f64)> {
        let mut axes: Vec<_> = self.design.axes().map(|axis| (axis, size(axis))).collect();
        axes.sort_by(|x, y| y.1.total_cmp(&x.1));
        axes
    }
}

/// Parts that have nothing to do with each other do not all point the same way.
pub fn total(parts: impl Iterator<Item = f64>) -> f64 {
    parts.fold(0.0, f64::hypot)
}

fn safety_at(distance: f64) -> f64 {
    policy::LEAST_SAFETY + policy::SAFETY_PER_DISTANCE * distance
}

pub fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

/// A difference passes through zero where the error does not, so each is raised to its neighbours', which fade with distance.
fn envelope(mut sizes: Vec<f64>) -> Curve {
    let fade = 0.5f64.powf((policy::FADES_IN_RUN / sizes.len() as f64).min(policy::MOST_FADE));
    (1..sizes.len()).for_each(|i| sizes[i] = sizes[i].max(fade * sizes[i - 1]));
    (1..sizes.len()).rev().for_each(|i| sizes[i - 1] = sizes[i - 1].max(fade * sizes[i]));
    Curve(sizes)
}
