//! Every model is a real choice for the module, and needs no new enrollment.

use kd_core::ledger::Ledger;
use kd_core::model::Models;
use kd_core::running::Test;
use kd_core::sample::Timing;
use kd_core::scoring::Strictness;
use kd_core::time::Stamp;
use kd_tests::cast::{Judge, Rule};
use kd_tests::host::{AUTH_ERR, SUCCESS};
use kd_tests::{Cast, Host, Sandbox};

/// What the rule's models make of the owner's first attempt, after the rounding of kd-askpass's replies.
fn first_score(cast: &Cast, rule: &Rule) -> f32 {
    let evidence = Judge::new(&cast.enrollment, rule).weigh(&cast.owner[0].clone().rounded());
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
            };
            let cast = Cast::by(&rule);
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
            let expected = first_score(&cast, &rule);
            let score = history[0].score.unwrap();
            assert!(
                (score - expected).abs() < 2e-3,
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
