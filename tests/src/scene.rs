//! Where most tests start: the module installed, one user enrolled and one not.

use std::sync::Mutex;

use kd_core::config::Config;
use kd_core::console::Channel;
use kd_core::decide::admin;
use kd_core::enrollment::{Draft, Terms};
use kd_core::hash::Workspace;
use kd_core::ledger::{Files, Ledger, files};
use kd_core::opened::{Text, Typed};
use kd_core::record::{Codes, Enrollment, Person, Record, SOLE};
use kd_core::sample::Timing;
use kd_core::secret::Secret;
use kd_core::time::Stamp;

use crate::{Attempt, Cast, Pty, Sandbox};

/// The enrolled user.
pub const OWNER: &str = "owner";
/// A user who is not enrolled.
pub const PLAIN: &str = "plain";
/// Their password.
pub const PLAIN_PASSWORD: &str = "never timed";

/// A program that asks for a password and gives a shell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Door {
    /// `sudo`
    Sudo,
    /// `su`, run by `nobody`.
    Su,
    /// `login`
    Login,
    /// `doas`
    Doas,
    /// `sudo-rs`, which needs the `trixie` layer.
    SudoRs,
}

impl Door {
    /// Who runs what, to be asked for `user`'s password.
    pub fn command(self, user: &str) -> (&str, String) {
        match self {
            Self::Sudo => (user, "sudo sh".into()),
            Self::Su => ("nobody", format!("su {user}")),
            Self::Login => ("root", format!("login {user}")),
            Self::Doas => (user, "doas sh".into()),
            Self::SudoRs => (user, "sudo-rs sh".into()),
        }
    }

    /// Starts the program on a new terminal.
    pub fn knock(self, sandbox: &Sandbox, user: &str) -> Pty {
        let (caller, command) = self.command(user);
        Pty::spawn(sandbox, caller, &format!("exec {command}"))
    }
}

/// A sandbox with the users [`OWNER`] and [`PLAIN`].
pub struct Scene {
    /// Terminals stay open so that their names, by which refusals are told apart, are not reused.
    terminals: Mutex<Vec<Pty>>,
    /// The machine.
    pub sandbox: Sandbox,
    /// Who types at the owner's account.
    pub cast: Cast,
    /// The owner's recovery codes.
    pub codes: Vec<String>,
}

impl Scene {
    /// On Debian 12, with the usual cast.
    pub fn usual() -> Self {
        Self::on(Sandbox::installed(), Cast::usual())
    }

    /// On a sandbox that has the module.
    pub fn on(sandbox: Sandbox, cast: Cast) -> Self {
        sandbox.add_user(OWNER, cast.password());
        sandbox.add_user(PLAIN, PLAIN_PASSWORD);
        let codes = sandbox.enroll(OWNER, &cast.enrollment);
        Self::enrolled(sandbox, cast, codes)
    }

    /// On a sandbox where [`OWNER`] has enrolled already.
    pub fn enrolled(sandbox: Sandbox, cast: Cast, codes: Vec<String>) -> Self {
        Self {
            terminals: Mutex::default(),
            sandbox,
            cast,
            codes,
        }
    }

    /// The usual scene from within, as with [`Sandbox::inside`].
    pub fn inside(body: impl FnOnce(&Self)) {
        Self::inside_of(Sandbox::installed, body);
    }

    /// The same in the sandbox that `make` gives, which has the module.
    pub fn inside_of(make: impl FnOnce() -> Sandbox, body: impl FnOnce(&Self)) {
        Sandbox::inside(make, |sandbox| body(&Self::within(sandbox, Cast::usual())));
    }

    /// On the `sandbox` that this process is in.
    pub fn within(sandbox: &Sandbox, cast: Cast) -> Self {
        Self::on(sandbox.here(), cast)
    }

    /// Tries the owner's account at `door`, on a new terminal. Says whether that gave a shell.
    #[track_caller]
    pub fn enters(&self, door: Door, attempt: &Attempt) -> bool {
        self.enters_on(door.knock(&self.sandbox, OWNER), attempt)
    }

    /// The same, where `pty` is about to ask for the password.
    #[track_caller]
    pub fn enters_on(&self, mut pty: Pty, attempt: &Attempt) -> bool {
        pty.log_in(attempt);
        let entered = pty.got_shell();
        self.terminals.lock().unwrap().push(pty);
        entered
    }

    /// A recovery code, a space and the password.
    pub fn recovery_line(&self, code: usize) -> Vec<u8> {
        [self.codes[code].as_bytes(), b" ", self.cast.password()].concat()
    }

    /// The owner's record.
    pub fn record(&self) -> Record {
        self.sandbox.store().read(OWNER).unwrap().unwrap()
    }

    /// The owner.
    pub fn person(&self) -> Person {
        self.record().people[SOLE].clone()
    }

    /// The owner's enrollment.
    pub fn enrollment(&self) -> Enrollment {
        self.person().guard().unwrap().1.clone()
    }

    /// The owner's recovery codes that still work.
    pub fn codes_left(&self) -> usize {
        self.person()
            .codes
            .value
            .left(self.record().passwords.current())
    }

    /// The rounds that count towards closing, with any password.
    pub fn refusals(&self) -> usize {
        self.person()
            .all_tests()
            .map(|(_, test)| test.used(Stamp::now()))
            .sum()
    }

    /// The end of the wait, if the rhythm is closed for the current password.
    pub fn closed_until(&self) -> Option<Stamp> {
        let person = self.person();
        person
            .test(self.record().passwords.current())?
            .closed_until(Stamp::now())
    }

    /// The owner's template file, to [restore](Scene::restore) later.
    pub fn snapshot(&self) -> Vec<u8> {
        std::fs::read(self.sandbox.store().template_path(OWNER).unwrap()).unwrap()
    }

    /// Takes the owner's record back to a [snapshot](Scene::snapshot).
    pub fn restore(&self, snapshot: &[u8]) {
        std::fs::write(self.sandbox.store().template_path(OWNER).unwrap(), snapshot).unwrap();
    }

    /// Has an impostor's rounds forgotten, which would weigh on the owner's next login.
    pub fn unlock(&self) {
        self.sandbox.unlock(OWNER);
    }

    /// Each verdict on the owner's account so far, such as `refused: rhythm`.
    pub fn verdicts(&self) -> Vec<String> {
        let events = self.sandbox.store().history(OWNER).unwrap().into_iter();
        events
            .map(|event| format!("{}: {}", event.event, event.reason.unwrap()))
            .collect()
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!(
                "---- history ----\n{:?}",
                self.sandbox.store().history(OWNER)
            );
        }
    }
}

impl Sandbox {
    /// The sandbox's templates.
    pub fn store(&self) -> Files {
        Files::new(Some(&self.path(files::DEFAULT_PATH)))
    }

    /// Replaces the module's configuration.
    pub fn configure(&self, toml: &str) {
        self.write(kd_core::config::DEFAULT_PATH, toml);
    }

    /// What `kd-enroll` prints for `arguments` and `--json`.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.sh(&format!("kd-enroll {arguments} --json 2>/dev/null")))
            .unwrap()
    }

    /// Makes `folder` a store in which `user0`, `user1` and so on have the owner's template.
    pub fn populate(&self, folder: &str, count: usize) {
        self.sh(&format!("mkdir -pm 700 {folder}"));
        let mut template = self.store().read(OWNER).unwrap().unwrap();
        template.local.uid.value = None;
        let store = Files::new(Some(&self.path(folder)));
        for number in 0..count {
            template.user = format!("user{number}");
            let path = store.template_path(&template.user).unwrap();
            std::fs::write(path, template.to_bytes().unwrap()).unwrap();
        }
        self.sh(&format!("chmod -R go= {folder}"));
    }

    /// Does what `kd-enroll unlock` does, without starting a program.
    pub fn unlock(&self, user: &str) {
        let unlock = &mut |record: &Record| admin::unlock(record, None, Stamp::now());
        self.store().commit(user, unlock).unwrap();
    }

    /// Enrolls `user` without the minutes of typing, and gives their recovery codes.
    pub fn enroll(&self, user: &str, attempts: &[Attempt]) -> Vec<String> {
        let (store, now) = (self.store(), Stamp::now());
        let record = store.read(user).unwrap().unwrap_or_default();
        let events = draft(&record, SOLE, attempts)
            .events(&Config::default(), now)
            .unwrap();
        let (codes, texts) = Codes::issue().unwrap();
        let issue = &mut |record: &Record| {
            [
                &events[..],
                &[admin::issue_codes(record, SOLE, codes.clone(), now)],
            ]
            .concat()
        };
        store.commit(user, issue).unwrap();
        texts
    }
}

/// An enrollment of `person` that has had `attempts` as its rounds.
pub fn draft(record: &Record, person: &str, attempts: &[Attempt]) -> Draft {
    let first = &attempts[0];
    let [password, code_word] =
        [&first.password, &first.code_word].map(|line| Secret::new(&line.text).unwrap());
    let password = Text::password(&password, record, &mut Workspace::default()).unwrap();
    let terms = Terms {
        person,
        samples: attempts.len(),
        code_word_only: false,
    };
    let mut draft = Draft::new(record, terms, password.into(), &code_word, Stamp::now()).unwrap();
    let channel = match first.password.rhythm.timing() {
        Timing::Presses => Channel::Terminal,
        Timing::Releases => Channel::Kitty,
    };
    for attempt in attempts {
        let typed = Typed {
            password: Some(attempt.password.rhythm.clone()),
            code_word: Some(attempt.code_word.rhythm.clone()),
            correction: Some(attempt.correction()),
        };
        draft.add(typed, channel);
    }
    draft
}

impl Pty {
    /// After the last answer: whether a working shell follows, and not a refusal.
    #[track_caller]
    pub fn got_shell(&mut self) -> bool {
        const SHELLS: [&str; 2] = ["$ ", "# "];
        const REFUSALS: [&str; 4] = [
            "Sorry, try again",
            "Authentication fail",
            "Login incorrect",
            "Permission denied",
        ];
        let entered = self.expect_any(&[&SHELLS[..], &REFUSALS].concat()).0 < SHELLS.len();
        if entered {
            self.send_line("echo works-$((6 * 7))");
            self.expect("works-42");
            self.expect_any(&SHELLS);
        }
        entered
    }
}
