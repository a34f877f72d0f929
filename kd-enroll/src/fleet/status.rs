//! `kd-enroll fleet status`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use kd_core::time::Stamp;
use kd_fleet::admin::Host;
use kd_fleet::host;
use serde_json::json;

use crate::context::{Context, NO, answer};
use crate::show;

/// Show how this machine stands in its fleet or, with --store URL, how every host does
///
/// The exit status is 1 if a machine is out of touch, or this one is in no fleet.
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn when(time: Option<Stamp>) -> String {
    time.map_or("never".into(), |time| {
        let ago = Duration::from_secs(Stamp::now().since(time).as_secs());
        format!("{time}, {} ago", humantime::format_duration(ago))
    })
}

/// The time of a last contact, and the backlog, in a sentence.
pub fn silence(last_contact: Option<Stamp>, backlog: usize) -> String {
    format!("Last contact: {}. Backlog: {backlog}.", when(last_contact))
}

/// What to say of the accounts on which a machine differs from its fleet.
pub fn apart(users: &[String]) -> String {
    format!(
        "This machine goes by its own record of {}, which the fleet did not take. To share one, pipe `kd-enroll \
         export USER` here into `kd-enroll import --store URL`.",
        show::names(users)
    )
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    match context.url() {
        Some(_) => of_fleet(&args, context),
        None => of_machine(&args, context),
    }
}

fn of_machine(args: &Args, context: &Context) -> Result<ExitCode> {
    let Some(health) = host::health(&context.open_files()?)? else {
        match args.json {
            true => show::json(&json!({ "joined": false }))?,
            false => say!("This machine is in no fleet."),
        }
        return Ok(NO.into());
    };
    if args.json {
        show::json(&json!({
            "joined": true, "host": health.member.host, "database": health.database,
            "online": health.outage.is_none(), "problem": health.outage, "synced": health.member.is_filled,
            "last_contact": health.last_contact.map(|it| it.to_string()), "backlog": health.backlog,
            "apart": health.apart,
        }))?;
    } else {
        let state =
            (health.outage.as_ref()).map_or("online".into(), |why| format!("offline: {why}"));
        show::table([
            ["Host".into(), health.member.host],
            ["Database".into(), health.database.unwrap_or_default()],
            ["State".into(), state],
            ["Last contact".into(), when(health.last_contact)],
            ["Backlog".into(), health.backlog.to_string()],
        ]);
        if !health.apart.is_empty() {
            say!("\n{}", apart(&health.apart));
        }
    }
    Ok(answer(health.outage.is_none()))
}

fn of_fleet(args: &Args, context: &Context) -> Result<ExitCode> {
    let fleet = context.open_fleet()?;
    let (hosts, size) = (fleet.hosts()?, fleet.size()?);
    let state = |host: &Host| match host.last_contact {
        None => "not joined",
        Some(_) if host.is_silent => "silent",
        Some(_) if host.is_joining => "joining",
        Some(_) => "online",
    };
    if args.json {
        let host = |host: &Host| {
            json!({
                "host": host.name, "state": state(host), "last_contact": host.last_contact.map(|it| it.to_string()),
                "backlog": host.backlog, "users": host.users, "release": host.release,
            })
        };
        let hosts: Vec<_> = hosts.iter().map(host).collect();
        show::json(
            &json!({ "hosts": hosts, "accounts": size.accounts, "unfolded": size.unfolded }),
        )?;
    } else {
        let heading = [
            "HOST",
            "STATE",
            "LAST CONTACT",
            "BACKLOG",
            "READS",
            "RELEASE",
        ];
        let row = |host: &Host| {
            let users = host.users.as_ref();
            [
                host.name.clone(),
                state(host).into(),
                when(host.last_contact),
                host.backlog.to_string(),
                users.map_or("everyone".into(), |it| show::count(it.len(), "account")),
                host.release.clone().unwrap_or_default(),
            ]
        };
        show::table(
            [heading.map(String::from)]
                .into_iter()
                .chain(hosts.iter().map(row)),
        );
        say!(
            "\n{}, with {} since the last `fleet prune`.",
            show::count(size.accounts as usize, "account"),
            show::count(size.unfolded as usize, "change")
        );
    }
    Ok(answer(!hosts.iter().any(|host| host.is_silent)))
}
