//! A schedule ξ only changes the clock: the solvers run on ∫ξ dt, which allows an integrable singularity at t = 0.

use crate::Refusal;
use crate::numerics::antiderivative::{Antiderivative, Flaw};
use crate::numerics::expr::Expr;

/// The pace is the mean of ξ over a step, or over this share of the run if that is longer.
const SHORTEST_SHARE: f64 = 1e-7;

#[derive(Clone, Debug)]
pub enum Clock {
    Steady(f64),
    Scheduled(Antiderivative),
}

fn refusal(flaw: Flaw) -> Refusal {
    let (message, remedy) = match flaw {
        Flaw::InfiniteAtStart => ("the schedule has no finite integral from t = 0".into(), "write it like `1/(1 + t)`"),
        Flaw::OutOfRange { t, value } => (
            format!("the schedule is {value:.3e} near t = {t:.4e}"),
            "it must be finite and not negative up to the horizon",
        ),
        Flaw::TooFast { t } => (format!("the schedule varies too fast near t = {t:.4}"), "use a smoother one"),
    };
    Refusal::new("train.schedule", message, remedy)
}

impl Clock {
    /// The clock of a schedule in one variable, on [0, horizon].
    pub fn new(schedule: &Expr, horizon: f64) -> Result<Self, Refusal> {
        match schedule.as_constant() {
            Some(rate) if rate >= 0.0 => Ok(Self::Steady(rate)),
            Some(rate) => {
                Err(Refusal::new("train.schedule", format!("the schedule is {rate}"), "it must not be negative"))
            }
            None => Antiderivative::new(schedule, horizon).map(Self::Scheduled).map_err(refusal),
        }
    }

    /// ξ, as a function of t.
    pub fn schedule(&self) -> Expr {
        match self {
            Self::Steady(rate) => Expr::constant(*rate),
            Self::Scheduled(integral) => integral.function().clone(),
        }
    }

    /// ∫ξ from 0 to t.
    pub fn elapsed(&self, t: f64) -> f64 {
        match self {
            Self::Steady(rate) => rate * t,
            Self::Scheduled(integral) => integral.up_to(&[t])[0],
        }
    }

    /// The time at which ∫ξ reaches `elapsed`.
    pub fn time_at(&self, elapsed: f64) -> f64 {
        match self {
            Self::Steady(rate) => elapsed / rate.max(f64::MIN_POSITIVE),
            Self::Scheduled(integral) => integral.time_at(elapsed),
        }
    }

    /// ξ where ∫ξ reaches `elapsed`, as steps of size h feel it.
    pub fn pace(&self, elapsed: f64, h: f64, horizon: f64) -> f64 {
        if let Self::Steady(pace) = self {
            return *pace;
        }
        let span = h.max(SHORTEST_SHARE * horizon);
        let t = (self.time_at(elapsed) - 0.5 * span).min(horizon - span).max(0.0);
        (self.elapsed(t + span) - self.elapsed(t)) / span
    }

    /// ∫ξ over each of `count` steps of size h, from step number `first`.
    pub fn step_lengths(&self, h: f64, first: u64, count: usize) -> Vec<f64> {
        match self {
            Self::Steady(rate) => vec![rate * h; count],
            Self::Scheduled(_) => {
                self.at_steps(h, first, count).array_windows().map(|[start, end]| (end - start).max(0.0)).collect()
            }
        }
    }

    /// ∫ξ at the start of each of those steps, and at the end of the last.
    pub fn at_steps(&self, h: f64, first: u64, count: usize) -> Vec<f64> {
        let times = (first..=first + count as u64).map(|step| step as f64 * h);
        match self {
            Self::Steady(rate) => times.map(|t| rate * t).collect(),
            Self::Scheduled(integral) => integral.up_to(&times.collect::<Vec<_>>()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clock(text: &str) -> Result<Clock, Refusal> {
        Clock::new(&Expr::parse(text, &["t"]).unwrap(), 10.0)
    }

    #[test]
    fn integrates_singular_kinked_and_wavy_schedules() {
        for (text, exact) in [
            ("t^(-1/4)", 7f64.powf(0.75) / 0.75),
            ("t^(-0.95)", 7f64.powf(0.05) / 0.05),
            ("min(t/0.7, 1)", 6.65),
            ("1 + sign(3.3 - t)/2", 6.8),
            ("1 + 1e4*exp(-((t - 3.3)*1e5)^2)", 7.0 + 0.1 * std::f64::consts::PI.sqrt()),
            ("1 + 3e3*relu(1 - ((t - 3.3)*1e4)^2)", 7.4),
            ("1 + sin(200*t)", 7.0 + (1.0 - 1400f64.cos()) / 200.0),
        ] {
            let clock = clock(text).unwrap();
            assert!((clock.elapsed(7.0) / exact - 1.0).abs() < 1e-11, "{text}");
            assert!((clock.step_lengths(0.07, 0, 100).iter().sum::<f64>() / exact - 1.0).abs() < 1e-11, "{text}");
        }
    }

    #[test]
    fn refuses_what_cannot_be_a_clock() {
        for text in ["1/t", "1 - t/5", "1 - 2*exp(-((t - 3.3)*1e5)^2)", "sqrt(5 - t)", "-1"] {
            assert_eq!(clock(text).unwrap_err().key, "train.schedule", "{text}");
        }
    }
}
