//! Reads CSV and TSV in one pass, straight into numbers.

use super::text_format::TextFormat;
use super::{Column, Naming, Table, cell, sparse};
use crate::arrays::{Flaw, fits, flaw, unopened};
use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::{BufRead, BufReader, Read};

/// The format is told from this many lines, or this many bytes if they are fewer.
const HEAD: (usize, u64) = (200, 2_000_000);

/// `size` is at most the length of the text, which may be compressed.
pub fn read(source: impl Read, size: u64) -> Result<Table, Flaw> {
    let mut source = BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source));
    let head = head(&mut source)?;
    if sparse::is_sparse(&head) {
        return sparse::read(head.chain(source));
    }
    let format = TextFormat::of(&head);
    let lines = head.iter().filter(|&&byte| byte == b'\n').count();
    fits(8.0 * (format.width * lines) as f64 * size as f64 / head.len() as f64)?;
    let mut reader = format.dialect.reader(head.chain(source).chain(&b"\n"[..]));
    let (mut rows, mut record) = (Rows::new(&format), ByteRecord::new());
    let (mut above, mut empty, mut comments) = (format.titles + usize::from(format.header.is_some()), 0, 0);
    while reader.read_byte_record(&mut record).map_err(|error| unopened(error.into()))? {
        let line = (reader.position().line() - 1).max(reader.position().record());
        format.dialect.unpad(&mut record);
        if record.iter().all(|bytes| !bytes.first().is_some_and(u8::is_ascii_digit) && cell::text(bytes).is_empty()) {
            empty += usize::from(record.len() > 1);
        } else if above > 0 {
            above -= 1;
        } else if format.dialect.opens_comment(&record[0]) {
            comments += 1;
        } else {
            rows.push(&record, line)?;
        }
    }
    let mut table = rows.finish()?;
    let notes = [
        (format.titles, "above the table, taken for a title"),
        (empty, "of empty cells, passed over"),
        (comments, "of comment, passed over"),
    ];
    table
        .notes
        .extend(notes.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("lines {what}: {count}")));
    Ok(table)
}

fn head(source: &mut impl BufRead) -> Result<Vec<u8>, Flaw> {
    let mut head = Vec::new();
    for line in 0..HEAD.0 {
        // However long they are, a few whole lines are needed.
        if line < 4 || (head.len() as u64) < HEAD.1 {
            source.take(8 * HEAD.1).read_until(b'\n', &mut head).map_err(unopened)?;
        }
        if head.last() != Some(&b'\n') {
            break;
        }
    }
    if head.contains(&0) {
        let remedy = "save it uncompressed as CSV in UTF-8, or name it .parquet or .npz if it is one of those";
        return Err(flaw("is not a text file", remedy));
    }
    Ok(head)
}

/// The table so far.
struct Rows {
    table: Table,
    delimiter: u8,
    /// For each column: its use of the point, and of the comma.
    marks: Vec<[Mark; 2]>,
}

#[derive(Clone, Default)]
struct Mark {
    /// The first number with this mark, and its row.
    first: Option<(String, usize)>,
    /// Some number shows that it is a decimal mark, as 0,5 does and 1,234 does not.
    decimal: bool,
}

impl Rows {
    fn new(format: &TextFormat) -> Self {
        let column = |index: usize| match format.header.as_ref().map(|names| names[index].as_str()) {
            None => Column::new(index + 1),
            Some(name) => {
                // `numpy.savetxt` writes its header as a comment.
                let name = name.strip_prefix("# ").filter(|_| index == 0).unwrap_or(name);
                let leading = format.header.iter().flatten().take(index).all(|name| Column::is_unnamed(name));
                let mut column =
                    if name.is_empty() { Column::new(format!("Unnamed: {index}")) } else { Column::new(name) };
                column.is_index = leading && Column::is_unnamed(name);
                column
            }
        };
        let naming = if format.header.is_some() { Naming::Header } else { Naming::Places };
        let (columns, doubt) = ((0..format.width).map(column).collect(), format.doubtful.as_deref().map(header_or_row));
        let table = Table { columns, naming, loose_header: format.loose_header, doubt, ..Table::default() };
        Self { table, delimiter: format.dialect.delimiter, marks: vec![Default::default(); format.width] }
    }

    fn push(&mut self, record: &ByteRecord, line: u64) -> Result<(), Flaw> {
        let (row, width) = (self.table.lines.len(), self.table.columns.len());
        self.table.lines.push(line);
        // The size of a compressed file does not tell how far the table will grow.
        if row.is_power_of_two() {
            fits(8.0 * (row * width) as f64)?;
        }
        if record.len() < width || (width..record.len()).any(|extra| !cell::text(&record[extra]).is_empty()) {
            return Err(self.ragged(row, record.len()));
        }
        for ((bytes, column), marks) in record.iter().zip(&mut self.table.columns).zip(&mut self.marks) {
            let value = match cell::number(bytes) {
                Some(number) => {
                    if let Some(&mark) = bytes.iter().find(|byte| matches!(byte, b'.' | b',')) {
                        marks[usize::from(mark == b',')].meet(bytes, row);
                    }
                    column.admit(row, number)
                }
                None if swallows_rows(bytes, self.delimiter, width) => {
                    let message =
                        format!("has a quote that is not closed in row {}, column `{}`", row + 1, column.name);
                    return Err(flaw(message, "close it, or remove it"));
                }
                None => column.admit_word(row, &cell::text(bytes)),
            };
            self.table.values.push(value);
        }
        Ok(())
    }

    fn ragged(&self, row: usize, cells: usize) -> Flaw {
        let (table, width) = (&self.table, self.table.columns.len());
        let place = table.place(row, cells.min(width - 1));
        let what = if cells < width { "has no cell in" } else { "has cells beyond" };
        let delimiter = char::from(self.delimiter);
        let remedy =
            format!("give the header and every row as many cells, parted by {delimiter:?}; remove other lines");
        flaw(format!("{what} {place}: the table has {width} columns, and this line has {cells}"), remedy)
    }

    fn finish(self) -> Result<Table, Flaw> {
        let Self { mut table, delimiter, marks } = self;
        if table.lines.is_empty() {
            return Err(flaw("has no rows of numbers", "give a line for each sample, with commas, semicolons or tabs"));
        }
        let occurs = [0, 1].map(|kind| marks.iter().any(|marks| marks[kind].first.is_some()));
        let usual = [true, delimiter == b';' || marks.iter().any(|[_, comma]| comma.decimal)];
        for (index, marks) in marks.iter().enumerate() {
            let doubtful = |&kind: &usize| match marks[kind].decimal {
                true => marks[1 - kind].first.is_some() && marks[1 - kind].decimal && kind == 1,
                false => occurs[1 - kind] || !usual[kind],
            };
            if let Some((text, row)) = (0..2).filter(doubtful).find_map(|kind| marks[kind].first.as_ref()) {
                let message = format!("has the ambiguous number `{text}` in {}", table.place(*row, index));
                let remedy = "write all numbers with a decimal point, and with no thousands separators";
                table.columns[index].flaw = Some(flaw(message, remedy));
            }
        }
        let rows = table.rows();
        for column in
            table.columns.iter_mut().filter(|it| table.naming == Naming::Places || Column::is_unnamed(&it.name))
        {
            column.is_index |= column.words().take_while(|(_, word)| word.is_empty()).count() == rows;
        }
        Ok(table)
    }
}

impl Mark {
    #[inline]
    fn meet(&mut self, bytes: &[u8], row: usize) {
        if !self.decimal {
            let text = cell::text(bytes);
            self.decimal = !cell::may_be_grouped(&text);
            self.first.get_or_insert((text, row));
        }
    }
}

fn header_or_row(line: &str) -> Flaw {
    let shown: String = line.chars().take(60).collect();
    let remedy = "if it is a header, name the columns with words, or save the table without it (`header=False` in \
                  pandas); if it is data, write one of its numbers with decimals, or put a header above it";
    flaw(format!("begins with `{shown}`, which is ambiguous: it may be a header, or the first row"), remedy)
}

/// Whether a quoted cell runs over a line that looks like a row of the table.
fn swallows_rows(bytes: &[u8], delimiter: u8, width: usize) -> bool {
    bytes.split(|&byte| byte == b'\n').skip(1).any(|line| {
        let cells = || line.split(|&byte| byte == delimiter);
        cells().count() >= width && cells().any(|bytes| cell::number(bytes).is_some())
    })
}
