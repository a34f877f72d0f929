//! Who is exempt, and who has to enroll.

use super::last_good::Gids;
use super::{Config, Mode};
#[cfg(target_os = "linux")]
use crate::account::{Account, UnknownGroup};

/// The groups through which systems let people become root, and so mend a configuration.
#[cfg(target_os = "linux")]
const ADMINISTRATORS: [&str; 4] = ["root", "sudo", "wheel", "admin"];

/// What keeps a fault from freeing anyone of the need to enroll, or shutting administrators out.
#[derive(Clone, Default)]
pub struct Safeguards {
    /// From faulty lines, or from the last good file.
    requirements: Vec<Requirement>,
    /// Faulty lines would have exempted these groups.
    lost_exemptions: Vec<String>,
    /// A faulty line would have set audit mode.
    lost_audit: bool,
    /// By which a required group is still known after it is renamed, or while it does not resolve.
    gids: Gids,
}

#[derive(Clone)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
struct Requirement {
    groups: Vec<String>,
    except: Vec<String>,
}

#[cfg(target_os = "linux")]
impl Config {
    /// Whether `account` is never asked. A group that does not resolve is reported, and has no members.
    pub fn exempts(&self, account: &Account, report: impl Fn(UnknownGroup)) -> bool {
        let is_in = |group: &String| account.is_in(group).map_err(&report).unwrap_or(false);
        self.exempt_groups.iter().any(is_in)
    }

    /// Whether `account`, unless it is exempt, is refused until it enrolls.
    pub fn requires(&self, account: &Account, report: impl Fn(UnknownGroup)) -> bool {
        let Safeguards {
            requirements,
            lost_exemptions,
            lost_audit,
            gids,
        } = &self.safeguards;
        let is_required = |group: &String| {
            let is_in = account.is_in(group).map_err(&report);
            is_in.unwrap_or_else(|()| gids.get(group).is_some_and(|&gid| account.has_gid(gid)))
        };
        let is_in = |group: &str| account.is_in(group).unwrap_or(false);
        let is_in_any = |groups: &[String]| groups.iter().any(|group| is_in(group));
        let must_mend =
            || (*lost_audit || is_in_any(lost_exemptions)) && ADMINISTRATORS.into_iter().any(is_in);
        let binds = |Requirement { groups, except }: &Requirement| {
            groups.iter().any(is_required) && !is_in_any(except)
        };
        self.required_groups.iter().any(is_required) && !must_mend()
            || requirements.iter().any(binds)
    }
}

impl Config {
    pub(super) fn tighten_groups(&mut self, meant: &Self) {
        self.exempt_groups
            .retain(|group| meant.exempt_groups.contains(group));
        self.safeguards
            .lost_exemptions
            .clone_from(&meant.exempt_groups);
        self.safeguards.lost_audit = meant.mode != self.mode;
        self.require_as(meant);
    }

    /// Goes on requiring those whom `earlier` required, and sparing administrators it exempted.
    pub(super) fn upholding(mut self, earlier: &Self) -> Self {
        self.require_as(earlier);
        if self.exempt_groups.iter().any(|group| gid(group).is_none()) {
            self.safeguards
                .lost_exemptions
                .extend(earlier.exempt_groups.clone());
        }
        self
    }

    fn require_as(&mut self, other: &Self) {
        // Under an audit a requirement refuses nobody, so enforcing it could shut everyone out.
        if other.mode == Mode::Enforce || self.mode == Mode::Audit {
            self.safeguards.requirements.push(Requirement {
                groups: other.required_groups.clone(),
                except: other.exempt_groups.clone(),
            });
        }
    }

    pub(super) fn knowing(mut self, gids: &Gids) -> Self {
        self.safeguards.gids.clone_from(gids);
        self
    }
}

/// The id of the group `name`, if it resolves.
pub fn gid(name: &str) -> Option<u32> {
    Some(nix::unistd::Group::from_name(name).ok()??.gid.as_raw())
}
