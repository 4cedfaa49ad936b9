//! Bounds on an expression over a box of its variables.

use super::Expr;
use super::graph::{Binary, Node, Unary};
use crate::numerics::interval::Interval;
use std::f64::consts::FRAC_PI_2;

impl Expr {
    /// An interval that holds every value that it takes on the `variables`. It may be wider.
    pub fn range(&self, variables: &[Interval]) -> Interval {
        let mut ranges: Vec<Interval> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            ranges.push(match *node {
                Node::Constant(bits) => Interval::point(f64::from_bits(bits)),
                Node::Variable(index) => variables[index],
                Node::Unary(op, x) => unary(op, ranges[x]),
                Node::Binary(Binary::Mul, x, y) if x == y => ranges[x].abs() * ranges[x].abs(),
                Node::Binary(op, x, y) => binary(op, ranges[x], ranges[y]),
                Node::IfPositive(test, x, _) if ranges[test].low > 0.0 => ranges[x],
                Node::IfPositive(test, _, y) if ranges[test].high <= 0.0 => ranges[y],
                Node::IfPositive(_, x, y) => ranges[x].hull(ranges[y]),
            });
        }
        ranges[ranges.len() - 1]
    }
}

fn unary(op: Unary, x: Interval) -> Interval {
    match op {
        Unary::Neg => -x,
        Unary::Abs => x.abs(),
        Unary::Decay => unary(Unary::Exp, -x.abs()),
        Unary::Cos => x.cos(),
        Unary::Sin => (x - Interval::point(FRAC_PI_2)).cos(),
        Unary::Sqrt | Unary::Log => x.rising(|x| op.apply(x.max(0.0))),
        Unary::Sign | Unary::Exp | Unary::Tanh | Unary::Erf | Unary::Sigmoid | Unary::Softplus => {
            x.rising(|x| op.apply(x))
        }
    }
}

fn binary(op: Binary, x: Interval, y: Interval) -> Interval {
    match op {
        Binary::Add => x + y,
        Binary::Sub => x - y,
        Binary::Mul | Binary::Chain => x * y,
        Binary::Div => x * y.recip(),
        Binary::Max | Binary::Min => Interval::new(op.apply(x.low, y.low), op.apply(x.high, y.high)),
        Binary::Pow => {
            let size = unary(Unary::Exp, y * unary(Unary::Log, x.abs()));
            if x.low < 0.0 { size.hull(-size) } else { size }
        }
        Binary::ErfGiven | Binary::SigmoidGiven | Binary::SoftplusGiven => unreachable!("only tapes hold these"),
    }
}
