//! `kd-enroll remove`.

use std::process::ExitCode;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::decide::admin;
use kd_core::feed::Kind;
use kd_core::ledger::LedgerError;
use kd_core::record::{Event, Record, State};
use kd_core::time::Stamp;

use super::not_enrolled;
use crate::acts;
use crate::context::Context;
use crate::person::{PersonArg, called};

/// Forget a user's template and codes, so that their password is enough again
///
/// For someone who leaves, use `suspend`. The feed keeps their events, and a suspended account stays
/// suspended.
#[derive(clap::Args)]
pub struct Args {
    /// Who; their account may be gone already
    user: String,
    #[command(flatten)]
    person: PersonArg,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (store, account) = (context.open_store()?, Account::resolve(&args.user)?);
    let user = account.name_in(&*store);
    let person = match store.outline(&user) {
        Ok(Some(record)) if !record.is_blank() => args.person.only(&record)?,
        Ok(_) => return Ok(not_enrolled(&user)),
        Err(error @ (LedgerError::Read(..) | LedgerError::Misplaced(..)))
            if args.person.given().is_none() =>
        {
            let Some(files) = store.own_files() else {
                return Err(error.into());
            };
            say!(
                "The template is now {:?}: {error}.",
                files.set_aside(&user)?
            );
            None
        }
        Err(error) => return Err(error.into()),
    };
    let record = store
        .commit(&user, &mut |record| removal(record, person, Stamp::now()))?
        .record;
    let act = acts::did(Kind::Remove, &user).of(person.unwrap_or_default());
    acts::record(&*store, &[act]);

    say!("Removed {}.", called(&user, person));
    if record.suspended.value {
        say!("The account stays suspended, until `kd-enroll suspend --end`.");
    } else if record.state(Stamp::now()) >= State::Learning {
        say!("The others log in as before.");
    } else if account.groups(&context.settings(None), drop).required {
        say!("The account is in one of required_groups, so it is refused until it enrolls.");
    } else if account.uid.is_some() {
        say!("The password alone now logs in to {user:?}. To stop that, run `kd-enroll suspend`.");
    }
    Ok(ExitCode::SUCCESS)
}

/// Tidying up after someone who has left must not let them back in.
fn removal(record: &Record, person: Option<&str>, now: Stamp) -> Vec<Event> {
    let mut events = vec![admin::remove(record, person, now)];
    if person.is_none() && record.suspended.value {
        let mut removed = record.clone();
        removed.apply(&events);
        let local = &record.local;
        events.extend(admin::bind(
            &removed,
            local.uid.value,
            local.swap.value,
            now,
        ));
        events.push(admin::suspend(&removed, None, true, now));
    }
    events
}
