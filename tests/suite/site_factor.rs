//! Stepping up to the site's own factor, with the real pam_google_authenticator and pam_oath.

use std::cell::Cell;
use std::fs;

use kd_tests::host::{Item, SUCCESS};
use kd_tests::{
    Attempt, Cast, Door, Host, OWNER, PLAIN, PLAIN_PASSWORD, Sandbox, Scene, undisturbed,
};

use crate::doctor::problems;
use crate::ssh;

const STACK: &str = "/etc/pam.d/site-factor";
const STEP_UP: &str = "step_up = 'stack'";
/// The key of RFC 4226's examples, in hexadecimal and in base 32.
const KEY: &str = "3132333435363738393031323334353637383930";
const KEY_32: &str = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ";

#[derive(Clone, Copy, Debug)]
enum Factor {
    Google,
    Oath,
}

/// What someone gives at pam_keystroke's prompts, or at pam_unix's.
#[derive(Clone, Copy)]
enum Gives<'a> {
    Owner,
    OwnerWithWrongPassword,
    Impostor,
    ImpostorWithWrongPassword,
    /// This password and the code word, with no timing.
    Lines(&'a [u8]),
    Nothing,
}

/// Whether the factor was asked for, and whether the login succeeded.
#[derive(Debug, PartialEq)]
enum Ending {
    Skipped,
    PassedFactor,
    RefusedAfterFactor,
    RefusedWithoutFactor,
}

struct Site {
    scene: Scene,
    factor: Factor,
    /// pam_oath takes each code once.
    counter: Cell<usize>,
    template: Vec<u8>,
}

fn machine() -> Sandbox {
    Sandbox::with_layers(&["factors"]).install()
}

/// Follows `docs/site-factor.md`, for every service.
fn set_up(sandbox: &Sandbox) {
    sandbox.configure(STEP_UP);
    sandbox.sh(&format!(
        r#"cp /usr/local/share/doc/pam_keystroke/examples/stacks/google-authenticator {STACK}
        cd /etc/pam.d; cp other doas
        sed -i 's/^@include common-auth/@include site-factor/' login su sudo sudo-i doas sshd
        for user in {OWNER} {PLAIN}; do
            printf '{KEY_32}\n" TOTP_AUTH\n" WINDOW_SIZE 17\n' |
                install -o $user -m 400 /dev/stdin /home/$user/.google_authenticator
        done"#
    ));
}

impl Site {
    /// Runs `body` with each of the two factors.
    fn each(body: impl Fn(&Site)) {
        Sandbox::inside(machine, |sandbox| {
            let scene = Scene::on(sandbox.here(), Cast::usual());
            set_up(sandbox);
            let template = fs::read(sandbox.store().template_path(OWNER).unwrap()).unwrap();
            let mut site = Site {
                scene,
                factor: Factor::Google,
                counter: Cell::new(0),
                template,
            };
            let stack = fs::read_to_string(STACK).unwrap();
            body(&site);

            let oath = "pam_oath.so usersfile=/etc/users.oath window=50";
            sandbox.write(STACK, stack.replace("pam_google_authenticator.so", oath));
            sandbox.write(
                "/etc/users.oath",
                format!("HOTP {OWNER} - {KEY}\nHOTP {PLAIN} - {KEY}\n"),
            );
            site.factor = Factor::Oath;
            site.reset();
            body(&site);
        });
    }

    fn template_path(&self) -> std::path::PathBuf {
        self.scene.sandbox.store().template_path(OWNER).unwrap()
    }

    /// Back to the enrollment and the configuration as they were made.
    fn reset(&self) {
        fs::write(self.template_path(), &self.template).unwrap();
        self.scene.sandbox.configure(STEP_UP);
    }

    fn code(&self) -> String {
        let options = match self.factor {
            Factor::Google => "--totp".into(),
            Factor::Oath => format!("--counter {}", self.counter.replace(self.counter.get() + 1)),
        };
        self.scene
            .sandbox
            .sh(&format!("oathtool {options} {KEY}"))
            .trim()
            .into()
    }

    fn typed(&self, gives: Gives<'_>) -> Attempt {
        let cast = &self.scene.cast;
        match gives {
            Gives::Owner => cast.owner[0].clone(),
            Gives::OwnerWithWrongPassword => cast.owner[0].clone().with_wrong_password(),
            Gives::ImpostorWithWrongPassword => cast.impostor().with_wrong_password(),
            _ => cast.impostor(),
        }
    }

    /// One call of the stack for each of `tries`, as over one connection. Tells of the last.
    fn tries(&self, user: &str, tries: &[Gives<'_>], has_code: bool) -> Ending {
        let (gives, was_asked) = (Cell::new(tries[0]), Cell::new(false));
        let mut round = self.typed(tries[0]);
        let mut host = Host::start("sshd", user, |prompt| {
            if prompt.contains("Verification code") || prompt.contains("OATH") {
                was_asked.set(true);
                return Some(if has_code {
                    self.code().into()
                } else {
                    b"000000".into()
                });
            }
            if prompt.contains("Password") {
                round = self.typed(gives.get());
            }
            match gives.get() {
                Gives::Nothing => None,
                Gives::Lines(_) if prompt.contains("Code word") => {
                    Some(self.scene.cast.code_word().into())
                }
                Gives::Lines(password) => Some(password.into()),
                _ => round.reply(prompt),
            }
        });
        host.set(Item::Tty, "ssh")
            .set(Item::RemoteHost, "127.0.0.1");
        let mut passed = false;
        for &next in tries {
            gives.set(next);
            was_asked.set(false);
            passed = host.log_in() == SUCCESS;
        }
        // It replays the jump.
        assert!(!passed || host.set_credentials() == SUCCESS);
        match (was_asked.get(), passed) {
            (false, true) => Ending::Skipped,
            (true, true) => Ending::PassedFactor,
            (true, false) => Ending::RefusedAfterFactor,
            (false, false) => Ending::RefusedWithoutFactor,
        }
    }

    fn owner(&self, gives: Gives<'_>, has_code: bool) -> Ending {
        self.tries(OWNER, &[gives], has_code)
    }

    /// The factor decides: a wrong code is refused, and the right one admits.
    #[track_caller]
    fn assert_meets_factor(&self, user: &str, gives: Gives<'_>, case: &str) {
        let endings = [false, true].map(|has_code| self.tries(user, &[gives], has_code));
        assert_eq!(
            endings,
            [Ending::RefusedAfterFactor, Ending::PassedFactor],
            "{:?}: {case}",
            self.factor
        );
        self.reset();
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn a_confident_rhythm_skips_the_factor_and_a_doubtful_one_meets_it() {
    Site::each(|site| {
        assert_eq!(site.owner(Gives::Owner, false), Ending::Skipped);
        site.reset();
        assert_eq!(
            site.owner(Gives::OwnerWithWrongPassword, true),
            Ending::RefusedWithoutFactor
        );
        site.reset();
        // What the first try earned is not left over for the second.
        let password = Gives::Lines(site.scene.cast.password());
        assert_eq!(
            site.tries(OWNER, &[Gives::OwnerWithWrongPassword, password], false),
            Ending::RefusedAfterFactor
        );
        site.reset();

        let samples = site.scene.enrollment().samples;
        assert_eq!(
            site.owner(Gives::Impostor, false),
            Ending::RefusedAfterFactor
        );
        assert_eq!(
            site.scene.enrollment().samples,
            samples,
            "nothing vouched for it"
        );
        site.reset();
        assert_eq!(site.owner(Gives::Impostor, true), Ending::PassedFactor);
        assert!(site.scene.enrollment().samples > samples);
        site.reset();
        assert_eq!(
            site.owner(Gives::ImpostorWithWrongPassword, true),
            Ending::RefusedAfterFactor
        );
        site.reset();

        // Until the rhythm is closed, and beyond.
        for _ in 0..8 {
            assert_eq!(
                site.owner(Gives::Impostor, false),
                Ending::RefusedAfterFactor
            );
        }
        site.assert_meets_factor(OWNER, Gives::Owner, "closed");
        site.assert_meets_factor(OWNER, password, "no timing");
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn whoever_is_not_judged_meets_the_factor() {
    Site::each(|site| {
        let sandbox = &site.scene.sandbox;
        site.assert_meets_factor(PLAIN, Gives::Lines(PLAIN_PASSWORD.as_bytes()), "unenrolled");
        for setting in [
            "mode = 'audit'",
            "exempt_groups = ['sudo']",
            "services = ['sudo']",
        ] {
            sandbox.configure(&format!("{STEP_UP}\n{setting}"));
            site.assert_meets_factor(OWNER, Gives::Owner, setting);
        }
        sandbox.sh(&format!("kd-enroll exempt {OWNER} --for 1d"));
        site.assert_meets_factor(OWNER, Gives::Owner, "exempt");

        for (code, ending) in [Ending::RefusedAfterFactor, Ending::PassedFactor]
            .into_iter()
            .enumerate()
        {
            assert_eq!(
                site.owner(Gives::Lines(&site.scene.recovery_line(code)), code == 1),
                ending
            );
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn no_fault_skips_the_factor() {
    Site::each(|site| {
        let sandbox = &site.scene.sandbox;
        assert_eq!(
            site.owner(Gives::Nothing, true),
            Ending::RefusedWithoutFactor
        );
        fs::write(site.template_path(), "").unwrap();
        assert_eq!(site.owner(Gives::Owner, true), Ending::RefusedAfterFactor);
        site.reset();

        // This process has it loaded, so the stacks are made to name a file that is not there.
        sandbox.sh(
            "cp -a /etc/pam.d /root/pam.d; sed -i s/pam_keystroke.so/pam_absent.so/ /etc/pam.d/*",
        );
        assert_eq!(site.owner(Gives::Owner, true), Ending::RefusedAfterFactor);
        sandbox.sh("cp -aT /root/pam.d /etc/pam.d");

        // Without the promise of a factor, nobody steps up to one that may not be there.
        sandbox.write(STACK, "auth substack common-auth\n");
        for gives in [Gives::Impostor, Gives::Lines(site.scene.cast.password())] {
            assert_eq!(site.owner(gives, true), Ending::RefusedWithoutFactor);
        }
        site.reset();

        sandbox.sh(&format!("cp -aT /root/pam.d /etc/pam.d; rm -r /root/pam.d; sed -i 's/_factor$/& debug/; s/_follows$/& debug/' {STACK}"));
        assert_eq!(
            site.owner(Gives::Owner, false),
            Ending::Skipped,
            "other arguments change nothing"
        );
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn real_programs_take_the_jump_and_doctor_checks_the_shipped_stacks() {
    undisturbed(|| {
        let scene = Scene::on(machine(), Cast::usual());
        let sandbox = &scene.sandbox;
        set_up(sandbox);
        for door in [Door::Sudo, Door::Su, Door::Login] {
            assert!(scene.enters(door, &scene.cast.owner()), "{door:?}");
        }
        let code = sandbox.sh(&format!("oathtool --totp {KEY}"));
        let lines = [
            scene.cast.password(),
            scene.cast.code_word(),
            code.as_bytes(),
        ]
        .join(&b'\n');
        let outcome = sandbox.run_as(OWNER, "sudo -S id", &lines);
        assert!(outcome.text.contains("uid=0"), "{outcome:?}");

        let factor_problems = || {
            let mut found = problems(sandbox);
            found.retain(|check| !["unenrolled-admin", "sshd-without-prompts"].contains(&&**check));
            found
        };
        for (stack, expected) in [
            ("google-authenticator", None),
            ("u2f", None),
            ("duo", Some("factor-optional")),
        ] {
            sandbox.sh(&format!("cp /src/packaging/stacks/{stack} {STACK}"));
            assert_eq!(factor_problems(), Vec::from_iter(expected), "{stack}");
        }
        sandbox.sh("sed -i 's/^failmode.*/failmode = secure/' /etc/security/pam_duo.conf");
        assert_eq!(factor_problems(), [""; 0]);

        sandbox.sh(&format!(
            "cp /src/packaging/stacks/google-authenticator {STACK}; /src/install.sh --uninstall"
        ));
        let lines = [scene.cast.password(), code.as_bytes()].join(&b'\n');
        let outcome = sandbox.run_as(OWNER, "sudo -kS id", &lines);
        assert!(
            outcome.text.contains("Verification code") && outcome.text.contains("uid=0"),
            "{outcome:?}"
        );
    });
}

/// sshd authenticates in one process and sets credentials in another, which has no jump to replay.
#[test]
#[ignore = "needs the sandbox"]
fn over_ssh_the_helper_skips_the_factor_and_a_plain_client_meets_it() {
    undisturbed(|| {
        let scene = ssh::serve(Sandbox::with_layers(&["factors"]), "password-rhythm");
        set_up(&scene.sandbox);
        assert!(ssh::enters(&scene, "", &scene.cast.owner()));

        let right = scene.sandbox.sh(&format!("oathtool --totp {KEY}"));
        for (code, admits) in [("000000", false), (right.trim(), true)] {
            let mut pty = ssh::client(&scene, "ssh owner@localhost");
            for (prompt, line) in [
                ("Password: ", scene.cast.password()),
                ("Code word: ", scene.cast.code_word()),
                ("Verification code: ", code.as_bytes()),
            ] {
                pty.expect(prompt);
                pty.send_line(line);
            }
            assert_eq!(pty.got_shell(), admits);
        }
    });
}
