//! Marks on axes, laid out as figures and written as SVG. Lengths are CSS pixels, 96 to the inch.

mod axis;
mod export;
mod figure;
mod font;
mod frame;
mod label;
mod mark;
mod panel;

pub(crate) use axis::Axis;
pub use export::{Format, RenderError};
pub use figure::Figure;
pub(crate) use figure::PanelGrid;
pub(crate) use font::font_faces;
pub(crate) use label::{Label, escape};
pub(crate) use mark::{Mark, Pen, Point, Shape};
pub(crate) use panel::Panel;

/// Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
pub(crate) mod colour {
    pub const BLUE: &str = "#0072b2";
    pub const VERMILION: &str = "#d55e00";
    pub const GREEN: &str = "#009e73";
    pub const PURPLE: &str = "#cc79a7";
    pub const ORANGE: &str = "#e69f00";
    pub const SKY: &str = "#56b4e9";
    pub const BLACK: &str = "#1a1a1a";
    pub const GREY: &str = "#8c8c8c";
    pub const CYCLE: [&str; 8] = [BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK, GREY];
}
