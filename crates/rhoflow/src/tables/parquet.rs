//! Reads Parquet, a few columns at a time.

use super::{Column, Naming, Table, arrow};
use crate::arrays::{Flaw, fits, flaw};
use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result as Read};
use parquet::file::metadata::FileMetaData;
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;
use std::fs::File;
use std::ops::Range;

/// As many columns as fill a cache line of a row.
const TOGETHER: usize = 8;

pub fn read(file: File) -> Result<Table, Flaw> {
    let unread = |error: ParquetError| {
        flaw(format!("cannot be read as Parquet: {error}"), "save it again, with snappy, zstd, gzip or no compression")
    };
    let reader = SerializedFileReader::new(file).map_err(unread)?;
    let about = reader.metadata().file_metadata();
    let counts: Vec<usize> = reader.metadata().row_groups().iter().map(|group| group.num_rows() as usize).collect();
    let mut columns = columns(about).map_err(unread)?;
    let (width, cells) = (columns.len(), counts.iter().map(|&rows| rows as f64).sum::<f64>() * columns.len() as f64);
    if cells == 0.0 {
        return Err(flaw("has no rows", "give a row for each sample"));
    }
    fits(8.0 * cells)?;
    let (mut values, mut start) = (vec![0.0; cells as usize], 0);
    for (index, count) in counts.into_iter().enumerate() {
        let (group, rows) = (reader.get_row_group(index).map_err(unread)?, start..start + count);
        for first in (0..width).step_by(TOGETHER) {
            let read = |index: usize| numbers(&*group, index, &mut columns[index], rows.clone());
            let block: Vec<Vec<f64>> = (first..width).take(TOGETHER).map(read).collect::<Read<_>>().map_err(unread)?;
            for (row, cells) in values[start * width..].chunks_mut(width).take(count).enumerate() {
                cells[first..].iter_mut().zip(&block).for_each(|(cell, numbers)| *cell = numbers[row]);
            }
        }
        start = rows.end;
    }
    Ok(Table { columns, values, naming: Naming::Header, ..Table::default() })
}

fn columns(about: &FileMetaData) -> Read<Vec<Column>> {
    let (leaves, indices) = (about.schema_descr().columns(), pandas_indices(about));
    let plain = match metadata(about, "ARROW:schema") {
        Some(schema) => arrow::plain_columns(schema, leaves.len()),
        None => Some(vec![true; leaves.len()]),
    };
    let plain = plain.ok_or_else(|| ParquetError::General("its Arrow schema does not fit its columns".into()))?;
    Ok(leaves.iter().zip(plain).map(|(leaf, plain)| column(leaf, plain, &indices)).collect())
}

fn metadata<'a>(about: &'a FileMetaData, key: &str) -> Option<&'a str> {
    about.key_value_metadata()?.iter().find(|entry| entry.key == key)?.value.as_deref()
}

/// The columns in which pandas stored a frame's index.
fn pandas_indices(about: &FileMetaData) -> Vec<serde_json::Value> {
    let json = metadata(about, "pandas").and_then(|text| serde_json::from_str::<serde_json::Value>(text).ok());
    json.and_then(|json| json["index_columns"].as_array().cloned()).unwrap_or_default()
}

fn column(leaf: &ColumnDescriptor, plain_in_arrow: bool, indices: &[serde_json::Value]) -> Column {
    use ConvertedType::*;
    let mut column = Column::new(leaf.path().string().trim());
    column.is_index = Column::is_unnamed(&column.name) || indices.iter().any(|index| index == leaf.name());
    // Dates and decimals are stored as integers, which are not their values.
    let plain = matches!(
        leaf.logical_type_ref(),
        None | Some(LogicalType::Integer(_) | LogicalType::String | LogicalType::Enum)
    ) && matches!(
        leaf.converted_type(),
        NONE | UTF8 | ENUM | INT_8 | INT_16 | INT_32 | INT_64 | UINT_8 | UINT_16 | UINT_32 | UINT_64
    ) && !matches!(leaf.physical_type(), Type::INT96 | Type::FIXED_LEN_BYTE_ARRAY);
    if !(plain && plain_in_arrow) || leaf.max_rep_level() > 0 {
        let message = format!("has column `{}` of a type that is not a plain number, a boolean or text", column.name);
        let remedy = "cast it to 32- or 64-bit floats, a duration or a date in one unit for all files, such as \
                      seconds; or leave it out of `data.columns`";
        column.flaw = Some(flaw(message, remedy));
    }
    column
}

/// One column's values in one group of `rows`.
fn numbers(group: &dyn RowGroupReader, index: usize, column: &mut Column, rows: Range<usize>) -> Read<Vec<f64>> {
    if column.flaw.is_some() {
        return Ok(vec![0.0; rows.len()]);
    }
    let leaf = group.metadata().column(index).column_descr();
    let unsigned = matches!(leaf.converted_type(), ConvertedType::UINT_32 | ConvertedType::UINT_64);
    let chunk = Chunk { column, rows, present: leaf.max_def_level() };
    match group.get_column_reader(index)? {
        ColumnReader::DoubleColumnReader(reader) => chunk.read(reader, |&x| Ok(x)),
        ColumnReader::FloatColumnReader(reader) => chunk.read(reader, |&x| Ok(x.into())),
        ColumnReader::Int32ColumnReader(reader) if unsigned => chunk.read(reader, |&x| Ok(x.cast_unsigned().into())),
        ColumnReader::Int64ColumnReader(reader) if unsigned => chunk.read(reader, |&x| Ok(x.cast_unsigned() as f64)),
        ColumnReader::Int32ColumnReader(reader) => chunk.read(reader, |&x| Ok(x.into())),
        ColumnReader::Int64ColumnReader(reader) => chunk.read(reader, |&x| Ok(x as f64)),
        ColumnReader::BoolColumnReader(reader) => chunk.read(reader, |&x| Err(if x { "True" } else { "False" })),
        ColumnReader::ByteArrayColumnReader(reader) => chunk.read(reader, text),
        _ => Err(ParquetError::General("a column has an unknown type".into())),
    }
}

/// Text is read as it would be in a CSV file with decimal points.
fn text(bytes: &ByteArray) -> Result<f64, &str> {
    let text = bytes.as_utf8().unwrap_or("\u{fffd}").trim();
    text.parse().map_err(|_| text)
}

struct Chunk<'a> {
    column: &'a mut Column,
    rows: Range<usize>,
    /// The definition level of a cell that is not null.
    present: i16,
}

impl Chunk<'_> {
    /// `meaning` gives a stored value's number, or else its word.
    fn read<T: DataType>(
        self,
        mut reader: ColumnReaderImpl<T>,
        meaning: impl Fn(&T::T) -> Result<f64, &str>,
    ) -> Read<Vec<f64>> {
        let (mut levels, mut stored) = (Vec::new(), Vec::new());
        if reader.read_records(self.rows.len(), Some(&mut levels), None, &mut stored)?.0 != self.rows.len() {
            return Err(ParquetError::EOF(format!("column `{}` ends early", self.column.name)));
        }
        let mut stored = stored.iter();
        let cell = |(index, row): (usize, usize)| {
            let present = levels.get(index).is_none_or(|&level| level == self.present);
            match present.then(|| stored.next()).flatten().map_or(Err(""), &meaning) {
                Ok(number) => self.column.admit(row, number),
                Err(word) => self.column.admit_word(row, word),
            }
        };
        Ok(self.rows.enumerate().map(cell).collect())
    }
}
