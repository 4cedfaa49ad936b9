//! Tells from the first lines of a text table what parts its cells, and where its header and its rows begin.

use super::cell;
use super::sample::{Line, Numerals, Sample, filled, is_number};
use csv::{ByteRecord, ReaderBuilder, Terminator};
use std::io::Read;

/// Where two fit equally well, the earlier is taken.
const DELIMITERS: [u8; 5] = *b",;\t| ";
/// What `numpy.savetxt` may be told to put before its header.
pub const COMMENT_MARKS: [char; 4] = ['#', '%', '/', '!'];

#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: u8,
    terminator: u8,
    /// Columns are aligned by runs of spaces, so no cell is empty.
    padded: bool,
    /// A tab counts as a space.
    has_tabs: bool,
}

pub struct TextFormat {
    pub dialect: Dialect,
    /// How many lines that are not blank stand above the header, or above the rows if there is none.
    pub titles: usize,
    pub header: Option<Vec<String>>,
    /// The header is free text, whose names are not parted as the cells are.
    pub loose_header: bool,
    /// The first row, if it may as well be a header.
    pub doubtful: Option<String>,
    pub width: usize,
}

impl Dialect {
    /// The CR of a CRLF stays in the last cell, as a space would, so that the reader counts lines rightly.
    pub fn reader(self, source: impl Read) -> csv::Reader<impl Read> {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(self.delimiter).terminator(Terminator::Any(self.terminator)).buffer_capacity(1 << 16);
        builder.has_headers(false).flexible(true).from_reader(Untabbed(source, self.has_tabs))
    }

    pub fn unpad(self, record: &mut ByteRecord) {
        if self.padded {
            *record = record.iter().filter(|bytes| !bytes.trim_ascii().is_empty()).collect();
        }
    }

    /// Whether the line with this first cell starts with `# `. A cell such as `#N/A` or `#12` makes no comment.
    pub fn opens_comment(self, first: &[u8]) -> bool {
        first.starts_with(b"# ") || (first == b"#" && self.delimiter == b' ')
    }

    fn lines(self, head: &[u8]) -> Vec<Line> {
        let lines = self.reader(head).into_byte_records().flatten().map(|mut record| {
            self.unpad(&mut record);
            let mut cells: Line = record.iter().map(cell::text).collect();
            cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
            cells
        });
        lines.filter(|line| !line.is_empty()).collect()
    }

    fn of(head: &[u8]) -> Self {
        let terminator = if head.contains(&b'\r') && !head.contains(&b'\n') { b'\r' } else { b'\n' };
        let present = DELIMITERS.into_iter().filter(|delimiter| *delimiter == b',' || head.contains(delimiter));
        let dialects = present.map(|delimiter| Self { delimiter, terminator, padded: false, has_tabs: false });
        let score = |dialect: Self| {
            let mut lines = dialect.lines(head);
            lines.retain(|line| !dialect.opens_comment(line[0].as_bytes()));
            fit(&lines)
        };
        let scored = dialects.map(|dialect| (score(dialect), dialect));
        let (_, dialect) = scored.rev().max_by(|a, b| a.0.total_cmp(&b.0)).expect("the comma is always tried");
        let dialect = Self { padded: dialect.delimiter == b' ' && is_padded(&dialect.lines(head)), ..dialect };
        let aligned = Self { delimiter: b' ', terminator, padded: true, has_tabs: true };
        let is_aligned = head.contains(&b'\t') && dialect.delimiter.is_ascii_whitespace() && aligned.is_even(head);
        if is_aligned && (!dialect.is_even(head) || score(aligned) > score(dialect)) { aligned } else { dialect }
    }

    /// Whether all lines of mostly numbers have as many cells.
    fn is_even(self, head: &[u8]) -> bool {
        let lines = self.lines(head);
        let mut lengths = lines.iter().filter(|line| is_mostly_numbers(line)).map(Vec::len);
        lengths.next().is_some_and(|first| lengths.all(|length| length == first))
    }

    fn text(self, line: &Line) -> String {
        line.join(&char::from(self.delimiter).to_string())
    }
}

/// A source whose tabs are spaces, if the flag says so.
struct Untabbed<R>(R, bool);

impl<R: Read> Read for Untabbed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.0.read(buffer)?;
        if self.1 {
            buffer[..count].iter_mut().filter(|byte| **byte == b'\t').for_each(|byte| *byte = b' ');
        }
        Ok(count)
    }
}

impl TextFormat {
    pub fn of(head: &[u8]) -> Self {
        let dialect = Dialect::of(head);
        let lines = dialect.lines(head);
        let is_comment = |line: &Line| dialect.opens_comment(line[0].as_bytes());
        let sample = Sample::new(&Vec::from_iter(lines.iter().filter(|line| !is_comment(line))));
        let first_row = lines.iter().position(|line| !is_comment(line) && sample.is_row(line));
        let above = &lines[..first_row.unwrap_or(lines.len())];
        let cells = |index: usize| (index, above[index].clone());
        let worded = |(index, line): (usize, &Line)| Some((index, names(&dialect.text(line), sample.width)?));
        // A header that does not fit the rows must be met as a fault, and not passed over as a title.
        let misfit = above.last().filter(|line| !is_comment(line) && filled(line).count() > 1);
        let found = (above.iter().position(|line| !is_comment(line) && sample.spans(line)).map(cells))
            .or_else(|| above.iter().enumerate().rev().find_map(worded))
            .or_else(|| above.iter().position(|line| sample.spans(line)).map(cells))
            .or_else(|| misfit.map(|_| cells(above.len() - 1)));
        let loose_header = found.as_ref().is_some_and(|(index, _)| !sample.spans(&above[*index]));
        let doubtful =
            lines.get(above.len()).filter(|line| found.is_none() && sample.numerals(line) == Numerals::Either);
        let (titles, header) = found.map_or((above.len(), None), |(index, names)| (index, Some(names)));
        let width = header.as_ref().map_or(sample.width, Vec::len);
        Self { dialect, titles, header, loose_header, doubtful: doubtful.map(|line| dialect.text(line)), width }
    }
}

/// The share of the text that lies in numbers, with the delimiter after each. A wrong delimiter leaves numbers glued
/// together, or cuts them at their decimal commas and glues the halves.
fn fit(lines: &[Line]) -> f64 {
    let length = |cell: &str| cell.len() as f64 + 1.0;
    let cells = || lines.iter().flat_map(filled);
    let glued = lines.iter().all(|line| line.len() == 1);
    let share =
        cells().filter(|cell| is_number(cell)).map(length).sum::<f64>() / cells().map(length).fold(1e-9, |a, b| a + b);
    // Without any number, only lines that are all as wide tell a delimiter.
    let is_even = lines.iter().all(|line| line.len() == lines[0].len());
    if glued { 0.5 * share } else { share.max(1e-6 * f64::from(is_even)) }
}

fn is_mostly_numbers(line: &Line) -> bool {
    !line[0].starts_with(COMMENT_MARKS)
        && 2 * filled(line).filter(|cell| is_number(cell)).count() >= filled(line).count()
}

/// Whether the empty cells between spaces are padding. A missing value would leave its row with fewer cells.
fn is_padded(lines: &[Line]) -> bool {
    let rows = || lines.iter().filter(|line| is_mostly_numbers(line));
    let gaps = |line: &Line| Vec::from_iter(line.iter().map(String::is_empty));
    let has_gaps = rows().any(|row| gaps(row).contains(&true));
    let equally_filled = rows().zip(rows().skip(1)).all(|(a, b)| filled(a).count() == filled(b).count());
    // Gaps that run through every line are empty columns, and are read as those.
    let are_columns = lines.iter().all(|line| gaps(line) == gaps(&lines[0]));
    has_gaps && equally_filled && !are_columns
}

/// A name for each column, if some delimiter finds as many in a line: `numpy.savetxt` writes its header as it is given.
fn names(text: &str, width: usize) -> Option<Vec<String>> {
    let words = text.trim_start_matches(COMMENT_MARKS);
    // Two bare words may be the name of one column with decimal commas.
    let may_be_one_name = width == 2 && words == text;
    let split = |delimiter: u8| {
        let names = words.split(char::from(delimiter)).map(|name| cell::text(name.as_bytes()));
        Vec::from_iter(names.filter(|name| !name.is_empty()))
    };
    let mut delimiters = DELIMITERS.into_iter().filter(|&delimiter| !(may_be_one_name && delimiter == b' '));
    let delimiter = delimiters.find(|delimiter| words.as_bytes().contains(delimiter)).unwrap_or(b',');
    Some(split(delimiter)).filter(|names| names.len() == width)
}
