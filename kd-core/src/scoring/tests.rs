use super::*;

#[test]
fn owners_pass_and_others_do_not() {
    let keys = Key::of(b"velvet harbor lights");
    for seed in 0..20 {
        let (mut owner, mut memory) = (Typist::new(seed), Memory::default());
        for _ in 0..10 {
            memory.enroll(&owner.type_text(&keys, Timing::Presses), None);
        }
        let profile = Profile::fit(&Models::default(), &[(&keys, &memory)], Timing::Presses);
        let refusal = |typist: &mut Typist| {
            let evidence = profile.weigh(&[&typist.type_text(&keys, Timing::Presses)]);
            evidence.verdict(None, &[], Strictness::Balanced).refusal
        };
        assert_eq!(refusal(&mut owner), None);
        assert_eq!(refusal(&mut Typist::new(seed + 100)), Some(Reason::Rhythm));
    }
}
