//! What users may do to their own record, and what they must show first.
//!
//! Whoever sits at an unlocked shell has the user's uid, so the uid alone changes nothing.

use super::Groups;
use crate::record::{Person, Record, SOLE, State};
use crate::time::Stamp;

/// What a user asks for.
#[derive(Clone, Copy, Debug)]
pub struct Wish<'a> {
    /// For which of the account's people. Without one, it is for whoever vouches for it.
    pub person: Option<&'a str>,
    /// Whether it is an enrollment, the one thing that needs no earlier one.
    pub enrolls: bool,
}

/// What must be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs<'a> {
    /// The password, which is all that a login of this account takes so far.
    Password,
    /// The password and a code: of this person or, with `None`, of any of the account's.
    Code(Option<&'a str>),
}

/// Why nothing that the user could show would do. The text is for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Denied {
    /// The account or the person is.
    #[error("This account is suspended. Ask an administrator.")]
    Suspended,
    /// The record is another uid's.
    #[error("The template of this name was made for another uid. Ask an administrator.")]
    Foreign,
    /// There is nothing to test or change.
    #[error("You are not enrolled. To enroll, run: kd-enroll enroll")]
    NotEnrolled,
    /// The password alone would let in someone whom an administrator has not.
    #[error("Enrolling here takes an invitation. Ask an administrator for one.")]
    Uninvited,
}

/// Whether the user with this `uid` may do anything at all, even look.
pub fn may_look(record: &Record, uid: Option<u32>, person: Option<&str>) -> Result<(), Denied> {
    let theirs = record.people.get(person.unwrap_or(SOLE));
    if record.suspended.value || theirs.is_some_and(|it| it.suspended.value) {
        Err(Denied::Suspended)
    } else if !record.is_blank() && record.is_for_another(uid) {
        Err(Denied::Foreign)
    } else {
        Ok(())
    }
}

impl<'a> Wish<'a> {
    /// What it takes, for a user who [`may_look`].
    pub fn needs(
        self,
        record: &Record,
        groups: Groups,
        self_enroll: bool,
        now: Stamp,
    ) -> Result<Needs<'a>, Denied> {
        let person = self.person.and_then(|name| record.people.get(name));
        let is_first = record.state(now) == State::NotEnrolled;
        let is_new =
            self.person.is_some() && person.is_none_or(|it| it.state(now) == State::NotEnrolled);
        let was_removed = person.is_some_and(|it| it.removed > Stamp::default());
        match () {
            () if !is_first && !is_new => Ok(Needs::Code(self.person)),
            () if !self.enrolls => Err(Denied::NotEnrolled),
            () if !self_enroll => Err(Denied::Uninvited),
            // Their password is refused at logins, and enrolling with it would undo that.
            () if is_first && groups.required => Err(Denied::Uninvited),
            () if is_first => Ok(Needs::Password),
            () if was_removed => Err(Denied::Uninvited),
            () => Ok(Needs::Code(None)),
        }
    }
}

/// Whether nobody has removed, suspended, invited or enrolled the account or these `people`, or
/// replaced their codes, between two readings. Such an act voids what they had shown.
pub fn is_undisturbed(before: &Record, after: &Record, people: &[&str]) -> bool {
    let dates = |record: &Record| {
        let newest = |name: &&str| record.people.get(*name).map(Person::newest);
        let theirs = people.iter().map(|name| newest(name).unwrap_or_default());
        let own = [record.removed.at, record.suspended.at];
        theirs.chain(own).collect::<Vec<_>>()
    };
    dates(before) == dates(after)
}
