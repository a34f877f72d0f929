//! Reads a model's `[models.NAME]` table, one parameter at a time.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::Model;
use super::features::Kind;

/// The parameters not yet taken. Every error names the parameter.
pub struct Parameters {
    table: toml::Table,
    known: Vec<&'static str>,
}

impl Parameters {
    /// Makes a model with `read`, and refuses any parameter that it did not take.
    pub fn build<M: Model + 'static>(
        table: toml::Table,
        read: impl FnOnce(&mut Self) -> Result<M, String>,
    ) -> Result<Arc<dyn Model>, String> {
        Ok(Arc::new(Self::read(table, read)?))
    }

    /// [`Parameters::build`], keeping the model's type.
    pub fn read<M>(
        table: toml::Table,
        read: impl FnOnce(&mut Self) -> Result<M, String>,
    ) -> Result<M, String> {
        let known = Vec::new();
        let mut parameters = Self { table, known };
        let model = read(&mut parameters)?;
        match parameters.table.keys().next() {
            None => Ok(model),
            Some(name) => Err(format!(
                "unknown parameter {name:?}; the parameters are {}",
                parameters.known.join(", ")
            )),
        }
    }

    /// A parameter for which every value of its type will do.
    pub fn get<T: DeserializeOwned>(&mut self, name: &'static str) -> Result<Option<T>, String> {
        self.known.push(name);
        let value = self.table.remove(name).map(toml::Value::try_into);
        value
            .transpose()
            .map_err(|error| format!("{name}: {}", error.message()))
    }

    /// A number that must lie in `range`.
    pub fn within<T: DeserializeOwned + PartialOrd + Display>(
        &mut self,
        name: &'static str,
        range: RangeInclusive<T>,
    ) -> Result<Option<T>, String> {
        match self.get(name)? {
            Some(value) if !range.contains(&value) => Err(format!(
                "{name} must be from {} to {}, not {value}",
                range.start(),
                range.end()
            )),
            value => Ok(value),
        }
    }

    /// The `features` parameter, which every published model takes.
    pub fn features(&mut self, default: &[Kind]) -> Result<Vec<Kind>, String> {
        match self.get::<Vec<Kind>>("features")? {
            Some(kinds) if kinds.is_empty() => Err("features must not be empty".into()),
            kinds => Ok(kinds.unwrap_or_else(|| default.to_vec())),
        }
    }
}
