//! Logins by whole lines, for tests that need no terminal.

use std::ffi::c_int;

use kd_core::console::Question;
use kd_core::reply;

use crate::host::SUCCESS;
use crate::{Attempt, Host, OWNER, ROUNDS, Sandbox, Scene, TRIES};

impl Scene {
    /// Whether `attempt` gets into the owner's account through `kd-askpass`. Only from inside.
    pub fn admits(&self, attempt: &Attempt) -> bool {
        Host::sshd(OWNER, attempt).log_in() == SUCCESS
    }

    /// Uses up the budget of rounds with attempts that must not get in. Only from inside.
    #[track_caller]
    pub fn close_with(&self, attempt: impl Fn() -> Attempt) {
        (0..TRIES).for_each(|_| assert!(!self.admits(&attempt())));
    }

    /// Logs in as a plain ssh client does, with `line` for every prompt. Only from inside.
    pub fn plain_login(&self, user: &str, line: &[u8]) -> c_int {
        Host::start("sshd", user, |_| Some(line.into())).log_in()
    }
}

impl Sandbox {
    /// Whether `attempt` gets into an account through `kd-askpass`, in a process of its own.
    pub fn admits(&self, user: &str, attempt: &Attempt) -> bool {
        self.admits_under("", user, attempt)
    }

    /// The same, with the clock that many `minutes` ahead.
    pub fn admits_after(&self, minutes: i32, user: &str, attempt: &Attempt) -> bool {
        self.admits_under(&format!("faketime -f {minutes:+}m"), user, attempt)
    }

    fn admits_under(&self, wrapper: &str, user: &str, attempt: &Attempt) -> bool {
        let login = format!("{wrapper} pamtester sshd '{user}' authenticate acct_mgmt");
        self.run_as("root", &login, &attempt.replies()).code == 0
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
