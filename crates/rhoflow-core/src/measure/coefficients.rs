//! What has been learned: the predictor's leading Hermite coefficients in z, or its Fourier coefficients on the hypercube.

use super::observation::{Boxed, Estimated, Measure, Observation, Role, Setting};
use crate::model::{Cloud, CloudView, Nodes, Population, Problem};
use crate::potential::Objective;

use crate::numerics::hermite::{self, Index};
use crate::outcome::{self, Fields};
use crate::potential::{Expansion, Field, Spectra, Summary, to_first_order};
use crate::solver::Coordinates;
use ndarray::{Array1, Array2, Axis};

const MOST: usize = 16;
/// The most directions that have coefficients of their own, and the share of the target below which a term has none.
const MOST_DIRECTIONS: usize = 64;
const NEGLIGIBLE: f64 = 1e-6;
/// The most relevant directions for which every corner of the cube is visited at each output time.
const LARGEST_CUBE: usize = 8;
const CORNERS: Nodes = Nodes { count: 2, reach: 8.0 };

struct Coefficients<'a> {
    problem: &'a Problem,
    /// The leading indices, with the target's coefficients.
    leading: Vec<(Index, f64)>,
    spectra: Spectra,
    /// On the hypercube: the predictor at the corners, and each leading character there times the weight.
    cube: Option<(Field, Array2<f64>)>,
    /// How the solver's neurons reduce.
    coordinates: Coordinates,
}

pub fn measure(setting: Setting) -> Boxed {
    let population = setting.population().filter(|population| population.outputs() == 1)?;
    // Under a covariance z is not standard normal, and with a change of target there is no one set to lead.
    if population.law.whitening().is_some() || setting.problem.targets().len() > 1 {
        return None;
    }
    let coefficients = Coefficients::new(setting.problem, setting.summary, population)?;
    let coordinates = setting.plan.map_or(coefficients.coordinates.clone(), |(plan, _)| plan.coordinates.clone());
    Some(Box::new(Coefficients { coordinates, ..coefficients }))
}

impl Measure for Coefficients<'_> {
    fn record(&self, seen: &Observation, curves: &mut Fields) {
        let fewer = seen.condensed.filter(|condensed| condensed.count() < seen.reduced.count());
        let of_network = |network: CloudView| {
            Array1::from(self.of(&self.coordinates.reduce(&network.to_cloud()))).insert_axis(Axis(0))
        };
        let values = if self.problem.is_linearized {
            to_first_order(seen.sources().view(), of_network)[1].iter().copied().collect()
        } else {
            self.of(fewer.unwrap_or(seen.reduced))
        };
        for ((index, target), value) in self.leading.iter().zip(values) {
            curves.push(&["coefficients", &hermite::name(index)], value);
            *curves.entry(&["target_coefficients", &hermite::name(index)]) = outcome::Field::Fact((*target).into());
        }
    }

    fn estimated(&self) -> Vec<Estimated> {
        let of = |name: String| Estimated::new(&["coefficients", &name], &["coefficients_error", &name], Role::Plain);
        self.leading.iter().map(|(index, _)| hermite::name(index)).map(of).collect()
    }
}

impl<'a> Coefficients<'a> {
    /// `None` if there is no target, or it has too many directions.
    fn new(problem: &'a Problem, summary: &Summary, population: &Population) -> Option<Self> {
        if let Some(projection) = &summary.projection {
            let known = projection
                .up_to(projection.degree_within(if population.space().relevant() <= 2 { 12 } else { 8 }, 2200.0));
            let mut all = known.values.clone();
            let k = population.space().relevant();
            all.extend(hermite::indices(&vec![1; k], 1).into_iter().map(|index| (index.clone(), known.of(&index))));
            return Some(Self::with(problem, leading(all.into_iter().collect()), None));
        }
        let space = population.space();
        if !population.symmetry().is_binary || space.relevant() > LARGEST_CUBE {
            return None;
        }

        let rule = population.quadrature(CORNERS, CORNERS);
        let weighted = |index: &Index, row: usize| {
            rule.samples
                .x
                .row(row)
                .iter()
                .zip(index)
                .filter(|&(_, &n)| n == 1)
                .fold(rule.weight[row], |product, (z, _)| product * z)
        };
        let of_target =
            |index: &Index| rule.samples.y.iter().enumerate().map(|(row, y)| y * weighted(index, row)).sum();
        let all = hermite::indices(&vec![1; space.relevant()], space.relevant());
        let leading = leading(all.iter().map(|index| (index.clone(), of_target(index))).collect());
        let characters = Array2::from_shape_fn((leading.len(), rule.count()), |(i, row)| weighted(&leading[i].0, row));
        let field = Field::reduced(
            rule,
            &Objective { is_linearized: false, ..Objective::of(problem) },
            (&space.blocks, 16, 6.0),
        );
        Some(Self::with(problem, leading, Some((field, characters))))
    }

    fn with(problem: &'a Problem, leading: Vec<(Index, f64)>, cube: Option<(Field, Array2<f64>)>) -> Self {
        let degree = leading.iter().map(|(index, _)| hermite::degree(index)).max().unwrap_or(0);
        Self {
            problem,
            leading,
            spectra: Spectra::new(&problem.activation, degree, 1e-7),
            cube,
            coordinates: Coordinates::Full(problem.space()),
        }
    }

    /// The leading coefficients of a reduced cloud's predictor.
    fn of(&self, cloud: &Cloud) -> Vec<f64> {
        if let Some((field, characters)) = &self.cube {
            return characters.dot(&ndarray::Array1::from(field.predictions(cloud.view()))).to_vec();
        }
        let indices = || self.leading.iter().map(|(index, _)| index);
        let expansion = Expansion::covering(
            self.spectra.clone(),
            self.problem.alpha,
            cloud.w(self.problem.layout()).nrows(),
            indices(),
        );
        let (mut moments, mut values) =
            (expansion.sum(cloud.view(), false).moments.into_iter(), vec![0.0; self.leading.len()]);
        expansion.for_each_index(|index| {
            let (state, place) = (moments.next(), indices().position(|leading| index.starts_with(leading)));
            if let Some((state, place)) = state.zip(place) {
                values[place] = state;
            }
        });
        values
    }
}

/// The target's largest coefficients, then those of degree 0 and 1 as far as there is room. Each direction has its own too.
fn leading(mut all: Vec<(Index, f64)>) -> Vec<(Index, f64)> {
    let size = all.iter().map(|(_, phi)| phi * phi).sum::<f64>().sqrt();
    all.iter_mut().filter(|(_, phi)| phi.abs() < 1e-13 * size).for_each(|(_, phi)| *phi = 0.0);
    all.sort_by(|x, y| y.1.abs().total_cmp(&x.1.abs()));
    let is_large = |(index, phi): &&(Index, f64)| phi.abs() > 0.02 * size || hermite::degree(index) <= 1;
    let mut chosen = Vec::from_iter(all.iter().filter(is_large).take(MOST));
    for direction in 0..all.iter().map(|(index, _)| index.len()).max().unwrap_or(0).min(MOST_DIRECTIONS) {
        let own = all.iter().filter(|(index, _)| index.get(direction).is_some_and(|&power| power > 0));
        let pure = own.clone().filter(|(index, _)| index[direction] == hermite::degree(index));
        // Its first degree, its second, and its largest beyond the first: alone if the target has such a term.
        let is_higher = |(index, phi): &&(Index, f64)| hermite::degree(index) > 1 && phi.abs() > NEGLIGIBLE * size;
        chosen.extend(
            pure.clone().filter(|entry| entry.0[direction] == 1 || (entry.0[direction] == 2 && is_higher(entry))),
        );
        chosen.extend(pure.clone().find(is_higher).or(own.clone().find(is_higher)));
    }
    chosen.sort_by_cached_key(|(index, _)| hermite::name(index));
    chosen.dedup();
    chosen.into_iter().cloned().collect()
}
