//! What can go wrong, and how it is shown.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::ops::Range;
use std::path::Path;
use std::{fmt, io};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user can mend it.
    #[error("{0}")]
    Input(Box<Complaint>),
    /// The system failed, as with a full disk.
    #[error("error: cannot {action}: {source}")]
    System { action: String, source: io::Error },
}

/// Bad input: what is wrong, what to do, and where.
#[derive(Debug)]
pub struct Complaint {
    pub message: String,
    pub remedy: String,
    place: Option<Place>,
}

/// Some bytes of a named text.
#[derive(Debug)]
pub(crate) struct Place {
    pub name: String,
    pub text: String,
    pub span: Range<usize>,
}

impl Error {
    pub(crate) fn input(message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::at(None, message, remedy)
    }

    pub(crate) fn at(place: Option<Place>, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Input(Box::new(Complaint { message: message.into(), remedy: remedy.into(), place }))
    }

    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::System { action: format!("write {}", path.display()), source }
    }

    /// Whether a write failed because this user may not write there, or nobody may.
    pub(crate) fn is_read_only(&self) -> bool {
        use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
        matches!(self, Self::System { source, .. } if matches!(source.kind(), PermissionDenied | ReadOnlyFilesystem))
    }

    /// Ends work that has nothing yet to show for itself, if it is asked to stop.
    pub(crate) fn unless_stopped(monitor: &dyn rhoflow_core::Monitor) -> Result<(), Self> {
        if monitor.cancelled() {
            Err(Self::input("stopped before the work began", "give the command again"))
        } else {
            Ok(())
        }
    }

    /// The message, with colours for a terminal.
    pub fn styled(&self) -> String {
        match self {
            Self::Input(complaint) => complaint.render(Renderer::styled()),
            Self::System { .. } => self.to_string(),
        }
    }
}

impl Complaint {
    fn render(&self, renderer: Renderer) -> String {
        let snippet = self.place.iter().map(|Place { name, text, span }| {
            Snippet::source(text).path(name).annotation(AnnotationKind::Primary.span(span.clone()))
        });
        let title = Level::ERROR.primary_title(&self.message);
        renderer.render(&[title.elements(snippet).element(Level::HELP.message(&self.remedy))])
    }
}

impl fmt::Display for Complaint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.render(Renderer::plain()))
    }
}

/// The one of `known` that `word` may be a slip for.
pub(crate) fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.to_lowercase().chars().take(64).collect();
    let close = |&(distance, known): &(usize, &str)| {
        2 * distance <= word.chars().count()
            || (known.len().min(word.len()) >= 3 && (word.contains(known) || known.contains(&word)))
    };
    let distances = known.into_iter().map(|known| (strsim::damerau_levenshtein(&word, known), known));
    distances.filter(close).min_by_key(|&(distance, _)| distance).map(|(_, known)| known)
}

/// The remedy for a `word` that is not one of `known`.
pub(crate) fn suggest(word: &str, known: &[&str]) -> String {
    const SHOWN: usize = 30;
    let more = if known.len() > SHOWN { ", …" } else { "" };
    let choices = format!("the choices are: {}{more}", known[..known.len().min(SHOWN)].join(", "));
    match nearest(word, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`? ({choices})"),
        None => choices,
    }
}
