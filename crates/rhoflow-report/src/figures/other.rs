//! A plain figure for each curve of a run that has none of its own.

use super::curves::lines;
use crate::Subject;
use crate::chart::{Axis, Figure, Label, Panel};
use rhoflow_core::outcome::Fields;
use std::collections::BTreeSet;

const DRAWN_ELSEWHERE: [&str; 4] = ["margin", "test_risk", "movement", "free_energy"];

/// Numbered figures, since a stored name may be no file name.
pub fn figures(subject: Subject, time: &Axis) -> Vec<Figure> {
    let names: BTreeSet<&str> =
        subject.runs().iter().flat_map(|(_, run)| run.measures.0.keys()).map(|name| &**name).collect();
    let panel = |name: &str| {
        Panel::new(time.clone(), Axis::linear(Label::plain(name)), lines(subject, |run| run.measures.curve(&[name])))
    };
    let panels = names
        .into_iter()
        .filter(|name| {
            !DRAWN_ELSEWHERE.contains(name) && !Fields::is_error(name) && !name.ends_with("classification_error")
        })
        .map(|name| (name, panel(name)));
    let figure = |(index, (name, panel)): (usize, (&str, Panel))| {
        Figure::of_lines(&format!("curve-{}", index + 1), Label::plain(&format!("The curve “{name}”.")), [panel])
    };
    panels.filter(|(_, panel)| panel.has_lines()).enumerate().filter_map(figure).collect()
}
