//! `kd-enroll authenticator`, and the offer of one after `enroll`.

mod card;

use std::env;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use kd_core::account::Account;
use kd_core::config::{Config, StepUp};
use kd_core::dialogue::{Dialogue, Stop};
use kd_core::ledger::{Files, Ledger};
use kd_core::opened::Text;
use kd_core::pairing::{self, Pairing};
use kd_core::record::{Record, SOLE, State};
use kd_core::time::Stamp;
use nix::unistd::{User, gethostname, getuid};

pub use self::card::card;
use crate::context::{Context, NO};
use crate::{manage, sitting};

/// How long `enroll` waits for a yes. A script that does not expect the question sits this out.
const OFFER: Duration = Duration::from_secs(15);

/// Set up an authenticator app, which stands in when the rhythm cannot decide
///
/// Asks for the user's code word, shows a QR code to scan, and asks for a code from the app. Only
/// then is the new authenticator saved, and any older one stops working.
#[derive(clap::Args)]
pub struct Args {
    /// For whom [default: you, also under sudo]
    user: Option<String>,
    /// Remove their authenticator instead
    #[arg(long)]
    remove: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let store = context.open_store()?;
    let account = Account::resolve(&args.user.map_or_else(caller, Ok)?)?;
    let (record, user) = (manage::claim(&store, &account)?, &account.name);
    match record.state(Stamp::now()) {
        State::NotEnrolled => return Ok(manage::not_enrolled(user)),
        _ if args.remove => return remove(&store, &record),
        State::Invited => {
            complain!(
                "kd-enroll: {user:?} has no code word yet. Run this after their first login, or invite them again \
                 with --authenticator"
            );
            return Ok(NO.into());
        }
        State::Learning | State::Enrolled => {}
    }

    let config = context.settings(None);
    warn_if_unasked(&config);
    manage::check_writable(&store, user)?;
    if has_one(&record) {
        say!("The authenticator that {user:?} has now works until the new one is proved.");
    }
    let paired = pair(&store, user, &config, |dialogue| {
        Pairing::ask(dialogue, &record)
    });
    match paired {
        Err(error) if error.downcast_ref().is_some_and(Stop::is_fumble) => {
            complain!("{error}\nNothing was saved.");
            Ok(NO.into())
        }
        paired => paired
            .context("nothing was saved")
            .map(|()| ExitCode::SUCCESS),
    }
}

/// Offers one to someone who has just enrolled. Whatever happens here, they stay enrolled.
pub fn offer(store: &Files, record: &Record, code_word: &Text, config: &Config) {
    if config.step_up != StepUp::Authenticator {
        return;
    }
    let user = &record.user;
    let ask = || -> Result<bool> {
        let question = format!(
            "\nAn authenticator app gets you in when your typing is not recognised, and from clients\n\
             that send no timing. Set one up now? (y within {} s) ",
            OFFER.as_secs()
        );
        // Where the codes go to a file or a pipe, a program is waiting for them.
        let agreed = io::stdout().is_terminal() && sitting::agrees(&question, OFFER)?;
        if agreed {
            pair(store, user, config, |_| Pairing::new(record, code_word))?;
        }
        Ok(agreed)
    };
    let paired = ask().inspect_err(|error| complain!("{error:#}"));
    if !paired.unwrap_or(false) {
        complain!("To add an authenticator later, run as root: kd-enroll authenticator {user:?}");
    }
}

/// Shows a new seed on the terminal, and saves it once a code has proved it.
fn pair(
    store: &Files,
    user: &str,
    config: &Config,
    begin: impl FnOnce(&mut Dialogue<'_>) -> Result<Pairing, Stop>,
) -> Result<()> {
    let mut terminal = sitting::terminal(config)?;
    let mut dialogue = Dialogue::new(&mut terminal, false);
    let pairing = begin(&mut dialogue)?;
    // Not to standard output, which may be a log.
    let mut tty = File::options().write(true).open("/dev/tty")?;
    let card = card(&pairing.seed, &label(user), &tty);
    tty.write_all(card.as_bytes())?;
    let proved = pairing.prove(&mut dialogue, Stamp::now)?;
    drop(terminal);

    let mut is_saved = false;
    store.commit(user, &mut |record| {
        let events = proved.events(record, Stamp::now());
        is_saved = !events.is_empty();
        events
    })?;
    ensure!(
        is_saved,
        "the account was removed or enrolled again meanwhile"
    );
    say!("The authenticator is set up. Each code works once, so log in with the app's next one.");
    Ok(())
}

fn remove(store: &Files, record: &Record) -> Result<ExitCode> {
    let (user, now) = (&record.user, Stamp::now());
    if !has_one(record) {
        complain!("kd-enroll: {user:?} has no authenticator");
        return Ok(NO.into());
    }
    store.commit(user, &mut |record| pairing::removal(record, SOLE, now))?;
    say!("Removed the authenticator of {user:?}.");
    Ok(ExitCode::SUCCESS)
}

/// Whether the account's person has one, or has been sent one with an invitation.
pub fn has_one(record: &Record) -> bool {
    let person = record.people.get(SOLE);
    person.is_some_and(|person| person.has_authenticator(Stamp::now()))
}

/// Says so if the settings would leave an authenticator unused.
pub fn warn_if_unasked(config: &Config) {
    if config.step_up != StepUp::Authenticator {
        complain!(
            "kd-enroll: a login asks for an authenticator's code only where step_up = \"authenticator\""
        );
    }
}

/// What the app shows beside the code.
pub fn label(user: &str) -> String {
    let host = gethostname().unwrap_or_default();
    match host.to_string_lossy().split('.').next() {
        Some(host) if !host.is_empty() => format!("{user}@{host}"),
        _ => user.into(),
    }
}

/// Who ran this, looking through sudo and doas.
fn caller() -> Result<String> {
    let mut names = ["SUDO_USER", "DOAS_USER"].into_iter().flat_map(env::var);
    match names.find(|name| !name.is_empty() && getuid().is_root()) {
        Some(name) => Ok(name),
        None => Ok(User::from_uid(getuid())?
            .context("your uid has no name; give a user")?
            .name),
    }
}
