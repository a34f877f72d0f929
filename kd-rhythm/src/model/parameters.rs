//! Reads a model's `[models.NAME]` table, one parameter at a time.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::Model;
use super::features::Kind;
use super::learner::{Form, Learner};
use super::weighed::Weighed;

const POPULATION: &str = "population";

/// The parameters not yet taken. Every error names the parameter.
pub struct Parameters {
    table: toml::Table,
    known: Vec<&'static str>,
    /// The parameter that set the paper's fixed bound, if one did.
    bound: Option<&'static str>,
    population: Option<bool>,
}

impl Parameters {
    /// Makes a model with `read`, and gives it the population term unless its paper's plain form
    /// is asked for: by `population = false`, or by a bound on the plain distance.
    pub fn build<L: Learner + 'static>(
        table: toml::Table,
        read: impl FnOnce(&mut Self) -> Result<L, String>,
    ) -> Result<Arc<dyn Model>, String> {
        Self::read(table, |parameters| {
            let learner = read(parameters)?;
            Ok(match parameters.form::<L>()? {
                Form::Weighed => Arc::new(Weighed(learner)) as Arc<dyn Model>,
                Form::Plain => Arc::new(learner),
            })
        })
    }

    /// The form that is asked for. Any bound must have been taken first.
    pub fn form<L: Learner>(&mut self) -> Result<Form, String> {
        if !self.known.contains(&POPULATION) {
            self.population = self.get(POPULATION)?;
        }
        match (self.population, self.bound) {
            (Some(true), Some(bound)) => Err(format!(
                "{bound} is a bound on the plain distance, so it cannot go with {POPULATION} = true"
            )),
            (Some(true), None) => Ok(Form::Weighed),
            (None, None) if !L::IS_BASELINE => Ok(Form::Weighed),
            _ => Ok(Form::Plain),
        }
    }

    /// Runs `read`, and refuses any parameter that it did not take.
    pub fn read<M>(
        table: toml::Table,
        read: impl FnOnce(&mut Self) -> Result<M, String>,
    ) -> Result<M, String> {
        let mut parameters = Self {
            table,
            known: Vec::new(),
            bound: None,
            population: None,
        };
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

    /// A number that sets the paper's fixed bound.
    pub fn bound(
        &mut self,
        name: &'static str,
        range: RangeInclusive<f64>,
    ) -> Result<Option<f64>, String> {
        let value = self.within(name, range)?;
        self.bound = value.map(|_| name);
        Ok(value)
    }

    /// A switch that turns the paper's fixed bound on.
    pub fn bound_switch(&mut self, name: &'static str) -> Result<bool, String> {
        let is_on = self.get(name)?.unwrap_or(false);
        self.bound = is_on.then_some(name);
        Ok(is_on)
    }

    /// The `features` parameter, which every published model takes.
    pub fn features(&mut self, default: &[Kind]) -> Result<Vec<Kind>, String> {
        match self.get::<Vec<Kind>>("features")? {
            Some(kinds) if kinds.is_empty() => Err("features must not be empty".into()),
            kinds => Ok(kinds.unwrap_or_else(|| default.to_vec())),
        }
    }
}
