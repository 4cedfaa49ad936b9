//! Puts a value at a key of the settings, or takes it away.

use super::fault::Fault;
use super::key::Key;
use toml::{Table, Value};

impl Key {
    /// Makes tables on the way, in the place of plain values too.
    pub fn insert(&self, table: &mut Table, value: Value) -> Result<(), Fault> {
        let mut slot = table.entry(&self[0]).or_insert(Table::new().into());
        for part in &self[1..] {
            slot = match slot {
                Value::Array(list) => {
                    let message = format!("`{part}` is not an index into this list of {}", list.len());
                    let fault = Fault::at_name(self, message, "entries count from 0; to add one, set the whole list");
                    part.parse().ok().and_then(|index: usize| list.get_mut(index)).ok_or(fault)?
                }
                slot => {
                    if !slot.is_table() {
                        *slot = Table::new().into();
                    }
                    slot.as_table_mut().expect("it is one now").entry(part).or_insert(Table::new().into())
                }
            };
        }
        *slot = value;
        Ok(())
    }

    pub fn remove(&self, table: &mut Table) {
        match self.parent().find(table).cloned() {
            Some(Value::Table(mut parent)) => {
                parent.remove(self.name());
                self.parent().insert(table, parent.into()).expect("the parent was found");
            }
            _ if self.len() == 1 => drop(table.remove(self.name())),
            _ => {}
        }
    }
}
