//! An invitation vouches for the first rounds, and nothing else is let in or learned until then.

use kd_core::console::Question;
use kd_core::ledger::Ledger;
use kd_core::record::{Record, SOLE};
use kd_core::reply;
use kd_tests::attempt::in_turn;
use kd_tests::cast::Rule;
use kd_tests::host::SUCCESS;
use kd_tests::{Attempt, Cast, Door, Host, Pty, Sandbox, people, undisturbed};

/// The invited user.
pub const GUEST: &str = "guest";

/// Adds the user, and gives the people who type for them.
pub fn welcome(sandbox: &Sandbox) -> Cast {
    let cast = Cast::by(&Rule::short());
    sandbox.add_user(GUEST, cast.password());
    cast
}

pub fn invite(sandbox: &Sandbox) -> String {
    sandbox.json("invite guest")["invitation"]
        .as_str()
        .unwrap()
        .into()
}

pub fn state(sandbox: &Sandbox) -> serde_json::Value {
    sandbox.json("status guest")["state"].clone()
}

/// Gives the `invitation` and types `rounds`. Any further round is fumbled, which ends the login.
pub fn take_up(invitation: &str, rounds: &[Attempt]) -> bool {
    let opening = rounds[0]
        .clone()
        .with_inserted(0, &format!("{invitation} "));
    let fumbled = rounds[0].clone().with_wrong_password();
    let answers = [&[opening], rounds, &[fumbled]].concat();
    Host::sshd_with(GUEST, in_turn(&answers)).log_in() == SUCCESS
}

fn record(sandbox: &Sandbox) -> Record {
    sandbox.store().read(GUEST).unwrap().unwrap()
}

fn admits(attempt: &Attempt) -> bool {
    Host::sshd(GUEST, attempt).log_in() == SUCCESS
}

/// Takes up an invitation as sshd and `kd-askpass` would, with no typing to wait for.
#[track_caller]
pub fn take_up_unseen(sandbox: &Sandbox, user: &str, invitation: &str, rounds: &[Attempt]) {
    let first = rounds[0]
        .clone()
        .with_inserted(0, &format!("{invitation} "));
    let round = |it| [(it, Question::Password), (it, Question::CodeWord)];
    let choice = [(&first, Question::CodeWord)];
    let answers = round(&first).into_iter().chain(choice);
    let lines = answers
        .chain(rounds.iter().flat_map(round))
        .map(|(attempt, question)| {
            let line = attempt.reply(&reply::prompt(None, question)).unwrap();
            [line, b"\n".into()].concat()
        });
    let login = format!("pamtester sshd {user} authenticate acct_mgmt");
    let told = sandbox
        .run_as("root", &login, &lines.collect::<Vec<_>>().concat())
        .text;
    assert!(told.contains("Your typing is learned"), "{told}");
}

/// Invites the user, who enrolls at the terminals that `knock` opens and is then guarded.
#[track_caller]
pub fn completes_at(sandbox: &Sandbox, knock: impl Fn() -> Pty) {
    let (cast, invitation) = (welcome(sandbox), invite(sandbox));
    let mut done = 0;
    // A program's time limit may spread the rounds over several logins.
    while done < cast.enrollment.len() {
        let mut pty = knock();
        pty.take_up(&invitation, &cast.enrollment[done..]);
        assert!(pty.got_shell());
        let record = record(sandbox);
        let samples = record.enrollments().next().unwrap().1.samples;
        assert!(samples > done);
        done = samples;
        assert_eq!(
            pty.has_shown("Your typing is learned"),
            done == cast.enrollment.len()
        );
    }
    assert!(sandbox.admits(GUEST, &cast.owner()));
    assert!(!sandbox.admits(GUEST, &cast.impostor()));
}

#[test]
#[ignore = "needs the sandbox"]
fn an_invitation_is_completed_under_login() {
    undisturbed(|| {
        let sandbox = Sandbox::installed();
        completes_at(&sandbox, || Door::Login.knock(&sandbox, GUEST));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn while_it_is_learning_nobody_gets_in_or_takes_a_turn_without_the_invitation() {
    Sandbox::inside(Sandbox::installed, |sandbox| {
        let (cast, invitation) = (welcome(sandbox), invite(sandbox));
        let (first, rest) = cast.enrollment.split_at(6);
        assert!(take_up(&invitation, first));
        assert_eq!(state(sandbox), "learning");

        let gathered = record(sandbox).people[SOLE].enrollments.clone();
        let third = people::typist(1, cast.password(), cast.code_word());
        for (turn, third) in third.take(7).enumerate() {
            for attempt in [cast.impostor(), third, cast.owner[turn % 2].clone()] {
                let mut host = Host::sshd(GUEST, &attempt);
                assert_ne!(host.log_in(), SUCCESS);
                assert_eq!(host.times_said("type your invitation"), 1);
            }
        }
        assert_eq!(record(sandbox).people[SOLE].enrollments, gathered);

        assert!(take_up(&invitation, rest));
        assert_eq!(state(sandbox), "enrolled");
        assert!(!take_up(&invitation, &cast.impostor), "it is used up");
        assert!(admits(&cast.owner()) && !admits(&cast.impostor()));
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn after_a_second_invitation_the_old_template_guards_until_the_new_one_can() {
    Sandbox::inside(Sandbox::installed, |sandbox| {
        let cast = welcome(sandbox);
        let anew = |attempt: Attempt| attempt.with_code_word("quiet meadows");
        let refuses = |attempt: Attempt| {
            assert!(!admits(&attempt));
            sandbox.unlock(GUEST);
        };
        sandbox.enroll(GUEST, &cast.enrollment);
        let invitation = invite(sandbox);
        refuses(cast.impostor());

        let rounds: Vec<_> = cast.enrollment.iter().cloned().map(anew).collect();
        assert!(take_up(&invitation, &rounds[..6]));
        refuses(cast.impostor());
        refuses(anew(cast.impostor()));
        assert!(admits(&cast.owner()));

        assert!(take_up(&invitation, &rounds[6..]));
        refuses(cast.owner());
        refuses(anew(cast.impostor()));
        assert!(admits(&anew(cast.owner.last().unwrap().clone())));
    });
}
