//! The temperature τ(t). Noise has the variance 2η·∫τξ dt, so it is that integral, the *heat*, that the solvers read.

use super::Clock;
use crate::Refusal;
use crate::numerics::antiderivative::{Antiderivative, Flaw};
use crate::numerics::expr::Expr;

#[derive(Clone, Debug)]
pub struct Temperature {
    function: Expr,
    clock: Clock,
    /// `None` if τ is constant.
    heat: Option<Antiderivative>,
    events: Vec<f64>,
}

impl Temperature {
    /// From a function of t, for training on this `clock` up to the `horizon`.
    pub fn new(function: &Expr, clock: &Clock, horizon: f64) -> Result<Self, Refusal> {
        let first = function.at(&[0.0]);
        if !(0.0..f64::INFINITY).contains(&first) {
            return Err(refusal(Flaw::OutOfRange { t: 0.0, value: first }));
        }
        let mut temperature = Self { function: function.clone(), clock: clock.clone(), heat: None, events: Vec::new() };
        if function.as_constant().is_none() {
            let own = Antiderivative::new(function, horizon).map_err(refusal)?;
            temperature.events = own.events().iter().map(|&t| clock.elapsed(t)).collect();
            temperature.heat = Some(Antiderivative::new(&function.times(&clock.schedule()), horizon).map_err(refusal)?);
        }
        Ok(temperature)
    }

    /// τ(t).
    pub fn at(&self, t: f64) -> f64 {
        self.function.at(&[t]).max(0.0)
    }

    /// Where τ changes suddenly, on the schedule's clock. No step of a flow should straddle one.
    pub fn events(&self) -> &[f64] {
        &self.events
    }

    /// The mean of τ between two times on the schedule's clock.
    pub fn mean(&self, from: f64, to: f64) -> f64 {
        let Some(heat) = &self.heat else { return self.at(0.0) };
        let times = [from, to].map(|elapsed| self.clock.time_at(elapsed));
        // Over a very short time the difference of two integrals is mostly rounding.
        if to - from <= 1e-9 * to {
            return self.at(0.5 * (times[0] + times[1]));
        }
        let totals = heat.up_to(&times);
        ((totals[1] - totals[0]) / (to - from)).max(0.0)
    }

    /// ∫τξ dt over the step of size h with this number.
    pub fn heat_of_step(&self, h: f64, step: u64) -> f64 {
        let Some(heat) = &self.heat else { return self.at(0.0) * self.clock.step_lengths(h, step, 1)[0] };
        let totals = heat.up_to(&[step, step + 1].map(|step| step as f64 * h));
        (totals[1] - totals[0]).max(0.0)
    }
}

fn refusal(flaw: Flaw) -> Refusal {
    let (message, remedy) = match flaw {
        Flaw::InfiniteAtStart => {
            ("the temperature has no finite integral from t = 0".into(), "write it like `1/(1 + t)`")
        }
        Flaw::OutOfRange { t, value } => {
            (format!("the temperature is {value:.3e} near t = {t:.4e}"), "it must be finite and not negative")
        }
        Flaw::TooFast { t } => (format!("the temperature varies too fast near t = {t:.4}"), "use a smoother one"),
    };
    Refusal::new("train.temperature", message, remedy)
}
