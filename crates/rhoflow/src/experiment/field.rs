//! One value of the settings, read as the type that its key wants.

use super::fault::{Fault, Part};
use super::key::Key;
use crate::error::suggest;
use rhoflow_core::numerics::expr::{Expr, ParseError};
use std::ops::RangeInclusive;
use toml::Value;

/// No number is larger than this, so that products of a few of them are finite.
const LARGEST: f64 = 1e30;

pub struct Field {
    pub key: Key,
    pub value: Value,
}

impl Field {
    pub fn fault(&self, message: impl Into<String>, remedy: impl Into<String>) -> Fault {
        Fault { part: Part::Value, ..Fault::at_name(&self.key, message, remedy) }
    }

    /// The fault of a value that is not `rule`.
    pub fn is_not(&self, rule: &str, remedy: impl Into<String>) -> Fault {
        let mut shown = match self.value {
            Value::Float(number) if number.is_finite() => format!("{number:?}"),
            _ => self.value.to_string(),
        };
        if shown.len() > 60 {
            shown.replace_range(shown.floor_char_boundary(50).., "…");
        }
        self.fault(format!("must be {rule}, but is {shown}"), remedy)
    }

    pub fn number(&self) -> Result<f64, Fault> {
        match self.value {
            Value::Integer(whole) => Ok(whole as f64),
            Value::Float(number) if number.abs() <= LARGEST => Ok(number),
            Value::Float(_) => Err(self.is_not("a finite number", format!("keep it within ±{LARGEST:e}"))),
            _ => Err(self.is_not("a number", "write it like 2, 0.5 or 1e-3, without quotes")),
        }
    }

    pub fn is_infinite(&self) -> bool {
        self.value.as_float() == Some(f64::INFINITY) || self.value.as_str() == Some("inf")
    }

    pub fn within(&self, range: RangeInclusive<f64>) -> Result<f64, Fault> {
        let rule = format!("from {:?} to {:?}", range.start(), range.end());
        Some(self.number()?).filter(|x| range.contains(x)).ok_or_else(|| self.is_not(&rule, "choose it in that range"))
    }

    pub fn positive(&self) -> Result<f64, Fault> {
        let remedy = || format!("give a number of at least {:e}", 1e-30);
        Some(self.number()?).filter(|&x| x >= 1e-30).ok_or_else(|| self.is_not("positive", remedy()))
    }

    pub fn non_negative(&self) -> Result<f64, Fault> {
        Some(self.number()?).filter(|&x| x >= 0.0).ok_or_else(|| self.is_not("0 or more", "drop the minus sign"))
    }

    /// A whole number, which may be written like `1e6`.
    pub fn whole(&self, range: RangeInclusive<u64>) -> Result<u64, Fault> {
        let whole = match self.value {
            Value::Integer(whole) => u64::try_from(whole).ok(),
            Value::Float(number) => (number >= 0.0 && number.fract() == 0.0).then_some(number as u64),
            _ => None,
        };
        whole.filter(|whole| range.contains(whole)).ok_or_else(|| {
            let rule = format!("a whole number from {} to {}", range.start(), range.end());
            self.is_not(&rule, "choose it in that range, and write it like 100 or 1e6, without quotes")
        })
    }

    pub fn count(&self, most: u64) -> Result<usize, Fault> {
        Ok(self.whole(1..=most)? as usize)
    }

    pub fn seed(&self) -> Result<u64, Fault> {
        self.whole(0..=i64::MAX as u64)
    }

    pub fn flag(&self) -> Result<bool, Fault> {
        self.value.as_bool().ok_or_else(|| self.is_not("true or false", "write it in lower case, without quotes"))
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, Fault> {
        let word = self.value.as_str().unwrap_or_default();
        choices.iter().find(|(name, _)| *name == word).map(|&(_, choice)| choice).ok_or_else(|| {
            let names: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
            self.is_not("a known choice", suggest(word, &names))
        })
    }

    /// A list of an allowed length, each entry read by `read`.
    pub fn list<T>(
        &self,
        lengths: RangeInclusive<usize>,
        mut read: impl FnMut(&Field) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        let list = self.value.as_array().ok_or_else(|| self.is_not("a list", "write it in brackets: [x, y, …]"))?;
        if !lengths.contains(&list.len()) {
            let (least, most) = lengths.into_inner();
            let remedy = if least == most { format!("give {most}") } else { format!("give from {least} to {most}") };
            return Err(self.fault(format!("the list has {} entries", list.len()), remedy));
        }
        list.iter().enumerate().map(|(index, value)| read(&self.child(index, value))).collect()
    }

    /// The entries of a table that should look like `example`.
    pub fn entries(&self, example: &str) -> Result<Vec<Field>, Fault> {
        let table = self.value.as_table().ok_or_else(|| self.is_not("a table", format!("write it like {example}")))?;
        Ok(table.iter().map(|(name, value)| self.child(name, value)).collect())
    }

    fn child(&self, part: impl ToString, value: &Value) -> Self {
        Self { key: self.key.join(part), value: value.clone() }
    }

    /// A number, or an expression in `variables`.
    pub fn expression(&self, variables: &[impl AsRef<str>]) -> Result<Expr, Fault> {
        self.parsed(|text| Expr::parse(text, variables))
    }

    /// An expression in `u`, or a function's name.
    pub fn function(&self) -> Result<Expr, Fault> {
        self.parsed(|text| Expr::parse_function(text, "u"))
    }

    fn parsed(&self, parse: impl Fn(&str) -> Result<Expr, ParseError>) -> Result<Expr, Fault> {
        match &self.value {
            Value::String(text) => parse(text).map_err(|ParseError { span, message, remedy }| Fault {
                part: Part::Within(span),
                ..self.fault(message, remedy)
            }),
            Value::Integer(_) | Value::Float(_) => self.number().map(Expr::constant),
            _ => Err(self.is_not("an expression", "write it in quotes")),
        }
    }
}
