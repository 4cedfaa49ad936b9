//! `[data]` and `[limit]`.

use super::reader::{MOST, Reader, check_columns};
use crate::arrays::Arrays;
use crate::experiment::fault::Fault;
use crate::experiment::field::Field;
use crate::experiment::key::Key;
use crate::memory;
use crate::tables::MOST_KINDS;
use ndarray::Array2;
use rhoflow_core::Refusal;
use rhoflow_core::model::*;
use rhoflow_core::numerics::random::Purpose;
use std::sync::Arc;

/// The most rows of `data.directions`.
const MOST_DIRECTIONS: usize = 1024;

const FILE_KEYS: [&str; 9] = [
    "data.path",
    "data.x",
    "data.y",
    "data.label",
    "data.columns",
    "data.test",
    "data.standardize",
    "data.missing",
    "data.categories",
];

#[derive(Clone, Copy)]
enum DataKind {
    Labelled(&'static dyn InputLaw),
    Mixture,
    File,
}

impl Reader {
    /// Under each target that a stage trains on.
    pub(super) fn data(&mut self) -> Result<Vec<Data>, Fault> {
        let implied = [("data.path", "file"), ("data.x", "file"), ("data.classes", "mixture")].into_iter();
        let implied = implied.filter(|(key, _)| self.get(key).is_some()).map(|(_, kind)| kind).next();
        let labelled = INPUT_LAWS.iter().map(|&(name, law)| (name, DataKind::Labelled(law)));
        let kinds: Vec<_> = labelled.chain([("mixture", DataKind::Mixture), ("file", DataKind::File)]).collect();
        let kind = self.or("data.kind", implied.unwrap_or("gaussian"));
        if kind.value.as_str() != Some("gaussian") && kind.choice(&kinds).is_ok() {
            let remedy = "remove it; in a mixture, each class takes its own";
            self.forbid(&["data.covariance"], "applies only to `kind = \"gaussian\"`", remedy)?;
        }
        let inputs = match kind.choice(&kinds)? {
            DataKind::File => return self.forbid_targets().and_then(|()| Ok(vec![self.file()?])),
            DataKind::Labelled(inputs) => Some(inputs),
            DataKind::Mixture => self.forbid_targets().map(|()| None)?,
        };
        self.forbid(&FILE_KEYS, "applies only to `kind = \"file\"`", "remove it")?;
        let dim = self.require("data.dim", "100")?.dimension()?;
        let noise = self.or("data.noise", 0).non_negative()?;
        let Some(inputs) = inputs else {
            let population = Population::new(self.mixture(dim)?, dim, noise)?;
            return Ok(vec![self.training_set(population)?]);
        };
        let (targets, covariance) = (self.targets(dim)?, self.covariance("data.covariance", dim)?);
        let under = |target: Target| {
            let population = match &covariance {
                Some(covariance) => Population::new(Correlated::new(target, covariance.clone()), dim, noise)?,
                None => Population::new(Labelled::new(inputs, target), dim, noise)?,
            };
            self.training_set(population)
        };
        targets.into_iter().map(under).collect()
    }

    pub(super) fn order(&mut self) -> Result<Order, Fault> {
        let orders = [("random", Order::Random), ("shuffle", Order::Shuffle), ("file", Order::File)];
        self.or("data.order", "random").choice(&orders)
    }

    /// In one basis, so that a neuron has the same reduced coordinates under each.
    fn targets(&mut self, dim: Dim) -> Result<Vec<Target>, Fault> {
        let remedy = "remove it, or set `data.kind`";
        self.forbid(&["data.classes", "data.blocks"], "applies only to `kind = \"mixture\"`", remedy)?;
        let mut targets: Vec<Target> = Vec::new();
        for key in self.target_keys()? {
            let at_key =
                |fault: Fault| Fault { key: Key::parse(&fault.key.to_string().replace("data.target", &key)), ..fault };
            let target = self.target(&key, dim).map_err(at_key)?;
            Population::new(Labelled::new(&Gaussian, target.clone()), dim, 0.0)
                .map_err(|refusal| at_key(refusal.into()))?;
            if let Some(first) = targets.first().map(Target::outputs).filter(|&first| first != target.outputs()) {
                let message = format!("has {} outputs, but the first target has {first}", target.outputs());
                return Err(Fault::at_name(&Key::parse(&key), message, "give each as many"));
            }
            targets.push(target);
        }
        Ok(Target::in_one_basis(targets))
    }

    /// The one at this `key`. Its faults are told at `data.target`.
    fn target(&mut self, key: &str, dim: Dim) -> Result<Target, Fault> {
        let field = self.require(key, "\"z1 + z1*z2\"")?;
        let directions = self.directions(dim)?;
        let directions = directions.as_ref().map(|matrix| matrix.view());
        if !field.value.is_table() {
            let variables: Vec<String> = (1..=MAX_VARIABLES).map(|index| format!("z{index}")).collect();
            let function = |field: &Field| field.expression(&variables);
            let functions =
                if field.value.is_array() { field.list(1..=MOST_KINDS, function)? } else { vec![function(&field)?] };
            return Ok(Target::expressions(functions, directions)?);
        }
        let network = format!("{key}.network");
        self.require(&network, "\"teacher.npz\"")?;
        let teacher = self.arrays(&network, Arrays::network)?.expect("it is required");
        if directions.is_none() {
            check_columns("data.target.network", "the teacher's `w`", teacher.w.dim(), dim)?;
        }
        // The student's own comes first, so that a fault in it is shown where it was written.
        self.activation("network.activation", "relu".into())?;
        let students = self.or("network.activation", "relu").value;
        Ok(Target::teacher(&teacher, self.activation(&format!("{key}.activation"), students)?, directions)?)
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
        memory::check(8.0 * count as f64 * (dim + labelling + 2 * population.outputs()) as f64).map_err(|need| {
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
        if self.is_infinite() {
            return Ok(Dim::Infinite);
        }
        let rule = format!("a whole number from 1 to {MOST}, or inf");
        self.count(MOST).map(Dim::Finite).map_err(|_| self.is_not(&rule, "write it like 100, 1e6 or inf"))
    }
}
