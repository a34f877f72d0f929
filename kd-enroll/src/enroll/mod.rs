//! `kd-enroll enroll`: building a template with the user at the keyboard.

mod password_check;

use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use kd_core::config::Config;
use kd_core::console::Question;
use kd_core::decide::admin;
use kd_core::dialogue::Dialogue;
use kd_core::enrollment::Draft;
use kd_core::hash::Workspace;
use kd_core::opened::Text;
use kd_core::record::{Codes, Event, Record, Who};
use kd_core::scoring::Memory;
use kd_core::secret::Secret;
use kd_core::time::Stamp;
use kd_terminal::view::printable;

use crate::context::{Context, NO};
use crate::manage::{self, Newcomer};
use crate::{authenticator, show, sitting};

/// Tries at the password, and at the closing proof.
const TRIES: usize = 3;

/// How many rounds are offered at a time, when more would help.
const MORE_ROUNDS: usize = 10;

/// Silence for this long declines more typing, so that a finished enrollment is saved.
const MORE_WAIT: Duration = Duration::from_secs(30);

/// Enroll a user who is at the keyboard
///
/// Checks the password through PAM, has the user choose a code word and type both for a number of
/// rounds, then has them prove that they can pass. Only then is anything saved. Last, it offers to
/// set up an authenticator.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    newcomer: Newcomer,
}

pub fn run(Args { newcomer }: Args, context: &Context) -> Result<ExitCode> {
    let (store, config) = (context.open_store()?, context.settings(None));
    let account = newcomer.account()?;
    // Whatever would stop the saving should do so before any round is typed.
    store.mend(&account.name, None)?;
    let record = manage::claim(&store, &account)?;
    manage::check_writable(&store, &account.name)?;

    say!(
        "Enrolling {}. Nothing is saved until the end; Ctrl-C leaves.",
        printable(&account.name)
    );
    if record.enrollments().next().is_some() {
        say!("This replaces their template and their recovery codes.");
    }
    if authenticator::has_one(&record) {
        say!("Their authenticator will stop working: the new code word needs a new one.");
    }
    newcomer.warn_of_lost_ways_in(&account, context, false);

    let built = build(&record, &newcomer, &config).context("nothing was saved")?;
    let Some(Built {
        who,
        code_word,
        events,
    }) = built
    else {
        complain!("Nothing was saved. A code word that is easier to type may help.");
        return Ok(NO.into());
    };

    let (codes, texts) = Codes::issue()?;
    let record = manage::commit_for(&store, &account, |record, now| {
        let issued = admin::issue_codes(record, &who.person, codes.clone(), now);
        [
            &events,
            &admin::unlock(record, Some(&who.person), now),
            &[issued][..],
        ]
        .concat()
    })?;
    let enrollment = record
        .enrollment(&who)
        .context("the account was removed or enrolled again meanwhile")?;

    say!("\n{} is enrolled.", printable(&account.name));
    show::table(show::strength(enrollment.strength.value));
    show::once(&format!("\n{}", show::recovery_codes(&texts)))?;
    authenticator::offer(&store, &record, &code_word, &config);
    Ok(ExitCode::SUCCESS)
}

/// An enrollment that is ready to be saved.
struct Built {
    who: Who,
    code_word: Rc<Text>,
    events: Vec<Event>,
}

/// The whole sitting. `None` if the user could not pass their own template.
fn build(record: &Record, newcomer: &Newcomer, config: &Config) -> Result<Option<Built>> {
    let mut terminal = sitting::terminal(config)?;
    let mut dialogue = Dialogue::new(&mut terminal, config.require_releases);
    let password = checked_password(&mut dialogue, &record.user)?;
    let password = Text::password(&password, record, &mut Workspace::default())?.into();
    let (mut draft, mut total) = (None, newcomer.samples);
    loop {
        let mut dialogue = Dialogue::new(&mut terminal, config.require_releases);
        let typed = match &mut draft {
            Some(draft) => draft,
            None => draft.insert(begin(&mut dialogue, record, newcomer, &password)?),
        };
        sitting::rounds(&mut dialogue, typed, total, total)?;
        let mut events = typed.events(config, Stamp::now())?;
        let built = sitting::with(record, &events);
        let enrollment = built.enrollment(&typed.who);
        let strength = enrollment.map(|it| it.strength.value).unwrap_or_default();

        let lessons = prove(&mut dialogue, &built, config)?;
        let passed = lessons.is_some();
        events.extend(lessons.into_iter().flatten());
        let built = passed.then(|| Built {
            who: typed.who.clone(),
            code_word: Rc::clone(&typed.code_word),
            events,
        });
        if passed && !strength.is_weak() {
            return Ok(built);
        }
        drop(terminal);

        let longer = typed.longer_code_word(strength, config);
        let trouble = if passed {
            let shares = [strength.presses, strength.releases].into_iter().flatten();
            format!(
                "Warning: this template is weak. An estimated {} of impostors would get in within a day.",
                show::share(shares.fold(0.0, f32::max))
            )
        } else {
            "You could not pass this template.".into()
        };
        let remedy = match longer {
            Some(length) => {
                (draft, total) = (None, newcomer.samples);
                format!(
                    "The code word is too short. Start again with one of {length} characters or more?"
                )
            }
            None if total + MORE_ROUNDS > Memory::WINDOW => {
                complain!("\n{trouble}");
                return Ok(built);
            }
            None => {
                total += MORE_ROUNDS;
                format!("Type {MORE_ROUNDS} more rounds?")
            }
        };
        if !sitting::agrees(&format!("\n{trouble}\n{remedy} [y/N] "), MORE_WAIT)? {
            return Ok(built);
        }
        terminal = sitting::terminal(config)?;
    }
}

/// Has the code word chosen.
fn begin(
    dialogue: &mut Dialogue<'_>,
    record: &Record,
    newcomer: &Newcomer,
    password: &Rc<Text>,
) -> Result<Draft> {
    let draft = Draft::choose(dialogue, record, newcomer.terms(), password, Stamp::now())?;
    dialogue
        .tell("\nNow type as you always do. Backspace is fine, and Ctrl-U starts a line again.");
    Ok(draft)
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
        dialogue.notice = Some("That is not the password.".into());
    }
    bail!("PAM did not accept the password")
}

/// Has the user log in against their new template, and gives what it learns from that.
fn prove(
    dialogue: &mut Dialogue<'_>,
    record: &Record,
    config: &Config,
) -> Result<Option<Vec<Event>>> {
    dialogue.tell("\nLast, a trial login, to prove that you can pass.");
    for _ in 0..TRIES {
        let trial = sitting::trial(dialogue, record, config)?;
        dialogue.tell(&sitting::outcome(&trial));
        if trial.passed() {
            return Ok(Some(trial.lessons));
        }
    }
    Ok(None)
}
