//! The experiments and tables that come with the program, as text.

pub struct Example {
    pub name: &'static str,
    pub text: &'static str,
}

pub const ALL: &[Example] = include!(concat!(env!("OUT_DIR"), "/toml.rs"));
const TABLES: &[Example] = include!(concat!(env!("OUT_DIR"), "/csv.rs"));

/// The text of the bundled table that a path such as `example:concrete.csv` names.
pub(crate) fn table(path: &str) -> Option<&'static str> {
    let name = path.strip_prefix("example:")?.strip_suffix(".csv")?;
    TABLES.iter().find(|table| table.name == name).map(|table| table.text)
}
