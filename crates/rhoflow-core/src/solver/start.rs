//! The particles that stand for the initial law: a product of rules, or scrambled Sobol points.

use crate::Refusal;
use crate::model::{Cloud, InitLaws, Layout, MOST_BLOCKS, Population, WeightLaw};
use crate::numerics::lanes::LANES;
use crate::numerics::law::Law;
use crate::numerics::random::sobol;
use crate::numerics::rule::Rule;
use crate::potential::TOLERANCE;
use crate::refine::{Accuracy, Axis, Levels};
use ndarray::Array2;
use std::ops::Range;

/// The most numbers in a cloud, and the most points of a product before its light ones are dropped.
const MOST_NUMBERS: f64 = 8e6;
/// The most coordinates of particles in the full space: the time steps of the first round then hold a few gigabytes.
const MOST_COORDINATES: usize = 100_000;
/// A product rule is tried with up to this many variables that need many nodes, and sampling too from the second number.
const MOST_IN_PRODUCT: usize = 6;
const FEWEST_SAMPLED: usize = 4;
/// The first number with several outputs, which have no Hermite moments, so that each particle is dear.
const MOST_WITH_OUTPUTS: usize = 4;
/// The power of the density that weighted samples are drawn from.
const WIDENING: f64 = 0.6;
/// The most particles of a product at level 0 and the default tolerance; beyond that, sampling is cheaper at once.
const MOST_AT_FIRST: usize = 100_000;
/// A product of no more points than this keeps them all.
const KEPT_WHOLE: usize = 64;
/// At level 0: the binary logarithm of the sampled particles, and half the fewest copies of given neurons.
const FIRST_SAMPLED: i32 = 8;
const FEWEST_COPIES: usize = 128;
/// A rule that reaches far has an even spacing, since any part of it may lead. This is its density at level 0.
const NODES_PER_DEVIATION: f64 = 2.0;
/// A length in this many dimensions varies by a quarter at most, so two nodes are a fair start.
const MANY_DIMENSIONS: f64 = 8.0;

#[derive(Clone)]
pub enum Start {
    Product(StartLaw),
    Sampled(StartLaw),
    Given(Cloud),
    /// Given neurons, each many times, since noise sends the copies different ways.
    Copies(Cloud),
}

/// The initial law, as independent variables: one for each row of a particle.
#[derive(Clone)]
pub struct StartLaw {
    /// Each variable's law, and the factor that scales it.
    variables: Vec<(Law, f64)>,
    layout: Layout,
    /// If w is on a sphere, its radius: each variable of w then takes its share of the length that the earlier ones leave.
    sphere: Option<f64>,
    paired: bool,
    /// Whether samples come from a wider law, with weights. Their error then falls far faster, since the integrand dies
    /// away at the edges of the cube, but only with few variables do the weights stay even enough.
    widened: bool,
    /// Whether the rules in w begin with half the usual nodes.
    is_frugal: bool,
    /// Whether the means that count are quadratic in a, so that two nodes of it are exact.
    is_linear_in_a: bool,
    /// The rows whose tails lead the flow, and the standard deviations that their rules must cover.
    tail: Option<(Range<usize>, f64)>,
}

impl StartLaw {
    pub fn reduced(laws: &InitLaws, population: &Population) -> Self {
        let (space, dim) = (population.space(), population.dim.value());
        if dim.is_finite() {
            return Self::finite(laws, dim, space.relevant(), &space.blocks);
        }
        let radii = population.law.shares().iter().map(|share| laws.w.length() * share.sqrt());
        let w = std::iter::repeat_n(0.0, space.relevant()).chain(radii).map(|x| (Law::point(x), 1.0));
        Self::new(laws, w, None)
    }

    pub fn full(laws: &InitLaws, dim: usize) -> Result<Self, Refusal> {
        if dim > MOST_COORDINATES {
            let message =
                format!("this limit needs particles in all {dim} coordinates, and may have {MOST_COORDINATES}");
            return Err(Refusal::new(
                "data.dim",
                message,
                "lower it; on a population, `limit.dim = inf` needs no such particles",
            ));
        }
        Ok(Self::finite(laws, dim as f64, dim, &[]))
    }

    fn finite(laws: &InitLaws, dim: f64, k: usize, blocks: &[f64]) -> Self {
        match laws.w {
            _ if laws.w.length() == 0.0 => Self::new(laws, vec![(Law::point(0.0), 1.0); k + blocks.len()], None),
            WeightLaw::Normal(length) => {
                let standard = std::iter::repeat_n(Law::Normal, k).chain(blocks.iter().map(|&m| Law::chi(m)));
                Self::new(laws, standard.map(|law| (law, length / dim.sqrt())), None)
            }
            WeightLaw::Sphere(radius) => {
                let radii = (0..blocks.len()).map(|block| Law::share(blocks[block], blocks[block + 1..].iter().sum()));
                let shares = (0..k).map(|axis| Law::cosine(dim - axis as f64)).chain(radii);
                Self::new(laws, shares.map(|law| (law, 1.0)), Some(radius))
            }
        }
    }

    fn new(laws: &InitLaws, w: impl IntoIterator<Item = (Law, f64)>, sphere: Option<f64>) -> Self {
        let outer = std::iter::repeat_n(laws.a.standard(), laws.layout.outputs());
        let bias = laws.b.as_ref().map_or((Law::point(0.0), 1.0), |b| b.standard());
        Self {
            variables: outer.chain([bias]).chain(w).collect(),
            layout: laws.layout,
            sphere,
            paired: laws.paired,
            widened: false,
            is_frugal: false,
            is_linear_in_a: false,
            tail: None,
        }
    }

    /// A variable's law, and the factor that scales it.
    pub fn marginal(&self, row: usize) -> (&Law, f64) {
        (&self.variables[row].0, self.variables[row].1)
    }

    pub fn sphere(&self) -> Option<f64> {
        self.sphere
    }

    pub fn is_paired(&self) -> bool {
        self.paired
    }

    /// The law of w, with a = b = 0.
    pub fn only_w(&self) -> Self {
        let mut law = Self { paired: false, ..self.clone() };
        law.variables[..self.layout.w].fill((Law::point(0.0), 1.0));
        law
    }

    /// The same law with a = 0, where that is solved for.
    pub fn without_a(mut self) -> Self {
        self.variables[self.layout.a..self.layout.b].fill((Law::point(0.0), 1.0));
        Self { paired: false, ..self }
    }

    pub fn linear_in_a(self) -> Self {
        Self { is_linear_in_a: true, ..self }
    }

    /// Whether the rule in a row can be refined.
    fn is_refined(&self, row: usize) -> bool {
        !self.variables[row].0.is_discrete() && !(self.is_linear_in_a && row < self.layout.b)
    }

    /// How many variables need more than a few nodes. A length in many dimensions is nearly constant.
    fn wide_variables(&self) -> usize {
        (0..self.variables.len())
            .filter(|&row| self.is_refined(row) && first_nodes(&self.variables[row].0).0 > 2)
            .count()
    }

    /// Whether at most one variable is continuous.
    pub fn is_curve(&self) -> bool {
        self.variables.iter().filter(|(law, _)| !law.is_discrete()).count() <= 1
    }

    /// How many particles there are for each node of the continuous variables.
    pub fn atoms(&self) -> usize {
        let count = |(law, _): &(Law, f64)| if let Law::Atoms(values) = law { values.len() } else { 1 };
        self.variables.iter().map(count).fold(1 + usize::from(self.paired), usize::saturating_mul)
    }

    fn rules(&self, levels: &Levels, accuracy: Accuracy) -> impl Iterator<Item = Rule> {
        // A handful of particles costs no less than a tile of them, and their flow can be far rougher than the law's.
        let grain = self.is_curve().then(|| (LANES / self.atoms()).max(4).next_multiple_of(2));
        self.variables.iter().enumerate().map(move |(row, (law, _))| {
            if !law.is_discrete() && !self.is_refined(row) {
                return law.gauss(2);
            }
            if let Some((_, reach)) = self.tail.as_ref().filter(|(rows, _)| rows.contains(&row)) {
                let count = levels.count(Axis::Start(row), (NODES_PER_DEVIATION * reach) as usize * 2, 2);
                return law.split_rule(count, *reach, &[]);
            }
            // Half of the nodes of an unbounded law go to its tails.
            let tiles = if matches!(law, Law::Normal | Law::Chi(_)) { 2 } else { 1 };
            let (axis, (first, grain)) =
                (Axis::Start(row), grain.map_or_else(|| first_nodes(law), |grain| (tiles * LANES, grain)));
            let first =
                if self.is_frugal && row >= self.layout.w { (first / 2).next_multiple_of(grain) } else { first };
            law.centred_rule(levels.count(axis, first, grain), accuracy.reach(levels.of(axis)))
        })
    }

    /// The particles with these values of the variables.
    fn cloud(&self, mut theta: Array2<f64>, mut mass: Vec<f64>) -> Cloud {
        theta.rows_mut().into_iter().zip(&self.variables).for_each(|(mut row, (_, factor))| row *= *factor);
        for mut particle in theta.columns_mut().into_iter().filter(|_| self.sphere.is_some()) {
            let mut rest = self.sphere.unwrap_or(0.0);
            for share in particle.iter_mut().skip(self.layout.w) {
                (*share, rest) = (*share * rest, rest * (1.0 - *share * *share).max(0.0).sqrt());
            }
        }
        if self.paired {
            let mut mirror = theta.clone();
            mirror.slice_mut(ndarray::s![self.layout.a..self.layout.b, ..]).mapv_inplace(|a| -a);
            theta = ndarray::concatenate![ndarray::Axis(1), theta, mirror].as_standard_layout().into_owned();
            mass = mass.repeat(2);
        }
        let total: f64 = mass.iter().sum();
        Cloud { theta, mass: mass.iter().map(|mass| mass / total).collect() }
    }
}

/// The nodes at level 0, and their grain. Even counts keep a node off the centre, which may be an unstable point.
fn first_nodes(law: &Law) -> (usize, usize) {
    match *law {
        Law::Chi(m) | Law::Share(m, _) if m >= MANY_DIMENSIONS => (2, 1),
        Law::Chi(_) | Law::Share(..) => (3, 1),
        Law::Uniform(..) => (6, 2),
        _ => (4, 2),
    }
}

/// The mass of each point of the product, with the last rule fastest, and the least that is kept.
fn product_masses(rules: &[Rule], accuracy: Accuracy, keeps_all: bool) -> (Vec<f64>, f64) {
    let masses = rules.iter().fold(vec![1.0], |masses, rule| {
        masses.iter().flat_map(|mass| rule.weights.iter().map(move |w| mass * w)).collect()
    });
    // The lightest go, a power of two at a time, until their mass could be felt.
    let mut bins = [0.0; 1024];
    masses.iter().for_each(|mass| bins[(mass.to_bits() >> 52) as usize & 1023] += mass);
    let mut dropped = 0.0;
    let kept = bins.iter().position(|bin| {
        dropped += bin;
        dropped > accuracy.negligible_mass()
    });
    let least =
        if keeps_all || masses.len() <= KEPT_WHOLE { 0.0 } else { f64::from_bits((kept.unwrap_or(0) as u64) << 52) };
    (masses, least)
}

fn sampled_count(levels: &Levels) -> usize {
    1 << (FIRST_SAMPLED + levels.of(Axis::Particles))
}

fn copies(cloud: &Cloud, levels: &Levels) -> usize {
    FEWEST_COPIES.div_ceil(cloud.count()) << (1 + levels.of(Axis::Particles))
}

impl Start {
    pub fn of_law(law: StartLaw) -> Self {
        let product = Self::Product(law.clone());
        let is_small =
            || product.count(&Levels::default(), Accuracy::new(TOLERANCE)).is_some_and(|count| count <= MOST_AT_FIRST);
        let most = if law.layout.outputs() == 1 { MOST_IN_PRODUCT } else { MOST_WITH_OUTPUTS };
        let lengths = law.variables.iter().filter(|(law, _)| matches!(law, Law::Chi(_) | Law::Share(..))).count();
        if law.wide_variables() <= most && lengths <= MOST_BLOCKS && is_small() { product } else { Self::Sampled(law) }
    }

    pub fn is_sampled(&self) -> bool {
        matches!(self, Self::Sampled(_) | Self::Copies(_))
    }

    pub fn law(&self) -> Option<&StartLaw> {
        if let Self::Product(law) | Self::Sampled(law) = self { Some(law) } else { None }
    }

    /// The same law as equally likely particles, in any number.
    pub fn sampled(self) -> Self {
        match self {
            Self::Product(law) | Self::Sampled(law) => Self::Sampled(law),
            Self::Given(cloud) | Self::Copies(cloud) => Self::Copies(cloud),
        }
    }

    /// Weighted samples in the place of a product of many rules.
    pub fn alternative(&self) -> Option<Self> {
        match self {
            Self::Product(law) if law.wide_variables() >= FEWEST_SAMPLED => {
                Some(Self::Sampled(StartLaw { widened: true, ..law.clone() }))
            }
            _ => None,
        }
    }

    /// 256·2^`level` Sobol points of the law, which are weighted if it has few variables.
    pub fn sample(&self, level: i32) -> Option<Cloud> {
        let law = self.law()?;
        let sampled = Self::Sampled(StartLaw { widened: law.wide_variables() <= MOST_IN_PRODUCT, ..law.clone() });
        Some(sampled.cloud(&Levels::default().with(Axis::Particles, level), Accuracy::new(1.0)))
    }

    /// The same product with rules that `reach` so far in these rows.
    pub fn with_tail(&self, rows: Range<usize>, reach: f64) -> Self {
        if let Self::Product(law) = self {
            Self::Product(StartLaw { tail: Some((rows, reach)), ..law.clone() })
        } else {
            self.clone()
        }
    }

    /// The same with few nodes in w at first, for particles that are dear.
    pub fn frugal(self) -> Self {
        if let Self::Product(law) = self { Self::Product(StartLaw { is_frugal: true, ..law }) } else { self }
    }

    pub fn is_wide(&self) -> bool {
        self.law().is_some_and(|law| law.tail.is_some())
    }

    /// Particles with one of these rows far out, each with its number of deviations. The other variables take ordinary values.
    pub fn outliers(&self, rows: Range<usize>, deviations: &[f64]) -> Option<(Array2<f64>, Vec<f64>)> {
        let Self::Product(law) = self else { return None };
        let ordinary = |(row, (own, _)): (usize, &(Law, f64))| own.gauss(if row < law.layout.w { 2 } else { 1 }).nodes;
        let (mut points, mut far) = (Vec::new(), Vec::new());
        for (row, &deviation) in rows.flat_map(|row| deviations.iter().map(move |deviation| (row, deviation))) {
            let (own, mut values) =
                (&law.variables[row].0, Vec::from_iter(law.variables.iter().enumerate().map(ordinary)));
            if own.is_cut(deviation) {
                values[row] = <[f64; 2]>::from(own.range(deviation)).into();
                let extend = |points: Vec<Vec<f64>>, values: &Vec<f64>| {
                    points
                        .iter()
                        .flat_map(|point| values.iter().take(2).map(|&x| [&point[..], &[x]].concat()))
                        .collect()
                };
                points.extend(values.iter().fold(vec![Vec::new()], extend));
                far.resize(points.len(), deviation);
            }
        }
        let theta = Array2::from_shape_fn((law.variables.len(), points.len()), |(row, point)| points[point][row]);
        (!far.is_empty())
            .then(|| (StartLaw { paired: false, ..law.clone() }.cloud(theta, vec![1.0; far.len()]).theta, far))
    }

    /// A few thousand equally likely draws, if the particles are those of a product rule that has continuous variables.
    pub fn tracers(&self) -> Option<Cloud> {
        let Self::Product(law) = self else { return None };
        let levels = Levels::default().moved(Axis::Particles, if self.axes().len() == 1 { 0 } else { 3 });
        (!self.axes().is_empty()).then(|| Self::Sampled(law.clone()).cloud(&levels, Accuracy::new(1.0)))
    }

    pub fn axes(&self) -> Vec<Axis> {
        match self {
            Self::Product(law) => {
                (0..law.variables.len()).filter(|&row| law.is_refined(row)).map(Axis::Start).collect()
            }
            Self::Sampled(_) | Self::Copies(_) => vec![Axis::Particles],
            Self::Given(_) => Vec::new(),
        }
    }

    /// The number of particles, or `None` if there would be too many.
    pub fn count(&self, levels: &Levels, accuracy: Accuracy) -> Option<usize> {
        let (law, count) = match self {
            Self::Given(cloud) => return Some(cloud.count()),
            Self::Copies(cloud) => {
                let copies = copies(cloud, levels);
                return ((copies * cloud.theta.len()) as f64 <= 4.0 * MOST_NUMBERS).then_some(copies * cloud.count());
            }
            Self::Sampled(law) => (law, sampled_count(levels)),
            Self::Product(law) => {
                let rules: Vec<Rule> = law.rules(levels, accuracy).collect();
                if rules.iter().map(|rule| rule.count() as f64).product::<f64>() > MOST_NUMBERS {
                    return None;
                }
                let (masses, least) = product_masses(&rules, accuracy, law.tail.is_some());
                (law, masses.iter().filter(|&&mass| mass >= least).count())
            }
        };
        let count = count << usize::from(law.paired);
        ((count * law.variables.len()) as f64 <= MOST_NUMBERS).then_some(count)
    }

    pub fn cloud(&self, levels: &Levels, accuracy: Accuracy) -> Cloud {
        match self {
            Self::Given(cloud) => cloud.clone(),
            Self::Copies(cloud) => {
                let columns: Vec<usize> =
                    (0..cloud.count()).cycle().take(copies(cloud, levels) * cloud.count()).collect();
                Cloud::uniform(cloud.theta.select(ndarray::Axis(1), &columns).as_standard_layout().into_owned())
            }
            Self::Sampled(law) => {
                let (count, scramble) = (sampled_count(levels), levels.of(Axis::Particles) as u64);
                let (mut values, mut mass) = (Vec::new(), vec![1.0; count]);
                for same in law.variables.chunk_by(|x, y| x.0 == y.0) {
                    let power = if law.widened && first_nodes(&same[0].0).0 > 2 { WIDENING } else { 1.0 };
                    let quantile = same[0].0.widened_quantile(power);
                    for row in values.len() / count..values.len() / count + same.len() {
                        for (index, mass) in mass.iter_mut().enumerate() {
                            let (value, weight) = quantile(sobol(scramble, index, row));
                            values.push(value);
                            *mass *= weight;
                        }
                    }
                }
                law.cloud(Array2::from_shape_vec((law.variables.len(), count), values).expect("a row for each"), mass)
            }
            Self::Product(law) => {
                let rules: Vec<Rule> = law.rules(levels, accuracy).collect();
                let (masses, least) = product_masses(&rules, accuracy, law.tail.is_some());
                let (kept, mass): (Vec<usize>, Vec<f64>) =
                    masses.into_iter().enumerate().filter(|&(_, mass)| mass >= least).unzip();
                let strides: Vec<usize> =
                    (1..=rules.len()).map(|next| rules[next..].iter().map(Rule::count).product()).collect();
                let node =
                    |(row, point): (usize, usize)| rules[row].nodes[kept[point] / strides[row] % rules[row].count()];
                law.cloud(Array2::from_shape_fn((rules.len(), kept.len()), node), mass)
            }
        }
    }

    pub fn describe(&self, levels: &Levels, finest: &Levels, accuracy: Accuracy) -> String {
        let count = self.count(levels, accuracy).unwrap_or(0);
        match self {
            Self::Given(_) => format!("{count} neurons"),
            Self::Copies(_) => format!("{count} copies of the given neurons"),
            Self::Sampled(_) => format!(
                "{count} sampled particles (scrambled Sobol points), refined to {}",
                self.count(finest, accuracy).unwrap_or(count)
            ),
            Self::Product(law) => {
                let sizes: Vec<String> = law
                    .rules(finest, accuracy)
                    .filter(|rule| rule.count() > 1)
                    .map(|rule| rule.count().to_string())
                    .collect();
                match sizes.len() {
                    0 => "one particle".to_owned(),
                    _ => format!("{count} quadrature particles, refined to {} nodes", sizes.join(" × ")),
                }
            }
        }
    }
}
