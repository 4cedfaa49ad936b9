//! Builds expressions with shared parts, simplifying and differentiating as it goes.

use crate::numerics::{elementary, real::Real};
use std::collections::HashMap;

/// A function of numbered variables. Each node refers to earlier ones, and the last is the result.
#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub(super) nodes: Vec<Node>,
    pub(super) arity: usize,
}

pub type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The bits of an `f64`, which can be hashed.
    Constant(u64),
    Variable(usize),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    IfPositive(Id, Id, Id),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    Abs,
    Sign,
    Sqrt,
    Exp,
    /// exp(−|x|), which several functions share with their derivatives.
    Decay,
    Log,
    Sin,
    Cos,
    Tanh,
    Erf,
    Sigmoid,
    Softplus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Pow,
    Max,
    Min,
    /// x·y, but 0 where y is 0 even if x is infinite: the chain rule of √relu(u) left of the kink.
    Chain,
    /// On a tape: functions of x whose exponential is y, a node of its own that their derivatives share.
    ErfGiven,
    SigmoidGiven,
    SoftplusGiven,
}

impl Unary {
    #[inline(always)]
    pub fn apply<T: Real>(self, x: T) -> T {
        match self {
            Self::Neg => -x,
            Self::Abs => x.abs(),
            Self::Sign if x.abs() > T::zero() => T::one().copysign(x),
            Self::Sign => x,
            Self::Sqrt => x.sqrt(),
            Self::Exp => elementary::exp(x),
            Self::Decay => elementary::exp(-x.abs()),
            Self::Log => x.ln(),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Tanh => elementary::tanh(x),
            Self::Erf => elementary::erf(x),
            Self::Sigmoid => elementary::sigmoid(x),
            Self::Softplus => elementary::softplus(x),
        }
    }
}

impl Binary {
    #[inline(always)]
    pub fn apply<T: Real>(self, x: T, y: T) -> T {
        match self {
            Self::Add => x + y,
            Self::Sub => x - y,
            Self::Chain if y == T::zero() => y,
            Self::Mul | Self::Chain => x * y,
            Self::Div => x / y,
            Self::Pow => x.powf(y),
            Self::Max => elementary::at_least(x, y),
            Self::Min => elementary::at_most(x, y),
            Self::ErfGiven => elementary::erf_given(x, y),
            Self::SigmoidGiven => elementary::sigmoid_given(x, y),
            Self::SoftplusGiven => elementary::softplus_given(x, y),
        }
    }
}

impl Node {
    pub fn constant(self) -> Option<f64> {
        if let Self::Constant(bits) = self { Some(f64::from_bits(bits)) } else { None }
    }

    /// The same node with its operands renamed.
    fn map(self, mut rename: impl FnMut(Id) -> Id) -> Self {
        match self {
            Self::Constant(_) | Self::Variable(_) => self,
            Self::Unary(op, x) => Self::Unary(op, rename(x)),
            Self::Binary(op, x, y) => Self::Binary(op, rename(x), rename(y)),
            Self::IfPositive(test, x, y) => Self::IfPositive(rename(test), rename(x), rename(y)),
        }
    }
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    ids: HashMap<Node, Id>,
}

impl Graph {
    pub fn insert(&mut self, node: Node) -> Id {
        *self.ids.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }

    pub fn import(&mut self, expr: &Expr) -> Id {
        self.import_with(expr, Self::insert)
    }

    /// Imports for a tape, with each exponential as a node of its own.
    pub fn import_unfolded(&mut self, expr: &Expr) -> Id {
        self.import_with(expr, |graph, node| {
            let (op, x, size) = match node {
                Node::Unary(Unary::Erf, x) => (Binary::ErfGiven, x, graph.binary(Binary::Mul, x, x)),
                Node::Unary(Unary::Sigmoid, x) => (Binary::SigmoidGiven, x, x),
                Node::Unary(Unary::Softplus, x) => (Binary::SoftplusGiven, x, x),
                _ => return graph.insert(node),
            };
            let small = graph.unary(Unary::Decay, size);
            graph.insert(Node::Binary(op, x, small))
        })
    }

    /// Imports through `insert`, which is given each node with its operands renamed.
    pub fn import_with(&mut self, expr: &Expr, insert: impl Fn(&mut Self, Node) -> Id) -> Id {
        let mut ids: Vec<Id> = Vec::new();
        for node in &expr.nodes {
            ids.push(insert(self, node.map(|id| ids[id])));
        }
        ids[ids.len() - 1]
    }

    /// The expression made of `root` and what it needs.
    pub fn extract(&self, root: Id, arity: usize) -> Expr {
        let mut needed = vec![false; root + 1];
        needed[root] = true;
        for id in (0..=root).rev() {
            if needed[id] {
                self.nodes[id].map(|operand| {
                    needed[operand] = true;
                    operand
                });
            }
        }
        let (mut nodes, mut ids) = (Vec::new(), vec![0; root + 1]);
        for id in (0..=root).filter(|&id| needed[id]) {
            ids[id] = nodes.len();
            nodes.push(self.nodes[id].map(|operand| ids[operand]));
        }
        Expr { nodes, arity }
    }

    pub fn number(&mut self, value: f64) -> Id {
        self.insert(Node::Constant(value.to_bits()))
    }

    pub fn value(&self, id: Id) -> Option<f64> {
        self.nodes[id].constant()
    }

    /// x, if `id` is 1 + exp(x).
    fn one_plus_exp(&self, id: Id) -> Option<Id> {
        let Node::Binary(Binary::Add, power, one) = self.nodes[id] else { return None };
        let Node::Unary(Unary::Exp, x) = self.nodes[power] else { return None };
        (self.value(one) == Some(1.0)).then_some(x)
    }

    pub fn unary(&mut self, op: Unary, x: Id) -> Id {
        match (op, self.nodes[x]) {
            (_, Node::Constant(bits)) => self.number(op.apply(f64::from_bits(bits))),
            (Unary::Neg, Node::Unary(Unary::Neg, inner)) => inner,
            (Unary::Sqrt, Node::Binary(Binary::Mul, a, b)) if a == b => self.unary(Unary::Abs, a),
            (Unary::Log, _) if let Some(inner) = self.one_plus_exp(x) => self.unary(Unary::Softplus, inner),
            _ => self.insert(Node::Unary(op, x)),
        }
    }

    pub fn binary(&mut self, op: Binary, x: Id, y: Id) -> Id {
        use Binary::*;
        match (op, self.value(x), self.value(y)) {
            (_, Some(a), Some(b)) => self.number(op.apply(a, b)),
            (Add | Mul | Max | Min, Some(_), None) => self.binary(op, y, x),
            (Add | Sub, _, Some(0.0)) | (Mul | Chain | Div, _, Some(1.0)) => x,
            (Mul | Chain, _, Some(0.0)) => y,
            (Sub, Some(0.0), _) => self.unary(Unary::Neg, y),
            (Div, Some(0.0), _) => x,
            (Div, _, Some(c)) if (1.0 / c).is_normal() => self.scaled(1.0 / c, x),
            (Div, ..) if let Some(inner) = self.one_plus_exp(y) => {
                let negated = self.unary(Unary::Neg, inner);
                let share = self.unary(Unary::Sigmoid, negated);
                self.binary(Mul, x, share)
            }
            (Pow, _, Some(0.5)) => self.unary(Unary::Sqrt, x),
            (Pow, _, Some(n)) if n.fract() == 0.0 && n.abs() <= 64.0 => self.integer_power(x, n as i32),
            (Pow, Some(base), _) if base > 0.0 => {
                let exponent = self.scaled(base.ln(), y);
                self.unary(Unary::Exp, exponent)
            }
            _ => self.insert(Node::Binary(op, x, y)),
        }
    }

    /// `op` of `x` and a number.
    pub fn with_number(&mut self, op: Binary, x: Id, number: f64) -> Id {
        let number = self.number(number);
        self.binary(op, x, number)
    }

    pub fn scaled(&mut self, factor: f64, x: Id) -> Id {
        self.with_number(Binary::Mul, x, factor)
    }

    fn integer_power(&mut self, x: Id, n: i32) -> Id {
        let one = self.number(1.0);
        if n == 0 {
            return one;
        }
        let half = self.integer_power(x, n.abs() / 2);
        let square = self.binary(Binary::Mul, half, half);
        let power = self.binary(Binary::Mul, square, if n % 2 == 0 { one } else { x });
        if n < 0 { self.binary(Binary::Div, one, power) } else { power }
    }

    fn if_positive(&mut self, test: Id, x: Id, y: Id) -> Id {
        if x == y { x } else { self.insert(Node::IfPositive(test, x, y)) }
    }

    /// The derivative of `root`, by one forward pass over the nodes.
    pub fn derivative(&mut self, root: Id, variable: usize) -> Id {
        let zero = self.number(0.0);
        let mut slopes: Vec<Id> = Vec::new();
        for id in 0..=root {
            let slope = match self.nodes[id] {
                Node::Variable(index) if index == variable => self.number(1.0),
                Node::Constant(_) | Node::Variable(_) => zero,
                Node::Unary(op, x) => {
                    let outer = self.unary_slope(op, x, id);
                    self.binary(if op == Unary::Sqrt { Binary::Chain } else { Binary::Mul }, outer, slopes[x])
                }
                Node::Binary(op, x, y) => self.binary_slope(op, id, [x, y], [slopes[x], slopes[y]]),
                Node::IfPositive(test, x, y) => self.if_positive(test, slopes[x], slopes[y]),
            };
            slopes.push(if self.value(slope) == Some(0.0) { zero } else { slope });
        }
        slopes[root]
    }

    /// f′(x), given the node `f` that holds f(x).
    fn unary_slope(&mut self, op: Unary, x: Id, f: Id) -> Id {
        use Binary::{Div, Mul, Sub};
        let one = self.number(1.0);
        match op {
            Unary::Neg => self.number(-1.0),
            Unary::Abs => self.unary(Unary::Sign, x),
            Unary::Sign => self.number(0.0),
            Unary::Sqrt => {
                let half = self.number(0.5);
                self.binary(Div, half, f)
            }
            Unary::Exp => f,
            Unary::Decay => {
                let falling = self.unary(Unary::Neg, f);
                self.if_positive(x, falling, f)
            }
            Unary::Log => self.binary(Div, one, x),
            Unary::Sin => self.unary(Unary::Cos, x),
            Unary::Cos => {
                let sine = self.unary(Unary::Sin, x);
                self.unary(Unary::Neg, sine)
            }
            Unary::Tanh => {
                let square = self.binary(Mul, f, f);
                self.binary(Sub, one, square)
            }
            Unary::Erf => {
                let square = self.binary(Mul, x, x);
                let bell = self.unary(Unary::Decay, square);
                self.scaled(std::f64::consts::FRAC_2_SQRT_PI, bell)
            }
            Unary::Sigmoid => {
                let rest = self.binary(Sub, one, f);
                self.binary(Mul, f, rest)
            }
            Unary::Softplus => self.unary(Unary::Sigmoid, x),
        }
    }

    /// The derivative of the node `f`, which is `op` of x and y.
    fn binary_slope(&mut self, op: Binary, f: Id, [x, y]: [Id; 2], [dx, dy]: [Id; 2]) -> Id {
        use Binary::*;
        match op {
            Add | Sub => self.binary(op, dx, dy),
            Mul | Chain => {
                let (first, second) = (self.binary(op, dx, y), self.binary(op, x, dy));
                self.binary(Add, first, second)
            }
            Div => {
                let second = self.binary(Mul, f, dy);
                let difference = self.binary(Sub, dx, second);
                self.binary(Div, difference, y)
            }
            Pow => {
                let lower = self.with_number(Sub, y, 1.0);
                let (power, log) = (self.binary(Pow, x, lower), self.unary(Unary::Log, x));
                let (in_x, in_y) = (self.binary(Mul, y, power), self.binary(Chain, log, f));
                let (first, second) = (self.binary(Chain, in_x, dx), self.binary(Chain, in_y, dy));
                self.binary(Add, first, second)
            }
            ErfGiven | SigmoidGiven | SoftplusGiven => unreachable!("tapes are not differentiated"),
            Max | Min => {
                let lead = if op == Max { self.binary(Sub, x, y) } else { self.binary(Sub, y, x) };
                self.if_positive(lead, dx, dy)
            }
        }
    }
}
