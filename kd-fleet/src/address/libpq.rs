//! libpq's usual variables and files, by its manual's chapters on the environment, the password
//! file and the service file. The driver reads none of them.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use nix::unistd::{User, geteuid};

use super::{Address, KEYS, Parameters, key};

/// Looks a variable up.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Where Debian and Fedora keep the server's socket.
const SOCKETS: &str = "/var/run/postgresql";

fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => Ok(Some(text.with_context(|| format!("cannot read {path:?}"))?)),
    }
}

/// Fills in what is missing: from the service, then the variables, then the defaults.
pub fn complete(parameters: &mut Parameters, variable: Variables<'_>) -> Result<()> {
    let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
    let me = User::from_uid(geteuid()).ok().flatten();
    let home = (variable("HOME").map(PathBuf::from)).or(me.as_ref().map(|me| me.dir.clone()));
    let at_home = |name: &str| Some(home.as_ref()?.join(name)).filter(|path| path.exists());

    let mut found = Vec::new();
    if let Some(name) = (parameters.get("service").cloned()).or(variable("PGSERVICE")) {
        let own = variable("PGSERVICEFILE").map(PathBuf::from);
        let shared = variable("PGSYSCONFDIR").unwrap_or("/etc/postgresql-common".into());
        let shared = Path::new(&shared).join("pg_service.conf");
        let files = own.or(at_home(".pg_service.conf")).into_iter();
        found = service(&name, files.chain([shared]))?;
    }
    found.extend((KEYS.iter()).filter_map(|(key, name)| Some((*key, variable(name)?))));
    let files = [
        ("passfile", ".pgpass"),
        ("sslrootcert", ".postgresql/root.crt"),
        ("sslcert", ".postgresql/postgresql.crt"),
        ("sslkey", ".postgresql/postgresql.key"),
    ];
    let file = |(key, name)| Some((key, at_home(name)?.to_str()?.to_owned()));
    found.extend(files.into_iter().filter_map(file));
    found.extend(me.map(|me| ("user", me.name)));
    for (key, value) in found {
        parameters.entry(key).or_insert(value);
    }
    if !parameters.contains_key("hostaddr") {
        parameters.entry("host").or_insert(SOCKETS.into());
    }
    Ok(())
}

/// The section `name` of the first of `files` that has one.
fn service(
    name: &str,
    files: impl Iterator<Item = PathBuf>,
) -> Result<Vec<(&'static str, String)>> {
    for file in files {
        let (text, heading) = (read(&file)?.unwrap_or_default(), format!("[{name}]"));
        let mut lines = text.lines().map(str::trim);
        if lines.any(|line| line == heading) {
            let pair = |line: &str| {
                let (name, value) = line.split_once('=').context("a line has no =")?;
                Ok((key(name.trim())?, value.trim().into()))
            };
            let section = lines.take_while(|line| !line.starts_with('['));
            let pairs = section.filter(|line| !line.is_empty() && !line.starts_with('#'));
            return (pairs.map(pair).collect::<Result<_>>())
                .with_context(|| format!("cannot use the service in {file:?}"));
        }
    }
    bail!("no service file has that service")
}

/// The fields of a line of the password file, in which a backslash escapes.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut rest) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = rest.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(rest.next().unwrap_or('\\')),
            character => field.push(character),
        }
    }
    fields.into_iter().chain([field]).collect()
}

/// Gives each server that has no password the one that the password file has for it.
pub fn find_passwords(address: &mut Address) -> Result<()> {
    let (Some(file), None) = (address.get("passfile"), address.get("password")) else {
        return Ok(());
    };
    let Some(text) = read(file.as_ref())? else {
        return Ok(());
    };
    ensure!(
        fs::metadata(file)?.mode() & 0o077 == 0,
        "others can read the password file {file:?}; its mode must be 0600"
    );
    let lines: Vec<_> = text.lines().map(fields).collect();
    for server in &mut address.servers {
        let host = match server.host.as_str() {
            SOCKETS => "localhost",
            host => host,
        };
        let wanted = [
            host,
            &server.port.to_string(),
            &address.database,
            &address.user,
        ];
        let fits = |line: &&Vec<String>| {
            line.len() > wanted.len()
                && (line.iter().zip(wanted)).all(|(it, is)| it == "*" || it == is)
        };
        server.password = lines.iter().find(fits).map(|line| line[4].clone());
    }
    Ok(())
}
