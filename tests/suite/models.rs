//! Every model is a real choice for the module, and needs no new enrollment.

use kd_core::console::{Question, Times};
use kd_core::ledger::Ledger;
use kd_core::model::Models;
use kd_core::reply;
use kd_core::sample::{Key, Timing};
use kd_core::scoring::{Profile, Strictness};
use kd_tests::cast::{Rule, memories};
use kd_tests::host::{AUTH_ERR, SUCCESS};
use kd_tests::{Cast, Host, Sandbox};

/// What `models` make of the owner's first attempt, after the rounding of kd-askpass's replies.
fn first_score(cast: &Cast, models: &Models) -> f32 {
    let attempt = &cast.owner[0];
    let times = |question| {
        let reply = attempt.reply(&reply::prompt(None, question)).unwrap();
        reply::decode(&reply, question).unwrap().times
    };
    let [
        Times::Text(password),
        Times::Text(code_word),
        Times::Correction(correction),
    ] = [Question::Password, Question::CodeWord, Question::Fix("")].map(times)
    else {
        panic!("a reply lost its times");
    };
    let memories = memories(&cast.enrollment);
    let keys = [cast.password(), cast.code_word()].map(Key::of);
    let profile = Profile::fit(
        models,
        &[(&keys[0], &memories[0]), (&keys[1], &memories[1])],
        password.timing(),
    );
    let evidence = profile.weigh(&[&password, &code_word]);
    evidence
        .with_correction(&memories[1], &correction)
        .verdict(Strictness::default())
        .score
}

fn each_model_guards(timing: Timing, enrolled: usize) {
    Sandbox::inside(Sandbox::installed, |sandbox| {
        let mut choices: Vec<_> = Models::all_names().map(|name| vec![name]).collect();
        choices.push(vec!["ellipsoid", "stouffer", "sd-bound"]);
        for (number, names) in choices.iter().enumerate() {
            let models = Models::new(names, &Default::default()).unwrap();
            let cast = Cast::by(&Rule {
                models: models.clone(),
                timing,
                enrolled,
                attempts: 3,
                each_text_alone: false,
            });
            let user = format!("user{number}");
            sandbox.add_user(&user, cast.password());
            sandbox.enroll(&user, &cast.enrollment);
            sandbox.configure(&format!("model = {names:?}"));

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
                kd_core::history::Reason::Rhythm,
                "{names:?}"
            );

            // The module must have used this model, and not fallen back to the default.
            let expected = first_score(&cast, &models);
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
