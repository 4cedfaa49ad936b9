//! Every heuristic constant of `width`. Those with a reason are derived from it. The others are empirical: they keep the
//! answers of `tests/solvers/sizes.rs` safe and near the cheapest, so run that after changing one.

// The limit.

/// The shares of `solver.effort` for the limit or a forecast, and for the runs.
pub const LIMIT_EFFORT: f64 = 0.15;
pub const SEARCH_EFFORT: f64 = 0.35;
/// The most output times at which the risks are compared.
pub const MOST_TIMES: usize = 256;
/// The limit is solved to this share of the distance, within these tolerances, and is of no use above the last share.
pub const LIMIT_SHARE: f64 = 0.05;
pub const TOLERANCES: (f64, f64) = (1e-10, 1e-2);
pub const WORST_LIMIT: f64 = 0.5;
/// The limit's error is a bound, which it seldom reaches at the very time when a run strays most.
pub const LIMIT_ERROR_MET: f64 = 0.5;
/// A pilot that strays by more than this share of the risk is too far from the limit to extrapolate from.
pub const LINEAR: f64 = 0.5;

// Sizes.

pub const FIRST_WIDTH: usize = 32;
pub const NARROWEST_PILOT: f64 = 16.0;
pub const WIDEST: f64 = 1e15;
/// The steps on offer in each decade. One that misses some output time counts as this much dearer.
pub const STEPS: [f64; 14] = [8.0, 7.5, 6.0, 5.0, 4.0, 3.0, 2.5, 2.4, 2.0, 1.6, 1.5, 1.25, 1.2, 1.0];
pub const OFF_GRID_PRICE: f64 = 1.2;

// The forecast.

/// It is first made for this width, with the step that is known to be stable.
pub const FORECAST_WIDTH: usize = 256;
/// It is made again at its answer if that has another width or step by more than this factor.
pub const FORECAST_REACH: f64 = 3.0;

// Pilots.

pub const ROUNDS: usize = 10;
/// The fewest and the most seeds.
pub const PILOT_SEEDS: (f64, f64) = (10.0, 48.0);
/// The first pilot is refused if it takes this many budgets.
pub const OVERDRAFT: f64 = 4.0;
/// The share of what is left for the first pilot, for a later one, and for one after which no check can be paid for.
pub const FIRST_SHARE: f64 = 0.03;
pub const LATER_SHARE: f64 = 0.25;
pub const LAST_SHARE: f64 = 0.95;
/// An answer is far if it costs this many times the first pilot.
pub const FAR: f64 = 64.0;
/// A pilot has met its answer if their widths, and their steps, have a ratio in these ranges.
pub const NEAR_WIDTH: std::ops::Range<f64> = 0.4..2.5;
pub const NEAR_STEP: std::ops::RangeInclusive<f64> = 0.2..=1.0;
/// Another pilot must do this many times the work, and keep this share of the width.
pub const WORTH_A_PILOT: f64 = 1.5;
pub const LEAST_WIDTH_KEPT: f64 = 2.0 / 3.0;

// Checks.

/// The fewest seeds, and the work of finding a probe, in runs.
pub const CHECK_SEEDS: f64 = 20.0;
pub const PROBE_RUNS: f64 = 3.0;
/// A check can be paid for if this many of them fit in what is left. It takes this share of that.
pub const CHECKS_IN_RESERVE: f64 = 1.5 / 0.7;
pub const CHECK_SHARE: f64 = 0.6;
/// It wants to expect so many failures, with a number of seeds within these bounds. A forecast errs far less than a pilot.
pub const FAILURES_SEEN: f64 = 15.0;
pub const FAILURES_AFTER_FORECAST: f64 = 6.0;
pub const SEEDS_WANTED: (f64, f64) = (60.0, 2000.0);
/// As multiples of the distance allowed: a check passes below the second, with little to spare above the first, and blames
/// the step above the third. The second is above 1, since the estimate is already on the safe side.
pub const TIGHT: f64 = 0.85;
pub const PASSES: f64 = 1.08;
pub const UNSTABLE: f64 = 4.0;
/// The next answer after a failed check, or one without a check, is safer by this factor.
pub const CAUTION: f64 = 1.05;
/// Another size is checked only if it costs less than this share of the best.
pub const WORTH_A_CHECK: f64 = 0.8;

// Quantiles.

/// The root of an error counts as at most this many times the plain quantile's.
pub const OUTLIER: f64 = 1.5;
/// A safe quantile is higher by this many standard deviations, and by its own standard error.
pub const SAFE_MARGIN: f64 = 0.2;
