//! Whether a machine is in touch with its fleet, and a fleet with its machines.

use anyhow::Result;
use kd_core::ledger::Files;
use kd_fleet::{Central, host};

use super::finding::{Finding, Severity, some_of};
use crate::fleet::silence;

/// With this many changes for each account, a new host fetches several times what it needs.
const UNFOLDED: i64 = 200;

pub fn of_machine(store: &Files) -> Vec<Finding> {
    let health = match host::health(store) {
        Ok(Some(health)) => health,
        Ok(None) => return Vec::new(),
        Err(error) => {
            let fix = "Mend that, or run `kd-enroll fleet join` again.";
            return vec![Severity::Error.finding("fleet", format!("{error:#}"), fix)];
        }
    };
    let (host, contact) = (
        &health.member.host,
        silence(health.last_contact, health.backlog),
    );
    let mut findings = vec![match &health.outage {
        Some(why) => Severity::Warning.finding(
            "fleet-offline",
            format!("This machine cannot reach its fleet, and decides alone: {why}. {contact}"),
            "Mend that. The machine then catches up by itself.",
        ),
        None => Severity::Note.finding(
            "fleet",
            format!("This machine is in a fleet, as {host:?}. {contact}"),
            "Nothing. Add `--store URL` to any command that changes a template, and to `doctor` to check every host.",
        ),
    }];
    if !health.member.is_filled {
        findings.push(Severity::Error.finding(
            "fleet-unsynced",
            "This machine has never had the fleet's records, so while it is offline it refuses everyone whom it \
             has no template of.",
            "Run `kd-enroll fleet join` again, or start kd-agent.",
        ));
    }
    if !health.apart.is_empty() {
        findings.push(Severity::Warning.finding(
            "fleet-apart",
            format!(
                "The fleet did not take this machine's record of {}, so it counts only here.",
                some_of(&health.apart)
            ),
            "Pipe `kd-enroll export USER` into `kd-enroll import --store URL`, or invite them anew.",
        ));
    }
    findings
}

pub fn of_database(fleet: &Central) -> Result<Vec<Finding>> {
    let (hosts, size) = (fleet.hosts()?, fleet.size()?);
    let troubled = hosts.iter().filter(|it| it.is_silent || it.backlog > 0);
    let mut findings: Vec<_> = troubled
        .map(|host| {
            let (severity, state) = match host.is_silent {
                true => (Severity::Warning, "is out of touch"),
                false => (Severity::Note, "is catching up"),
            };
            let contact = silence(host.last_contact, host.backlog as usize);
            severity.finding(
                "fleet-host",
                format!("The host {:?} {state}. {contact}", host.name),
                "Run `kd-enroll fleet status` on it. If it is gone, run `kd-enroll fleet remove-host`.",
            )
        })
        .collect();
    if size.unfolded > UNFOLDED * size.accounts.max(1) {
        findings.push(Severity::Warning.finding(
            "fleet-unpruned",
            format!(
                "The database holds {} changes that could be folded.",
                size.unfolded
            ),
            "Run `kd-enroll fleet prune` daily.",
        ));
    }
    Ok(findings)
}
