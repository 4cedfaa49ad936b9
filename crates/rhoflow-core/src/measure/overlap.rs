//! `overlap` and `overlap_max`: the squared cosine between w and each relevant direction, or each neuron of a teacher.

use super::observation::{Boxed, Estimated, Measure, Observation, Role, Setting};
use crate::model::{Link, Measured, Problem};
use crate::numerics::linalg::column_squares;
use crate::outcome::Fields;
use indexmap::IndexMap;
use ndarray::{Array1, s};

struct Overlap<'a> {
    setting: Setting<'a>,
    /// Unit vectors, in the coordinates of s.
    directions: IndexMap<String, Array1<f64>>,
}

pub fn measure(setting: Setting) -> Boxed {
    let is_asked = setting.problem.recording.asks_for(Measured::Overlap);
    is_asked.then(|| Box::new(Overlap { setting, directions: directions(setting.problem) }) as _)
}

/// All targets have the basis of s. The neurons of a later teacher are numbered on from those of the last.
fn directions(problem: &Problem) -> IndexMap<String, Array1<f64>> {
    let firsts = if problem.has_stages() { problem.targets() } else { vec![0] };
    let (mut directions, mut teachers) = (IndexMap::new(), 0);
    for data in firsts.into_iter().map(|stage| &problem.in_stages()[stage].data) {
        let target = data.population().and_then(|population| population.target());
        let rows = target.map_or_else(|| ndarray::Array2::eye(data.space().relevant()), |target| target.map().clone());
        let is_teacher = target.is_some_and(|target| matches!(target.link(), Link::Teacher(_)));
        for (index, row) in rows.rows().into_iter().enumerate() {
            teachers += usize::from(is_teacher);
            let name = if is_teacher { format!("t{teachers}") } else { format!("z{}", index + 1) };
            directions.insert(name, &row / row.dot(&row).sqrt().max(f64::MIN_POSITIVE));
        }
    }
    directions
}

impl Measure for Overlap<'_> {
    fn record(&self, seen: &Observation, curves: &mut Fields) {
        let w = seen.reduced.w(self.setting.problem.layout());
        let squares = Array1::from(column_squares(w)).mapv(|square| square.max(f64::MIN_POSITIVE));
        for (name, direction) in &self.directions {
            let cosines = (direction.dot(&w.slice(s![..direction.len(), ..])).pow2() / &squares).to_vec();
            curves.push(&["overlap", name], seen.reduced.mean(&cosines));
            if self.setting.is_network() {
                curves.push(&["overlap_max", name], cosines.into_iter().fold(0.0, f64::max));
            }
        }
    }

    fn estimated(&self) -> Vec<Estimated> {
        let groups = [["overlap", "overlap_error"], ["overlap_max", "overlap_max_error"]];
        let of_group = |[group, error]: [&'static str; 2]| {
            self.directions.keys().map(move |name| Estimated::new(&[group, name], &[error, name], Role::Plain))
        };
        groups.into_iter().take(1 + usize::from(self.setting.is_network())).flat_map(of_group).collect()
    }
}
