//! Chooses the size and the method of each step.

use super::fastest::FastestMode;
use super::system::{Attempt, Counted, Norm, State, System};
use super::{explicit, implicit, stabilised};
use ndarray::{ArrayView2, Zip};

/// The step fell to nothing: the solution blows up, or is not defined.
#[derive(Debug)]
pub struct Stalled;

/// Stability limits an explicit step from this product of the step and the fastest rate on.
const EDGE: f64 = 2.0;
/// The evaluations between reviews of a stiff method, and the share of the explicit pace that it must keep.
const REVIEW: u64 = 600;
const LEAST_PACE: f64 = 0.7;
/// The explicit steps that must be left for a stiff method to be worth trying: the stabilised one, and the implicit one.
const LONG_WAY: [f64; 2] = [20.0, 200.0];
/// The limited steps after which each is first tried.
const PATIENCE: [u32; 2] = [3, 12];
/// Below this tolerance the second order of the stabilised method takes too many steps.
const FINEST_STABILISED: f64 = 2e-6;
/// From this product of the step and the fastest rate on, its fifty stages cost more than an implicit step.
const MANY_STAGES: f64 = 1600.0;

enum Mode {
    /// With the number of recent steps that stability limited.
    Explicit {
        limited: u32,
    },
    Stabilised(FastestMode),
    Implicit,
}

/// The time that an explicit evaluation gained, and the time and the evaluations at the last review of a stiff method.
#[derive(Default)]
struct Review {
    explicit_pace: f64,
    since: (f64, u64),
}

pub struct Integrator<S> {
    system: S,
    tolerance: f64,
    end: f64,
    t: f64,
    y: State,
    slope: State,
    pub(super) step: f64,
    last_error: f64,
    /// The start of the last step, and its interpolant.
    last: Option<(f64, State, Vec<State>)>,
    /// The largest root mean square that each row has had: errors are relative to it.
    sizes: Vec<f64>,
    /// Whether each row started at zero, so that the rounding of the others may be all that moves it.
    from_zero: Vec<bool>,

    mode: Mode,
    is_at_edge: bool,
    review: Review,
    /// A factor on the limited steps that it takes to try a stiff method. It grows whenever that does not pay.
    reluctance: u32,
    evaluations: u64,
    stabilised_steps: u64,
    implicit_steps: u64,
}

impl<S: System> Integrator<S> {
    /// Integrates from `y` at time 0 as far as `end`, with this relative error in each step.
    pub fn new(system: S, y: State, end: f64, tolerance: f64) -> Self {
        let y = y.as_standard_layout().into_owned();
        let (slope, mut sizes) = (system.velocity(&y), row_sizes(y.view(), system.weights()));
        sizes.iter_mut().enumerate().for_each(|(row, size)| *size = size.max(system.least_size(row)));
        let length = |sizes: &[f64]| sizes.iter().map(|size| size * size).sum::<f64>().sqrt();
        let guess =
            0.2 * tolerance.powf(0.2) * length(&sizes).max(1e-3) / length(&row_sizes(slope.view(), system.weights()));
        let (step, mode) = (guess.min(0.1 * end), Mode::Explicit { limited: 0 });
        Self {
            system,
            tolerance,
            end,
            t: 0.0,
            y,
            slope,
            step,
            last_error: 1.0,
            last: None,
            from_zero: sizes.iter().map(|&size| size == 0.0).collect(),
            sizes,
            mode,
            is_at_edge: false,
            review: Review::default(),
            reluctance: 1,
            evaluations: 1,
            stabilised_steps: 0,
            implicit_steps: 0,
        }
    }

    pub fn system(&self) -> &S {
        &self.system
    }

    /// How far it has come.
    pub fn time(&self) -> f64 {
        self.t
    }

    pub fn evaluations(&self) -> u64 {
        self.evaluations
    }

    pub fn stabilised_steps(&self) -> u64 {
        self.stabilised_steps
    }

    pub fn implicit_steps(&self) -> u64 {
        self.implicit_steps
    }

    /// The solution at a time within the last step.
    pub fn at(&self, t: f64) -> State {
        let Some((start, y0, terms)) = self.last.as_ref().filter(|_| t < self.t) else { return self.y.clone() };
        let theta = ((t - start) / (self.t - start)).max(0.0);
        let mut y = Zip::from(y0).and(&self.y).map_collect(|y0, y1| y0 + theta * (y1 - y0));
        let mut factor = theta;
        for (power, term) in terms.iter().enumerate() {
            factor *= if power % 2 == 0 { 1.0 - theta } else { theta };
            y.scaled_add(factor, term);
        }
        y
    }

    /// Tries one step, which may be rejected.
    pub fn advance(&mut self) -> Result<(), Stalled> {
        let mut counted = Counted { system: &self.system, evaluations: &mut self.evaluations };
        let mut rate = 0.0;
        if let Mode::Stabilised(fastest) = &mut self.mode {
            rate = fastest.bound(|y| counted.velocity(y), &self.y, &self.slope);
            self.step = self.step.min(stabilised::longest_step(rate));
        }
        let is_last = self.step * 1.05 >= self.end - self.t;
        let h = if is_last { self.end - self.t } else { self.step };
        if !(is_last || h > 1e-14 * self.t.max(1e-200)) {
            return Err(Stalled);
        }
        let large = self.system.large_change();
        let norm_of = |sizes: &[f64]| norm(sizes, &self.from_zero, self.system.weights(), self.tolerance, large);
        let (attempt, order) = match self.mode {
            Mode::Explicit { .. } => (Some(explicit::step(&mut counted, &self.y, &self.slope, h)), explicit::ORDER),
            Mode::Stabilised(_) => {
                (Some(stabilised::step(&mut counted, &self.y, &self.slope, h, rate)), stabilised::ORDER)
            }
            Mode::Implicit => {
                (implicit::step(&mut counted, &self.y, &self.slope, h, &norm_of(&self.sizes)), implicit::ORDER)
            }
        };
        let judged = attempt.map(|attempt| {
            let now = row_sizes(attempt.end.view(), self.system.weights());
            let sizes: Vec<f64> = now.iter().zip(&self.sizes).map(|(now, before)| now.max(*before)).collect();
            (norm_of(&sizes).of(&attempt.error), sizes, attempt)
        });
        let Some((error, sizes, attempt)) =
            judged.filter(|(error, sizes, _)| error.is_finite() && sizes.iter().all(|s| s.is_finite()))
        else {
            self.step = 0.25 * h;
            return Ok(());
        };
        // Remembering the last error keeps the step from swinging about the edge of stability.
        let memory = if error <= 1.0 { (self.last_error / error).powf(0.05).clamp(0.8, 1.1) } else { 1.0 };
        self.step = h * (0.87 * error.powf(-0.7 / order) * memory).clamp(0.2, 6.0);
        if error <= 1.0 {
            self.last_error = error.max(1e-4);
            let Attempt { end, end_slope, error, interpolant, stiffness } = attempt;
            self.last = Some((self.t, std::mem::replace(&mut self.y, end), interpolant));
            (self.t, self.slope, self.sizes) = (if is_last { self.end } else { self.t + h }, end_slope, sizes);
            match self.mode {
                Mode::Explicit { limited } => self.consider_stiff(limited, h, stiffness, error),
                Mode::Stabilised(_) | Mode::Implicit => self.review_stiff(stiffness),
            }
        }
        Ok(())
    }

    /// After an explicit step of length h. At the edge of stability its `error` is mostly the fastest mode.
    fn consider_stiff(&mut self, limited: u32, h: f64, stiffness: f64, error: State) {
        let (is_limited, has_jumps) = (stiffness > EDGE, self.system.has_jumps());
        // Near the edge of stability a fast mode rings with all the error allowed, and to allow less costs little.
        if is_limited && !has_jumps && !std::mem::replace(&mut self.is_at_edge, true) {
            self.tolerance /= 10.0;
        }
        let limited = if is_limited { limited + 1 } else { limited.saturating_sub(1) };
        // An implicit step would leap over a jump at which a particle should stick.
        let is_implicit = !has_jumps && (self.tolerance < FINEST_STABILISED || self.reluctance > 1);
        let choice = usize::from(is_implicit);
        if limited < PATIENCE[choice].saturating_mul(self.reluctance) || self.end - self.t <= LONG_WAY[choice] * h {
            self.mode = Mode::Explicit { limited };
            return;
        }
        self.review = Review { explicit_pace: h / explicit::EVALUATIONS, since: (self.t, self.evaluations) };
        if is_implicit {
            (self.mode, self.step) = (Mode::Implicit, 4.0 * self.step);
        } else {
            self.mode = Mode::Stabilised(FastestMode::new(error));
        }
    }

    fn review_stiff(&mut self, stiffness: f64) {
        let is_implicit = matches!(self.mode, Mode::Implicit);
        *if is_implicit { &mut self.implicit_steps } else { &mut self.stabilised_steps } += 1;
        if stiffness > MANY_STAGES && !self.system.has_jumps() && self.reluctance == 1 {
            self.mode = Mode::Implicit;
        }
        let Review { explicit_pace, since: (t, evaluations) } = self.review;
        let spent = self.evaluations - evaluations;
        if spent < REVIEW {
            return;
        }
        self.review.since = (self.t, self.evaluations);
        if (self.t - t) / (spent as f64) < LEAST_PACE * explicit_pace {
            (self.step, self.reluctance) = (explicit::EVALUATIONS * explicit_pace, self.reluctance.saturating_mul(3));
            self.mode = Mode::Explicit { limited: 0 };
        }
    }
}

pub(super) fn row_sizes(y: ArrayView2<f64>, weights: &[f64]) -> Vec<f64> {
    y.rows().into_iter().map(|row| Zip::from(row).and(weights).fold(0.0, |sum, y, w| sum + y * y * w).sqrt()).collect()
}

/// Each row is held to its own size, so that a coordinate that will grow keeps its digits, however small it is.
pub(super) fn norm<'a>(
    sizes: &[f64],
    from_zero: &[bool],
    columns: &'a [f64],
    tolerance: f64,
    large_change: f64,
) -> Norm<'a> {
    /// A row that starts at zero is driven by the others, so while it is small beside them it gets a few times the error.
    const SMALL: f64 = 1e-2;
    const MOST_SLACK: f64 = 3.0;
    const ROUNDING: f64 = 1e-15;
    let largest = sizes.iter().copied().fold(1e-120, f64::max);
    let moving = sizes.iter().filter(|&&size| size > 0.0).count().max(1) as f64;
    let allowed = |size: f64, from_zero: bool| match from_zero {
        true => tolerance * (size + (SMALL * largest).min(MOST_SLACK * size)).min(large_change) + ROUNDING * largest,
        false => tolerance * size.min(large_change) + ROUNDING * size,
    };
    let row = |(&size, &from_zero): (&f64, &bool)| allowed(size, from_zero).powi(-2) / moving;
    Norm { rows: sizes.iter().zip(from_zero).map(row).collect(), columns }
}
