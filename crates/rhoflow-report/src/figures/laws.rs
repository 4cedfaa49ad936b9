//! A sweep: its power laws on log axes, and its risk curves.

use super::Section;
use super::time::axis_of_times;
use crate::chart::{Axis, Figure, Label, Mark, Panel, PanelGrid, Pen, Shape, colour};
use crate::study::{Fit, Sweep};
use rhoflow_core::outcome::Run;

/// The most curves in a panel, and the most panels in a figure.
const CURVES: usize = colour::CYCLE.len() - 1;
const PANELS: usize = 12;
/// Risks within this share of each other are drawn as one.
const ALIKE: f64 = 0.02;

pub fn sections(sweep: &Sweep) -> Vec<Section> {
    let by_key = sweep.fits.chunk_by(|x, y| x.key == y.key);
    let laws = by_key.flat_map(|fits| ["gap", "terms", "curves"].map(|family| laws(fits, family, sweep.at)));
    vec![Section::of("Power laws", laws), Section::of("The learning curves", risks(sweep))]
}

fn family(quantity: &str) -> &str {
    match quantity.split('.').next() {
        Some(family @ ("gap" | "terms")) => family,
        Some("bound") => "terms",
        _ => "curves",
    }
}

/// The fits in one key, with a panel for each quantity of a family.
fn laws(fits: &[Fit], name: &str, at: Option<f64>) -> Option<Figure> {
    let mut others: Vec<&str> = Vec::new();
    for fit in fits {
        if others.len() < CURVES && !others.contains(&&*fit.others) {
            others.push(&fit.others);
        }
    }
    let quantities = fits.chunk_by(|x, y| x.quantity == y.quantity).filter(|fits| family(fits[0].quantity) == name);
    let telling = quantities.filter(|fits| name != "curves" || fits.iter().any(|fit| !fit.law.is_constant()));
    let panels: Vec<Panel> = telling.take(PANELS).map(|fits| panel(fits, &others)).collect();
    let when = at.map_or("at its largest over time".into(), |at| Label::from("at $t$ = ").then(Label::number(at)));
    let caption = Label::from("Each dot is a root mean square over the seeds, ").then(when).then(
        ". A solid line is the fitted power law, and dots that level off have none. A dashed line has the theory’s \
         slope, which holds where this key is the main cause.",
    );
    let grid = PanelGrid { columns: panels.len().min(if panels.len() == 4 { 2 } else { 3 }), ..PanelGrid::separate(1) };
    let grid = if grid.columns == 3 { PanelGrid { frame: [235.0, 200.0], ..grid } } else { grid };
    let key = fits[0].key.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    Figure::new(&format!("{name}-by-{key}"), caption, grid, panels)
}

fn panel(fits: &[Fit], others: &[&str]) -> Panel {
    let mut marks = Vec::new();
    for fit in fits {
        let Some(index) = others.iter().position(|others| *others == fit.others) else { continue };
        let (law, pen) = (fit.law, Pen::new(colour::CYCLE[index]));
        let dots = law.values.iter().zip(&law.sizes).map(|(&value, &size)| [value, size]).collect();
        marks.push(match law.exponent {
            Some(exponent) => line(fit, exponent, 1.0, pen),
            None => Mark::line(&law.values, &law.sizes, pen.dotted()),
        });
        marks.push(Mark::new(Shape::Dots(dots), pen.width(7.0)).named(Label::plain(&fit.others)));
    }
    let (first, grey) = (&fits[0], Pen::new(colour::GREY).dashed());
    marks.extend(first.theory.map(|slope| line(first, slope, 1.25, grey).named("the theory’s slope")));
    let slope = match (fits, first.law.exponent) {
        ([_], Some(exponent)) => format!(": slope {exponent:.2}").replace('-', "−"),
        ([_], None) => ": levels off".to_owned(),
        _ => String::new(),
    };
    // At least a factor of three, so that a level curve looks level.
    let y = Axis::log("").holding(centre(&first.law.sizes) / 1.8).holding(centre(&first.law.sizes) * 1.8);
    Panel::new(Axis::log(Label::plain(first.key)), y, marks).titled(Label::plain(&format!("{}{slope}", first.quantity)))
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

/// Whether two limits could not be told apart on a figure.
fn are_alike(first: Option<&Run>, second: Option<&Run>) -> bool {
    first.zip(second).is_none_or(|(first, second)| {
        first.risk.iter().zip(second.risk.iter()).all(|(x, y)| (x - y).abs() <= ALIKE * x.max(*y))
    })
}

fn risks(sweep: &Sweep) -> [Option<Figure>; 2] {
    let (count, shown) = (sweep.points.len(), sweep.points.len().min(CURVES));
    let points = (0..shown).map(|index| &sweep.points[index * (count - 1) / (shown - 1).max(1)]);
    let (mut marks, mut highest) = (Vec::new(), 0.0f64);
    let has_one_limit = sweep.points.windows(2).all(|pair| are_alike(pair[0].limit, pair[1].limit));
    let pale = |colour| Pen::new(colour).width(3.2).opacity(0.4);
    for (point, colour) in points.zip(colour::CYCLE) {
        // Limits that differ take the colour of their point, which names them.
        let limit = point.limit.map(|limit| match has_one_limit {
            true => Mark::line(&limit.t, &limit.risk, pale(colour::GREY)).named("mean-field limit"),
            false => Mark::line(&limit.t, &limit.risk, pale(colour)),
        });
        marks.splice(..0, limit);
        marks.push(Mark::line(point.t, point.risk, Pen::new(colour)).named(Label::plain(&point.settings)));
        highest = highest.max(point.scale).max(point.risk.first().copied().unwrap_or(0.0));
    }
    let time = axis_of_times(sweep.points.iter().map(|point| point.t));
    let limits = if has_one_limit { "" } else { " A broad pale line is the limit of the thin one of its colour." };
    let caption = format!("The risk of the first seed, for {shown} of the {count} combinations.{limits}");
    let linear = Axis::linear("risk").holding(0.0).within(0.0, 2.0 * highest);
    [("risk", caption, linear), ("risk-log", "The same, on a log scale.".into(), Axis::log("risk"))]
        .map(|(name, caption, y)| Figure::of_lines(name, caption, [Panel::new(time.clone(), y, marks.clone())]))
}
