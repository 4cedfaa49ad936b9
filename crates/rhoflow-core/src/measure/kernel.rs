//! `kernel`: how far the tangent kernel has turned from its start, and how well it is aligned with the labels.

use super::features::tangent_kernel;
use super::observation::{Absent, Boxed, Estimated, Measure, Observation, Role, Setting};
use crate::model::{Cloud, Measured, Samples, Source, Space, spread_over};
use crate::numerics::random::{Purpose, normal, stream};
use crate::outcome::Fields;
use crate::{Note, NoteKind};
use ndarray::{Array2, ArrayView2, Axis};
use std::sync::OnceLock;

/// The most inputs from a training set, and those from a population.
const OF_SET: usize = 2048;
const OF_POPULATION: usize = 512;
/// The neurons that stand for a limit's law, in groups whose scatter gives the error.
const GROUPS: usize = 4;
const IN_GROUP: usize = 512;
const STANDARD_ERRORS: f64 = 4.0;
const NAMES: [[&str; 2]; 2] = [["distance", "distance_error"], ["alignment", "alignment_error"]];

struct Kernel<'a> {
    setting: Setting<'a>,
    samples: Samples,
    /// That of each group at the start.
    first: OnceLock<Vec<Array2<f64>>>,
}

pub fn measure(setting @ Setting { problem, .. }: Setting) -> Boxed {
    if !problem.recording.asks_for(Measured::Kernel) || (setting.is_search && !setting.is_network()) {
        return None;
    }
    let dim = setting.plan.map_or(problem.data.dim().value(), |(plan, _)| plan.coordinates.space().dim());
    if !setting.has_whole_neurons() && (setting.is_network() || !dim.is_finite() || dim != problem.data.dim().value()) {
        return Some(Box::new(Absent(
            "There is no `kernel` here: it needs neurons in the data's own finite dimension.",
        )));
    }
    let samples = match problem.data.training() {
        Source::Set(set) => set.select(&spread_over(set.count(), OF_SET.min(set.count()))),
        Source::Population(population) => {
            population.samples(population.fitting_draws(OF_POPULATION), 0, Purpose::Evaluation)
        }
    };
    Some(Box::new(Kernel { setting, samples, first: OnceLock::new() }))
}

/// So many neurons that are spread as a `law` is. If it is reduced in some `space`, the rest of each w gets a direction, which
/// is the same at every time.
pub fn drawn_from(law: &Cloud, space: Option<&Space>, count: usize, seed: u64) -> Cloud {
    let sums = Vec::from_iter(law.mass.iter().scan(0.0, |sum, mass| Some(*sum + mass).inspect(|next| *sum = *next)));
    let (mut random, total) = (stream(seed, Purpose::Probe, 0), sums[sums.len() - 1]);
    let mut pick = |slot: usize| {
        let level = total * (slot as f64 + rand::RngExt::random::<f64>(&mut random)) / count as f64;
        sums.partition_point(|&sum| sum < level).min(sums.len() - 1)
    };
    let picked = law.theta.select(Axis(1), &Vec::from_iter((0..count).map(&mut pick)));
    Cloud::uniform(match space {
        None => picked,
        Some(space) => {
            let along =
                Array2::from_shape_simple_fn((space.layout.w + space.dim() as usize, count), || normal(&mut random));
            space.lift(picked.view(), along.view())
        }
    })
}

impl Kernel<'_> {
    /// That of a network, or that of each group of a limit.
    fn of(&self, neurons: &Cloud) -> Vec<Array2<f64>> {
        let (Setting { problem, plan, .. }, neurons) = (self.setting, self.setting.expanded(neurons));
        let (shape, x) = ((problem.layout(), problem.optimizer.kernel_rates()), self.samples.x.view());
        let kernel =
            |group: Cloud| tangent_kernel((&problem.activation, problem.alpha), shape, group.view(), (x, None));
        if self.setting.is_network() {
            return vec![kernel(neurons)];
        }
        let space = plan.and_then(|(plan, _)| plan.coordinates.reduced());
        (0..GROUPS as u64).map(|group| kernel(drawn_from(&neurons, space, IN_GROUP, group))).collect()
    }

    /// The distance and the alignment of the groups together, but for one that may be `left_out`.
    fn scores(&self, kernels: [&[Array2<f64>]; 2], left_out: Option<usize>) -> [f64; 2] {
        let [now, first] = kernels.map(|groups| {
            let kept = groups.iter().enumerate().filter(|(group, _)| Some(*group) != left_out);
            kept.fold(Array2::<f64>::zeros(groups[0].raw_dim()), |sum, (_, kernel)| sum + kernel)
        });
        let product = |x: &Array2<f64>, y: &Array2<f64>| x.flatten().dot(&y.flatten());
        let shape = (self.samples.count(), self.samples.outputs());
        let y = ArrayView2::from_shape(shape, &self.samples.y).expect("a label for each").to_owned();
        let size = product(&now, &now).sqrt();
        let cosine = product(&now, &first) / (size * product(&first, &first).sqrt());
        // A kernel that is 0 has no direction.
        [1.0 - cosine, product(&now.dot(&y), &y) / (size * product(&y, &y))].map(|score| score.max(0.0))
    }
}

impl Measure for Kernel<'_> {
    fn record(&self, seen: &Observation, curves: &mut Fields) {
        // A lock that is held while threads share the work could wait for itself.
        let first = self.first.get().unwrap_or_else(|| {
            let kernels = self.of(seen.start);
            self.first.get_or_init(|| kernels)
        });
        let moved = (!self.setting.problem.is_linearized).then(|| self.of(seen.law));
        let kernels = [&moved.as_ref().unwrap_or(first)[..], first];
        let scores = self.scores(kernels, None);
        let partial =
            Vec::from_iter((0..first.len()).filter(|_| first.len() > 1).map(|group| self.scores(kernels, Some(group))));
        for (index, [name, error]) in NAMES.into_iter().enumerate() {
            curves.push(&["kernel", name], scores[index]);
            if !partial.is_empty() {
                // The jackknife, about the whole so that its bias counts too.
                let squares: f64 = partial.iter().map(|part| (part[index] - scores[index]).powi(2)).sum();
                curves.push(&["kernel", error], STANDARD_ERRORS * squares.sqrt() + seen.inexactness);
            }
        }
    }

    fn estimated(&self) -> Vec<Estimated> {
        let of = |[name, error]: [&str; 2]| Estimated::new(&["kernel", name], &["kernel", error], Role::Uncorrected);
        NAMES.into_iter().filter(|_| self.setting.is_network()).map(of).collect()
    }

    fn note(&self) -> Option<Note> {
        let text = format!("the limit's `kernel` is that of {} neurons drawn from its law.", GROUPS * IN_GROUP);
        (!self.setting.is_network()).then(|| NoteKind::Approximation.note(text))
    }
}
