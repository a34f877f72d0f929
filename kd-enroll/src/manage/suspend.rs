//! `kd-enroll suspend`.

use std::process::ExitCode;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::config::Mode;
use kd_core::decide::{Standing, admin, standing};
use kd_core::feed::Kind;
use kd_core::history::Reason;
use kd_core::record::Record;
use kd_core::time::Stamp;

use crate::acts;
use crate::context::Context;
use crate::person::{PersonArg, called};

/// Refuse every guarded login of someone who leaves, recovery codes included
///
/// A suspended account is refused even if it is exempt or not enrolled, and in audit mode too. Its
/// template is kept. Logins that ask for no password, such as ssh by key, are not guarded.
#[derive(clap::Args)]
pub struct Args {
    /// Who
    user: String,
    #[command(flatten)]
    person: PersonArg,
    /// Let them log in again
    #[arg(long)]
    end: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (store, account) = (context.open_store()?, Account::resolve(&args.user)?);
    let user = &account.name;
    store.mend(user, None)?;
    let record = super::outline(&*store, &account)?;
    if record.is_blank() {
        super::existing(context, user)?;
    }
    let person = args.person.only(&record)?;

    let suspend = |record: &Record, now| vec![admin::suspend(record, person, !args.end, now)];
    // The tie lets it follow a rename. One to another uid is not this command's to change.
    let record = match record.local.uid.value {
        None => super::commit_for(&*store, &account, suspend)?,
        Some(_) => {
            store
                .commit(user, &mut |it| suspend(it, Stamp::now()))?
                .record
        }
    };
    let act = acts::did(Kind::Suspend, user).of(person.unwrap_or_default());
    acts::record(&*store, &[act.because(args.end.then_some(Reason::Ended))]);

    let who = called(user, person);
    match (args.end, person) {
        (true, Some(_)) if record.suspended.value => {
            say!("{who} is not suspended alone now, but the whole account still is.");
        }
        (true, _) => say!("{who} is not suspended."),
        (false, None) => say!(
            "{who} is suspended: every guarded login is refused, recovery codes included.\n\
             Their ssh keys and open sessions still work, so take those away too."
        ),
        (false, Some(_)) => {
            say!(
                "{who} is suspended: their code word and their codes are refused.\n\
                 They still know the account's password, so change it."
            );
            let config = context.settings(None);
            let groups = account.groups(&config, drop);
            let asked = standing::<()>(Ok(Some(&record)), account.uid, groups, Stamp::now());
            let takes_password = match asked {
                Standing::Asked => config.mode == Mode::Audit,
                Standing::Invited => !groups.required,
                Standing::Unasked(_) => true,
                Standing::Barred(_) => false,
            };
            if takes_password {
                say!(
                    "Until you do, it lets them in: no rhythm is enforced for {user:?} at present."
                );
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}
