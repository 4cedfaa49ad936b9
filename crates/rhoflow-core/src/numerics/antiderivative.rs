//! The integral from 0 of a function of time that is never negative, such as a schedule. It may be singular at 0.

use super::expr::{Expr, Tape};
use super::interval::Interval;
use super::rule::Rule;

const NODES: usize = 8;
/// The panels to begin with.
const EVEN_PANELS: usize = 256;
/// The most panels, times the work of the function at one time.
const MOST_WORK: f64 = 2e7;
/// Below this time, the function is taken to be a power of t.
const EARLIEST: f64 = 1e-100;
/// A transition is sudden if it has a panel shorter than this share of the horizon.
const SUDDEN: f64 = 1.0 / 64.0;

/// Panels on each of which a Gauss rule integrates the function to rounding.
#[derive(Clone, Debug)]
pub struct Antiderivative {
    function: Expr,
    tape: Tape,
    horizon: f64,
    starts: Vec<f64>,
    /// The integral up to each start.
    totals: Vec<f64>,
    events: Vec<f64>,
}

/// Why a function has no antiderivative.
#[derive(Clone, Copy, Debug)]
pub enum Flaw {
    InfiniteAtStart,
    /// It is negative, or not finite.
    OutOfRange {
        t: f64,
        value: f64,
    },
    TooFast {
        t: f64,
    },
}

impl Antiderivative {
    pub fn new(function: &Expr, horizon: f64) -> Result<Self, Flaw> {
        let horizon = horizon.max(4.0 * EARLIEST);
        let first_even = horizon / EVEN_PANELS as f64;
        let mut edges: Vec<f64> = (1..=EVEN_PANELS).map(|i| first_even * i as f64).collect();
        edges.extend((1..).map(|i| first_even / 2f64.powi(i)).take_while(|&t| t > EARLIEST.min(first_even / 8.0)));
        edges.sort_by(f64::total_cmp);
        let events = events(function, &edges);
        edges.extend(function.kinks_and_roots(&edges).iter().chain(&events));
        edges.sort_by(f64::total_cmp);
        let tape = Tape::new(1, &[function]);
        let mut this =
            Self { function: function.clone(), tape, horizon, starts: Vec::new(), totals: Vec::new(), events };
        this.fill(&edges)?;
        Ok(this)
    }

    fn fill(&mut self, edges: &[f64]) -> Result<(), Flaw> {
        // Halving a panel next to 0 divides its integral by a fixed ratio, which sums what is left before the first.
        let first = self.integrals(&[(edges[0], 2.0 * edges[0]), (2.0 * edges[0], 4.0 * edges[0])]);
        if first[0] > 0.0 && first[0] > 0.999 * first[1] {
            return Err(Flaw::InfiniteAtStart);
        }
        let mut total = if first[0] > 0.0 { first[0] * first[0] / (first[1] - first[0]) } else { 0.0 };
        let mut pending: Vec<(f64, f64)> = edges.array_windows().map(|&[start, end]| (start, end)).rev().collect();
        while let Some((start, end)) = pending.pop() {
            let middle = 0.5 * (start + end);
            let value = self.at(middle);
            let parts = self.integrals(&[(start, end), (start, middle), (middle, end)]);
            if !(value >= -1e-12 && parts[0].is_finite()) {
                return Err(Flaw::OutOfRange { t: middle, value });
            }
            if self.starts.len() as f64 * (100.0 + self.tape.work()) > MOST_WORK {
                return Err(Flaw::TooFast { t: middle });
            }
            let error = (parts[0] - parts[1] - parts[2]).abs();
            if error > 1e-13 * (total + parts[0]) + 1e-16 * (end - start) && end - start > 1e-12 * end {
                pending.extend([(middle, end), (start, middle)]);
            } else {
                self.starts.push(start);
                self.totals.push(total);
                total += parts[0];
            }
        }
        Ok(())
    }

    pub fn function(&self) -> &Expr {
        &self.function
    }

    /// The function itself.
    pub fn at(&self, t: f64) -> f64 {
        self.function.at(&[t])
    }

    /// The times at which the function has a kink or a jump, or begins or ends a sudden change.
    pub fn events(&self) -> &[f64] {
        &self.events
    }

    /// The integral up to each of `times`.
    pub fn up_to(&self, times: &[f64]) -> Vec<f64> {
        let panel = |t: f64| self.starts.partition_point(|&start| start <= t).saturating_sub(1);
        let panels: Vec<usize> = times.iter().map(|&t| panel(t)).collect();
        let rests: Vec<_> = panels.iter().zip(times).map(|(&panel, &t)| (self.starts[panel], t)).collect();
        let sums = self.integrals(&rests).into_iter().zip(panels).map(|(rest, panel)| self.totals[panel] + rest);
        sums.zip(times).map(|(sum, &t)| if t < self.starts[0] { 0.0 } else { sum }).collect()
    }

    /// The time at which the integral reaches `total`: by Newton's method within its panel, or by bisection where that strays.
    pub fn time_at(&self, total: f64) -> f64 {
        let panel = self.totals.partition_point(|&start| start <= total).saturating_sub(1);
        let mut span = Interval::new(self.starts[panel], self.starts.get(panel + 1).copied().unwrap_or(self.horizon));
        let mut t = span.middle();
        for _ in 0..f64::MANTISSA_DIGITS {
            let excess = self.up_to(&[t])[0] - total;
            if excess.abs() <= 4.0 * f64::EPSILON * total {
                break;
            }
            span = if excess < 0.0 { Interval::new(t, span.high) } else { Interval::new(span.low, t) };
            t = Some(t - excess / self.at(t)).filter(|&next| span.contains(next)).unwrap_or(span.middle());
        }
        t
    }

    fn integrals(&self, intervals: &[(f64, f64)]) -> Vec<f64> {
        let unit = Rule::legendre(0.0, 1.0, NODES);
        let times: Vec<f64> =
            intervals.iter().flat_map(|(a, b)| unit.nodes.iter().map(move |x| a + (b - a) * x)).collect();
        let values = self.tape.columns(times.len(), &[&times]).swap_remove(0);
        let mean = |values: &[f64]| values.iter().zip(&unit.weights).map(|(value, weight)| value * weight).sum::<f64>();
        values.chunks(NODES).zip(intervals).map(|(values, (a, b))| (b - a) * mean(values)).collect()
    }
}

fn events(function: &Expr, grid: &[f64]) -> Vec<f64> {
    let span = Interval::new(grid[0], grid[grid.len() - 1]);
    let mut events = function.kinks(grid);
    for transition in function.transitions() {
        let edges = transition.panel_edges(span);
        // A power of t is steep near 0, where the panels are graded already.
        let is_sudden = |pair: &&[f64; 2]| pair[1] - pair[0] < (SUDDEN * span.high).min(0.25 * pair[0]);
        events.extend(edges.array_windows().filter(is_sudden).flatten());
    }
    events.sort_by(f64::total_cmp);
    events.dedup();
    events
}
