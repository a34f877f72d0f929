//! `kd-enroll status`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use kd_core::account::Account;
use kd_core::ledger::{Ledger, LedgerError};
use kd_core::record::{Record, State};
use kd_core::time::Stamp;
use kd_sitting::own::Command;
use kd_sitting::status::{Status, list};
use rayon::prelude::*;

use crate::agent::Agent;
use crate::context::{Context, answer};
use crate::person::PersonArg;
use crate::screen::Local;
use crate::store::Opened;
use crate::{group, manage, show};

/// Show one user in full, or a line for everyone or for each member of a group
///
/// For one user, the exit status says whether they have a usable template. For a group, it says
/// whether all have enrolled who are not exempt or suspended. For everyone, it says whether every
/// template could be opened.
#[derive(clap::Args)]
pub struct Args {
    /// Who [default: everyone for root, and otherwise you]
    user: Option<String>,
    #[command(flatten)]
    person: PersonArg,
    /// The members of this group, with those who are not yet enrolled
    #[arg(long, value_name = "GROUP", conflicts_with = "user")]
    group: Option<String>,
    /// Print JSON: an object for one user, and otherwise a list
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    if let (Some(agent), None) = (Agent::of(context, args.user.as_deref())?, &args.group) {
        let screen = &mut Local::default().with_json(args.json);
        return agent.run(Command::Status, &args.person, screen);
    }
    let is_named = args.user.is_some() || args.person.given().is_none();
    ensure!(is_named, "--person needs a user");
    let store = context.open_store()?;
    match (&args.user, &args.group) {
        (Some(user), _) => {
            let account = Account::resolve(user)?;
            let found = store.read(&account.name_in(&*store));
            if matches!(found, Ok(None)) {
                manage::doubt_names(&store, Some(&account));
            }
            let found = found.map(|it| it.unwrap_or_else(|| Record::new(&account.name)));
            of_one(&account, found, &args.person, args.json)
        }
        (None, group) => {
            manage::doubt_names(&store, None);
            match group {
                Some(group) => of_group(&*store, group, context, args.json),
                None => of_everyone(&store, args.json),
            }
        }
    }
}

/// Shows one account, or one of its people.
fn of_one(
    account: &Account,
    found: Result<Record, LedgerError>,
    person: &PersonArg,
    json: bool,
) -> Result<ExitCode> {
    let only = found.as_ref().ok().map(|record| person.only(record));
    let status = status(account, found, only.transpose()?.flatten());
    match json {
        true => show::json(&status)?,
        false => show::table(status.table()),
    }
    Ok(answer(status.is_usable()))
}

fn status(account: &Account, found: Result<Record, LedgerError>, only: Option<&str>) -> Status {
    let (user, now) = (&account.name, Stamp::now());
    match found {
        Err(error) => Status::unreadable(user, &error),
        Ok(record) => {
            let status = Status::of(user, &record, only, now);
            match record.state(now) != State::NotEnrolled && record.is_for_another(account.uid) {
                true => status.damaged("the template was made for another uid of this name".into()),
                false => status,
            }
        }
    }
}

fn of_everyone(store: &Opened, json: bool) -> Result<ExitCode> {
    let (users, now) = (store.users()?, Stamp::now());
    let status = |user: &str, found: Result<Option<Record>, _>| match found {
        Ok(Some(record)) if !record.is_blank() => Some(Status::of(user, &record, None, now)),
        Ok(_) => None,
        Err(error) => Some(Status::unreadable(user, &error)),
    };
    let mut all = Vec::new();
    match store.files() {
        Some(files) => {
            all.par_extend((users.par_iter()).filter_map(|it| status(it, files.outline(it))))
        }
        None => store.outlines(&users, &mut |user, found| all.extend(status(user, found)))?,
    }
    match json {
        true => show::json(&all)?,
        false if all.is_empty() => say!("Nobody is enrolled."),
        false => show::table(list(&all)),
    }
    Ok(answer(all.iter().all(|status| status.problem.is_none())))
}

fn of_group(store: &dyn Ledger, name: &str, context: &Context, json: bool) -> Result<ExitCode> {
    let members = group::members(name, &context.settings(None))?;
    let outlines = manage::outlines(store, members.iter().map(|(account, _)| account))?;
    let (mut all, mut missing, mut excused) = (Vec::new(), Vec::new(), Vec::new());
    for ((account, groups), found) in members.iter().zip(outlines) {
        let status = status(account, found, None);
        match status.has_enrolled() {
            true => {}
            false if groups.exempt || status.is_excused() => excused.push(&account.name),
            false => missing.push(&account.name),
        }
        all.push(status);
    }
    if json {
        show::json(&all)?;
    } else {
        show::table(list(&all));
        let enrolled = all.len() - missing.len() - excused.len();
        say!("\n{enrolled} of {} in {name:?} have enrolled.", all.len());
        for (label, users) in [
            ("Exempt or suspended", excused),
            ("Not yet", missing.clone()),
        ] {
            if !users.is_empty() {
                say!("{label}: {}.", show::names(&users));
            }
        }
    }
    Ok(answer(missing.is_empty()))
}
