//! The stream of training samples: sample number n depends only on the seed and n.

use super::finite::{FiniteSet, Order};
use super::source::Data;
use crate::numerics::random::{Purpose, fill_bartlett, stream};
use crate::numerics::real::Real;
use ndarray::{Array2, Axis};
use rand::RngExt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

pub struct SampleStream<'a> {
    data: &'a Data,
    seed: u64,
    /// The samples that earlier stages took.
    first: u64,
    outside: Option<Outside>,
    /// The latest passes over a shuffled set, each with its order.
    passes: Mutex<Vec<(u64, Arc<[usize]>)>>,
}

/// The part of each sample that lies outside a frame. The samples of a round give it a basis of their own.
#[derive(Clone, Copy)]
pub struct Outside {
    /// The dimensions outside, and the samples in a round.
    pub dim: usize,
    pub round: usize,
}

impl Outside {
    /// The coordinates that it takes.
    pub fn width(self) -> usize {
        self.round.min(self.dim)
    }
}

impl<'a> SampleStream<'a> {
    pub fn new(data: &'a Data, seed: u64, first: u64, outside: Option<Outside>) -> Self {
        Self { data, seed, first, outside, passes: Mutex::default() }
    }

    /// The inputs with these numbers, one after another, and their labels.
    pub fn take<T: Real>(&self, numbers: Range<u64>, dim: usize) -> (Vec<T>, Vec<T>) {
        let (count, outputs) = ((numbers.end - numbers.start) as usize, self.data.outputs());
        let (mut x, mut y) = (Array2::zeros((count, dim)), vec![T::zero(); count * outputs]);
        match self.data {
            Data::Population(population) => {
                let inside = dim - self.outside.map_or(0, Outside::width);
                let (own, mut rest) = x.view_mut().split_at(Axis(1), inside);
                let first = self.first.wrapping_add(numbers.start);
                population.draw(
                    |index| stream(self.seed, Purpose::Sample, first.wrapping_add(index as u64)),
                    own,
                    &mut y,
                );
                if let Some(Outside { dim, round }) = self.outside {
                    for (row, number) in rest.rows_mut().into_iter().zip(numbers) {
                        let (index, row) =
                            ((number % round as u64) as usize, row.into_slice().expect("rows are contiguous"));
                        let mut random = stream(self.seed, Purpose::Outside, self.first.wrapping_add(number));
                        fill_bartlett(&mut random, index, dim, row);
                    }
                }
            }
            Data::Finite(set) => {
                for ((mut x, y), number) in x.rows_mut().into_iter().zip(y.chunks_exact_mut(outputs)).zip(numbers) {
                    let row = self.row(set, self.first.wrapping_add(number));
                    x.zip_mut_with(&set.training.x.row(row), |x, &stored| *x = T::of(stored));
                    y.iter_mut().zip(set.training.label(row)).for_each(|(y, &stored)| *y = T::of(stored));
                }
            }
        }
        (x.into_raw_vec_and_offset().0, y)
    }

    fn row(&self, set: &FiniteSet, number: u64) -> usize {
        let count = set.training.count() as u64;
        match set.order {
            Order::Random => stream(self.seed, Purpose::Order, number).random_range(0..count) as usize,
            Order::Shuffle => self.order_of(number / count, count)[(number % count) as usize],
            Order::File => (number % count) as usize,
        }
    }

    fn order_of(&self, pass: u64, count: u64) -> Arc<[usize]> {
        let mut passes = self.passes.lock().expect("no holder panics");
        if let Some((_, order)) = passes.iter().find(|(known, _)| *known == pass) {
            return order.clone();
        }
        let order: Arc<[usize]> =
            crate::numerics::random::permutation(&mut stream(self.seed, Purpose::Order, pass), count as usize).into();
        passes.insert(0, (pass, order.clone()));
        passes.truncate(8);
        order
    }
}
