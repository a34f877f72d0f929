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

/// Silence for this long declines them, so that a finished enrollment is saved.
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
    store.mend(&account.name)?;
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
    let (mut draft, mut total) = (None, newcomer.samples);
    let mut terminal = sitting::terminal(config)?;
    loop {
        let mut dialogue = Dialogue::new(&mut terminal, config.require_releases);
        let draft = match &mut draft {
            Some(draft) => draft,
            None => draft.insert(begin(&mut dialogue, record, newcomer)?),
        };
        sitting::rounds(&mut dialogue, draft, total, total)?;
        let mut events = draft.events(config, Stamp::now())?;
        let built = sitting::with(record, &events);

        let lessons = prove(&mut dialogue, &built, config)?;
        let (passed, who) = (lessons.is_some(), draft.who.clone());
        events.extend(lessons.into_iter().flatten());
        let weak = built
            .enrollment(&who)
            .is_some_and(|enrollment| enrollment.strength.value.is_weak());
        let built = Built {
            who,
            code_word: Rc::clone(&draft.code_word),
            events,
        };
        let trouble = match (passed, weak) {
            (true, false) => return Ok(Some(built)),
            (true, true) => {
                "Warning: this template is weak, and impostors would often pass. More rounds help; a longer code word helps more."
            }
            (false, _) => "You could not pass this template.",
        };
        dialogue.tell(&format!("\n{trouble}"));
        drop(terminal);
        total += MORE_ROUNDS;
        let question = format!("Type {MORE_ROUNDS} more rounds? [y/N] ");
        if total > Memory::WINDOW || !sitting::agrees(&question, MORE_WAIT)? {
            return Ok(passed.then_some(built));
        }
        terminal = sitting::terminal(config)?;
    }
}

/// Checks the password, and has the code word chosen.
fn begin(dialogue: &mut Dialogue<'_>, record: &Record, newcomer: &Newcomer) -> Result<Draft> {
    let password = checked_password(dialogue, &record.user)?;
    let password = Text::password(&password, record, &mut Workspace::default())?.into();
    let draft = Draft::choose(dialogue, record, newcomer.terms(), &password, Stamp::now())?;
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
