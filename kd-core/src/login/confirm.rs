//! What happens once the rest of the stack has accepted the password: learning, spending codes,
//! and telling the user. This stage may never run, so nothing that protects depends on it.

use super::Login;
use super::rounds::Kept;
use crate::challenge::Unsuitable;
use crate::config::Config;
use crate::decide::{self, Admission, Proof, admin};
use crate::dialogue::Stop;
use crate::enrollment::Draft;
use crate::feed::Kind;
use crate::habits::Voucher;
use crate::hash::Workspace;
use crate::history::Reason;
use crate::opened::Text;
use crate::record::{Authenticator, Event, Mark, Passwords, Record, State};
use crate::seal::SealError;
use crate::secret::Secret;
use crate::time::Stamp;

/// With this many recovery codes left, or fewer, each login says so.
const FEW_CODES: usize = 2;

/// What an accepted `auth` stage leaves for the `account` stage.
pub struct Pending {
    pub(super) user: String,
    pub(super) earned: Earned,
    pub(super) is_enforced: bool,
}

impl Pending {
    /// Whether the rhythm was enough, so that the site's own factor can be skipped.
    pub fn is_sure(&self) -> bool {
        self.is_enforced && self.earned.reason() == Reason::Rhythm
    }

    /// Whether nothing vouches for this login until the site's own factor has.
    pub fn needs_factor(&self) -> bool {
        self.earned.reason() == Reason::SiteFactor
    }
}

/// The rounds of an enrollment that a code vouches for.
pub(super) struct Gathered {
    pub draft: Draft,
    /// The invitation's authenticator, sealed under the new code word.
    pub seed: Option<Authenticator>,
}

#[allow(clippy::large_enum_variant, reason = "there is one to a login")]
pub(super) enum Earned {
    Admission {
        admission: Admission,
        rounds: Vec<Kept>,
        gathered: Option<Gathered>,
    },
    /// An invited user logged in without the invitation.
    Reminder,
    /// Nobody was asked, for this reason.
    Exemption(Reason),
}

impl Earned {
    pub fn reason(&self) -> Reason {
        match self {
            Self::Admission { admission, .. } => admission.proof.into(),
            Self::Reminder => Reason::Invited,
            Self::Exemption(reason) => *reason,
        }
    }

    pub fn with(mut self, rounds: Option<Gathered>) -> Self {
        if let Self::Admission { gathered, .. } = &mut self {
            *gathered = rounds;
        }
        self
    }

    /// The samples to keep. This is the slow part, so it comes before the commit.
    pub fn lessons(&self, config: &Config, now: Stamp) -> Result<Vec<Event>, SealError> {
        let (admission, rounds) = match self {
            Self::Reminder | Self::Exemption(_) => return Ok(Vec::new()),
            Self::Admission {
                gathered: Some(gathered),
                ..
            } => return gathered.draft.events(config, now),
            Self::Admission {
                admission, rounds, ..
            } => (admission, rounds),
        };
        let Some(Kept { opened, .. }) = rounds
            .iter()
            .max_by_key(|kept| kept.opened.code_word.is_some())
        else {
            return Ok(Vec::new());
        };
        let theirs = rounds.iter().filter(|kept| kept.opened.who == opened.who);
        let rounds: Vec<_> = theirs.map(|kept| (&kept.typed, kept.channel)).collect();
        let voucher = match admission.proof {
            Proof::Rhythm => Voucher::Verdict,
            _ => Voucher::StepUp,
        };
        Ok(vec![opened.learn(
            &rounds,
            voucher,
            config,
            Mark {
                at: now,
                ..admission.call.mark
            },
        )?])
    }
}

impl Login<'_> {
    /// The `account` stage. Returns what the user should be told. A failure refuses nobody.
    pub fn confirm(&self, pending: &Pending) -> Vec<String> {
        self.try_confirm(pending).unwrap_or_else(|error| {
            self.fault(&error);
            match pending.earned {
                Earned::Admission {
                    gathered: Some(_), ..
                } => vec![
                    "Your typing could not be saved, so your enrollment is not finished.\n\
                     Ask your administrator for a new invitation."
                        .into(),
                ],
                _ => Vec::new(),
            }
        })
    }

    pub(super) fn try_confirm(
        &self,
        Pending { user, earned, .. }: &Pending,
    ) -> Result<Vec<String>, Stop> {
        let now = self.host.now();
        if let Earned::Exemption(reason) = earned {
            // Only now is it known to be a login, and no stranger's guess.
            self.append(self.entry(Kind::Accepted, user).because(*reason));
            return Ok(Vec::new());
        }
        let Earned::Admission {
            admission,
            gathered,
            ..
        } = earned
        else {
            let is_open = self
                .ledger
                .outline(user)?
                .is_some_and(|record| record.state(now) == State::Invited);
            let reminder = "You are invited to enroll your typing.\n\
                            Next time, type the invitation, a space and your password at the first prompt.";
            return Ok(is_open.then(|| reminder.into()).into_iter().collect());
        };
        let lessons = earned.lessons(self.config, now)?;
        let mut refusals = 0;
        let is_taken = |record: &Record| {
            gathered
                .as_ref()
                .is_some_and(|it| it.draft.is_taken(record))
        };
        let record =
            self.commit(user, |record| {
                let Some(person) = record.people.get(&admission.person) else {
                    return Vec::new();
                };
                refusals = person
                    .refusals
                    .standing()
                    .filter(|&mark| mark != admission.call.mark)
                    .count();
                let mut events = decide::confirmed(record, admission, now);
                // It may have been replaced or used meanwhile.
                let is_open = person
                    .open_invitation(now)
                    .zip(admission.code.as_ref())
                    .is_some_and(|(it, code)| it.code.is(code));
                if !events.is_empty()
                    && !is_taken(record)
                    && (is_open || admission.proof != Proof::Invitation)
                {
                    events.extend(lessons.iter().cloned());
                    if let Some(Gathered {
                        draft,
                        seed: seed @ Some(_),
                    }) = gathered
                    {
                        // An older enrollment with the same code word answers for it until this is finished.
                        let older = draft.code_word.owners(record);
                        events.extend(older.iter().chain([&draft.who]).map(|who| {
                            admin::set_authenticator(record, who, seed.clone(), None, now)
                        }));
                    }
                }
                events
            })?;
        if is_taken(&record) {
            let again = "Give your invitation again at your next login.";
            return Ok(vec![format!("{} {again}", Unsuitable::Taken)]);
        }
        let mut notices = notices(&record, &admission.person, refusals, gathered.is_some());
        notices.extend(gathered.as_ref().and_then(|Gathered { draft, .. }| {
            let enrollment = record.enrollment(&draft.who).filter(|it| it.finished)?;
            let length = draft.longer_code_word(enrollment.strength.value, self.config)?;
            Some(format!(
                "Your code word is too short to tell you from others well.\nAsk for a new invitation, and choose \
                 one of {length} characters or more."
            ))
        }));
        Ok(notices)
    }

    /// The `password` stage, after a change. Logins would find out by themselves; this makes the new
    /// password the current one at once, so that nothing done with the old one bears on the owner.
    pub fn password_changed(&self, password: &Secret) {
        let adopt = || {
            let Some(record) = self
                .record()?
                .filter(|record| record.passwords.current().is_some())
            else {
                return Ok(());
            };
            let (hash, now) = (
                Text::password(password, &record, &mut Workspace::default())?.hash,
                self.host.now(),
            );
            self.commit(&record.user, |record| {
                match record.passwords.current() == Some(hash.id()) {
                    true => Vec::new(),
                    false => vec![
                        Event::PasswordAccepted(Passwords::accepted(&hash, 1, record.stamp(now))),
                        Event::Confident(record.local.confident.next(false, now)),
                    ],
                }
            })?;
            Ok(())
        };
        adopt().unwrap_or_else(|error: Stop| self.fault(&error));
    }
}

fn notices(record: &Record, person: &str, refusals: usize, has_gathered: bool) -> Vec<String> {
    let mut notices = Vec::new();
    match refusals {
        0 => {}
        1 => notices.push("1 attempt with your password was refused since your last login.".into()),
        count => notices.push(format!(
            "{count} attempts with your password were refused since your last login."
        )),
    }
    if refusals > 0 {
        notices.push("If that was not you, change your password.".into());
    }
    let Some(person) = record.people.get(person) else {
        return notices;
    };
    match person.unfinished() {
        _ if !has_gathered => {}
        Some((_, enrollment)) => notices.push(format!(
            "Your enrollment has {} of its {} rounds.\nTo go on, give the same code again when you log in at a terminal.",
            enrollment.samples, enrollment.needed
        )),
        None => notices.push("Your typing is learned, and will be checked from now on.".into()),
    }
    let left = person.codes.value.left(record.passwords.current());
    if left <= FEW_CODES {
        notices.push(format!(
            "Recovery codes left: {left}. For new ones, run: kd-enroll recovery"
        ));
    }
    notices
}
