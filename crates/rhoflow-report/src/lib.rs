//! The report of a run: one HTML file that works offline, and its figures as SVG, PDF and PNG.
//!
//! Imports run one way: `page → figures → chart`. `chart` draws marks on axes and knows nothing of networks;
//! `figures` says what to draw for an outcome; `page` sets the figures among the words.

mod chart;
mod figures;
mod movie;
mod page;
pub mod study;
mod subject;

pub use chart::{Figure, Format, RenderError};
pub use movie::Movie;
pub use page::{About, Page, Report, StudyPage};
pub use subject::Subject;
