//! What to solve next: shorter time steps, deeper lines, a corner, or a higher anchor.

use super::design::{Design, Line};
use super::estimate::total;
use super::{Axis, Ladder, Levels, Search};
use crate::study::SECOND;

/// Work that is spent without a second thought.
const CHEAP: f64 = 0.04 * SECOND;
/// Shares of the error allowed: what may be taken on an earlier anchor's word, and the least correction that is tried in the corner.
const BORROWED: f64 = 0.25;
const FELT: f64 = 0.05;
const MOST_IN_CORNER: usize = 6;

impl<L: Ladder> Search<'_, L> {
    /// The next design within `budget`.
    pub(super) fn next(&self, budget: f64) -> Option<Design> {
        let affordable = |design: &Design| self.work_of(design) <= budget;
        let (ranked, interplay) = (self.ranked(|axis| self.axis_error(axis).peak()), self.interplay().peak());
        let rest = total(ranked.iter().map(|(_, error)| *error));
        let steadier = self.is_noisy().then(|| self.moved_to(self.design.anchor.clone(), rest));
        if let Some(steadier) = steadier.filter(affordable) {
            return Some(steadier);
        }
        let joined = (interplay > 0.3 * self.allowed)
            .then(|| self.with_corner(rest).filter(affordable).or_else(|| self.higher_anchor(interplay, rest, budget)))
            .flatten();
        let deeper = self.deeper(&ranked, (interplay, joined.is_some()), budget);
        // The anchor waits until the axes have gone some way: each time that it rises, all of them are solved again.
        let is_cheap = deeper.as_ref().is_some_and(|design| self.work_of(design) <= CHEAP);
        let may_suffice = interplay.hypot(self.noise().peak()) < 0.85 * self.allowed;
        if !may_suffice
            && (rest < 0.7 * self.allowed || (interplay > (0.6 * self.allowed).max(0.3 * rest) && !is_cheap))
        {
            joined.or(deeper)
        } else {
            deeper.or(joined)
        }
    }

    /// Whether the time steps' error could be much of the worst one. Like solutions take like steps, so most of it cancels,
    /// but the rest is noise, which no correction could remove.
    fn is_noisy(&self) -> bool {
        let error = self.error();
        let worst = self.allowed.max(0.5 * error.peak());
        self.noise().iter().zip(error.iter()).any(|(noise, &error)| error > worst && *noise > 0.2 * error)
    }

    /// The worst axes a level deeper, given the interplay and whether it can be lowered.
    fn deeper(&self, ranked: &[(Axis, f64)], (interplay, can_fall): (f64, bool), budget: f64) -> Option<Design> {
        // If it cannot, there is no use in going far below it.
        let enough = if can_fall { 0.5 * self.allowed } else { (0.6 * self.allowed).max(0.3 * interplay) };
        let mut deeper: Option<Design> = None;
        let rest = |from: usize| total(ranked[from..].iter().map(|(_, error)| *error));
        for (rank, &(axis, error)) in ranked.iter().enumerate() {
            // Another axis' large error may be all that a small one shows, so it waits its turn.
            if rest(rank) <= enough || error < 0.1 * ranked[0].1 {
                break;
            }
            let by =
                |levels| deeper.as_ref().unwrap_or(&self.design).clone().reaching(axis, self.design.end(axis) + levels);
            // With far to go, two cheap levels at once keep a second thread busy.
            let leap = (rank == 0 && error > 5.0 * self.allowed).then(|| by(2));
            let design = leap.filter(|design| self.work_of(design) <= CHEAP.min(budget)).unwrap_or_else(|| by(1));
            // Some of the budget is kept to raise the anchor with, as long as the interplay is the larger error.
            let work = self.work_of(&design);
            if work <= budget && (interplay < error || 5.0 * work <= budget || !can_fall) {
                deeper = Some(design);
            }
        }
        deeper
    }

    /// The axes of a design whose corrections could add up wrongly enough to be felt beside the `rest` of the error.
    fn corner_of(&self, design: &Design, rest: f64) -> Vec<Axis> {
        let felt = |&(axis, size): &(Axis, f64)| {
            axis != Axis::Time && size > FELT * self.allowed.max(rest) && design.end(axis) > design.anchor.of(axis)
        };
        let ranked = self.ranked(|axis| self.correction(axis, design.anchor.of(axis)));
        let axes: Vec<Axis> = ranked.into_iter().filter(felt).map(|(axis, _)| axis).take(MOST_IN_CORNER).collect();
        if axes.len() > 1 && axes.iter().any(|&axis| design.is_deep(axis)) { axes } else { Vec::new() }
    }

    /// The design with the interplay measured, if it is not yet, and may well prove small enough.
    fn with_corner(&self, rest: f64) -> Option<Design> {
        self.doubt(&self.design.anchor).filter(|_| self.way_left() < 100.0 * self.allowed.max(rest))?;
        let corner = self.corner_of(&self.design, rest);
        corner.iter().any(|axis| !self.design.corner.contains(axis)).then(|| Design { corner, ..self.design.clone() })
    }

    /// The anchor as high as the interplay needs, or as a few times the work so far allows.
    fn higher_anchor(&self, interplay: f64, rest: f64, budget: f64) -> Option<Design> {
        let design = &self.design;
        // The deep axes with their corrections above an anchor.
        let ways = |anchor: &Levels| {
            let can_rise = |axis: &Axis| design.end(*axis) > anchor.of(*axis) + i32::from(design.is_fresh(*axis));
            design
                .axes()
                .filter(|&axis| axis != Axis::Time)
                .filter(can_rise)
                .map(|axis| (axis, self.correction(axis, anchor.of(axis))))
                .collect::<Vec<_>>()
        };
        let raised = |anchor: &Levels, share: f64| {
            let ways = ways(anchor);
            let most = ways.iter().map(|(_, way)| *way).reduce(f64::max)?;
            let large = ways.into_iter().filter(|(_, way)| *way >= share * most);
            Some(large.fold(anchor.clone(), |levels, (axis, _)| levels.moved(axis, 1)))
        };
        // The interplay falls at least as fast as the way left.
        let goal = self.way_left() * (0.3 * self.allowed.max(rest) / interplay).powf(0.8);
        let is_far = |anchor: &Levels| {
            interplay > 4.0 * self.allowed
                && ways(anchor).iter().map(|(_, way)| way).sum::<f64>() > goal.max(self.allowed)
        };
        let anchors = std::iter::successors(raised(&design.anchor, 0.05), |anchor| {
            raised(anchor, 0.5).filter(|_| is_far(anchor))
        });
        let most = |index: usize| if index == 0 { budget } else { (3.0 * self.work).max(CHEAP).min(0.3 * budget) };
        let designs = anchors.map(|anchor| self.moved_to(anchor, rest)).enumerate();
        designs.take_while(|(index, design)| self.work_of(design) <= most(*index)).last().map(|(_, design)| design)
    }

    /// The design about another anchor, with shorter time steps if they need it. A line stops where it has nothing to add.
    fn moved_to(&self, anchor: Levels, rest: f64) -> Design {
        let anchor = anchor.moved(Axis::Time, i32::from(self.is_noisy()));
        let mut design = Design { anchor: anchor.clone(), ..self.design.clone() };
        for (&axis, line) in &self.design.lines {
            let is_enough = |&level: &i32| {
                self.borrowed_error(axis, level).is_some_and(|error| error.peak() <= BORROWED * self.allowed)
            };
            match self.doubt(&line.from).and_then(|_| (anchor.of(axis)..=line.top).find(is_enough)) {
                Some(end) => drop(design.lines.insert(axis, Line { end, ..line.clone() })),
                None => design = design.reaching(axis, line.top.max(anchor.of(axis) + 1)),
            }
        }
        Design { corner: self.corner_of(&design, rest), ..design }
    }
}
