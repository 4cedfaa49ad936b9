//! Panels in rows, under one legend.

use super::frame::Frame;
use super::mark::hull;
use super::{Label, Panel, font};

const LEGEND_LINE: f64 = 20.0;
/// The room for a title above a frame, and for the x axis below it.
const ABOVE: f64 = 26.0;
const BELOW: f64 = 46.0;
/// The room between frames that share their y axis.
const BETWEEN: f64 = 16.0;

#[derive(Clone, Copy, Debug)]
pub struct PanelGrid {
    pub columns: usize,
    /// The width and height of each panel's frame.
    pub frame: [f64; 2],
    /// Whether the panels of a row have the same ranges, with the y axis labelled once.
    pub shared: bool,
}

impl PanelGrid {
    /// Panels with their own axes. Two of them fill the width of a page.
    pub fn separate(count: usize) -> Self {
        Self { columns: count.clamp(1, 2), frame: [380.0, 240.0], shared: false }
    }
}

#[derive(Clone, Debug)]
pub struct Figure {
    /// A file stem, distinct among the figures of a page.
    pub name: String,
    pub(crate) caption: Label,
    pub(crate) grid: PanelGrid,
    pub(crate) panels: Vec<Panel>,
}

impl Figure {
    pub(crate) fn new(name: &str, caption: impl Into<Label>, grid: PanelGrid, panels: Vec<Panel>) -> Option<Self> {
        (!panels.is_empty()).then(|| Self { name: name.into(), caption: caption.into(), grid, panels })
    }

    /// A figure of those `panels` that have a line to show, if any has.
    pub(crate) fn of_lines(
        name: &str,
        caption: impl Into<Label>,
        panels: impl IntoIterator<Item = Panel>,
    ) -> Option<Self> {
        let panels: Vec<_> = panels.into_iter().filter(Panel::has_lines).collect();
        Self::new(name, caption, PanelGrid::separate(panels.len()), panels)
    }

    /// The `<svg>` element, which begins with `head`.
    pub(crate) fn svg(&self, head: &str) -> String {
        self.drawn(head).0
    }

    /// The same, with its width and height.
    pub(crate) fn drawn(&self, head: &str) -> (String, [f64; 2]) {
        let PanelGrid { columns, frame: [frame_width, frame_height], shared } = self.grid;
        let rows: Vec<_> = self.panels.chunks(columns).map(|row| (row, self.frames(row))).collect();
        let frames = || rows.iter().flat_map(|(_, frames)| frames);
        let gutter = frames().map(Frame::gutter).fold(0.0, f64::max);
        let overhang = frames().map(Frame::overhang).fold(6.0, f64::max) + 2.0;
        let pitch = frame_width + if shared { BETWEEN.max(overhang + 4.0) } else { gutter + overhang + 10.0 };
        let width = gutter + (columns - 1) as f64 * pitch + frame_width + overhang;
        let (mut body, mut top) = self.legend(gutter, width);
        for (row, frames) in &rows {
            top += if row.iter().any(|panel| !panel.title.is_empty()) { ABOVE } else { 8.0 };
            for (column, (panel, frame)) in row.iter().zip(frames).enumerate() {
                let panel = panel.svg(frame, (column == 0 || !shared).then_some(gutter));
                body +=
                    &format!(r#"<g transform="translate({:.1} {top})">{panel}</g>"#, gutter + column as f64 * pitch);
            }
            top += frame_height + BELOW;
        }
        let size = format!(r#"width="{width:.0}" height="{top:.0}" viewBox="0 0 {width:.0} {top:.0}""#);
        let text = format!(r##"font-family="{}" font-size="{}" fill="#1a1a1a""##, font::FAMILY, font::SIZE);
        (
            format!(r#"<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {text}>{head}{body}</svg>"#),
            [width, top],
        )
    }

    pub(super) fn frames<'a>(&self, row: &'a [Panel]) -> Vec<Frame<'a>> {
        let extents: Vec<_> = row.iter().map(Panel::extent).collect();
        let common = extents.iter().flatten().copied().reduce(hull).filter(|_| self.grid.shared);
        row.iter().zip(extents).map(|(panel, extent)| panel.frame(common.or(extent), self.grid.frame)).collect()
    }

    /// The legend, in lines between `left` and `right`, and its height. It stands above the panels, clear of all data.
    fn legend(&self, left: f64, right: f64) -> (String, f64) {
        let mut listed = vec![];
        let (mut svg, mut x, mut bottom, mut latest) = (String::new(), right, 0.0, 0);
        let marks =
            self.panels.iter().enumerate().flat_map(|(index, panel)| panel.marks.iter().map(move |mark| (index, mark)));
        for (panel, entry) in marks {
            if entry.label.is_empty() || listed.contains(&&entry.label) {
                continue;
            }
            listed.push(&entry.label);
            let label = entry.label.fitted(right - left - 31.0);
            let width = 31.0 + label.width();
            // What a further panel adds starts a new line.
            if x + width > right || panel != latest {
                (x, bottom, latest) = (left, bottom + LEGEND_LINE, panel);
            }
            svg += &(entry.swatch(x + 1.0, bottom - 9.0) + &label.svg(x + 31.0, bottom - 4.5, "start"));
            x += width + 18.0;
        }
        (svg, bottom)
    }
}
