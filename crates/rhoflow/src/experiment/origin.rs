//! Where the settings were written, so that an error can point there and a path can start there.

use super::fault::Part;
use super::key::Key;
use crate::Error;
use crate::error::Place;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use toml::de::{DeTable, DeValue};
use toml::{Spanned, Table, Value};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Origin {
    path: PathBuf,
    text: Arc<str>,
    /// What was set afterwards, in order.
    assignments: Vec<Assignment>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Assignment {
    key: Key,
    value: String,
    /// What to call it in place of a file's name.
    source: String,
}

impl Origin {
    pub fn file(text: &str, path: &Path) -> Self {
        Self { path: path.to_owned(), text: text.replace("\r\n", "\n").into(), assignments: Vec::new() }
    }

    pub fn name(&self) -> &str {
        self.path.file_stem().and_then(|stem| stem.to_str()).unwrap_or("experiment")
    }

    pub fn parse(&self) -> Result<Table, Error> {
        self.text.parse().map_err(|error: toml::de::Error| {
            let span = error.span().unwrap_or_default();
            let line = self.text.lines().nth(self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count());
            let remedy = syntax_remedy(error.message(), line.unwrap_or_default());
            let place = place(self.path.display(), &self.text, span);
            Error::at(Some(place), format!("this is not valid TOML: {}", error.message()), remedy)
        })
    }

    pub fn assign(&mut self, key: &Key, value: &str, source: &str) {
        self.assignments.retain(|earlier| !earlier.key.starts_with(key));
        self.assignments.push(Assignment { key: key.clone(), value: value.into(), source: source.into() });
    }

    /// The file that `key` names. A path that was set afterwards may also start from the working directory.
    pub fn resolve(&self, key: &Key, written: &str) -> PathBuf {
        let path = PathBuf::from(written.replace('\\', std::path::MAIN_SEPARATOR_STR));
        let beside = self.path.parent().unwrap_or(Path::new("")).join(&path);
        let assigned = self.assignments.iter().any(|assignment| key.starts_with(&assignment.key));
        if assigned && !beside.exists() && path.exists() { path } else { beside }
    }

    /// Where `key` was written or, if it was not, the nearest table around it.
    pub fn locate(&self, key: &Key, part: &Part, table: &Table) -> Option<Place> {
        let string = key.find(table).and_then(Value::as_str);
        let assigned = |related: &dyn Fn(&Key) -> bool| {
            let assignment = self.assignments.iter().rfind(|assignment| related(&assignment.key))?;
            Some(assignment.locate(key, part, string))
        };
        let in_file = |exact: bool| {
            let root = DeTable::parse(&self.text).ok()?;
            let root = Spanned::new(root.span(), DeValue::Table(root.into_inner()));
            let (spans, found) = descend(&root, key, 0..0);
            let span = if found { narrow(spans, part, string, &self.text) } else { spans.0 };
            ((found || !exact) && span != (0..0)).then(|| place(self.path.display(), &self.text, span))
        };
        (assigned(&|set| key.starts_with(set)).or_else(|| in_file(true)))
            .or_else(|| assigned(&|set| set.starts_with(key)))
            .or_else(|| in_file(false))
    }
}

/// An absolute path by which a file will be read in the same way again. A link is followed, so that it may later be
/// removed, unless that would lose its extension, which tells the format: caches name their files by a hash.
pub fn lasting(path: &Path) -> PathBuf {
    let keeps_format = |target: &PathBuf| path.extension().is_none_or(|own| target.extension() == Some(own));
    let link = || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().filter(keeps_format).or_else(link).unwrap_or_else(|| path.to_owned())
}

impl Assignment {
    fn locate(&self, key: &Key, part: &Part, string: Option<&str>) -> Place {
        let name = self.key.to_string();
        let (text, start) = (format!("{name}={}", self.value), name.len() + 1);
        let inner = key.get(self.key.len()..).filter(|rest| !rest.is_empty()).and_then(|rest| {
            let ((name, value), _) = descend(&DeValue::parse(&self.value).ok()?, rest, 0..self.value.len());
            Some((start + name.start..start + name.end, start + value.start..start + value.end))
        });
        let span = narrow(inner.unwrap_or((0..name.len(), start..text.len())), part, string, &text);
        place(&self.source, &text, span)
    }
}

/// The bytes of a name, and of its value.
type Spans = (Range<usize>, Range<usize>);

/// Follows `path` from a value whose own name is at `name`, as far as it exists, and says whether that is to its end.
fn descend(value: &Spanned<DeValue>, path: &[String], name: Range<usize>) -> (Spans, bool) {
    let next = path.first().and_then(|part| match value.get_ref() {
        DeValue::Table(table) => {
            table.iter().find(|(name, _)| name.get_ref() == part).map(|(name, value)| (name.span(), value))
        }
        DeValue::Array(list) => list.get(part.parse::<usize>().ok()?).map(|value| (value.span(), value)),
        _ => None,
    });
    match next {
        Some((name, value)) => descend(value, &path[1..], name),
        None => ((name, value.span()), path.is_empty()),
    }
}

/// The bytes of `text` that `part` means. `string` is the value, if it is one.
fn narrow((name, value): Spans, part: &Part, string: Option<&str>, text: &str) -> Range<usize> {
    // A string with escapes is not found in its own spelling, and is marked whole.
    let offset = string.and_then(|string| text.get(value.clone())?.find(string));
    match (part, offset) {
        (Part::Name, _) => name,
        (Part::Within(span), Some(offset)) => value.start + offset + span.start..value.start + offset + span.end,
        _ => value,
    }
}

fn place(name: impl ToString, text: &str, span: Range<usize>) -> Place {
    let span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
    Place { name: name.to_string(), text: text.to_owned(), span }
}

fn syntax_remedy(message: &str, line: &str) -> &'static str {
    const NOT_PLAIN_TEXT: [char; 3] = ['\0', '\r', '\u{fffd}'];
    const CURLY_QUOTES: [char; 5] = ['“', '”', '‘', '’', '„'];
    const ODD_SPACES: [char; 5] = ['\u{a0}', '\u{202f}', '\u{200b}', '\u{feff}', '\u{3000}'];
    let decimal_comma = |&[x, comma, y]: &[u8; 3]| x.is_ascii_digit() && comma == b',' && y.is_ascii_digit();
    if line.contains(NOT_PLAIN_TEXT) {
        "save the file as UTF-8 text, with LF or CRLF line endings"
    } else if line.contains('\\') {
        "in double quotes a backslash starts an escape: write paths with `/`"
    } else if line.contains(CURLY_QUOTES) {
        "replace the curly quotes with straight ones"
    } else if line.contains(ODD_SPACES) {
        "this line holds a non-breaking or invisible space: retype it with plain spaces"
    } else if message.contains("duplicate") {
        "keep one of the two"
    } else if line.as_bytes().array_windows().any(decimal_comma) {
        "write numbers like 0.5 or 1000, with no comma"
    } else {
        "write `key = value`, with names and expressions in quotes, and numbers like 0.5 or 1e-3"
    }
}
