//! The degree of an expression, where its form proves it a polynomial.

use super::Expr;
use super::graph::{Binary, Node, Unary};

impl Expr {
    /// The degree in the chosen variables, if the expression is a polynomial in them.
    pub fn degree(&self, chosen: impl Fn(usize) -> bool) -> Option<usize> {
        self.degree_of_pieces(chosen, false)
    }

    /// The highest degree of the pieces between its kinks, if each is a polynomial.
    pub fn piecewise_degree(&self) -> Option<usize> {
        self.degree_of_pieces(|_| true, true)
    }

    fn degree_of_pieces(&self, chosen: impl Fn(usize) -> bool, kinks: bool) -> Option<usize> {
        let mut degrees: Vec<Option<usize>> = Vec::new();
        for node in &self.nodes {
            let both = |x: usize, y: usize| degrees[x].zip(degrees[y]);
            let larger = |x, y| both(x, y).map(|(x, y)| x.max(y));
            degrees.push(match *node {
                Node::Constant(_) => Some(0),
                Node::Variable(index) => Some(chosen(index).into()),
                Node::Unary(Unary::Neg, x) => degrees[x],
                Node::Unary(Unary::Abs, x) if kinks => degrees[x],
                Node::Unary(Unary::Sign, _) if kinks => Some(0),
                Node::Unary(_, x) => degrees[x].filter(|&degree| degree == 0),
                Node::Binary(Binary::Add | Binary::Sub, x, y) => larger(x, y),
                Node::Binary(Binary::Max | Binary::Min, x, y) if kinks => larger(x, y),
                Node::Binary(Binary::Mul | Binary::Chain, x, y) => both(x, y).and_then(|(x, y)| x.checked_add(y)),
                Node::Binary(Binary::Div, x, y) if degrees[y] == Some(0) => degrees[x],
                Node::Binary(_, x, y) => larger(x, y).filter(|&degree| degree == 0),
                Node::IfPositive(test, x, y) => larger(x, y).filter(|_| kinks || degrees[test] == Some(0)),
            });
        }
        degrees[degrees.len() - 1]
    }
}
