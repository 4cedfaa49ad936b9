//! Expressions made from others, and the value at a point.

use super::graph::{Binary, Expr, Graph, Node, Unary};

impl Expr {
    pub fn constant(value: f64) -> Self {
        Self { nodes: vec![Node::Constant(value.to_bits())], arity: 0 }
    }

    /// One more than the highest variable that the text named.
    pub fn arity(&self) -> usize {
        self.arity
    }

    pub fn as_constant(&self) -> Option<f64> {
        self.nodes.last()?.constant()
    }

    pub fn uses(&self, variable: usize) -> bool {
        self.nodes.contains(&Node::Variable(variable))
    }

    /// The derivative in one variable. At a kink it is that of the constant side, so relu′(0) = 0.
    pub fn derivative(&self, variable: usize) -> Self {
        let mut graph = Graph::default();
        let root = graph.import(self);
        let slope = graph.derivative(root, variable);
        graph.extract(slope, self.arity)
    }

    pub fn times(&self, other: &Self) -> Self {
        let mut graph = Graph::default();
        let (first, second) = (graph.import(self), graph.import(other));
        let product = graph.binary(Binary::Mul, first, second);
        graph.extract(product, self.arity.max(other.arity))
    }

    /// The function of t that it is on the line `start` + t·`direction`.
    pub fn along(&self, start: &[f64], direction: &[f64]) -> Self {
        let mut graph = Graph::default();
        let root = graph.import_with(self, |graph, node| match node {
            Node::Variable(index) => {
                let t = graph.insert(Node::Variable(0));
                let moved = graph.scaled(direction[index], t);
                graph.with_number(Binary::Add, moved, start[index])
            }
            Node::Unary(op, x) => graph.unary(op, x),
            Node::Binary(op, x, y) => graph.binary(op, x, y),
            Node::Constant(_) | Node::IfPositive(..) => graph.insert(node),
        });
        graph.extract(root, 1)
    }

    /// x, if it is log(1 + eˣ).
    pub fn inside_softplus(&self) -> Option<Self> {
        let Node::Unary(Unary::Softplus, inner) = *self.nodes.last()? else { return None };
        Some(self.part(inner))
    }

    /// x, if it is max(0, x).
    pub fn inside_ramp(&self) -> Option<Self> {
        let Node::Binary(Binary::Max, x, y) = *self.nodes.last()? else { return None };
        let is_zero = |id: usize| self.nodes[id].constant() == Some(0.0);
        [(x, y), (y, x)].into_iter().find(|&(zero, _)| is_zero(zero)).map(|(_, inner)| self.part(inner))
    }

    fn part(&self, root: usize) -> Self {
        let mut graph = Graph::default();
        let root = graph.import(&Self { nodes: self.nodes[..=root].to_vec(), arity: self.arity });
        graph.extract(root, self.arity)
    }

    /// The value at one point. For many points, use a [`Tape`].
    pub fn at(&self, point: &[f64]) -> f64 {
        let mut values: Vec<f64> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            values.push(match *node {
                Node::Constant(bits) => f64::from_bits(bits),
                Node::Variable(index) => point[index],
                Node::Unary(op, x) => op.apply(values[x]),
                Node::Binary(op, x, y) => op.apply(values[x], values[y]),
                Node::IfPositive(test, x, y) => values[if values[test] > 0.0 { x } else { y }],
            });
        }
        values[values.len() - 1]
    }
}
