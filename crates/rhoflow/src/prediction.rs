//! What a network says of each row, and its table.

use crate::dataset::Encoding;
use rhoflow_core::model::{Loss, best, softmax};
use rhoflow_core::numerics::elementary::sigmoid;
use serde_json::{Map, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// f(x) in the label's units, row after row. Under the logistic loss it is the log-odds of the second class.
    pub values: Vec<f64>,
    /// The name of each output: a column of the label, or a class.
    pub outputs: Vec<String>,
    pub classes: Option<Classes>,
    /// What was passed over in reading the rows.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Classes {
    pub names: Vec<String>,
    /// The index of each row's class.
    pub chosen: Vec<usize>,
    /// Under the logistic loss and the cross-entropy: the probability of each class, row after row.
    pub probabilities: Option<Vec<f64>>,
}

impl Prediction {
    pub(crate) fn new(values: Vec<f64>, encoding: &Encoding, loss: &Loss, notes: Vec<String>) -> Self {
        let classes = encoding.classes.as_ref().map(|classes| {
            let chosen = |scores: &[f64]| match scores {
                [score] => usize::from(*score > classes[0].value.midpoint(classes[1].value)),
                _ => best(scores),
            };
            let probabilities = match loss {
                Loss::Squared | Loss::Hinge | Loss::Expression(_) => None,
                Loss::Logistic => Some(values.iter().flat_map(|&value| [sigmoid(-value), sigmoid(value)]).collect()),
                Loss::CrossEntropy => {
                    let mut scores = values.clone();
                    scores.chunks_mut(classes.len()).for_each(softmax);
                    Some(scores)
                }
            };
            let names = classes.iter().map(|class| class.name.clone()).collect();
            Classes { names, chosen: values.chunks(encoding.outputs()).map(chosen).collect(), probabilities }
        });
        let outputs = match &classes {
            Some(classes) if encoding.one_hot => classes.names.clone(),
            _ => encoding.labels().map(|label| label.name.clone()).collect(),
        };
        Self { values, outputs, classes, notes }
    }

    /// `prediction`, and with classes `probability_NAME` for each and the network's output as `score`. With several outputs,
    /// their names follow those of the columns.
    fn columns(&self) -> Vec<(String, Vec<Value>)> {
        let of = |heading: &str, names: &[String], values: &[f64]| {
            let column = |(place, name): (usize, &String)| {
                let heading = if names.len() == 1 { heading.to_owned() } else { format!("{heading}_{name}") };
                (heading, values.iter().skip(place).step_by(names.len()).map(|&value| Value::from(value)).collect())
            };
            Vec::from_iter(names.iter().enumerate().map(column))
        };
        let Some(Classes { names, chosen, probabilities }) = &self.classes else {
            return of("prediction", &self.outputs, &self.values);
        };
        let cells =
            Vec::from_iter(names.iter().map(|name| name.parse().map_or_else(|_| Value::from(&**name), Value::Number)));
        let mut columns = vec![("prediction".into(), chosen.iter().map(|&class| cells[class].clone()).collect())];
        columns.extend(probabilities.iter().flat_map(|values| of("probability", names, values)));
        columns.extend(of("score", &self.outputs, &self.values));
        columns
    }

    /// An object with a list for each column of [`Prediction::to_csv`].
    pub fn to_json(&self) -> String {
        let columns = self.columns().into_iter().map(|(name, cells)| (name, Value::Array(cells)));
        format!("{}\n", Value::Object(Map::from_iter(columns)))
    }

    pub fn to_csv(&self) -> String {
        let spell = |cell: &Value| match cell.as_str() {
            // A spreadsheet would run such a name as a formula.
            Some(name) if name.len() > 1 && name.starts_with(['=', '+', '-', '@']) => format!("'{name}"),
            Some(name) => name.to_owned(),
            None => cell.to_string(),
        };
        let (columns, mut table) = (self.columns(), csv::Writer::from_writer(Vec::new()));
        let header = columns.iter().map(|(name, _)| name.clone()).collect();
        let rows = (0..self.values.len() / self.outputs.len())
            .map(|row| columns.iter().map(|(_, cells)| spell(&cells[row])).collect());
        let written = [header].into_iter().chain(rows).try_for_each(|row: Vec<String>| table.write_record(row));
        written.ok().and_then(|()| String::from_utf8(table.into_inner().ok()?).ok()).expect("text goes into memory")
    }
}
