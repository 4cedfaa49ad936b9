//! The network's neurons over the limit's law, in reduced coordinates.

mod contour;
mod coordinate;
mod lattice;
mod law;
mod marginals;
mod moments;

use super::Section;
use crate::Subject;
use crate::chart::{Axis, Figure, Label, Mark, Panel, PanelGrid, Pen, Shape, colour};
use crate::subject::in_prose;
use coordinate::Coordinate;
use moments::Moment;
use rhoflow_core::outcome::Solver;

/// How many times a figure shows side by side.
const COLUMNS: usize = 5;
const MOST_PROJECTIONS: usize = 4;
/// More dots would hide the law beneath them.
const MOST_DOTS: usize = 1000;

/// The most times that the slider steps through.
const MOST_SLIDES: usize = 17;

/// For each projection a panel for each moment, and the same for the marginals.
fn rows(moments: &[Moment]) -> [Vec<Vec<Panel>>; 2] {
    let coordinates = moments::coordinates(moments);
    let planes = projections(&coordinates);
    let scattered = planes.iter().map(|&plane| moments.iter().map(|moment| scatter(moment, plane)).collect()).collect();
    [scattered, marginals::rows(moments, &coordinates, planes.is_empty())]
}

/// Each snapshot, drawn large under its time.
pub fn frames(subject: Subject) -> Vec<Figure> {
    let moments = moments::of(subject, usize::MAX);
    let shown = rows(&moments).into_iter().find(|rows| !rows.is_empty()).unwrap_or_default();
    let frame = |(index, moment): (usize, &Moment)| {
        let mut figure = slide(&shown, index)?;
        figure.panels[0].title = moment.title();
        Some(figure)
    };
    moments.iter().enumerate().filter_map(frame).collect()
}

pub fn section(subject: Subject) -> Section {
    let moments = moments::of(subject, MOST_SLIDES);
    let [scattered, marginals] = rows(&moments);
    let figures = [
        side_by_side("neurons", &caption(&moments), &moments, &scattered, 160.0),
        side_by_side("marginals", marginals::caption(&moments), &moments, &marginals, 120.0),
    ];
    let rows = if scattered.is_empty() { &marginals } else { &scattered };
    let slides = moments.iter().enumerate().filter_map(|(index, moment)| Some((moment.title(), slide(rows, index)?)));
    Section { heading: "The neurons", figures: figures.into_iter().flatten().collect(), slides: slides.collect() }
}

/// The planes that tell most: those of s first, then s against r, then the other layer and the bias.
fn projections(coordinates: &[Coordinate]) -> Vec<[&Coordinate; 2]> {
    let family = |letter| coordinates.iter().filter(move |coordinate| coordinate.name.starts_with(letter));
    let [a, b] = ['a', 'b'].map(|letter| family(letter).next());
    let (s, r) = (|index| family('s').nth(index), |index| family('r').nth(index));
    let candidates = [
        [s(0), s(1)],
        [s(2), s(3).or(s(0))],
        [s(0), r(0)],
        [r(0), r(1)],
        [s(0).or(r(0)).or(b), a],
        [s(1).or(s(0)).or(r(0)), b],
        [s(0).and(s(1).or(r(0))), a],
    ];
    candidates.into_iter().filter_map(|[x, y]| Some([x?, y?])).take(MOST_PROJECTIONS).collect()
}

fn scatter(moment: &Moment, plane: [&Coordinate; 2]) -> Panel {
    let mut marks = moment.limit.and_then(|law| law.lattice(plane)).map_or(vec![], |lattice| lattice.marks());
    marks.iter_mut().take(1).for_each(|mark| mark.label = in_prose(Solver::Limit).into());
    let edges: Vec<_> = marks.iter().map(edge).collect();
    let mut remark = Label::default();
    if let Some((solver, neurons)) = moment.network
        && let [Some(x), Some(y)] = plane.map(|coordinate| law::row(neurons, &coordinate.name))
    {
        let dots: Vec<_> = law::spread(x.len(), MOST_DOTS).map(|neuron| [x[neuron], y[neuron]]).collect();
        let outside = dots.iter().filter(|[x, y]| !(plane[0].holds(*x) && plane[1].holds(*y))).count();
        if 50 * outside > dots.len() {
            remark = format!("{:.0}% off the axes", 100.0 * outside as f64 / dots.len() as f64).into();
        }
        let width = (14.0 / (dots.len() as f64).cbrt()).clamp(1.5, 4.0);
        marks.push(Mark::new(Shape::Dots(dots), Pen::new(colour::VERMILION).width(width)).named(in_prose(solver)));
    }
    marks.extend(edges);
    let [x, y] = plane.map(|coordinate| Axis::linear(coordinate.label()).between(coordinate.range));
    Panel { remark, ..Panel::new(x, y, marks) }
}

/// The edge of a shade, or of the larger discs, to go on top of the dots that may cover them.
fn edge(law: &Mark) -> Mark {
    let mut shape = law.shape.clone();
    if let Shape::Discs(discs) = &mut shape {
        discs.retain(|(_, radius)| *radius > 2.0);
    }
    Mark::new(shape, Pen::new(colour::BLUE).width(0.7).hollow())
}

fn caption(moments: &[Moment]) -> String {
    let mut caption = String::from("Where the neurons are. Each row is one projection, and time runs to the right.");
    if let Some((_, neurons)) = moments.iter().find_map(|moment| moment.network) {
        caption += &match neurons.mass.len() {
            count if count > MOST_DOTS => {
                format!(" The dots are the same {MOST_DOTS} of the network’s {count} neurons.")
            }
            _ => " Each dot is a neuron of the network.".into(),
        };
    }
    if moments.iter().any(|moment| moment.limit.is_some()) {
        caption += " The limit’s law is blue. Shades hold 50%, 90% and 99% of its mass, after light smoothing. Where its \
                    particles are too few for that, or lie on a curve, they are discs with areas that follow their masses \
                    within a panel; each stands for the part of the law around it.";
    }
    caption
}

/// `rows` have a panel for each moment, of which a few are shown.
fn side_by_side(name: &str, caption: &str, moments: &[Moment], rows: &[Vec<Panel>], height: f64) -> Option<Figure> {
    let shown: Vec<usize> = law::evenly(moments.len(), COLUMNS).collect();
    let mut panels: Vec<Panel> = rows.iter().flat_map(|row| shown.iter().map(|&index| row[index].clone())).collect();
    for (panel, &index) in panels.iter_mut().zip(&shown) {
        panel.title = moments[index].title();
    }
    Figure::new(name, caption, PanelGrid { columns: shown.len(), frame: [160.0, height], shared: true }, panels)
}

/// One moment, drawn large.
fn slide(rows: &[Vec<Panel>], moment: usize) -> Option<Figure> {
    let panels: Vec<_> = rows.iter().map(|row| row[moment].clone().magnified(1.5)).collect();
    let grid = match panels.len() {
        1 => PanelGrid { columns: 1, frame: [560.0, 320.0], shared: false },
        3 => PanelGrid { columns: 3, frame: [240.0, 240.0], shared: false },
        count => PanelGrid::separate(count),
    };
    Figure::new("slide", "", grid, panels)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn planes(names: &str) -> String {
        let coordinates: Vec<_> =
            names.split(' ').map(|name| Coordinate { name: name.into(), range: [0.0, 1.0] }).collect();
        projections(&coordinates).iter().map(|[x, y]| format!("({} {})", x.name, y.name)).collect()
    }

    #[test]
    fn projections_suit_the_coordinates() {
        assert_eq!(planes("a s1 r"), "(s1 r)(s1 a)(r a)");
        assert_eq!(planes("a b s1 s2 r"), "(s1 s2)(s1 r)(s1 a)(s2 b)");
        assert_eq!(planes("s1 s2 s3 s4"), "(s1 s2)(s3 s4)");
        assert_eq!(planes("a r1 r2"), "(r1 r2)(r1 a)");
        assert_eq!(planes("a b"), "(b a)");
        assert_eq!(planes("r"), "");
    }
}
