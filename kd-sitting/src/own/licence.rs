//! What a user has shown, kept until their change is committed.

use kd_core::config::Config;
use kd_core::decide::own::{is_undisturbed, may_look};
use kd_core::login::Vouched;
use kd_core::record::{Event, Record};
use kd_core::time::Stamp;

/// Leave to change one person. An enrollment takes minutes, in which it may become void.
pub struct Licence {
    /// The record on which it was granted.
    pub(super) before: Record,
    pub(super) person: String,
    /// `None` if the password alone did, because nobody was enrolled or invited.
    pub vouched: Option<Vouched>,
}

impl Licence {
    /// What must be committed with the change. `None` if there is to be no change.
    pub fn charges(
        &self,
        record: &Record,
        uid: Option<u32>,
        config: &Config,
        now: Stamp,
    ) -> Option<Vec<Event>> {
        may_look(record, uid, Some(&self.person)).ok()?;
        let (people, charges) = match &self.vouched {
            Some(vouched) => (
                vec![&*self.person, &*vouched.person],
                vouched.charges(record, config, now)?,
            ),
            None => (record.people.keys().map(|name| &**name).collect(), vec![]),
        };
        is_undisturbed(&self.before, record, &people).then_some(charges)
    }

    /// After a change of its own, which has left `record`.
    pub fn renew(&mut self, record: &Record) {
        self.before = record.clone();
        self.vouched.iter_mut().for_each(Vouched::mark_charged);
    }
}
