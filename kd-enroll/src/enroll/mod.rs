//! `kd-enroll enroll`: building a template with the user at the keyboard.

mod password_check;

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;

use anyhow::{Context as _, Result, bail};
use kd_core::config::Config;
use kd_core::console::Question;
use kd_core::dialogue::{Dialogue, Stop};
use kd_core::enrollment::Draft;
use kd_core::scoring::Memory;
use kd_core::secret::Secret;
use kd_core::template::Template;
use kd_core::time::Stamp;
use kd_terminal::view::printable;
use nix::poll::{PollFd, PollFlags, poll};

use crate::context::{Context, NO};
use crate::manage::Newcomer;
use crate::{show, sitting};

/// Tries at the password, and at the closing proof.
const TRIES: usize = 3;

/// How many rounds are offered at a time, when more would help.
const MORE_ROUNDS: usize = 10;

/// Enroll a user who is at the keyboard
///
/// Checks the password through PAM, has the user choose a code word and type both for a number of
/// rounds, then has them prove that they can pass. Only then is anything saved.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    newcomer: Newcomer,
}

pub fn run(Args { newcomer }: Args, context: &Context) -> Result<ExitCode> {
    let (store, config) = (context.open_store()?, context.settings(None));
    let account = newcomer.account()?;
    // Whatever would stop the saving should do so before twenty rounds are typed.
    let replacing = store
        .lock(&account.name)?
        .template
        .header
        .enrollment
        .value
        .is_some();
    nix::unistd::access(store.folder(), nix::unistd::AccessFlags::W_OK)
        .with_context(|| format!("cannot write to {:?}", store.folder()))?;

    println!(
        "Enrolling {}. Nothing is saved until the end; Ctrl-C leaves.",
        printable(&account.name)
    );
    if replacing {
        println!("This replaces their template and their recovery codes.");
    }
    newcomer.warn_of_lost_ways_in(&account, context);

    let built = build(&account.name, &newcomer, &config).context("nothing was saved")?;
    let Some(built) = built else {
        eprintln!("Nothing was saved. A code word that is easier to type may help.");
        return Ok(NO.into());
    };

    let (mut locked, now) = (store.lock(&account.name)?, Stamp::now());
    locked.template.claim(account.uid, now);
    locked.template.adopt(&built, now);
    let codes = locked.template.header.issue_codes(now)?;
    locked.save()?;

    println!("\n{} is enrolled.", printable(&account.name));
    show::table(show::strength(
        built.header.enrollment.value.unwrap_or_default().strength,
    ));
    println!();
    show::recovery_codes(&codes);
    Ok(ExitCode::SUCCESS)
}

/// The whole sitting. `None` if the user could not pass their own template.
fn build(user: &str, newcomer: &Newcomer, config: &Config) -> Result<Option<Template>> {
    let (mut draft, mut total) = (None, newcomer.samples);
    let mut terminal = sitting::terminal(config)?;
    loop {
        let mut dialogue = Dialogue::new(&mut terminal, config.require_releases, None);
        let draft = match &mut draft {
            Some(draft) => draft,
            None => draft.insert(begin(&mut dialogue, user, newcomer.code_word_only)?),
        };
        sitting::rounds(&mut dialogue, draft, total, total)?;
        let mut template = Template::new(user)?;
        draft.put_into(&mut template, config, Stamp::now())?;

        let passed = prove(&mut dialogue, &mut template, config)?;
        let weak = template
            .header
            .enrollment
            .value
            .as_ref()
            .is_some_and(|enrollment| enrollment.strength.is_weak());
        let trouble = match (passed, weak) {
            (true, false) => return Ok(Some(template)),
            (true, true) => {
                "Warning: this template is weak, and impostors would often pass. More rounds help; a longer code word helps more."
            }
            (false, _) => "You could not pass this template.",
        };
        dialogue.tell(&format!("\n{trouble}"));
        drop(terminal);
        total += MORE_ROUNDS;
        if total > Memory::WINDOW || !agrees(&format!("Type {MORE_ROUNDS} more rounds?"))? {
            return Ok(passed.then_some(template));
        }
        terminal = sitting::terminal(config)?;
    }
}

/// Checks the password, and has the code word chosen.
fn begin(dialogue: &mut Dialogue<'_>, user: &str, code_word_only: bool) -> Result<Draft> {
    let password = checked_password(dialogue, user)?;
    let code_word = dialogue.choose_code_word(&password)?;
    dialogue
        .tell("\nNow type as you always do. Backspace is fine, and Ctrl-U starts a line again.");
    Ok(Draft::new(password, code_word, code_word_only)?)
}

fn checked_password(dialogue: &mut Dialogue<'_>, user: &str) -> Result<Secret> {
    let hidden =
        |dialogue: &mut Dialogue<'_>| dialogue.ask(Question::Password, |_, answer| Ok(answer.text));
    for _ in 0..TRIES {
        let password = hidden(dialogue)?;
        kd_core::dialogue::vet_password(&password)?;
        let mut further = |prompt: &str| {
            dialogue.notice = Some(format!("PAM also asks for this: {prompt}"));
            hidden(dialogue).ok()
        };
        if password_check::accepts(user, &password, &mut further)? {
            return Ok(password);
        }
        dialogue.notice = Some(Stop::WrongPassword.to_string());
    }
    bail!("PAM did not accept the password")
}

/// Has the user log in against their new template, which remembers that login.
fn prove(dialogue: &mut Dialogue<'_>, template: &mut Template, config: &Config) -> Result<bool> {
    dialogue.tell("\nLast, a trial login, to prove that you can pass.");
    for _ in 0..TRIES {
        match sitting::trial(dialogue, template, config) {
            Ok((mut attempt, verdict)) => {
                dialogue.tell(&sitting::outcome(&attempt, verdict, config));
                if sitting::passed(&attempt, verdict) {
                    attempt.teach(
                        template,
                        verdict.as_ref(),
                        dialogue.channel,
                        config,
                        Stamp::now(),
                    )?;
                    return Ok(true);
                }
            }
            Err(stop) if stop.is_fumble() => dialogue.tell(&stop.to_string()),
            Err(stop) => return Err(stop.into()),
        }
    }
    Ok(false)
}

/// Asks a yes-or-no question. Half a minute's silence is no, so that a finished enrollment is saved.
fn agrees(question: &str) -> Result<bool> {
    let mut tty = File::options().read(true).write(true).open("/dev/tty")?;
    write!(tty, "{question} [y/N] ")?;
    let mut line = Vec::new();
    if poll(
        &mut [PollFd::new(tty.as_fd(), PollFlags::POLLIN)],
        30_000u16,
    )? == 0
    {
        writeln!(tty)?;
    } else {
        BufReader::new(tty).read_until(b'\n', &mut line)?;
    }
    Ok(matches!(
        &line.trim_ascii().to_ascii_lowercase()[..],
        b"y" | b"yes"
    ))
}
