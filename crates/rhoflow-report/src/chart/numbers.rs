//! The numbers of a figure, which the page shows and saves.

use super::axis::Scale;
use super::{Figure, Mark, Panel, Point, Shape};
use rhoflow_core::model::spread_over;
use serde_json::{Value, json};

/// The most points of one line.
const MOST_POINTS: usize = 1001;
/// The digits of a curve, and those of a cloud of dots.
const DIGITS: usize = 7;
const DIGITS_OF_CLOUD: usize = 3;
const CLOUD: usize = 100;

impl Figure {
    /// JSON: for each panel its names, the range of its x axis, and its series.
    pub(crate) fn numbers(&self) -> String {
        let rows = self.panels.chunks(self.grid.columns);
        let panels =
            rows.flat_map(|row| row.iter().zip(self.frames(row))).map(|(panel, frame)| numbers(panel, frame.x));
        Value::from_iter(panels).to_string()
    }
}

fn numbers(panel: &Panel, Scale { log, low, high, .. }: Scale) -> Value {
    let series = Value::from_iter(panel.marks.iter().flat_map(|mark| series(mark, panel)));
    let [title, x, y] = [&panel.title, &panel.x.label, &panel.y.label].map(|label| label.text());
    json!({ "title": title, "x": x, "y": y, "log": log, "low": low, "high": high, "series": series })
}

/// A mark without a name only guides the eye, unless it is alone.
fn series(mark: &Mark, panel: &Panel) -> Vec<Value> {
    let alone = (panel.marks.len() == 1).then_some(&panel.y.label);
    let Some(name) = [&mark.alias, &mark.label].into_iter().chain(alone).find(|label| !label.is_empty()) else {
        return Vec::new();
    };
    let of = |name: String, points: Vec<Point>, is_cloud: bool| {
        let digits = if is_cloud { DIGITS_OF_CLOUD } else { DIGITS };
        let places = spread_over(points.len(), MOST_POINTS.min(points.len()));
        let rounded = |value: f64| format!("{value:.*e}", digits - 1).parse::<f64>().unwrap_or(value);
        let [x, y] = [0, 1].map(|axis| Value::from_iter(places.iter().map(|&place| rounded(points[place][axis]))));
        json!({ "name": name, "x": x, "y": y, "cloud": is_cloud })
    };
    match &mark.shape {
        Shape::Line(points) => vec![of(name.text(), points.clone(), false)],
        Shape::Dots(points) => vec![of(name.text(), points.clone(), points.len() > CLOUD || !panel.has_lines())],
        Shape::Discs(discs) => vec![of(name.text(), discs.iter().map(|(centre, _)| *centre).collect(), true)],
        Shape::Band(rows) => {
            let edge = |(side, column): (&str, usize)| {
                of(format!("{}, {side}", name.text()), rows.iter().map(|row| [row[0], row[column]]).collect(), false)
            };
            [("low", 1), ("high", 2)].map(edge).into()
        }
        Shape::Level(_) | Shape::Region(_) | Shape::Spans(_) => Vec::new(),
    }
}
