//! `kd-enroll unlock`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use kd_core::account::Account;
use kd_core::decide::admin;
use kd_core::feed::Kind;
use kd_core::record::Record;
use kd_core::time::Stamp;

use super::{enrolled, not_enrolled};
use crate::acts;
use crate::context::Context;
use crate::person::{PersonArg, called};

/// End a user's lockout, and forget their refusals
#[derive(clap::Args)]
pub struct Args {
    /// Who
    user: String,
    #[command(flatten)]
    person: PersonArg,
    /// Also accept the account's present uid, for the same person renumbered. On a machine of a
    /// fleet, do only that
    #[arg(long)]
    adopt_uid: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    ensure!(
        !args.adopt_uid || context.url().is_none(),
        "a uid is each machine's own, so run this on that machine, without --store"
    );
    let (store, account) = (context.open_store()?, Account::resolve(&args.user)?);
    let Some(record) = enrolled(&*store, &account)? else {
        return Ok(not_enrolled(&account.name));
    };
    let (user, person) = (&account.name, args.person.only(&record)?);
    // A uid is each machine's own, so nobody but its root can change it. The rounds are the fleet's.
    let only_adopts = args.adopt_uid && store.is_confined();
    let unlock = |record: &Record, now| match only_adopts {
        true => Vec::new(),
        false => admin::unlock(record, person, now),
    };
    match args.adopt_uid {
        true => _ = super::commit_for(&*store, &account, unlock)?,
        false => _ = store.commit(user, &mut |record| unlock(record, Stamp::now()))?,
    }
    let act = acts::did(Kind::Unlock, user).of(person.unwrap_or_default());
    acts::record(&*store, &[act]);

    match only_adopts {
        true => say!("This machine now takes {user:?} with their present uid."),
        false => say!("Unlocked {}.", called(user, person)),
    }
    let theirs = person.and_then(|name| record.people.get(name));
    if record.suspended.value || theirs.is_some_and(|it| it.suspended.value) {
        say!("They stay suspended, until `kd-enroll suspend --end`.");
    } else {
        say!("If pam_faillock or a directory has locked them too, unlock them there.");
    }
    Ok(ExitCode::SUCCESS)
}
