//! `kd-enroll status`.

use std::process::ExitCode;

use anyhow::Result;
use kd_core::account::Account;
use kd_core::console::Channel;
use kd_core::ledger::Ledger;
use kd_core::record::{Enrollment, Person, Record, SOLE, State};
use kd_core::running::{BUDGET, Test};
use kd_core::scoring::Strength;
use kd_core::time::{DAY, Stamp};
use rayon::prelude::*;
use serde::Serialize;

use crate::context::{Context, answer};
use crate::show;

const DAMAGED: &str = "damaged";

/// Show one user in full, or a line for everyone
///
/// For one user, the exit status says whether they have a usable template. For everyone, it says
/// whether every header could be read.
#[derive(clap::Args)]
pub struct Args {
    /// Who [default: everyone]
    user: Option<String>,
    /// Print JSON: an object for one user, a list for everyone
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Status {
    user: String,
    state: &'static str,
    problem: Option<String>,
    samples: usize,
    samples_needed: Option<usize>,
    samples_with_holds: usize,
    password_samples: usize,
    code_word_only: bool,
    channels: Vec<Channel>,
    strength: Strength,
    last_verdict: Option<&'static str>,
    last_verdict_at: Option<String>,
    refusals: usize,
    locked_until: Option<String>,
    unknown_password_refusals: usize,
    unknown_password_locked_until: Option<String>,
    codes_left: usize,
    authenticator: bool,
    invited_until: Option<String>,
    /// Always null: nobody lapses.
    learning_until: (),
    exempt_until: Option<String>,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (store, now) = (context.open_store()?, Stamp::now());
    let Some(user) = args.user else {
        let read = |user: String| match store.outline(&user) {
            Ok(record) => record
                .filter(|record| !record.is_blank())
                .map(|record| Status::of(&record, now)),
            Err(error) => Some(
                Status {
                    user,
                    ..Status::default()
                }
                .damaged(error.to_string()),
            ),
        };
        let all: Vec<_> = store.users()?.into_par_iter().filter_map(read).collect();
        match args.json {
            true => show::json(&all)?,
            false if all.is_empty() => say!("Nobody is enrolled."),
            false => show::table(
                [HEADINGS.map(String::from)]
                    .into_iter()
                    .chain(all.iter().map(Status::row)),
            ),
        }
        return Ok(answer(all.iter().all(|status| status.problem.is_none())));
    };

    let account = Account::resolve(&user)?;
    let nobody = Status {
        user: account.name.clone(),
        state: State::NotEnrolled.name(),
        ..Status::default()
    };
    let status = match store.read(&account.name_in(&store)) {
        Ok(None) => nobody,
        Err(error) => nobody.damaged(error.to_string()),
        Ok(Some(record)) => {
            let status = Status {
                user: account.name,
                ..Status::of(&record, now)
            };
            match record.state(now) != State::NotEnrolled && record.is_for_another(account.uid) {
                true => status.damaged("the template was made for another uid of this name".into()),
                false => status,
            }
        }
    };
    if args.json {
        show::json(&status)?
    } else {
        show::table(status.details())
    }
    Ok(answer(
        [State::Enrolled.name(), State::Learning.name()].contains(&status.state),
    ))
}

const HEADINGS: [&str; 10] = [
    "USER",
    "STATE",
    "SAMPLES",
    "CHANNELS",
    "BREAK-IN (PRESSES)",
    "BREAK-IN (RELEASES)",
    "LAST VERDICT",
    "LOCKOUT",
    "CODES",
    "AUTHENTICATOR",
];

impl Status {
    fn of(record: &Record, now: Stamp) -> Self {
        let (nobody, nothing) = (Person::default(), Enrollment::default());
        let person = record.people.get(SOLE).unwrap_or(&nobody);
        let enrollment = person
            .guard()
            .or(person.unfinished())
            .map_or(&nothing, |(_, it)| it);
        let password = record.passwords.current();
        let (known, unknown) = (
            password.and_then(|id| person.test(Some(id))),
            &person.unknown_password,
        );
        let closed_until = |test: &Test| test.closed_until(now).map(|end| end.to_string());
        let last = &record.local.last;
        let status = Self {
            user: record.user.clone(),
            state: person.state(now).name(),
            problem: None,
            samples: enrollment.samples,
            samples_needed: (person.state(now) == State::Learning).then_some(enrollment.needed),
            samples_with_holds: enrollment.samples_with_holds,
            password_samples: password
                .and_then(|id| enrollment.password_samples.get(&id).copied())
                .unwrap_or(0),
            code_word_only: enrollment.code_word_only,
            channels: enrollment.channels.iter().copied().collect(),
            strength: enrollment.strength.value,
            last_verdict: last
                .value
                .map(|accepted| if accepted { "accepted" } else { "refused" }),
            last_verdict_at: last.value.map(|_| last.at.to_string()),
            refusals: known.map_or(0, |test| test.used(now)),
            locked_until: known.and_then(closed_until),
            unknown_password_refusals: unknown.used(now)
                + record.wrong_code_words.with(false).within(DAY, now),
            unknown_password_locked_until: closed_until(unknown),
            codes_left: person.codes.value.left(password),
            authenticator: person.has_authenticator(now),
            invited_until: person
                .open_invitation(now)
                .map(|invitation| invitation.period.until.to_string()),
            learning_until: (),
            exempt_until: record
                .exemption
                .value
                .filter(|_| record.is_exempt(now))
                .map(|period| period.until.to_string()),
        };
        match enrollment.is_damaged() {
            true => status.damaged("the timing is damaged; only recovery codes work".into()),
            false => status,
        }
    }

    fn damaged(self, problem: String) -> Self {
        Self {
            state: DAMAGED,
            problem: Some(problem),
            ..self
        }
    }

    fn progress(&self) -> String {
        self.samples_needed
            .map_or(self.samples.to_string(), |needed| {
                format!("{} of {needed}", self.samples)
            })
    }

    fn channel_names(&self) -> String {
        let names: Vec<_> = self.channels.iter().map(|channel| channel.name()).collect();
        if names.is_empty() {
            "-".into()
        } else {
            names.join(",")
        }
    }

    fn last(&self) -> String {
        self.last_verdict
            .zip(self.last_verdict_at.as_ref())
            .map_or("-".into(), |(verdict, at)| format!("{verdict} {at}"))
    }

    fn row(&self) -> [String; 10] {
        let share = |share: Option<f32>| share.map_or("-".into(), show::share);
        [
            self.user.clone(),
            format!(
                "{}{}",
                self.state,
                if self.exempt_until.is_some() {
                    ", exempt"
                } else {
                    ""
                }
            ),
            self.progress(),
            self.channel_names(),
            share(self.strength.presses),
            share(self.strength.releases),
            self.last(),
            match &self.unknown_password_locked_until {
                Some(until) if self.locked_until.is_none() => {
                    format!("changed password locked until {until}")
                }
                _ => lockout(self.refusals, &self.locked_until),
            },
            self.codes_left.to_string(),
            yes_or_no(self.authenticator),
        ]
    }

    fn details(&self) -> Vec<[String; 2]> {
        let line = |name: &str, value: String| [name.into(), value];
        let mut lines = vec![
            line("User", self.user.clone()),
            line("State", self.state.into()),
        ];
        let dated = [
            ("Problem", &self.problem),
            ("Exempt until", &self.exempt_until),
            ("Invited until", &self.invited_until),
        ];
        lines.extend(
            dated
                .into_iter()
                .filter_map(|(name, value)| Some(line(name, value.clone()?))),
        );
        if self.samples > 0 || self.samples_needed.is_some() {
            let password = if self.code_word_only {
                "not used".into()
            } else {
                self.password_samples.to_string()
            };
            lines.push(line(
                "Code word samples",
                format!(
                    "{} ({} with holds)",
                    self.progress(),
                    self.samples_with_holds
                ),
            ));
            lines.extend([
                line("Password samples", password),
                line("Channels seen", self.channel_names()),
            ]);
            lines.extend(show::strength(self.strength));
            lines.extend([
                line("Last verdict", self.last()),
                line("Lockout", lockout(self.refusals, &self.locked_until)),
            ]);
            let unknown = lockout(
                self.unknown_password_refusals,
                &self.unknown_password_locked_until,
            );
            lines.push(line("Lockout of a changed password", unknown));
        }
        if lines.len() > 2 {
            lines.push(line("Recovery codes left", self.codes_left.to_string()));
            lines.push(line("Authenticator", yes_or_no(self.authenticator)));
        }
        lines
    }
}

fn yes_or_no(yes: bool) -> String {
    if yes { "yes" } else { "no" }.into()
}

fn lockout(refusals: usize, until: &Option<String>) -> String {
    until
        .as_ref()
        .map_or(format!("{refusals} of {BUDGET} rounds used"), |until| {
            format!("locked until {until}")
        })
}
