//! What an optimiser remembers of the earlier forces. Both kinds are PyTorch's.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Update {
    #[default]
    Plain,
    /// With this β: v ← βv + (F − λθ), and θ ← θ + 2hξηv.
    Momentum(f64),
    Adam(Adam),
}

/// θ ← θ + hξη·(m̂/(√v̂ + ε) − 2λθ), where m and v are running means of 2F and of its square.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Adam {
    pub betas: [f64; 2],
    pub epsilon: f64,
}

impl Update {
    /// 1 − β with momentum, and else 1.
    pub fn forgetting(&self) -> f64 {
        if let Self::Momentum(beta) = self { 1.0 - beta } else { 1.0 }
    }

    /// The numbers that it keeps for each parameter.
    pub fn memory(self) -> usize {
        match self {
            Self::Plain => 0,
            Self::Momentum(_) => 1,
            Self::Adam(_) => 2,
        }
    }

    pub fn adam(self) -> Option<Adam> {
        if let Self::Adam(adam) = self { Some(adam) } else { None }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "SGD",
            Self::Momentum(_) => "SGD with momentum",
            Self::Adam(_) => "Adam",
        }
    }
}
