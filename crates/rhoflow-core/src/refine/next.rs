//! What to solve next: shorter time steps, deeper lines, a corner, or a higher anchor.

use super::design::{Design, Line};
use super::estimate::total;
use super::levels::{Axis, Levels};
use super::policy;
use super::search::{Refinable, Search};

/// The parts of the error, each at its peak.
struct Parts {
    /// The worst first.
    axes: Vec<(Axis, f64)>,
    /// Of all the axes together.
    of_axes: f64,
    interplay: f64,
}

impl<P: Refinable> Search<'_, P> {
    /// The next design within `budget`.
    pub(super) fn next(&self, budget: f64) -> Option<Design> {
        let is_affordable = |design: &Design| self.work_of(design) <= budget;
        let parts = self.parts();
        let with_shorter_steps = self.is_noisy().then(|| self.moved_to(self.design.anchor.clone(), parts.of_axes));
        if let Some(design) = with_shorter_steps.filter(is_affordable) {
            return Some(design);
        }
        let mut for_interplay = None;
        if parts.interplay > policy::SMALL * self.allowed {
            for_interplay =
                self.with_corner(parts.of_axes).filter(is_affordable).or_else(|| self.higher_anchor(&parts, budget));
        }
        let for_axes = self.deeper(&parts, for_interplay.is_some(), budget);
        // The anchor waits until the axes have gone some way: each time that it rises, all of them are solved again.
        let axes_are_cheap = for_axes.as_ref().is_some_and(|design| self.work_of(design) <= policy::CHEAP);
        let axes_may_suffice = parts.interplay.hypot(self.noise().peak()) < policy::LEAVES_ROOM * self.allowed;
        let axes_are_nearly_done = parts.of_axes < policy::NEARLY_DONE * self.allowed;
        let interplay_is_large =
            parts.interplay > (policy::LARGE_INTERPLAY * self.allowed).max(policy::MINOR * parts.of_axes);
        let interplay_is_due = axes_are_nearly_done || (interplay_is_large && !axes_are_cheap);
        if interplay_is_due && !axes_may_suffice { for_interplay.or(for_axes) } else { for_axes.or(for_interplay) }
    }

    /// The worst axes a level deeper about the same anchor, which does the other curves no harm.
    pub(super) fn next_deeper(&self, budget: f64) -> Option<Design> {
        self.deeper(&self.parts(), false, budget)
    }

    /// Every line afresh, from the highest anchor that `budget` pays for. Where the axes' errors do not add, or two levels agree
    /// by chance, its result differs from the present one.
    pub(super) fn afresh(&self, budget: f64) -> Option<Design> {
        let Design { anchor, lines, .. } = &self.design;
        let about = |below: i32| {
            let level = |axis: Axis| (lines[&axis].end - below).max(anchor.of(axis));
            let axes = || self.design.axes();
            let higher = axes().fold(anchor.clone(), |levels, axis| levels.with(axis, level(axis)));
            let design = Design::first(&higher, axes().collect());
            let design =
                axes().fold(design, |design, axis| design.reaching(axis, lines[&axis].top.max(level(axis) + 1)));
            (higher != *anchor).then_some(design)
        };
        (0..).map_while(about).find(|design| self.work_of(design) <= budget)
    }

    fn parts(&self) -> Parts {
        let axes = self.ranked(|axis| self.axis_error(axis).peak());
        Parts { of_axes: total(axes.iter().map(|(_, error)| *error)), axes, interplay: self.interplay().peak() }
    }

    /// Whether the time steps' error could be much of the worst one. Like solutions take like steps, so most of it cancels,
    /// but the rest is noise, which no correction could remove.
    fn is_noisy(&self) -> bool {
        let error = self.error();
        let worst = self.allowed.max(policy::NEAR_PEAK * error.peak());
        self.noise().iter().zip(error.iter()).any(|(noise, &error)| error > worst && *noise > policy::NOISY * error)
    }

    /// The worst axes a level deeper. Unless the `interplay_can_fall`, there is no use in going far below it.
    fn deeper(&self, Parts { axes, interplay, .. }: &Parts, interplay_can_fall: bool, budget: f64) -> Option<Design> {
        let enough = match interplay_can_fall {
            true => policy::AXES_GOAL * self.allowed,
            false => (policy::LARGE_INTERPLAY * self.allowed).max(policy::MINOR * interplay),
        };
        let mut deeper: Option<Design> = None;
        for (rank, &(axis, error)) in axes.iter().enumerate() {
            // Another axis' large error may be all that a small one shows, so it waits its turn.
            if total(axes[rank..].iter().map(|(_, error)| *error)) <= enough || error < policy::MINOR_AXIS * axes[0].1 {
                break;
            }
            let by =
                |levels| deeper.as_ref().unwrap_or(&self.design).clone().reaching(axis, self.design.end(axis) + levels);
            // With far to go, two cheap levels at once keep a second thread busy.
            let leap = (rank == 0 && error > policy::FAR_AXIS * self.allowed).then(|| by(2));
            let design =
                leap.filter(|design| self.work_of(design) <= policy::CHEAP.min(budget)).unwrap_or_else(|| by(1));
            let (work, anchor_must_rise) = (self.work_of(&design), interplay_can_fall && *interplay >= error);
            if work * if anchor_must_rise { policy::RESERVE } else { 1.0 } <= budget {
                deeper = Some(design);
            }
        }
        deeper
    }

    /// The axes of a design whose corrections could add up wrongly enough to be felt beside the error `of_axes`.
    fn corner_of(&self, design: &Design, of_axes: f64) -> Vec<Axis> {
        let is_felt = |&(axis, size): &(Axis, f64)| {
            axis != Axis::Time
                && size > policy::FELT * self.allowed.max(of_axes)
                && design.end(axis) > design.anchor.of(axis)
        };
        let ranked = self.ranked(|axis| self.correction(axis, design.anchor.of(axis)));
        let axes: Vec<Axis> =
            ranked.into_iter().filter(is_felt).map(|(axis, _)| axis).take(policy::MOST_IN_CORNER).collect();
        if axes.len() > 1 && axes.iter().any(|&axis| design.is_deep(axis)) { axes } else { Vec::new() }
    }

    /// The design with the interplay measured, if it is not yet, and may well prove small enough.
    fn with_corner(&self, of_axes: f64) -> Option<Design> {
        let is_near = self.safety_factor(&self.design.anchor).is_some()
            && self.way_left() < policy::HOPELESS_CORNER * self.allowed.max(of_axes);
        let corner = self.corner_of(&self.design, of_axes);
        let is_new = corner.iter().any(|axis| !self.design.corner.contains(axis));
        (is_near && is_new).then(|| Design { corner, ..self.design.clone() })
    }

    /// The deep axes on which an anchor can rise, with their corrections above it.
    fn corrections_above(&self, anchor: &Levels) -> Vec<(Axis, f64)> {
        let design = &self.design;
        let can_rise =
            |&axis: &Axis| axis != Axis::Time && design.end(axis) > anchor.of(axis) + i32::from(design.is_fresh(axis));
        design.axes().filter(can_rise).map(|axis| (axis, self.correction(axis, anchor.of(axis)))).collect()
    }

    /// An anchor a level higher on each axis that has this `share` of the largest correction.
    fn raised(&self, anchor: &Levels, share: f64) -> Option<Levels> {
        let corrections = self.corrections_above(anchor);
        let largest = corrections.iter().map(|(_, size)| *size).reduce(f64::max)?;
        let large = corrections.into_iter().filter(|(_, size)| *size >= share * largest);
        Some(large.fold(anchor.clone(), |levels, (axis, _)| levels.moved(axis, 1)))
    }

    /// The anchor as high as the interplay needs, or as a few times the work so far allows.
    fn higher_anchor(&self, &Parts { of_axes, interplay, .. }: &Parts, budget: f64) -> Option<Design> {
        let needed_fall = policy::SMALL * self.allowed.max(of_axes) / interplay;
        let goal = (self.way_left() * needed_fall.powf(policy::INTERPLAY_POWER)).max(self.allowed);
        let is_far = |anchor: &Levels| {
            let way_left: f64 = self.corrections_above(anchor).iter().map(|(_, size)| size).sum();
            interplay > policy::FAR_INTERPLAY * self.allowed && way_left > goal
        };
        let (first, further) = policy::RISING_SHARES;
        let anchors = std::iter::successors(self.raised(&self.design.anchor, first), |anchor| {
            self.raised(anchor, further).filter(|_| is_far(anchor))
        });
        let leap = (policy::LEAP_WORK * self.work).max(policy::CHEAP).min(policy::LEAP_SHARE * budget);
        let is_affordable =
            |(index, design): &(usize, Design)| self.work_of(design) <= if *index == 0 { budget } else { leap };
        let designs = anchors.map(|anchor| self.moved_to(anchor, of_axes)).enumerate();
        designs.take_while(is_affordable).last().map(|(_, design)| design)
    }

    /// The design about another anchor, with shorter time steps if they need it. A line stops where it has nothing to add.
    fn moved_to(&self, anchor: Levels, of_axes: f64) -> Design {
        let anchor = anchor.moved(Axis::Time, i32::from(self.is_noisy()));
        let mut design = Design { anchor: anchor.clone(), ..self.design.clone() };
        for (&axis, line) in &self.design.lines {
            let is_enough = |&level: &i32| {
                self.borrowed_error(axis, level).is_some_and(|error| error.peak() <= policy::BORROWED * self.allowed)
            };
            match self.safety_factor(&line.from).and_then(|_| (anchor.of(axis)..=line.top).find(is_enough)) {
                Some(end) => drop(design.lines.insert(axis, Line { end, ..line.clone() })),
                None => design = design.reaching(axis, line.top.max(anchor.of(axis) + 1)),
            }
        }
        Design { corner: self.corner_of(&design, of_axes), ..design }
    }
}
