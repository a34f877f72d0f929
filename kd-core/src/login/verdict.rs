//! Reaching the verdict under the template's lock, so that parallel tries count exactly, and
//! writing it down.

use super::confirm::Earned;
use super::{Level, Login};
use crate::attempt::Attempt;
use crate::console::Channel;
use crate::dialogue::{RECOVERY_HINT, Stop};
use crate::scoring::{Reason, Verdict};
use crate::secret::Secret;
use crate::store::{Event, StoreError};
use crate::template::{LastVerdict, SealError, Template};

/// Why a login is refused.
#[derive(Debug)]
pub enum Cause {
    /// The dialogue did not get to its end.
    Stop(Stop),
    /// The models, or their guards.
    Rhythm(Reason),
    Locked,
    /// Only the password was asked for, and that turned out not to be enough.
    NeedsCodeWord,
    SpentCode,
    NotEnrolled,
    Lapsed,
    AnotherUid,
    Store(StoreError),
}

impl From<Stop> for Cause {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<StoreError> for Cause {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl Cause {
    /// Its name in the history.
    fn name(&self) -> &'static str {
        match self {
            Self::Rhythm(Reason::Replay) => "replay",
            Self::Rhythm(Reason::Extreme) => "extreme-timing",
            Self::Rhythm(_) => "rhythm",
            Self::Locked => "locked",
            Self::NeedsCodeWord => "needs-code-word",
            Self::SpentCode => "spent-code",
            Self::NotEnrolled => "not-enrolled",
            Self::Lapsed => "learning-lapsed",
            Self::Stop(Stop::NoTiming) => "no-timing",
            Self::Stop(Stop::NoReleases) => "no-releases",
            Self::Stop(Stop::Unusable(_)) => "pasted-or-mistyped",
            Self::Stop(Stop::BadPassword | Stop::WrongPassword) => "unusable-password",
            Self::Stop(Stop::WrongCodeWord | Stop::Unfixed | Stop::Unsuitable(_)) => "code-word",
            Self::Stop(Stop::Unanswered(_)) => "unanswered",
            Self::Stop(Stop::Fault(_)) | Self::AnotherUid | Self::Store(_) => "fault",
        }
    }

    /// What an administrator has to mend, if anything.
    fn fault(&self) -> Option<String> {
        match self {
            Self::Store(error) => Some(error.to_string()),
            Self::Stop(Stop::Fault(error)) => Some(error.to_string()),
            Self::AnotherUid => Some(
                "the template was made for another uid of this name; see kd-enroll doctor".into(),
            ),
            _ => None,
        }
    }

    /// What the user is told. Never anything that depends on the password being right.
    pub fn message(&self) -> Option<String> {
        Some(match self {
            Self::Rhythm(_) | Self::Locked | Self::NeedsCodeWord => return None,
            Self::SpentCode => "That code has been used, or has been tried with this password.".into(),
            Self::NotEnrolled => "This account must be enrolled for typing rhythm. Ask for an invitation.".into(),
            Self::Lapsed => format!("Your typing was not learned in time. Ask for a new invitation.\n{RECOVERY_HINT}"),
            Self::Stop(stop @ Stop::NoTiming) => format!(
                "{stop}\nType at a terminal, use kd-askpass (ssh, sudo -A), or answer with a recovery code, \
                 a space and your password."
            ),
            Self::Stop(stop @ Stop::NoReleases) => {
                format!("{stop}\nUse the console, or a terminal with the kitty keyboard protocol.\n{RECOVERY_HINT}")
            }
            Self::Stop(Stop::Fault(SealError::Damaged)) => format!("This account's template is damaged.\n{RECOVERY_HINT}"),
            Self::Stop(Stop::Fault(_)) | Self::AnotherUid | Self::Store(_) => {
                "The typing rhythm check failed. An administrator will find the cause in the system log.".into()
            }
            Self::Stop(Stop::Unanswered(why)) => format!("No answer: {why}."),
            Self::Stop(stop) => stop.to_string(),
        })
    }

    /// Whether the stack goes on as for a wrong password. What a script could cause does not, so
    /// that it cannot lock a directory account.
    pub fn reaches_next_module(&self) -> bool {
        !matches!(
            self,
            Self::SpentCode
                | Self::Stop(
                    Stop::NoTiming | Stop::NoReleases | Stop::Unusable(_) | Stop::Unanswered(_)
                )
        )
    }
}

/// A verdict, with what is known about it.
pub struct Judged {
    /// How it was accepted and what that earns, or why it was refused.
    pub result: Result<(&'static str, Earned), Cause>,
    known_password: Option<bool>,
    score: Option<f32>,
}

impl Judged {
    pub fn acceptance(how: &'static str, earned: Earned) -> Self {
        Self {
            result: Ok((how, earned)),
            known_password: None,
            score: None,
        }
    }

    pub fn refusal(cause: impl Into<Cause>) -> Self {
        Self {
            result: Err(cause.into()),
            known_password: None,
            score: None,
        }
    }
}

impl Login<'_> {
    /// Decides, counts and saves. The work is the same for every verdict, and nothing shows until
    /// it is on disk. `short` says that only the password was asked for.
    pub(super) fn judge(
        &self,
        attempt: Attempt,
        short: bool,
        failed: Option<Stop>,
    ) -> Result<Judged, Cause> {
        let mut locked = self.store.lock(&self.account.name)?;
        let still_short = self.password_suffices(&locked.template);
        if !attempt.is_against(&locked.template) {
            return Err(Cause::NeedsCodeWord);
        }
        let (header, now) = (&mut locked.template.header, self.host.now());
        header.lockout.update(now);

        let known = attempt.known_password;
        let counter = header.lockout.counter(known);
        let verdict = attempt
            .verdict(&counter.earlier_scores(self.origin, now), self.config)
            .filter(|_| failed.is_none());
        let score = verdict.map(|verdict| verdict.score);
        let refusal = match (failed, verdict) {
            (Some(stop), _) => Some(stop.into()),
            _ if !self.audits() && counter.locked_until(now).is_some() => Some(Cause::Locked),
            _ if short && !(still_short && verdict.is_some()) => Some(Cause::NeedsCodeWord),
            (None, verdict) => verdict
                .and_then(|verdict: Verdict| verdict.refusal)
                .map(Cause::Rhythm),
        };

        if refusal.is_some() {
            header.local.confident_at = None;
            if !self.audits() {
                counter.refuse(self.origin, score, now);
                header.local.unreported = header.local.unreported.saturating_add(known.into());
            }
        } else if known {
            header.lockout.forgive(self.origin);
        }
        header.local.last = Some(LastVerdict {
            at: now,
            accepted: refusal.is_none(),
        });
        if attempt.answered_challenge() {
            header.redraw_swap().map_err(StoreError::from)?;
        }
        self.save(locked)?;

        let how = if verdict.is_some() {
            "rhythm"
        } else {
            "learning"
        };
        let result = refusal.map_or_else(
            || Ok((how, Earned::Sample(Box::new(attempt), verdict))),
            Err,
        );
        Ok(Judged {
            result,
            known_password: Some(known),
            score,
        })
    }

    /// A refusal that came before the rhythm could be judged.
    pub(super) fn unjudged(
        &self,
        cause: Cause,
        template: &Template,
        password: Option<&Secret>,
    ) -> Judged {
        // An audit should not count a stranger's guesses among the logins it would have refused.
        let attempt = password
            .filter(|_| self.audits())
            .and_then(|password| Attempt::begin(template, password, None).ok());
        Judged {
            known_password: attempt.map(|attempt| attempt.known_password),
            ..Judged::refusal(cause)
        }
    }

    /// Syslog gets the verdict and any fault; the reason and the score go only to the history.
    pub(super) fn write_down(&self, judged: &Judged, channel: Channel) {
        let (verdict, reason) = match &judged.result {
            Ok((how @ ("recovery-code" | "invitation"), _)) => (format!("accepted {how}"), *how),
            Ok((how, _)) => ("accepted".into(), *how),
            Err(cause) => {
                cause.fault().inspect(|fault| self.fault(fault));
                (
                    if self.audits() {
                        "would be refused"
                    } else {
                        "refused"
                    }
                    .into(),
                    cause.name(),
                )
            }
        };
        let (user, service) = (&self.account.name, self.service);
        self.host.log(
            Level::Verdict,
            &format!(
                "user={user:?} service={service:?} channel={} {verdict}",
                channel.name()
            ),
        );

        let event = Event {
            at: self.host.now(),
            service: service.into(),
            channel,
            audit: self.audits(),
            accepted: judged.result.is_ok(),
            reason: reason.into(),
            known_password: judged.known_password,
            score: judged.score,
        };
        if let Err(error) = self.store.record(user, &event) {
            self.fault(&error);
        }
    }
}
