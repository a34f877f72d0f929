//! Who is asked at all.

use crate::history::Reason;
use crate::record::{Record, State};
use crate::time::{DAY, Stamp};

/// For this many days after an invitation has expired, someone who gives it is told so.
const EXPLAINED_FOR: u32 = 30;

/// What the configuration says of an account.
#[derive(Clone, Copy, Debug, Default)]
pub struct Groups {
    /// It is in one of `exempt_groups`.
    pub exempt: bool,
    /// It is in one of `required_groups`.
    pub required: bool,
}

/// Why someone is left to the next module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unasked {
    /// By `exempt_groups`.
    #[error("in an exempt group")]
    ExemptGroup,
    /// By `kd-enroll exempt`.
    #[error("exempt")]
    Exempt,
    /// There is nothing to check.
    #[error("not enrolled")]
    NotEnrolled,
}

/// What is to be done with an account, before any prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Nothing.
    Unasked(Unasked),
    /// It is refused at once. A fault is a record that cannot be read, or that is another uid's.
    Barred(Reason),
    /// The first prompt takes an invitation. Whether the password alone will do is
    /// [`Groups::required`]'s to say.
    Invited,
    /// The dialogue.
    Asked,
}

/// `record` is `Err` if it could not be read, and `Ok(None)` if there is none.
pub fn standing<E>(
    record: Result<Option<&Record>, E>,
    uid: Option<u32>,
    groups: Groups,
    now: Stamp,
) -> Standing {
    let unenrolled = match groups.required {
        true => Standing::Barred(Reason::NotEnrolled),
        false => Standing::Unasked(Unasked::NotEnrolled),
    };
    let record = match record {
        Ok(Some(record)) if record.suspended.value => return Standing::Barred(Reason::Suspended),
        _ if groups.exempt => return Standing::Unasked(Unasked::ExemptGroup),
        Err(_) => return Standing::Barred(Reason::Fault),
        Ok(None) => return unenrolled,
        Ok(Some(record)) => record,
    };
    let is_foreign = record.is_for_another(uid);
    let mut invitations = record
        .people
        .values()
        .filter_map(|person| person.invitation.value.as_ref());
    match record.state(now) {
        _ if record.is_exempt(now) && !is_foreign => Standing::Unasked(Unasked::Exempt),
        State::NotEnrolled if is_foreign => unenrolled,
        State::NotEnrolled
            if invitations.any(|it| now.since(it.period.until) < EXPLAINED_FOR * DAY) =>
        {
            Standing::Invited
        }
        State::NotEnrolled => unenrolled,
        _ if is_foreign => Standing::Barred(Reason::Fault),
        State::Invited => Standing::Invited,
        State::Learning | State::Enrolled => Standing::Asked,
    }
}
