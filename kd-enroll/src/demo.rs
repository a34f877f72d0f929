//! `kd-enroll try`: the whole product on a throwaway phrase, in memory.

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::Result;
use kd_core::config::Config;
use kd_core::console::{Console, Question, Unanswered};
use kd_core::dialogue::{Dialogue, Stop, vet_password};
use kd_core::enrollment::{Draft, MIN_SAMPLES, Terms};
use kd_core::hash::Workspace;
use kd_core::login::Trial;
use kd_core::opened::Text;
use kd_core::record::{Record, SOLE};
use kd_core::sample::Timing;
use kd_core::script::Script;
use kd_core::secret::Secret;
use kd_core::synthetic::Typist;
use kd_core::time::Stamp;
use kd_sitting::rounds::{self, Length};
use kd_sitting::{Screen, Shown, trial};

use crate::context::Context;
use crate::screen::style::Style;
use crate::screen::{Local, drawing};

const PASSWORD: &str = "orange window";
const CODE_WORD: &str = "velvet harbor lights";

/// The challenge is the slow part of a round, and twice is enough to see it.
const SHORT: Length = Length {
    challenges: 2,
    ..Length::ENOUGH
};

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
    let mut screen = Local::new(&config);
    match !args.simulate && io::stdin().is_terminal() && screen.terminal().is_ok() {
        false => simulate(&config)?,
        true => match by_hand(&mut screen, &config) {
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
    samples: SHORT.least,
    code_word_only: false,
};

fn hashed(password: &Secret) -> Result<Rc<Text>> {
    Ok(Text::among(password, &[], &mut Workspace::default())?.into())
}

fn finished(draft: &Draft, config: &Config) -> Result<Record> {
    Ok(trial::with(
        &Record::default(),
        &draft.events(config, Stamp::now())?,
    ))
}

fn by_hand(screen: &mut Local, config: &Config) -> Result<()> {
    let mut dialogue = Dialogue::new(screen, false);
    dialogue.tell(&format!(
        "This takes about two minutes, and nothing is saved. What you type is hidden.\n\
         Make up a throwaway password, not a real one. \"{PASSWORD}\" will do, and \"{CODE_WORD}\" as \
         the code word."
    ));
    let password = dialogue.ask(Question::Password, |_, answer| {
        vet_password(&answer.text).map(|()| answer.text)
    })?;
    let (nobody, password) = (Record::default(), hashed(&password)?);
    let mut draft = Draft::choose(&mut dialogue, &nobody, TERMS, &password, Stamp::now())?;
    screen.tell(rounds::ADVICE);
    rounds::ask(screen, &mut draft, SHORT, config)?;
    let template = finished(&draft, config)?;

    screen.tell(
        "\nEnrolled. Now log in; then tell a friend both texts, and let them try. An empty password \
         ends this. A real enrollment does better, because you know its password by heart.",
    );
    loop {
        screen.tell("");
        match trial::run(&mut Dialogue::new(screen, false), &template, config) {
            Ok(trial) => screen.show(Shown::Verdict((&trial).into()))?,
            Err(Stop::BadPassword) => return Ok(()),
            Err(stop) => return Err(stop.into()),
        }
    }
}

fn simulate(config: &Config) -> Result<()> {
    const LOGINS: usize = 10;
    const IMPOSTORS: u64 = 3;
    let typist = |seed| Script {
        typist: Typist::new(seed),
        password: PASSWORD.into(),
        code_word: CODE_WORD.into(),
        timing: Timing::Presses,
    };
    let mut owner = typist(0);
    let password = hashed(&Secret::new(&owner.password)?)?;
    let (nobody, code_word) = (Record::default(), Secret::new(&owner.code_word)?);
    let mut draft = Draft::new(&nobody, TERMS, password, &code_word, Stamp::now())?;
    rounds::ask(&mut owner, &mut draft, Length::exactly(MIN_SAMPLES), config)?;
    let template = finished(&draft, config)?;

    let logins = |mut script: Script| -> Result<Vec<Trial>, Stop> {
        let mut dialogue = Dialogue::new(&mut script, false);
        (0..LOGINS)
            .map(|_| trial::run(&mut dialogue, &template, config))
            .collect()
    };
    let owners = logins(owner)?;
    let mut impostors = Vec::new();
    for seed in 1..=IMPOSTORS {
        impostors.extend(logins(typist(seed))?);
    }

    let style = Style::of(io::stdout());
    let passed = |trials: &[Trial]| {
        let passed = trials.iter().filter(|trial| trial.passed()).count();
        format!("{passed} of {} times", trials.len())
    };
    let paragraph = |text: &str| say!("{}\n", style.wrap(text));
    paragraph(&format!(
        "The owner got in {}.\nImpostors who knew the password and the code word got in {}.",
        passed(&owners),
        passed(&impostors)
    ));
    paragraph(
        "This is a simulation with synthetic typists. It says nothing about accuracy.\n\
         Run it at a terminal, without --simulate, to type for yourself.",
    );
    paragraph("The last round of two logins. At each key, . is usual, < faster and > slower.");
    for (name, trial) in [("The owner", &owners[0]), ("An impostor", &impostors[0])] {
        say!(
            "{}",
            style.wrap(&format!("{name}: {}", trial::outcome(trial)))
        );
        // An interval leads to a key, so the first key has none.
        for (text, deviations) in [PASSWORD, CODE_WORD].into_iter().zip(&trial.deviations) {
            let marks = deviations.as_ref().map(|it| drawing::line(it, style));
            say!("  {text}\n   {}", marks.unwrap_or_default());
        }
    }
    Ok(())
}
