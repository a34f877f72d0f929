//! What syslog is told of an event. Those who may use sudo can often read it, so it gets no score,
//! no reason for a refusal, and nothing else that depends on whether a password was right.

use super::{Entry, Kind};
use crate::history::Reason;

impl Entry {
    /// Its line. Texts are quoted and escaped, so that none can pass for another field.
    pub fn for_syslog(&self) -> String {
        let mut fields = vec![format!("user={:?} service={:?}", self.user, self.service)];
        fields.extend(self.channel.map(|it| format!("channel={}", it.name())));
        fields.push(match (self.event, self.reason) {
            (Kind::Refused, _) if self.audit => "would be refused".into(),
            (Kind::Refused | Kind::Closed, _)
            | (_, None | Some(Reason::Rhythm | Reason::Invited)) => self.event.to_string(),
            (event, Some(reason)) => format!("{event} {reason}"),
        });
        let texts = [
            ("origin", &self.origin),
            ("person", &self.person),
            ("actor", &self.actor),
        ];
        for (key, text) in texts {
            fields.extend(text.as_ref().map(|text| format!("{key}={text:?}")));
        }
        // The length of a wait says how often that password has closed the rhythm.
        let until = self.until.filter(|_| self.event != Kind::Closed);
        fields.extend(until.map(|until| format!("until={until}")));
        fields.join(" ")
    }
}
