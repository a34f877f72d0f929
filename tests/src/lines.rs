//! Logins by whole lines, for tests that need no terminal.

use std::ffi::c_int;

use kd_core::console::Question;
use kd_core::reply;

use crate::{Attempt, Host, Scene};

impl Scene {
    /// Logs in as a plain ssh client does, with `line` for every prompt. Only from inside.
    pub fn plain_login(&self, user: &str, line: &[u8]) -> c_int {
        Host::start("sshd", user, |_| Some(line.into())).log_in()
    }
}

impl Attempt {
    /// The three replies of `kd-askpass`, a line each.
    pub fn replies(&self) -> Vec<u8> {
        let questions = [Question::Password, Question::CodeWord, Question::Fix("any")];
        let reply = |question| {
            [
                self.reply(&reply::prompt(None, question)).unwrap(),
                vec![b'\n'],
            ]
            .concat()
        };
        questions.map(reply).concat()
    }
}
