//! Which solutions make up an estimate of the risk.

use super::levels::{Axis, Levels};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone)]
pub struct Design {
    pub anchor: Levels,
    pub lines: BTreeMap<Axis, Line>,
    /// The axes that are also refined together, by a level each. What the anchor's nodes happen to hit is removed by
    /// refining any of them, and would be subtracted once for each.
    pub corner: Vec<Axis>,
}

/// The solutions along one axis.
#[derive(Clone)]
pub struct Line {
    /// The level that it reaches from the present anchor.
    pub end: i32,
    /// The anchor from which it went furthest, and the level reached there. An earlier one saw nothing much past `end`.
    pub from: Levels,
    pub top: i32,
}

impl Design {
    /// One level on each axis.
    pub fn first(anchor: &Levels, axes: Vec<Axis>) -> Self {
        let design = Self { anchor: anchor.clone(), lines: BTreeMap::new(), corner: Vec::new() };
        axes.into_iter().fold(design, |design, axis| design.reaching(axis, anchor.of(axis) + 1))
    }

    /// The same, with the line of `axis` measured from the anchor up to `top`.
    pub fn reaching(mut self, axis: Axis, top: i32) -> Self {
        self.lines.insert(axis, Line { end: top, from: self.anchor.clone(), top });
        self
    }

    pub fn axes(&self) -> impl Iterator<Item = Axis> {
        self.lines.keys().copied()
    }

    pub fn end(&self, axis: Axis) -> i32 {
        self.lines[&axis].end
    }

    /// Whether the error of an axis is measured from the present anchor.
    pub fn is_fresh(&self, axis: Axis) -> bool {
        self.lines[&axis].from == self.anchor
    }

    /// Whether an axis corrects the anchor by more than the change that counts as its error.
    pub fn is_deep(&self, axis: Axis) -> bool {
        self.end(axis) > self.anchor.of(axis) + i32::from(self.is_fresh(axis))
    }

    pub fn corner_levels(&self) -> Levels {
        self.corner.iter().fold(self.anchor.clone(), |levels, &axis| levels.moved(axis, 1))
    }

    pub fn solutions(&self) -> BTreeSet<Levels> {
        let mut all = BTreeSet::from([self.anchor.clone(), self.corner_levels()]);
        all.extend(self.corner.iter().map(|&axis| self.anchor.moved(axis, 1)));
        for (&axis, line) in &self.lines {
            let below = if self.is_fresh(axis) { 1 + i32::from(axis.is_random()) } else { 0 };
            all.extend((0..=below).map(|below| self.anchor.with(axis, line.end - below)));
        }
        all
    }
}
