//! Evaluates expressions over arrays, one SIMD loop for each operation.

use super::Expr;
use super::graph::{Binary, Graph, Id, Node, Unary};
use crate::numerics::lanes::{LANES, Lanes, keep_lanes};
use crate::numerics::parallel::tiles;
use crate::numerics::real::{Real, Vector, vectorized};
use fearless_simd::{Simd, SimdBase};
use std::cell::Cell;

/// The most points that an [`Evaluator`] takes at once: few enough to stay in the first cache.
const CHUNK: usize = 128;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Register<T>([T; CHUNK]);

/// Several expressions with their common parts shared. Node i is variable i.
#[derive(Clone, Debug)]
pub struct Tape {
    nodes: Vec<Node>,
    outputs: Vec<Id>,
}

impl Tape {
    /// Each output at each column of `points`.
    pub fn over_columns(&self, points: &ndarray::Array2<f64>) -> Vec<Vec<f64>> {
        let points = points.as_standard_layout();
        self.columns(points.ncols(), &points.rows().into_iter().filter_map(|row| row.to_slice()).collect::<Vec<_>>())
    }

    pub fn new(variables: usize, outputs: &[&Expr]) -> Self {
        let mut graph = Graph::default();
        for index in 0..variables {
            graph.insert(Node::Variable(index));
        }
        let outputs = outputs.iter().map(|expr| graph.import_unfolded(expr)).collect();
        Self { nodes: graph.nodes, outputs }
    }

    /// The cost of one point, in units of a multiply-add inside a matrix product.
    pub fn work(&self) -> f64 {
        let cost = |node: &Node| match node {
            Node::Constant(_) => 0.0,
            Node::Binary(Binary::Pow, ..) => 300.0,
            Node::Unary(Unary::Tanh | Unary::Log | Unary::Sin | Unary::Cos, _) => 36.0,
            Node::Unary(Unary::Exp | Unary::Decay, _) | Node::Binary(Binary::ErfGiven | Binary::SoftplusGiven, ..) => {
                24.0
            }
            Node::Binary(Binary::Div | Binary::SigmoidGiven, ..) => 8.0,
            _ => 2.0,
        };
        self.nodes.iter().map(cost).sum()
    }

    pub fn evaluator<T: Real>(&self) -> Evaluator<'_, T> {
        let register = |node: &Node| Register([T::of(node.constant().unwrap_or(0.0)); CHUNK]);
        Evaluator { tape: self, registers: self.nodes.iter().map(register).collect() }
    }

    /// Every output at every point, given a column of values for each variable.
    pub fn columns(&self, count: usize, variables: &[&[f64]]) -> Vec<Vec<f64>> {
        let mut evaluator = self.evaluator();
        let mut columns = vec![Vec::with_capacity(count); self.outputs.len()];
        for start in (0..count).step_by(CHUNK) {
            let length = CHUNK.min(count - start);
            for (index, values) in variables.iter().enumerate() {
                evaluator.registers[index].0[..length].copy_from_slice(&values[start..start + length]);
            }
            evaluator.run(length);
            for (index, column) in columns.iter_mut().enumerate() {
                column.extend_from_slice(&evaluator.output(index)[..length]);
            }
        }
        columns
    }
}

/// The scratch memory of a [`Tape`].
#[derive(Clone)]
pub struct Evaluator<'a, T> {
    tape: &'a Tape,
    registers: Vec<Register<T>>,
}

impl<T: Real> Evaluator<'_, T> {
    /// For a tape of one variable and two outputs: takes the `input` at each index below `count`, and gives both to `output`.
    #[inline(always)]
    pub fn map(
        &mut self,
        count: usize,
        mut input: impl FnMut(usize) -> Lanes<T>,
        mut output: impl FnMut(usize, Lanes<T>, Lanes<T>),
    ) {
        for chunk in tiles(0..count, CHUNK / LANES) {
            for (index, lanes) in chunk.clone().zip(self.registers[0].0.as_chunks_mut().0) {
                *lanes = input(index).0;
                keep_lanes();
            }
            self.run(chunk.len() * LANES);
            for ((index, first), second) in chunk.zip(self.output(0).as_chunks().0).zip(self.output(1).as_chunks().0) {
                output(index, Lanes::of(first), Lanes::of(second));
                keep_lanes();
            }
        }
    }

    /// The same in place: replaces each of `values` by the first output, and writes the second.
    pub fn apply(&mut self, values: &mut [Lanes<T>], seconds: &mut [Lanes<T>]) {
        let values = Cell::from_mut(values).as_slice_of_cells();
        vectorized!(self.map(
            values.len(),
            #[inline(always)]
            |index| values[index].get(),
            #[inline(always)]
            |index, first, second| {
                values[index].set(first);
                seconds[index] = second;
            },
        ));
    }

    #[inline(always)]
    fn output(&self, index: usize) -> &[T; CHUNK] {
        &self.registers[self.tape.outputs[index]].0
    }

    /// Evaluates the first `count` points.
    #[inline(never)]
    fn run(&mut self, count: usize) {
        vectorized!(simd => run(simd, &self.tape.nodes, &mut self.registers, count.next_multiple_of(LANES)));
    }
}

#[inline(always)]
fn run<S: Simd, T: Real>(simd: S, nodes: &[Node], registers: &mut [Register<T>], count: usize) {
    for (id, node) in nodes.iter().enumerate() {
        let (known, rest) = registers.split_at_mut(id);
        let out = &mut rest[0].0[..count];
        match *node {
            Node::Constant(_) | Node::Variable(_) => {}
            Node::Unary(op, x) => unary(simd, op, &known[x].0[..count], out),
            Node::Binary(op, x, y) => binary(op, &known[x].0[..count], &known[y].0[..count], out),
            Node::IfPositive(test, x, y) => {
                let (test, x, y) = (&known[test].0[..count], &known[x].0[..count], &known[y].0[..count]);
                for i in 0..count {
                    let (x, y) = (x[i], y[i]);
                    out[i] = if test[i] > T::zero() { x } else { y };
                }
            }
        }
    }
}

#[inline(always)]
fn unary<S: Simd, T: Real>(simd: S, op: Unary, x: &[T], out: &mut [T]) {
    // A loop for each operation, so that none holds a branch.
    macro_rules! loops {
        ($($plain:ident)*; $($library:ident $kernel:ident)*) => {
            match op {
                $(Unary::$plain => for i in 0..out.len() { out[i] = Unary::$plain.apply(x[i]) },)*
                $(Unary::$library => {
                    let lanes = Vector::<T, S>::LEN;
                    for (out, x) in out.chunks_exact_mut(lanes).zip(x.chunks_exact(lanes)) {
                        T::$kernel(simd, Vector::<T, S>::from_slice(simd, x)).store_slice(out);
                    }
                })*
            }
        };
    }
    loops!(Neg Abs Sign Sqrt Exp Decay Tanh Erf Sigmoid Softplus; Log vector_log Sin vector_sin Cos vector_cos);
}

#[inline(always)]
fn binary<T: Real>(op: Binary, x: &[T], y: &[T], out: &mut [T]) {
    macro_rules! loops {
        ($($name:ident)*) => {
            match op {
                $(Binary::$name => for i in 0..out.len() { out[i] = Binary::$name.apply(x[i], y[i]) },)*
            }
        };
    }
    loops!(Add Sub Mul Div Pow Max Min Chain ErfGiven SigmoidGiven SoftplusGiven);
}
