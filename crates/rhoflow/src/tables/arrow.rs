//! The Arrow schema that pyarrow and Polars put in a Parquet file. It alone tells durations and periods from integers.

use base64::prelude::{BASE64_STANDARD, Engine};
use polars_arrow_format::ipc::planus::{self, ReadAsRoot};
use polars_arrow_format::ipc::{FieldRef, MessageHeaderRef, MessageRef, TypeRef};

/// Stands before the length of a message, except in old files.
const CONTINUATION: [u8; 4] = [0xff; 4];
/// The extension whose integers are its values.
const BOOLEANS: &str = "arrow.bool8";

/// For each of a file's `width` columns: whether what is stored is the value, and no count of some unit.
pub fn plain_columns(schema: &str, width: usize) -> Option<Vec<bool>> {
    let bytes = BASE64_STANDARD.decode(schema).ok()?;
    let (_length, message) = bytes.strip_prefix(&CONTINUATION).unwrap_or(&bytes).split_first_chunk::<4>()?;
    let MessageHeaderRef::Schema(schema) = MessageRef::read_as_root(message).ok()?.header().ok()?? else { return None };
    let mut pending: Vec<FieldRef> = schema.fields().ok()??.iter().rev().collect::<Result<_, _>>().ok()?;
    let mut plain = Vec::new();
    // Parquet's columns are the leaves of the schema, depth first.
    while plain.len() <= width
        && let Some(field) = pending.pop()
    {
        match field.children().ok()?.filter(|children| !children.is_empty()) {
            Some(children) => pending.extend(children.iter().rev().collect::<Result<Vec<_>, _>>().ok()?),
            None => plain.push(is_plain(field).unwrap_or(false)),
        }
    }
    Some(plain).filter(|plain| plain.len() == width)
}

fn is_plain(field: FieldRef) -> planus::Result<bool> {
    use TypeRef::*;
    for entry in field.custom_metadata()?.into_iter().flatten() {
        let entry = entry?;
        if entry.key()? == Some("ARROW:extension:name") && entry.value()? != Some(BOOLEANS) {
            return Ok(false);
        }
    }
    let kind = field.type_()?;
    let is_text =
        matches!(kind, Some(Utf8(_) | LargeUtf8(_) | Utf8View(_) | Binary(_) | LargeBinary(_) | BinaryView(_)));
    Ok(is_text || matches!(kind, Some(Int(_) | FloatingPoint(_) | Bool(_))))
}
