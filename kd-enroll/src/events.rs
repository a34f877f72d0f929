//! `kd-enroll events`.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context as _, Result};
use kd_core::account::Account;
use kd_core::feed::{Entry, Kind, Query};

use crate::context::Context;
use crate::manage;
use crate::person::PersonArg;

/// How long `--follow` waits before it looks again.
const PAUSE: Duration = Duration::from_millis(250);

/// Show the feed: logins, closings and administrators' acts, oldest first
///
/// A refusal that says "right password" is the one to look into: someone had the password, and
/// could not type it as its owner does.
#[derive(clap::Args)]
pub struct Args {
    /// Whose [default: everyone's]
    user: Option<String>,
    #[command(flatten)]
    person: PersonArg,
    /// Only the recent past, such as 1d
    #[arg(long, value_name = "DURATION", value_parser = manage::span)]
    since: Option<Duration>,
    /// Go on showing new events as they come
    #[arg(long, short)]
    follow: bool,
    /// Print JSON: a list, or with --follow a line for each event
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let store = context.open_store()?;
    let account = args.user.as_deref().map(Account::resolve).transpose()?;
    let mut query = Query {
        user: account.as_ref().map(|it| it.name_in(&*store)),
        since: manage::start_of(args.since),
        ..Query::default()
    };
    let mut printer = Printer {
        out: BufWriter::with_capacity(1 << 16, io::stdout().lock()),
        form: match (args.json, args.follow) {
            (false, _) => Form::Text,
            (true, false) => Form::List,
            (true, true) => Form::Lines,
        },
        has_begun: false,
    };
    const FAILED: &str = "cannot write to standard output";
    let mut is_first = true;
    loop {
        let mut printed = Ok(());
        query.after = store.events(&query, &mut |entry| {
            if args.person.covers(&entry) {
                printed = printer.print(&entry);
            }
            match printed {
                Ok(()) => ControlFlow::Continue(()),
                Err(_) => ControlFlow::Break(()),
            }
        })?;
        printed.and(printer.out.flush()).context(FAILED)?;
        if std::mem::take(&mut is_first) && !printer.has_begun {
            manage::doubt_names(&store, account.as_ref());
        }
        if !args.follow {
            printer.finish().context(FAILED)?;
            store.tell_of_damage();
            return Ok(ExitCode::SUCCESS);
        }
        store.tell_of_damage();
        sleep(PAUSE);
    }
}

#[derive(Clone, Copy)]
enum Form {
    Text,
    List,
    Lines,
}

/// Prints each event as it comes, so that memory does not grow with the feed.
struct Printer<W> {
    out: W,
    form: Form,
    has_begun: bool,
}

impl<W: Write> Printer<W> {
    fn print(&mut self, entry: &Entry) -> io::Result<()> {
        let (out, is_first) = (&mut self.out, !self.has_begun);
        self.has_begun = true;
        match self.form {
            Form::Text => describe(out, entry),
            Form::List => {
                out.write_all(if is_first { b"[\n" } else { b",\n" })?;
                Ok(serde_json::to_writer(out, entry)?)
            }
            Form::Lines => {
                serde_json::to_writer(&mut *out, entry)?;
                out.write_all(b"\n")
            }
        }
    }

    fn finish(mut self) -> io::Result<()> {
        self.out.write_all(match (self.form, self.has_begun) {
            (Form::Text, false) => b"No events are on record.\n",
            (Form::List, false) => b"[]\n",
            (Form::List, true) => b"\n]\n",
            _ => b"",
        })?;
        self.out.flush()
    }
}

/// `text` as it is if it is one plain word, and otherwise quoted, so that it can neither steer the
/// terminal nor pass for another part of the line.
fn word(text: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_.@/:$#".contains(c);
    match !text.is_empty() && text.chars().all(is_plain) {
        true => text.into(),
        false => format!("{text:?}").into(),
    }
}

/// One line, such as `… web1  ann: refused (rhythm) at sshd from 192.0.2.7, right password`.
fn describe(out: &mut impl Write, entry: &Entry) -> io::Result<()> {
    let part = |out: &mut dyn Write, label: &str, text: Option<&str>| {
        text.map_or(Ok(()), |text| {
            out.write_all(label.as_bytes())?;
            out.write_all(word(text).as_bytes())
        })
    };
    let some = |text| Some(text).filter(|text: &&str| !text.is_empty());
    write!(out, "{}", entry.time)?;
    part(out, "  ", Some(&entry.host))?;
    match some(&entry.user) {
        None if entry.event == Kind::Export => out.write_all(b"  (everyone)")?,
        None => {}
        user => part(out, "  ", user)?,
    }
    part(out, " as ", entry.person.as_deref())?;
    match entry.event {
        Kind::Refused if entry.audit => out.write_all(b": would be refused")?,
        event => write!(out, ": {event}")?,
    }
    if let Some(reason) = entry.reason {
        write!(out, " ({reason})")?;
    }
    match &entry.actor {
        Some(actor) => part(out, " by ", Some(actor))?,
        None => part(out, " at ", some(&entry.service))?,
    }
    part(out, " from ", entry.origin.as_deref())?;
    part(out, ", formerly ", entry.former.as_deref())?;
    out.write_all(match entry.known_password {
        Some(true) if !entry.is_accepted() => b", right password",
        Some(false) => b", unknown password",
        _ => b"",
    })?;
    if let Some(rounds @ 2..) = entry.rounds {
        write!(out, ", {rounds} rounds")?;
    }
    if let Some(until) = entry.until {
        write!(out, ", until {until}")?;
    }
    out.write_all(b"\n")
}
