//! A part of the page.

use crate::chart::{Figure, Label};

/// The figures under one heading of the page.
pub struct Section {
    pub heading: &'static str,
    pub figures: Vec<Figure>,
    /// What a slider steps through, each with its time.
    pub slides: Vec<(Label, Figure)>,
}

impl Section {
    /// Of those figures that have something to show.
    pub(super) fn of(heading: &'static str, figures: impl IntoIterator<Item = Option<Figure>>) -> Self {
        Self { heading, figures: figures.into_iter().flatten().collect(), slides: vec![] }
    }
}
