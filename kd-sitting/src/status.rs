//! What `status` says of an account or a person, as JSON and as text.

use kd_core::console::Channel;
use kd_core::ledger::LedgerError;
use kd_core::record::{Enrollment, Person, Record, SOLE, State};
use kd_core::running::{BUDGET, Test};
use kd_core::scoring::Strength;
use kd_core::time::{DAY, Stamp};
use serde::Serialize;

use crate::Shown;
use crate::rounds::percent;

const DAMAGED: &str = "damaged";

/// The keys that move one way after a guess with the right password and another after a wrong one.
const TELLING: [&str; 6] = [
    "last_verdict",
    "last_verdict_at",
    "refusals",
    "locked_until",
    "unknown_password_refusals",
    "unknown_password_locked_until",
];

/// With its JSON keys.
#[derive(Default, Serialize)]
pub struct Status {
    user: String,
    person: Option<String>,
    state: &'static str,
    suspended: bool,
    /// What is wrong with the template.
    pub problem: Option<String>,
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
    /// A shared account's. Its own counts are then zero.
    people: Vec<Status>,
}

/// A line for each account, or for each of a shared account's people, under headings.
pub fn list(all: &[Status]) -> impl Iterator<Item = [String; 10]> {
    let rows = all.iter().flat_map(Status::each).map(Status::row);
    [HEADINGS.map(String::from)].into_iter().chain(rows)
}

/// A person's name as `--person` takes it.
pub fn shown(name: &str) -> &str {
    if name == SOLE { "-" } else { name }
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
    /// Of the account that is now called `user`, or of `only` one of its people.
    pub fn of(user: &str, record: &Record, only: Option<&str>, now: Stamp) -> Self {
        let nobody = Person::default();
        let account = |person: &Person| Self {
            user: user.into(),
            ..Self::of_person(record, person, now)
        };
        let of = |name: &str, person: &Person| match record.is_shared() {
            false => account(person),
            // The record does not say whose the last verdict was.
            true => Self {
                person: Some(shown(name).into()),
                last_verdict: None,
                last_verdict_at: None,
                ..account(person)
            },
        };
        if only.is_some() || !record.is_shared() {
            let name = only.unwrap_or(SOLE);
            return of(name, record.people.get(name).unwrap_or(&nobody));
        }
        let people: Vec<_> = record.present().map(|(name, it)| of(name, it)).collect();
        Self {
            state: record.state(now).name(),
            problem: people.iter().find_map(|person| person.problem.clone()),
            people,
            ..account(&nobody)
        }
    }

    /// Of an account whose record cannot be read.
    pub fn unreadable(user: &str, error: &LedgerError) -> Self {
        let status = Self {
            user: user.into(),
            ..Self::default()
        };
        status.damaged(error.to_string())
    }

    /// Whether there is a code word to log in with.
    pub fn is_usable(&self) -> bool {
        !self.suspended && [State::Enrolled.name(), State::Learning.name()].contains(&self.state)
    }

    /// Whether the rhythm of each of its people is checked, unless they are suspended.
    pub fn has_enrolled(&self) -> bool {
        let is_enrolled = |it: &Self| it.state == State::Enrolled.name();
        is_enrolled(self) && self.each().iter().all(|it| is_enrolled(it) || it.suspended)
    }

    /// Whether it would make no difference if they had enrolled.
    pub fn is_excused(&self) -> bool {
        self.suspended || self.exempt_until.is_some()
    }

    /// All that is known, a name and a value to a line.
    pub fn table(&self) -> Vec<[String; 2]> {
        self.lines(true)
    }

    /// What the user gets. Whoever sits at their shell must not learn how a guess went.
    pub(crate) fn for_the_user(&self) -> serde_json::Result<Shown> {
        fn blank(status: &mut serde_json::Value) {
            TELLING.iter().for_each(|&key| drop(status[key].take()));
            status["people"]
                .as_array_mut()
                .into_iter()
                .flatten()
                .for_each(blank);
        }
        let mut json = serde_json::to_value(self)?;
        blank(&mut json);
        Ok(Shown::Status {
            table: self.lines(false),
            json: serde_json::to_string_pretty(&json)?,
        })
    }

    fn lines(&self, is_for_root: bool) -> Vec<[String; 2]> {
        let blocks: Vec<_> = self
            .each()
            .iter()
            .map(|it| it.details(is_for_root))
            .collect();
        blocks.join(&Default::default() as &[String; 2])
    }

    fn each(&self) -> &[Self] {
        match self.people.is_empty() || self.state == DAMAGED {
            true => std::slice::from_ref(self),
            false => &self.people,
        }
    }

    fn of_person(record: &Record, person: &Person, now: Stamp) -> Self {
        let nothing = Enrollment::default();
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
            state: person.state(now).name(),
            suspended: record.suspended.value || person.suspended.value,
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
            exempt_until: record
                .exemption
                .value
                .filter(|_| record.is_exempt(now))
                .map(|period| period.until.to_string()),
            ..Self::default()
        };
        match enrollment.is_damaged() {
            true => status.damaged("the timing is damaged; only recovery codes work".into()),
            false => status,
        }
    }

    /// The same, with a `problem`.
    pub fn damaged(self, problem: String) -> Self {
        Self {
            state: DAMAGED,
            problem: Some(problem),
            ..self
        }
    }

    fn standing(&self) -> String {
        let overruled = match (self.suspended, &self.exempt_until) {
            (true, _) => ", suspended",
            (false, Some(_)) => ", exempt",
            (false, None) => "",
        };
        format!("{}{overruled}", self.state)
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
        let share = |share: Option<f32>| share.map_or("-".into(), percent);
        [
            match &self.person {
                Some(person) => format!("{} as {person}", self.user),
                None => self.user.clone(),
            },
            self.standing(),
            self.progress(),
            self.channel_names(),
            share(self.strength.presses),
            share(self.strength.releases),
            self.last(),
            match &self.unknown_password_locked_until {
                Some(until) if self.locked_until.is_none() => {
                    format!("a new password is locked until {until}")
                }
                _ => lockout(self.refusals, &self.locked_until),
            },
            self.codes_left.to_string(),
            yes_or_no(self.authenticator),
        ]
    }

    fn details(&self, is_for_root: bool) -> Vec<[String; 2]> {
        let line = |name: &str, value: String| [name.into(), value];
        let mut lines = vec![line("User", self.user.clone())];
        lines.extend(self.person.clone().map(|person| line("Person", person)));
        lines.push(line("State", self.standing()));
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
            lines.extend(strength(self.strength));
        }
        if is_for_root && (self.samples > 0 || self.samples_needed.is_some()) {
            if self.person.is_none() {
                lines.push(line("Last verdict", self.last()));
            }
            lines.push(line("Lockout", lockout(self.refusals, &self.locked_until)));
            let unknown = lockout(
                self.unknown_password_refusals,
                &self.unknown_password_locked_until,
            );
            lines.push(line("Lockout with any other password", unknown));
        }
        if self.state != State::NotEnrolled.name() {
            lines.push(line("Recovery codes left", self.codes_left.to_string()));
            lines.push(line("Authenticator", yes_or_no(self.authenticator)));
        }
        lines
    }
}

/// How strong a template is on each kind of channel, a line each.
fn strength(strength: Strength) -> [[String; 2]; 2] {
    let estimate = |estimate: Option<f32>, unknown: &str| {
        estimate.map_or(unknown.into(), |estimate| {
            format!(
                "an estimated {} of impostors get in within a day",
                percent(estimate)
            )
        })
    };
    [
        [
            "Break-in risk, most terminals".into(),
            estimate(strength.presses, "no estimate"),
        ],
        [
            "Break-in risk, console or kitty".into(),
            estimate(
                strength.releases,
                "no estimate; as on most terminals until holds are learned",
            ),
        ],
    ]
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
