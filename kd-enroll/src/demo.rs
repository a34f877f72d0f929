//! `kd-enroll try`: the whole product on a throwaway phrase, in memory.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::Result;
use kd_core::config::Config;
use kd_core::console::{Question, Unanswered};
use kd_core::dialogue::{Dialogue, Stop, vet_password};
use kd_core::enrollment::{Draft, MIN_SAMPLES, Terms};
use kd_core::hash::Workspace;
use kd_core::opened::Text;
use kd_core::record::{Record, SOLE};
use kd_core::sample::Timing;
use kd_core::script::Script;
use kd_core::secret::Secret;
use kd_core::synthetic::Typist;
use kd_core::time::Stamp;

use crate::context::Context;
use crate::{drawing, show, sitting};

const PASSWORD: &str = "orange window";
const CODE_WORD: &str = "velvet harbor lights";

/// The challenge is the slow part of a round, so only the first few have it.
const CHALLENGES: usize = 2;

/// Try it on a throwaway phrase: no root, nothing installed, nothing saved
#[derive(clap::Args)]
pub struct Args {
    /// Let synthetic typists do the typing, as they do when there is no terminal
    #[arg(long)]
    simulate: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let config = if context.config.is_some() {
        context.named_settings()
    } else {
        Config::default()
    };
    let terminal = (!args.simulate && io::stdin().is_terminal())
        .then(|| sitting::terminal(&config).ok())
        .flatten();
    match terminal {
        None => simulate(&config)?,
        Some(mut terminal) => match by_hand(&mut Dialogue::new(&mut terminal, false), &config) {
            Err(error)
                if matches!(
                    error.downcast_ref(),
                    Some(Stop::Unanswered(Unanswered::Interrupted))
                ) => {}
            ended => ended?,
        },
    }
    Ok(ExitCode::SUCCESS)
}

const TERMS: Terms<'_> = Terms {
    person: SOLE,
    samples: MIN_SAMPLES,
    code_word_only: false,
};

fn hashed(password: &Secret) -> Result<Rc<Text>> {
    Ok(Text::among(password, &[], &mut Workspace::default())?.into())
}

fn finished(draft: &Draft, config: &Config) -> Result<Record> {
    Ok(sitting::with(
        &Record::default(),
        &draft.events(config, Stamp::now())?,
    ))
}

fn by_hand(dialogue: &mut Dialogue<'_>, config: &Config) -> Result<()> {
    dialogue.tell(&format!(
        "This takes about a minute, and nothing is saved. What you type is hidden.\n\
         Make up a throwaway password, not a real one: \"{PASSWORD}\" will do,\n\
         with \"{CODE_WORD}\" as the code word."
    ));
    let password = dialogue.ask(Question::Password, |_, answer| {
        vet_password(&answer.text).map(|()| answer.text)
    })?;
    let mut draft = Draft::choose(
        dialogue,
        &Record::default(),
        TERMS,
        &hashed(&password)?,
        Stamp::now(),
    )?;
    dialogue.tell("\nType both as you always would. To fix the swapped letters, edit them, or press Ctrl-U and retype.");
    sitting::rounds(dialogue, &mut draft, MIN_SAMPLES, CHALLENGES)?;
    let template = finished(&draft, config)?;

    dialogue.tell(
        "\nEnrolled. Now log in; then tell a friend both texts, and let them try. An empty password ends this.\n\
         A real enrollment has a password you know by heart, so it does better.",
    );
    loop {
        dialogue.tell("");
        match sitting::trial(dialogue, &template, config) {
            Ok(trial) if trial.tally.is_none() => dialogue.tell(&sitting::outcome(&trial)),
            Ok(trial) => dialogue.tell(&format!(
                "\n{}\n{}",
                drawing::draw(&trial),
                sitting::outcome(&trial)
            )),
            Err(Stop::BadPassword) => return Ok(()),
            Err(stop) => return Err(stop.into()),
        }
    }
}

fn simulate(config: &Config) -> Result<()> {
    const ROUNDS: usize = 20;
    const LOGINS: usize = 10;
    let typist = |seed| Script {
        typist: Typist::new(seed),
        password: PASSWORD.into(),
        code_word: CODE_WORD.into(),
        timing: Timing::Presses,
    };

    say!(
        "Simulation with synthetic typists. It shows how a login works, and says nothing about accuracy."
    );
    say!("A synthetic owner enrolls \"{PASSWORD}\" and \"{CODE_WORD}\" in {ROUNDS} rounds.");
    let mut owner = typist(0);
    let (password, code_word) = (
        hashed(&Secret::new(&owner.password)?)?,
        Secret::new(&owner.code_word)?,
    );
    let mut draft = Draft::new(
        &Record::default(),
        TERMS,
        password,
        &code_word,
        Stamp::now(),
    )?;
    sitting::rounds(
        &mut Dialogue::new(&mut owner, false),
        &mut draft,
        ROUNDS,
        ROUNDS,
    )?;
    let template = finished(&draft, config)?;

    let impostors = (1..=3).map(|seed| (format!("Synthetic impostor {seed}"), typist(seed)));
    let mut tally = Vec::new();
    for (name, mut script) in [("Synthetic owner".into(), owner)]
        .into_iter()
        .chain(impostors)
    {
        let mut accepted = 0;
        for login in 0..LOGINS {
            let trial = sitting::trial(&mut Dialogue::new(&mut script, false), &template, config)?;
            accepted += usize::from(trial.passed());
            if login == 0 && tally.len() < 2 {
                say!("\n== {name} logs in, with the right password and code word\n");
                say!("{}\n{}", drawing::draw(&trial), sitting::outcome(&trial));
            }
        }
        tally.push([
            name,
            show::bar(accepted, LOGINS),
            format!("accepted {accepted} of {LOGINS} times"),
        ]);
    }
    say!();
    show::table(tally);
    Ok(())
}
