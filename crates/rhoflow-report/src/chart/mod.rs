//! Marks on axes, laid out as figures and written as SVG. Lengths are CSS pixels, 96 to the inch.

mod axis;
pub(crate) mod colour;
mod export;
mod figure;
mod font;
mod frame;
mod label;
mod mark;
mod numbers;
mod panel;
mod point;

pub(crate) use axis::Axis;
pub(crate) use export::raster;
pub use export::{Format, RenderError};
pub use figure::Figure;
pub(crate) use figure::PanelGrid;
pub(crate) use font::font_faces;
pub(crate) use label::{Label, escape};
pub(crate) use mark::{Mark, Pen, Shape};
pub(crate) use panel::Panel;
pub(crate) use point::Point;
