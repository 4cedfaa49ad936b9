//! What a run keeps and measures beyond its usual curves, and where it may end early.

/// The measures that are taken only on request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measured {
    Hessian,
    Kernel,
    Margin,
    Overlap,
}

#[derive(Clone, Debug, Default)]
pub struct Recording {
    /// The output times at which all neurons are kept.
    pub keep: Vec<f64>,
    pub measures: Vec<Measured>,
    /// The risk, in the labels' own units, at which [`crate::study::run`] ends the work.
    pub until: Option<f64>,
}

/// At how many output times the neurons are shown, unless some are to be kept.
const SNAPSHOTS: usize = 9;

/// So many of `count` places, evenly from the first to the last. A single one is the last.
pub fn spread_over(count: usize, wanted: usize) -> Vec<usize> {
    let (last, gaps) = (count.saturating_sub(1), wanted.max(2) - 1);
    let mut places = Vec::from_iter((gaps + 1 - wanted..=gaps).map(|place| (2 * place * last + gaps) / (2 * gaps)));
    places.dedup();
    places
}

impl Recording {
    pub fn asks_for(&self, measure: Measured) -> bool {
        self.measures.contains(&measure)
    }

    /// The places of the snapshots among a run's `times`, which its steps may have moved.
    pub fn snapshots(&self, times: &[f64]) -> Vec<usize> {
        if self.keep.is_empty() || times.is_empty() {
            return spread_over(times.len(), SNAPSHOTS);
        }
        let middles = Vec::from_iter(times.array_windows().map(|[early, late]| early.midpoint(*late)));
        let nearest = |&t: &f64| middles.partition_point(|&middle| middle <= t);
        let mut places = Vec::from_iter(self.keep.iter().map(nearest));
        places.dedup();
        places
    }
}
