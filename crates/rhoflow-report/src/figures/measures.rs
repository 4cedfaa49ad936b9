//! What `output.measure` asks for: the Hessian, the tangent kernel, the margin and the overlaps.

use super::curves::{family, in_colour, lines, strokes};
use super::style::subscripted;
use crate::Subject;
use crate::chart::{Axis, Figure, Mark, Panel, PanelGrid, Pen, Shape, colour};
use rhoflow_core::outcome::SPECTRUM;

pub fn figures(subject: Subject, time: &Axis) -> Vec<Figure> {
    let panel = |name: &str, marks: Vec<Mark>| Panel::new(time.clone(), Axis::linear(name).holding(0.0), marks);
    let of = |name: &str, path: &[&str]| panel(name, lines(subject, |run| run.measures.curve(path)));
    let overlaps = |name: &str, group: &str| panel(name, family(subject, group, subscripted));
    let figures = [
        Figure::of_lines(
            "hessian",
            "The extreme eigenvalues of the Hessian. Full-batch descent is stable while the largest is below 2/$h$.",
            [panel("eigenvalue of the Hessian", hessian(subject))],
        ),
        spectrum(subject),
        Figure::of_lines(
            "kernel",
            "How far the tangent kernel has turned from its start, and how well it is aligned with the labels.",
            [of("kernel distance", &["kernel", "distance"]), of("kernel alignment", &["kernel", "alignment"])],
        ),
        Figure::of_lines(
            "margin",
            "The least margin on the training set, over the mean of $|θ|^2$. It is positive once every sample is right.",
            [of("normalised margin", &["margin"])],
        ),
        Figure::of_lines(
            "overlap",
            format!(
                "The squared cosine between $w$ and each direction or teacher, for up to eight.{}",
                strokes(subject)
            ),
            [overlaps("mean overlap", "overlap"), overlaps("largest overlap", "overlap_max")],
        ),
    ];
    figures.into_iter().flatten().collect()
}

/// With the edge of stability, where that is near enough to matter.
fn hessian(subject: Subject) -> Vec<Mark> {
    let ends = [("largest", colour::VERMILION), ("smallest", colour::BLUE)];
    let mut marks = Vec::from_iter(
        ends.into_iter().flat_map(|(name, colour)| in_colour(subject, &["hessian", name], colour, name.into())),
    );
    let edge = subject.network().and_then(|(_, run)| {
        let (edge, peak) = (2.0 / run.step?, run.measures.curve(&["hessian", "largest"])?.peak());
        (edge < 3.0 * peak).then_some(edge)
    });
    marks.extend(edge.map(|edge| Mark::new(Shape::Level(edge), Pen::new(colour::BLACK).dashed()).named("2/$h$")));
    marks
}

fn spectrum(subject: Subject) -> Option<Figure> {
    let values = subject.network()?.1.measures.curve(&["hessian", SPECTRUM])?;
    let dots = |name: &str, colour, sizes: &mut dyn Iterator<Item = f64>| {
        let points = sizes.take_while(|&size| size > 0.0).zip(1..).map(|(size, rank)| [f64::from(rank), size]);
        Mark::new(Shape::Dots(points.collect()), Pen::new(colour).width(3.5)).named(name)
    };
    let marks = [
        dots("positive", colour::VERMILION, &mut values.iter().rev().copied()),
        dots("negative", colour::BLUE, &mut values.iter().map(|value| -value)),
    ];
    let size = Axis::log("size of the eigenvalue").within(1e-10 * values.peak(), f64::INFINITY);
    let caption = "All eigenvalues of the Hessian at the last time, from the largest in size.";
    Figure::new("hessian-spectrum", caption, PanelGrid::separate(1), vec![Panel::new(Axis::log("rank"), size, marks)])
}
