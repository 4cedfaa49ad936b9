//! `output.keep`, `output.measure` and `train.until`.

use super::reader::Reader;
use super::times::{MOST_TIMES, listed, within};
use crate::experiment::fault::Fault;
use crate::experiment::field::Field;
use rhoflow_core::model::{Measured, Problem, Recording, spread_over};

const MEASURES: [(&str, Measured); 4] = [
    ("hessian", Measured::Hessian),
    ("kernel", Measured::Kernel),
    ("margin", Measured::Margin),
    ("overlap", Measured::Overlap),
];
/// A time within this share of an output time is that one.
const SAME_TIME: f64 = 1e-9;

impl Reader {
    /// The times that are kept join the output times.
    pub(super) fn set_recording(&self, problem: &mut Problem) -> Result<(), Fault> {
        let measures = |field: Field| field.list(0..=MEASURES.len(), |entry| measure(entry, problem));
        let measures = self.get("output.measure").map(measures).transpose()?.unwrap_or_default();
        let until = self.get("train.until").map(|level| level.number()).transpose()?;
        let keep = self.get("output.keep").map(|field| kept_times(&field, problem)).transpose()?.unwrap_or_default();
        let known = &problem.times;
        let snapped = |t: f64| {
            let next = known.get(known.partition_point(|&known| known < t * (1.0 - SAME_TIME)));
            next.copied().filter(|&known| known <= t * (1.0 + SAME_TIME)).unwrap_or(t)
        };
        let keep = Vec::from_iter(keep.into_iter().map(snapped));
        let mut times = [&known[..], &keep].concat();
        times.sort_by(f64::total_cmp);
        times.dedup();
        *problem = Problem { times, recording: Recording { keep, measures, until }, ..problem.clone() };
        Ok(())
    }
}

fn measure(entry: &Field, problem: &Problem) -> Result<Measured, Fault> {
    let measure = entry.choice(&MEASURES)?;
    let has_classes = || problem.in_stages().iter().all(|stage| stage.decision().is_some());
    let (message, remedy) = match measure {
        Measured::Hessian | Measured::Kernel if problem.sgd.reduced => {
            ("needs all the weights, which a reduced run does not keep", "remove it, or `train.reduced`")
        }
        Measured::Margin if problem.data.set().is_none() => {
            ("fresh samples have no least margin", "add `data.samples`, or remove it")
        }
        Measured::Margin if !has_classes() => ("a margin needs labels that are classes", "remove it"),
        Measured::Overlap if problem.space().relevant() == 0 => {
            ("these data have no relevant direction to overlap with", "remove it")
        }
        _ => return Ok(measure),
    };
    Err(entry.fault(message, remedy))
}

/// A count is spread over the output times or, if they are too few, evenly over the run.
fn kept_times(field: &Field, problem: &Problem) -> Result<Vec<f64>, Fault> {
    if field.value.is_array() {
        return Ok(within("output.keep", listed(field)?, problem.horizon)?);
    }
    let rule = format!("a list of times, or a count from 1 to {MOST_TIMES}");
    let count =
        field.count(MOST_TIMES as u64).map_err(|_| field.is_not(&rule, "write it like [0, 2.5, 10], or like 20"))?;
    Ok(if count <= problem.times.len() {
        spread_over(problem.times.len(), count).into_iter().map(|place| problem.times[place]).collect()
    } else {
        (0..count).map(|index| problem.horizon * (index as f64 / (count - 1) as f64)).collect()
    })
}
