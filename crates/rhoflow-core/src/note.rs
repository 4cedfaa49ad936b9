//! What a result says beside its numbers. Code looks only at a note's kind; a stored note is its sentence.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Note {
    pub kind: NoteKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NoteKind {
    /// The result answers a slightly different question.
    Approximation,
    FailedCheck,
    Remark,
}

impl NoteKind {
    fn opening(self) -> &'static str {
        match self {
            Self::Approximation => "Approximation: ",
            Self::FailedCheck => "A check of this run failed: ",
            Self::Remark => "",
        }
    }

    pub fn note(self, text: impl Into<String>) -> Note {
        Note { kind: self, text: text.into() }
    }
}

impl std::fmt::Display for Note {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}{}", self.kind.opening(), self.text)
    }
}

impl From<Note> for String {
    fn from(note: Note) -> Self {
        note.to_string()
    }
}

impl From<String> for Note {
    fn from(sentence: String) -> Self {
        let read = |kind: NoteKind| Some(kind.note(sentence.strip_prefix(kind.opening())?));
        read(NoteKind::Approximation).or_else(|| read(NoteKind::FailedCheck)).unwrap_or(NoteKind::Remark.note(sentence))
    }
}
