//! One pair of axes, with its marks.

use super::axis::Tick;
use super::frame::Frame;
use super::mark::{Shape, hull};
use super::{Axis, Label, Mark, Point};

/// The least distance between a tick's label and the edge of the panel.
const PAD: f64 = 7.0;

#[derive(Clone, Debug)]
pub struct Panel {
    pub title: Label,
    /// A few words in the top left corner.
    pub remark: Label,
    pub x: Axis,
    pub y: Axis,
    pub marks: Vec<Mark>,
}

impl Panel {
    /// Marks that the axes cannot show are left out.
    pub fn new(x: Axis, y: Axis, marks: impl IntoIterator<Item = Mark>) -> Self {
        let marks = marks.into_iter().filter(|mark| mark.is_visible(&x, &y)).collect();
        Self { title: Label::default(), remark: Label::default(), x, y, marks }
    }

    pub fn titled(self, title: impl Into<Label>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// With dots and discs that are `factor` times as wide, to suit a larger frame.
    pub fn magnified(mut self, factor: f64) -> Self {
        self.marks.iter_mut().for_each(|mark| mark.magnify(factor));
        self
    }

    pub fn has_lines(&self) -> bool {
        self.marks.iter().any(|mark| matches!(mark.shape, Shape::Line(_)))
    }

    /// The corners of the box around the data.
    pub fn extent(&self) -> Option<[Point; 2]> {
        let boxes = self.marks.iter().filter_map(|mark| mark.extent(&self.x, &self.y));
        let [low, high] = boxes.reduce(hull)?;
        let levels = self.marks.iter().filter_map(|mark| match mark.shape {
            Shape::Level(height) => Some([[low[0], height]; 2]),
            _ => None,
        });
        Some(levels.fold([low, high], hull))
    }

    pub(super) fn frame(&self, extent: Option<[Point; 2]>, [width, height]: [f64; 2]) -> Frame<'_> {
        let along = |index: usize| extent.map(|corners| corners.map(|corner| corner[index]));
        Frame { axes: [&self.x, &self.y], x: self.x.scale(along(0), width), y: self.y.scale(along(1), height) }
    }

    /// A line across the frame at each value that the x axis marks, with its name where there is room.
    fn marked_values(&self, frame: &Frame) -> String {
        let (mut svg, mut taken) = (String::new(), f64::NEG_INFINITY);
        for (value, name) in self.x.marked.iter().filter(|(value, _)| self.x.shows(*value)) {
            let (x, height) = (frame.x.pixel(*value), frame.y.length);
            if !(0.0..=frame.x.length + 0.5).contains(&x) {
                continue;
            }
            svg += &format!(r##"<path d="M{x:.1} 0V{height:.1}" stroke="#8c8c8c" stroke-dasharray="3 3"/>"##);
            let left = if x + name.width() + PAD < frame.x.length { x + 4.0 } else { x - 4.0 - name.width() };
            if left > taken {
                svg += &name.svg(left, 15.0, "start");
                taken = left + name.width();
            }
        }
        svg
    }

    /// The panel, with the top left corner of its frame at the origin. The y axis is labelled if it has a `gutter`.
    pub(super) fn svg(&self, frame: &Frame, gutter: Option<f64>) -> String {
        let (width, height) = (frame.x.length, frame.y.length);
        let marks: String = self.marks.iter().map(|mark| mark.svg(frame)).collect();
        let mut svg = format!(r#"<svg width="{width:.1}" height="{height:.1}">{marks}</svg>"#);
        svg += &self.marked_values(frame);
        let mut lines = format!("M0 0H{width:.1}V{height:.1}H0Z");
        let length = |tick: &Tick| if tick.label.is_some() { 4.0 } else { 2.2 };
        for tick in frame.x_ticks() {
            lines += &format!("M{:.1} {height:.1}v{}", tick.pixel, length(&tick));
            svg.extend(tick.label.map(|label| label.svg(tick.pixel, height + 19.0, "middle")));
        }
        for tick in frame.y_ticks() {
            let y = height - tick.pixel;
            lines += &format!("M0 {y:.1}h-{}", length(&tick));
            svg.extend(tick.label.filter(|_| gutter.is_some()).map(|label| label.svg(-PAD, y + 5.0, "end")));
        }
        svg += &format!(r##"<path d="{lines}" fill="none" stroke="#444" stroke-width=".8"/>"##);
        svg += &self.x.label.fitted(width).svg(width / 2.0, height + 37.0, "middle");
        if let Some(gutter) = gutter {
            let label = self.y.label.fitted(height + 30.0).svg(-height / 2.0, 15.0 - gutter, "middle");
            svg += &format!(r#"<g transform="rotate(-90)">{label}</g>"#);
        }
        let words =
            [(self.title.fitted(width), width / 2.0, -PAD, "middle"), (self.remark.clone(), 5.0, 15.0, "start")];
        svg.extend(
            words.iter().filter(|words| !words.0.is_empty()).map(|(label, x, y, anchor)| label.svg(*x, *y, anchor)),
        );
        svg
    }
}

fn widest(ticks: &[Tick]) -> f64 {
    ticks.iter().flat_map(|tick| &tick.label).map(Label::width).fold(0.0, f64::max)
}

impl Frame<'_> {
    /// Spaced so that their labels do not touch.
    fn x_ticks(&self) -> Vec<Tick> {
        let spacing = (self.x.length / 6.0).max(42.0);
        let mut ticks = self.x.ticks(spacing.max(1.35 * (widest(&self.x.ticks(spacing)) + 2.0 * PAD)));
        // A short axis has few ticks to choose from, so a label that still has no room is left out.
        let mut taken = f64::NEG_INFINITY;
        for Tick { pixel, label } in &mut ticks {
            label.take_if(|label| *pixel - 0.5 * label.width() < taken);
            taken = label.as_ref().map_or(taken, |label| *pixel + 0.5 * label.width() + PAD);
        }
        ticks
    }

    fn y_ticks(&self) -> Vec<Tick> {
        self.y.ticks((self.y.length / 6.0).max(36.0))
    }

    /// The room that the y axis's labels need, left of the frame.
    pub(super) fn gutter(&self) -> f64 {
        widest(&self.y_ticks()) + PAD + 25.0
    }

    /// How far the x axis's labels reach beyond the frame's right edge.
    pub(super) fn overhang(&self) -> f64 {
        let reach = |tick: Tick| Some(tick.pixel + tick.label?.width() / 2.0 - self.x.length);
        self.x_ticks().into_iter().filter_map(reach).fold(0.0, f64::max)
    }
}
