//! A loss that is written as an expression in y and f, and its mean over Gaussian label noise.

use crate::Refusal;
use crate::numerics::expr::{Expr, Tape};
use crate::numerics::roots::sign_changes;
use crate::numerics::rule::Rule;

/// The noise is integrated on panels with these edges, in standard deviations, and so many nodes in each.
const EDGES: [f64; 9] = [-8.0, -5.5, -3.5, -1.75, 0.0, 1.75, 3.5, 5.5, 8.0];
const NODES: usize = 8;
/// The work of one value of a switch, as the search for its roots takes them.
const SWITCH_WORK: f64 = 2500.0;

#[derive(Debug)]
pub struct LossFunction {
    function: Expr,
    /// e = −½·∂ℓ/∂f.
    residual: Expr,
    /// Gives ℓ and e.
    tape: Tape,
    /// Where these change their sign, it has a kink or a bend.
    switches: Vec<Expr>,
    has_kinks: bool,
}

impl PartialEq for LossFunction {
    fn eq(&self, other: &Self) -> bool {
        self.function == other.function
    }
}

/// The means over the label noise at one input.
#[derive(Clone, Copy, Default)]
pub struct Means {
    pub value: f64,
    pub residual: f64,
    pub square: f64,
}

impl LossFunction {
    /// From an expression in y and then f.
    pub fn new(function: &Expr) -> Result<Self, Refusal> {
        if !function.uses(1) {
            let remedy = "write it in the label `y` and the prediction `f`, like \"abs(y - f)\"";
            return Err(Refusal::new("train.loss", "the loss does not depend on f", remedy));
        }
        let (residual, kinks) = (function.derivative(1).times(&Expr::constant(-0.5)), function.switches());
        let bends = function.transitions().into_iter().map(|transition| transition.argument);
        Ok(Self {
            tape: Tape::new(2, &[function, &residual]),
            has_kinks: kinks.iter().any(|switch| switch.uses(1)),
            switches: kinks.into_iter().chain(bends).filter(|switch| switch.uses(0)).collect(),
            function: function.clone(),
            residual,
        })
    }

    pub fn has_kinks(&self) -> bool {
        self.has_kinks
    }

    pub fn value(&self, y: f64, f: f64) -> f64 {
        self.function.at(&[y, f])
    }

    pub fn residual(&self, y: f64, f: f64) -> f64 {
        self.residual.at(&[y, f])
    }

    /// At each label and prediction, where noise of this `variance` is yet to be added to the labels.
    pub fn means(&self, y: &[f64], f: &[f64], variance: f64) -> Vec<Means> {
        if variance > 0.0 {
            return y.iter().zip(f).map(|(&y, &f)| self.over_noise(y, f, variance.sqrt())).collect();
        }
        let columns = self.tape.columns(f.len(), &[&y[..f.len()], f]);
        let means = |(&value, &residual): (&f64, &f64)| Means { value, residual, square: residual * residual };
        columns[0].iter().zip(&columns[1]).map(means).collect()
    }

    /// The work of one of them.
    pub fn work(&self, variance: f64) -> f64 {
        let with_noise = (EDGES.len() * NODES) as f64 * (self.tape.work() + 200.0);
        if variance > 0.0 {
            with_noise + (2 * EDGES.len() * self.switches.len()) as f64 * SWITCH_WORK
        } else {
            self.tape.work()
        }
    }

    /// By a rule that is split at the kinks, which move with f.
    fn over_noise(&self, y: f64, f: f64, std: f64) -> Means {
        let mut edges = EDGES.to_vec();
        for switch in &self.switches {
            edges.extend(sign_changes(|g| switch.at(&[y + std * g, f]), &edges));
            edges.sort_by(f64::total_cmp);
        }
        let (unit, density) = (Rule::legendre(0.0, 1.0, NODES), |g: f64| (-0.5 * g * g).exp());
        let panel = |&[low, high]: &[f64; 2]| {
            let nodes = unit.iter().map(move |(share, weight)| (low + share * (high - low), weight * (high - low)));
            nodes.map(move |(g, weight)| (y + std * g, weight * density(g)))
        };
        let rule = edges.array_windows().flat_map(panel).collect::<Rule>().normalised();
        let at_nodes = self.means(&rule.nodes, &vec![f; rule.count()], 0.0);
        let mean = |part: fn(&Means) -> f64| at_nodes.iter().zip(&rule.weights).map(|(at, w)| w * part(at)).sum();
        Means { value: mean(|at| at.value), residual: mean(|at| at.residual), square: mean(|at| at.square) }
    }
}
