//! `[data]` and `[limit]`.

use super::reader::{MOST, Reader, check_columns};
use crate::arrays::Arrays;
use crate::experiment::fault::Fault;
use crate::experiment::field::Field;
use crate::memory;
use ndarray::Array2;
use rhoflow_core::Refusal;
use rhoflow_core::model::*;
use rhoflow_core::numerics::random::Purpose;
use std::sync::Arc;
use toml::Value;

/// The most rows of `data.directions`, and the longest mean.
const MOST_DIRECTIONS: usize = 1024;
const MOST_CLASSES: usize = 1024;
const MOST_BLOCKS: usize = 64;

const FILE_KEYS: [&str; 7] =
    ["data.path", "data.x", "data.y", "data.label", "data.columns", "data.test", "data.standardize"];

#[derive(Clone, Copy)]
enum DataKind {
    Labelled(&'static dyn InputLaw),
    Mixture,
    File,
}

impl Reader {
    pub(super) fn data(&mut self) -> Result<Data, Fault> {
        let implied = [("data.path", "file"), ("data.x", "file"), ("data.classes", "mixture")].into_iter();
        let implied = implied.filter(|(key, _)| self.get(key).is_some()).map(|(_, kind)| kind).next();
        let labelled = INPUT_LAWS.iter().map(|&(name, law)| (name, DataKind::Labelled(law)));
        let kinds: Vec<_> = labelled.chain([("mixture", DataKind::Mixture), ("file", DataKind::File)]).collect();
        let inputs = match self.or("data.kind", implied.unwrap_or("gaussian")).choice(&kinds)? {
            DataKind::File => return self.file(),
            DataKind::Labelled(inputs) => Some(inputs),
            DataKind::Mixture => None,
        };
        self.forbid(&FILE_KEYS, "applies only to `kind = \"file\"`", "remove it")?;
        let dim = self.require("data.dim", "100")?.dimension()?;
        let noise = self.or("data.noise", 0).non_negative()?;
        let population = match inputs {
            Some(inputs) => Population::new(Labelled::new(inputs, self.target(dim)?), dim, noise)?,
            None => Population::new(self.mixture(dim)?, dim, noise)?,
        };
        self.training_set(population)
    }

    pub(super) fn order(&mut self) -> Result<Order, Fault> {
        let orders = [("random", Order::Random), ("shuffle", Order::Shuffle), ("file", Order::File)];
        self.or("data.order", "random").choice(&orders)
    }

    fn target(&mut self, dim: Dim) -> Result<Target, Fault> {
        let remedy = "remove it, or set `data.kind`";
        self.forbid(&["data.classes", "data.blocks"], "applies only to `kind = \"mixture\"`", remedy)?;
        let field = self.require("data.target", "\"z1 + z1*z2\"")?;
        let directions = self.directions(dim)?;
        let directions = directions.as_ref().map(|matrix| matrix.view());
        if !field.value.is_table() {
            let variables: Vec<String> = (1..=MAX_VARIABLES).map(|index| format!("z{index}")).collect();
            return Ok(Target::expression(field.expression(&variables)?, directions)?);
        }
        self.require("data.target.network", "\"teacher.npz\"")?;
        let teacher = self.arrays("data.target.network", Arrays::network)?.expect("it is required");
        if directions.is_none() {
            check_columns("data.target.network", "the teacher's `w`", teacher.w.dim(), dim)?;
        }
        // The student's own comes first, so that a fault in it is shown where it was written.
        self.activation("network.activation", "relu".into())?;
        let students = self.or("network.activation", "relu").value;
        Ok(Target::teacher(&teacher, self.activation("data.target.activation", students)?, directions)?)
    }

    fn directions(&mut self, dim: Dim) -> Result<Option<Array2<f64>>, Fault> {
        let matrix = |arrays: &Arrays| Ok(arrays.matrix()?.as_standard_layout().into_owned());
        let Some(directions) = self.arrays("data.directions", matrix)? else { return Ok(None) };
        check_columns("data.directions", "the matrix", directions.dim(), dim)?;
        if directions.nrows() > MOST_DIRECTIONS {
            let message = format!("the matrix has {} rows, and the limit is {MOST_DIRECTIONS}", directions.nrows());
            return Err(Refusal::new("data.directions", message, "give one row for each relevant direction").into());
        }
        Ok(Some(directions))
    }

    fn mixture(&mut self, dim: Dim) -> Result<Mixture, Fault> {
        let message = "does not apply to a mixture, whose labels are those of its classes";
        self.forbid(&["data.target", "data.directions"], message, "remove it, or set `data.kind`")?;
        let classes = self.require("data.classes", "[{ label = 1, mean = [1] }, { label = -1, mean = [-1] }]")?;
        let blocks = self.or("data.blocks", vec![1.0]).shares(dim)?;
        Ok(Mixture { classes: classes.list(1..=MOST_CLASSES, |class| self.class(class, blocks.len()))?, blocks })
    }

    fn class(&mut self, class: &Field, blocks: usize) -> Result<Class, Fault> {
        class.entries("{ label = 1, mean = [1, 0], std = 0.5 }")?;
        let key = |name: &str| class.key.join(name).to_string();
        let label = self.require(&key("label"), "1")?.number()?;
        let weight = self.or(&key("weight"), 1).positive()?;
        let mean = self.or(&key("mean"), Value::Array(Vec::new())).list(0..=MOST_DIRECTIONS, Field::number)?;
        let spread = self.or(&key("std"), 1);
        let std = match spread.value.as_array().map(Vec::len) {
            None => vec![spread.non_negative()?; blocks],
            Some(length) if length == blocks => spread.list(blocks..=blocks, Field::non_negative)?,
            Some(length) => {
                let message = format!("the list has {length} entries, but `data.blocks` has {blocks}");
                return Err(spread.fault(message, "give one number, or one for each block"));
            }
        };
        Ok(Class { label, weight, mean, std })
    }

    /// Fresh samples from the population or, with `data.samples`, one set drawn from it.
    fn training_set(&mut self, population: Population) -> Result<Data, Fault> {
        let Some(field) = self.get("data.samples") else {
            let message = "applies only to a finite training set";
            self.forbid(&["data.seed"], message, "add `data.samples`; the seed of a run is `train.seed`")?;
            self.forbid(&["data.order", "limit.data"], message, "add `data.samples`, or remove it")?;
            return Ok(Data::Population(population));
        };
        let (count, seed) = (field.count(MOST)?, self.or("data.seed", 0).seed()?);
        let order = self.order()?;
        let Dim::Finite(dim) = population.dim else {
            return Err(field.fault("samples cannot be drawn in infinite dimension", "give `data.dim` a finite value"));
        };
        // Labelling holds a copy of the coordinates that the target reads, and its arguments.
        let held = |target: &Target| target.basis().nrows() + target.basis().ncols() + 2 * target.map().nrows();
        let labelling = population.target().map_or(0, held);
        memory::check(8.0 * count as f64 * (dim + labelling + 2) as f64).map_err(|need| {
            field.fault(format!("a set of {count} samples in dimension {dim} {need}"), "lower it, or `data.dim`")
        })?;
        let training = Arc::new(population.samples(count, seed, Purpose::TrainingSet));
        if training.y.iter().any(|label| !label.is_finite()) {
            let message = "the target is not finite on some of the samples";
            return Err(Refusal::new("data.target", message, "it must be defined for every input").into());
        }
        Ok(Data::Finite(FiniteSet { training, order, test: Test::Population(population), label_unit: 1.0 }))
    }

    pub(super) fn limit(&mut self, data: &Data) -> Result<LimitSettings, Fault> {
        if data.population().is_none() {
            self.forbid(&["limit.dim", "limit.data"], "does not apply to data from a file", "remove it")?;
            return Ok(LimitSettings::default());
        }
        let field = self.or("limit.dim", self.require("data.dim", "100")?.value);
        let dim = Some(field.dimension()?).filter(|&dim| dim != data.dim());
        let choices = [("training", LimitData::Training), ("population", LimitData::Population)];
        let data = match data {
            Data::Finite(_) => self.or("limit.data", "training").choice(&choices)?,
            Data::Population(_) => LimitData::default(),
        };
        Ok(LimitSettings { dim, data })
    }
}

impl Field {
    fn dimension(&self) -> Result<Dim, Fault> {
        if self.value.as_float() == Some(f64::INFINITY) || self.value.as_str() == Some("inf") {
            return Ok(Dim::Infinite);
        }
        let rule = format!("a whole number from 1 to {MOST}, or inf");
        self.count(MOST).map(Dim::Finite).map_err(|_| self.is_not(&rule, "write it like 100, 1e6 or inf"))
    }

    /// Each block's share of the coordinates, from sizes or fractions. In finite dimension a block ends at the
    /// nearest whole coordinate.
    fn shares(&self, dim: Dim) -> Result<Vec<f64>, Fault> {
        let parts = self.list(1..=MOST_BLOCKS, Field::positive)?;
        let (total, d) = (parts.iter().sum::<f64>(), dim.value());
        let sizes = total == d && parts.iter().all(|part| part.fract() == 0.0);
        if !sizes && (total - 1.0).abs() > 1e-6 {
            let remedy = format!("give whole sizes that sum to `data.dim` = {d}, or fractions that sum to 1");
            return Err(self.fault(format!("the blocks sum to {total}"), remedy));
        }
        let (mut sum, mut start) = (0.0, 0.0);
        let share = |part: &f64| {
            sum += part;
            let end = (sum / total * d).round();
            match end - std::mem::replace(&mut start, end) {
                _ if dim == Dim::Infinite => Ok(part / total),
                0.0 => {
                    Err(self.fault(format!("a share of {part} is none of {d} coordinates"), "raise it, or `data.dim`"))
                }
                size => Ok(size / d),
            }
        };
        parts.iter().map(share).collect()
    }
}
