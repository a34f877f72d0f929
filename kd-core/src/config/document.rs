//! A whole file: its settings sorted into layers, and everything that is wrong with it.

use std::collections::BTreeMap;

use toml::{Table, Value};

use super::groups::gid;
use super::last_good::Gids;
use super::layer::Layer;
use super::setting::{KEYS, List, Setting};
use super::syntax::Syntax;
use super::{Config, SERVICES, slip, value};
use crate::model::Models;

/// Each is logged at every login, and a file of junk has one on every line.
const MAX_FAULTS: usize = 10;

#[derive(Default)]
pub struct Document {
    top: Layer,
    services: BTreeMap<String, Layer>,
    /// What cannot be meant as it is written.
    pub faults: Vec<String>,
    /// What is more often a slip than not.
    doubts: Vec<String>,
    is_untrusted: bool,
}

impl Document {
    pub fn parse(bytes: &[u8]) -> Self {
        let Syntax {
            table,
            headers,
            unsure,
            faults,
        } = Syntax::parse(bytes);
        let mut document = Self {
            faults,
            ..Self::default()
        };
        document.add_table(None, table);
        for (keys, value) in unsure {
            document.guess(&keys, &value);
        }
        document.check_service_names();
        document.check_requirements(&headers);
        document.faults.truncate(MAX_FAULTS);
        document
    }

    /// Takes every line as a guess. What they say is not repeated, as the file may be anything.
    pub fn distrusted(mut self, cause: &str) -> Self {
        for layer in self.services.values_mut().chain([&mut self.top]) {
            (layer.guessed, layer.sound) = (layer.meant(), Vec::new());
        }
        Self {
            faults: vec![cause.into()],
            doubts: Vec::new(),
            is_untrusted: true,
            ..self
        }
    }

    pub fn is_faultless(&self) -> bool {
        self.faults.is_empty() && self.doubts.is_empty()
    }

    /// The settings for `service`, under these module arguments.
    pub fn config(&self, service: Option<&str>, arguments: &[&str]) -> Config {
        let (arguments, argument_faults) = Layer::of_arguments(arguments);
        let table = service.and_then(|name| self.services.get(name));
        let layers = || [&self.top].into_iter().chain(table).chain([&arguments]);

        let mut config = Config::with(layers().flat_map(|layer| layer.sound.clone()));
        if layers().any(|layer| !layer.guessed.is_empty()) {
            let mut meant = Config::with(layers().flat_map(Layer::meant));
            if self.is_untrusted {
                // Whoever can write the file must not be able to shut root out.
                meant.exempt_groups.push("root".into());
            }
            config.tighten(&meant);
        }
        config.problems = [&self.faults[..], &self.doubts, &argument_faults].concat();
        let all = self.services.values().chain([&self.top, &arguments]);
        config.groups_named = all
            .flat_map(Layer::groups)
            .map(|(_, name)| name.clone())
            .collect();
        config
    }

    /// The ids of its groups, if they all resolve. Finds names that are really several.
    pub fn resolve_groups(&mut self) -> Option<Gids> {
        let (mut gids, mut all_resolve) = (Gids::new(), true);
        for layer in self.services.values_mut().chain([&mut self.top]) {
            let groups = layer.groups().map(|(list, name)| (list, name.clone()));
            for (list, name) in groups.collect::<Vec<_>>() {
                if let Some(gid) = gid(&name) {
                    gids.insert(name, gid);
                    continue;
                }
                all_resolve = false;
                // A directory's groups may have spaces in their names, and sudoers marks one with %.
                let words = slip::words(&name.replace(['%', '@', ';'], " "));
                if !words.is_empty() && words.iter().all(|word| gid(word).is_some()) {
                    self.faults
                        .push(format!("{name:?} is no group; write {words:?}"));
                    layer.guessed.push(Setting::Names(list, words));
                }
            }
        }
        all_resolve.then_some(gids)
    }

    fn layer(&mut self, service: Option<&str>) -> &mut Layer {
        match service {
            Some(name) => self.services.entry(name.into()).or_default(),
            None => &mut self.top,
        }
    }

    fn fault(&mut self, service: Option<&str>, fault: String) {
        self.faults.push(match service {
            Some(name) => format!("service {name:?}: {fault}"),
            None => fault,
        });
    }

    fn add_table(&mut self, service: Option<&str>, table: Table) {
        for (key, value) in table {
            let keys = || service.map(String::from).into_iter().chain([key.clone()]);
            let fault = match (key.as_str(), value) {
                ("service", Value::Table(tables)) if service.is_none() => {
                    self.add_services(tables);
                    continue;
                }
                ("models", Value::Table(tables)) => {
                    self.add_models(service, tables);
                    continue;
                }
                (_, value) if is_tables(&value) => {
                    self.guess(&keys().collect::<Vec<_>>(), &value);
                    format!(
                        "unknown table {key:?}; the tables are [service.NAME] and [models.NAME]"
                    )
                }
                ("services", value) if service.is_some() => {
                    self.top.guess(&key, &value);
                    misplaced(&key)
                }
                (_, value) => match self.layer(service).add(&key, value) {
                    Ok(()) => continue,
                    Err(fault) => fault,
                },
            };
            self.fault(service, fault);
        }
    }

    fn add_services(&mut self, tables: Table) {
        for (name, table) in tables {
            match value::table(table.clone()) {
                Ok(table) => self.add_table(Some(&name), table),
                Err(cause) => {
                    self.fault(Some(&name), format!("{cause}, as in [service.sudo]"));
                    self.guess(&[name], &table);
                }
            }
        }
    }

    /// Keeps the parameters that their models take.
    fn add_models(&mut self, service: Option<&str>, mut tables: Table) {
        tables.retain(|name, parameters| {
            let check = |parameters: &Value| {
                Models::new(
                    &[name],
                    &Table::from_iter([(name.into(), parameters.clone())]),
                )
            };
            let Err(error) = check(parameters) else {
                return true;
            };
            self.guess(&[name.into()], parameters);
            let fault = match stray_key(parameters) {
                Some(key) => misplaced(key),
                None => error.to_string().replace(char::is_control, " "),
            };
            self.fault(service, format!("models: {fault}"));
            if let Value::Table(table) = parameters {
                table.retain(|key, value| {
                    check(&Table::from_iter([(key.into(), value.clone())]).into()).is_ok()
                });
            }
            check(parameters).is_ok()
        });
        self.layer(service).add_parameters(tables);
    }

    /// Takes a value that is out of place as meant for the service that its keys name, if they
    /// name one, and otherwise for all.
    fn guess(&mut self, keys: &[String], value: &Value) {
        match (value, keys) {
            (Value::Table(table), _) => {
                for (key, value) in table {
                    self.guess(&[keys, std::slice::from_ref(key)].concat(), value);
                }
            }
            (Value::Array(tables), _) if is_tables(value) => {
                tables.iter().for_each(|table| self.guess(keys, table));
            }
            (_, [tables @ .., key]) => {
                let service = match tables {
                    _ if slip::nearest(key, KEYS) == Some("services") => None,
                    [first, name, ..] if slip::nearest(first, ["service"]).is_some() => Some(name),
                    _ => tables.iter().find(|name| self.guarded().contains(name)),
                };
                self.layer(service.map(String::as_str)).guess(key, value);
            }
            (_, []) => {}
        }
    }

    fn guarded(&self) -> Vec<String> {
        let listed = self.top.names(List::Services).map(Vec::from);
        listed.unwrap_or_else(|| SERVICES.map(String::from).into())
    }

    /// Finds `ssh` for `sshd` and the like, in the list and in the tables' names.
    fn check_service_names(&mut self) {
        let guarded = self.guarded();
        for name in &guarded {
            let near = slip::nearest_service(name, SERVICES);
            if let Some(near) = near.filter(|near| !guarded.iter().any(|name| name == near)) {
                self.faults.push(format!(
                    "services: there is no {name:?}; it is probably {near:?}"
                ));
                self.top.guess("services", &near.into());
            }
        }
        for name in self.services.keys().cloned().collect::<Vec<_>>() {
            let known = guarded.iter().map(String::as_str).chain(SERVICES);
            if let Some(near) = slip::nearest_service(&name, known) {
                self.fault(
                    Some(&name),
                    format!("there is no such service; it is probably {near:?}"),
                );
                let meant = self.layer(Some(&name)).meant();
                self.layer(Some(near)).guessed.extend(meant);
            }
        }
    }

    /// A line that is added at the end of the file lands in the last table.
    fn check_requirements(&mut self, headers: &[Vec<String>]) {
        if self.top.names(List::RequiredGroups).is_some() {
            return;
        }
        for (name, table) in &self.services {
            let requires = table
                .names(List::RequiredGroups)
                .is_some_and(|names| !names.is_empty());
            if requires && headers.iter().any(|keys| keys == &["service", name]) {
                self.doubts.push(format!(
                    "required_groups is below the table of service {name:?}, so no other service \
                     requires anyone; move it above the first table or, if that is meant, put \
                     `required_groups = []` there"
                ));
            }
        }
    }
}

fn misplaced(key: &str) -> String {
    format!("{key} is below a table; move it above the first one")
}

fn is_tables(value: &Value) -> bool {
    value.is_table()
        || value
            .as_array()
            .is_some_and(|items| items.iter().any(Value::is_table))
}

/// A setting among a model's parameters.
fn stray_key(parameters: &Value) -> Option<&'static str> {
    parameters.as_table()?.iter().find_map(|(key, value)| {
        KEYS.into_iter()
            .find(|known| known == key)
            .or_else(|| stray_key(value))
    })
}
