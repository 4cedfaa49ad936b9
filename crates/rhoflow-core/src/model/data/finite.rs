//! A finite training set, with what it is tested on.

use super::law::allocate;
use super::population::Population;
use super::rule::{InputRule, Samples, Stratum};
use crate::numerics::random::{Purpose, permutation, stream};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct FiniteSet {
    pub training: Arc<Samples>,
    pub order: Order,
    pub test: Test,
    /// What the labels were divided by. Risks are reported in the labels' own units.
    pub label_unit: f64,
}

#[derive(Clone, Debug)]
pub enum Test {
    None,
    Samples(Arc<Samples>),
    /// The population that the training set was drawn from.
    Population(Population),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    /// With replacement.
    #[default]
    Random,
    /// A new permutation for each pass.
    Shuffle,
    /// As stored, again and again.
    File,
}

impl InputRule {
    /// All of a set, or about `count` of its rows at random: some of each sign and size of label.
    pub fn subset(samples: &Arc<Samples>, count: usize) -> Self {
        let size = samples.count();
        if 2 * count >= size {
            return Self { strata: vec![Stratum { count: size, share: 1.0 }], ..Self::of_samples(samples.clone()) };
        }
        let sizes: Vec<f64> = match samples.outputs() {
            1 => samples.y.clone(),
            outputs => samples.y.chunks(outputs).map(|label| label.iter().map(|y| y * y).sum::<f64>().sqrt()).collect(),
        };
        let median = *sizes.clone().select_nth_unstable_by(size / 2, f64::total_cmp).1;
        let spread = (sizes.iter().map(|y| (y - median).powi(2)).sum::<f64>() / size as f64).sqrt();
        let mut groups = BTreeMap::<_, Vec<usize>>::new();
        for row in permutation(&mut stream(0, Purpose::Evaluation, u64::MAX), size) {
            let offset = sizes[row] - median;
            groups.entry((offset.total_cmp(&0.0), (offset.abs() / spread).log(4.0) as u8)).or_default().push(row);
        }
        let probabilities: Vec<f64> = groups.values().map(|rows| rows.len() as f64 / size as f64).collect();
        let (mut chosen, mut strata) = (Vec::new(), Vec::new());
        for (rows, count) in groups.values().zip(allocate(&probabilities, count)) {
            let count = count.min(rows.len());
            chosen.extend(&rows[..count]);
            strata.push(Stratum { count, share: count as f64 / rows.len() as f64 });
        }
        Self::stratified(samples.select(&chosen), strata, &probabilities)
    }
}
