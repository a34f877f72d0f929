//! Logins by whole lines, for tests that need no terminal.

use std::ffi::c_int;

use kd_core::console::Question;
use kd_core::reply;

use crate::host::SUCCESS;
use crate::{Attempt, Host, OWNER, ROUNDS, Scene};

impl Scene {
    /// Whether `attempt` gets into the owner's account through `kd-askpass`. Only from inside.
    pub fn admits(&self, attempt: &Attempt) -> bool {
        Host::sshd(OWNER, attempt).log_in() == SUCCESS
    }

    /// Logs in as a plain ssh client does, with `line` for every prompt. Only from inside.
    pub fn plain_login(&self, user: &str, line: &[u8]) -> c_int {
        Host::start("sshd", user, |_| Some(line.into())).log_in()
    }
}

impl Attempt {
    /// The replies of `kd-askpass` to all the rounds of a call, a line each.
    pub fn replies(&self) -> Vec<u8> {
        let round = [Question::Password, Question::CodeWord];
        let mut questions = round.repeat(ROUNDS);
        questions.insert(round.len(), Question::Fix("any"));
        let reply = |question| {
            [
                self.reply(&reply::prompt(None, question)).unwrap(),
                vec![b'\n'],
            ]
            .concat()
        };
        questions.into_iter().flat_map(reply).collect()
    }
}
