//! `kd-enroll invite`.

mod letter;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use kd_core::account::Account;
use kd_core::authenticator::Seed;
use kd_core::config::Config;
use kd_core::decide::{Groups, admin};
use kd_core::enrollment::MIN_SAMPLES;
use kd_core::feed::{Entry, Kind};
use kd_core::ledger::Ledger;
use kd_core::record::{Code, Codes, Invitation, Record, SOLE, State};
use kd_core::time::{Period, Stamp};
use kd_sitting::authenticator;
use serde_json::Value;

use self::letter::Letter;
use crate::context::{Context, answer};
use crate::person::{PersonArg, called};
use crate::{acts, group, show};

/// Let users enroll by logging in, or replace their templates that way
///
/// Prints a one-time invitation code and new recovery codes for each. The user gives the invitation
/// as they would a recovery code, chooses a code word, and types the rounds that build the template.
/// An older template guards until the new one is ready.
#[derive(clap::Args)]
pub struct Args {
    /// Their user names
    #[arg(value_name = "USER", required_unless_present = "group")]
    users: Vec<String>,
    /// Everyone in this group who is not yet enrolled, invited, exempt or suspended
    #[arg(long, value_name = "GROUP", conflicts_with = "person")]
    group: Option<String>,
    /// With --group, also replace the invitations that are still open
    #[arg(long, requires = "group")]
    again: bool,
    #[command(flatten)]
    person: PersonArg,
    /// How many rounds build the template (10 to 100)
    #[arg(long, value_name = "N", default_value_t = MIN_SAMPLES, value_parser = super::samples())]
    samples: usize,
    /// Go by the code word alone, for someone who pastes their password
    #[arg(long)]
    code_word_only: bool,
    /// Go ahead even for root without --person
    #[arg(long)]
    force: bool,
    /// How long the invitation is open
    #[arg(long = "for", value_name = "DURATION", default_value = "7d", value_parser = super::span)]
    span: Duration,
    /// Issue an authenticator too, as a QR code or an otpauth:// URI
    #[arg(long)]
    authenticator: bool,
    /// Write each invitation to a private file USER.txt in this folder, and print none
    #[arg(short, long, value_name = "DIR", conflicts_with = "json")]
    output: Option<PathBuf>,
    /// Print JSON: an object for one user, a list for several or for a group
    #[arg(long)]
    json: bool,
}

/// An account, with what the settings say of it if it is there only as a member of the group.
type Candidate = (Account, Option<Groups>);

impl Args {
    /// Fails before anyone is invited if a name is wrong.
    fn candidates(&self, context: &Context, config: &Config) -> Result<Vec<Candidate>> {
        let mut all = BTreeMap::new();
        if let Some(name) = &self.group {
            for (account, groups) in group::members(name, config)? {
                all.insert(account.name.clone(), (account, Some(groups)));
            }
            ensure!(!all.is_empty(), "the group {name:?} has no members");
        }
        for user in &self.users {
            let account = super::newcomer(context, user, self.force, &self.person)?;
            all.insert(account.name.clone(), (account, None));
        }
        Ok(all.into_values().collect())
    }

    /// Why a member of the group is to be left as they are. So the command can be run again.
    fn leaves(&self, account: &Account, groups: Groups, record: &Record) -> Option<&'static str> {
        let now = Stamp::now();
        let mut people = record.people.values();
        Some(match () {
            () if record.suspended.value => "suspended",
            () if groups.exempt || record.is_exempt(now) => "exempt",
            () if record.state(now) == State::Enrolled => "already enrolled",
            () if record.is_shared() || account.uid == Some(0) && !self.force => {
                "shared, so invite each person with --person"
            }
            () if !self.again && people.any(|it| it.open_invitation(now).is_some()) => {
                "already invited"
            }
            () => return None,
        })
    }

    /// Invites one account, whose record was `before`.
    fn invite(&self, store: &dyn Ledger, account: &Account, before: &Record) -> Result<Letter> {
        super::check_uid(before, account)?;
        let person = self.person.joining(before)?;
        let ((code, text, key), (codes, texts)) = (Code::issue()?, Codes::issue()?);
        let (period, seed) = (
            Period::new(Stamp::now(), self.span),
            self.authenticator.then(Seed::new).transpose()?,
        );
        let invitation = Invitation {
            code,
            period,
            samples: self.samples,
            code_word_only: self.code_word_only,
            authenticator: seed.as_ref().map(|seed| seed.seal(&key)).transpose()?,
        };
        super::commit_for(store, account, |record, now| {
            vec![
                admin::invite(record, person, invitation.clone(), now),
                admin::issue_codes(record, person, codes.clone(), now),
            ]
        })?;
        let act = Entry {
            until: Some(period.until),
            ..acts::did(Kind::Invite, &account.name).of(person)
        };
        let letter = Letter {
            user: account.name.clone(),
            person: act.person.clone(),
            invitation: text,
            expires: period.until,
            recovery_codes: texts,
            seed,
        };
        acts::record(store, &[act]);
        self.remark(&letter, before);
        Ok(letter)
    }

    /// Tells the administrator what else follows for this account.
    fn remark(&self, letter: &Letter, before: &Record) {
        let (who, now) = (called(&letter.user, letter.person.as_deref()), Stamp::now());
        let person = before.people.get(letter.person.as_deref().unwrap_or(SOLE));
        if !self.authenticator && person.is_some_and(|it| it.has_authenticator(now)) {
            complain!(
                "kd-enroll: the new code word of {who} will need a new authenticator. Invite them again with \
                 --authenticator, or run `kd-enroll authenticator` once they have chosen it"
            );
        }
        if before.suspended.value || person.is_some_and(|it| it.suspended.value) {
            complain!("kd-enroll: {who} cannot take it up before `kd-enroll suspend --end`");
        }
        if letter.person.is_some() && before.is_blank() {
            complain!(
                "kd-enroll: once one person has enrolled, the password of {:?} is no longer enough for anyone. \
                 Invite all who use it now",
                letter.user
            );
        }
    }
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (store, config) = (context.open_store()?, context.settings(None));
    let candidates = args.candidates(context, &config)?;
    let is_one = args.group.is_none() && args.users.len() == 1;
    args.output.as_deref().map(letter::prepare).transpose()?;
    if args.authenticator {
        authenticator::why_unasked(&config).inspect(|why| complain!("kd-enroll: {why}"));
    }
    if !args.json {
        let account = is_one.then(|| &candidates[0].0);
        super::warn_of_lost_ways_in(context, account, args.authenticator);
    }

    let (mut invited, mut failed, mut listed) = (0, 0, Vec::new());
    let mut left = BTreeMap::<&str, Vec<&str>>::new();
    let outlines = super::outlines(&*store, candidates.iter().map(|(account, _)| account))?;
    for ((account, groups), outline) in candidates.iter().zip(outlines) {
        let mut invite = |outline: Result<Record, _>| {
            let before = match outline {
                Ok(record) if record.user == account.name => record,
                _ => {
                    store.mend(&account.name, None)?;
                    super::outline(&*store, account)?
                }
            };
            if let Some(why) = groups.and_then(|it| args.leaves(account, it, &before)) {
                left.entry(why).or_default().push(&account.name);
                return Ok(None);
            }
            args.invite(&*store, account, &before).map(Some)
        };
        let letter = match invite(outline) {
            Ok(None) => continue,
            Ok(Some(letter)) => letter,
            Err(error) if is_one => return Err(error),
            Err(error) => {
                complain!("kd-enroll: left out {:?}: {error:#}", account.name);
                failed += 1;
                continue;
            }
        };
        match &args.output {
            Some(folder) => letter.file_in(folder)?,
            None if args.json => listed.push(letter.json()),
            None if is_one => show::once(&letter.for_the_screen())?,
            None => show::once(&format!("{}\n\n{:-<72}\n", letter.for_the_screen(), ""))?,
        }
        invited += 1;
    }

    match &args.output {
        None if args.json && is_one => show::once(&listed[0])?,
        None if args.json => show::once(&Value::from(listed))?,
        None if is_one => {}
        Some(folder) if invited > 0 => say!(
            "Invited {invited} of {}. Send each their own file from {folder:?}, and then delete it.",
            candidates.len()
        ),
        _ => say!("Invited {invited} of {}.", candidates.len()),
    }
    for (why, users) in left {
        complain!("Left as they are ({why}): {}.", show::names(&users));
    }
    ensure!(failed < candidates.len(), "nobody was invited");
    Ok(answer(failed == 0))
}
