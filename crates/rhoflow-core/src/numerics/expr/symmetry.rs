//! What the form of an expression in one variable proves about it: its parity, or that it is an error function.

use super::Expr;
use super::graph::{Binary, Node, Unary};

/// A function as constant + slope·u + an even part + an odd part. Of those two it is known only whether they may be there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parts {
    pub constant: f64,
    pub slope: f64,
    pub even: bool,
    pub odd: bool,
}

/// offset + height·erf(rate·u), with a positive rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Erf {
    pub offset: f64,
    pub height: f64,
    pub rate: f64,
}

impl Parts {
    const ZERO: Self = Self { constant: 0.0, slope: 0.0, even: false, odd: false };
    const EVEN: Self = Self { even: true, ..Self::ZERO };
    const ODD: Self = Self { odd: true, ..Self::ZERO };
    const ANY: Self = Self { even: true, ..Self::ODD };

    pub fn is_even(self) -> bool {
        self.slope == 0.0 && !self.odd
    }

    pub fn is_odd(self) -> bool {
        self.constant == 0.0 && !self.even
    }

    fn is_line(self) -> bool {
        !self.even && !self.odd
    }

    fn scaled(self, factor: f64) -> Self {
        Self { constant: factor * self.constant, slope: factor * self.slope, ..self }
    }

    fn plus(self, other: Self) -> Self {
        let (constant, slope) = (self.constant + other.constant, self.slope + other.slope);
        Self { constant, slope, even: self.even || other.even, odd: self.odd || other.odd }
    }

    fn times(self, other: Self) -> Self {
        let either = |meet: fn(Self, Self) -> bool| meet(self, other) || meet(other, self);
        Self {
            constant: self.constant * other.constant,
            slope: self.constant * other.slope + self.slope * other.constant,
            even: either(|x, y| (x.even && !y.is_odd()) || (!x.is_even() && !y.is_even())),
            odd: either(|x, y| (x.odd && !y.is_odd()) || (x.even && y.slope != 0.0)),
        }
    }

    /// Of an odd function of it, such as its reciprocal.
    fn through_odd(self) -> Self {
        match (self.is_even(), self.is_odd()) {
            (true, _) => Self::EVEN,
            (_, true) => Self::ODD,
            _ => Self::ANY,
        }
    }

    fn through(self, op: Unary) -> Self {
        match op {
            Unary::Neg => self.scaled(-1.0),
            _ if self.is_even() => Self::EVEN,
            _ if !self.is_odd() => Self::ANY,
            Unary::Abs | Unary::Cos | Unary::Decay => Self::EVEN,
            Unary::Sign | Unary::Sin | Unary::Tanh | Unary::Erf => Self::ODD,
            Unary::Sigmoid => Self { constant: 0.5, ..Self::ODD },
            Unary::Softplus => self.scaled(0.5).plus(Self::EVEN),
            Unary::Sqrt | Unary::Exp | Unary::Log => Self::ANY,
        }
    }

    fn joined(self, op: Binary, other: Self) -> Self {
        match op {
            Binary::Add => self.plus(other),
            Binary::Sub => self.plus(other.scaled(-1.0)),
            Binary::Mul | Binary::Chain => self.times(other),
            Binary::Div => self.times(other.through_odd()),
            // (x + y ± |x − y|)/2.
            Binary::Max | Binary::Min => {
                self.plus(other).scaled(0.5).plus(self.joined(Binary::Sub, other).through(Unary::Abs))
            }
            _ if self.is_even() && other.is_even() => Self::EVEN,
            _ => Self::ANY,
        }
    }
}

impl Expr {
    pub fn parts(&self) -> Parts {
        self.parts_of_nodes()[self.nodes.len() - 1]
    }

    fn parts_of_nodes(&self) -> Vec<Parts> {
        let mut parts: Vec<Parts> = Vec::new();
        for node in &self.nodes {
            parts.push(match *node {
                Node::Constant(bits) => Parts { constant: f64::from_bits(bits), ..Parts::ZERO },
                Node::Variable(_) => Parts { slope: 1.0, ..Parts::ZERO },
                Node::Unary(op, x) => parts[x].through(op),
                Node::Binary(op, x, y) => parts[x].joined(op, parts[y]),
                Node::IfPositive(..) => Parts::ANY,
            });
        }
        parts
    }

    /// `Some` if it is made of error functions of one multiple of u, by sums and constant factors.
    pub fn as_erf(&self) -> Option<Erf> {
        let (parts, mut forms) = (self.parts_of_nodes(), Vec::<Option<Erf>>::new());
        let scaled = |erf: Erf, factor: f64| Erf { offset: factor * erf.offset, height: factor * erf.height, ..erf };
        // A constant has the rate 0, and goes with any other.
        let sum = |x: Erf, y: Erf| {
            let has_one_rate = x.rate == y.rate || x.rate.min(y.rate) == 0.0;
            has_one_rate.then(|| Erf {
                offset: x.offset + y.offset,
                height: x.height + y.height,
                rate: x.rate.max(y.rate),
            })
        };
        for node in &self.nodes {
            let both = |x: usize, y: usize| forms[x].zip(forms[y]);
            forms.push(match *node {
                Node::Constant(bits) => Some(Erf { offset: f64::from_bits(bits), height: 0.0, rate: 0.0 }),
                Node::Unary(Unary::Erf, x) if parts[x].is_line() && parts[x].is_odd() => {
                    Some(Erf { offset: 0.0, height: parts[x].slope.signum(), rate: parts[x].slope.abs() })
                }
                Node::Unary(Unary::Neg, x) => forms[x].map(|erf| scaled(erf, -1.0)),
                Node::Binary(Binary::Add, x, y) => both(x, y).and_then(|(x, y)| sum(x, y)),
                Node::Binary(Binary::Sub, x, y) => both(x, y).and_then(|(x, y)| sum(x, scaled(y, -1.0))),
                Node::Binary(Binary::Mul, x, y) => forms[x].zip(self.nodes[y].constant()).map(|(x, c)| scaled(x, c)),
                _ => None,
            });
        }
        forms[forms.len() - 1].filter(|erf| erf.rate.is_normal())
    }
}
