//! A sweep: its power laws on log axes.

use super::{Section, seeds, words};
use crate::chart::{Axis, Figure, Label, Mark, Panel, PanelGrid, Pen, Shape, colour};
use crate::study::{Fit, Settings, Sweep};

/// The most curves in a panel, and the most panels in a figure.
const CURVES: usize = colour::CYCLE.len() - 1;
const PANELS: usize = 12;
/// The figures for each key, in their order.
pub const FAMILIES: [&str; 6] = ["crossing", "test-risk", "classification-error", "gap", "terms", "curves"];

pub fn sections(sweep: &Sweep) -> Vec<Section> {
    let by_key = sweep.fits.chunk_by(|x, y| x.key == y.key);
    let laws = by_key.flat_map(|fits| FAMILIES.map(|family| laws(fits, family, sweep.at)));
    vec![Section::of("Against the settings", laws), Section::of("The learning curves", seeds::figures(sweep))]
}

pub fn family(quantity: &str) -> &str {
    match words::split(quantity).1.split('.').next() {
        Some(family @ ("gap" | "terms" | "crossing")) => family,
        Some("bound") => "terms",
        Some("test_risk") => "test-risk",
        Some("classification_error" | "test_classification_error") => "classification-error",
        _ => "curves",
    }
}

/// The fits in one key, with a panel for each quantity of a family.
fn laws(fits: &[Fit], name: &str, at: Option<f64>) -> Option<Figure> {
    let mut others: Vec<&Settings> = Vec::new();
    for fit in fits {
        if others.len() < CURVES && !others.contains(&&fit.others) {
            others.push(&fit.others);
        }
    }
    let quantities = fits.chunk_by(|x, y| x.quantity == y.quantity).filter(|fits| family(fits[0].quantity) == name);
    let telling = quantities.filter(|fits| name != "curves" || fits.iter().any(|fit| !fit.law.is_constant()));
    let panels: Vec<Panel> = telling.take(PANELS).map(|fits| panel(fits, &others)).collect();
    let when = match (name, at) {
        ("crossing", _) => Label::default(),
        (_, Some(at)) => Label::from(", at $t$ = ").then(Label::number(at)),
        ("gap" | "terms", None) => ", at its largest over time".into(),
        ("curves", None) => ": a risk or a measure at the last time, and any other curve at its largest".into(),
        (_, None) => ", at the last time".into(),
    };
    let has_theory = fits.iter().any(|fit| family(fit.quantity) == name && fit.theory.is_some());
    let theory = " A dashed line has the theory’s slope, which holds where this key is the main cause.";
    let caption = Label::from("Each dot is a root mean square over the seeds").then(when);
    let caption = caption.then(". A solid line is a fitted power law, where there is one.").then(if has_theory {
        theory
    } else {
        ""
    });
    let grid = PanelGrid { columns: panels.len().min(if panels.len() == 4 { 2 } else { 3 }), ..PanelGrid::separate(1) };
    let grid = if grid.columns == 3 { PanelGrid { frame: [235.0, 200.0], ..grid } } else { grid };
    let key = fits[0].key.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    Figure::new(&format!("{name}-by-{key}"), caption, grid, panels)
}

fn panel(fits: &[Fit], others: &[&Settings]) -> Panel {
    let mut marks = Vec::new();
    for fit in fits {
        let Some(index) = others.iter().position(|others| **others == fit.others) else { continue };
        let (law, pen) = (fit.law, Pen::new(colour::CYCLE[index]));
        let label = words::settings(&fit.others);
        let dots = law.values.iter().zip(&law.sizes).map(|(&value, &size)| [value, size]).collect();
        marks.push(match law.exponent {
            Some(exponent) => line(fit, exponent, 1.0, pen),
            None => Mark::line(&law.values, &law.sizes, pen.dotted()),
        });
        marks.push(Mark::new(Shape::Dots(dots), pen.width(7.0)).named(label.clone()).known_as(if label.is_empty() {
            words::quantity(fit.quantity)
        } else {
            label
        }));
    }
    let (first, grey) = (&fits[0], Pen::new(colour::GREY).dashed());
    marks.extend(first.theory.map(|slope| line(first, slope, 1.25, grey).named("the theory’s slope")));
    let slope = match (fits, first.law.exponent) {
        ([_], Some(exponent)) => format!(": slope {exponent:.2}").replace('-', "−"),
        ([_], None) if first.law.levels_off => ": levels off".to_owned(),
        _ => String::new(),
    };
    // At least a factor of three, so that a level curve looks level.
    let y = Axis::log("").holding(centre(&first.law.sizes) / 1.8).holding(centre(&first.law.sizes) * 1.8);
    Panel::new(Axis::log(words::key(first.key)), y, marks).titled(words::quantity(first.quantity).then(slope))
}

/// The geometric mean.
fn centre(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

/// A power law that passes `lift` times above the middle of the points.
fn line(Fit { law, .. }: &Fit, exponent: f64, lift: f64, pen: Pen) -> Mark {
    let (x, y) = (centre(&law.values), lift * centre(&law.sizes));
    Mark::line(&law.values, &Vec::from_iter(law.values.iter().map(|value| y * (value / x).powf(exponent))), pen)
}
