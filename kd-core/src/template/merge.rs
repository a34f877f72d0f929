//! Merging another machine's copy of a template. Copies can meet in any order, any number of times.

use std::cmp::Ordering;

use super::{Generation, Header, Template, Texts};
use crate::time::Stamp;

impl<T: Clone> Generation<T> {
    /// The later generation wins; two copies of one generation are joined by `join`.
    fn merge(&mut self, other: &Self, join: impl FnOnce(&mut T, &T)) {
        match self.at.cmp(&other.at) {
            Ordering::Less => self.clone_from(other),
            Ordering::Equal => join(&mut self.value, &other.value),
            Ordering::Greater => {}
        }
    }
}

fn timing_age(header: &Header) -> (Stamp, Option<Stamp>) {
    (
        header.enrollment.at,
        header
            .enrollment
            .value
            .as_ref()
            .map(|enrollment| enrollment.revised),
    )
}

impl Template {
    /// Takes from `other` whatever is newer, and says whether that changed anything.
    pub fn merge(&mut self, other: &Self, now: Stamp) -> bool {
        self.header.lockout.update(now);
        let before = self.header.clone();
        let (ours, theirs) = (&mut self.header, &other.header);

        let repairs =
            matches!(self.texts, Texts::Damaged(_)) && theirs.enrollment.at == ours.enrollment.at;
        if repairs || timing_age(theirs) > timing_age(ours) {
            ours.enrollment.clone_from(&theirs.enrollment);
            self.texts.clone_from(&other.texts);
            ours.local
                .confident_at
                .take_if(|_| ours.enrollment.at != before.enrollment.at);
            ours.local
                .uid
                .take_if(|_| ours.enrollment.at != before.enrollment.at);
        }
        ours.codes.merge(&theirs.codes, |ours, theirs| {
            ours.iter_mut()
                .zip(theirs)
                .for_each(|(ours, theirs)| ours.merge(theirs));
        });
        ours.invitation.merge(&theirs.invitation, |ours, theirs| {
            if let (Some(ours), Some(theirs)) = (ours, theirs) {
                ours.code.merge(&theirs.code);
            }
        });
        ours.exemption.merge(&theirs.exemption, |_, _| {});
        ours.lockout.merge(&theirs.lockout);
        ours.lockout.update(now);
        repairs || *ours != before
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::template::{Enrollment, GivenCode, Local, RECOVERY_CODES, TRIES};
    use crate::time::{DAY, Period};

    /// An enrolled template, its first recovery code, and a clock that ticks a second per reading.
    fn enrolled() -> (Template, GivenCode, impl FnMut() -> Stamp) {
        let mut now = Stamp::now();
        let mut template = Template::new("owner").unwrap();
        template
            .header
            .enrollment
            .replace(Some(Enrollment::default()), now);
        let line = format!("{} password", template.header.issue_codes(now).unwrap()[0]);
        let code = template.header.find_code(line.as_bytes(), now).unwrap().0;
        (template, code, move || {
            now = now.plus(Duration::from_secs(1));
            now
        })
    }

    fn refuse(template: &mut Template, now: Stamp) {
        template
            .header
            .lockout
            .known_password
            .refuse("tty1", None, now);
    }

    #[test]
    fn an_old_export_revives_no_code_and_resets_no_count() {
        let (old, code, mut now) = enrolled();
        let mut template = old.clone();
        template.header.spend_code(&code);
        refuse(&mut template, now());
        assert!(!template.merge(&old, now()));
        assert_eq!(template.header.codes_left(), RECOVERY_CODES - 1);
        assert_eq!(template.header.lockout.known_password.count(), 1);
    }

    #[test]
    fn an_old_export_undoes_no_unlock_recovery_or_removal() {
        let (mut old, code, mut now) = enrolled();
        (0..TRIES).for_each(|_| refuse(&mut old, now()));
        let mut template = old.clone();
        // Even on a machine whose clock is behind.
        let behind = now().minus(Duration::from_secs(60));
        template.header.lockout.clear(behind);
        template.header.issue_codes(behind).unwrap();
        assert!(!template.merge(&old, now()));
        assert_eq!(
            template.header.lockout.known_password.locked_until(now()),
            None
        );
        assert!(!template.header.charge_code(&code));

        template.remove(behind);
        old.header.enrollment.value.as_mut().unwrap().revised = now();
        assert!(!template.merge(&old, now()));
        assert!(old.merge(&template, now()));
        assert_eq!(
            (old.header.codes_left(), old.header.enrollment.value),
            (0, None)
        );
    }

    #[test]
    fn refusals_after_an_unlock_elsewhere_still_count() {
        let (mut here, _, mut now) = enrolled();
        refuse(&mut here, now());
        let mut there = here.clone();
        there.header.lockout.clear(now());
        refuse(&mut here, now());
        assert!(here.merge(&there, now()));
        assert_eq!(here.header.lockout.known_password.count(), 1);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn machines_agree_whatever_they_did(steps in prop::collection::vec((0..3usize, 0..14usize), 0..60)) {
            let (template, code, mut now) = enrolled();
            let mut machines = [template.clone(), template.clone(), template];
            for (machine, step) in steps {
                let other = machines[step % 3].clone();
                let template = &mut machines[machine];
                let header = &mut template.header;
                match step {
                    0..3 => drop(template.merge(&other, now())),
                    3 => header.lockout.clear(now()),
                    4 => header.lockout.forgive("tty1"),
                    5 => drop(header.charge_code(&code)),
                    6 => drop(header.spend_code(&code)),
                    7 => drop(header.issue_codes(now())),
                    8 => header.exemption.replace(Some(Period::new(now(), DAY)), now()),
                    9 => template.remove(now()),
                    _ => refuse(template, now()),
                }
            }
            let end = now();
            let merged = [[0, 1, 2], [2, 0, 1], [1, 2, 0]].map(|[first, rest @ ..]| {
                let mut template = machines[first].clone();
                for other in rest { template.merge(&machines[other], end); }
                template.header.local = Local::default();
                template
            });
            prop_assert!(merged[0] == merged[1] && merged[1] == merged[2]);
            for machine in &machines {
                prop_assert!(!merged[0].clone().merge(machine, end));
            }
        }
    }
}
