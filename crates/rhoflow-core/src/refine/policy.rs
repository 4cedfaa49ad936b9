//! Every heuristic constant of refinement. Those with a reason are derived from it. The others are empirical: they keep the
//! even seeds of `bench/run coverage` covered and the problems of `bench/cases` fast, so measure both after changing one.

use crate::numerics::parallel::SECOND;

// Levels.

/// √2, rounded up so that 6 nodes become 9 and not 8: two levels double a count.
pub const GROWTH: f64 = 1.42;
/// No rule is asked for less than rounding, or for more than a curve can be told by.
pub const ACCURACIES: (f64, f64) = (1e-14, 1e-3);
/// A normal tail holds the tolerance at √(−2 ln tolerance); the rest allows for an integrand that grows. It ends near 13.
pub const SPARE_REACH: f64 = 0.7;
pub const REACH_PER_LEVEL: f64 = 0.2;
pub const LAST_GROWING_LEVEL: i32 = 25;
/// Particles far out move the risk by some hundred times their mass.
pub const TOLERANCE_PER_MASS: f64 = 300.0;

// Budgets.

/// A search plans within its budget, and is stopped at this many times that. The rest, up to twice, describes the run.
pub const OVERDRAFT: f64 = 1.6;
/// The shares of the budget for the first round, and for each rougher one that follows a failure.
pub const FIRST_ROUND: f64 = 0.7;
pub const ROUGHER_ROUND: f64 = 0.15;
/// The share after which the first round begins again with longer steps, if it can.
pub const PATIENCE: f64 = 0.1;
/// Few solutions take less than this many times the least work.
pub const USUAL_PER_LEAST: f64 = 2.0;
/// However small the budget, the first round has this one.
pub const LEAST_BUDGET: f64 = 0.25 * SECOND;
/// Work that is spent without a second thought, since nobody would wait for it.
pub const CHEAP: f64 = 0.04 * SECOND;
/// Once the risk is done, the other curves may ask for this share of its work.
pub const SPARE_SHARE: f64 = 0.1;
/// Two curves could undo each other's choices for ever, at no cost. The budget ends every other search sooner.
pub const MOST_ROUNDS: usize = 400;
/// The solution that is described may cost this share of the search or this many anchors, within these bounds.
pub const DESCRIBED_SHARE: f64 = 0.15;
pub const DESCRIBED_ANCHORS: f64 = 1.3;
pub const DESCRIBED_WORK: (f64, f64) = (0.004 * SECOND, 0.7 * SECOND);
/// A kept solution serves in its place, unless its error is this many times as large.
pub const KEPT_SLACK: f64 = 2.0;

// The error of an axis, as a multiple of its last change.

/// With changes that fall by the ratio q, q/(1 − q) of the last is left. These factors on √q and on that add a margin.
pub const FAST_FALL: f64 = 1.5;
pub const SLOW_FALL: f64 = 1.2;
pub const LEFT_OF_LAST: (f64, f64) = (0.3, 2.5);
/// On a rough problem a fast fall is as often chance, so the whole change is left.
pub const LEFT_IF_ROUGH: f64 = 1.0;
/// Where the changes have not been seen to fall. A level in time allows each step an eighth of the error, so less is left.
pub const LEFT_UNSEEN: f64 = 1.4;
pub const LEFT_UNSEEN_IN_TIME: f64 = 0.7;
/// A ratio that an earlier anchor saw may be this many times larger now.
pub const REMEMBERED_FALL: f64 = 2.0;
/// A sudden fall after a slow one may be chance, so this share of the change before, times the slow ratio², stays.
pub const FLOOR_AFTER_SLOW_FALL: f64 = 0.03;
/// A sampling error falls by 1/√2 at each level. The larger of two changes, times the second number, is left.
pub const RANDOM_FALL: f64 = 0.7;
pub const LEFT_OF_RANDOM: f64 = 1.2;
/// The share of the time steps' error that differs between like solutions.
pub const TIME_NOISE: f64 = 0.2;
/// An error counts half a third of the run away, and at least 1/√2 at the next time.
pub const FADES_IN_RUN: f64 = 3.0;
pub const MOST_FADE: f64 = 0.5;
/// The sum of the parts is raised by this factor in the risk, and by the second in curves that the search did not follow.
pub const MARGIN: f64 = 1.5;
pub const OTHERS_MARGIN: f64 = 3.0;
/// The work that beginning afresh may take, on a smooth problem and on a rough one, and the share of its change that is left.
pub const SECOND_OPINION: [f64; 2] = [0.002 * SECOND, 0.1 * SECOND];
pub const LEFT_OF_SURPRISE: f64 = 0.5;

// What one anchor says of another.

/// A solution whose risk is off by more than this share says nothing of what the true one needs.
pub const LIKENESS: f64 = 0.03;
/// What it saw counts this many times, plus this many for each unit of its distance.
pub const LEAST_SAFETY: f64 = 2.0;
pub const SAFETY_PER_DISTANCE: f64 = 100.0;
/// The share of the corner's excess that is left once the excess has been added to the risk.
pub const LEFT_OF_EXCESS: f64 = 0.7;

// What to refine next. Unless said otherwise, these are shares of the error allowed.

/// An error below this is not worth a level of the described solution, nor an interplay below it any work.
pub const SMALL: f64 = 0.3;
/// Interplay and noise below this leave room for the axes.
pub const LEAVES_ROOM: f64 = 0.85;
/// The axes are nearly done below this. They go down to the second if the interplay can fall, and else to the third.
pub const NEARLY_DONE: f64 = 0.7;
pub const AXES_GOAL: f64 = 0.5;
pub const LARGE_INTERPLAY: f64 = 0.6;
/// Beside a larger error, one below this share of it can wait. A single axis waits below the second.
pub const MINOR: f64 = 0.3;
pub const MINOR_AXIS: f64 = 0.1;
/// The time steps are shortened if their noise is this share of an error that is within this share of the peak.
pub const NOISY: f64 = 0.2;
pub const NEAR_PEAK: f64 = 0.5;
/// The worst axis takes two cheap levels at once above this, and the anchor several above the second.
pub const FAR_AXIS: f64 = 5.0;
pub const FAR_INTERPLAY: f64 = 4.0;
/// While the interplay is the larger error, an axis leaves this many times its own work for the anchor.
pub const RESERVE: f64 = 5.0;
/// What may be taken on an earlier anchor's word.
pub const BORROWED: f64 = 0.25;
/// The least correction that is tried in the corner, which has at most so many axes, and no use with this far to go.
pub const FELT: f64 = 0.05;
pub const MOST_IN_CORNER: usize = 6;
pub const HOPELESS_CORNER: f64 = 100.0;
/// The anchor rises on each axis with this share of the largest correction: at first, and in each further step.
pub const RISING_SHARES: (f64, f64) = (0.05, 0.5);
/// The interplay falls as the product of two corrections, but the way left is taken to need nearly its whole fall.
pub const INTERPLAY_POWER: f64 = 0.8;
/// Further steps may cost this many times the work so far, and this share of the budget.
pub const LEAP_WORK: f64 = 3.0;
pub const LEAP_SHARE: f64 = 0.3;
