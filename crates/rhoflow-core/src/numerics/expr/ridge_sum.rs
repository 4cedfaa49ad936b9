//! Expressions that are networks of erf or of ReLU, as a committee machine's teacher is usually written.

use super::graph::{Binary, Expr, Node, Unary};

#[derive(Clone, Copy, PartialEq)]
pub enum Ridge {
    Erf,
    Relu,
}

/// height·σ(w·z).
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub height: f64,
    pub w: Vec<f64>,
}

/// linear·z + Σ terms.
#[derive(Clone)]
struct Sum {
    linear: Vec<f64>,
    terms: Vec<Term>,
}

impl Sum {
    fn scaled(mut self, factor: f64) -> Self {
        self.linear.iter_mut().chain(self.terms.iter_mut().map(|term| &mut term.height)).for_each(|x| *x *= factor);
        self
    }

    fn plus(mut self, other: Self) -> Self {
        self.linear.iter_mut().zip(other.linear).for_each(|(x, y)| *x += y);
        self.terms.extend(other.terms);
        self
    }
}

impl Expr {
    /// Its terms, if it is made of this `ridge` function of linear forms, by sums and constant factors.
    pub fn as_sum_of(&self, ridge: Ridge) -> Option<Vec<Term>> {
        let mut sums = Vec::<Option<Sum>>::new();
        for node in &self.nodes {
            let (of, number) = (|x: usize| sums[x].clone(), |x: usize| self.nodes[x].constant());
            let term = |x: usize| {
                let w = of(x).filter(|argument| argument.terms.is_empty())?.linear;
                Some(Sum { linear: vec![0.0; self.arity], terms: vec![Term { height: 1.0, w }] })
            };
            let sum = || match *node {
                Node::Variable(index) => {
                    Some(Sum { linear: (0..self.arity).map(|i| f64::from(i == index)).collect(), terms: Vec::new() })
                }
                Node::Unary(Unary::Erf, x) if ridge == Ridge::Erf => term(x),
                Node::Binary(Binary::Max, x, zero) | Node::Binary(Binary::Max, zero, x)
                    if ridge == Ridge::Relu && number(zero) == Some(0.0) =>
                {
                    term(x)
                }
                Node::Unary(Unary::Neg, x) => Some(of(x)?.scaled(-1.0)),
                Node::Binary(Binary::Add, x, y) => Some(of(x)?.plus(of(y)?)),
                Node::Binary(Binary::Sub, x, y) => Some(of(x)?.plus(of(y)?.scaled(-1.0))),
                Node::Binary(Binary::Mul, x, y) => Some(of(x)?.scaled(number(y)?)),
                _ => None,
            };
            sums.push(sum());
        }
        sums.pop()?.filter(|sum| sum.linear.iter().all(|&x| x == 0.0) && !sum.terms.is_empty()).map(|sum| sum.terms)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sums_of_error_functions_are_taken_apart() {
        let parse = |text: &str| Expr::parse(text, &["x", "y"]).unwrap();
        for text in ["erf(x/sqrt(2)) + erf(y/sqrt(2))", "(0.6*erf(2*x - y) - erf(-y)*3)/7", "-erf(x)"] {
            let (function, at) = (parse(text), [0.3, -0.8]);
            let term = |term: &Term| term.height * libm::erf(term.w.iter().zip(at).map(|(w, z)| w * z).sum());
            assert!(
                (function.as_sum_of(Ridge::Erf).unwrap().iter().map(term).sum::<f64>() - function.at(&at)).abs()
                    < 1e-14,
                "{text}"
            );
        }
        for text in ["erf(x) + y", "erf(x + 1)", "erf(x) + 1", "erf(x)*erf(y)", "erf(erf(x))", "erf(x*y)", "x"] {
            assert_eq!(parse(text).as_sum_of(Ridge::Erf), None, "{text}");
        }
    }
}
