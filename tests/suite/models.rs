//! Every model is a real choice for the module, and needs no new enrollment.

use kd_core::console::{Question, Times};
use kd_core::hash::Workspace;
use kd_core::ledger::Ledger;
use kd_core::model::Models;
use kd_core::opened::{Opened, Text, Typed};
use kd_core::record::Record;
use kd_core::reply;
use kd_core::running::Test;
use kd_core::sample::Timing;
use kd_core::scoring::Strictness;
use kd_core::time::Stamp;
use kd_tests::cast::Rule;
use kd_tests::host::{AUTH_ERR, SUCCESS};
use kd_tests::{Attempt, Cast, Host, Sandbox};

/// What `models` make of `attempt`, after the rounding of kd-askpass's replies and of the store.
fn score(record: &Record, attempt: &Attempt, models: &Models) -> f32 {
    let answer = |question| {
        let reply = attempt.reply(&reply::prompt(None, question)).unwrap();
        reply::decode(&reply, question).unwrap()
    };
    let [password, code_word, fix] =
        [Question::Password, Question::CodeWord, Question::Fix("")].map(answer);
    let typed = match (password.times, code_word.times, fix.times) {
        (Times::Text(password), Times::Text(code_word), Times::Correction(correction)) => Typed {
            password: Some(password),
            code_word: Some(code_word),
            correction: Some(correction),
        },
        _ => panic!("a reply lost its times"),
    };
    let workspace = &mut Workspace::default();
    let password = Text::password(&password.text, record, workspace).unwrap();
    let code_word = Text::code_word(&code_word.text, record, workspace).unwrap();
    let (who, enrollment) = record.enrollments().next().unwrap();
    let opened = Opened::new(
        who,
        enrollment,
        password.into(),
        Some(code_word.into()),
        models,
    );
    let evidence = opened.weigh(&typed).unwrap();
    Test::default()
        .tally(&evidence, Strictness::default(), Stamp::now())
        .score
}

fn each_model_guards(timing: Timing, enrolled: usize) {
    Sandbox::inside(Sandbox::installed, |sandbox| {
        let mut choices: Vec<_> = Models::all_names().map(|name| vec![name]).collect();
        choices.push(vec!["ellipsoid", "stouffer", "sd-bound"]);
        for (number, names) in choices.iter().enumerate() {
            let rule = Rule {
                models: Models::new(names, &Default::default()).unwrap(),
                timing,
                enrolled,
                attempts: 3,
                each_text_alone: false,
                // Under `sd-bound`, nobody passes `strict` that reliably.
                strictness: Strictness::default(),
            };
            let cast = Cast::by(&rule);
            let user = format!("user{number}");
            sandbox.add_user(&user, cast.password());
            sandbox.enroll(&user, &cast.enrollment);
            sandbox.configure(&format!("model = {names:?}"));
            let record = sandbox.store().read(&user).unwrap().unwrap();
            let expected = score(&record, &cast.owner[0], &rule.models);

            assert_eq!(
                Host::sshd(&user, &cast.owner()).log_in(),
                SUCCESS,
                "{names:?}"
            );
            assert_eq!(
                Host::sshd(&user, &cast.impostor()).log_in(),
                AUTH_ERR,
                "{names:?}"
            );
            let history = sandbox.store().history(&user).unwrap();
            assert_eq!(
                history[1].reason,
                Some(kd_core::history::Reason::Rhythm),
                "{names:?}"
            );

            // The module must have used this model, and not fallen back to the default.
            let score = history[0].score.unwrap();
            assert!(
                (score - expected).abs() < 1e-3,
                "{names:?}: {score} is not {expected}"
            );
        }
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn each_model_guards_with_presses_only() {
    each_model_guards(Timing::Presses, 20);
}

#[test]
#[ignore = "needs the sandbox"]
fn each_model_guards_with_releases_from_ten_samples() {
    each_model_guards(Timing::Releases, 10);
}
