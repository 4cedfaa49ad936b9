//! What a panel draws, in the coordinates of the data.

use super::frame::{Frame, disc};
use super::{Axis, Label, Point};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pen {
    colour: &'static str,
    width: f64,
    opacity: f64,
    dashes: &'static str,
    hollow: bool,
}

impl Pen {
    pub fn new(colour: &'static str) -> Self {
        Self { colour, width: 1.6, opacity: 1.0, dashes: "none", hollow: false }
    }

    pub fn width(self, width: f64) -> Self {
        Self { width, ..self }
    }

    pub fn opacity(self, opacity: f64) -> Self {
        Self { opacity, ..self }
    }

    pub fn dashed(self) -> Self {
        Self { dashes: "6 5", ..self }
    }

    pub fn dotted(self) -> Self {
        Self { dashes: "1 3.5", ..self }
    }

    /// Draws only the edges of what it would fill.
    pub fn hollow(self) -> Self {
        Self { hollow: true, ..self }
    }

    fn stroke(self, path: &str) -> String {
        let Self { colour, width, opacity, dashes, .. } = self;
        let pen = format!(
            r#"stroke="{colour}" stroke-width="{width:.1}" stroke-opacity="{opacity}" stroke-dasharray="{dashes}""#
        );
        format!(r#"<path d="{path}" fill="none" {pen} stroke-linecap="round" stroke-linejoin="round"/>"#)
    }

    fn fill(self, path: &str) -> String {
        if self.hollow {
            return self.stroke(path);
        }
        format!(r#"<path d="{path}" fill="{}" fill-opacity="{}"/>"#, self.colour, self.opacity)
    }
}

#[derive(Clone, Debug)]
pub enum Shape {
    /// Points in the order of x. The line breaks at those that the axes cannot show.
    Line(Vec<Point>),
    /// (x, low, high), in the order of x. It does not widen the axes.
    Band(Vec<[f64; 3]>),
    /// A horizontal line at this height.
    Level(f64),
    /// Intervals of x, shaded from the bottom to the top.
    Spans(Vec<[f64; 2]>),
    /// Dots as wide as the pen.
    Dots(Vec<Point>),
    /// Centres, with radii in pixels.
    Discs(Vec<(Point, f64)>),
    /// Closed outlines. One that runs the other way is a hole.
    Region(Vec<Vec<Point>>),
}

/// A mark with a label has an entry in the legend.
#[derive(Clone, Debug)]
pub struct Mark {
    pub shape: Shape,
    pub pen: Pen,
    pub label: Label,
    /// What its numbers are called, if it has no label.
    pub alias: Label,
}

impl Mark {
    pub fn new(shape: Shape, pen: Pen) -> Self {
        Self { shape, pen, label: Label::default(), alias: Label::default() }
    }

    /// As far as both `x` and `y` go.
    pub fn line(x: &[f64], y: &[f64], pen: Pen) -> Self {
        Self::new(Shape::Line(x.iter().zip(y).map(|(&x, &y)| [x, y]).collect()), pen)
    }

    pub fn named(self, label: impl Into<Label>) -> Self {
        Self { label: label.into(), ..self }
    }

    pub fn known_as(self, alias: impl Into<Label>) -> Self {
        Self { alias: alias.into(), ..self }
    }

    pub(super) fn magnify(&mut self, factor: f64) {
        match &mut self.shape {
            Shape::Dots(_) => self.pen.width *= factor,
            Shape::Discs(discs) => discs.iter_mut().for_each(|(_, radius)| *radius *= factor),
            _ => {}
        }
    }

    /// The corners of the box that the axes should hold, if any.
    pub(super) fn extent(&self, x: &Axis, y: &Axis) -> Option<[Point; 2]> {
        match &self.shape {
            Shape::Line(points) | Shape::Dots(points) => {
                points.iter().filter(|p| x.shows(p[0]) && y.shows(p[1])).map(|&point| [point, point]).reduce(hull)
            }
            _ => None,
        }
    }

    pub(super) fn is_visible(&self, x: &Axis, y: &Axis) -> bool {
        match &self.shape {
            Shape::Line(points) | Shape::Dots(points) => points.iter().any(|p| x.shows(p[0]) && y.shows(p[1])),
            Shape::Band(rows) => !rows.is_empty(),
            Shape::Level(height) => y.shows(*height),
            Shape::Spans(spans) => spans.iter().any(|span| x.shows(span[1])),
            Shape::Discs(discs) => !discs.is_empty(),
            Shape::Region(outlines) => !outlines.is_empty(),
        }
    }

    pub(super) fn svg(&self, frame: &Frame) -> String {
        let pen = self.pen;
        match &self.shape {
            Shape::Line(points) => {
                let pieces = points.split(|p| !(frame.axes[0].shows(p[0]) && frame.axes[1].shows(p[1])));
                let (lone, lines): (Vec<_>, Vec<_>) = pieces.partition(|piece| piece.len() == 1);
                let lines: String = lines.iter().map(|piece| frame.path(frame.thinned(piece))).collect();
                let lone = Pen::new(pen.colour)
                    .width(pen.width + 3.0)
                    .opacity(pen.opacity)
                    .stroke(&frame.dots(&lone.concat()));
                [pen.stroke(&lines), lone].into_iter().filter(|path| !path.contains(r#"d="""#)).collect()
            }
            Shape::Band(rows) => pen.fill(&frame.band(rows)),
            Shape::Level(height) => pen.stroke(&format!("M0 {:.1}H{:.1}", frame.down(*height), frame.x.length)),
            Shape::Spans(spans) => pen.fill(&frame.spans(spans)),
            Shape::Dots(points) => pen.stroke(&frame.dots(points)),
            Shape::Discs(discs) => pen.fill(&frame.discs(discs)),
            Shape::Region(outlines) => {
                pen.fill(&outlines.iter().map(|outline| frame.path(outline.iter().copied()) + "Z").collect::<String>())
            }
        }
    }

    /// The mark's sample in a legend: 24 pixels long, from `x` and centred on `y`.
    pub(super) fn swatch(&self, x: f64, y: f64) -> String {
        match self.shape {
            Shape::Line(_) | Shape::Level(_) => self.pen.stroke(&format!("M{x:.1} {y:.1}h24")),
            Shape::Dots(_) => self.pen.width(4.0).stroke(&format!("M{:.1} {y:.1}h.1", x + 18.0)),
            Shape::Discs(_) => self.pen.fill(&disc([x + 18.0, y], 5.0)),
            _ => self.pen.fill(&format!("M{x:.1} {:.1}h24v11h-24Z", y - 5.5)),
        }
    }
}

/// The smallest box around two boxes.
pub(super) fn hull([a, b]: [Point; 2], [c, d]: [Point; 2]) -> [Point; 2] {
    [[a[0].min(c[0]), a[1].min(c[1])], [b[0].max(d[0]), b[1].max(d[1])]]
}
