//! Checks of the templates in the store.

use std::collections::BTreeMap;

use kd_core::ledger::{Files, Ledger};
use kd_core::record::{Person, State};
use kd_core::time::Stamp;
use rayon::prelude::*;

use super::finding::{Finding, Severity, some_of};
use super::users::Users;

/// What the store holds.
pub struct Survey {
    /// Whether anyone has begun to enroll.
    pub in_use: bool,
    pub findings: Vec<Finding>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Condition {
    Unused,
    Sound,
    Unreadable,
    DamagedTiming,
    Orphaned,
    AnotherUid,
    Unfinished,
    NoCodes,
}

/// Reads every template.
pub fn survey(store: &Files, accounts: &Users) -> Survey {
    let users = match store.users() {
        Ok(users) => users,
        Err(error) => {
            let fix = "Make it a folder of root's with mode 0700, on a disk that is mounted.";
            let findings = vec![Severity::Error.finding(
                "store",
                format!("The store is unusable: {error}."),
                fix,
            )];
            return Survey {
                in_use: true,
                findings,
            };
        }
    };
    let conditions: Vec<Condition> = users
        .par_iter()
        .map(|user| condition(store, accounts, user))
        .collect();
    let mut users_by_condition: BTreeMap<Condition, Vec<String>> = BTreeMap::new();
    for (condition, user) in conditions.into_iter().zip(users) {
        users_by_condition.entry(condition).or_default().push(user);
    }
    users_by_condition.remove(&Condition::Unused);
    Survey {
        in_use: !users_by_condition.is_empty(),
        findings: users_by_condition
            .iter()
            .filter_map(|(condition, users)| finding(condition, users))
            .collect(),
    }
}

fn condition(store: &Files, accounts: &Users, user: &str) -> Condition {
    let record = match store.read(user) {
        Ok(Some(record)) => record,
        Ok(None) => return Condition::Unused,
        Err(_) => return Condition::Unreadable,
    };
    let now = Stamp::now();
    let people = || {
        record
            .people
            .values()
            .filter(|person| person.state(now) != State::NotEnrolled)
    };
    let is_stuck = |person: &Person| {
        person.state(now) == State::Learning && person.open_invitation(now).is_none()
    };
    // A directory that is down has not deleted anyone.
    let uid = accounts.account(user).map(|account| account.uid);
    match (record.state(now), uid) {
        (State::NotEnrolled, _) => Condition::Unused,
        (_, Ok(None)) => Condition::Orphaned,
        (_, Ok(uid)) if record.is_for_another(uid) => Condition::AnotherUid,
        _ if record
            .enrollments()
            .any(|(_, enrollment)| enrollment.is_damaged()) =>
        {
            Condition::DamagedTiming
        }
        _ if people().any(is_stuck) => Condition::Unfinished,
        _ if people().any(|person| person.codes.value.left(record.passwords.current()) == 0) => {
            Condition::NoCodes
        }
        _ => Condition::Sound,
    }
}

fn finding(condition: &Condition, users: &[String]) -> Option<Finding> {
    let (severity, check, problem, fix) = match condition {
        Condition::Unused | Condition::Sound => return None,
        Condition::Unreadable => (
            Severity::Error,
            "template-unreadable",
            "These users are refused because their templates cannot be read",
            "`kd-enroll status USER` gives the cause. Import their template from another machine, or run `kd-enroll invite USER`.",
        ),
        Condition::DamagedTiming => (
            Severity::Error,
            "template-damaged",
            "The timing of these users is damaged, so only their recovery codes work",
            "Run `kd-enroll invite USER`, or import their template from another machine.",
        ),
        Condition::Orphaned => (
            Severity::Warning,
            "deleted-user",
            "These users have templates but no account here",
            "If they were renamed, the template follows at their next login. If they have left, run `kd-enroll remove USER`. An export carries the removal to other machines.",
        ),
        Condition::AnotherUid => (
            Severity::Error,
            "reused-name",
            "These users are refused because their templates were made for another uid",
            "If it is the same person, run `kd-enroll unlock USER --adopt-uid`. If not, run `kd-enroll remove USER`.",
        ),
        Condition::Unfinished => (
            Severity::Warning,
            "learning-lapsed",
            "These users have too few samples for a verdict, and no invitation to gather more with",
            "Run `kd-enroll invite USER` again.",
        ),
        Condition::NoCodes => (
            Severity::Warning,
            "no-recovery-codes",
            "These users have no recovery codes left",
            "Run `kd-enroll recovery USER`.",
        ),
    };
    Some(severity.finding(check, format!("{problem}: {}.", some_of(users)), fix))
}
