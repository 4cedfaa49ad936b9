//! SGD in a [`Frame`], with the law of the whole run.
//!
//! The parts of a *round* of K samples outside the frame are, in a basis of their own, the rows of Bartlett's matrix. So the
//! usual steps run in K more dimensions, and then the frame's last N vectors turn to hold the neurons again.

use super::block::steps_in_block;
use super::state::State;
use super::steps::{Sgd, sample_work};
use super::trainer::{ExactForce, Iterate, Trainer};
use crate::Monitor;
use crate::model::{Batch, Cloud, Frame, Outside, Problem, SampleStream};
use crate::numerics::lanes::{LANES, Lanes};
use crate::numerics::linalg::LEAST_PIVOT;
use crate::numerics::product::add_product;
use crate::numerics::real::vectorized;
use crate::potential::pass::Tiles;
use ndarray::{Array2, s};

/// The fewest samples in a round. With more, each is dearer; with fewer, the turns are.
const FEWEST_SAMPLES: usize = 24;

pub struct Reduced<'a> {
    sgd: Sgd<'a, f64>,
    /// The steps in a round.
    round: u64,
    /// The rows of a neuron in the frame.
    rows: usize,
}

fn batch(problem: &Problem) -> usize {
    if let Batch::Size(size) = problem.sgd.batch { size } else { 1 }
}

/// Whole blocks, with about a sample for each neuron.
fn outside(problem: &Problem, width: usize) -> Outside {
    let block = steps_in_block(problem, width, usize::MAX).unwrap_or(1);
    let steps = (width.max(FEWEST_SAMPLES) / batch(problem)).max(1).next_multiple_of(block);
    let whole = problem.data.dim().value() as usize + problem.outside();
    Outside { dim: whole.saturating_sub(Frame::size(&problem.space(), width)), round: steps * batch(problem) }
}

/// The dimensions that a network of this `width` would be trained in.
pub fn reduced_dim(problem: &Problem, width: usize) -> usize {
    Frame::size(&problem.space(), width) + outside(problem, width).width()
}

/// The work of one sample there, with its share of the turn.
pub fn reduced_sample_work(problem: &Problem, width: usize) -> f64 {
    let outside = outside(problem, width);
    let turn = width as f64 * width.next_multiple_of(LANES) as f64 * (3 * (width + outside.width())) as f64;
    sample_work(problem, width, reduced_dim(problem, width)) + turn / outside.round as f64
}

impl<'a> Reduced<'a> {
    pub fn new(
        problem: &'a Problem,
        h: f64,
        start: &Cloud,
        resumed: Option<&Iterate>,
        (exact, monitor): (ExactForce<'a>, &'a dyn Monitor),
    ) -> Self {
        let (outside, rows) = (outside(problem, start.count()), start.theta.nrows());
        let padded = |cloud: &Cloud| {
            let mut theta = Array2::zeros((rows + outside.width(), cloud.count()));
            theta.slice_mut(s![..rows, ..]).assign(&cloud.theta);
            Cloud::uniform(theta)
        };
        let resumed = resumed.map(|at| Iterate { neurons: padded(&at.neurons), ..at.clone() });
        let mut sgd = Sgd::new(problem, h, &padded(start), resumed.as_ref(), (exact, monitor));
        sgd.rules.samples = SampleStream::new(&problem.data, problem.sgd.seed, problem.before.samples, Some(outside));
        Self { sgd, round: (outside.round / batch(problem)) as u64, rows }
    }

    /// The first row that may turn.
    fn first_free(&self) -> usize {
        self.rows - self.sgd.state.neurons.count
    }
}

/// Replaces the rows from `first` on by N rows with the same products of neurons: Cholesky's factor of those products.
fn turn(neurons: &mut Tiles, first: usize) {
    let (count, free) = (neurons.count, neurons.rows - first);
    // For each tile, its free rows and then those of the factor.
    let mut tiles: Vec<Vec<Lanes>> =
        neurons.iter().map(|tile| [&tile[first..], &Lanes::zeros(count)[..]].concat()).collect();
    let (mut own, mut products) = (Vec::new(), Lanes::zeros(tiles.len()));
    vectorized!(for neuron in 0..count {
        let (home, lane) = (neuron / LANES, neuron % LANES);
        own.clear();
        own.extend(tiles[home][..free + neuron].iter().map(|row| row.0[lane]));
        own[free..].iter_mut().for_each(|known| *known = -*known);
        for (tile, product) in tiles.iter().zip(products.chunks_mut(1)).skip(home) {
            product[0] = Lanes::zero();
            add_product(&own, own.len(), &tile[..own.len()], product);
        }
        let (pivot, square) = (products[home].0[lane], own[..free].iter().map(|x| x * x).sum::<f64>());
        let inverse = if pivot > LEAST_PIVOT * square { pivot.sqrt().recip() } else { 0.0 };
        products[home].0[..lane].fill(0.0);
        tiles.iter_mut().zip(&products).skip(home).for_each(|(tile, &product)| tile[free + neuron] = product * inverse);
    });
    for (tile, turned) in neurons.iter_mut().zip(&tiles) {
        tile[first..first + count].copy_from_slice(&turned[free..]);
        tile[first + count..].fill(Lanes::zero());
    }
}

impl Trainer for Reduced<'_> {
    fn steps(&self) -> u64 {
        self.sgd.steps()
    }

    fn at(&mut self, steps: u64) -> Iterate {
        self.advance(steps);
        let mut ahead: State<f64> = self.sgd.state.clone();
        if steps > ahead.steps {
            self.sgd.rules.run(&mut ahead, steps);
            turn(&mut ahead.neurons, self.first_free());
        }
        let iterate = ahead.iterate(steps);
        Iterate { neurons: Cloud::uniform(iterate.neurons.theta.slice(s![..self.rows, ..]).to_owned()), ..iterate }
    }

    fn advance(&mut self, steps: u64) {
        let (first_free, Sgd { rules, state }) = (self.first_free(), &mut self.sgd);
        while state.steps + self.round <= steps {
            let end = state.steps + self.round;
            rules.run(state, end);
            if state.steps < end {
                return;
            }
            turn(&mut state.neurons, first_free);
        }
    }

    fn block(&self) -> u64 {
        self.round
    }

    fn is_finite(&self) -> bool {
        self.sgd.is_finite()
    }
}
